"""Fill rates, pass rates and unread fields of a preview."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from workbench.engine.outcomes.tallies import Rate, Tally
from workbench.engine.params.models import accepted_keys
from workbench.records.preview.frames import as_fields, field_names
from workbench.records.preview.steps import Drafts, Envelope
from workbench.records.preview.watched_row import EVERY_FIELD

_TYPE_NAMES = {
    "str": "text",
    "int": "integer",
    "float": "number",
    "bool": "boolean",
    "dict": "object",
}
# A constraint's attribute, how to say it, and the types of pydantic's errors for it.
_CONSTRAINTS = {
    "pattern": ("matches {}", ("string_pattern_mismatch",)),
    "min_length": ("length ≥ {}", ("string_too_short", "bytes_too_short", "too_short")),
    "max_length": ("length ≤ {}", ("string_too_long", "bytes_too_long", "too_long")),
    "gt": ("> {}", ("greater_than",)),
    "ge": ("≥ {}", ("greater_than_equal",)),
    "lt": ("< {}", ("less_than",)),
    "le": ("≤ {}", ("less_than_equal",)),
    "multiple_of": ("is a multiple of {}", ("multiple_of",)),
    "max_digits": ("has at most {} digits", ("decimal_max_digits", "decimal_whole_digits")),
    "decimal_places": ("has at most {} decimals", ("decimal_max_places",)),
}


def raw_tallies(envelopes: Sequence[Envelope]) -> list[Tally]:
    rows = [as_fields(each["raw"]) for each in envelopes]
    rates = []
    for name in field_names(rows):
        kinds = Counter(_kind(row[name]) if name in row else "absent" for row in rows)
        filled = len(rows) - kinds["absent"] - kinds["null"] - kinds["blank"]
        said = [f"{kind} {n:,}" if len(kinds) > 1 else kind for kind, n in kinds.most_common()]
        rates.append(Rate(str(name), filled, len(rows), ", ".join(said)))
    return [Tally("Raw fields and how often they are filled", rates)]


def draft_tallies(drafts: Drafts) -> list[Tally]:
    model = drafts.pipeline.SCHEMA
    records = [record for batch in drafts.batches for record in batch.records]
    filled = [
        Rate(
            name,
            sum(_kind(getattr(r, name)) not in ("null", "blank") for r in records),
            len(records),
        )
        for name in model.model_fields
    ]
    fetched = len(records) + len(drafts.errors)
    whole = EVERY_FIELD in drafts.read
    # `model_validate(raw)` reads the dict without calling any of its methods.
    read = drafts.read or {key for own in model.model_fields.items() for key in accepted_keys(*own)}
    unread = [
        Rate(str(name), rows, fetched, "rows have it")
        for name, rows in drafts.raw_fields.items()
        if not (whole or name in read)
    ]
    return [
        Tally("Fill rate of each field", filled),
        Tally(
            "Pass rate of each constraint",
            list(_pass_rates(drafts, len(records))),
            "The model has none.",
        ),
        Tally(
            "Raw fields that the transform never reads",
            unread,
            "It takes the row as a whole, so this cannot be told."
            if whole
            else "It reads them all.",
        ),
    ]


def _kind(value: Any) -> str:
    if value is None or (isinstance(value, float) and value != value):
        return "null"
    if isinstance(value, str) and not value.strip():
        return "blank"
    return _TYPE_NAMES.get(type(value).__name__, type(value).__name__)


def _pass_rates(drafts: Drafts, valid: int) -> Iterator[Rate]:
    """Of the rows that reached the rule: pydantic stops at a field's first fault."""
    broken: dict[str, dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    messages: dict[tuple[str, str], str] = {}
    invalid = [e for e in drafts.errors if not all(map(e.raised, e.problems))]
    for error in invalid:
        for problem in error.problems:
            field = problem.field.partition(".")[0]
            broken[field][problem.rule].add(error.row)
            messages.setdefault((field, problem.rule), problem.message)
    validated = valid + len(invalid)
    fields = drafts.pipeline.SCHEMA.model_fields
    for name in {**fields, **broken}:
        declared = list(_constraints([fields[name]])) if name in fields else []
        known = {rule for _, rules in declared for rule in rules}
        others = [(messages[name, rule], (rule,)) for rule in broken[name] if rule not in known]
        passed = validated - len(set().union(*broken[name].values()))
        for words, rules in (*declared, *others):
            failed = len(set().union(*(broken[name].get(rule, ()) for rule in rules)))
            yield Rate(name or "whole record", passed, passed + failed, words)


def _constraints(annotations: Iterable[Any]) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Wherever they are declared: on the field, or inside an optional or a list."""
    for each in annotations:
        if not isinstance(each, type):
            for attribute, (words, rules) in _CONSTRAINTS.items():
                if (bound := getattr(each, attribute, None)) is not None:
                    yield words.format(getattr(bound, "pattern", bound)), rules
            inner = [getattr(each, name, ()) for name in ("metadata", "__metadata__", "__args__")]
            yield from _constraints(part for parts in inner for part in parts)
            yield from _constraints([each.annotation] if hasattr(each, "annotation") else [])
