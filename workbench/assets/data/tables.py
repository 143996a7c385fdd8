"""The three kinds of table (rows, DataFrames, Arrow tables), and lossless ways between them."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.assets.errors import RepresentationError

Rows = list[dict[str, Any]]


def is_table(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(row, dict) for row in value)
    return isinstance(value, pd.DataFrame | pa.Table)


def require_table(value: Any) -> None:
    if not is_table(value):
        found = type(value).__name__
        if isinstance(value, list):
            found += f" holding {next(type(v) for v in value if not isinstance(v, dict)).__name__}"
        raise RepresentationError(
            f"A table is needed here, but the data is a {found}. "
            "Return a list of dicts, a DataFrame or an Arrow table."
        )
    if not isinstance(value, list):
        names = column_names(value)
        if repeated := sorted({str(name) for name in names if names.count(name) > 1}):
            raise RepresentationError(f"Several columns are named {repeated}. Rename or drop them.")


def row_count(value: Any) -> int:
    """Anything that is no table or list counts as one."""
    if value is None:
        return 0
    return len(value) if isinstance(value, list | pd.DataFrame | pa.Table) else 1


def column_names(table: Any) -> list[Any]:
    if isinstance(table, list):
        return list({name: None for row in table for name in row})
    return table.column_names if isinstance(table, pa.Table) else list(flat(table).columns)


def column_cells(table: Any, name: str) -> list[Any]:
    if isinstance(table, list):
        return [row.get(name) for row in table]
    return table[name].to_pylist() if isinstance(table, pa.Table) else cells(flat(table)[name])


def index_columns(frame: pd.DataFrame) -> list[Any]:
    """The names that the index has as columns. Bare row numbers are not data."""
    index = frame.index
    if index.names == [None] and (index.dtype.kind in "iu" or index.empty):
        return []
    if all(name in frame.columns and _repeats(frame, name) for name in index.names):
        return []
    unnamed = "index" if index.nlevels == 1 else "level_{}"
    return [unnamed.format(n) if name is None else name for n, name in enumerate(index.names)]


def _repeats(frame: pd.DataFrame, name: Any) -> bool:
    return bool(frame.index.get_level_values(name).equals(pd.Index(frame[name])))


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its index among the columns."""
    if names := index_columns(frame):
        return frame.reset_index(names=names, allow_duplicates=True)
    return frame.reset_index(drop=True)


def cells(column: pd.Series) -> list[Any]:
    """Python values, with `None` for every kind of empty cell."""
    empty = column.isna().tolist()
    return [
        None if gone else cell.tolist() if isinstance(cell, np.ndarray) else cell
        for cell, gone in zip(column.tolist(), empty, strict=True)
    ]


def as_rows(value: Any) -> Rows:
    if value is None:
        return []
    require_table(value)
    if isinstance(value, list):
        return value
    if isinstance(value, pa.Table):
        return value.to_pylist()
    columns = {name: cells(column) for name, column in flat(value).items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_frame(value: Any) -> pd.DataFrame | None:
    """`None` for what is not a table. Integers beside a null stay integers."""
    if isinstance(value, pd.DataFrame):
        return value
    if not is_table(value):
        return None
    if isinstance(value, pa.Table):
        return _arrow_frame(value)
    columns = {name: series_of(column_cells(value, name)) for name in column_names(value)}
    return pd.DataFrame(columns, index=pd.RangeIndex(len(value)))


def series_of(values: list[Any]) -> pd.Series:
    present = [value for value in values if value is not None]
    kind = pd.api.types.infer_dtype(present, skipna=False)
    if kind == "integer" and len(present) < len(values):
        fits = min(present) >= -(2**63) and max(present) < 2**63
        return pd.Series(values, dtype="Int64" if fits else object)
    rounds = kind == "mixed-integer-float" and any(float(v) != v for v in present if v == v)
    return pd.Series(values, dtype=object if rounds or not present else None)


def _arrow_frame(table: pa.Table) -> pd.DataFrame:
    frame = table.to_pandas()
    for name, column in zip(table.column_names, table.columns, strict=True):
        if name not in frame.columns:
            continue
        # pandas would turn the integers of both into floats.
        if pa.types.is_nested(column.type):
            frame[name] = pd.Series(column.to_pylist(), dtype=object).to_numpy()
        elif pa.types.is_integer(column.type) and column.null_count:
            frame[name] = pd.array(column.to_pylist(), str(column.type).title().replace("Ui", "UI"))
    return frame


def take(table: Any, positions: Sequence[int]) -> Any:
    if isinstance(table, list):
        return [table[position] for position in positions]
    if isinstance(table, pa.Table):
        return table.take(pa.array(positions, pa.int64()))
    taken = table.take(positions)
    return taken if index_columns(table) else taken.reset_index(drop=True)


def concatenate(tables: Iterable[Any]) -> Any:
    """One table of the parts' kind. Parts that are not tables come back as a list."""
    parts = list(tables)
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, list) for part in parts):
        return [row for part in parts for row in part]
    if not all(map(is_table, parts)):
        return parts
    filled = [part for part in parts if len(part)] or parts[:1]
    if all(isinstance(part, pa.Table) for part in filled):
        return pa.concat_tables(filled, promote_options="permissive")
    frames: list[Any] = [as_frame(part) for part in filled]
    joined = pd.concat(frames, ignore_index=not index_columns(frames[0]))
    for name in joined.columns[[dtype.kind in "fO" for dtype in joined.dtypes]]:
        if any(name in frame and frame[name].dtype.kind in "iu" for frame in frames):
            pieces = (cells(f[name]) if name in f else [None] * len(f) for f in frames)
            joined[name] = series_of([cell for piece in pieces for cell in piece]).array
    return joined
