"""Real runs of a plan that leave a trace, with as much data in it as the run's record keeps."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import replace
from functools import partial
from typing import Any

from workbench.engine.codec.drained import Drained
from workbench.engine.context import StepContext
from workbench.engine.outcomes.events import Event
from workbench.engine.outcomes.row_errors import RowError
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.plan import Plan, Step
from workbench.engine.run.attempt import Call, Outcome
from workbench.engine.run.kept_values import MAX_BYTES, Held, HeldRows
from workbench.engine.run.passing_store import PassingStore
from workbench.engine.run.real_run import KEPT_BY
from workbench.engine.run.tracer import RecordedRun, Tracer, blank_trace, is_fetched
from workbench.engine.snapshots import Snapshot
from workbench.engine.tables.adapter import is_table
from workbench.engine.tables.copies import private_copy
from workbench.engine.trace.step_record import OnDemand, StepRecord
from workbench.engine.trace.tree import Trace
from workbench.errors import WorkbenchError
from workbench.io.context_variables import set_to
from workbench.journal.layout import Level

_WIDER = ", with more padding"
_FAILED_ROWS: ContextVar[list[tuple[RowError, Any]] | None] = ContextVar(
    "workbench_failed_rows", default=None
)


class NotKeptError(WorkbenchError, LookupError):
    """A past run's record lacks the data for what was asked of it."""


def note_failed_row(error: RowError, item: Any) -> None:
    """Say which item of a source's stream is about to end the run."""
    if (noted := _FAILED_ROWS.get()) is not None:
        noted.append((error, item))


def noting_failed_rows() -> AbstractContextManager[list[tuple[RowError, Any]]]:
    return set_to(_FAILED_ROWS, [])


class Keeper:
    """`trace` is that of the latest real run that started while it was `active`."""

    def __init__(self, level: Level, inputs: Mapping[str, Any] | None = None) -> None:
        """`inputs` are given in place of what the sources of those names would fetch."""
        self.level, self._inputs = level, inputs
        self.trace: Trace | None = None
        self._store: _FailureStore | None = None
        self._wider: Keeper | None = None

    def active(self) -> AbstractContextManager[object]:
        return set_to(KEPT_BY, self.run)

    def run(self, plan: Plan, **options: Any) -> Any:
        within = self._within if self._inputs is None else partial(_on_kept_inputs, self._inputs)
        plan = plan if self._inputs is None else on_inputs(plan, self._inputs)
        with set_to(KEPT_BY, within), noting_failed_rows() as failed_rows:
            if self.level == "all" or plan.always_recorded:
                return self._whole(plan, failed_rows, options)
            self._store = store = _FailureStore(plan, failed_rows, self.level != "none")
            self.trace = store.trace
            return store.run(**options)

    def _within(self, plan: Plan, **options: Any) -> Any:
        """A run that one of the steps starts. One of no form fetches again, more widely."""
        keeper = Keeper("none" if plan.form or self.level == "none" else "failures")
        self._wider = self._wider if plan.form else keeper
        return keeper.run(plan, **options)

    def _whole(self, plan: Plan, rows: list[tuple[RowError, Any]], options: dict[str, Any]) -> Any:
        recorder = RecordedRun(plan)
        self.trace = recorder.trace
        try:
            return recorder.run(**options)
        finally:
            _add_row_errors(recorder.trace, rows)

    def with_inputs(self) -> Trace | None:
        """The trace, with what its sources gave. For when it, or what came after it, has failed."""
        if self._store:
            self._store.fill_in()
            self._store = None
        if self.trace and self._wider and (wider := self._wider.with_inputs()):
            self._wider = None
            for step in filter(is_fetched, wider):
                caption = replace(step.caption, title=f"{step.label}{_WIDER}")
                self.trace.append(replace(step, name=f"{step.name}{_WIDER}", caption=caption))
        return self.trace


def _on_kept_inputs(inputs: Mapping[str, Any], plan: Plan, **options: Any) -> Any:
    wider = {name.removesuffix(_WIDER): v for name, v in inputs.items() if name.endswith(_WIDER)}
    return Keeper("none", {} if plan.form else wider).run(plan, **options)


def traced_on(plan: Plan, inputs: Mapping[str, Any]) -> Trace:
    """A trace in which no source runs, even in a run that one of its steps starts."""
    with set_to(KEPT_BY, partial(_on_kept_inputs, inputs)), noting_failed_rows() as failed_rows:
        traced = Tracer(on_inputs(plan, inputs)).record()
    _add_row_errors(traced, failed_rows)
    return traced


def _add_row_errors(traced: Trace, failed_rows: list[tuple[RowError, Any]]) -> None:
    for step in traced:
        step.report.row_errors += [error for error, _ in failed_rows] if step.error else []


