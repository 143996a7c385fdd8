"""Steps and durations: read from text, inferred from stamps, written back. All in nanoseconds."""

import re
from decimal import Decimal
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import AfterValidator

from workbench.timeseries.clock import DAY, HOUR, MINUTE, SECOND, Ints

LONGEST = 36_525 * DAY
"""A century. Much more, added to a stamp, would overflow its 64 bits."""

_UNITS = {"D": DAY, "h": HOUR, "min": MINUTE, "s": SECOND, "ms": 10**6, "us": 10**3, "ns": 1}
_SPELLINGS = {
    "w week weeks": 7 * DAY,
    "d day days": DAY,
    "hr hrs hour hours": HOUR,
    "m t mins minute minutes": MINUTE,
    "sec secs second seconds": SECOND,
}
_LENGTHS = _UNITS | {name: size for names, size in _SPELLINGS.items() for name in names.split()}
_PART = re.compile(r"(\d+(?:\.\d+)?)?\s*([A-Za-z]+)\s*")
_EXAMPLES = "Write it like '15min', '1h' or '2D'."


def parse_duration(text: str) -> int:
    """The positive, fixed length that `text` names. A day counts as 24 hours."""
    written = text.strip()
    if re.fullmatch(r"[+-]?[\d.]+", written):
        raise ValueError(f"{text!r} has no unit. {_EXAMPLES}")
    parts = _PART.findall(written)
    if any(unit in ("M", "MS", "ME") for _, unit in parts):
        raise ValueError(f"{text!r} counts months, which have no fixed length. {_EXAMPLES}")
    if parts and not _PART.sub("", written) and all(u.lower() in _LENGTHS for _, u in parts):
        length = int(sum(Decimal(count or 1) * _LENGTHS[unit.lower()] for count, unit in parts))
    else:
        try:
            length = pd.Timedelta(written).value  # Forms such as "PT15M" and "0 days 01:00:00".
        except (ValueError, OverflowError):
            length = pd.NaT.value
    if length == pd.NaT.value:
        raise ValueError(f"{text!r} is not a duration. {_EXAMPLES}")
    if not 0 < length <= LONGEST:
        raise ValueError(f"{text!r} must be longer than zero and at most 100 years. {_EXAMPLES}")
    return length


def parse_day_step(text: str) -> int:
    """The length of a step that cuts a day into equal slots."""
    step = parse_duration(text)
    if DAY % step:
        raise ValueError(f"{text!r} does not divide a day. Use a step such as '15min' or '1h'.")
    return step


def _check_duration(text: str) -> str:
    parse_duration(text)
    return text


def _check_day_step(text: str) -> str:
    parse_day_step(text)
    return text


Duration = Annotated[str, AfterValidator(_check_duration)]
"""Text that `parse_duration` accepts."""

DayStep = Annotated[str, AfterValidator(_check_day_step)]
"""Text that `parse_day_step` accepts."""


def commonest_spacing(times: Ints) -> int | None:
    """The commonest gap between distinct times, the smaller on a tie; `None` if there is none."""
    gaps = np.diff(times)
    if (gaps < 0).any():
        gaps = np.diff(np.sort(times))
    gaps = gaps[gaps > 0]
    if not gaps.size:
        return None
    if 2 * np.count_nonzero(gaps == gaps[0]) > gaps.size:  # A majority needs no sorting.
        return int(gaps[0])
    sizes, counts = np.unique(gaps, return_counts=True)
    return int(sizes[counts.argmax()])


def format_step(length: int) -> str:
    """`15min`, `1h`, `1D`: the length in the largest unit that is exact."""
    unit = next(unit for unit, size in _UNITS.items() if length % size == 0)
    return f"{length // _UNITS[unit]}{unit}"
