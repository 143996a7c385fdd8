"""A length of time counted back from each row: `24h` of elapsed time, or `1D` on the clock."""

import numpy as np

from workbench.engine.time.clock import Clock, Ints, first_instants
from workbench.engine.time.durations import counts_local_days, parse_duration
from workbench.timeseries.time.reach import CLOCK_CHANGE, Reach


def span_starts(clock: Clock, length: str, *, open_start: bool = False) -> Ints:
    """The first instant of the span that ends at each row. These never go back."""
    back = parse_duration(length) - open_start
    if not counts_local_days(length):
        return clock.instants - back
    # While the clock repeats an hour, the start waits for it.
    return first_instants(np.maximum.accumulate(clock.wall) - back, clock.zone)


def reach_back(length: str) -> Reach:
    return Reach(length) + (Reach(CLOCK_CHANGE) if counts_local_days(length) else Reach())
