"""The texts that say when a value is known, and when a row's forecast is made."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BeforeValidator

from workbench.engine.time.durations import parse_duration
from workbench.errors import WorkbenchError

SECOND = 1_000_000
MINUTE, HOUR, DAY = 60 * SECOND, 3_600 * SECOND, 86_400 * SECOND

_OFFSET = re.compile(r"([+-]) ?(\d.*)")
_NO_OFFSET = re.compile(r"[+-]? ?0+ ?([A-Za-z]+)")
_ON_A_DAY = re.compile(
    r"[Dd] ?(?:([+-]) ?(\d{1,4}))? ([01]?\d|2[0-4]):([0-5]\d)"
    r"(?: ([\w/+-]+)(?:, days in ([\w/+-]+))?)?"
)
_KNOWN_EXAMPLES = (
    "Write 'D-1 13:00' for a time on the day before the value's own, '+1h' for an hour after its "
    "interval ends, or 'always'."
)
_DECISION_EXAMPLES = (
    "Write 'D-1 12:00' for noon on the day before each row's, or '-15min' for a quarter of an "
    "hour before the row starts."
)
NEEDS_A_DECISION = (
    "`known` is held against the time at which each forecast is made. "
    "Give that as `decision`, such as 'D-1 12:00'."
)


class TimingError(WorkbenchError, ValueError):
    """`decision`, `known` or `targets` cannot be used as it was given."""


@dataclass(frozen=True)
class OnDay:
    """A time on the wall clock, some days from a row's own local day."""

    days: int
    time: int
    """In microseconds from midnight."""
    zone: str | None = None
    """Where both the day and the time are read, if not on the market's clock."""
    day_zone: str | None = None
    """Where the row's own day is read, if not in `zone`."""


@dataclass(frozen=True)
class Offset:
    """Elapsed microseconds: from the end of a value's interval, or from the start of a row."""

    length: float


Timing = OnDay | Offset
ALWAYS = Offset(float("-inf"))


def parse_known(text: object) -> Timing:
    if isinstance(text, str) and text.strip().lower() == "always":
        return ALWAYS
    if (timing := _parse(text)) is None:
        raise TimingError(f"{text!r} does not say when a value is known. {_KNOWN_EXAMPLES}")
    return timing


def parse_decision(text: object) -> Timing:
    if (timing := _parse(text)) is None:
        raise TimingError(f"{text!r} does not say when a forecast is made. {_DECISION_EXAMPLES}")
    return timing


def _parse(text: object) -> Timing | None:
    written = " ".join(text.replace("\N{MINUS SIGN}", "-").split()) if isinstance(text, str) else ""
    if found := _ON_A_DAY.fullmatch(written):
        sign, days, hour, minute, *zones = found.groups()
        time = int(hour) * HOUR + int(minute) * MINUTE
        is_valid = time <= DAY and all(map(_is_zone, filter(None, zones)))
        return OnDay(int(f"{sign}{days}") if days else 0, time, *zones) if is_valid else None
    with suppress(ValueError):
        if (found := _NO_OFFSET.fullmatch(written)) and parse_duration(found[1]):
            return Offset(0)
        # Without a sign, "15min" may mean before as well as after.
        if found := _OFFSET.fullmatch(written):
            return Offset(int(f"{found[1]}{parse_duration(found[2]) // 1000}"))
    return None


def _is_zone(name: str) -> bool:
    try:
        ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return False
    return True


def by_pattern(known: object) -> dict[str, str]:
    """A `known` argument, checked, as a text for each pattern of columns."""
    if known is None or isinstance(known, str):
        known = {} if known is None else {"*": known}
    if not isinstance(known, Mapping) or not all(isinstance(pattern, str) for pattern in known):
        raise TimingError(
            "Give one time for all columns, such as '+1h', or a dict of column names and times, "
            "such as {'price': 'D-1 13:00', '*_forecast': 'D-1 10:00'}."
        )
    for text in known.values():
        parse_known(text)
    return dict(known)


def _checked(known: Any) -> Any:
    checked = by_pattern(known)
    return checked if isinstance(known, Mapping) else known


Known = Annotated[str | Mapping[str, str] | None, BeforeValidator(_checked)]
"""One time for all columns, or one for each pattern of column names."""


def _checked_decision(text: Any) -> Any:
    parse_decision(text)
    return text


Decision = Annotated[str, BeforeValidator(_checked_decision)]
