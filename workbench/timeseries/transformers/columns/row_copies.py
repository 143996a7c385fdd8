"""Copies of columns with their rows moved, written straight into shared blocks."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.engine import context
from workbench.engine.time.clock import Ints
from workbench.timeseries.transformers.columns.appending import Block

# Copying a slice is several times quicker a row than `take`, but starting one costs as much as
# taking a few hundred rows.
_ROWS_PER_SLICE = 500


class _RowMap:
    """The input row behind each output row, or -1."""

    def __init__(self, rows: Ints) -> None:
        self.rows = rows
        absent = rows < 0
        self.holes = np.flatnonzero(absent)
        breaks = np.flatnonzero((np.diff(rows) != ~absent[1:]) | (absent[1:] != absent[:-1])) + 1
        self._slices: list[tuple[slice, slice]] | None = None
        if len(breaks) < len(rows) // _ROWS_PER_SLICE:
            starts, ends = [0, *breaks.tolist()], [*breaks.tolist(), len(rows)]
            self._slices = [
                (slice(start, end), slice(first, first + end - start))
                for start, end, first in zip(starts, ends, rows[starts].tolist(), strict=True)
                if first >= 0
            ]

    def result_type(self, dtype: np.dtype[Any]) -> np.dtype[Any]:
        if not self.holes.size or dtype.kind not in "iub":
            return dtype
        return np.dtype(object if dtype.kind == "b" else np.float64)

    def copy(self, source: NDArray[Any], target: NDArray[Any]) -> None:
        if self._slices is None:
            # In its default mode, `take` would fill a copy of `target` first.
            source.astype(target.dtype, copy=False).take(self.rows, out=target, mode="clip")
        else:
            for written, read in self._slices:
                target[written] = source[read]
        if self.holes.size:
            target[self.holes] = np.nan


def copy_rows(columns: Sequence[pd.Series], row_maps: Sequence[Ints]) -> list[Block]:
    """Each column at each map's rows, in that order. Columns of one numpy type share a block."""
    maps = [_RowMap(rows) for rows in row_maps]
    blocks: list[Block] = []
    by_type = defaultdict(list)
    for number, column in enumerate(columns):
        dtype = column.dtype
        plain = isinstance(dtype, np.dtype) and dtype.kind not in "mM"
        values = column.to_numpy() if plain else column.array
        for place, row_map in enumerate(maps, start=number * len(maps)):
            if plain:
                by_type[row_map.result_type(dtype)].append((place, values, row_map))
                continue
            taken = values.take(row_map.rows, allow_fill=True)
            # pandas holds times as 2-D blocks, and other extension arrays as 1-D.
            timed = isinstance(dtype, np.dtype | pd.DatetimeTZDtype | pd.PeriodDtype)
            blocks.append((taken.reshape(1, -1) if timed else taken, np.array([place])))
    for dtype, copies in by_type.items():
        block = np.empty((len(copies), len(row_maps[0])), dtype)
        for (_, values, row_map), target in zip(copies, block, strict=True):
            context.check_cancelled()
            row_map.copy(values, target)
        blocks.append((block, np.array([place for place, _, _ in copies])))
    return blocks
