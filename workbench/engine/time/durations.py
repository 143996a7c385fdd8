"""Steps and durations: read from text, and written back. All in nanoseconds."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Annotated

from pydantic import AfterValidator

from workbench.engine.time.clock import DAY, HOUR, MINUTE, SECOND

LONGEST = 36_525 * DAY
"""A century. Much more, added to a stamp, would overflow its 64 bits."""

_UNITS = {"D": DAY, "h": HOUR, "min": MINUTE, "s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
_SPELLINGS = {
    "w week weeks": 7 * DAY,
    "d day days": DAY,
    "hr hrs hour hours": HOUR,
    "m t mins minute minutes": MINUTE,
    "sec secs second seconds": SECOND,
    "milli millis millisecond milliseconds": 10**6,
    "µs micro micros microsecond microseconds": 10**3,
    "nano nanos nanosecond nanoseconds": 1,
}
_LENGTHS = _UNITS | {name: size for names, size in _SPELLINGS.items() for name in names.split()}
_COUNT = r"\d+(?:\.\d+)?"
_PART = re.compile(rf"({_COUNT})\s*([A-Za-zµ]+)[\s,]*")
_ISO = re.compile(
    rf"P(?:(?P<M>{_COUNT})M)?(?:(?P<w>{_COUNT})W)?(?:(?P<d>{_COUNT})D)?"
    rf"(?:T(?:(?P<h>{_COUNT})H)?(?:(?P<min>{_COUNT})M)?(?:(?P<s>{_COUNT})S)?)?"
)
_CLOCK = re.compile(
    r"(?:(?P<d>\d+) ?(?:days?|[dD]),? ?\+?)?(?P<h>\d+):(?P<min>\d\d):(?P<s>\d\d(?:\.\d+)?)"
)
_LOCAL_DAYS = re.compile(r"days?|\+?(\d+(\.0*)?)?\s*d")
_LONGEST_TEXT = 100
_EXAMPLES = "Write it like '15min', '1h' or '2D'."


def parse_duration(text: str) -> int:
    """The positive, fixed length that `text` names. A day counts as 24 hours."""
    written = text.strip()
    if re.fullmatch(r"[+-]?[\d.]+", written):
        raise ValueError(f"{text!r} has no unit. {_EXAMPLES}")
    parts = _parts(written[1:] if written.startswith(("+", "-")) else written)
    if any(unit in ("M", "MS", "ME") for _, unit in parts):
        raise ValueError(f"{text!r} counts months, which have no fixed length. {_EXAMPLES}")
    if not parts or any(unit.lower() not in _LENGTHS for _, unit in parts):
        raise ValueError(f"{text!r} is not a duration. {_EXAMPLES}")
    length = int(sum(Decimal(count) * _LENGTHS[unit.lower()] for count, unit in parts))
    length *= -1 if written.startswith("-") else 1
    if not 0 < length <= LONGEST:
        raise ValueError(f"{text!r} must be longer than zero and at most 100 years. {_EXAMPLES}")
    return length


def counts_local_days(text: str) -> bool:
    """Whether a duration is written in days, as `7D` is, and so keeps to the wall clock."""
    return bool(_LOCAL_DAYS.fullmatch(text.strip().lower()))


def _parts(written: str) -> list[tuple[str, str]]:
    """Each count with its unit, or none. pandas reads `1,5h` as 15 hours, `P0.5D` as 5 days."""
    if len(written) > _LONGEST_TEXT:
        return []
    if found := _ISO.fullmatch(written) or _CLOCK.fullmatch(written):
        return [(count, unit) for unit, count in found.groupdict().items() if count]
    if written.isalpha():
        return [("1", written)]
    return [] if _PART.sub("", written) else _PART.findall(written)


def parse_day_step(text: str) -> int:
    """The length of a step that cuts a day into equal slots."""
    step = parse_duration(text)
    if DAY % step:
        raise ValueError(f"{text!r} does not divide a day. Use a step such as '15min' or '1h'.")
    return step


def checked_by(parse: Callable[[str], object]) -> AfterValidator:
    """For a parameter that is kept as it was written, once `parse` has accepted it."""

    def check(text: str) -> str:
        parse(text)
        return text

    return AfterValidator(check)


Duration = Annotated[str, checked_by(parse_duration)]
"""Text that `parse_duration` accepts."""

DayStep = Annotated[str, checked_by(parse_day_step)]
"""Text that `parse_day_step` accepts."""


def format_step(length: int) -> str:
    """`15min`, `1h`, `1D`: the length in the largest unit that is exact."""
    unit = next(unit for unit, size in _UNITS.items() if length % size == 0)
    return f"{length // _UNITS[unit]}{unit}"
