"""Turning columns of strings into numbers, booleans or text."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.io.csv.sheet import Floats, Mask, TextColumn, matches, trimmed
from workbench.io.csv.split import is_match
from workbench.io.floats import LARGEST_EXACT_FLOAT
from workbench.io.text import Choice, TableError

# The words that `pandas.read_csv` takes as missing in any column.
_ALWAYS_MISSING = (
    *("#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
)
# Missing only among numbers, since `-` or `none` may mean something in a column of text.
_PLACEHOLDER = (
    r"[-–—.?*:]+|n[/.] ?[adev]\.?|na|nan|k\. ?a\.|b/d|brak|null|none|nil|missing|no data|\\N"
    r"|#[a-z/0]+[!?]"
)
_UNIT = r"[$€£¥%]|zł|°[CF]|(?:EUR|USD|GBP|PLN|CHF|[kMG]Wh?)\b"
_UNITS = rf"\s*(?:{_UNIT})(?:/[kMG]Wh?)?\s*"
_SPACES = " '\u2019\u00a0\u202f\u2009"
_LOOSE_NUMBER = re.compile(
    rf"[-+−(]?(?:{_UNITS})?[-−]?[.,]?\d[\d.,{_SPACES}]*(?:[eE][-+]?\d+)?(?:{_UNITS})?[-)]?"
)
_EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"
_MEASURE = (
    rf"{_UNIT}|[kMGT]?(?:Wh?|Wp|VA|V|J|Hz)|[kcm]?m[23²³]?|[kmM]?[gt]|h?Pa|bar|ha|[lLsh°K]|min|pcs"
)
_ANY_UNIT = rf"\[.{{1,30}}\]|\(.{{1,30}}\)|(?:in )?(?:{_MEASURE})(?:/\w{{1,10}})?"
_LONGEST_NUMBER = 400
_HEAD = 64
_MOST_WORDS = 10


def is_number(cell: str) -> bool:
    """Whether the cell looks like a number in some convention."""
    # The pattern's time grows with the square of a run of blanks.
    return len(cell) <= _LONGEST_NUMBER and bool(_LOOSE_NUMBER.fullmatch(cell))


def is_placeholder(cell: str) -> bool:
    return is_match(cell, _PLACEHOLDER)


def is_unit(cell: str) -> bool:
    """Whether the cell can only be a unit, such as `MW`, `EUR/t` or `[kg]`."""
    return bool(re.fullmatch(_ANY_UNIT, cell))


def try_cast(cells: TextColumn, kind: pa.DataType) -> TextColumn | None:
    try:
        # Arrow words an error for every cell that fails, so a hopeless column is slow to refuse.
        cells.slice(0, _HEAD).cast(kind)
        return cells.cast(kind)
    except pa.ArrowInvalid:
        return None


@dataclass(eq=False, repr=False)
class ValueReader:
    """Types the columns of one table, which share a way of writing numbers."""

    columns: Mapping[str, TextColumn]
    place: Callable[[str, int], str]
    """Words for where a column's row is, such as `line 7`."""
    separator: str
    decimal: str | None = None
    thousands: str | None = None
    missing_values: Collection[str] = ()
    stored: Mapping[str, Floats] = field(default_factory=dict)
    """The cells that were numbers already, and are written with a point whatever the others do."""
    facts: dict[str, dict[str, None]] = field(default_factory=dict)
    """What was met on the way, by topic."""

    def text(self, name: str) -> Any:
        return pd.array(self._present(name), dtype="str")

    def values(self, name: str) -> Any:
        """int64, float64, bool or str as pandas would infer them; stray text is an error."""
        if not self.missing_values and (plain := self._plain(name, self.columns[name])) is not None:
            return plain
        cells = self._present(name)
        marks, unmarked = _without_placeholders(cells)
        if (plain := self._plain(name, unmarked)) is not None:
            self._note("missing values", *marks)
            return plain
        if pc.all(pc.is_in(pc.utf8_lower(cells.drop_null()), pa.array(["true", "false"]))).as_py():
            flags = pc.equal(pc.utf8_lower(cells), "true").to_numpy()
            return np.where(cells.is_null(), np.nan, flags) if cells.null_count else flags
        decimal = self._given_decimal or _shown_decimal(unmarked)
        if decimal and name not in self.stored and self._fits(unmarked, decimal).all():
            self._note("missing values", *marks)
            return self._converted(name, cells, _normalized(unmarked), decimal)
        numbers = self._number_text(cells)
        if numbers is None:
            return self.text(name)
        placeholders = cells.filter(numbers.is_null()).drop_null()
        self._note("missing values", *pc.unique(placeholders).to_pylist())
        self._check_units(name, cells)
        numbers = self._written(name, numbers)
        decimal = self._decimal(name, numbers)
        if not (valid := self._fits(numbers, decimal)).all():
            raise self._stray(name, cells, valid)
        return self._converted(name, cells, numbers, decimal)

    def _fits(self, numbers: TextColumn, decimal: str) -> Mask:
        return matches(numbers, self._pattern(decimal)) | np.asarray(numbers.is_null())

    def _converted(self, name: str, cells: TextColumn, numbers: TextColumn, decimal: str) -> Any:
        for mark in self._thousands(decimal):
            if _holds(numbers, mark):
                self._note("thousands", repr(mark))
                numbers = pc.replace_substring(numbers, mark, "")
        if _holds(numbers, decimal):
            self._note("decimal", repr(decimal))
        numbers = _comma_to_point(numbers) if decimal == "," else numbers
        if name in self.stored:
            numbers = pc.if_else(np.isnan(self.stored[name]), numbers, cells)
        return _narrowed(numbers, _to_floats(numbers))

    def _stray(self, name: str, cells: TextColumn, valid: Mask) -> TableError:
        words = pc.unique(cells.filter(~valid)).to_pylist()
        choices = [Choice("Keep the column as text", {"text_columns": [name]})]
        if len(words) <= _MOST_WORDS and not any(map(is_number, words)):
            choices.insert(0, Choice("Such cells have no value", {"missing_values": words}))
        if is_number(words[0]) and (self.decimal or self.thousands is not None):
            choices.insert(0, Choice("Find the marks", {"decimal": None, "thousands": None}))
        place = self._place(name, int(valid.argmin()))
        return TableError(f"{place} is not a number like the rest of the column.", choices)

    def _written(self, name: str, cells: TextColumn) -> TextColumn:
        stored = self.stored.get(name)
        return cells if stored is None else pc.if_else(np.isnan(stored), cells, None)

    def _plain(self, name: str, cells: TextColumn) -> Any:
        """The quick way, for a column that needs no cleaning and can be read in one way only."""
        if name in self.stored and not (others := np.isnan(self.stored[name])).all():
            is_all = np.array_equal(others, cells.is_null())
            return _narrowed(cells, self.stored[name].copy()) if is_all else None
        decimal = self._given_decimal or _shown_decimal(cells)
        pointed = _comma_to_point(cells) if decimal == "," else cells
        if (floats := _to_floats(pointed)) is None:
            return None
        values = _narrowed(cells, floats)
        if values.dtype.kind != "f":
            return values
        if decimal:
            self._note("decimal", repr(decimal))
        return values if decimal or not _any_match(cells, _EITHER_WAY) else None

    def _present(self, name: str) -> TextColumn:
        cells = trimmed(self.columns[name])
        words = pa.array([*_ALWAYS_MISSING, *self.missing_values])
        return pc.if_else(pc.is_in(cells, words), None, cells)

    def _number_text(self, cells: TextColumn) -> TextColumn | None:
        """The cells without placeholders, units or odd signs; `None` for a column of text."""
        cells = _normalized(cells)
        cells = pc.if_else(matches(cells, _PLACEHOLDER), None, cells)
        if _any_match(cells, rf".*(?:{_UNIT}|[−(]).*|.*-"):
            for old, new in ((_UNITS, ""), ("−", "-"), (r"^\((.*)\)$|^(.+)-$", r"-\1\2")):
                cells = pc.replace_substring_regex(cells, old, new)
        present = cells.drop_null()
        numeric = matches(present, f"{self._pattern('.')}|{self._pattern(',')}")
        if 2 * numeric.sum() >= len(present):
            return cells
        # A few readings among many rows of one unknown word are still a column of numbers.
        distinct = [len(pc.unique(present.filter(mask))) for mask in (numeric, ~numeric)]
        return cells if distinct[0] > distinct[1] else None

    def _check_units(self, name: str, cells: TextColumn) -> None:
        if not _any_match(cells, rf".*(?:{_UNIT}).*"):
            return
        found = pc.struct_field(pc.extract_regex(cells, f"(?P<unit>{_UNITS})"), 0)
        found = pc.utf8_trim_whitespace(found)
        units = pc.unique(found.drop_null()).to_pylist()
        if len(units) > 1:
            raise TableError(
                f"{self._place(name, pc.index(found, units[1]).as_py())} has another unit than "
                f"{units[0]!r} above it.",
                [Choice("Keep the column as text", {"text_columns": [name]})],
            )
        self._note("units removed", *units)

    @property
    def _given_decimal(self) -> str | None:
        return self.decimal or {".": ",", ",": "."}.get(self.thousands or "")

    def _thousands(self, decimal: str) -> str:
        if self.thousands is not None:
            return self.thousands
        return _SPACES + ("," if decimal == "." else ".")

    def _pattern(self, decimal: str) -> str:
        groups = "".join(
            rf"|[1-9]\d{{0,2}}(?:[{mark}]\d{{3}})+" for mark in self._thousands(decimal)
        )
        digits = rf"(?:\d+{groups})(?:[{decimal}]\d*)?|[{decimal}]\d+"
        return rf"[-+]?(?:(?:{digits})(?:e[-+]?\d+)?|inf|infinity)"

    def _evidence(self, cells: TextColumn) -> str | None:
        """The decimal mark under which more of the cells are numbers."""
        point, comma = (matches(cells, self._pattern(mark)).sum() for mark in ".,")
        return None if point == comma else "." if point > comma else ","

    @cached_property
    def _table_evidence(self) -> set[str]:
        columns = (
            self._number_text(self._written(name, self._present(name))) for name in self.columns
        )
        return {mark for cells in columns if cells is not None and (mark := self._evidence(cells))}

    def _decimal(self, name: str, cells: TextColumn) -> str:
        if mark := self._given_decimal or self._evidence(cells):
            return mark
        doubtful = matches(cells, _EITHER_WAY)
        if not doubtful.any():
            return "."
        if len(self._table_evidence) == 1:
            return next(iter(self._table_evidence))
        # Between commas a point is the decimal mark, unless `18.500` stands beside `950`:
        # no way of writing decimals pads the one and not the other.
        padded_unevenly = _any_match(cells, r".*\.\d\d0") and _any_match(cells, r"-?[1-9]\d{0,2}")
        if self.separator == "," and not padded_unevenly and not _any_match(cells, ".*,.*"):
            return "."
        row = int(doubtful.argmax())
        mark = "," if "," in cells[row].as_py() else "."
        raise TableError(
            f"{self._place(name, row)} could have a decimal mark or a thousands mark.",
            [
                Choice("It marks decimals", {"decimal": mark}),
                Choice("It marks thousands", {"thousands": mark}),
            ],
        )

    def _place(self, name: str, row: int) -> str:
        cell = self.columns[name][row].as_py().strip()
        return f"{self.place(name, row)}: {cell[:60]!r} in column {name!r}"

    def _note(self, topic: str, *items: str) -> None:
        if items:
            self.facts.setdefault(topic, {}).update(dict.fromkeys(items))


