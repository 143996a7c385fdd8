"""Building a time-series pipeline in forms."""

from workbench.authoring.timeseries.draft import TimeSeriesDraft

__all__ = ["TimeSeriesDraft"]
