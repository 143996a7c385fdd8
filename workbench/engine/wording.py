"""Counts, times and the values of cells as text, for every view and message."""

import json
import re
from collections.abc import Callable, Sequence
from datetime import datetime
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.io.secrets import mask

CELL_CHARACTERS = 200
DETAIL_CHARACTERS = 5000
_NESTED_ITEMS, _NESTED_DEPTH = 50, 6
_UTC_OFFSET = re.compile(r"[+-]\d\d:\d\d(:\d\d)?$")


def count(many: int, noun: str) -> str:
    return f"{many:,} {noun}{'' if many == 1 else 's'}"


def listed(items: Sequence[Any], limit: int, say: Callable[[Any], str] = str) -> str:
    """`a, b and 3 more`."""
    first = ", ".join(map(say, items[:limit]))
    return f"{first} and {len(items) - limit:,} more" if len(items) > limit else first


def in_a_sentence(words: Sequence[str], limit: int) -> str:
    """`a, b and c`, where the last is counted only if it stands for several."""
    if 1 < len(words) <= limit + 1:
        return f"{', '.join(words[:-1])} and {words[-1]}"
    return listed(words, limit)


def first_lines(lines: Sequence[str], limit: int) -> list[str]:
    """With a last line that counts the rest."""
    hidden = len(lines) - limit
    return [*lines[:limit], f"and {hidden:,} more"] if hidden > 0 else list(lines)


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


def date_text(day: Any) -> str:
    return f"{day.day} {day:%b %Y}"


def moment(label: Any, zone: str | None = None) -> str:
    """A row's label. A time is on this zone's clock, with its short name in a repeated hour."""
    if not isinstance(label, pd.Timestamp):
        return f"row {label}"
    time = (label.tz_convert(zone) if label.tz and zone else label).to_pydatetime(warn=False)
    repeated = time.replace(fold=0).utcoffset() != time.replace(fold=1).utcoffset()
    return f"{date_text(time)} {time:%H:%M{':%S' * bool(time.second)}{' %Z' * repeated}}"


def place(label: Any, zone: str | None = None) -> str:
    """The same, with UTC named, since times are otherwise on the market's clock."""
    in_utc = isinstance(label, pd.Timestamp) and label.tz and (zone or str(label.tz)) == "UTC"
    return moment(label, zone) + " UTC" * bool(in_utc)


def stretch(start: Any, end: Any) -> str:
    """`12 Mar 2024 07:00 to 10:00`, without repeating the date."""
    if start is None or end is None:
        return "" if start is None else moment(start)
    if isinstance(start, int) and isinstance(end, int):
        return f"row {start:,}" if end == start + 1 else f"rows {start:,} to {end - 1:,}"
    day = f"{date_text(start)} " if isinstance(start, pd.Timestamp) else "row "
    return f"{moment(start)} to {moment(end).removeprefix(day)}"


def time_text(time: datetime) -> str:
    """`2024-10-27 02:00 +02:00`. The offset tells the two passes of the autumn hour apart."""
    whole_minute = not (time.second or time.microsecond or getattr(time, "nanosecond", 0))
    text = time.isoformat(" ", "minutes" if whole_minute else "auto")
    return _UTC_OFFSET.sub(r" \g<0>", text) if time.tzinfo else text


def time_texts(times: pd.Series) -> pd.Series:
    """`time_text` of a column without empty cells, far quicker where they are whole seconds."""
    wall = times.dt.tz_localize(None).to_numpy()
    seconds = wall.astype("M8[s]")
    clocks = pd.Series(pa.array(seconds).cast(pa.string()), dtype="str").str.removesuffix(":00")
    _, firsts, zones = np.unique(wall.view("i8") - times.array.asi8, True, True)
    offsets = [re.sub(r"^\S+ \S+", "", time_text(time)) for time in times.array[firsts]]
    texts = clocks + pd.array(offsets, "str").take(zones)
    if (finer := np.flatnonzero(wall != seconds)).size:
        texts.iloc[finer] = list(map(time_text, times.array[finer]))
    return texts


def is_empty(value: Any) -> bool:
    """Of one cell, which may hold a list or an array."""
    return pd.isna(value) is True


def exact(value: Any, limit: int = DETAIL_CHARACTERS) -> str | None:
    """Every digit of a value, or `None` for an empty cell."""
    if is_empty(value):
        return None
    return _cut(value if isinstance(value, str) else quoted(value, limit), limit)


def quoted(value: Any, limit: int, depth: int = _NESTED_DEPTH) -> str:
    """Text, lists and dicts as JSON would write them, stopping soon after `limit` characters."""
    if isinstance(value, str):
        return json.dumps(value[:limit], ensure_ascii=False)
    if not isinstance(value, list | tuple | dict | set | np.ndarray) or not np.iterable(value):
        return time_text(value) if isinstance(value, pd.Timestamp) else str(value)
    parts: list[str] = []
    for item in islice(value, _NESTED_ITEMS if depth else 0):
        if (room := limit - sum(map(len, parts))) <= 0:
            break
        pair = (item, value[item]) if isinstance(value, dict) else (item,)
        parts.append(": ".join(quoted(part, room, depth - 1) for part in pair))
    inside = ", ".join(parts + ["…"] * (len(parts) < len(value)))
    return f"{{{inside}}}" if isinstance(value, dict | set) else f"[{inside}]"


def shown(value: Any, limit: int = CELL_CHARACTERS, *, in_full: bool = False) -> str:
    """A cell's value within a sentence. Unless `in_full`, it is as a person would say it."""
    if is_empty(value):
        return "empty"
    if not in_full and (pd.api.types.is_float(value) or isinstance(value, pd.Timestamp)):
        return moment(value) if isinstance(value, pd.Timestamp) else number(value)
    # Masked before it is cut, which would leave half a secret unrecognised.
    if isinstance(value, str):
        return _cut(mask(value) if in_full else repr(mask(value)), limit)
    return _cut(mask(quoted(value, limit + DETAIL_CHARACTERS)), limit)


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[:limit] + "…"