def _normalized(cells: TextColumn) -> TextColumn:
    """Full-width digits become plain ones, and every kind of blank a space."""
    is_plain = pc.all(pc.string_is_ascii(cells), min_count=0).as_py()
    return cells if is_plain else pc.utf8_normalize(cells, "NFKC")


def _without_placeholders(cells: TextColumn) -> tuple[list[str], TextColumn]:
    """The few marks such as `n/e` that stand among numbers, found without a pass of a pattern."""
    is_word = pc.or_(pc.less(cells, "-0"), pc.greater_equal(cells, ":"))
    words = pc.unique(cells.filter(pc.or_(is_word, pc.less(pc.binary_length(cells), 2))))
    marks = list(filter(is_placeholder, words.to_pylist())) if len(words) <= _HEAD else []
    return marks, pc.if_else(pc.is_in(cells, pa.array(marks)), None, cells) if marks else cells


def _holds(cells: TextColumn, mark: str) -> bool:
    # A search of the bytes is much quicker, but they may also be those of other cells.
    texts = (bytes(chunk.buffers()[2] or b"") for chunk in cells.chunks)
    may_hold = any(mark.encode() in text for text in texts)
    return may_hold and bool(pc.any(pc.match_substring(cells, mark)).as_py())


def _shown_decimal(cells: TextColumn) -> str | None:
    """The mark of the first cell near the top that can only be a decimal fraction."""
    for cell in cells.slice(0, _HEAD).to_pylist():
        found = re.fullmatch(r"[-+]?(?:\d+[., ](?=\d{3}[.,]\d{1,2}$))?\d*([.,])\d+", cell or "")
        if found and not re.fullmatch(_EITHER_WAY, cell):
            return found[1]
    return None


