"""How long each value of a column holds."""

from datetime import tzinfo

import numpy as np
import pandas as pd

from workbench.timeseries.scope import current_scope
from workbench.timeseries.time.clock import (
    DAY,
    HOUR,
    MEAN_MONTH,
    MONTHS_IN,
    SHORTEST_MONTH,
    Clock,
    Ints,
    first_instants,
    midnights,
    to_wall,
)
from workbench.timeseries.transformers.resample.bins import Frequency, lay_bins

Calendar = tzinfo | str | None

WINDOW = 4
"""How many spacings on each side of a value bear on its period."""

SHORTEST_DAY = 23 * HOUR


def expiries(clock: Clock, starts: Ints, frame_spacing: int, declared: Frequency | None) -> Ints:
    """The instant at which each of a column's values runs out."""
    if not starts.size:
        return starts
    if declared is None:
        periods = _infer_periods(starts, frame_spacing)
    else:
        periods = np.full(starts.size, nominal_length(declared))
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


def _infer_periods(starts: Ints, frame_spacing: int) -> Ints:
    """The longer of the shortest spacing before each value and the shortest after it."""
    count, gaps = starts.size, np.diff(starts)
    if count == 1:
        return np.array([frame_spacing])
    if count > 2 and (gaps == gaps[0]).all():
        return np.full(count, gaps[0])
    periods = np.empty(count, np.int64)
    if count > 2 * WINDOW:
        of_two = np.minimum(gaps[:-1], gaps[1:])
        of_four = np.minimum(of_two[:-2], of_two[2:])
        np.maximum(of_four[:-WINDOW], of_four[WINDOW:], out=periods[WINDOW:-WINDOW])
    for value in {*range(count)[:WINDOW], *range(count)[-WINDOW:]}:
        before, after = gaps[:value][::-1][:WINDOW], gaps[value : value + WINDOW]
        periods[value] = _period_near_an_end(before.tolist(), after.tolist(), frame_spacing)
    return periods


def _period_near_an_end(before: list[int], after: list[int], frame_spacing: int) -> int:
    """With fewer spacings than a full window, one that is not repeated may be an outage."""
    trusted = [
        min(side)
        for side, other in ((before, after), (after, before))
        if len(side) == WINDOW or (side and _is_repeated(min(side), side + other[:1]))
    ]
    if trusted:
        return max(trusted)
    shortest = min(before + after)
    if _is_repeated(shortest, before + after):
        return shortest
    return min(shortest, frame_spacing)


def _is_repeated(spacing: int, among: list[int]) -> bool:
    # Calendar days and months differ in length.
    slack = 0 if spacing < SHORTEST_DAY else 2 * HOUR
    slack += 3 * DAY if spacing >= SHORTEST_MONTH else 0
    return sum(abs(other - spacing) <= slack for other in among) > 1


def _calendar(clock: Clock, starts: Ints) -> Calendar:
    """The index's zone, or the pipeline's for values at its midnights, as before a conversion."""
    scope = current_scope()
    if scope and scope.timezone and clock.zone:
        days = to_wall(starts, scope.timezone) // DAY
        on_midnights = midnights(days, scope.timezone) == starts
        if (on_midnights | (starts == scope.start.value)).all():
            return scope.timezone
    return clock.zone


def _round_to_calendar(starts: Ints, periods: Ints, calendar: Calendar) -> Ints:
    wall = _nominal_wall(starts, calendar)
    ends = wall + np.rint(periods / DAY).astype(np.int64) * DAY
    months = np.flatnonzero(periods >= SHORTEST_MONTH)
    if months.size and _fall_monthly(wall[months]):
        counts = np.rint(periods[months] / MEAN_MONTH).astype(np.int64)
        ends[months] = _add_months(wall[months], counts)
    return first_instants(ends, calendar)


def _declared_ends(starts: Ints, period: Frequency, calendar: Calendar) -> Ints:
    wall = _nominal_wall(starts, calendar)
    if isinstance(period, int) and period % DAY:
        return starts + period
    if months := _months_in(period):
        ends = first_instants(_add_months(wall, np.full(wall.size, months)), calendar)
    else:
        ends = first_instants(wall + nominal_length(period), calendar)
    scope = current_scope()
    if scope and starts[0] == scope.start.value and (scope.timezone or wall[0] % DAY == 0):
        # A source reports at `start` the value whose period is already running then.
        ends[0] = lay_bins(period, starts[0], starts[0], calendar).edges[-1]
    return ends


def _nominal_wall(starts: Ints, calendar: Calendar) -> Ints:
    """Wall times, with a day's first instant as 00:00 even where the clock skips that."""
    wall = to_wall(starts, calendar)
    return np.where(midnights(wall // DAY, calendar) == starts, wall - wall % DAY, wall)


def nominal_length(period: Frequency) -> int:
    if isinstance(period, int):
        return period
    if months := _months_in(period):
        return months * MEAN_MONTH
    return period.n * {"W": 7 * DAY, "B": DAY, "S": 15 * DAY}[period.rule_code[0]]


def _months_in(period: Frequency) -> int:
    if isinstance(period, int):
        return 0
    return period.n * MONTHS_IN.get(period.rule_code[0], 0)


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
