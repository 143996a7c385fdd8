"""Tables as Arrow, and widening one set of columns to hold another, without loss."""

import json
from collections.abc import Container
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from pathlib import PurePath
from types import NoneType
from typing import Any
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import AnyUrl, BaseModel

from workbench.assets.data.schemas import field_specs
from workbench.assets.data.tables import (
    arrays,
    cells,
    column_cells,
    column_names,
    flat,
    index_columns,
    require_columns,
)
from workbench.assets.errors import RepresentationError, SchemaError

_DECLARED = {
    bool: pa.bool_(),
    int: pa.int64(),
    float: pa.float64(),
    str: pa.string(),
    bytes: pa.binary(),
    date: pa.date32(),
    time: pa.time64("us"),
    timedelta: pa.duration("us"),
}
_OBJECT = np.dtype(object)
UNFIT = (pa.ArrowException, OverflowError, TypeError, ValueError)


def as_arrow(table: Any, schema: type[BaseModel] | None) -> pa.Table:
    """A plain table as Arrow. The schema gives a type to the columns that hold no value."""
    require_columns(table)
    if isinstance(table, list):
        table = pa.table({str(n): _array(n, column_cells(table, n)) for n in column_names(table)})
    elif isinstance(table, pd.DataFrame):
        table = _from_frame(table)
    for spec in field_specs(schema) if schema else ():
        kind = _DECLARED.get(spec.type, pa.null())
        empty = pa.nulls(len(table), pa.list_(kind) if spec.repeated else kind)
        position = table.schema.get_field_index(spec.name)
        if position < 0 and not len(table):
            table = table.append_column(spec.name, empty)
        elif position >= 0 and table.field(position).type == pa.null():
            table = table.set_column(position, spec.name, empty)
    return table


def _from_frame(frame: pd.DataFrame) -> pa.Table:
    levels = len(index_columns(frame))
    unnamed = bool(levels) and frame.index.names == [None]
    columns, dtypes = {}, []
    try:
        for label, column in arrays(flat(frame)):
            name, dtype = str(label), column.dtype
            is_category = isinstance(dtype, pd.CategoricalDtype)
            if is_category and (texts := span_texts(dtype.categories)):
                column = column.rename_categories(texts)
            if is_category or dtype == _OBJECT:
                columns[name], dtype = _array(name, cells(column)), _OBJECT
            elif isinstance(dtype, pd.DatetimeTZDtype) and (zone := zone_name(dtype.tz)):
                instants = column.to_numpy(f"datetime64[{dtype.unit}]")
                columns[name] = pa.array(instants, pa.timestamp(dtype.unit, zone))
            else:
                columns[name] = pa.array(column, from_pandas=True)
            dtypes.append((name, dtype))
        attrs = json.dumps(frame.attrs, default=str, skipkeys=True)
        order, hints = _pandas_hints(tuple(dtypes), levels, unnamed, attrs)
    except RepresentationError:
        raise
    except UNFIT as error:
        raise RepresentationError(f"A column cannot be stored: {error}. Convert it.") from None
    return pa.table({name: columns[name] for name in order}, metadata={"pandas": hints})


@lru_cache(64)
def _pandas_hints(
    dtypes: tuple[tuple[str, Any], ...], levels: int, unnamed: bool, attrs: str
) -> tuple[list[str], str]:
    """Arrow's order of these columns, and its note for pandas, which is slow to make."""
    frame = pd.DataFrame({name: pd.Series(dtype=dtype) for name, dtype in dtypes})
    frame.attrs = json.loads(attrs)
    index = [name for name, _ in dtypes[:levels]]
    schema = pa.Table.from_pandas(
        frame.set_index(index) if index else frame, preserve_index=bool(index), nthreads=1
    ).schema
    hints = schema.pandas_metadata
    if unnamed:
        hints["columns"][-1]["name"] = None
    return schema.names, json.dumps(hints)


def span_texts(categories: pd.Index) -> list[str] | None:
    """Categories that are periods or intervals, as from `pd.cut`, are stored as their text."""
    is_spans = isinstance(categories, pd.IntervalIndex | pd.PeriodIndex)
    return list(map(str, categories)) if is_spans else None


def _array(name: Any, values: list[Any]) -> pa.Array:
    kinds = set(map(type, values)) - {NoneType}
    is_simple = len(kinds) == 1 and kinds <= _DECLARED.keys() - {time}
    try:
        if not is_simple:
            values = [_plain(value) for value in values]
            _require_one_kind(values)
        if not is_simple and any(map(_has_nanoseconds, values)):
            first = next(value for value in values if value is not None)
            if isinstance(first, timedelta):
                return pa.array(values, pa.duration("ns"))
            return pa.array(values, pa.timestamp("ns", zone_name(first.tzinfo)))
        try:
            return pa.array(values, pa.date32() if kinds == {date} else None)
        except OverflowError:
            return pa.array(values, pa.decimal128(38, 0))
    except UNFIT as error:
        raise RepresentationError(
            f"The column {name!r} cannot be stored under one type: {error}. Give it one type, "
            "declare it as `str` in a schema, or use a FileDestination."
        ) from None


def _plain(value: Any) -> Any:
    if value is None or type(value) in _DECLARED:
        return value
    if isinstance(value, dict):
        if not all(isinstance(name, str) for name in value):
            raise TypeError("a dict in it has a key that is not text")
        # Parquet has no struct without fields.
        return {name: _plain(cell) for name, cell in value.items()} or None
    if isinstance(value, list | tuple | set | frozenset):
        return [_plain(cell) for cell in value]
    if isinstance(value, Enum):
        return _plain(value.value)
    if isinstance(value, UUID | PurePath | AnyUrl):
        return str(value)
    return None if value is pd.NA or value is pd.NaT else value


