"""The pieces of values that lie in each bin of a resampling, and their aggregates."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import Ints

Aggregate = Literal["mean", "sum", "first", "last", "min", "max", "median"]


@dataclass(frozen=True)
class Pieces:
    """The bins that get a value. A *piece* is the part of one value's period within one bin."""

    bins: Ints
    firsts: Ints
    """Each of those bins' first piece. Its others follow, in order of time."""
    rows: Ints
    """Each piece's input row."""
    lengths: Ints
    periods: Ints
    """The length of each piece's whole period."""

    def aggregate(self, values: Floats, how: Aggregate) -> Floats:
        """For a column: a value for each of `bins`."""
        if how in ("first", "last"):
            chosen = self.firsts if how == "first" else self.firsts + self.counts - 1
            return values[self.rows[chosen]]
        pieces = values.take(self.rows)
        if how != "sum" and len(pieces) == len(self.bins):  # As in upsampling.
            return pieces
        if how in ("min", "max"):
            extreme = np.minimum if how == "min" else np.maximum
            return extreme.reduceat(pieces, self.firsts)
        with np.errstate(invalid="ignore"):  # Opposite infinities make a NaN.
            if how == "median":
                return self._median(pieces)
            if how == "sum" or not self._is_even:
                pieces *= self.shares if how == "sum" else self._weights
            totals = np.add.reduceat(pieces, self.firsts)
        return totals if how == "sum" else totals / self._bin_weights

    @cached_property
    def shares(self) -> Floats:
        return self.lengths / self.periods

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.firsts, append=self.rows.size)

    @cached_property
    def _is_even(self) -> bool:
        return bool((self.lengths == self.lengths[:1]).all())

    @cached_property
    def _weights(self) -> Ints:
        # Small whole numbers keep a lone value, and the mean of 24 ones, exact.
        if self._is_even:
            return np.ones_like(self.lengths)
        return self.lengths // np.repeat(np.gcd.reduceat(self.lengths, self.firsts), self.counts)

    @cached_property
    def _bin_weights(self) -> Ints:
        return self.counts if self._is_even else np.add.reduceat(self._weights, self.firsts)

    def _median(self, pieces: Floats) -> Floats:
        if len(pieces) and self._is_even and (self.counts == (size := self.counts[0])).all():
            ranked = np.sort(pieces.reshape(-1, size))
            return (ranked[:, (size - 1) // 2] + ranked[:, size // 2]) / 2
        order = np.lexsort((pieces, np.repeat(self.bins, self.counts)))
        reached = 2 * np.cumsum(self._weights[order])
        halfway = 2 * np.cumsum(self._bin_weights) - self._bin_weights
        lower = pieces[order[np.searchsorted(reached, halfway, "left")]]
        upper = pieces[order[np.searchsorted(reached, halfway, "right")]]
        return (lower + upper) / 2


def cut_pieces(rows: Ints, starts: Ints, ends: Ints, edges: Ints, *, fill: bool) -> Pieces:
    """Cut the periods of `rows` at the bins' edges, and keep the bins that they cover fully.

    Without `fill`, only bins in which a period starts are kept.
    """
    begun = starts.searchsorted(edges, "right") - 1
    bins = np.flatnonzero(begun[:-1] >= 0)
    # The periods that are running at each bin's first and last instant, unless they have ended.
    opening, closing = begun[bins], begun[bins + 1]
    closing -= starts[closing] == edges[bins + 1]
    before_gaps = np.flatnonzero(ends[:-1] < starts[1:])
    kept = np.append(before_gaps, len(starts))[before_gaps.searchsorted(opening)] >= closing
    kept &= ends[closing] >= edges[bins + 1]
    if not fill:
        kept &= starts[closing] >= edges[bins]
    bins, opening, closing = bins[kept], opening[kept], closing[kept]

    sizes = closing - opening + 1
    firsts = np.cumsum(sizes) - sizes
    lasts = firsts + sizes - 1
    periods = np.repeat(opening - firsts, sizes)
    periods += np.arange(len(periods))
    whole = (ends - starts).take(periods)
    lengths = whole.copy()
    lengths[firsts] -= edges[bins] - starts[opening]
    lengths[lasts] -= ends[closing] - edges[bins + 1]
    return Pieces(bins, firsts, rows.take(periods), lengths, whole)
