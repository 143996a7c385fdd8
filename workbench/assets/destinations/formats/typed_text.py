"""One value as text or JSON, from which its type can be had again."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from pydantic import AnyUrl

from workbench.assets.data.arrow import zone_name, zone_of
from workbench.assets.errors import RepresentationError


def _moment(text: str) -> datetime:
    return pd.Timestamp(text) if re.search(r"\.\d{7}", text) else datetime.fromisoformat(text)


def _seconds(span: timedelta) -> str:
    micro = (span.days * 86_400 + span.seconds) * 10**6 + span.microseconds
    return f"{Decimal(micro * 1000 + getattr(span, 'nanoseconds', 0)).scaleb(-9).normalize():f}"


def _span(seconds: str) -> timedelta:
    nano = int(Decimal(seconds).scaleb(9))
    return pd.Timedelta(nano) if nano % 1000 else timedelta(microseconds=nano // 1000)


# A subclass comes before its base.
SCALARS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "str": (str, str, str),
    "bool": (bool, str, "True".__eq__),
    "int": (int, str, int),
    "float": (float, repr, float),
    "decimal": (Decimal, str, Decimal),
    "datetime": (datetime, lambda value: value.isoformat(), _moment),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "duration": (timedelta, _seconds, _span),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "uuid": (UUID, str, UUID),
}


_PLAIN = {kind for kind, _, _ in SCALARS.values()} | {pd.Timestamp}


def plain_cell(cell: Any) -> Any:
    if type(cell) in _PLAIN:
        return cell
    if isinstance(cell, Enum):
        return plain_cell(cell.value)
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = pd.Series([cell])[0]
    elif isinstance(cell, np.generic | np.ndarray):
        return cell.tolist()
    elif isinstance(cell, PurePath | AnyUrl):
        return str(cell)
    return None if cell is pd.NA or cell is pd.NaT else cell


def kind_of(cell: Any, column: str) -> str:
    for name, (kind, _, _) in SCALARS.items():
        if isinstance(cell, kind):
            return name
    if isinstance(cell, dict | list | tuple | set | pd.Period | pd.Interval):
        return "json"
    raise RepresentationError(
        f"The {type(cell).__name__} in the column {column!r} cannot be stored. Convert it, as with "
        "`astype(str)`, or use a FileDestination."
    )


def tagged(cell: Any, column: str) -> Any:
    """What JSON has no type for is written as, say, `{"$date": "2026-01-31"}`."""
    cell = plain_cell(cell)
    if cell is None or isinstance(cell, str | int | float):
        return cell
    if isinstance(cell, dict):
        if all(isinstance(name, str) and not name.startswith("$") for name in cell):
            return {name: tagged(item, column) for name, item in cell.items()}
        return {"$dict": tagged(list(cell.items()), column)}
    if isinstance(cell, pd.Period):
        return {"$period": [cell.ordinal, cell.freqstr]}
    if isinstance(cell, pd.Interval):
        return {"$interval": tagged([cell.left, cell.right, cell.closed], column)}
    if (kind := kind_of(cell, column)) == "json":
        return [tagged(item, column) for item in cell]
    zone = zone_name(cell.tzinfo) if kind == "datetime" else None
    named = {"zone": zone} if zone and "/" in zone else {}
    return {f"${kind}": SCALARS[kind][1](cell)} | named


def _as_pandas(end: Any) -> Any:
    if isinstance(end, datetime):
        return pd.Timestamp(end)
    return pd.Timedelta(end) if isinstance(end, timedelta) else end


def untagged(mapping: dict[str, Any]) -> Any:
    tag = next(iter(mapping), "")
    if tag == "$dict":
        return {tuple(name) if isinstance(name, list) else name: v for name, v in mapping[tag]}
    if tag == "$period":
        return pd.Period(ordinal=mapping[tag][0], freq=mapping[tag][1])
    if tag == "$interval":
        *ends, closed = (untagged(n) if isinstance(n, dict) else n for n in mapping[tag])
        return pd.Interval(*(_as_pandas(end) for end in ends), closed)
    if not tag.startswith("$"):
        return mapping
    value = SCALARS[tag[1:]][2](mapping[tag])
    return value.astimezone(zone_of(mapping["zone"])) if "zone" in mapping else value
