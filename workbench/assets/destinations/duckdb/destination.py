"""Tables and views in a DuckDB database. A write and its records share one transaction."""

import re
from collections.abc import Collection, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, ClassVar

from pydantic import BeforeValidator, Field

from workbench.assets.components.config import Connection
from workbench.assets.data.arrow import cast
from workbench.assets.destinations.base import Destination, TableReference
from workbench.assets.destinations.duckdb import lease
from workbench.assets.destinations.duckdb.column_types import storable_types
from workbench.assets.destinations.duckdb.table import IN_UTC, DuckTable, quoted
from workbench.assets.destinations.formats.table_layout import (
    arrow_with_layout,
    each_with_layout,
    frame_from_arrow,
)
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.local_paths import local_path
from workbench.assets.destinations.staging import Part, StagingDestination, Swap
from workbench.assets.destinations.write_record import Records, WriteRecord
from workbench.assets.errors import DestinationError
from workbench.io.disk.folder_lock import FolderLock
from workbench.io.disk.full_disk import disk_full_in
from workbench.io.staging import clear_dead_drafts, staged

_IN_MEMORY = ":memory:"
_FILE_OPENED = "select path from duckdb_databases() where database_name = current_database()"
_LOCAL_ONLY = (
    "Give a DuckDB file, ':memory:' or ':memory:name'. For a remote store, use a "
    "ParquetDestination or your own Destination."
)


def _absolute(database: Any) -> Any:
    if not isinstance(database, str | Path) or str(database).startswith(_IN_MEMORY):
        return database
    if re.search(r"\?\w+=", str(database)):
        raise ValueError(f"this has options after a '?', which a file does not take. {_LOCAL_ONLY}")
    return local_path(database, _LOCAL_ONLY) if database else _IN_MEMORY


def _duckdb() -> Any:
    try:
        import duckdb
    except ImportError:
        raise DestinationError("DuckDB is not installed. Run `pip install duckdb`.") from None
    return duckdb


class DuckDBConnection(Connection):
    """A DuckDB file on this machine, or a database in memory."""

    database: Annotated[str, BeforeValidator(_absolute)] = Field(
        default=_IN_MEMORY, description="The path of the file. Default: a database in memory."
    )

    @cached_property
    def client(self) -> Any:
        """A connection that stays open, which keeps other processes out of the file."""
        return self._connect()

    def check(self) -> bool:
        with self.session() as cursor:
            return bool(cursor.execute("select true").fetchall()[0][0])

    def _connect(self) -> Any:
        duckdb = _duckdb()
        if self.database.startswith(_IN_MEMORY):
            return duckdb.connect(self.database)
        if (file := Path(self.database)).exists():
            clear_dead_drafts(file.resolve().parent)
        else:
            # DuckDB never opens a file again whose first write was cut short.
            with staged(file) as draft:
                duckdb.connect(draft).close()
        connection = duckdb.connect(self.database)
        # Given a CSV, JSON or Parquet file, DuckDB keeps all writes in memory, and says nothing.
        if not connection.execute(_FILE_OPENED).fetchall()[0][0]:
            connection.close()
            raise DestinationError(f"{file} is not a DuckDB database. Name another file.")
        return connection

    @contextmanager
    def session(self) -> Iterator[Any]:
        """A connection for one job. Between jobs the file is free for other programs."""
        with lease.one_at_a_time, self._cursor() as cursor:
            cursor.execute(IN_UTC).fetchall()
            yield cursor

    def _cursor(self) -> AbstractContextManager[Any]:
        if self.database.startswith(_IN_MEMORY):
            return self.client.cursor()
        return lease.session(self.database, self._opened)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        file = Path(self.database).resolve()
        with FolderLock(file.parent, file.name), self._connect() as connection:
            yield connection

    def __getstate__(self) -> dict[Any, Any]:
        state = super().__getstate__()
        return state | {"__dict__": {k: v for k, v in state["__dict__"].items() if k != "client"}}


