"""Where assets are stored."""

from workbench.assets.destinations.base import Destination, TableReference, destination
from workbench.assets.destinations.duckdb.destination import DuckDBConnection, DuckDBDestination
from workbench.assets.destinations.files import CSVDestination, FileDestination
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.memory import MemoryDestination
from workbench.assets.destinations.parquet import ParquetDestination
from workbench.assets.destinations.write_record import WriteRecord

__all__ = [
    "CSVDestination",
    "Destination",
    "DuckDBConnection",
    "DuckDBDestination",
    "FileDestination",
    "IOContext",
    "MemoryDestination",
    "ParquetDestination",
    "TableReference",
    "WriteRecord",
    "destination",
]
