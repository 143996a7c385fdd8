"""The record of a run, told as the three steps that a preview has."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from datetime import date, datetime
from functools import cached_property, partial
from time import perf_counter
from traceback import walk_tb
from typing import Any

import pandas as pd

from workbench.engine import context
from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.codec.drained import Drained
from workbench.engine.outcomes.findings import Finding
from workbench.engine.outcomes.row_errors import RowError
from workbench.engine.plan import Plan
from workbench.engine.run.kept_values import HeldRows, copied
from workbench.engine.run.tracer import blank_trace
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count
from workbench.journal.keeper import Keeper, keep_stream, noting_failed_rows
from workbench.journal.layout import Level
from workbench.journal.recorder import Recorder
from workbench.records.define.base_pipeline import BasePipeline
from workbench.records.runs.batches import Published, Transformed, records_frame
from workbench.records.runs.ledger import Ledger
from workbench.records.runs.rejections import as_envelope, summary
from workbench.records.sources import Fetched, fetch_rows

MOST_ROWS_HELD = 5000
"""A copy of every row would cost a long run its speed and its flat memory."""

Store = Callable[[Transformed, Callable[[int], Fetched]], Published]
"""Writes a batch. It is also given a way to get a row as it was fetched."""


class Recording:
    def __init__(
        self,
        pipeline: BasePipeline,
        strict: bool,
        level: Level,
        dates: str | date | None,
        cancel: CancelToken | None,
    ) -> None:
        self.pipeline, self.strict, self.level = pipeline, strict, level
        self.dates, self.cancel, self.ledger = dates, cancel, Ledger()
        arguments = {"dates": dates, "quarantine": not strict}
        self.recorder = Recorder(pipeline.DOMAIN_ID, "records", level, arguments)
        self.report = context.Report()
        self.first_error: RowError | None = None
        self._held, self._keeper = HeldRows(MOST_ROWS_HELD, _copy_of), Keeper("all")

    @contextmanager
    def open(self) -> Iterator[None]:
        def add_steps(error: Exception | None) -> None:
            with self.recorder.guarded():
                trace = self._trace(error, failed_rows, perf_counter() - began)
                self.recorder.add_trace(trace, error)

        began = perf_counter()
        with self.recorder, noting_failed_rows() as failed_rows:
            try:
                yield
            except Exception as error:
                if not isinstance(error, Cancelled):
                    add_steps(error)
                raise
            add_steps(None)

    def watching(self, rows: Iterator[Fetched]) -> Iterator[Fetched]:
        return rows if self.level == "none" else self._held.watching(rows)

    def write_whole(self, rows: Iterator[Fetched], store: Store) -> None:
        """Take one step after another, with every row in memory, in place of streaming them."""
        plan, transform = self._plan, self._plan.step("transform").function
        assert isinstance(transform, partial)
        functions: dict[str, Any] = {
            "fetch": partial(_envelopes, rows, context.report_provenance),
            "transform": partial(transform.func, lambda: self.pipeline, **transform.keywords),
            "records": partial(self._publish, store),
        }
        steps = [replace(plan.step(name), function=each) for name, each in functions.items()]
        running = context.current()
        assert running
        self._keeper.run(
            replace(plan, steps=steps), on_event=partial(_pass_on, running), cancel=self.cancel
        )

    @cached_property
    def _plan(self) -> Plan:
        plan: Plan = self.pipeline._plan_(preview=not self.strict, limit=None, dates=self.dates)
        return plan

    def _publish(self, store: Store, drafts: Any) -> pd.DataFrame:
        assert self._keeper.trace
        fetched, running = self._keeper.trace["fetch"].snapshot, context.current()
        assert fetched
        assert running
        batches = drafts.batches or [Transformed([], [], [], [])]
        published = [store(batch, lambda row: Fetched(**fetched.value[row])) for batch in batches]
        running.report.row_errors += [error for batch in published for error in batch.errors]
        return records_frame(published)

    def _trace(
        self, error: Exception | None, failed_rows: list[tuple[RowError, Any]], seconds: float
    ) -> Trace:
        trace = self._keeper.trace or self._streamed(error, failed_rows, seconds)
        last = trace["records"]
        last.report.messages += self.report.messages
        last.report.findings += [*self.report.findings, *self._findings()]
        return trace

    def _streamed(
        self, error: Exception | None, failed_rows: list[tuple[RowError, Any]], seconds: float
    ) -> Trace:
        steps = [self._plan.step(name) for name in ("fetch", "transform", "records")]
        trace, ledger = blank_trace(replace(self._plan, steps=steps)), self.ledger
        fetch, transform, records = trace
        if error and _arose_in(error, fetch_rows):
            fetch.status, fetch.error, fetch.seconds = "failed", error, seconds
            return trace
        fetch.status = "ok"
        if not failed_rows:
            fetch.report.rows_left_out = ledger.record_count + ledger.rejected_count
            for step in (transform, records):
                step.status, step.report.rows_left_out = "ok", ledger.record_count
        else:
            transform.status, transform.error = "failed", error
        # The three run as one, so the time is not theirs to share out.
        (transform if failed_rows else records).seconds = seconds
        if error and self.level != "none":
            items = Drained(_envelopes(self._held.items, fetch.provenance.append))
            errors = keep_stream(fetch, steps[0], items, self._held.is_whole, failed_rows)
            transform.report.row_errors += errors
        return trace

    def _findings(self) -> Iterator[Finding]:
        ledger, told = self.ledger, self._keeper.trace and self._keeper.trace["transform"].report
        if self.first_error and not (told and len(told.row_errors) == ledger.rejected_count):
            rows = count(ledger.rejected_count, "row")
            yield Finding("error", f"{rows} rejected. The first: {summary(self.first_error)}")
        if repeats := ledger.repeated_key_count():
            said = f"{count(repeats, 'record')} with the key of an earlier one; all are kept."
            yield Finding("warning", said, "esker_id")


def _copy_of(row: Fetched) -> Fetched:
    return Fetched(copied(row.raw), row.source_url, row.fetched_at)


def _envelopes(
    rows: Iterable[Fetched], tell: Callable[[context.Provenance], None]
) -> Iterator[Any]:
    batches: dict[tuple[str, datetime], list[int]] = defaultdict(list)
    for position, envelope in enumerate(map(as_envelope, rows)):
        batches[envelope["source_url"], envelope["fetched_at"]].append(position)
        yield envelope
    for (url, time), positions in batches.items():
        tell(context.Provenance(url, fetched_at=time, rows=positions))


def _pass_on(step: context.StepContext, event: Any) -> None:
    if event.kind in ("progress", "request", "message"):
        step.listener(event)


def _arose_in(error: Exception, function: Callable[..., Any]) -> bool:
    return any(frame.f_code is function.__code__ for frame, _ in walk_tb(error.__traceback__))
