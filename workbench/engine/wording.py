"""Counts, lengths of time and stretches of rows, as a person would say them."""

from typing import Any

import pandas as pd


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(length: pd.Timedelta) -> str:
    seconds = length.total_seconds()
    if seconds >= 28 * 86_400 - 3600:
        return count(round(seconds / (30.44 * 86_400)), "month")
    if seconds >= 23 * 3600 and abs(seconds - round(seconds / 86_400) * 86_400) <= 3600:
        return count(round(seconds / 86_400), "day")
    size, unit = next(((s, u) for s, u in ((3600, "h"), (60, "min")) if seconds % s == 0), (1, "s"))
    return f"{seconds / size:g} {unit}"


def moment(label: Any) -> str:
    if not isinstance(label, pd.Timestamp):
        return str(label)
    return f"{label.day} {label:%b %Y %H:%M}"


def stretch(start: Any, end: Any) -> str:
    """`12 Mar 2024 07:00 to 10:00`, without repeating the date."""
    if start is None or end is None:
        return "" if start is None else moment(start)
    timed = isinstance(start, pd.Timestamp) and isinstance(end, pd.Timestamp)
    same_day = timed and start.date() == end.date()
    return f"{moment(start)} to {f'{end:%H:%M}' if same_day else moment(end)}"
