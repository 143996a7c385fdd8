"""Small readers for a `transform`. Each passes `None` on, so the model decides if it is allowed."""

import datetime as dt
import json
import re
from collections.abc import Callable
from functools import cache
from typing import Any


def nested(raw: Any, *path: str | int) -> Any:
    """The value at a path of keys and list positions, or `None` where the path ends early."""
    for step in path:
        if raw is None:
            break
        if not isinstance(raw, list if isinstance(step, int) else dict):
            raise TypeError(f"Cannot take {step!r} from a value of type {type(raw).__name__}.")
        if isinstance(raw, list):
            raw = raw[int(step)] if int(step) < len(raw) else None
        else:
            raw = raw.get(step)
    return raw


def optional(value: Any, *missing: str) -> Any:
    """`None` for blank text, and for the words in `missing`, such as `"n/a"`."""
    return None if isinstance(value, str) and value.strip() in ("", *missing) else value


def text(value: Any) -> Any:
    """A number or a boolean as JSON spells it. Anything else is left as it is."""
    return json.dumps(value) if isinstance(value, int | float) else value


def json_text(value: Any) -> str | None:
    """Any JSON value as its text, for a shape that no column type holds."""
    return None if value is None else json.dumps(value, ensure_ascii=False, sort_keys=True)


def number(value: Any, *, decimal: str = ".", thousands: str = "") -> Any:
    """`"1.234,5"` as `"1234.5"`, for the model to convert. A misplaced mark is an error."""
    if not isinstance(value, str):
        return value
    spaced = re.sub(r"\s", " ", value.strip()).replace("−", "-").replace("\u2019", "'")
    if not _number_pattern(decimal, thousands).fullmatch(spaced):
        example = f"1{thousands}234{decimal}5"
        raise ValueError(f"{value!r} is not a number written like {example!r}.")
    return spaced.replace(thousands, "").replace(decimal, ".")


def unpadded(value: Any) -> Any:
    """Refuses `"007"`, which is a code: read as a number, it would lose its zeros."""
    if isinstance(value, str) and re.match(r"\s*[-+]?0\d", value):
        raise ValueError(f"{value!r} has leading zeros, which a number would lose.")
    return value


def date(value: Any, spelling: str | None = None) -> dt.date | None:
    """An ISO date, or one in a `strptime` spelling such as `"%d.%m.%Y"`."""
    if value is None:
        return None
    moment = _moment(value, spelling)
    if moment.time() != dt.time():
        raise ValueError(f"{value!r} has a time of day, which a date would lose.")
    return moment.date()


def datetime(value: Any, spelling: str | None = None) -> dt.datetime | None:
    """An ISO date and time, or one in a `strptime` spelling such as `"%d.%m.%Y %H:%M"`."""
    return None if value is None else _moment(value, spelling)


def each(reader: Callable[..., Any], values: Any, *arguments: Any, **options: Any) -> Any:
    """One of these readers, for every item of a list."""
    if not isinstance(values, list):
        return values
    return [reader(value, *arguments, **options) for value in values]


def _moment(value: Any, spelling: str | None) -> dt.datetime:
    written = str(value).strip()
    if spelling:
        return dt.datetime.strptime(written, spelling)
    if re.search(r"[.,]\d{6}0*[1-9]", written):
        raise ValueError(f"{value!r} is finer than a microsecond, which a datetime would lose.")
    return dt.datetime.fromisoformat(written)


@cache
def _number_pattern(decimal: str, thousands: str) -> re.Pattern[str]:
    if decimal == thousands:
        raise ValueError(f"{decimal!r} cannot be both the decimal and the thousands mark.")
    point = re.escape(decimal)
    groups = rf"|[1-9]\d{{0,2}}(?:{re.escape(thousands)}\d{{3}})+" if thousands else ""
    digits = rf"(?:\d+{groups})(?:{point}\d+)?|{point}\d+"
    return re.compile(rf"[-+]?(?:{digits})(?:[eE][-+]?\d+)?", re.ASCII)
