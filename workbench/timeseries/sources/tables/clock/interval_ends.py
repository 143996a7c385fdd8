"""Stamps that mark the ends of intervals, and the starts that they stand for."""

import re
from typing import Literal, NamedTuple

import pandas as pd

from workbench.engine.time.spacing import calendar_step, lengths_before
from workbench.io.csv.sheet import Positions
from workbench.io.text import Choice, TableError

_DAY = pd.Timedelta(days=1)
_HOUR = pd.Timedelta(hours=1)
_MINUTE = pd.Timedelta(minutes=1)
_AS_WRITTEN = Choice("Take them as written", {"stamps": "start"})


class Ends(NamedTuple):
    """How to read stamps that mark the ends of intervals."""

    are_dates: bool
    length: pd.Timedelta | None
    """Where the header gives it, as `Hour ending` does."""


def ends_under(heading: str, edge: Literal["start", "end"] | None, are_dates: bool) -> Ends | None:
    if edge != "end":
        return None
    is_hourly = re.search(r"(?<![a-z-])(?<!half )(?:hour.?end|he\b)", heading, re.IGNORECASE)
    return Ends(are_dates, _HOUR if is_hourly else None)


def refuse_likely_ends(
    times: pd.DatetimeIndex, first: pd.Timedelta, last: pd.Timedelta, has_hour_24: bool
) -> None:
    """`first` and `last` are the times of day of the earliest and latest stamp, as written."""
    runs_to_midnight = first <= _HOUR and not last % _DAY
    if not (first and (has_hour_24 or runs_to_midnight)) or times.nunique() < 23:
        return
    times = times.unique().sort_values()
    step = pd.Series(times[1:] - times[:-1]).median()
    if step <= _HOUR and (has_hour_24 or first == step):
        raise TableError(
            f"its days run from {pd.Timestamp(0) + step:%H:%M} to 24:00, as the ends of intervals "
            "do, but nothing says so.",
            [Choice("Each stamp ends its interval", {"stamps": "end"}), _AS_WRITTEN],
        )


def exclusive(ends: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """An interval that is said to end at 00:59, or at 00:59:59, lasts until 01:00."""
    rounded = ends.ceil("5min")
    short = (rounded - ends).unique()
    return rounded if len(short) == 1 and pd.Timedelta(0) < short[0] <= _MINUTE else ends


def starts_of(ends: pd.DatetimeIndex, strands: Positions, lone: pd.Timedelta | None) -> pd.Index:
    """`lone` is the length of an interval where the stamps show none."""
    if (lengths := lengths_before(ends, strands, lone)) is None:
        raise _no_length()
    return (ends - lengths).as_unit(ends.unit)


def first_days(ends: pd.DatetimeIndex, are_dates: bool) -> pd.DatetimeIndex:
    """For periods of whole days. A date is its period's last day, and a midnight comes after it."""
    if ends.is_month_end.all() or (are_dates and not ends.is_month_start.all()):
        ends += _DAY
    if (step := calendar_step(ends)) is None:
        raise _no_length()
    return ends - step


def _no_length() -> TableError:
    return TableError(
        "its stamps mark the ends of intervals, but do not show how long those are.", [_AS_WRITTEN]
    )
