"""A step from one stamp to the next, such as `15min` or `MS`, and the bins that it lays."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from workbench.engine.time.clock import (
    DAY,
    HOUR,
    MEAN_MONTH,
    NO_TIME,
    Ints,
    ZoneLike,
    first_instants,
    midnights,
    to_instants,
    to_wall,
)
from workbench.engine.time.durations import format_step, parse_duration
from workbench.engine.wording import count, lasting

_MONTHS_IN = {"M": 1, "Q": 3, "Y": 12}
_DAYS_IN = {"W": 7, "B": 1, "S": 15}
_CALENDAR_RULE = re.compile(r"\d*(?:W|B|SM[SE]|[MQY][SE])(?:-\w+)?")
_AMBIGUOUS_RULE = re.compile(r"(\d*)([MQY])", re.IGNORECASE)
_LABELLED_BY_LAST_DAY = (
    pd.offsets.Week,
    pd.offsets.SemiMonthEnd,
    pd.offsets.MonthEnd,
    pd.offsets.QuarterEnd,
    pd.offsets.YearEnd,
)


@dataclass(frozen=True)
class Bins:
    labels: Ints
    edges: Ints
    """Bin `n` runs from instant `edges[n]` up to `edges[n + 1]`."""


@dataclass(frozen=True)
class TimeStep:
    text: str
    length: int
    """In nanoseconds; an average if it follows the calendar."""
    months: int = 0
    rule: pd.DateOffset | None = None
    """For one of pandas' calendar rules."""

    @classmethod
    def of(cls, length: int) -> Self:
        return cls(format_step(length), length)

    @classmethod
    def parse(cls, text: str) -> Self:
        written = text.strip()
        if ambiguous := _AMBIGUOUS_RULE.fullmatch(written):
            code = ambiguous[0].upper()
            minutes = f", or '{ambiguous[1]}min' for minutes" if ambiguous[2] == "m" else ""
            raise ValueError(
                f"{text!r} is ambiguous. Write '{code}S' to label each period by its first day, "
                f"or '{code}E' by its last{minutes}."
            )
        code = re.sub(r"(?i)^\d*w(-\w+)?$", lambda weeks: weeks[0].upper(), written)
        if not _CALENDAR_RULE.fullmatch(code):
            return cls(text, parse_duration(text))
        try:
            rule = to_offset(code)
        except (ValueError, OverflowError):
            raise ValueError(
                f"{text!r} is not a calendar rule. Write it like 'W-MON', 'MS' or 'QS-OCT'."
            ) from None
        if not 0 < rule.n <= 100:
            raise ValueError(f"{text!r} must count from 1 to 100 periods.")
        months = rule.n * _MONTHS_IN.get(unit := rule.rule_code[0], 0)
        return cls(text, months * MEAN_MONTH or rule.n * _DAYS_IN[unit] * DAY, months, rule)

    @property
    def is_even(self) -> bool:
        """Business days and half months are neither a fixed length nor a number of months."""
        return self.rule is None or self.rule.rule_code[0] not in "BS"

    def times(self, steps: int) -> str:
        """That many steps, in words."""
        return count(steps * self.months, "month") if self.months else lasting(steps * self.length)

    def around(self, wall: Ints) -> tuple[Ints, Ints]:
        """The wall times at which the period that holds each of these begins and ends."""
        if self.rule is None or not wall.size:
            starts = wall - wall % self.length
            return starts, starts + self.length
        days = wall.min() // DAY, (wall.max() + self.length) // DAY
        edges = _calendar_bins(self.rule.base, *days, None)[1]
        after = edges.searchsorted(wall, "right")
        return edges[after - 1], edges[after - 1 + self.rule.n]

    def bins(self, first: int, last: int, zone: ZoneLike) -> Bins:
        """From the one that holds instant `first` through the one that holds `last`."""
        first_day, last_day = to_wall(np.array([first, last]), zone) // DAY
        days, rest = divmod(length := self.length, DAY)
        if self.rule:
            labels, edges = _calendar_bins(self.rule, first_day, last_day, zone)
        elif not rest:
            # A zone can skip a whole date, whose midnight is then the next date's.
            dates = np.arange(first_day, last_day + 2 * days, days)
            labels = edges = np.unique(midnights(dates, zone))
        elif length > HOUR and DAY % length == 0:
            labels = edges = _wall_clock_edges(length, first_day, last_day, zone)
        else:
            start = first - (first - midnights(np.array([first_day]), zone)[0]) % length
            labels = edges = start + np.arange((last - start) // length + 2) * length
        low, high = np.searchsorted(edges, [first, last], "right")
        return Bins(labels[low - 1 : high], edges[low - 1 : high + 1])


def _wall_clock_edges(step: int, first_day: int, last_day: int, zone: ZoneLike) -> Ints:
    wall = first_day * DAY + np.arange((last_day + 1 - first_day) * (DAY // step) + 1) * step
    edges = to_instants(wall, zone)[0]
    # A skipped time starts no bin, unless it is midnight: no bin may reach into the next day.
    day_starts = slice(None, None, DAY // step)
    edges[day_starts] = first_instants(wall[day_starts], zone)
    return np.unique(edges[edges != NO_TIME])


def _calendar_bins(
    offset: pd.DateOffset, first_day: int, last_day: int, zone: ZoneLike
) -> tuple[Ints, Ints]:
    by_last_day = isinstance(offset, _LABELLED_BY_LAST_DAY)
    first, last = (pd.Timestamp(day - by_last_day, unit="D") for day in (first_day, last_day))
    marks = pd.date_range(offset.rollback(first), last + offset + offset, freq=offset)
    days = marks.to_numpy("M8[D]").astype(np.int64)
    return midnights(days[1:] if by_last_day else days, zone), midnights(days + by_last_day, zone)
