"""A database in memory that stands in for a real one, for SQL that must change nothing."""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager

from workbench.assets.destinations.duckdb.destination import DuckDBConnection, DuckDBDestination
from workbench.assets.destinations.duckdb.table import DuckTable, quoted
from workbench.assets.destinations.write_record import WriteRecord

_TABLES = """
    select table_schema, table_name from information_schema.tables
    where table_catalog = current_database() and table_schema != '_workbench'
"""


@contextmanager
def scratch_copy(
    real: DuckDBDestination, sql: str, without: Iterable[tuple[str, ...]]
) -> Iterator[DuckDBDestination]:
    """It holds the rows of each table and view that the text names, but for those left out."""
    database = DuckDBConnection()
    with closing(database.client):
        if real._exists:
            _copy(real._database, database, sql, set(without))
        yield DuckDBDestination(connection=database, default_dataset=real.default_dataset)


def _copy(
    real: DuckDBConnection, scratch: DuckDBConnection, sql: str, without: set[tuple[str, ...]]
) -> None:
    with real.session() as stored, scratch.session() as cursor:
        for dataset, name in stored.execute(_TABLES).fetchall():
            word = re.escape(name.replace('"', '""'))
            if (dataset, name) in without or not re.search(rf"(?i)(?<!\w){word}(?!\w)", sql):
                continue
            cursor.register("stored", stored.sql(f"from {quoted(dataset, name)}").to_arrow_table())
            cursor.execute(f"create schema if not exists {quoted('memory', dataset)}")
            cursor.execute(f"create table {quoted('memory', dataset, name)} as from stored")
            cursor.unregister("stored")
            # Only a table with a record is taken for one that may be written to.
            DuckTable(cursor, dataset, name, None).save_records({None: WriteRecord()})