def _require_one_kind(values: list[Any]) -> None:
    """Arrow would cut a time to a date, take a naive time for UTC and read True as 1.0."""
    kinds = {_kind(value) for value in values if value is not None}
    if len(kinds) > 1:
        raise TypeError(f"it mixes {' and '.join(sorted(kinds))}")
    if kinds == {"list"}:
        _require_one_inner_kind([cell for value in values if value for cell in value])
    elif kinds == {"dict"}:
        rows = [value for value in values if value]
        for name in column_names(rows):
            _require_one_inner_kind(column_cells(rows, name))


def _require_one_inner_kind(values: list[Any]) -> None:
    _require_one_kind(values)
    if any(map(_has_nanoseconds, values)):
        raise TypeError("a time inside a list or dict cannot keep its nanoseconds")
    if len({zone_name(value.tzinfo) for value in values if isinstance(value, datetime)}) > 1:
        raise TypeError("times inside a list or dict are in several zones")


def _has_nanoseconds(value: Any) -> bool:
    if isinstance(value, pd.Timedelta):
        return bool(value.nanoseconds)
    return isinstance(value, pd.Timestamp) and bool(value.nanosecond)


def zone_name(zone: tzinfo | None) -> str | None:
    """The zone's name or offset, as Arrow writes it; `None` if it has neither."""
    if isinstance(zone, ZoneInfo) and zone.key:  # Arrow would try to import pytz each time.
        return zone.key
    try:
        return pa.timestamp("us", zone).tz
    except UNFIT:
        return None


def zone_of(name: str) -> tzinfo:
    return pd.DatetimeTZDtype(tz=name).tz


def _kind(value: Any) -> str:
    if isinstance(value, datetime):
        return "times with a zone" if value.tzinfo else "times without a zone"
    if isinstance(value, time) and value.tzinfo:
        raise TypeError("a time of day cannot keep its zone")
    if pd.api.types.is_bool(value):
        return "bool"
    if isinstance(value, Decimal) or pd.api.types.is_number(value):
        return "number"
    return "str" if isinstance(value, str) else type(value).__name__


def filled_types(table: pa.Table, among: Container[str] | None = None) -> pa.Schema:
    """Its columns, with no type for those without a value, which pandas takes for floats."""
    kinds = {
        name: pa.null()
        if column.null_count == len(column) and (among is None or name in among)
        else column.type
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return pa.schema(kinds, metadata=table.schema.metadata)


def widen(stored: pa.Schema, new: pa.Schema) -> pa.Schema:
    """The columns of both, each under a type that holds both."""
    kinds = dict(zip(stored.names, stored.types, strict=True))
    for field in new:
        old = kinds.setdefault(field.name, field.type)
        if old != field.type:
            kinds[field.name] = _wider(field.name, old, field.type)
    return pa.schema(kinds, metadata=stored.metadata or new.metadata)


def _wider(name: str, old: pa.DataType, new: pa.DataType) -> pa.DataType:
    if all(pa.types.is_timestamp(kind) and kind.tz for kind in (old, new)):
        new = pa.timestamp(new.unit, old.tz)
    both = (old, new)
    try:
        if any(map(pa.types.is_decimal, both)) and any(map(pa.types.is_floating, both)):
            raise TypeError
        schemas = [pa.schema({name: kind}) for kind in both]
        wider = pa.unify_schemas(schemas, promote_options="permissive").types[0]
        if wider in (pa.binary(), pa.large_binary()) and {pa.string(), pa.large_string()} & {*both}:
            raise TypeError
    except UNFIT:
        raise SchemaError(
            f"The column {name!r} is {old} in other partitions and {new} in this one, and no type "
            "holds both. Declare its type in a schema, or write every partition in one window."
        ) from None
    if pa.types.is_decimal(wider) and any(map(pa.types.is_integer, both)):
        return pa.decimal128(38, wider.scale)
    return wider


def cast(table: pa.Table, target: pa.Schema) -> pa.Table:
    """The table under the target's columns. Raises `SchemaError` if a value would change."""
    if table.schema == target and (
        b"pandas" in (table.schema.metadata or ()) or not target.metadata
    ):
        return table
    columns = []
    changed = set()
    for field in target:
        if field.name not in table.column_names:
            columns.append(pa.nulls(len(table), field.type))
            continue
        column = table[field.name]
        if column.type != field.type:
            changed.add(field.name)
        if column.null_count == len(column):
            column = pa.nulls(len(table), field.type)
        try:
            columns.append(column.cast(field.type))
        except UNFIT as error:
            raise SchemaError(
                f"The column {field.name!r} cannot change from {column.type} to {field.type} "
                f"without loss: {error}. Declare its type in a schema."
            ) from None
    metadata = dict(table.schema.metadata or {})
    hints = table.schema.pandas_metadata or target.pandas_metadata
    if hints:
        # pandas would turn a widened column back into the type that it once had.
        for hint in hints["columns"]:
            if hint["field_name"] in changed or not table.schema.pandas_metadata:
                hint.update(pandas_type="object", numpy_type="object", metadata=None)
        metadata[b"pandas"] = json.dumps(hints)
    return pa.Table.from_arrays(columns, schema=target.with_metadata(metadata))
