"""Rows and the tables of each library, and lossless ways between them."""

import sys
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.assets.errors import RepresentationError
from workbench.engine.tables import adapter

Rows = list[dict[str, Any]]

_NEVER_EMPTY = {bool, int, str, date}


def is_table(value: Any) -> bool:
    if isinstance(value, list):
        return all(isinstance(row, dict) for row in value)
    return isinstance(value, pd.DataFrame) or adapter.is_table(value)


def plain(table: Any) -> Any:
    """A table as rows, a DataFrame or an Arrow table. Any other value stays as it is."""
    is_foreign = not isinstance(table, list | pd.DataFrame) and adapter.is_table(table)
    return adapter.collected(table) if is_foreign else table


def settled(value: Any) -> Any:
    """A table whose query has run, so that checks and each destination see the same rows."""
    if adapter.is_from("polars", value):
        return value.collect().lazy() if hasattr(value, "collect") else value
    return value if adapter.is_from("pandas", value) else plain(value)


def like(original: Any, table: Any) -> Any:
    """`table`, which was made from `plain(original)`, in the original's class where it fits."""
    if isinstance(original, pd.Series) and table.shape[1] == 1:
        column = table.iloc[:, 0]
        unnamed = original.name is None and column.name == adapter.UNNAMED
        return column.rename(None) if unnamed else column
    if not (adapter.is_from("polars", original) and isinstance(table, pa.Table)):
        return table
    polars = sys.modules["polars"]
    frame = polars.from_arrow(table)
    if isinstance(original, polars.Series) and frame.width == 1:
        return frame.to_series()
    return frame.lazy() if isinstance(original, polars.LazyFrame) else frame


def require_table(value: Any) -> None:
    if not is_table(value):
        found = type(value).__name__
        if isinstance(value, list):
            found += f" holding {next(type(v) for v in value if not isinstance(v, dict)).__name__}"
        raise RepresentationError(
            f"A table is needed here, but the data is a {found}. "
            "Return a list of dicts, or a table of pandas, Arrow, Polars or DuckDB."
        )
    if not isinstance(value, list):
        _require_distinct(column_names(value))


def _require_distinct(names: Iterable[Any]) -> None:
    if repeated := sorted(str(name) for name, times in Counter(names).items() if times > 1):
        raise RepresentationError(f"Several columns are named {repeated}. Rename or drop them.")


def require_columns(table: Any) -> None:
    """For a format of columns, in which rows without any would be lost."""
    require_table(table)
    _require_distinct(names := list(map(str, column_names(table))))
    if len(table) and not names:
        raise RepresentationError("Rows without columns cannot be stored. Return [] for no data.")


def row_count(value: Any) -> int:
    """Anything that is no table or list counts as one."""
    if value is None or isinstance(value, list):
        return len(value or ())
    return len(plain(value)) if is_table(value) else 1


def column_names(table: Any) -> list[Any]:
    if isinstance(table, list):
        return list({name: None for row in table for name in row})
    table = plain(table)
    return table.column_names if isinstance(table, pa.Table) else labels_of(flat(table).columns)


def labels_of(index: pd.Index) -> list[Any]:
    """As `tolist`, which takes pandas many times as long for text."""
    if isinstance(index.dtype, pd.StringDtype):
        texts: list[Any] = index.array.__arrow_array__().to_pylist()
        if None not in texts:
            return texts
    return index.tolist()


def column_cells(table: Any, name: str) -> list[Any]:
    if isinstance(table, list):
        return [row.get(name) for row in table]
    table = plain(table)
    if isinstance(table, pa.Table):
        return table[name].to_pylist()
    frame = flat(table)
    return cells(frame._get_column_array(labels_of(frame.columns).index(name)))


def index_columns(frame: pd.DataFrame) -> list[Any]:
    """The names that the index has as columns. Bare row numbers are not data."""
    index = frame.index
    if index.names == [None] and (index.dtype.kind in "iu" or (index.empty and index.dtype == "O")):
        return []
    if all(name in frame.columns and _repeats(frame, name) for name in index.names):
        return []
    unnamed = "index" if index.nlevels == 1 else "level_{}"
    return [unnamed.format(n) if name is None else name for n, name in enumerate(index.names)]


def _repeats(frame: pd.DataFrame, name: Any) -> bool:
    return bool(frame.index.get_level_values(name).equals(pd.Index(frame[name])))


