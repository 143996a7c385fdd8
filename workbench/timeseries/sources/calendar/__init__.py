"""Columns that follow from the date and the time of day."""

from workbench.timeseries.sources.calendar.regimes import list_regimes
from workbench.timeseries.sources.calendar.source import CalendarSource

__all__ = ["CalendarSource", "list_regimes"]
