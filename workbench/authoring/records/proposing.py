"""Fields and a key, from a sample."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, islice
from math import prod
from typing import Any

from workbench.authoring.records.inferring import Hints, decimal_mark, infer, is_empty
from workbench.authoring.records.items import NUMERIC, TEMPORAL, RawPath, RecordField, field_at
from workbench.authoring.records.names import field_name
from workbench.authoring.records.sampling import Sample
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


def propose(sample: Sample) -> Proposal:
    columns = dict(islice(_columns(sample.rows, ()), MOST_FIELDS + 1))
    notes = [f"The sample ends early. {sample.problem}"] if sample.problem else []
    if len(columns) > MOST_FIELDS:
        columns.popitem()
        notes.append(f"Only the first {MOST_FIELDS} fields are proposed. Add others as you need.")
    shown = {decimal_mark(values[:1000]) for values in columns.values()} - {None}
    decimal = shown.pop() if len(shown) == 1 else None

    fields: dict[str, RecordField] = {}
    for path, values in columns.items():
        name = field_name(path, fields)
        fields[name], doubt = _field(path, name, values, sample, decimal)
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

    return list(map(value, rows))


def find_key(fields: Sequence[RecordField], rows: Sequence[Any]) -> tuple[list[str], bool]:
    """The fields that best tell the rows apart, and whether they tell all apart."""
    single = [field for field in fields if not field.many]
    filled = [field for field in single if not field.optional] or single
    ranked = sorted(filled, key=_rank)[:50]
    cells = {f.name: [str(value) for value in values_at(rows, f.path)] for f in ranked}
    distinct = {name: len(set(values)) for name, values in cells.items()}

    def describes(field: RecordField) -> bool:
        """A measurement that happens to be unique says nothing of which row it is."""
        if field.type == "integer":
            named = _IDENTIFIER.search(field.name) or field.name in ("year", "month", "day", "hour")
            return bool(named) or field is fields[0]
        short = field.type == "text" and max(map(len, cells[field.name])) <= _LONGEST_KEY
        return short or field.type in TEMPORAL

    likely = [field.name for field in ranked if describes(field)]
    varied = [name for name in likely if distinct[name] > 1][:_KEY_CANDIDATES]
    choices: list[tuple[str, ...]] = [(name,) for name in likely]
    choices += [names for size in (2, 3, 4) for names in combinations(varied, size)]
    choices += [(field.name,) for field in ranked if field.type == "integer"]
    for names in choices:
        possible = prod(distinct[name] for name in names) >= len(rows)
        if possible and _all_differ(zip(*(cells[name] for name in names), strict=True)):
            return list(names), True
    if not cells:
        return [], False
    best = max(likely or cells, key=lambda name: distinct[name])
    return [best], distinct[best] == len(rows)


def _rank(field: RecordField) -> tuple[bool, ...]:
    return field.name != "id", bool(field.inside), not _IDENTIFIER.search(field.name)


def _all_differ(keys: Iterator[tuple[str, ...]]) -> bool:
    seen = set()
    for key in keys:
        if key in seen:
            return False
        seen.add(key)
    return True


def _columns(values: Sequence[Any], path: RawPath) -> Iterator[tuple[RawPath, Sequence[Any]]]:
    """Each place that holds values, with one for every row. Nested objects are spread out."""
    present = [value for value in values if value is not None]
    kinds = set(map(type, present))
    if kinds == {dict} and len(path) < _DEEPEST:
        keys = dict.fromkeys(key for value in present for key in value)
        if keys and (not path or len(keys) <= _MOST_MEMBERS):
            for key in keys:
                yield from _columns(
                    [value.get(key) if value else None for value in values], (*path, key)
                )
            return
    if kinds == {list} and not path and len(set(map(len, present))) == 1 and present[0]:
        for position in range(len(present[0])):
            yield (position,), [value[position] if value else None for value in values]
        return
    yield path, values


def _field(
    path: RawPath, name: str, values: Sequence[Any], sample: Sample, decimal: str | None
) -> tuple[RecordField, str | None]:
    typed = sample.source.format == "parquet"
    # A row that was not sampled may have a leading zero, which an integer would lose.
    code = _DIGIT_CODE.search(name) or (_IDENTIFIER.search(name) and not sample.whole)
    present = [value for value in values if value is not None]
    point_is_usual = sample.commas or sample.source.format != "csv"
    reading = infer(present, Hints(decimal, point_is_usual, bool(code) or typed, typed))
    settings = reading.settings
    if _VERSION.search(name) and all(isinstance(value, str) for value in present):
        settings = {}  # 1.10 is not 1.1.
    if not sample.whole and settings.get("type") in NUMERIC:
        each = chain.from_iterable(present) if "many" in settings else present
        settings = settings | {"unpadded": any(isinstance(value, str) for value in each)}
    blank_counts = sample.source.format == "csv" or settings.get("type", "text") not in (
        "text",
        "json",
    )
    blanks = blank_counts and any(map(is_empty, present))
    optional = len(present) < len(values) or blanks or "missing" in settings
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
