"""Where a record pipeline's raw rows come from."""

from workbench.records.sources.base import EskerSource
from workbench.records.sources.bulk import BulkCsvSource, BulkJsonSource, BulkParquetSource
from workbench.records.sources.fetched import Fetched
from workbench.records.sources.shards import fetch_rows

__all__ = [
    "BulkCsvSource",
    "BulkJsonSource",
    "BulkParquetSource",
    "EskerSource",
    "Fetched",
    "fetch_rows",
]
