"""Exact summary statistics of one column, at the cost of its runs rather than of its rows."""

import math

import numpy as np

from workbench.timeseries.time.clock import Ints
from workbench.timeseries.validators.reading import Floats

STATISTICS = ("min", "max", "mean", "std", "25%", "50%", "75%")
_QUARTILES = (0.25, 0.5, 0.75)
_ROWS_PER_RUN = 8
"""From here on, sorting runs with their lengths beats sorting the rows."""


def summarise(values: Floats) -> tuple[int, list[float]]:
    """The number of values that are not NaN, and their `STATISTICS`."""
    ordered, repeats = _sorted_runs(values)
    if not ordered.size:
        return 0, [math.nan] * len(STATISTICS)
    ends = None if repeats is None else repeats.cumsum()
    count = len(ordered) if ends is None else int(ends[-1])
    with np.errstate(invalid="ignore", over="ignore"):
        mean = _total(ordered, repeats) / count
        squares = _total(np.square(ordered - mean), repeats)
    places = [share * (count - 1) for share in _QUARTILES]
    ranks = [rounded(place) for place in places for rounded in (math.floor, math.ceil)]
    found = ordered[ranks if ends is None else ends.searchsorted(ranks, side="right")].tolist()
    quartiles = map(_between, found[::2], found[1::2], places)
    deviation = math.sqrt(squares / (count - 1)) if count > 1 else math.nan
    return count, [float(ordered[0]), float(ordered[-1]), mean, deviation, *quartiles]


def _sorted_runs(values: Floats) -> tuple[Floats, Ints | None]:
    """The values in order without NaN, and how often each stands; `None` means once each."""
    bits = values.view(np.int64)  # As bits, a stretch of NaN is one run too.
    is_edge = np.ones(len(values) + 1, bool)
    np.not_equal(bits[1:], bits[:-1], out=is_edge[1:-1])
    if np.count_nonzero(is_edge) * _ROWS_PER_RUN > len(values):
        ordered = np.sort(values)
        return ordered[: ordered.searchsorted(np.nan)], None
    (edges,) = is_edge.nonzero()
    heads, repeats = values[edges[:-1]], edges[1:] - edges[:-1]
    real = ~np.isnan(heads)
    heads, repeats = heads[real], repeats[real]
    order = heads.argsort()
    return heads[order], repeats[order]


def _total(values: Floats, repeats: Ints | None) -> float:
    return float((values if repeats is None else values * repeats).sum())


def _between(low: float, high: float, place: float) -> float:
    if low == high:
        return low
    if math.isinf(low) or math.isinf(high):
        return low + high
    share = place % 1
    return low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share)
