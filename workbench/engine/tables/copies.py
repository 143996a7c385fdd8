"""Keeping snapshots safe from user code without keeping a copy of every column."""

import copy
import sys
from collections.abc import Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import count
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pandas.api.internals import create_dataframe_from_blocks

from workbench.engine.tables.adapter import is_from
from workbench.engine.tables.cells import identical, same_labels
from workbench.engine.tables.labels import match_labels

_FIXED = frozenset(
    {str, int, float, bool, bytes, type(None), date, datetime, Decimal, pd.Timestamp}
)
_CELLS_WEIGHED = 50
_MOST_CHUNKS = 8
_PARTS = ("_ndarray", "_pa_array", "_data", "_mask")
"""Where pandas' own array types hold their values."""
_UNSHARED = count(-1, -1)
"""Identities for memory of which Polars does not tell whether it is shared."""


def private_copy(value: Any) -> Any:
    """A copy that shares nothing that can be changed, down to a list inside a cell."""
    if isinstance(value, pa.Table | pa.RecordBatch):  # Nothing can change one.
        return value
    if not isinstance(value, pd.DataFrame):
        try:
            return _deep_copy(value, {})
        except (TypeError, copy.Error):  # A connection or a lock has no copy, and holds no data.
            return value
    # Column by column, so that keeping one changed column does not keep its neighbours alive.
    blocks = []
    for position, (_, column) in enumerate(value.items()):
        cells = _copied_cells(column)
        block = np.asarray(cells)[None] if isinstance(column.dtype, np.dtype) else cells
        blocks.append((block, np.array([position])))
    frame = create_dataframe_from_blocks(blocks, value.index, value.columns)
    return _labelled(frame, value, value.index.copy(deep=True))


def share_unchanged(value: Any, inputs: Sequence[Any]) -> Any:
    """What user code returned, cut loose from it; columns it left alone are its input's again."""
    if not isinstance(value, pd.DataFrame):
        return private_copy(value)
    frames = (given for given in inputs if isinstance(given, pd.DataFrame))
    earlier = next((frame for frame in frames if same_labels(frame.index, value.index)), None)
    if earlier is None:
        return private_copy(value)
    # Positions stand in for labels, which may repeat.
    rows, columns = pd.RangeIndex(len(value)), {}
    given = [column for _, column in earlier.set_axis(rows).items()]
    positions = match_labels(earlier.columns, value.columns)
    for at, ((_, column), old) in enumerate(zip(value.items(), positions, strict=True)):
        if old >= 0 and identical(given[old], column):
            columns[at] = given[old]
        else:
            columns[at] = pd.Series(_copied_cells(column), rows, column.dtype, copy=False)
    return _labelled(pd.DataFrame(columns, index=rows, copy=False), value, earlier.index)


def with_joined_names(value: Any) -> Any:
    """Arrow keeps each name that was added to a frame apart, which slows every use of them."""
    if type(value) is not pd.DataFrame or value.columns.dtype != "str":
        return value
    if getattr(pa.array(names := value.columns), "num_chunks", 1) <= _MOST_CHUNKS:
        return value
    return value.set_axis(pd.Index(names.to_numpy(), "str", name=names.name), axis=1)


def is_shallow_copy(one: Any, other: Any) -> bool:
    """Whether both are frames with the same labels, over the same blocks of memory."""
    return (
        type(one) is type(other) is pd.DataFrame
        and all(map(same_labels, one.axes, other.axes))
        and buffers(one) == buffers(other)
    )


def buffers(table: Any) -> dict[int, int]:
    """The size of each block of memory that a table keeps alive, by that block's identity."""
    if isinstance(table, pd.DataFrame | pd.Series):
        index = table.index
        if isinstance(index, pd.MultiIndex):
            arrays = [*index.codes, *(level.array for level in index.levels)]
        else:
            arrays = [] if isinstance(index, pd.RangeIndex) else [index.array]
        # Asking a wide frame for each of its columns would take far longer.
        arrays += [block.values for block in table._mgr.blocks]
    elif is_from("pyarrow", table):
        arrays = table.columns
    elif is_from("polars", table) and not hasattr(table, "collect"):
        arrays = table.get_columns() if hasattr(table, "get_columns") else [table]
    else:
        return {}
    return dict(block for array in arrays for block in _blocks(array))


def _blocks(array: Any) -> Iterator[tuple[int, int]]:
    if isinstance(array, np.ndarray):
        while isinstance(array.base, np.ndarray):
            array = array.base
        size = array.nbytes
        if array.dtype == object and size:
            sample = array.flat[:: array.size // _CELLS_WEIGHED + 1]
            size += array.size * sum(map(sys.getsizeof, sample)) // len(sample)
        # Memory that numpy does not own may be Arrow's, which goes by its address.
        yield id(array) if array.base is None else array.ctypes.data, size
    elif isinstance(array, pa.Array | pa.ChunkedArray):
        for chunk in getattr(array, "chunks", [array]):
            yield from ((held.address, held.size) for held in chunk.buffers() if held)
    elif is_from("polars", array):
        shares = array.dtype.is_numeric() and "128" not in str(array.dtype)
        for chunk in array.get_chunks() if shares else ():
            yield from _blocks(chunk.to_arrow())
        yield from () if shares else [(next(_UNSHARED), int(array.estimated_size()))]
    else:
        parts = [part for name in _PARTS if (part := getattr(array, name, None)) is not None]
        for part in parts:
            yield from _blocks(part)
        yield from () if parts else [(id(array), array.nbytes)]


def _deep_copy(value: Any, memo: dict[int, Any]) -> Any:
    """As `copy.deepcopy`, which makes several calls for each cell of a plain row."""
    if id(value) in memo:
        return memo[id(value)]
    if (cls := type(value)) is pd.DataFrame:  # pandas' own deep copy shares what cells hold.
        memo[id(value)] = private_copy(value)
    elif cls is pd.Series and value.dtype == object:
        memo[id(value)] = private_copy(value.to_frame()).iloc[:, 0].rename(value.name)
    elif cls not in (dict, list):
        return copy.deepcopy(value, memo)
    else:
        made = memo[id(value)] = cls(value)
        if not _FIXED.issuperset(map(type, value.values() if cls is dict else value)):
            for key, item in value.items() if cls is dict else enumerate(value):
                if type(item) not in _FIXED:
                    made[key] = _deep_copy(item, memo)
    return memo[id(value)]


def _copied_cells(column: pd.Series) -> Any:
    values = column.array.copy()
    if column.dtype == object:
        for row, cell in enumerate(values):
            if isinstance(cell, list | dict | set | tuple | np.ndarray):
                np.asarray(values)[row] = _deep_copy(cell, {})
    return values


def _labelled(frame: pd.DataFrame, like: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    frame.index, frame.columns = index, like.columns.copy(deep=True)
    frame.attrs = copy.deepcopy(like.attrs)
    return frame
