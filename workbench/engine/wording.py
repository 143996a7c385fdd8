"""Counts, lengths of time and stretches of rows, as a person would say them."""

from textwrap import shorten
from typing import Any

import pandas as pd

from workbench.io.secrets import mask


def count(many: int, noun: str) -> str:
    return f"{many:,} {noun}{'' if many == 1 else 's'}"


def duration(length: pd.Timedelta) -> str:
    seconds = length.total_seconds()
    if seconds >= 28 * 86_400 - 3600:
        return count(round(seconds / (30.44 * 86_400)), "month")
    if seconds >= 23 * 3600 and abs(seconds - round(seconds / 86_400) * 86_400) <= 3600:
        return count(round(seconds / 86_400), "day")
    size, unit = next(((s, u) for s, u in ((3600, "h"), (60, "min")) if seconds % s == 0), (1, "s"))
    return f"{seconds / size:g} {unit}"


def lasting(length: int) -> str:
    """`31 hours`, `1 hour 15 minutes`, `7 days`, from nanoseconds."""
    second, day = 10**9, 86_400 * 10**9
    units = {"day": day} if length >= 3 * day or length % day == 0 else {}
    parts = []
    for noun, size in (
        units | {"hour": 3600 * second, "minute": 60 * second, "second": second}
    ).items():
        whole, length = divmod(length, size)
        if whole:
            parts.append(count(whole, noun))
    return " ".join(parts) or f"{length / second:g} seconds"


def number(value: float, digits: int = 7) -> str:
    """With this many significant digits, or else with all of those before the point."""
    return f"{value:,.0f}" if 10 ** (digits - 1) <= abs(value) < 1e15 else f"{value:,.{digits}g}"


def short_number(value: float) -> str:
    return number(value, 4)


def moment(label: Any, *, clock: bool = True) -> str:
    if not isinstance(label, pd.Timestamp):
        return str(label)
    return f"{label.day} {label:%b %Y}" + (f" {label:%H:%M}" if clock else "")


def stretch(start: Any, end: Any) -> str:
    """`12 Mar 2024 07:00 to 10:00`, without repeating the date."""
    if start is None or end is None:
        return "" if start is None else moment(start)
    if isinstance(start, int) and isinstance(end, int):
        return f"row {start:,}" if end == start + 1 else f"rows {start:,} to {end - 1:,}"
    timed = isinstance(start, pd.Timestamp) and isinstance(end, pd.Timestamp)
    same_day = timed and start.date() == end.date()
    return f"{moment(start)} to {f'{end:%H:%M}' if same_day else moment(end)}"


def on_clock(label: Any, zone: str | None) -> str:
    """A row's label. A time is on this zone's clock, with its short name in a repeated hour."""
    if not isinstance(label, pd.Timestamp):
        return f"row {label}"
    time = (label.tz_convert(zone) if label.tz and zone else label).to_pydatetime(warn=False)
    repeated = time.replace(fold=0).utcoffset() != time.replace(fold=1).utcoffset()
    form = "%b %Y %H:%M" + ":%S" * bool(time.second) + " %Z" * repeated
    return f"{time.day} {time.strftime(form)}"


def is_empty(value: Any) -> bool:
    """Of one cell, which may hold a list or an array."""
    return pd.isna(value) is True


def shown(value: Any) -> str:
    """A cell's value within a sentence."""
    if is_empty(value):
        return "empty"
    if pd.api.types.is_float(value):
        return number(value)
    text = shorten(mask(moment(value)), 200, placeholder="…")
    return repr(text) if isinstance(value, str) else text
