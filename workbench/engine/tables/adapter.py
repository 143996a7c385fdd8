"""The tables of pandas, Arrow, Polars and DuckDB as DataFrames, by way of Arrow."""

import sys
from contextlib import suppress
from datetime import timedelta
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

UNNAMED = "value"
"""The column of a Series that has no name."""

# A stream, such as a RecordBatchReader, is left out: looking at it would use it up.
_CLASSES = {
    "pandas": ("DataFrame", "Series"),
    "pyarrow": ("Table", "RecordBatch"),
    "polars": ("DataFrame", "LazyFrame", "Series"),
    "duckdb": ("DuckDBPyRelation",),
}


def is_table(value: Any) -> bool:
    """Whether `as_frame` takes it. Nothing is imported, and no query is run."""
    return any(is_from(library, value) for library in _CLASSES)


def is_from(library: str, value: Any) -> bool:
    """Whether it is a table of "pandas", "pyarrow", "polars" or "duckdb"."""
    module = sys.modules.get(library)
    return any(isinstance(value, getattr(module, name, ())) for name in _CLASSES[library])


def as_frame(value: Any) -> pd.DataFrame | None:
    """`None` for what is not a table. Each call runs a lazy frame's or a relation's query.

    A DataFrame is returned as it is. Whole numbers beside a null keep every digit.
    """
    if not is_table(value):
        return None
    table = collected(value)
    return table if isinstance(table, pd.DataFrame) else frame_of(table)


def collected(table: Any) -> pd.DataFrame | pa.Table:
    """A table's rows, held in memory by pandas or Arrow."""
    if isinstance(table, pd.Series):
        return table.to_frame(UNNAMED if table.name is None else table.name)
    if isinstance(table, pd.DataFrame | pa.Table):
        return table
    if is_from("polars", table):
        return _from_polars(table)
    return with_durations(pa.table(table))


def _from_polars(table: Any) -> pd.DataFrame | pa.Table:
    polars = sys.modules["polars"]
    if isinstance(table, polars.Series):
        table = table.to_frame(table.name or UNNAMED)
    table = table.lazy().collect()
    # Arrow has no type for these. It would get the addresses of Python objects.
    foreign = [
        name for name, kind in table.schema.items() if str(kind) in ("Object", "Int128", "UInt128")
    ]
    if not foreign:
        return table.to_arrow()
    frame = frame_of(table.drop(foreign).to_arrow()).reindex(range(len(table)))
    objects = {name: pd.Series(table[name].to_list(), dtype=object) for name in foreign}
    return frame.assign(**objects)[table.columns]


def with_durations(table: pa.Table) -> pa.Table:
    """DuckDB's intervals as durations, unless they count months, which have no one length."""
    for position, field in enumerate(table.schema):
        if (kind := _duration_type(field.type)) != field.type:
            with suppress(ValueError):
                cells = [_durations(cell) for cell in table[position].to_pylist()]
                table = table.set_column(position, field.name, pa.array(cells, kind))
    return table


def _duration_type(kind: pa.DataType) -> pa.DataType:
    if pa.types.is_struct(kind):
        return pa.struct([field.with_type(_duration_type(field.type)) for field in kind])
    if pa.types.is_list(kind):
        return pa.list_(kind.value_field.with_type(_duration_type(kind.value_type)))
    return pa.duration("us") if pa.types.is_interval(kind) else kind


def _durations(cell: Any) -> Any:
    if isinstance(cell, pa.MonthDayNano):
        if cell.months or cell.nanoseconds % 1000:
            raise ValueError
        return timedelta(cell.days, 0, cell.nanoseconds // 1000)
    if isinstance(cell, dict):
        return {name: _durations(item) for name, item in cell.items()}
    return [_durations(item) for item in cell] if isinstance(cell, list) else cell


def frame_of(table: pa.Table) -> pd.DataFrame:
    """An Arrow table as a DataFrame, with the index and types that pandas noted in it."""
    hints = table.schema.pandas_metadata or {}
    if not hints:
        # By position, since a query may give two columns one name.
        columns = {at: arrow_series(column) for at, column in enumerate(table.columns)}
        frame = pd.DataFrame(columns, index=pd.RangeIndex(len(table)), copy=False)
        return frame.set_axis(table.column_names, axis="columns") if columns else frame
    frame = editable(table.to_pandas())
    stored = zip(table.column_names, table.columns, strict=True)
    data = [column for name, column in stored if name not in hints["index_columns"]]
    for position, (column, dtype) in enumerate(zip(data, frame.dtypes, strict=True)):
        if _loses_digits(column) and not pd.api.types.is_extension_array_dtype(dtype):
            frame.isetitem(position, arrow_series(column).set_axis(frame.index))
    return frame


def editable(frame: pd.DataFrame) -> pd.DataFrame:
    """For what `Table.to_pandas` gives, whose categories lie in Arrow's read-only memory."""
    for position, dtype in enumerate(frame.dtypes):
        if not isinstance(dtype, np.dtype):
            frame.isetitem(position, frame.iloc[:, position].copy())
    return frame


def _loses_digits(column: pa.ChunkedArray) -> bool:
    """pandas would turn the integers of both into floats."""
    has_gaps = pa.types.is_integer(column.type) and column.null_count
    return bool(has_gaps or pa.types.is_nested(column.type))


def arrow_series(column: pa.ChunkedArray) -> pd.Series:
    """One column that may be edited, with nested values as lists and dicts."""
    if pa.types.is_nested(column.type):
        return pd.Series(column.to_pylist(), dtype=object)
    if _loses_digits(column):
        nullable = pd.api.types.pandas_dtype(str(column.type).title().replace("Ui", "UI"))
        return column.to_pandas(types_mapper=lambda _: nullable)
    # Numbers and times would lie in Arrow's own memory, which is read-only.
    return column.to_pandas().copy()
