"""The SQL for one asset's table, inside a transaction that the caller owns."""

import json
from collections import Counter
from collections.abc import Collection
from datetime import date, timedelta
from functools import reduce
from typing import Any

import pyarrow as pa

from workbench.assets.data.arrow import cast, filled_types, widen
from workbench.assets.destinations.io_context import key_or_none
from workbench.assets.destinations.write_record import Records, WriteRecord
from workbench.assets.errors import DestinationError, SchemaError

_RECORDS = ("_workbench", "writes")
_THIS_TABLE = "lower(dataset) = lower($dataset) and lower(name) = lower($name)"
_ZONE_MARGIN = timedelta(days=2)


def quoted(*names: str) -> str:
    return ".".join('"' + name.replace('"', '""') + '"' for name in names)


class DuckTable:
    def __init__(self, cursor: Any, dataset: str, name: str, partitioning: Any) -> None:
        self.cursor, self.partitioning = cursor, partitioning
        self.place = {"dataset": dataset, "name": name}
        # Without the catalog, a dataset named like the database file would be ambiguous.
        self.catalog = cursor.execute("select current_database()").fetchall()[0][0]
        self.name = quoted(self.catalog, dataset, name)
        self.records_name = quoted(self.catalog, *_RECORDS)
        self.kind = self._kind(dataset, name)

    def _kind(self, dataset: str, name: str) -> str | None:
        found = self.cursor.execute(
            "select table_type from information_schema.tables where table_catalog = ? "
            "and lower(table_schema) = lower(?) and lower(table_name) = lower(?)",
            [self.catalog, dataset, name],
        ).fetchall()
        return found[0][0].removeprefix("BASE ") if found else None

    def _run(self, statement: str, parameters: Any = None) -> None:
        # An unfetched result would keep the connection busy.
        self.cursor.execute(statement, parameters).fetchall()

    def _arrow(self, query: str, parameters: Any = None) -> pa.Table:
        rows = self.cursor.sql(query, params=parameters).to_arrow_table()
        for position, field in enumerate(rows.schema):
            if pa.types.is_interval(field.type):
                spans = rows[position].to_pylist()
                if not any(span and span.months for span in spans):
                    lengths = [s and timedelta(s.days, 0, s.nanoseconds // 1000) for s in spans]
                    rows = rows.set_column(position, field.name, pa.array(lengths, "duration[us]"))
        return rows

    def records(self, keys: Collection[str | None] | None) -> Records:
        if not self._kind(*_RECORDS):
            return {}
        query = f"select key, record from {self.records_name} where {_THIS_TABLE}"
        wanted = None if keys is None else set(keys)
        found = {
            key: WriteRecord.from_dict(json.loads(text))
            for key, text in self.cursor.execute(query, self.place).fetchall()
            if wanted is None or key in wanted
        }
        # Rows that were recorded are gone if someone has dropped the table.
        return {key: record for key, record in found.items() if self.kind or not record.rows}

    def save_records(self, records: Records) -> None:
        self._run(
            f"create schema if not exists {quoted(self.catalog, _RECORDS[0])}; create table if not "
            f"exists {self.records_name} (dataset text, name text, key text, record text)"
        )
        texts = [json.dumps(record.to_dict()) for record in records.values()]
        keys = self.place | {"keys": [key or "" for key in records]}
        self._run(
            f"delete from {self.records_name} where {_THIS_TABLE} "
            "and list_contains($keys, coalesce(key, ''))",
            keys,
        )
        self._run(
            f"insert into {self.records_name} "
            "select $dataset, $name, nullif(unnest($keys), ''), unnest($texts)",
            keys | {"texts": texts},
        )

    def _keyed_cells(self, keys: list[Any] | None) -> tuple[pa.Table, list[str | None]]:
        """The partition column's values with their counts, and the key of each.

        Keys come from the partitioning itself, so that they agree with every other destination.
        """
        column, near, bounds = quoted(self.partitioning.column), "", None
        if keys and hasattr(self.partitioning, "granularity"):
            start, end = self.partitioning.window(min(keys), max(keys)).bounds
            day = f"try_cast(left({column}::text, 10) as date)"
            near = f"where coalesce({day} between ? and ?, true)"
            bounds = [
                date.fromordinal(d.toordinal()) for d in (start - _ZONE_MARGIN, end + _ZONE_MARGIN)
            ]
        found = self._arrow(
            f"select {column} as cell, count(*) as n from {self.name} {near} group by 1", bounds
        )
        return found, [key_or_none(self.partitioning, cell) for cell in found["cell"].to_pylist()]

    def _within(self, keys: list[Any]) -> tuple[str, set[str | None]]:
        """A condition for the rows of these partitions, and which of them have rows."""
        found, found_keys = self._keyed_cells(keys)
        wanted = set(keys)
        chosen = pa.array([key in wanted for key in found_keys], pa.bool_())
        self.cursor.register("workbench_cells", found.filter(chosen))
        condition = f"{quoted(self.partitioning.column)} in (select cell from workbench_cells)"
        return condition, wanted.intersection(found_keys)

    def read(self, keys: list[Any]) -> tuple[pa.Table | None, list[str | None]]:
        present = {key for key, record in self.records(keys).items() if record.write_id}
        rows, condition = pa.table({}), "true"
        if self.kind:
            condition, filled = self._within(keys) if keys != [None] else ("true", {None})
            present |= filled
            rows = self._arrow(f"select * from {self.name} where {condition}")
        if self.kind and len(keys) > 1:
            order = {key: position for position, key in enumerate(keys)}
            column = next(n for n in rows.column_names if _same(n, self.partitioning.column))
            ranks = [order[self.partitioning.key_of(cell)] for cell in rows[column].to_pylist()]
            rows = rows.take(pa.array(sorted(range(len(rows)), key=ranks.__getitem__), pa.int64()))
        return rows if present else None, [key for key in keys if key not in present]

    def row_counts(self) -> dict[str, int]:
        counts = Counter({key: 0 for key, record in self.records(None).items() if record.write_id})
        if self.kind and self.partitioning:
            found, keys = self._keyed_cells(None)
            for key, rows in zip(keys, found["n"].to_pylist(), strict=True):
                counts[key] += rows
        return dict(sorted((key, rows) for key, rows in counts.items() if key is not None))

    def _claim(self, keys: list[Any]) -> None:
        written = [key for key, record in self.records(None).items() if record.write_id]
        if self.kind and not written:
            raise DestinationError(
                f"{self.name} was not made by Workbench, so it is left alone. Drop or rename it, "
                "or give the asset another key or dataset."
            )
        schema = quoted(self.catalog, self.place["dataset"])
        self._run(f"create schema if not exists {schema}")
        if keys == [None] or not self.kind:
            # The records of a table that is replaced whole, or that someone dropped, end here.
            kept = {} if keys == [None] else self.records(None)
            if self._kind(*_RECORDS):
                self._run(f"delete from {self.records_name} where {_THIS_TABLE}", self.place)
            if kept:
                self.save_records(kept)

    def _drop(self) -> None:
        if self.kind:
            self._run(f"drop {self.kind} {self.name}")

    def replace_with_view(self, sql: str) -> None:
        if len(self.cursor.extract_statements(sql)) != 1:
            raise DestinationError(f"The view {self.name} must be one SELECT statement.")
        self._claim([None])
        self._drop()
        self._run(f"create view {self.name} as {sql}")

    def replace(self, keys: list[Any], tables: list[pa.Table]) -> None:
        self._claim(keys)
        columns = _storable(reduce(widen, [table.schema for table in tables]))
        rows = pa.concat_tables([cast(table, columns) for table in tables])
        others = 0
        if self.kind == "TABLE":
            condition = "true" if keys == [None] else self._within(keys)[0]
            self._run(f"delete from {self.name} where {condition}")
            others = self.cursor.execute(f"select count(*) from {self.name}").fetchall()[0][0]
        if not len(columns):
            return
        self.cursor.register("workbench_rows", rows)
        if not others:
            self._drop()
            self._run(f"create table {self.name} as select * from workbench_rows")
        elif len(rows):
            self._insert(rows)

    def _insert(self, rows: pa.Table) -> None:
        stored = self._arrow(f"select * from {self.name} limit 0").schema
        names = {name.lower(): name for name in stored.names}
        known = {name for name in rows.column_names if name.lower() in names}
        # As DuckDB hands them back, except that it would take an untyped column for integers.
        seen = self._arrow("select * from workbench_rows limit 0").schema
        kinds = {
            names.get(own.name.lower(), own.name): own.type if _untyped(own.type) else field.type
            for own, field in zip(filled_types(rows, known), seen, strict=True)
        }
        if all(n in stored.names and stored.field(n).type == k for n, k in kinds.items()):
            self._run(f"insert into {self.name} by name select * from workbench_rows")
            return
        rows = rows.rename_columns(list(kinds))
        blank = [field.name for field in stored if not self._has_values(field.name)]
        typed = pa.schema({f.name: pa.null() if f.name in blank else f.type for f in stored})
        wider = widen(typed, pa.schema(kinds))
        columns = _storable(
            pa.schema(
                [
                    stored.field(f.name) if f.name in blank and f.type == pa.null() else f
                    for f in wider
                ]
            )
        )
        rows, changed = cast(rows, columns), columns != stored
        if changed:
            old = self._arrow(f"select * from {self.name}").drop_columns(blank)
            kept = cast(old, columns)
            self._drop()
            self.cursor.register("workbench_rows", pa.concat_tables([kept, rows]))
            self._run(f"create table {self.name} as select * from workbench_rows")
        else:
            self.cursor.register("workbench_rows", rows)
            self._run(f"insert into {self.name} select * from workbench_rows")

    def _has_values(self, column: str) -> bool:
        query = f"select 1 from {self.name} where {quoted(column)} is not null limit 1"
        return bool(self.cursor.execute(query).fetchall())


def _same(one: str, other: str) -> bool:
    return one.lower() == other.lower()


def _untyped(kind: pa.DataType) -> bool:
    inner = (kind.field(position).type for position in range(kind.num_fields))
    return bool(kind == pa.null() or any(map(_untyped, inner)))


def _storable(columns: pa.Schema) -> pa.Schema:
    """Casting to these types raises where DuckDB would round in silence."""
    if len({name.lower() for name in columns.names}) < len(columns):
        raise SchemaError(f"DuckDB ignores case, so it cannot tell {columns.names} apart.")
    kinds = dict(zip(columns.names, columns.types, strict=True))
    for name, kind in kinds.items():
        if pa.types.is_timestamp(kind) and kind.tz:
            kinds[name] = pa.timestamp("us", "UTC")
        elif pa.types.is_duration(kind):
            kinds[name] = pa.duration("us")
        elif pa.types.is_decimal256(kind):
            kinds[name] = pa.decimal128(38, min(kind.scale, 38))
    return pa.schema(kinds)
