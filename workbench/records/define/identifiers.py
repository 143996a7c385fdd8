"""Domains, versions and entity ids."""

import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum
from string import ascii_letters, digits
from typing import Any, NamedTuple

DOMAIN = re.compile(r"[a-z0-9]+(\.[a-z0-9]+)+")
ENTITY_TYPE = re.compile(r"[a-z]+")
_NUMBER = r"(0|[1-9][0-9]*)"
_LABELS = r"[0-9A-Za-z-]+(\.[0-9A-Za-z-]+)*"
SEMVER = re.compile(rf"{_NUMBER}\.{_NUMBER}\.{_NUMBER}(-{_LABELS})?(\+{_LABELS})?")

_ENTITY_ID = re.compile(r"esker:([a-z0-9]+):([a-z]+):([\w.-]+)")
_PART_SEPARATOR = "_x_"
_ESCAPE = re.compile(r"_x([0-9A-F]*)_")
# An underscore is escaped only where it would be read as the start of an escape.
_UNFIT = re.compile(r"[^\w.-]|_(?=x[0-9A-F]*(_|[^\w.-]))")
_UNFIT_IN_PART = re.compile(r"[^\w.-]|_(?=x[0-9A-F]*(_|[^\w.-]|\Z))")
_PLAIN = f"{ascii_letters}{digits}_.-".encode()


class EntityId(NamedTuple):
    """The parts of a record's id: its `jurisdiction`, its `entity_type` and its key."""

    jurisdiction: str
    entity_type: str
    key: tuple[str, ...]
    """The text of each key field, as it was before encoding."""


def fits(pattern: re.Pattern[str], value: object) -> bool:
    return isinstance(value, str) and pattern.fullmatch(value) is not None


def id_prefix(domain_id: str, entity_type: str) -> str:
    return f"esker:{domain_id.partition('.')[0]}:{entity_type}:"


def as_text(value: Any) -> str:
    """One spelling for each value, so that equal keys give equal ids."""
    match value:
        case Enum():
            return as_text(value.value)
        case bool():
            return str(value).lower()
        case datetime() if value.utcoffset() is not None:
            return value.astimezone(UTC).isoformat().removesuffix("+00:00") + "Z"
        case date() | time():
            return value.isoformat()
        case Decimal():
            text = f"{value:f}" if value else "0"
            return text.rstrip("0").removesuffix(".") if "." in text else text
        case bytes():
            return value.hex()
    return str(value)


def encode_key(parts: Sequence[str]) -> str:
    """`a b` becomes `a_x20_b`. Different keys never give the same text."""
    unfit = _UNFIT if len(parts) == 1 else _UNFIT_IN_PART
    return _PART_SEPARATOR.join(
        unfit.sub(lambda found: f"_x{ord(found[0]):02X}_", part) for part in parts
    )


def need_no_encoding(keys: Sequence[str]) -> bool:
    """A quick test of a whole batch. It may say no where encoding would change nothing."""
    joined = "".join(keys)
    plain = joined.isascii() and not joined.encode().translate(None, _PLAIN)
    return plain and "_x" not in joined and all(keys)


def parse_id(esker_id: str) -> EntityId:
    """The parts of an `esker_id`, with its key decoded."""
    if not (found := _ENTITY_ID.fullmatch(esker_id)):
        raise ValueError(f"{esker_id!r} is not like 'esker:<jurisdiction>:<entity_type>:<key>'.")
    first, *rest = _ESCAPE.split(found[3])
    parts = [first]
    for code, text in zip(rest[::2], rest[1::2], strict=True):
        if code:
            parts[-1] += chr(int(code, 16)) + text
        else:
            parts.append(text)
    return EntityId(found[1], found[2], tuple(parts))
