"""Times, lengths and numbers as the validators' messages write them."""

from typing import Any

import pandas as pd

from workbench.timeseries.clock import DAY, HOUR, MINUTE, SECOND

NO_DATA = "There is no data to check."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def when(label: Any) -> str:
    """`12 Mar 2024 07:00`. UTC is named, since a reader would assume the market's clock."""
    if not isinstance(label, pd.Timestamp):
        return f"row {label}"
    time = f"{label:%H:%M:%S}" if label.second else f"{label:%H:%M}"
    return f"{label.day} {label:%b %Y} {time}{' UTC' if str(label.tz) == 'UTC' else ''}"


def lasting(length: int) -> str:
    """`31 hours`, `1 hour 15 minutes`, `7 days`, from nanoseconds."""
    units = {"day": DAY} if length >= 3 * DAY or length % DAY == 0 else {}
    parts = []
    for noun, size in (units | {"hour": HOUR, "minute": MINUTE, "second": SECOND}).items():
        count, length = divmod(length, size)
        if count:
            parts.append(counted(count, noun))
    return " ".join(parts) or f"{length / SECOND:g} seconds"


def number(value: float) -> str:
    return f"{value:,.10g}"
