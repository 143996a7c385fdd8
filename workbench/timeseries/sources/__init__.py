"""Where a pipeline's rows come from."""

from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.sources.calendar import CalendarSource, list_regimes
from workbench.timeseries.sources.csv import CsvSource
from workbench.timeseries.sources.frame import FrameSource
from workbench.timeseries.sources.parquet import ParquetSource

__all__ = [
    "CalendarSource",
    "CsvSource",
    "DataSource",
    "FrameSource",
    "ParquetSource",
    "list_regimes",
]