def on_inputs(plan: Plan, inputs: Mapping[str, Any]) -> Plan:
    """The plan with no source in it that would fetch anything."""

    def given(name: str, *_: Any) -> Any:
        if name not in inputs:
            raise NotKeptError(f"The past run kept no input for {name!r}.")
        value = private_copy(inputs[name])
        return iter(value) if isinstance(value, Drained) else value

    def stand_in(step: Step) -> Step:
        if not is_fetched(step):
            return replace(step, retry=None)
        function = partial(given, step.name)
        return replace(step, function=function, retry=None, reuse_key=None, configured_by=None)

    return replace(plan, steps=list(map(stand_in, plan.steps)))


def keep_table(record: StepRecord, held: Held, to_frame: Any = None) -> None:
    record.snapshot, record.report.rows_left_out = held.snapshot(to_frame), None
    if held.rows_in_all is not None:
        note_part(
            record, f"It had {held.rows_in_all:,} rows, which is over {MAX_BYTES // 10**6} MB"
        )


def note_part(record: StepRecord, why: str) -> None:
    message = f'{why}, so only the first are kept. A run with `record="all"` keeps them all.'
    record.report.messages.append(Event("message", record.name, message, "warning"))


def keep_stream(
    record: StepRecord,
    step: Step,
    items: Drained,
    is_whole: bool,
    failed_rows: list[tuple[RowError, Any]],
) -> list[RowError]:
    """Give a source's record its items. Returns the row errors, by their places among those."""
    errors = []
    for error, item in failed_rows:
        if error.row >= len(items) and item is not None:
            said = f"The last row here is row {error.row:,} of the run, as its step left it."
            record.report.messages.append(Event("message", record.name, said, "warning"))
            items.append(item)
            errors.append(replace(error, row=len(items) - 1))
        elif error.row < len(items):
            errors.append(error)
    record.status, record.report.rows_left_out = "ok", None
    record.snapshot = Snapshot(items, step.display.to_frame)
    # The rows up to a bad one are enough to fail on it again. Any other failure needs them all.
    record.snapshot.is_exact = is_whole or bool(errors)
    record.on_demand = OnDemand(row=step.display.to_row and partial(step.display.to_row, items))
    if not is_whole and errors:
        said = "The run ended at a bad row, so later rows were not fetched, or are not kept."
        record.report.messages.append(Event("message", record.name, said))
    elif not is_whole:
        note_part(record, "There were more rows")
    return errors


class _FailureStore(PassingStore):
    """It also holds what the sources gave, and what each running step was given."""

    def __init__(self, plan: Plan, failed_rows: list[tuple[RowError, Any]], holds: bool) -> None:
        super().__init__(plan)
        self.trace, self.failed_rows, self.holds = blank_trace(plan), failed_rows, holds
        self.held: dict[str, Held] = {}
        self.streams: dict[str, HeldRows] = {}

    def context(self, step: Step, *given: Any) -> StepContext:
        running = super().context(step, *given)
        if not running.recording:
            self.trace[step.name].report = running.report
        return running

    def call(self, step: Step) -> Call:
        for name in step.inputs if self.holds else ():
            if name not in self.held and name not in self.streams:
                self.held[name] = Held(self.values[name])
        return super().call(step)

    def _pass_on(self, step: Step, value: Any) -> Any:
        if self.holds and isinstance(value, Iterator):
            self.streams[step.name] = HeldRows()
            value = self.streams[step.name].watching(value)
        elif self.holds and is_fetched(step):
            self.held[step.name] = Held(value, outlives=True)
        return super()._pass_on(step, value)

    def keep(self, step: Step, outcome: Outcome) -> None:
        record, value = self.trace[step.name], outcome.value
        record.seconds, record.error = outcome.seconds, outcome.error
        record.status = "failed" if outcome.error else "ok"
        if isinstance(value, ValidationResult):
            record.snapshot = Snapshot(value)
        elif is_table(value) and hasattr(value, "__len__"):
            record.report.rows_left_out = len(value)
        for name in () if outcome.error else step.inputs:
            if not is_fetched(self.plan.step(name)):
                self.held.pop(name, None)
        super().keep(step, outcome)

    def fill_in(self) -> None:
        failed = next((record for record in self.trace if record.error), None)
        for name, held in self.held.items():
            keep_table(self.trace[name], held, self.plan.step(name).display.to_frame)
        for name, stream in self.streams.items():
            record, items = self.trace[name], stream.items
            if stream.error and failed:
                # It surfaced in the step that was pulling on it.
                record.status, record.error = "failed", stream.error
                failed.status, failed.error = "skipped", None
                continue
            step = self.plan.step(name)
            errors = keep_stream(record, step, items, stream.is_whole, self.failed_rows)
            if failed:
                failed.report.row_errors += errors
