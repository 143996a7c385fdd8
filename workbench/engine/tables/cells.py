"""Reading a column's cells, and comparing two columns cell by cell."""

from collections.abc import Hashable
from itertools import starmap
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import infer_dtype, is_numeric_dtype

from workbench.io.floats import LARGEST_EXACT_FLOAT

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Positions = NDArray[np.intp]
Twins = dict[Hashable, Any]
"""Pairs of equal columns by their addresses. They are held, so that no address is reused."""

SAME, CHANGED, FILLED, EMPTIED = range(4)
_NUMBERS = {"boolean", "integer", "floating", "mixed-integer-float", "decimal"}
_SHORT = 4096
"""So many cells are compared sooner than their place in memory is looked up."""


def holds_numbers(column: Any) -> bool:
    """Booleans count, and so does an object column of numbers, as a join with holes leaves."""
    if column.dtype == object:
        return infer_dtype(column) in _NUMBERS
    return is_numeric_dtype(column.dtype) and column.dtype.kind != "c"


def as_floats(column: Any) -> Floats:
    """A Series or an array, for reading only: a contiguous float64 one is not copied."""
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
        return np.ascontiguousarray(column, np.float64)
    return pd.Series(column, copy=False).to_numpy(np.float64, na_value=np.nan)


def compare_arrays(before: Any, after: Any) -> NDArray[np.int8]:
    """What happened to each cell of the arrays behind two columns that are already lined up."""
    numpy_backed = isinstance(before, pd.arrays.NumpyExtensionArray) and before.dtype == after.dtype
    if not numpy_backed or before.dtype.kind not in "biuf":
        return _states(before, after)
    # Most cells are equal, and only the rest need a closer look.
    states, old, new = np.zeros(len(after), np.int8), np.asarray(before), np.asarray(after)
    if len(rows := np.flatnonzero(old != new)):
        states[rows] = _states(old[rows], new[rows])
    return states


def _states(before: Any, after: Any) -> NDArray[np.int8]:
    was_empty, is_empty = np.asarray(pd.isna(before)), np.asarray(pd.isna(after))
    states = np.zeros(len(after), np.int8)
    both = ~(was_empty | is_empty)
    if both.all():
        states[_differ(before, after)] = CHANGED
        return states
    states[both] = _differ(before[both], after[both]) * CHANGED
    states[was_empty & ~is_empty] = FILLED
    states[~was_empty & is_empty] = EMPTIED
    return states


def address(values: np.ndarray | None) -> Hashable:
    """Equal for two views of the same cells. It stands for them only while one is alive."""
    return (
        None if values is None else (values.ctypes.data, values.shape, values.strides, values.dtype)
    )


def same_memory(before: pd.Series, after: pd.Series) -> bool:
    if not isinstance(before.dtype, np.dtype) or before.dtype != after.dtype:
        return False
    return address(before.values) == address(after.values)


def varies(table: pd.DataFrame) -> bool:
    """Whether any row differs from the one before it."""
    return any(compare_arrays(c.array[1:], c.array[:-1]).any() for _, c in table.items())


def untouched_columns(
    before: pd.DataFrame, after: pd.DataFrame, earlier: Positions, twins: Twins | None = None
) -> Mask:
    """Which columns of `after` are seen at a glance to be those of `before` at `earlier`.

    Asking a wide frame for each of its columns would take far longer than reading its blocks.
    `twins` has what the last such call found, and is left with what this one finds.
    """
    old, new = [*plain_columns(before), None], plain_columns(after)
    pairs = [(old[at], own) for at, own in zip(earlier.tolist(), new, strict=True)]
    if twins is None or len(after) <= _SHORT:
        return np.array(list(starmap(_same_bits, pairs)), bool)
    known, found = twins.copy(), []
    twins.clear()
    for pair in pairs:
        places = tuple(map(address, pair))
        found.append(places in known or _same_bits(*pair))
        if found[-1]:
            twins[places] = pair
    return np.array(found, bool)


def plain_columns(frame: pd.DataFrame) -> list[Any]:
    """A view of each column that numpy holds, which must not be written to; `None` for others."""
    held = frame._mgr
    blocks = [block.values for block in held.blocks]
    return [
        blocks[block][row] if type(blocks[block]) is np.ndarray else None
        for block, row in zip(held.blknos.tolist(), held.blklocs.tolist(), strict=True)
    ]


def _same_bits(old: Any, new: Any) -> bool:
    if old is None or new is None or old.dtype != new.dtype or len(old) != len(new):
        return False
    if len(new) <= _SHORT:
        return bool(old.tobytes() == new.tobytes())
    pieces = (slice(start, start + _SHORT) for start in range(0, len(new), _SHORT))
    return address(old) == address(new) or all(
        old[piece].tobytes() == new[piece].tobytes() for piece in pieces
    )


def identical(before: pd.Series, after: pd.Series) -> bool:
    """Whether one column can stand in for the other: the same type and the same bits."""
    if before.dtype != after.dtype or len(before) != len(after):
        return False
    if not isinstance(before.dtype, np.dtype):
        return bool(before.array.equals(after.array))
    old, new = before.values, after.values
    if old.dtype == object and not same_memory(before, after):
        return all(type(a) is type(b) and _equal(a, b) for a, b in zip(old, new, strict=True))
    return _same_bits(old, new)


def identical_frames(before: pd.DataFrame, after: pd.DataFrame) -> bool:
    if not (same_labels(before.index, after.index) and same_labels(before.columns, after.columns)):
        return False
    pairs = zip(before.items(), after.items(), strict=True)
    return all(identical(old, new) for (_, old), (_, new) in pairs)


def same_labels(before: pd.Index, after: pd.Index) -> bool:
    return bool(before.dtype == after.dtype and before.names == after.names) and before.equals(
        after
    )


def _differ(before: Any, after: Any) -> Mask:
    """Both arrays are free of empty cells."""
    kinds = {before.dtype.kind, after.dtype.kind}
    if kinds <= set("biuf"):
        old, new = np.asarray(before), np.asarray(after)
        differ = old != new
        if "f" in kinds and kinds & set("iu"):
            # numpy compares through floats, which hides the digits that a large integer lost.
            large = np.abs(old.astype(float)) >= LARGEST_EXACT_FLOAT
            differ[large] = old[large].astype(object) != new[large].astype(object)
        return differ
    if before.dtype == after.dtype and (
        kinds <= set("Mm") or isinstance(before.dtype, pd.StringDtype)
    ):
        return np.asarray(before != after, dtype=bool)
    old, new = np.asarray(before, object), np.asarray(after, object)
    try:
        differ = old != new
    except (TypeError, ValueError):  # A cell holds an array.
        differ = np.ones(len(old), bool)
    differ[differ] = [not _equal(a, b) for a, b in zip(old[differ], new[differ], strict=True)]
    return np.asarray(differ)


def _equal(old: Any, new: Any) -> bool:
    """For cells of any type, containers of arrays and NaN included."""
    if old is new:
        return True
    if isinstance(old, dict) and isinstance(new, dict):
        return old.keys() == new.keys() and all(_equal(old[key], new[key]) for key in old)
    sequences = (list, tuple, np.ndarray)
    if isinstance(old, sequences) and isinstance(new, sequences) and np.iterable(old):
        return np.iterable(new) and len(old) == len(new) and all(map(_equal, old, new))
    try:
        return bool(old == new or (old != old and new != new))
    except (TypeError, ValueError):
        return False
