"""Where a column has no data, whether its cells are empty or its rows are absent."""

import numpy as np
from numpy.typing import NDArray

from workbench.engine.tables.spacing import EVIDENCE, Times, resolution

_HOUR = 3600 * 10**9


def find_gaps(times: Times, extent: tuple[int, int], index_step: int) -> tuple[Times, Times]:
    """The starts and ends of the stretches in `extent` that no value covers.

    `times` are those of the values, sorted and distinct.
    """
    if not len(times):
        return np.array(extent[:1]), np.array(extent[1:])
    spacings = np.diff(times, append=extent[1])
    periods = np.full(len(times), resolution(times, index_step))
    # Markets move from hours to quarter-hours. A column that turns coarser is losing data.
    switch = int(np.argmax(~_exceeds(spacings, periods)))
    if switch >= EVIDENCE and (earlier := spacings[:switch].min()) <= _HOUR:
        periods[:switch] = earlier
    before = _exceeds(spacings, periods)
    starts, ends = (times + periods)[before], (times + spacings)[before]
    # Less than a period before the first value is only the grid's phase.
    if times[0] - extent[0] >= 0.9 * periods[0]:
        return np.insert(starts, 0, extent[0]), np.insert(ends, 0, times[0])
    return starts, ends


def _exceeds(spacings: Times, periods: Times) -> NDArray[np.bool_]:
    # Days vary in length, and a missing row at least doubles a spacing.
    return spacings >= 1.5 * periods
