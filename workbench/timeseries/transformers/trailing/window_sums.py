"""Sums over windows of rows, each worked out from its own values alone.

pandas keeps a running total, whose rounding depends on where the data starts and on spikes long
past. A day's run would then differ from a year's.
"""

import numpy as np

from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import Ints

_BLOCK = 16_384
"""So many windows are worked out at a time, which keeps their sums in the processor's cache."""


class WindowSums:
    """A window is cut into stretches of 1, 2, 4… rows, by the bits of its length."""

    def __init__(self, starts: Ints, stops: Ints) -> None:
        lengths = stops - starts
        size = max(_BLOCK, 4 * int(lengths.max(initial=0)))
        self._height = len(starts)
        self._blocks = [
            _Block(slice(first, first + size), starts, lengths)
            for first in range(0, len(starts), size)
        ]

    def statistic(self, values: Floats, counts: Ints, how: str) -> Floats:
        """The `sum`, `mean` or `std` of the finite values in each window, which has `counts`."""
        found = np.empty(self._height)
        with np.errstate(all="ignore"):
            for block in self._blocks:
                part = values[block.read]
                present = np.isfinite(part)
                sums = np.where(present, part, 0)
                # For each stretch: its sum, or its count, mean and squared deviations.
                parts = [present, sums, np.zeros(len(part))] if how == "std" else [sums]
                found[block.rows] = block.totals(np.array(parts, np.float64))[-1]
            if how == "std":
                return np.sqrt(found / (counts - 1))
            return found if how == "sum" else found / counts


class _Block:
    def __init__(self, rows: slice, starts: Ints, lengths: Ints) -> None:
        starts, lengths = starts[rows], lengths[rows]
        self.rows, self.read = rows, slice(starts.min(), (starts + lengths).max())
        self._starts, self._longest = starts - self.read.start, int(lengths.max())
        # Windows of the commonest length are summed by slices, and only the others one by one.
        self._usual = int(np.bincount(lengths).argmax())
        self._odd = np.flatnonzero(lengths != self._usual)
        self._odd_lengths = lengths[self._odd]

    def totals(self, stretches: Floats) -> Floats:
        places = stretches.shape[1] - self._usual + 1
        usual, done = np.zeros((len(stretches), places)), 0
        odd, at = np.zeros((len(stretches), len(self._odd))), self._starts[self._odd]
        for width in (1 << bit for bit in range(self._longest.bit_length())):
            if width > 1:
                stretches = _joined(stretches[:, : -width // 2], stretches[:, width // 2 :])
            if self._usual & width:
                piece = stretches[:, done : done + places]
                usual, done = _joined(usual, piece) if done else piece, done + width
            if (used := self._odd_lengths & width).any():
                odd = _joined(odd, np.where(used, stretches.take(at, 1, mode="clip"), 0))
                at += used
        found = usual[-1:].take(self._starts, 1, mode="clip")
        found[:, self._odd] = odd[-1:]
        return found


def _joined(first: Floats, second: Floats) -> Floats:
    both = first + second
    if len(both) > 1:
        apart = second[1] - first[1]
        shift = apart * (second[0] / np.maximum(both[0], 1))
        np.add(first[1], shift, out=both[1])
        both[2] += apart * first[0] * shift
    return both
