"""A record pipeline's three steps in a preview. They call what a real run calls."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from enum import Enum
from functools import cached_property, lru_cache
from itertools import islice
from typing import Any, Self

import pandas as pd

from workbench.engine import context
from workbench.engine.codec.drained import Drained
from workbench.engine.outcomes.events import Event
from workbench.engine.outcomes.findings import Finding
from workbench.engine.outcomes.row_errors import RowError, by_cause
from workbench.engine.outcomes.source_rows import is_quarantining, note_empty_shards, note_rejected
from workbench.engine.params.working_copy import working_copy
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.wording import count
from workbench.io.secrets import mask_url
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.define.model import EskerModel
from workbench.records.preview.frames import as_fields, frame_of
from workbench.records.preview.watched_row import EVERY_FIELD, WatchedRow
from workbench.records.runs.batches import (
    Transformed,
    publish_batch,
    records_frame,
    transform_batch,
)
from workbench.records.runs.quarantine import copying, quarantine_entry
from workbench.records.sources import EskerSource, Fetched, fetch_rows
from workbench.records.sources.fetched import FetchedFromSheet, SheetPlace

_ROWS_PER_BATCH = 1000
_STOPPED = "Stopped at the limit of"

Envelope = dict[str, Any]
"""A `Fetched` as plain data, which a fixture can store."""


def fetch(
    source: type[EskerSource], limit: int | None, *, strict: bool = False
) -> Iterator[Envelope]:
    batches: dict[tuple[str, datetime], list[int]] = defaultdict(list)
    fetched, empty = 0, list[Any]()
    places: dict[int, SheetPlace] = {}
    own, public = working_copy(source()), lru_cache(1)(mask_url)
    with closing(fetch_rows(own if strict else own._replacing_nothing(), empty)) as rows:
        for row in islice(rows, limit):
            url = public(row.source_url)
            batches[url, row.fetched_at].append(fetched)
            if isinstance(row, FetchedFromSheet) and row.place:
                places[fetched] = row.place
            fetched += 1
            if fetched % 100 == 0:
                context.progress(fetched / limit if limit else None, count(fetched, "row"))
            yield {"raw": row.raw, "source_url": url, "fetched_at": row.fetched_at}
    note_empty_shards(len(empty))
    for (url, time), positions in batches.items():
        when = time if time.tzinfo else time.replace(tzinfo=UTC)
        found = context.Provenance(url, fetched_at=when, rows=positions)
        context.report_provenance(
            _in_sheet(found, {n: places[n] for n in positions if n in places})
        )
    if fetched == limit:
        context.log(f"{_STOPPED} {count(fetched, 'row')}.")
    elif not fetched:
        context.report_finding(Finding("warning", "The source gave no rows."))


def _in_sheet(found: context.Provenance, places: dict[int, SheetPlace]) -> context.Provenance:
    if len(sheets := {place.sheet for place in places.values()}) != 1:
        return found
    lines = pd.Series([place.line for place in places.values()], list(places))
    fields = pd.DataFrame([place.fields for place in places.values()], list(places), dtype="int16")
    return replace(found, sheet=sheets.pop(), lines=lines, fields=fields)


def is_cut_short(fetched: StepRecord) -> bool:
    return any(event.message.startswith(_STOPPED) for event in fetched.report.messages)


def first_rows(limit: int | None, earlier: StepRecord) -> tuple[Drained, context.Report] | None:
    """What `fetch` would give and say, if a fetch under another limit holds all those rows."""
    assert earlier.snapshot
    rows, report = earlier.snapshot.value, earlier.report
    if limit is None or limit > len(rows):
        return None if is_cut_short(earlier) else (rows, report)
    kept = (replace(p, rows=[n for n in p.rows or () if n < limit]) for p in report.provenance)
    messages = [event for event in report.messages if not event.message.startswith(_STOPPED)]
    messages.append(Event("message", earlier.name, f"{_STOPPED} {count(limit, 'row')}."))
    provenance = [each for each in kept if each.rows]
    return Drained(rows[:limit]), replace(report, provenance=provenance, messages=messages)


def raw_frame(envelopes: Sequence[Envelope]) -> pd.DataFrame:
    return frame_of([as_fields(each["raw"]) for each in envelopes], range(len(envelopes)))


@dataclass(frozen=True)
class Drafts:
    """What the transform made of every fetched row."""

    pipeline: BasePipeline
    batches: list[Transformed]
    errors: list[RowError]
    raw_fields: dict[Any, int]
    """How many rows have each raw field."""
    asked: list[frozenset[Any]]
    """For each fetched row, the raw fields that the transform asked it for."""
    originals: list[Fetched] = field(default_factory=list)
    """Where bad rows are quarantined: every row as it arrived."""

    @cached_property
    def read(self) -> set[Any]:
        return set().union(*set(self.asked))

    def __deepcopy__(self, memo: Any) -> Self:
        # Records are frozen, and copying a model is slower than making it.
        return self

    def record(self, row: int) -> EskerModel:
        batch = self.batches[row // _ROWS_PER_BATCH]
        return batch.records[batch.rows.index(row)]

    def frame(self) -> pd.DataFrame:
        rows = [row for batch in self.batches for row in batch.rows]
        records = [_plain(record) for batch in self.batches for record in batch.records]
        return frame_of(records, rows, list(self.pipeline.SCHEMA.model_fields))


def transform(
    pipeline_class: type[BasePipeline], envelopes: Iterable[Envelope], *, strict: bool
) -> Drafts:
    drafts = Drafts(working_copy(pipeline_class()), [], [], defaultdict(int), [])
    remaining, done = iter(envelopes), 0
    shared: dict[frozenset[Any], frozenset[Any]] = {}
    while batch := list(islice(remaining, _ROWS_PER_BATCH)):
        context.progress(None, count(done, "row"))
        for name in (name for each in batch for name in as_fields(each["raw"])):
            drafts.raw_fields[name] += 1
        if is_quarantining():
            list(copying((Fetched(**each) for each in batch), drafts.originals))
        raws: list[Any] = [
            WatchedRow(e["raw"]) if type(e["raw"]) is dict else e["raw"] for e in batch
        ]
        fetched = [
            Fetched(raw, each["source_url"], each["fetched_at"])
            for each, raw in zip(batch, raws, strict=True)
        ]
        drafts.batches.append(transform_batch(drafts.pipeline, fetched, done, strict=strict))
        asked = [getattr(raw, "asked", [EVERY_FIELD]) for raw in raws]
        drafts.asked.extend(shared.setdefault(keys, keys) for keys in map(frozenset, asked))
        drafts.errors.extend(_blame(e, asked[e.row - done]) for e in drafts.batches[-1].errors)
        done += len(batch)
    _report(drafts.errors)
    return drafts


def publish(drafts: Drafts, *, strict: bool) -> pd.DataFrame:
    batches = drafts.batches or [transform_batch(drafts.pipeline, [], 0)]
    published = [publish_batch(drafts.pipeline, batch, strict=strict) for batch in batches]
    _report(errors := [error for batch in published for error in batch.errors])
    errors = sorted(drafts.errors + errors, key=lambda error: error.row)
    note_rejected(quarantine_entry(error, drafts.originals[error.row]) for error in errors)
    frame = records_frame(published)
    repeats = frame.index[frame["esker_id"].duplicated()]
    if len(repeats):
        message = f"{count(len(repeats), 'record')} with the key of an earlier one; all are kept."
        first = int(repeats[0])
        context.report_finding(Finding("warning", message, "esker_id", first, first + 1))
    return frame


def _plain(value: Any) -> Any:
    if hasattr(type(value), "model_fields"):
        value = dict(value)
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return value.value if isinstance(value, Enum) else value


def _blame(error: RowError, asked: list[Any]) -> RowError:
    """A plain exception most likely concerns the field last read. Validation comes after all."""
    if error.raw_field or not all(map(error.raised, error.problems)):
        return error
    if not asked or asked[-1] is EVERY_FIELD:
        return error
    return replace(error, raw_field=str(asked[-1]))


def _report(errors: list[RowError]) -> None:
    if step := context.current():
        step.report.row_errors += errors
    for cause in by_cause(errors):
        first = cause.rows[0]
        message = f"{count(len(cause.rows), 'row')} rejected: {cause.text}"
        context.report_finding(Finding("error", message, cause.field, first, first + 1))
