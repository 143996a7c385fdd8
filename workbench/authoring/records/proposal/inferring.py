"""The narrowest type that holds every sampled value of a field, with nothing lost."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

from workbench.records import parse

Marks = tuple[str, str]
"""The decimal mark and the thousands mark."""

_MARKS = [(".", ""), (",", ""), (".", ","), (",", "."), (",", " "), (".", " "), (".", "'")]
_NO_VALUE = re.compile(r"[-–—.?]+|#?n/?a|n\.a\.|nan|null|none|nil|missing|\\N", re.IGNORECASE)
# Leading zeros, telephone numbers, and codes such as 12E3.
_NOT_A_QUANTITY = re.compile(r"[-+]?0\d.*|\+[\d ]{7,}|\d+[eE]\d+")
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d.*)?")
_SHORT_YEAR = re.compile(r"\d\d?([./-])\d\d?\1\d\d")
_DAYS = [
    *(mark.join(order) for mark in "/.-" for order in (("%d", "%m", "%Y"), ("%m", "%d", "%Y"))),
    *("%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d", "%d %b %Y", "%d %B %Y", "%d-%b-%Y"),
    *("%b %d, %Y", "%B %d, %Y"),
]
_CLOCKS = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p", " %H:%M%z", " %H:%M:%S%z"]


@dataclass(frozen=True)
class Reading:
    settings: dict[str, Any] = field(default_factory=dict)
    """Of a `RecordField`."""
    doubt: str | None = None
    """Why it stays text although it looks like more, and what to do."""


@dataclass(frozen=True)
class Hints:
    decimal: str | None = None
    """The mark that the rest of the file shows."""
    point_is_usual: bool = False
    digits_are_text: bool = False
    fractions_are_decimal: bool = False


def is_empty(value: Any) -> bool:
    return value is None or (isinstance(value, str) and not value.strip())


def infer(values: Sequence[Any], hints: Hints) -> Reading:
    """`values` holds no `None`."""
    kinds = set(map(type, values))
    if kinds == {list}:
        items = [item for value in values for item in value]
        if items and not any(is_empty(item) or isinstance(item, list | dict) for item in items):
            inner = infer(items, hints)
            if "missing" not in inner.settings:
                return Reading(inner.settings | {"many": True}, inner.doubt)
    if kinds & {list, dict}:
        return Reading({"type": "json"})
    as_text = {"numbers_as_text": True} if kinds - {str} else {}
    texts = list(dict.fromkeys(value.strip() for value in values if isinstance(value, str)))
    missing = sorted(filter(_NO_VALUE.fullmatch, texts))
    texts = [text for text in texts if text and text not in missing]
    others = [value for value in values if not isinstance(value, str)]
    if not texts and not others:
        return Reading()
    # The model reads a number with blanks around it, but not a boolean.
    padded = any(v != v.strip() and v.strip() in texts[:4] for v in values if isinstance(v, str))
    found = (None if padded else _booleans(texts, others)) or _numbers(texts, others, hints)
    found = found or (None if others else dates(texts)) or Reading()
    if "type" not in found.settings:
        return Reading(as_text, found.doubt)
    return Reading(found.settings | ({"missing": missing} if missing else {}))


def decimal_mark(values: Sequence[Any]) -> str | None:
    """The mark, if these values are numbers under only one."""
    texts = {value.strip() for value in values if isinstance(value, str)}
    marks = {mark for mark, _ in _fitting([t for t in texts if t and not _NO_VALUE.fullmatch(t)])}
    return marks.pop() if len(marks) == 1 else None


def dates(texts: Sequence[str]) -> Reading | None:
    if all(map(_ISO.fullmatch, texts)) and (moments := _all(parse.datetime, texts)):
        zoned = {moment.tzinfo is not None for moment in moments}
        if len(zoned) > 1:
            return Reading(doubt="only some of its times have a zone")
        timed = "datetime" if zoned.pop() else "local datetime"
        return Reading({"type": timed if max(map(len, texts)) > 10 else "date"})
    if all(map(_SHORT_YEAR.fullmatch, texts)):
        return Reading(doubt="its years have no century. Choose the type date, and a date format")
    if not all(re.search(r"\d{4}", text) and len(text) < 40 for text in texts):
        return None
    readings: dict[tuple[Any, ...], str] = {}
    for spelling in (day + clock for day in _DAYS for clock in _CLOCKS):
        if moments := _all(parse.datetime, texts, spelling):
            readings.setdefault(tuple(moments), spelling)
    if len(readings) > 1:
        choice = " or ".join(readings.values())
        return Reading(
            doubt=f"{texts[0]!r} could have the day or the month first. Choose its type, and the "
            f"date format {choice}"
        )
    for spelling in readings.values():
        kind = "datetime" if "%z" in spelling else "local datetime" if ":" in spelling else "date"
        return Reading({"type": kind, "date_format": spelling})
    return None


def _booleans(texts: Sequence[str], others: Sequence[Any]) -> Reading | None:
    words = {text.lower() for text in texts}
    # A lone "NO" may be Norway.
    spelled = words <= {"true", "false"} or words == {"yes", "no"}
    if spelled and all(isinstance(value, bool) for value in others):
        return Reading({"type": "boolean"})
    return None


def _numbers(texts: Sequence[str], others: Sequence[Any], hints: Hints) -> Reading | None:
    if any(isinstance(v, bool) for v in others) or any(map(_NOT_A_QUANTITY.fullmatch, texts)):
        return None
    if not (fitting := _fitting(texts)):
        return _mostly_numbers(texts)
    if len({tuple(numbers) for numbers in fitting.values()}) > 1:
        mark = hints.decimal or ("." if hints.point_is_usual and _suit_a_point(texts) else None)
        fitting = {marks: found for marks, found in fitting.items() if marks[0] == mark}
    if not fitting:
        example = next(text for text in texts if re.search("[.,]", text))
        return Reading(
            doubt=f"{example!r} could have a decimal mark or a thousands mark. Choose the type "
            "number, and its marks"
        )
    (decimal, thousands), written = next(iter(fitting.items()))
    kind = _number_type([*written, *map(repr, others)], hints, quoted=bool(texts))
    settings = {"type": kind, "decimal_mark": decimal}
    settings |= {"thousands_mark": thousands.replace(" ", "space")} if thousands else {}
    # Only `parse.number` reads a typographic minus, and any mark calls for it.
    if decimal == "." and not thousands and list(texts) != written:
        settings["thousands_mark"] = "space"
    return Reading(settings) if kind else None


def _suit_a_point(texts: Sequence[str]) -> bool:
    # No way of writing decimals pads 18.500 and leaves 950 as it is.
    padded = any("." in text and text.endswith("0") for text in texts)
    uneven = padded and not all("." in text for text in texts)
    return not uneven and not any("," in text for text in texts)


def _number_type(written: Sequence[str], hints: Hints, *, quoted: bool) -> str | None:
    if max(map(len, written)) > 60:
        return None
    if all(text.lstrip("+-").isdigit() for text in written):
        fits = all(-(2**63) <= int(text) < 2**63 for text in written)
        return "integer" if fits and not (quoted and hints.digits_are_text) else None
    long = (text for text in written if len(text) > 15 or "e" in text.lower())
    exact = all(Decimal(repr(float(text))) == Decimal(text) for text in long)
    if exact and not (quoted and hints.fractions_are_decimal):
        return "number"
    storable = re.compile(r"[-+]?\d{0,20}(\.\d{0,18})?")
    return "decimal" if all(map(storable.fullmatch, written)) else None


def _fitting(texts: Collection[str]) -> dict[Marks, list[str]]:
    """Each way of writing numbers that all the texts follow, with the texts made plain."""
    if all(text.isascii() and text.isdigit() for text in texts):
        return {marks: list(texts) for marks in _MARKS[:2]}
    fitting: dict[Marks, list[str]] = {}
    for decimal, thousands in _MARKS:
        simpler = any(mark == decimal for mark, _ in fitting)
        if not simpler and (
            plain := _all(parse.number, texts, decimal=decimal, thousands=thousands)
        ):
            fitting[decimal, thousands] = plain
    return fitting


def _mostly_numbers(texts: Sequence[str]) -> Reading | None:
    words = [text for text in texts if not re.fullmatch(r"[-+]?[\d.,]+", text)]
    if not words or 10 * len(words) > len(texts):
        return None
    return Reading(
        doubt=f"it holds {words[0][:40]!r} among numbers. Choose a number type to reject such "
        "rows, or also list it under the words for no value"
    )


def _all(reader: Callable[..., Any], texts: Collection[str], *more: Any, **named: Any) -> list[Any]:
    """What the reader makes of each text; nothing if it refuses one."""
    try:
        return [reader(text, *more, **named) for text in texts]
    except ValueError:
        return []
