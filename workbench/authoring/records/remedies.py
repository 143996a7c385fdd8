"""Edits that would accept the rows which a finding is about."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from workbench.authoring.draft import Draft, Item, Remedy
from workbench.authoring.records.items import RecordField, field_at
from workbench.authoring.records.proposal.inferring import Hints, infer
from workbench.authoring.records.proposal.proposing import find_key, values_at
from workbench.engine.outcomes.findings import Finding
from workbench.engine.outcomes.row_errors import RowError
from workbench.engine.trace.tree import Trace
from workbench.records import parse

_MOST_WORDS = 3
_LOOSENED = {
    "greater_than_equal": ("minimum", "minimum"),
    "less_than_equal": ("maximum", "maximum"),
    "string_pattern_mismatch": ("pattern", "pattern"),
    "string_too_short": ("min_length", "shortest length"),
    "string_too_long": ("max_length", "longest length"),
}


def raw_rows(trace: Trace | None) -> list[Any]:
    """Not copies, which take long to make, so they are only to be read."""
    if trace is None or "fetch" not in trace or not trace["fetch"].succeeded:
        return []
    fetched = trace["fetch"].snapshot
    return [envelope["raw"] for envelope in fetched.value] if fetched else []


def row_errors(trace: Trace) -> list[RowError]:
    return [error for step in trace.steps for error in step.report.row_errors]


def rules_broken(error: RowError, name: str) -> list[str]:
    return [found.rule for found in error.problems if found.field.partition(".")[0] == name]


def remedies(draft: Draft, finding: Finding, trace: Trace) -> list[Remedy]:
    items = [item for item in draft.items.get("fields", ()) if item.enabled]
    if finding.column == "esker_id":
        return _other_key(draft, items, raw_rows(trace))
    return [
        Remedy(label, draft.changed(item.id, value=field), item.id)
        for item in items
        if item.value.name == finding.column
        for label, field in _accepting(item.value, finding, trace)
    ]


def _accepting(
    field: RecordField, finding: Finding, trace: Trace
) -> Iterator[tuple[str, RecordField]]:
    values = values_at(raw_rows(trace), field.path)
    broken = {e.row: rules for e in row_errors(trace) if (rules := rules_broken(e, field.name))}
    if finding.start not in broken:
        return
    rule, name = broken[finding.start][0], field.name
    refused = [values[row] for row, rules in broken.items() if rule in rules]
    given = [value for value in refused if parse.optional(value, *field.missing) is not None]
    if len(given) < len(refused) and not (field.optional or field.key):
        yield f"Make {name} optional", replace(field, optional=True)
    if not given:
        return
    words = list(dict.fromkeys(value for value in given if isinstance(value, str)))
    if rule in _LOOSENED:
        option, said = _LOOSENED[rule]
        yield f"Remove the {said} of {name}", replace(field, **{option: None})  # type: ignore[arg-type]
    elif rule == "literal_error":
        if 0 < len(words) <= _MOST_WORDS:
            yield f"Allow {_listed(words)}", replace(field, allowed=(*field.allowed, *words))
        yield f"Allow any text in {name}", replace(field, allowed=())
    else:
        wordy = field.type != "text" and not any(c.isdigit() for word in words for c in word)
        if wordy and 0 < len(words) <= _MOST_WORDS and not field.key:
            missing = (*field.missing, *(word.strip() for word in words))
            yield (
                f"Read {_listed(words)} as no value",
                replace(field, optional=True, missing=missing),
            )
        yield from _wider(field, values)


def _wider(field: RecordField, values: Sequence[Any]) -> Iterator[tuple[str, RecordField]]:
    plain = field.decimal_mark == "." and field.type in ("number", "decimal")
    settings = infer(
        [value for value in values if value is not None], Hints(point_is_usual=plain)
    ).settings
    optional = field.optional or "missing" in settings
    wider = field_at(field.path, field.name, optional=optional, **settings)
    if wider.type == field.type or {wider.type, field.type} == {"integer", "number"}:
        rules = ("minimum", "maximum", "pattern", "min_length", "max_length", "allowed")
        if wider.type != "integer" or field.type == "integer":
            wider = replace(wider, **{rule: getattr(field, rule) for rule in rules})
    wider = replace(wider, key=field.key and not wider.many)
    if wider != field:
        same = wider.type == field.type
        yield f"Read {field.name} as {'it is written' if same else wider.type}", wider


def _other_key(draft: Draft, items: Sequence[Item], rows: Sequence[Any]) -> list[Remedy]:
    keys, unique = find_key([item.value for item in items], rows)
    changing = [item for item in items if item.value.key != (item.value.name in keys)]
    if not (unique and changing):
        return []
    for item in changing:
        draft = draft.changed(item.id, value=replace(item.value, key=not item.value.key))
    first = next(item.id for item in items if item.value.name in keys)
    return [Remedy(f"Make {' and '.join(keys)} the key", draft, first)]


def _listed(words: Sequence[str]) -> str:
    return ", ".join(repr(word[:30]) for word in words)
