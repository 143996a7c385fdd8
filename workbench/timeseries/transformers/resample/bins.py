"""The bins that a resampling frequency lays over a span of time."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from typing import TypeAlias

import numpy as np
import pandas as pd
from pandas.tseries.frequencies import to_offset

from workbench.timeseries.time.clock import (
    DAY,
    HOUR,
    NO_TIME,
    Ints,
    first_instants,
    midnights,
    to_instants,
    to_wall,
)
from workbench.timeseries.time.durations import parse_duration

Frequency: TypeAlias = int | pd.DateOffset
"""A fixed length, or one of pandas' calendar rules."""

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


def parse_frequency(text: str) -> Frequency:
    written = text.strip()
    if ambiguous := _AMBIGUOUS_RULE.fullmatch(written):
        rule = ambiguous[0].upper()
        minutes = f", or '{ambiguous[1]}min' for minutes" if ambiguous[2] == "m" else ""
        raise ValueError(
            f"{text!r} is ambiguous. Write '{rule}S' to label each period by its first day, "
            f"or '{rule}E' by its last{minutes}."
        )
    rule = re.sub(r"(?i)^\d*w(-\w+)?$", lambda weeks: weeks[0].upper(), written)
    if not _CALENDAR_RULE.fullmatch(rule):
        return parse_duration(text)
    try:
        offset = to_offset(rule)
    except (ValueError, OverflowError):
        raise ValueError(
            f"{text!r} is not a calendar rule. Write it like 'W-MON', 'MS' or 'QS-OCT'."
        ) from None
    if not 0 < offset.n <= 100:
        raise ValueError(f"{text!r} must count from 1 to 100 periods.")
    return offset


def lay_bins(frequency: Frequency, first: int, last: int, zone: tzinfo | str | None) -> Bins:
    """The bins from the one that holds instant `first` through the one that holds `last`."""
    first_day, last_day = to_wall(np.array([first, last]), zone) // DAY
    if not isinstance(frequency, int):
        labels, edges = _calendar_bins(frequency, first_day, last_day, zone)
    elif frequency % DAY == 0:
        days = frequency // DAY
        # A zone can skip a whole date, whose midnight is then the next date's.
        labels = edges = np.unique(midnights(np.arange(first_day, last_day + 2 * days, days), zone))
    elif frequency > HOUR and DAY % frequency == 0:
        labels = edges = _wall_clock_edges(frequency, first_day, last_day, zone)
    else:
        midnight = midnights(np.array([first_day]), zone)[0]
        start = first - (first - midnight) % frequency
        labels = edges = start + np.arange((last - start) // frequency + 2) * frequency
    low, high = np.searchsorted(edges, [first, last], "right")
    return Bins(labels[low - 1 : high], edges[low - 1 : high + 1])


def _wall_clock_edges(step: int, first_day: int, last_day: int, zone: tzinfo | str | None) -> Ints:
    wall = first_day * DAY + np.arange((last_day + 1 - first_day) * (DAY // step) + 1) * step
    edges = to_instants(wall, zone)[0]
    # A skipped time starts no bin, unless it is midnight: no bin may reach into the next day.
    day_starts = slice(None, None, DAY // step)
    edges[day_starts] = first_instants(wall[day_starts], zone)
    return np.unique(edges[edges != NO_TIME])


def _calendar_bins(
    offset: pd.DateOffset, first_day: int, last_day: int, zone: tzinfo | str | None
) -> tuple[Ints, Ints]:
    by_last_day = isinstance(offset, _LABELLED_BY_LAST_DAY)
    first, last = (pd.Timestamp(day - by_last_day, unit="D") for day in (first_day, last_day))
    marks = pd.date_range(offset.rollback(first), last + offset + offset, freq=offset)
    days = marks.to_numpy("M8[D]").astype(np.int64)
    return midnights(days[1:] if by_last_day else days, zone), midnights(days + by_last_day, zone)
