"""The forms in which a run's `start` and `end` may be written."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Literal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from workbench.timeseries.time.zones import local_midnight

DateLike = str | date | datetime | np.datetime64
Side = Literal["start", "end"]

_KEYWORD = re.compile(r"(?:today|now)(?:_d([+-]\d{1,6}))?", re.IGNORECASE)
_YEAR_LAST = re.compile(r"\d{1,2}([./ -])\d{1,2}\1\d{2}(\d{2})?(?!\d)")
_YEAR = re.compile(r"\d{4}")
_YEARS = range(1678, 2262)
"""What nanosecond timestamps can hold."""
_FORMS = "Write a day as '2024-01-31', an instant as '2024-01-31 06:00', or 'today_d-7'."


def resolve_range(
    start: DateLike, end: DateLike, timezone: str | None
) -> tuple[pd.Timestamp, pd.Timestamp]:
    """The half-open range in UTC."""
    first, last = resolve_bound(start, "start", timezone), resolve_bound(end, "end", timezone)
    if last <= first:
        raise ValueError(f"`end` ({end}) must come after `start` ({start}). Swap or correct them.")
    return first, last


def resolve_bound(value: DateLike, side: Side, timezone: str | None) -> pd.Timestamp:
    """One bound in UTC. As an end, a day, month or year is included whole and an instant is not."""
    meaning = _read(value, side, timezone)
    if meaning.year not in _YEARS:
        raise ValueError(f"`{side}` ({value}) must lie in the years {_YEARS[0]} to {_YEARS[-1]}.")
    if isinstance(meaning, pd.Period):
        day = (meaning + 1 if side == "end" else meaning).start_time.date()
        return local_midnight(day, timezone or "UTC")
    if meaning.tz is None:
        meaning = meaning.tz_localize(timezone or "UTC", ambiguous="NaT", nonexistent="NaT")
        if meaning is pd.NaT:
            raise ValueError(
                f"`{side}` ({value}) is skipped or repeated by a clock change in {timezone}. "
                "Add its UTC offset, as in '2024-10-27 02:30+02:00'."
            )
    # One unit however the bound was written, unless that would drop nanoseconds.
    return meaning.tz_convert("UTC").as_unit("ns" if meaning.nanosecond else "us")


def _read(value: DateLike, side: Side, timezone: str | None) -> pd.Period | pd.Timestamp:
    if isinstance(value, str):
        return _read_text(value.strip(), side, timezone)
    if not isinstance(value, date | np.datetime64) or pd.isna(value):
        raise ValueError(f"`{side}` is {value!r}, which is not a date. {_FORMS}")
    whole_days = isinstance(value, np.datetime64) and np.datetime_data(value.dtype)[0] in "YMD"
    if whole_days:
        return pd.Period(str(value))
    if isinstance(value, datetime | np.datetime64):
        return pd.Timestamp(value)
    return pd.Period(value, freq="D")


def _read_text(text: str, side: Side, timezone: str | None) -> pd.Period | pd.Timestamp:
    if keyword := _KEYWORD.fullmatch(text):
        today = datetime.now(ZoneInfo(timezone) if timezone else None).date()
        return pd.Period(today + timedelta(days=int(keyword[1] or 0)), freq="D")
    if _YEAR_LAST.match(text):
        raise ValueError(f"`{side}` ({text!r}) could have the day or the month first. {_FORMS}")
    # pandas would take a missing year from today's date, or make it the year 1.
    with suppress(ValueError, OverflowError):
        if _YEAR.search(text) and (instant := pd.Timestamp(text)) is not pd.NaT:
            if ":" in text or instant.tz is not None or instant != instant.normalize():
                return instant
            period = pd.Period(text)
            return period if period.freqstr[0] in "YQM" else pd.Period(instant, freq="D")
    raise ValueError(f"`{side}` ({text!r}) is not a date. {_FORMS}")
