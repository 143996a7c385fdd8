"""Writing to and reading from a destination as a run does."""

from dataclasses import replace
from datetime import date

from workbench.assets.data import as_rows
from workbench.assets.destinations import (
    CSVDestination,
    DuckDBConnection,
    DuckDBDestination,
    FileDestination,
    IOContext,
    MemoryDestination,
    ParquetDestination,
    WriteRecord,
)
from workbench.assets.destinations.base import read_window
from workbench.assets.destinations.staging import parts_of, stage_parts
from workbench.assets.graph.decorators import asset
from workbench.assets.partitions import TimePartitionConfig

DAILY = TimePartitionConfig(column="day", allow_window=True)
D1, D2, D3 = "2026-01-01", "2026-01-02", "2026-01-03"
MAKERS = {
    "memory": lambda folder: MemoryDestination(),
    "file": lambda folder: FileDestination(base_path=folder),
    "csv": lambda folder: CSVDestination(base_path=folder),
    "parquet": lambda folder: ParquetDestination(base_path=folder),
    "duckdb": lambda folder: DuckDBDestination(
        connection=DuckDBConnection(database=folder / "shop.duckdb")
    ),
}


def row(day, **cells):
    return {"day": date.fromisoformat(day), **cells}


def no_rows():
    return []


class Shelf:
    def __init__(self, destination, partitioning=DAILY, key="orders", **settings):
        self.destination = destination
        declare = asset(key=key, dataset="shop", partitioning=partitioning, **settings)
        self.asset = declare(no_rows)(destinations=[destination])

    def context(self, window=None):
        return IOContext(self.asset, window and self.asset.partitioning.parse_window(window))

    def stage(self, window, data, run="run"):
        context = replace(self.context(window), record=WriteRecord(run_id=run))
        return stage_parts(self.destination, context, data, parts_of(context, context.split(data)))

    def write(self, window, data, run="run"):
        self.stage(window, data, run).commit()

    def read(self, window=None):
        return read_window(self.destination, self.context(window))

    def rows(self, window=None):
        return as_rows(self.read(window)[0])

    def records(self, keys=None):
        return self.destination.load_records(self.asset, keys)

    def counts(self):
        return self.destination.partition_row_counts(self.context())