def flat(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with its index among the columns. It may be the frame itself."""
    if is_numbered(frame):
        return frame
    if names := index_columns(frame):
        return frame.reset_index(names=names, allow_duplicates=True)
    return frame.reset_index(drop=True)


def cells(column: Any) -> list[Any]:
    """The Python values of a Series or of pandas' array, with `None` for every empty cell."""
    values = column.tolist()
    if (kinds := set(map(type, values))) <= _NEVER_EMPTY:
        return values
    for position in np.flatnonzero(pd.isna(column)).tolist():
        values[position] = None
    if any(issubclass(kind, np.ndarray) for kind in kinds):
        return [cell.tolist() if isinstance(cell, np.ndarray) else cell for cell in values]
    return values


def as_rows(value: Any) -> Rows:
    if value is None:
        return []
    value = plain(value)
    require_table(value)
    if isinstance(value, list):
        return value
    if isinstance(value, pa.Table):
        return value.to_pylist()
    columns = {name: cells(column) for name, column in flat(value).items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_frame(value: Any) -> pd.DataFrame | None:
    """`None` for what is not a table. Integers beside a null stay integers."""
    if not (isinstance(value, list) and is_table(value)):
        return adapter.as_frame(value)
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


def is_numbered(frame: pd.DataFrame) -> bool:
    """Whether the index only counts the rows from 0."""
    index = frame.index
    if index.name is not None or index.dtype.kind != "i":
        return False
    if isinstance(index, pd.RangeIndex):
        return range(index.start, index.stop, index.step) == range(len(index))
    return bool(index.equals(pd.RangeIndex(len(index))))


def arrays(frame: pd.DataFrame) -> list[tuple[Any, Any]]:
    """Each column's label, and its cells as `array_of` gives them, which must not be written to."""
    # `items` would make a Series of each, which takes longer than all that is done with a few rows.
    columns = map(array_of, frame._iter_column_arrays())
    return list(zip(labels_of(frame.columns), columns, strict=True))


def array_of(column: Any) -> Any:
    """NumPy's array where it has the type, or else pandas' own."""
    if isinstance(column.dtype, np.dtype):
        return np.asarray(column)
    return getattr(column, "array", column)


def dtype_name(dtype: Any) -> str:
    return _numpy_name(dtype) if isinstance(dtype, np.dtype) else str(dtype)


_numpy_name = lru_cache(64)(str)


def take(table: Any, positions: Sequence[int]) -> Any:
    """The rows of a plain table at these rising positions."""
    if isinstance(table, list):
        return [table[position] for position in positions]
    if isinstance(table, pa.Table):
        return table.take(pa.array(positions, pa.int64()))
    taken = table.iloc[selector(positions)]
    if is_numbered(table):
        taken.index = pd.RangeIndex(len(taken))
    return taken


def selector(positions: Sequence[int]) -> slice | Sequence[int]:
    """Rising positions as an index for an array. A run of them needs no copy."""
    if not positions:
        return slice(0, 0)
    is_run = positions[-1] - positions[0] + 1 == len(positions)
    return slice(positions[0], positions[-1] + 1) if is_run else positions


def concatenate(tables: Iterable[Any]) -> Any:
    """One table of the parts' kind. Parts that are not tables come back as a list."""
    parts = list(tables)
    if len(parts) == 1:
        return parts[0]
    if all(isinstance(part, list) for part in parts):
        return [row for part in parts for row in part]
    if not all(map(is_table, parts)):
        return parts
    pairs = [(part, plain(part)) for part in parts]
    originals, filled = zip(*([pair for pair in pairs if len(pair[1])] or pairs[:1]), strict=True)
    joined = None
    if all(isinstance(part, pa.Table) for part in filled):
        # Where no Arrow type holds a column's values, a frame's objects do.
        with suppress(pa.ArrowException):
            joined = pa.concat_tables(filled, promote_options="permissive")
    if joined is None:
        joined = _joined_frames([as_frame(part) for part in filled])
    return like(originals[0], joined) if len(set(map(type, originals))) == 1 else joined


def _joined_frames(frames: list[Any]) -> pd.DataFrame:
    if len({tuple(index_columns(frame)) for frame in frames}) > 1:
        # pandas would mix one part's times with another's row numbers.
        frames = [flat(frame) for frame in frames]
    joined = pd.concat(frames)
    unnamed = joined.index.names == [None] and not index_columns(joined)
    if unnamed and joined.index.has_duplicates:
        joined = joined.reset_index(drop=True)
    dtypes = [dict(zip(frame.columns, frame.dtypes, strict=True)) for frame in frames]
    for position, (name, dtype) in enumerate(joined.dtypes.items()):
        if not all(name in own and own[name] == dtype for own in dtypes):
            pieces = [f[name] if name in f else pd.Series([None] * len(f)) for f in frames]
            joined.isetitem(position, _joined_column(pieces).set_axis(joined.index))
    return joined


def _joined_column(pieces: list[pd.Series]) -> pd.Series:
    """pandas would round integers, count True as 1, and let a piece without values set the type."""
    offsets = np.cumsum([0, *map(len, pieces)])
    filled = [
        piece.set_axis(pd.RangeIndex(start, start + len(piece)))
        for piece, start in zip(pieces, offsets, strict=False)
        if piece.notna().any()
    ]
    kinds = {piece.dtype.kind for piece in filled}
    has_gaps = len(filled) < len(pieces)
    if not filled or (kinds & set("iub") and (has_gaps or len(kinds) > 1)):
        return series_of([cell for piece in pieces for cell in cells(piece)])
    if all(isinstance(piece.dtype, pd.CategoricalDtype) for piece in filled):
        with suppress(TypeError):  # They are ordered differently, or are of different types.
            united = pd.api.types.union_categoricals(filled).dtype
            filled = [piece.astype(united) for piece in filled]
    return pd.concat(filled).reindex(range(offsets[-1]))
