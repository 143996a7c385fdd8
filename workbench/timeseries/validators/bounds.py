"""A run's range and a validator's own bounds, as the index counts time."""

import numpy as np
import pandas as pd

from workbench.timeseries.scope import RunScope
from workbench.timeseries.time.clock import to_wall
from workbench.timeseries.time.dates import Side
from workbench.timeseries.validators.outages import Bounds, Timeline


def on_index(bound: pd.Timestamp, side: Side, timeline: Timeline, zone: str | None) -> int:
    """The bound as the index counts time: a naive one in a pipeline shows its wall clock."""
    if timeline.clock.zone is not None:
        return bound.value
    # An end at the very moment that clocks change belongs to the time before it.
    inward = int(side == "end")
    return int(to_wall(np.array([bound.value - inward]), zone)[0]) + inward


def run_range(timeline: Timeline, scope: RunScope) -> tuple[int, int]:
    return (
        on_index(scope.start, "start", timeline, scope.wall_clock),
        on_index(scope.end, "end", timeline, scope.wall_clock),
    )


def fill_in(bounds: Bounds, defaults: tuple[int, int]) -> Bounds:
    start, end = (
        usual if own is None else own for own, usual in zip(bounds, defaults, strict=True)
    )
    return start, end
