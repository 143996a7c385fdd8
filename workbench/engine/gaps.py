"""Where a column has no data, whether its cells are empty or its rows are absent."""

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.int64]
"""Nanoseconds."""

_EVIDENCE = 12
"""Spacings in a row that show a column to be coarser than its index, rather than patchy."""


def find_gaps(times: Times, extent: tuple[int, int], index_step: int) -> tuple[Times, Times]:
    """The starts and ends of the stretches in `extent` that no value covers.

    `times` are those of the values, sorted and distinct. Each lasts as long as its neighbours
    suggest, so an hourly column among quarter-hours has no gaps, nor has a change of resolution.
    """
    if not len(times):
        return np.array(extent[:1]), np.array(extent[1:])
    spacings = np.diff(np.concatenate([extent[:1], times, extent[1:]]))
    inner = spacings[1:-1]
    shortest = int(inner.min()) if len(inner) else index_step
    repeated = np.count_nonzero(~_exceeds(inner, shortest)) > 1
    usual = shortest if repeated else min(shortest, index_step)

    suspects = np.append(np.flatnonzero(_exceeds(inner, usual)), len(inner))
    periods = np.maximum(_neighbourly_periods(inner, suspects), usual)
    is_gap = _exceeds(spacings[suspects + 1], periods)
    before = suspects[is_gap]
    starts, ends = times[before] + periods[is_gap], times[before] + spacings[before + 1]

    # Less than a period before the first value is only the grid's phase.
    first_period = max(_neighbourly_periods(inner, np.array([-1]))[0], usual)
    if spacings[0] >= 0.9 * first_period:
        return np.insert(starts, 0, extent[0]), np.insert(ends, 0, times[0])
    return starts, ends


def _exceeds(spacings: Times, period: int | Times) -> NDArray[np.bool_]:
    # Days and months vary in length, and a missing row at least doubles a spacing.
    return spacings >= 1.5 * period


def _neighbourly_periods(spacings: Times, positions: NDArray[np.intp]) -> Times:
    """On each side of a spacing, the shortest of the next few; the longer side wins, or 0."""
    periods = np.zeros(len(positions), np.int64)
    for first in (positions - _EVIDENCE, positions + 1):
        whole = (first >= 0) & (first + _EVIDENCE <= len(spacings))
        shortest = spacings[first[whole]]
        for offset in range(1, _EVIDENCE):
            shortest = np.minimum(shortest, spacings[first[whole] + offset])
        periods[whole] = np.maximum(periods[whole], shortest)
    return periods
