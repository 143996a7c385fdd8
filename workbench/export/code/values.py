"""Python values as the expressions that make them."""

import keyword
import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path, PurePath
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from workbench.errors import WorkbenchError
from workbench.export.code.layout import Brackets, Node, flat, quote

Need = Callable[..., str]


class CodeError(WorkbenchError, ValueError):
    """Something cannot be written as code."""


class Call:
    """`function(*args, **kwargs)`. Whoever makes one imports what `function` names."""

    def __init__(self, function: str, /, *args: Any, **kwargs: Any) -> None:
        self.function, self.args, self.kwargs = function, args, kwargs


@dataclass(frozen=True)
class Raw:
    """An expression on one line, written as it is."""

    text: str


def bracketed(value: Any, node: Callable[[Any], Node]) -> Brackets | None:
    """A call or a collection, whose entries `node` writes."""

    def entries(values: Iterable[Any]) -> tuple[tuple[str, Node], ...]:
        return tuple(("", node(entry)) for entry in values)

    if isinstance(value, Call):
        plain = all(_is_keyword_name(name) for name in value.kwargs)
        named = {f"{n}=": v for n, v in value.kwargs.items()} if plain else {"**": value.kwargs}
        by_name = tuple((lead, node(entry)) for lead, entry in named.items())
        return Brackets(f"{value.function}(", entries(value.args) + by_name, ")")
    if type(value) is dict:
        return Brackets("{", tuple((f"{flat(node(k))}: ", node(v)) for k, v in value.items()), "}")
    if type(value) is list:
        return Brackets("[", entries(value), "]")
    if type(value) is tuple:
        return Brackets("(", entries(value), ")")
    if type(value) is set and value:
        return Brackets("{", entries(sorted(value, key=repr)), "}")
    return None


def simpler(value: Any, need: Need) -> Any:
    """A standard value in terms of `Raw`, `Call` and collections. Otherwise `None`."""
    kind = type(value)
    if value is None or kind in (bool, int):
        return Raw(repr(value))
    if kind is str:
        return Raw(quote(value))
    if kind is bytes:
        return Raw(
            "b" + quote(value.decode("latin-1")).encode("ascii", "backslashreplace").decode()
        )
    if kind is float:
        finite = math.isfinite(value)
        return Raw(repr(value).replace("e+", "e")) if finite else Call("float", repr(value))
    if kind is complex:
        return Call("complex", value.real, value.imag)
    if kind in (set, frozenset):
        return Call(kind.__name__, *([set(value)] if value else []))
    if kind is range:
        if value.step != 1:
            return Call("range", value.start, value.stop, value.step)
        return Call("range", *([value.start] if value.start else []), value.stop)
    if kind is Decimal:
        whole = str(value).lstrip("-").isdigit() and str(value) != "-0"
        return Call(need("decimal", "Decimal"), int(value) if whole else str(value))
    if isinstance(value, PurePath):
        name = "Path" if isinstance(value, Path) else kind.__name__
        return Call(need("pathlib", name), value.as_posix())
    if isinstance(value, np.generic) and value.dtype.kind in "biufU":
        return Call(f"{need('numpy', alias='np')}.{kind.__name__}", value.item())
    if kind is np.ndarray and value.dtype.kind in "biuf":
        array = f"{need('numpy', alias='np')}.array"
        return Call(array, value.tolist(), dtype=str(value.dtype))
    return _temporal(value, need)


def _temporal(value: Any, need: Need) -> Any:
    kind = type(value)
    if kind is date:
        return Call(need("datetime", "date"), value.year, value.month, value.day)
    if kind in (datetime, time):
        clock = [value.hour, value.minute, value.second, value.microsecond]
        while len(clock) > 2 and not clock[-1]:
            clock.pop()
        day = (value.year, value.month, value.day) if kind is datetime else ()
        extras = _set({"tzinfo": value.tzinfo, "fold": value.fold})
        return Call(need("datetime", kind.__name__), *day, *clock, **extras)
    if kind is timedelta:
        minutes, seconds = divmod(value.seconds, 60)
        parts = {"days": value.days, "hours": minutes // 60, "minutes": minutes % 60}
        parts |= {"seconds": seconds, "microseconds": value.microseconds}
        return Call(need("datetime", "timedelta"), **_set(parts))
    if kind is ZoneInfo and value.key:
        return Call(need("zoneinfo", "ZoneInfo"), value.key)
    if value is UTC:
        return Raw(need("datetime", "UTC"))
    if kind is timezone:
        return Call(need("datetime", "timezone"), *value.__getinitargs__())
    if value is pd.NaT or value is pd.NA:
        return Raw(f"{need('pandas', alias='pd')}.{'NaT' if value is pd.NaT else 'NA'}")
    if kind is pd.Timestamp:
        zone = _set({"tz": getattr(value.tz, "key", None)})
        return Call(f"{need('pandas', alias='pd')}.Timestamp", str(value), **zone)
    if kind is pd.Timedelta:
        return Call(f"{need('pandas', alias='pd')}.Timedelta", str(value))
    return None


def _set(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value}


def _is_keyword_name(name: str) -> bool:
    return name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
