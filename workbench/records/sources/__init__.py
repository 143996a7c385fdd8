"""Where a record pipeline's raw rows come from."""

from workbench.records.sources.base import EskerSource
from workbench.records.sources.bulk import BulkCsvSource, BulkJsonSource, BulkParquetSource
from workbench.records.sources.fetched import Fetched
from workbench.records.sources.shards import fetch_rows
from workbench.records.sources.workbook import BulkExcelSource

__all__ = [
    "BulkCsvSource",
    "BulkExcelSource",
    "BulkJsonSource",
    "BulkParquetSource",
    "EskerSource",
    "Fetched",
    "fetch_rows",
]
