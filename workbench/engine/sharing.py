"""Keeping snapshots safe from user code without keeping a copy of every column."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.cells import identical, same_labels
from workbench.engine.rows import match_labels


def private_copy(value: Any) -> Any:
    """A copy that shares nothing that can be changed, down to a list inside a cell."""
    if not isinstance(value, pd.DataFrame):
        try:
            return copy.deepcopy(value)
        except (TypeError, copy.Error):  # A connection or a lock has no copy, and holds no data.
            return value
    # Column by column, so that keeping one changed column does not keep its neighbours alive.
    columns = [_copy_column(column) for _, column in value.items()]
    return _assemble(columns, value, value.index.copy(deep=True))


def share_unchanged(value: Any, inputs: Sequence[Any]) -> Any:
    """What user code returned, cut loose from it; columns it left alone are its input's again."""
    if not isinstance(value, pd.DataFrame):
        return private_copy(value)
    frames = (given for given in inputs if isinstance(given, pd.DataFrame))
    earlier = next((frame for frame in frames if same_labels(frame.index, value.index)), None)
    if earlier is None:
        return private_copy(value)
    columns = []
    positions = match_labels(earlier.columns, value.columns)
    for (_, column), position in zip(value.items(), positions, strict=True):
        old = earlier.iloc[:, position] if position >= 0 else None
        columns.append(old if old is not None and identical(old, column) else _copy_column(column))
    return _assemble(columns, value, earlier.index)


def buffers(frame: pd.DataFrame) -> dict[int, int]:
    """The size of each block of memory that a frame keeps alive, by that block's identity."""
    found = {}
    for position, (_, column) in enumerate(frame.items()):
        if isinstance(column.dtype, np.dtype):
            owner = column.to_numpy()
            while isinstance(owner.base, np.ndarray):
                owner = owner.base
            found[id(owner)] = owner.nbytes
        else:
            found[hash((id(frame), position))] = column.array.nbytes
    return found


def _copy_column(column: pd.Series) -> pd.Series:
    values = column.array.copy()
    if column.dtype == object:
        for row, cell in enumerate(values):
            if isinstance(cell, list | dict | set | tuple | np.ndarray):
                np.asarray(values)[row] = copy.deepcopy(cell)
    return pd.Series(values, index=column.index, dtype=column.dtype, copy=False)


def _assemble(columns: list[pd.Series], like: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    # Positions stand in for labels, which may repeat.
    rows = pd.RangeIndex(len(index))
    unlabelled = {position: column.set_axis(rows) for position, column in enumerate(columns)}
    frame = pd.DataFrame(unlabelled, index=rows, copy=False)
    frame.index, frame.columns = index, like.columns.copy(deep=True)
    frame.attrs = copy.deepcopy(like.attrs)
    return frame