class DuckDBDestination(StagingDestination):
    """Reads back DataFrames.

    Each asset is a table or a view in the database of its `connection`.
    """

    dialect: ClassVar[str | None] = "duckdb"

    connection: DuckDBConnection
    default_dataset: str | None = Field(
        default=None, description="The schema of assets without a `dataset`. Default: main."
    )

    @cached_property
    def _unbound_connection(self) -> DuckDBConnection:
        return self.resolve("connection")

    @property
    def _database(self) -> DuckDBConnection:
        with lease.one_at_a_time:
            return self.bound("connection") or self._unbound_connection

    @property
    def _exists(self) -> bool:
        """Opening a database makes its file, which a read or a preview must not do."""
        database = self._database.database
        return database.startswith(_IN_MEMORY) or Path(database).exists()

    def _backfilling(self) -> AbstractContextManager[None]:
        return lease.backfilling(self._database.database)

    def _read(self, context: IOContext, keys: list[str | None]) -> tuple[Any, list[str | None]]:
        if not self._exists:
            return None, keys
        with self._table(context.asset) as table:
            return table.read(keys)

    def _location(self, asset: Any) -> tuple[str, str]:
        return asset.dataset or self.default_dataset or "main", asset.table

    @contextmanager
    def _table(self, asset: Any, *, writes: bool = False) -> Iterator[DuckTable]:
        """Closing the connection before the commit undoes everything."""
        database, duckdb = self._database, _duckdb()
        try:
            with lease.one_at_a_time, database._cursor() as cursor:
                if writes:  # A reader needs no transaction, since no job runs beside it.
                    cursor.begin()
                if (seen := lease.seen_in(database.database)) and writes:
                    seen.tables = []  # An asset's own code may have dropped one.
                yield DuckTable(cursor, *self._location(asset), asset.partitioning, seen)
        except (duckdb.Error, RuntimeError) as error:
            # DuckDB turns an interrupt into an error, which a backfill would carry on past.
            if str(error) == "Query interrupted" or ": KeyboardInterrupt" in str(error):
                raise KeyboardInterrupt from None
            if not isinstance(error, duckdb.Error):
                raise
            cause = disk_full_in(str(error), database.database) or error
            raise DestinationError(f"DuckDB, on {asset.qualified_key!r}: {cause}") from None

    @contextmanager
    def _staging(self, context: IOContext, parts: list[Part]) -> Iterator[Swap]:
        asset, keys = context.asset, [part.key for part in parts]
        new = each_with_layout([part.slice for part in parts], context.schema or asset.schema)

        def write(*, commit: bool) -> None:
            with self._table(asset, writes=True) as table:
                table.replace(keys, [rows for rows, _ in new])
                table.save_layouts(keys, [layout for _, layout in new])
                table.save_records({part.key: part.record for part in parts})
                if commit:
                    table.cursor.commit()

        # A rehearsal, so that no other destination commits what this one would refuse.
        if len(asset.targets("destinations")) > 1:
            write(commit=False)
        yield lambda: write(commit=True)

    def _partition_as_read(self, context: IOContext, data: Any) -> Any:
        rows, layout = arrow_with_layout(data, context.schema or context.asset.schema)
        return frame_from_arrow(cast(rows, storable_types(rows.schema)), layout)

    def load_records(self, asset: Any, keys: Collection[str | None] | None) -> Records:
        if not self._exists:
            return {}
        with self._table(asset) as table:
            return table.records(keys)

    def save_record(self, asset: Any, key: str | None, record: WriteRecord) -> None:
        with self._table(asset, writes=True) as table:
            current = table.records([key]).get(key)
            if current is None or current.write_id == record.write_id:
                table.save_records({key: record})
                table.cursor.commit()

    def partition_row_counts(self, context: IOContext) -> dict[str, int]:
        if not self._exists:
            return {}
        with self._table(context.asset) as table:
            return table.row_counts()

    def reaches(self, other: Destination) -> bool:
        if not isinstance(other, DuckDBDestination):
            return False
        ours, theirs = self._database, other._database
        return ours is theirs or ours.database == theirs.database != _IN_MEMORY

    def reference(self, asset: Any) -> TableReference:
        parts = self._location(asset)
        return TableReference(quoted(*parts), parts, asset.schema)

    def query(self, asset: Any, sql: str) -> Any:
        with self._table(asset) as table:
            return frame_from_arrow(*arrow_with_layout(table.select(sql), None))

    def write_view(self, context: IOContext, sql: str) -> None:
        with self._table(context.asset, writes=True) as table:
            table.replace_with_view(sql)
            table.save_records({None: context.record or WriteRecord()})
            table.cursor.commit()
