"""How long each value of a column holds."""

import numpy as np
import pandas as pd

from workbench.engine.time.clock import (
    DAY,
    HOUR,
    MEAN_MONTH,
    SHORTEST_DAY,
    SHORTEST_MONTH,
    Clock,
    Ints,
    ZoneLike,
    first_instants,
    midnights,
    to_wall,
)
from workbench.engine.time.spacing import value_periods
from workbench.engine.time.time_step import TimeStep
from workbench.timeseries.scope import current_scope


def expiries(clock: Clock, starts: Ints, frame_spacing: int, declared: TimeStep | None) -> Ints:
    """The instant at which each of a column's values runs out."""
    if not starts.size:
        return starts
    if declared is None:
        periods = value_periods(starts, frame_spacing)
    else:
        periods = np.full(starts.size, declared.length)
    ends = starts + periods
    if (long := np.flatnonzero(periods >= SHORTEST_DAY)).size:
        calendar = _calendar(clock, starts[long])
        if declared is None:
            ends[long] = _round_to_calendar(starts[long], periods[long], calendar)
        else:
            ends[long] = _declared_ends(starts[long], declared, calendar)
        # A day kept in another zone is an hour longer when that zone's clocks go back.
        inner = long[long < starts.size - 1]
        inner = inner[starts[inner + 1] - ends[inner] <= HOUR]
        ends[inner] = starts[inner + 1]
    np.minimum(ends[:-1], starts[1:], out=ends[:-1])
    return ends


def _calendar(clock: Clock, starts: Ints) -> ZoneLike:
    """The index's zone, or the pipeline's for values at its midnights, as before a conversion."""
    scope = current_scope()
    if scope and scope.timezone and clock.zone:
        days = to_wall(starts, scope.timezone) // DAY
        on_midnights = midnights(days, scope.timezone) == starts
        if (on_midnights | (starts == scope.start.value)).all():
            return scope.timezone
    return clock.zone


def _round_to_calendar(starts: Ints, periods: Ints, calendar: ZoneLike) -> Ints:
    wall = _nominal_wall(starts, calendar)
    ends = wall + np.rint(periods / DAY).astype(np.int64) * DAY
    months = np.flatnonzero(periods >= SHORTEST_MONTH)
    if months.size and _fall_monthly(wall[months]):
        counts = np.rint(periods[months] / MEAN_MONTH).astype(np.int64)
        ends[months] = _add_months(wall[months], counts)
    return first_instants(ends, calendar)


def _declared_ends(starts: Ints, period: TimeStep, calendar: ZoneLike) -> Ints:
    wall = _nominal_wall(starts, calendar)
    if not period.rule and period.length % DAY:
        return starts + period.length
    if months := period.months:
        ends = first_instants(_add_months(wall, np.full(wall.size, months)), calendar)
    else:
        ends = first_instants(wall + period.length, calendar)
    scope = current_scope()
    if scope and starts[0] == scope.start.value and (scope.timezone or wall[0] % DAY == 0):
        # A source reports at `start` the value whose period is already running then.
        ends[0] = period.bins(starts[0], starts[0], calendar).edges[-1]
    return ends


def _nominal_wall(starts: Ints, calendar: ZoneLike) -> Ints:
    """Wall times, with a day's first instant as 00:00 even where the clock skips that."""
    wall = to_wall(starts, calendar)
    return np.where(midnights(wall // DAY, calendar) == starts, wall - wall % DAY, wall)


def _fall_monthly(wall: Ints) -> bool:
    day_of_month = pd.DatetimeIndex(_nearest_days(wall)[0]).day
    if wall.size == 1:
        return day_of_month[0] == 1
    return (day_of_month == day_of_month[0]).all()


def _add_months(wall: Ints, counts: Ints) -> Ints:
    days, remainder = _nearest_days(wall)
    month = days.astype("M8[M]")
    later = (month + counts.astype("m8[M]")).astype("M8[D]") + (days - month)
    return later.astype(np.int64) * DAY + remainder


def _nearest_days(wall: Ints) -> tuple[np.ndarray, Ints]:
    """Dates that step evenly by months, and each time's distance from its date.

    Another zone's midnight lies on either side of ours, and a month's last day is the eve of a 1st.
    """
    days = ((wall + DAY // 2) // DAY).astype("M8[D]")
    following = days + np.timedelta64(1, "D")
    if (following == following.astype("M8[M]")).all():
        days = following
    return days, wall - days.astype(np.int64) * DAY
