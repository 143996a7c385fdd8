"""A source's rows in blocks of time, so that a small record shows which changed or were lost."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.engine.time.spacing import middle_spacing

_MOST_BLOCKS = 32
_HOUR, _DAY, _MICROSECONDS = 3600, 86_400, 10**6
_WIDTHS = (300, _HOUR, 6 * _HOUR, _DAY)

Summary = Mapping[str, Any]
"""`start` and the blocks' `edges` after it, in seconds; their `digests`; and their `cells`, as
pairs of some columns' names and the count of values that each has in each block."""


def block_edges(first: int, start: int, end: int, last: int) -> list[int]:
    """From `first` to `last`, counted outwards from a partition's own `start` and `end`."""
    before = range(start, first, -_width(start - first))
    within = range(start, end, _width(end - start))
    after = range(end, last, _width(last - end))
    return sorted({first, *before, *within, *after, last})


def _width(length: int) -> int:
    fitting = (width for width in _WIDTHS if length <= width * _MOST_BLOCKS)
    return next(fitting, -(-length // (_DAY * _MOST_BLOCKS)) * _DAY)


class TimedRows:
    """A frame on a UTC index. Times are given in seconds since 1970."""

    def __init__(self, frame: pd.DataFrame) -> None:
        self._frame = (
            frame if frame.index.is_monotonic_increasing else frame.sort_index(kind="stable")
        )
        self.times: NDArray[np.int64] = self._frame.index.as_unit("us").asi8
        self.columns = [str(name) for name in frame.columns]

    def between(self, start: pd.Timestamp, end: pd.Timestamp) -> Self:
        """These rows alone. Ranges that overlap share the work of hashing."""
        first, last = self.times.searchsorted([-(-each.value // 1000) for each in (start, end)])
        part = object.__new__(type(self))
        part.times, part.columns = self.times[first:last], self.columns
        part._present = self._present[first:last]
        part._running_hash = self._running_hash[first : last + 1]
        return part

    @property
    def is_filled(self) -> bool:
        return bool(self._present.all())

    def _positions(self, edges: Sequence[int]) -> NDArray[np.intp]:
        return self.times.searchsorted(np.array(edges) * _MICROSECONDS)

    @cached_property
    def _present(self) -> NDArray[np.bool_]:
        return self._frame.notna().to_numpy(bool)

    @cached_property
    def _running_hash(self) -> NDArray[np.uint64]:
        total = stamps = pd.util.hash_array(self.times)
        names = pd.util.hash_array(np.array(self.columns, object), categorize=False)
        for position, (_, column) in enumerate(self._frame.items()):
            cells = pd.util.hash_array(_hashes(column) ^ stamps ^ names[position])
            total = total + cells * self._present[:, position]
        return np.concatenate([np.zeros(1, np.uint64), total.cumsum(dtype=np.uint64)])

    def _digests(self, edges: Sequence[int]) -> list[str]:
        sums = np.diff(self._running_hash[self._positions(edges)])
        return [f"{each >> 16:x}" for each in sums.tolist()]

    def _counts(self, edges: Sequence[int]) -> dict[str, list[int]]:
        cuts = self._positions(edges)
        if self._present[cuts[0] : cuts[-1]].all():
            return dict.fromkeys(self.columns, np.diff(cuts).tolist())
        blocks = [self._present[start:stop].sum(axis=0) for start, stop in pairwise(cuts)]
        return dict(zip(self.columns, np.transpose(blocks).tolist(), strict=True))

    def summary(self, edges: Sequence[int]) -> Summary:
        alike: dict[tuple[int, ...], list[str]] = {}
        for name, counts in self._counts(edges).items():
            alike.setdefault(tuple(counts), []).append(name)
        return {
            "start": edges[0],
            "edges": [edge - edges[0] for edge in edges],
            "digests": self._digests(edges),
            "cells": [[names, list(counts)] for counts, names in alike.items()],
        }

    def differs_from(self, earlier: Summary) -> bool:
        """Blocks from before the first row have aged out, which is no change to them."""
        edges = _edges(earlier)
        blocks = zip(
            self._positions(edges)[1:], self._digests(edges), earlier["digests"], strict=True
        )
        return any(rows_so_far and now != then for rows_so_far, now, then in blocks)

    def lost_columns(self, earlier: Summary, first: int, last: int) -> list[str]:
        """Of the columns here, those with fewer values than before between these times."""
        edges = _edges(earlier)
        counts = self._counts(edges)
        needed = [
            n for n, (start, end) in enumerate(pairwise(edges)) if first <= start < end <= last
        ]
        return [
            name
            for names, had in earlier["cells"]
            for name in names
            if name in counts and any(counts[name][n] < had[n] for n in needed)
        ]

    def count(self, start: int, end: int) -> int:
        return int(np.diff(self._positions([start, end]))[0])

    def reaches_into(self, start: int, end: int) -> bool:
        """Whether an earlier row may stand for this range: it is a gap, or a step between rows."""
        before, after = self._positions([start, end])
        return bool(before) and (after < len(self.times) or _covered(self.times) > start)

    def starts_after(self, start: int) -> bool:
        return not len(self.times) or -_covered(-self.times[::-1]) >= start

    def ending_before(self, end: int) -> list[str]:
        """The columns whose values stop more than a step short of `end`."""
        times = (self.times[self._present[:, n]] for n in range(len(self.columns)))
        return [
            name
            for name, held in zip(self.columns, times, strict=True)
            if not len(held) or (len(held) > 1 and _covered(held) < end)
        ]


def columns_with_values(summary: Summary) -> list[str]:
    return [name for names, counts in summary["cells"] if any(counts) for name in names]


def _edges(summary: Summary) -> list[int]:
    return [summary["start"] + offset for offset in summary["edges"]]


def _covered(times: NDArray[np.int64]) -> float:
    """When the next row would be due, in seconds."""
    return float(times[-1] + (middle_spacing(times) or 0)) / _MICROSECONDS


def _hashes(column: pd.Series) -> NDArray[np.uint64]:
    """The same whether or not a gap elsewhere made floats of integers, or objects of booleans."""
    if column.dtype.kind not in "iuf":
        return pd.util.hash_array(column.astype(str).to_numpy(object, na_value=""))
    floats = column.to_numpy("float64", na_value=0)
    hashes: NDArray[np.uint64] = pd.util.hash_array(floats)
    if column.dtype.kind != "f":
        exact = column.to_numpy(f"{column.dtype.kind}8", na_value=0).view(np.uint64)
        hashes += exact * (np.abs(floats) >= 2**53)
    return hashes
