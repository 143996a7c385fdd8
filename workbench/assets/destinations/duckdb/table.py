"""The SQL for one asset's table, inside a transaction that the caller owns."""

import json
from collections import Counter
from collections.abc import Collection, Mapping
from datetime import date
from functools import cached_property, reduce
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.assets.data.arrow import cast, filled_types, widen
from workbench.assets.data.tables import concatenate
from workbench.assets.destinations.duckdb.column_types import storable_types
from workbench.assets.destinations.duckdb.lease import Seen
from workbench.assets.destinations.formats.table_layout import (
    Layout,
    arrow_with_layout,
    frame_from_arrow,
    in_runs,
    layout_from,
    of_columns,
)
from workbench.assets.destinations.io_context import key_or_none, keyed_rows
from workbench.assets.destinations.write_record import Records, WriteRecord
from workbench.assets.errors import DestinationError
from workbench.engine.tables.adapter import with_durations

_BOOKKEEPING, _RECORDS, _LAYOUTS = "_workbench", "writes", "layouts"
_NOTES = {(_BOOKKEEPING, _RECORDS), (_BOOKKEEPING, _LAYOUTS)}
_THIS_TABLE = "lower(dataset) = lower($dataset) and lower(name) = lower($name)"
_THESE_KEYS = "list_contains($keys, coalesce(key, ''))"
_ONE_WRITTEN = """and not contains(record, '"write_id": null') limit 1"""
_TABLES = "select database_name, schema_name, table_name, current_database() from duckdb_tables()"
_VIEWS = """
    select schema_name, view_name from duckdb_views()
    where database_name = current_database() and not internal
"""
IN_UTC = "set TimeZone = 'UTC'"
_TIMED = ("DATE", "TIMESTAMP")
_ZONE_MARGIN_DAYS = 2
_NO_ROWS = np.arange(0)

Types = list[tuple[str, str]]


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


def _listing(cursor: Any) -> tuple[str, list[tuple[str, str]]]:
    found = cursor.execute(_TABLES).fetchall()
    catalog = (found or cursor.execute("select current_database()").fetchall())[0][-1]
    return catalog, [(schema, table) for own, schema, table, _ in found if own == catalog]


