"""The raw fields and the batch behind a record's field."""

import copy
import string
from collections.abc import Iterator, Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from time import monotonic
from typing import Any

from workbench.engine.accounts import Account, Cells
from workbench.engine.explain.explanation import shown
from workbench.engine.explain.probing import PROBE_SECONDS
from workbench.engine.explain.rerunning import run_quietly
from workbench.engine.step_record import StepRecord
from workbench.records.preview_frames import as_fields

_REFUSED = object()
_ALPHABETS = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
_NEXT = str.maketrans("".join(_ALPHABETS), "".join(a[1:] + a[0] for a in _ALPHABETS))


def published_field(step: StepRecord, column: int, rows: Sequence[int]) -> Account:
    transform = step.inputs[0]
    records, drafts = step.frame, transform.frame
    assert records is not None
    assert drafts is not None
    assert step.column_origins
    name, labels = records.columns[column], records.index[list(rows)]
    fields = [field for _, field in step.column_origins[name] or ()]
    positions = drafts.index.get_indexer(labels).tolist()
    cells = [Cells(transform, drafts.columns.get_loc(field), positions) for field in fields]
    if fields == [name]:
        return Account("stored as the transform made it", cells, passed_on=True)
    values = " and ".join(f"{f} = {shown(drafts[f].iloc[positions[0]])}" for f in fields)
    if fields:
        made = "made from the key" if name == "esker_id" else "the URL template, filled in with"
        return Account(f"{made} {values}", cells)
    made = "the URL" if name == "esker_source_url" else "a digest of the URL and fetch time"
    return Account(f"{made} of the row's batch", [Cells(transform.inputs[0], None, list(labels))])


def transformed_field(step: StepRecord, column: int, rows: Sequence[int]) -> Account:
    fetch = step.inputs[0]
    drafts, raws = step.frame, fetch.frame
    assert drafts is not None
    assert raws is not None
    # Every step of a record pipeline works row by row, so an explanation holds one row.
    (label,) = drafts.index[list(rows)].tolist()
    raw = fetch.row(label)
    fields = as_fields(raw)
    found, how = _probe(step.value.pipeline, raw, drafts.columns[column])
    cells = [Cells(fetch, raws.columns.get_loc(f), [label]) for f in found if f in raws.columns]
    named = [f"{f} = {shown(fields[f]) if f in fields else 'absent'}" for f in found]
    listed = " and ".join(named[:4]) + (f" and {len(named) - 4:,} more" if named[4:] else "")
    said = f"made from raw {listed}" if found else "no raw field was seen to matter"
    return Account(f"{said}; {how}", cells or [Cells(fetch, None, [label])], exact=False)


def _probe(pipeline: Any, raw: Any, field: str) -> tuple[list[Any], str]:
    """The raw fields that move a record's field when they are changed, and how sure that is."""
    deadline, effects = monotonic() + PROBE_SECONDS, list[str]()

    def made(row: Any) -> Any:
        value, stopped = run_quietly("transform", lambda: pipeline.transform(copy.deepcopy(row)))
        effects.extend(stopped)
        return _REFUSED if value is None else repr(getattr(value, field))

    baseline = made(raw)
    if effects:
        return [], "the transform writes or connects, so it is not run again"
    if baseline is _REFUSED or made(raw) != baseline:
        return [], "the transform does not give the same value twice"
    how = "found by changing the raw row and transforming it again"
    found, refused = list[Any](), list[Any]()
    for name in as_fields(raw):
        ran = False
        for row in _rows_changed_in(raw, name):
            if monotonic() > deadline:
                return found, f"{how}, until the {PROBE_SECONDS:g} s for that ran out"
            if (value := made(row)) is not _REFUSED:
                ran = True
                if value != baseline:
                    found.append(name)
                    break
        if not ran:
            refused.append(name)
    if refused:
        how += f"; it refused every change to {', '.join(map(str, refused))}, which may matter too"
    return found or refused, how


def _rows_changed_in(raw: Any, name: Any) -> Iterator[Any]:
    if not isinstance(raw, Mapping):
        yield from _others(raw)
        return
    for other in _others(raw[name]):
        yield {**raw, name: other}
    yield {key: value for key, value in raw.items() if key != name}


def _others(value: Any) -> Iterator[Any]:
    """Values in the same format first, since a transform refuses most others."""
    if isinstance(value, bool):
        yield not value
    elif isinstance(value, int | float | Decimal):
        yield from (value + 1, value - 1, value * 1000 + 1000, value * -1000 - 1000, 0)
    elif isinstance(value, date):
        yield value + timedelta(days=400, hours=1)
    elif isinstance(value, str):
        yield value.translate(_NEXT) if value else "1"
        for at, letter in enumerate(value[:40]):
            yield value[:at] + letter.translate(_NEXT) + value[at + 1 :]
        yield from ("", "0", "999999", "-999999")
    elif isinstance(value, Mapping):
        yield from ({**value, key: other} for key in value for other in _others(value[key]))
    elif isinstance(value, list | tuple):
        yield value[:-1] if value else ["1"]
        for at, item in enumerate(value[:10]):
            yield from ([*value[:at], other, *value[at + 1 :]] for other in _others(item))
    yield from (1, "1", "2000-01-01") if value is None else (None,)