def _comma_to_point(cells: TextColumn) -> TextColumn:
    """Swap the two marks, so that a thousands point then fails as a number."""
    chunks = []
    for chunk in cells.chunks:
        validity, offsets, text = chunk.buffers()
        # One pass over the bytes is much quicker than `replace_substring`.
        swapped = pa.py_buffer(bytes(text or b"").translate(bytes.maketrans(b",.", b".,")))
        buffers = [validity, offsets, swapped]
        chunks.append(pa.Array.from_buffers(chunk.type, len(chunk), buffers, offset=chunk.offset))
    return pa.chunked_array(chunks, cells.type)


def _any_match(cells: TextColumn, pattern: str) -> bool:
    return bool(matches(cells, pattern).any())


def _to_floats(cells: TextColumn) -> Any:
    """The cells as numbers, or `None` if one is not. Going by chunks saves a second copy."""
    floats, start = np.empty(len(cells)), 0
    try:
        cells.slice(0, _HEAD).cast(pa.float64())
        for chunk in filter(len, cells.chunks):
            cast, own = chunk.cast(pa.float64()), floats[start : start + len(chunk)]
            # Where there are nulls, this takes half as long as Arrow's own conversion.
            valid, values = cast.buffers()
            own[:] = np.frombuffer(values, float, len(cast), 8 * cast.offset)
            if cast.null_count:
                bits = np.unpackbits(np.frombuffer(valid, np.uint8), bitorder="little")
                own[bits[cast.offset :][: len(cast)] == 0] = np.nan
            start += len(chunk)
    except pa.ArrowInvalid:
        return None
    return floats


def _narrowed(cells: TextColumn, floats: Any) -> Any:
    """Integers if every cell is written as one, and text if a float would round such cells."""
    if not len(floats) or any(
        (abs(part) > abs(np.trunc(part))).any() for part in (floats[:_HEAD], floats)
    ):
        return floats
    unsigned = pc.utf8_ltrim(cells, "+")
    for kind in () if cells.null_count else (pa.int64(), pa.uint64()):
        if (integers := try_cast(unsigned, kind)) is not None:
            return integers.to_numpy().copy()
    is_long = (np.abs(floats) >= LARGEST_EXACT_FLOAT).any()
    if is_long and matches(unsigned.drop_null(), r"-?\d+").all():
        return pd.array(cells, dtype="str")
    return floats