class DuckTable:
    def __init__(
        self, cursor: Any, dataset: str, name: str, partitioning: Any, seen: Seen | None = None
    ) -> None:
        """Each statement takes about a millisecond, so what was `seen` is not asked again."""
        self.cursor, self.partitioning = cursor, partitioning
        self.place = {"dataset": dataset, "name": name}
        self._seen, self._is_held, self._is_in_utc = seen or Seen(), seen is not None, False
        if not (_NOTES.issubset(self._seen.tables) and self._is_among(self._seen.tables)):
            self._seen.catalog, self._seen.tables = _listing(cursor)
        self.catalog, tables = self._seen.catalog, self._seen.tables
        # Without the catalog, a dataset named like the database file would be ambiguous.
        self.name = quoted(self.catalog, dataset, name)
        self.notes_tables = {table for schema, table in tables if schema == _BOOKKEEPING}
        self.kind = "TABLE" if self._is_among(tables) else None
        if not self.kind and self._is_among(cursor.execute(_VIEWS).fetchall()):
            self.kind = "VIEW"

    def _is_among(self, found: list[tuple[str, str]]) -> bool:
        dataset, name = self.place.values()
        return any(_same(table, name) and _same(schema, dataset) for schema, table in found)

    def _run(self, statement: str, parameters: Any = None) -> None:
        # An unfetched result would keep the connection busy.
        self.cursor.execute(statement, parameters).fetchall()

    def _arrow(self, query: str, parameters: Any = None) -> pa.Table:
        if not self._is_in_utc:
            self._run(IN_UTC)
            self._is_in_utc = True
        return with_durations(self.cursor.sql(query, params=parameters).to_arrow_table())

    def records(self, keys: Collection[str | None] | None) -> Records:
        texts = self._notes(_RECORDS, keys)
        found = {key: WriteRecord.from_dict(json.loads(text)) for key, text in texts.items()}
        # Rows that were recorded are gone if someone has dropped the table.
        return {key: record for key, record in found.items() if self.kind or not record.rows}

    def save_records(self, records: Records) -> None:
        self._save_notes(_RECORDS, {key: json.dumps(r.to_dict()) for key, r in records.items()})
        self._seen.keys.get(self.name.lower(), set()).update(records)

    def save_layouts(self, keys: list[str | None], layouts: list[Layout]) -> None:
        shared = {id(layout): layout for layout in layouts}
        texts = {number: json.dumps(layout) for number, layout in shared.items()}
        self._save_notes(_LAYOUTS, {k: texts[id(v)] for k, v in zip(keys, layouts, strict=True)})

    def _on_notes(
        self, verb: str, table: str, keys: Collection[str | None] | None = None, more: str = ""
    ) -> list[Any]:
        """Run a statement on this table's notes: those of these keys, or all."""
        statement = f"{verb} from {self._bookkeeping(table)} where {_THIS_TABLE} {more}"
        given: dict[str, Any] = self.place
        if keys is not None:
            statement += f" and {_THESE_KEYS}"
            given = given | {"keys": [key or "" for key in keys]}
        return (
            self.cursor.execute(statement, given).fetchall() if table in self.notes_tables else []
        )

    def _may_have_notes(self, keys: Collection[str | None]) -> bool:
        """A layout is only ever stored beside a record."""
        if not (self._is_held and _RECORDS in self.notes_tables):
            return bool(keys)
        if (name := self.name.lower()) not in self._seen.keys:
            self._seen.keys[name] = {key for (key,) in self._on_notes("select key", _RECORDS)}
        return not self._seen.keys[name].isdisjoint(keys)

    def _notes(self, table: str, keys: Collection[str | None] | None) -> dict[str | None, str]:
        may_exist = keys is None or self._may_have_notes(keys)
        return dict(self._on_notes("select key, record", table, keys)) if may_exist else {}

    def _save_notes(self, table: str, notes: Mapping[str | None, str]) -> None:
        name = self._bookkeeping(table)
        if table not in self.notes_tables:
            self._run(
                f"create schema if not exists {self._bookkeeping()}; "
                f"create table {name} (dataset text, name text, key text, record text)"
            )
            self.notes_tables.add(table)
        elif self._may_have_notes(notes):
            self._on_notes("delete", table, notes)
        with self.cursor.appender(name) as rows:
            rows.append_rows([(*self.place.values(), *note) for note in notes.items()])

    def _bookkeeping(self, *table: str) -> str:
        return quoted(self.catalog, _BOOKKEEPING, *table)

    def _near(self, keys: list[Any]) -> tuple[str, list[Any]]:
        """A filter that keeps the rows of these partitions, and few others.

        It is no join, which would not keep the order of the rows.
        """
        column = f"{quoted(self.partitioning.column)}::text"
        if not hasattr(self.partitioning, "granularity"):
            return f"where list_contains(?, {column})", [keys]
        start, end = self.partitioning.window(min(keys), max(keys)).bounds
        first = date.fromordinal(max(start.toordinal() - _ZONE_MARGIN_DAYS, 1))
        last = date.fromordinal(min(end.toordinal() + _ZONE_MARGIN_DAYS, date.max.toordinal()))
        if self._partition_type().startswith(_TIMED):  # DuckDB skips the row groups out of range.
            return f"where {quoted(self.partitioning.column)}::date between ? and ?", [first, last]
        day = rf"try_cast(regexp_extract({column}, '\d\d\d\d-\d\d-\d\d') as date)"
        return f"where coalesce({day} between ? and ?, true)", [first, last]

    @cached_property
    def _stored_types(self) -> Types:
        return _types(self.cursor.table(self.name))

    def _partition_type(self) -> str:
        """Empty if the column is missing, as it may be from a table made of an empty frame."""
        return _folded(self._stored_types).get(self.partitioning.column.lower(), "")

    def _keyed_cells(self, keys: list[Any] | None) -> tuple[pa.Table, list[str | None]]:
        """The partition column's values with their counts, and the key of each.

        Keys come from the partitioning itself, so that they agree with every other destination.
        """
        column = quoted(self.partitioning.column)
        near, bounds = self._near(keys) if keys else ("", None)
        found = self._arrow(
            f"select {column} as cell, count(*) as n from {self.name} {near} group by 1", bounds
        )
        return found, [key_or_none(self.partitioning, cell) for cell in found["cell"].to_pylist()]

    def _delete(self, keys: list[Any]) -> None:
        config = self.partitioning
        if self._partition_type() == "DATE" and getattr(config, "granularity", "hour") != "hour":
            window = config.window(min(keys), max(keys))
            if len(window) == len(keys):
                day = quoted(config.column)
                query = f"delete from {self.name} where {day} >= ? and {day} < ?"
                return self._run(query, list(window.bounds))
        found, found_keys = self._keyed_cells(keys)
        wanted = set(keys)
        if cells := found.filter(pa.array([key in wanted for key in found_keys], pa.bool_())):
            self.cursor.register("workbench_cells", cells)
            column = quoted(self.partitioning.column)
            self._run(
                f"delete from {self.name} where {column} in (from workbench_cells select cell)"
            )
        return None

    def read(self, keys: list[Any]) -> tuple[pd.DataFrame | None, list[str | None]]:
        """The partitions that exist, in the order of `keys`, and the keys of the others."""
        rows, positions = self._rows(keys) if self.kind else (pa.table({}), {})
        rowless = [key for key in keys if key not in positions]
        written = {key for key, record in self.records(rowless).items() if record.write_id}
        present = [key for key in keys if key in positions or key in written]
        texts = self._notes(_LAYOUTS, keys)
        if any(key not in texts for key in present):
            texts = dict.fromkeys(present, self._latest_layout()) | texts
        layouts = {text: layout_from(text) for text in set(texts.values())}
        groups = [(positions.get(key, _NO_ROWS), layouts[texts[key]]) for key in present]
        frames = [
            frame_from_arrow(_taken(rows, np.concatenate(run)), layout)
            for run, layout in in_runs(groups)
        ]
        missing = [key for key in keys if key not in positions and key not in written]
        return concatenate(frames) if frames else None, missing

    def _rows(self, keys: list[Any]) -> tuple[pa.Table, dict[str | None, Any]]:
        """Rows, and the positions among them of each partition that has some."""
        if keys == [None] or (not self._partition_type() and self._is_empty()):
            rows = self._arrow(f"select * from {self.name}")
            return rows, {None: np.arange(len(rows))}
        near, bounds = self._near(keys)
        rows = self._arrow(f"select * from {self.name} {near}", bounds)
        if not len(rows):
            return rows, {}
        column = next(name for name in rows.column_names if _same(name, self.partitioning.column))
        return rows, keyed_rows(self.partitioning, rows[column]) or {}

    def _latest_layout(self) -> str:
        """Rows stored without a layout take the zones and index that the asset now writes."""
        filled = [key for key, record in self.records(None).items() if record.rows]
        texts = self._notes(_LAYOUTS, filled)
        if not texts:
            return json.dumps(arrow_with_layout([], None)[1])
        return json.dumps(of_columns(layout_from(texts[max(texts, key=str)])))

    def row_counts(self) -> dict[str, int]:
        counts = Counter({key: 0 for key, record in self.records(None).items() if record.write_id})
        if self.kind and self.partitioning and not self._is_empty():
            found, keys = self._keyed_cells(None)
            for key, rows in zip(keys, found["n"].to_pylist(), strict=True):
                counts[key] += rows
        return dict(sorted((key, rows) for key, rows in counts.items() if key is not None))

    def _claim(self, keys: list[Any]) -> None:
        if self.kind and not self._was_written():
            raise DestinationError(
                f"{self.name} was not made by Workbench, so it is left alone. Drop or rename it, "
                "or give the asset another key or dataset."
            )
        if not self.kind:
            self._run(f"create schema if not exists {quoted(self.catalog, self.place['dataset'])}")
        if keys == [None] or not self.kind:
            # The records of a table that is replaced whole, or that someone dropped, end here.
            kept = {} if keys == [None] else self.records(None)
            self._is_held = False  # This may be undone, so no later job must learn from it.
            self._on_notes("delete", _RECORDS)
            self._on_notes("delete", _LAYOUTS)
            if kept:
                self.save_records(kept)

    def _was_written(self) -> bool:
        """By one record, since reading all for each write would make a backfill quadratic."""
        if self.name not in self._seen.written:
            found = self._on_notes("select record", _RECORDS, more=_ONE_WRITTEN)
            if found and WriteRecord.from_dict(json.loads(found[0][0])).write_id:
                self._seen.written.add(self.name)
        return self.name in self._seen.written

    def _drop(self) -> None:
        if self.kind:
            self._run(f"drop {self.kind} {self.name}")

    def select(self, sql: str) -> pa.Table:
        self._require_select(sql)
        return self._arrow(sql)

    def _require_select(self, sql: str) -> None:
        if [each.type.name for each in self.cursor.extract_statements(sql)] != ["SELECT"]:
            raise DestinationError(f"The view {self.name} must be one SELECT statement.")

    def replace_with_view(self, sql: str) -> None:
        self._require_select(sql)
        self._claim([None])
        self._drop()
        self._run(f"create view {self.name} as {sql}")

    def replace(self, keys: list[Any], tables: list[pa.Table]) -> None:
        self._claim(keys)
        alike = [pa.concat_tables(run) for _, run in groupby(tables, lambda table: table.schema)]
        columns = storable_types(reduce(widen, [table.schema for table in alike]))
        rows = pa.concat_tables([cast(table, columns) for table in alike]).combine_chunks()
        if self.kind == "TABLE" and keys == [None]:
            self._run(f"delete from {self.name}")
        elif self.kind == "TABLE" and (self._partition_type() or not self._is_empty()):
            self._delete(keys)
        if not len(columns):
            return
        new = self.cursor.from_arrow(rows)
        if self.kind == "TABLE" and _types(new) == self._stored_types:
            new.insert_into(self.name)
        elif self.kind != "TABLE" or self._is_empty():
            self._create(rows)
        elif _folded(_types(new)).items() <= _folded(self._stored_types).items():
            self.cursor.register("workbench_rows", rows)
            self._run(f"insert into {self.name} by name select * from workbench_rows")
        elif len(rows):
            self._insert_widening(rows)

    def _create(self, rows: pa.Table) -> None:
        self._drop()
        self.cursor.register("workbench_rows", rows)
        self._run(f"create table {self.name} as select * from workbench_rows")

    def _insert_widening(self, rows: pa.Table) -> None:
        stored = self._arrow(f"select * from {self.name} limit 0").schema
        names = {name.lower(): name for name in stored.names}
        known = {name for name in rows.column_names if name.lower() in names}
        # As DuckDB hands them back, except that it would take an untyped column for integers.
        self.cursor.register("workbench_rows", rows)
        seen = self._arrow("select * from workbench_rows limit 0").schema
        kinds = {
            names.get(own.name.lower(), own.name): own.type if _untyped(own.type) else field.type
            for own, field in zip(filled_types(rows, known), seen, strict=True)
        }
        rows = rows.rename_columns(list(kinds))
        blank = [field.name for field in stored if self._is_empty(field.name)]
        typed = pa.schema({f.name: pa.null() if f.name in blank else f.type for f in stored})
        wider = widen(typed, pa.schema(kinds))
        # A column that stays without a value keeps the type that it has.
        fields = [
            stored.field(f.name) if f.name in blank and f.type == pa.null() else f for f in wider
        ]
        rows = cast(rows, columns := storable_types(fields))
        if columns == stored:
            self.cursor.from_arrow(rows).insert_into(self.name)
        else:
            old = self._arrow(f"select * from {self.name}").drop_columns(blank)
            self._create(pa.concat_tables([cast(old, columns), rows]))

    def _is_empty(self, column: str | None = None) -> bool:
        """Whether it has no row, or no value in this column."""
        filled = "" if column is None else f"where {quoted(column)} is not null"
        return not self.cursor.execute(f"select 1 from {self.name} {filled} limit 1").fetchall()


def _taken(rows: pa.Table, positions: Any) -> pa.Table:
    is_whole = len(positions) == len(rows) and (np.diff(positions) > 0).all()
    return rows if is_whole else rows.take(positions)


def _types(relation: Any) -> Types:
    """No query is run."""
    return list(zip(relation.columns, map(str, relation.types), strict=True))


def _folded(types: Types) -> dict[str, str]:
    return {name.lower(): kind for name, kind in types}


def _same(one: str, other: str) -> bool:
    return one.lower() == other.lower()


def _untyped(kind: pa.DataType) -> bool:
    inner = (kind.field(position).type for position in range(kind.num_fields))
    return bool(kind == pa.null() or any(map(_untyped, inner)))
