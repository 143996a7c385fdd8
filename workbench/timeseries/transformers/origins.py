"""What the `cell_origins` hooks share: quick look-ups, and words for times and values."""

from collections.abc import Callable, Hashable, Iterable
from contextvars import ContextVar
from datetime import datetime
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from workbench.engine.cell_origins import CellOrigins, InputCell
from workbench.engine.wording import count, lasting
from workbench.timeseries.clock import DAY, HOUR, MINUTE, SECOND, Clock, Ints
from workbench.timeseries.scope import current_scope

T = TypeVar("T")

MEMO: ContextVar[dict[Hashable, Any] | None] = ContextVar("workbench_row_maps", default=None)
"""Set only for a trace's frames, which never change. Its values must not hold those frames."""

_MOST_KEPT = 128
_PERIODS = {15 * MINUTE: "quarter-hour", 30 * MINUTE: "half-hour", HOUR: "hour", DAY: "day"}


def kept(key: Hashable, make: Callable[[], T]) -> T:
    """`make()`, worked out once for the step that is being explained."""
    if (memo := MEMO.get()) is None:
        return make()
    if key in memo:
        found: T = memo[key]
        return found
    if len(memo) >= _MOST_KEPT:
        memo.clear()
    memo[key] = made = make()
    return made


def values_of(frame: pd.DataFrame, column: Hashable) -> Any:
    return kept(("values", id(frame), column), lambda: frame[column].array)


def clock_of(frame: pd.DataFrame) -> Clock:
    return kept(("clock", id(frame)), lambda: Clock(frame.index))


def rows_around(frame: pd.DataFrame, day: int) -> Ints:
    """The rows of every local day that touches this UTC day."""
    instants = clock_of(frame).instants
    return np.flatnonzero((instants >= (day - 2) * DAY) & (instants < (day + 3) * DAY))


def cells_at(column: Hashable, rows: Iterable[int]) -> list[InputCell]:
    return [InputCell(column, int(row)) for row in rows]


def unchanged(column: Hashable, row: int) -> CellOrigins:
    return CellOrigins("unchanged", [InputCell(column, int(row))], passed_on=True)


def copied(before: pd.DataFrame, column: Hashable, row: int) -> CellOrigins:
    source = f"{column} at {say_row(before, row)}"
    empty = pd.isna(values_of(before, column)[row])
    return CellOrigins(
        f"empty: {source} is empty" if empty else f"taken from {source}", cells_at(column, [row])
    )


def no_row(time: str) -> CellOrigins:
    return CellOrigins(f"empty: no row at {time}", [])


def say_row(frame: pd.DataFrame, row: int) -> str:
    return say_time(frame.index[row])


def say_instant(clock: Clock, instant: int) -> str:
    return say_time(pd.Timestamp(instant, tz=clock.zone))


def say_wall(wall: int) -> str:
    return say_time(pd.Timestamp(wall))


def say_time(label: Any) -> str:
    """On the market's clock, with the zone's short name in an hour that the clock repeats."""
    if not isinstance(label, pd.Timestamp):
        return str(label)
    if label.tz and (scope := current_scope()) and scope.wall_clock:
        label = label.tz_convert(scope.wall_clock)
    time = label.to_pydatetime(warn=False)
    repeated = time.replace(fold=0).utcoffset() != time.replace(fold=1).utcoffset()
    return say_datetime(time, zone=repeated)


def say_datetime(time: datetime, *, zone: bool) -> str:
    form = "%b %Y %H:%M" + (":%S" if time.second else "") + (" %Z" if zone else "")
    return f"{time.day} {time.strftime(form)}"


def say_value(value: Any) -> str:
    if pd.isna(value) is True:
        return "empty"
    if isinstance(value, float | np.floating):
        return f"{value:.10g}"
    return repr(str(value)) if isinstance(value, str) else say_time(value)


def say_periods(number: int, length: int) -> str:
    """`4 quarter-hours`, or `12 values of 5 minutes`."""
    if length in _PERIODS:
        return count(number, _PERIODS[length])
    return count(number, "value") + (f" of {lasting(length)}" if length >= SECOND else "")
