"""A run's range and a validator's own bounds, as the index counts time."""

import numpy as np
import pandas as pd

from workbench.timeseries.clock import HOUR, to_wall
from workbench.timeseries.dates import Side
from workbench.timeseries.scope import RunScope
from workbench.timeseries.validators.outages import Bounds, Timeline

_WIDEST_UTC_OFFSET = 14 * HOUR


def on_index(bound: pd.Timestamp, side: Side, timeline: Timeline, zone: str | None) -> int:
    """The bound as the index counts time: a naive one in a pipeline shows its wall clock."""
    if timeline.clock.zone is not None:
        return bound.value
    # An end at the very moment that clocks change belongs to the time before it.
    inward = int(side == "end")
    return int(to_wall(np.array([bound.value - inward]), zone)[0]) + inward


def run_range(timeline: Timeline, scope: RunScope) -> tuple[int, int]:
    start = on_index(scope.start, "start", timeline, scope.timezone)
    end = on_index(scope.end, "end", timeline, scope.timezone)
    if timeline.clock.zone is None and scope.timezone is None and timeline.step:
        # Only a transformer knew this wall clock's zone, so a UTC offset is not taken for a gap.
        first, after = int(timeline.stamps[0]), int(timeline.stamps[-1]) + timeline.step.length
        start = first if abs(first - start) <= _WIDEST_UTC_OFFSET else start
        end = after if abs(after - end) <= _WIDEST_UTC_OFFSET else end
    return start, end


def fill_in(bounds: Bounds, defaults: tuple[int, int]) -> Bounds:
    start, end = (
        usual if own is None else own for own, usual in zip(bounds, defaults, strict=True)
    )
    return start, end
