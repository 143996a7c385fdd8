"""Fields and a key, from a sample."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cache
from itertools import chain, combinations, islice, repeat
from math import prod
from types import NoneType
from typing import Any, NamedTuple

from workbench.authoring.records.items import NUMERIC, TEMPORAL, RawPath, RecordField, field_at
from workbench.authoring.records.names import field_name
from workbench.authoring.records.proposal.inferring import Hints, decimal_mark, infer, is_empty
from workbench.authoring.records.proposal.plain_csv import ColumnRows
from workbench.authoring.records.proposal.sampling import Sample
from workbench.authoring.records.proposal.witnesses import witnesses
from workbench.engine.wording import count
from workbench.records import parse

MOST_FIELDS = 500
_MOST_MEMBERS = 50
"""With more keys than this, a nested object is a mapping and its keys are data."""
_DEEPEST = 6
_KEY_CANDIDATES = 8
_LONGEST_KEY = 100

_IDENTIFIER = re.compile(r"(^|_)(id|uuid|guid|key|code|number|no|symbol|ticker|isin|sku|slug)_?$")
_DIGIT_CODE = re.compile(r"(^|_)(zip|zipcode|post(al)?_?code|plz|(tele)?phone|fax|isbn|fips)(_|$)")
_VERSION = re.compile(r"(^|_)version$")
_PAGING_NOTES = {
    "link": "each reply's next link",
    "header": "each reply's Link header",
    "cursor": "sending each reply's cursor back",
    "page": "counting pages",
    "offset": "counting rows",
}


@dataclass(frozen=True)
class Proposal:
    sample: Sample
    fields: Sequence[RecordField]
    notes: Sequence[str]


class _Column(NamedTuple):
    values: Sequence[Any]
    """Those that decide its type, and no `None`."""
    has_gaps: bool


def propose(sample: Sample) -> Proposal:
    columns = dict(islice(_columns(sample.rows, ()), MOST_FIELDS + 1))
    notes = [f"The sample ends early. {sample.problem}"] if sample.problem else []
    if len(columns) > MOST_FIELDS:
        columns.popitem()
        notes.append(f"Only the first {MOST_FIELDS} fields are proposed. Add others as you need.")
    shown = {decimal_mark(column.values[:1000]) for column in columns.values()} - {None}
    decimal = shown.pop() if len(shown) == 1 else None

    fields: dict[str, RecordField] = {}
    for path, column in columns.items():
        name = field_name(path, fields)
        fields[name], doubt = _field(path, name, column, sample, decimal)
        if doubt:
            notes.append(f"{name} stays text: {doubt}.")
    if as_json := [name for name, field in fields.items() if field.type == "json"]:
        notes.append(f"Kept as JSON text, since no one type holds them: {', '.join(as_json)}.")
    keys, unique = find_key(list(fields.values()), sample.rows)
    notes.insert(bool(sample.problem), _key_note(keys, unique, sample))
    if how := _PAGING_NOTES.get(sample.source.paging or ""):
        notes.append(f"The rows come in pages, which are followed by {how}.")
    keyed = [replace(field, key=True) if name in keys else field for name, field in fields.items()]
    return Proposal(sample, keyed, notes)


def values_at(rows: Sequence[Any], path: RawPath) -> list[Any]:
    def value(row: Any) -> Any:
        try:
            return parse.nested(row, *path)
        except TypeError:
            return None

    if len(path) == 1 and isinstance(path[0], str):
        if isinstance(rows, ColumnRows) and path[0] in rows.table.column_names:
            return rows.table[path[0]].to_numpy().tolist()
        with suppress(TypeError):
            return list(map(dict.get, rows, repeat(path[0])))
    return list(map(value, rows))


def find_key(fields: Sequence[RecordField], rows: Sequence[Any]) -> tuple[list[str], bool]:
    """The fields that best tell the rows apart, and whether they tell all apart."""
    single = [field for field in fields if not field.many]
    filled = [field for field in single if not field.optional] or single
    ranked = {field.name: field for field in sorted(filled, key=_rank)[:50]}

    # The first field that is tried is usually the key, so the others are read only when needed.
    @cache
    def cells(name: str) -> list[str]:
        return list(map(str, values_at(rows, ranked[name].path)))

    @cache
    def distinct(name: str) -> int:
        return len(set(cells(name)))

    def describes(name: str) -> bool:
        """A measurement that happens to be unique says nothing of which row it is."""
        field = ranked[name]
        if field.type == "integer":
            named = _IDENTIFIER.search(name) or name in ("year", "month", "day", "hour")
            return bool(named) or field is fields[0]
        short = field.type == "text" and max(map(len, cells(name))) <= _LONGEST_KEY
        return short or field.type in TEMPORAL

    def choices() -> Iterator[tuple[str, ...]]:
        yield from ((name,) for name in ranked if describes(name))
        varied = [name for name in filter(describes, ranked) if distinct(name) > 1]
        for size in (2, 3, 4):
            yield from combinations(varied[:_KEY_CANDIDATES], size)
        yield from ((name,) for name, field in ranked.items() if field.type == "integer")

    for names in choices():
        possible = prod(map(distinct, names)) >= len(rows)
        if possible and (not names[1:] or _all_differ(zip(*map(cells, names), strict=True))):
            return list(names), True
    if not ranked:
        return [], False
    best = max(list(filter(describes, ranked)) or ranked, key=distinct)
    return [best], distinct(best) == len(rows)


def _rank(field: RecordField) -> tuple[bool, ...]:
    return field.name != "id", bool(field.inside), not _IDENTIFIER.search(field.name)


def _all_differ(keys: Iterator[tuple[str, ...]]) -> bool:
    seen = set()
    for key in keys:
        if key in seen:
            return False
        seen.add(key)
    return True


def _columns(values: Sequence[Any], path: RawPath) -> Iterator[tuple[RawPath, _Column]]:
    """Each place that holds values. Nested objects are spread out."""
    if isinstance(values, ColumnRows):
        for name in values.table.column_names:
            yield (name,), _Column(witnesses(values.table[name]), has_gaps=False)
        return
    kinds = set(map(type, values))
    has_gaps = NoneType in kinds
    present = [value for value in values if value is not None] if has_gaps else values
    kinds.discard(NoneType)
    if kinds == {dict} and len(path) < _DEEPEST:
        keys: dict[str, Any] = {}
        for value in present:
            keys |= value
        if keys and (not path or len(keys) <= _MOST_MEMBERS):
            for key in keys:
                yield from _columns(values_at(values, (key,)), (*path, key))
            return
    if kinds == {list} and not path and len(set(map(len, present))) == 1 and present[0]:
        for position in range(len(present[0])):
            inner = [value[position] for value in present if value[position] is not None]
            yield (position,), _Column(inner, len(inner) < len(values))
        return
    yield path, _Column(witnesses(present) if kinds == {str} else present, has_gaps)


def _field(
    path: RawPath, name: str, column: _Column, sample: Sample, decimal: str | None
) -> tuple[RecordField, str | None]:
    typed = sample.source.format == "parquet"
    # A row that was not sampled may have a leading zero, which an integer would lose.
    code = _DIGIT_CODE.search(name) or (_IDENTIFIER.search(name) and not sample.whole)
    present = column.values
    point_is_usual = sample.commas or sample.source.format != "csv"
    reading = infer(present, Hints(decimal, point_is_usual, bool(code) or typed, typed))
    settings = reading.settings
    if _VERSION.search(name) and all(isinstance(value, str) for value in present):
        settings = {}  # 1.10 is not 1.1.
    if not sample.whole and settings.get("type") in NUMERIC:
        each = chain.from_iterable(present) if "many" in settings else present
        settings = settings | {"unpadded": any(isinstance(value, str) for value in each)}
    blank_counts = sample.source.has_cells or settings.get("type", "text") not in (
        "text",
        "json",
    )
    blanks = blank_counts and any(map(is_empty, present))
    optional = column.has_gaps or blanks or "missing" in settings
    return field_at(path, name, optional=optional, **settings), reading.doubt


def _key_note(keys: Sequence[str], unique: bool, sample: Sample) -> str:
    rows = f"{'all' if sample.whole else 'the first'} {count(len(sample.rows), 'row')}"
    if not keys:
        return "No field can be the key, since all are lists. Add one that identifies a record."
    key = " and ".join(keys)
    if not unique:
        return (
            f"No likely fields tell {rows} apart, so the key is {key} for now. Records with "
            "one key are all kept, but share an id. Mark the fields that identify a record."
        )
    later = "" if sample.whole else " A run counts any later repeats, which would share an id."
    return f"The key is {key}, which differs in {rows}.{later}"
