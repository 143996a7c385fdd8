"""Where a pipeline's rows come from."""

from typing import TYPE_CHECKING

from workbench.lazy_exports import lazy_exports

if TYPE_CHECKING:
    from workbench.timeseries.sources.base import DataSource
    from workbench.timeseries.sources.benchmark import EpftoolboxBenchmarkSource
    from workbench.timeseries.sources.calendar import CalendarSource, list_regimes
    from workbench.timeseries.sources.entsoe import EntsoeApiError, EntsoeSource
    from workbench.timeseries.sources.open_meteo import OpenMeteoSource
    from workbench.timeseries.sources.tables.csv import CsvSource
    from workbench.timeseries.sources.tables.excel import ExcelSource
    from workbench.timeseries.sources.tables.frame import FrameSource
    from workbench.timeseries.sources.tables.parquet import ParquetSource
else:
    __getattr__, __dir__ = lazy_exports(__name__)

__all__ = [
    "CalendarSource",
    "CsvSource",
    "DataSource",
    "EntsoeApiError",
    "EntsoeSource",
    "EpftoolboxBenchmarkSource",
    "ExcelSource",
    "FrameSource",
    "OpenMeteoSource",
    "ParquetSource",
    "list_regimes",
]
