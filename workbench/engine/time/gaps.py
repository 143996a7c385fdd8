"""Where a column has no data, whether its cells are empty or its rows are absent."""

import numpy as np

from workbench.engine.time.clock import HOUR, Ints, Mask
from workbench.engine.time.spacing import EVIDENCE, resolution


def find_gaps(times: Ints, extent: tuple[int, int], index_step: int) -> tuple[Ints, Ints]:
    """The starts and ends of the stretches in `extent` that no value covers.

    `times` are those of the values, sorted and distinct.
    """
    if not len(times):
        return np.array(extent[:1]), np.array(extent[1:])
    spacings = np.diff(times, append=extent[1])
    period = resolution(times, index_step)
    before = _exceeds(spacings, period)
    # Markets move from hours to quarter-hours. A column that turns coarser is losing data.
    switch, first_period = int(before.argmin()), period
    if switch >= EVIDENCE and (earlier := spacings[:switch].min()) <= HOUR:
        first_period, before[:switch] = earlier, _exceeds(spacings[:switch], earlier)
    at = np.flatnonzero(before)
    starts, ends = times[at] + np.where(at < switch, first_period, period), times[at] + spacings[at]
    # Less than a period before the first value is only the grid's phase.
    if times[0] - extent[0] >= 0.9 * first_period:
        return np.insert(starts, 0, extent[0]), np.insert(ends, 0, times[0])
    return starts, ends


def true_runs(mask: Mask) -> tuple[Ints, Ints]:
    """The start and the stop of each run of true values."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False))
    return edges[::2], edges[1::2]


def opens_a_run(values: Ints) -> Mask:
    """Those that differ from the one before, and the first."""
    opens = np.ones(len(values), bool)
    opens[1:] = values[1:] != values[:-1]
    return opens


def time_inside(stretches: tuple[Ints, Ints], edges: Ints) -> Ints:
    """How much of the time between each two edges lies in these sorted, separate stretches."""
    starts, ends = stretches
    if not len(starts):
        return np.zeros(len(edges) - 1, np.int64)
    begun = np.searchsorted(starts, edges, side="right")
    totals = np.concatenate([[0], np.cumsum(ends - starts)])
    unfinished = np.where(begun > 0, np.maximum(ends[begun - 1] - edges, 0), 0)
    return np.diff(totals[begun] - unfinished)


def _exceeds(spacings: Ints, period: int) -> Mask:
    # Days vary in length, and a missing row at least doubles a spacing.
    return spacings >= 1.5 * period
