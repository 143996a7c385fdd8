"""How much data a LambdaTransformer's expressions need around a run's range."""

from collections.abc import Mapping
from math import inf

import pandas as pd

from workbench.engine.expressions.distance import Distance, farthest
from workbench.engine.expressions.tree import Node
from workbench.engine.time.clock import Clock, Ints
from workbench.engine.time.durations import counts_local_days, parse_duration
from workbench.timeseries.time.reach import CLOCK_CHANGE, Direction, Reach

_SIDES: tuple[Direction, ...] = ("back", "forward")


def reach_of(entries: Mapping[str, Node]) -> Reach:
    def by_time(so_far: float, distance: Distance) -> float:
        return so_far + (_length(distance) if isinstance(distance, str) else 0)

    def by_rows(so_far: float, distance: Distance) -> float:
        return so_far + (0 if isinstance(distance, str) else distance)

    try:
        back, forward = (pd.Timedelta(farthest(entries, side, 0, by_time)) for side in _SIDES)
    except (ValueError, OverflowError):
        return Reach.unbounded("an expression reads over 100 years away")
    rows_back, rows_forward = (int(farthest(entries, side, 0, by_rows)) for side in _SIDES)
    return Reach(back, forward, rows=(rows_back, rows_forward))


def sides_short_of_rows(
    entries: Mapping[str, Node], index: pd.DatetimeIndex, start: pd.Timestamp, end: pd.Timestamp
) -> set[Direction]:
    """Rows have no set length, so only the data shows whether the padding holds enough."""
    times = Clock(index).instants
    wanted = times[(times >= start.value) & (times < end.value)]
    if not wanted.size:
        return set()
    # Looking back is looking forward with time reversed.
    ways: dict[Direction, tuple[Ints, int]] = {
        "back": (-times[::-1], -wanted[0]),
        "forward": (times, wanted[-1]),
    }
    counted = zip(_SIDES, reach_of(entries).rows, strict=True)
    return {side for side, rows in counted if rows and _runs_out(entries, side, *ways[side])}


def _runs_out(entries: Mapping[str, Node], side: Direction, times: Ints, last: int) -> bool:
    def move(time: float, distance: Distance) -> float:
        if isinstance(distance, str):
            return time + _length(distance)
        row = int(times.searchsorted(time, "right")) - 1 + distance
        return int(times[row]) if row < len(times) else inf

    return farthest(entries, side, int(last), move) > int(times[-1])


def _length(duration: str) -> int:
    return parse_duration(duration) + CLOCK_CHANGE.value * counts_local_days(duration)
