"""A traced run: the same steps as a real one, with every value kept and earlier work reused."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any, Unpack
from uuid import uuid4

import pandas as pd

from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.codec.drained import Drained
from workbench.engine.context import Report, StepContext, current, real_context, recording
from workbench.engine.outcomes.events import Event, Listener
from workbench.engine.params.input_files import fingerprint_files
from workbench.engine.params.keys import fingerprint
from workbench.engine.params.source_settings import Settings, settings_of
from workbench.engine.plan import Plan, Step
from workbench.engine.plan.captions import Capability
from workbench.engine.plan.lone_table import has_time_axis, zone_name
from workbench.engine.run.attempt import Call, Outcome, awaited, watched
from workbench.engine.run.log_capture import capturing
from workbench.engine.run.scheduler import RunOptions, Scheduler
from workbench.engine.snapshots import MEMORY_BUDGET, Budget, Snapshot
from workbench.engine.tables.cells import identical_frames
from workbench.engine.tables.copies import private_copy, share_unchanged, with_joined_names
from workbench.engine.trace.step_record import OnDemand, StepRecord
from workbench.engine.trace.tree import Trace
from workbench.io.secrets import mask


def blank_trace(plan: Plan) -> Trace:
    """A plan's steps as records of steps that have not run, which is how a view shows a plan."""
    blank = Trace(plan.overview)
    for step in plan.steps:
        blank.append(
            StepRecord(
                step.name,
                step.kind,
                inputs=tuple(blank[name] for name in step.inputs),
                on_demand=OnDemand(details=step.display.details),
                caption=replace(step.caption, timezone=step.caption.timezone or plan.timezone),
                status="skipped",
                user_code=step.user_code,
            )
        )
    blank.result_step = blank[plan.result] if plan.result else None
    return blank


class Tracer:
    def __init__(
        self,
        plan: Plan,
        earlier: Trace | None = None,
        memory_budget: int = MEMORY_BUDGET,
        *,
        keeps_print: bool = False,
    ) -> None:
        if earlier is not None and not isinstance(earlier, Trace):
            raise TypeError("`reuse` takes an earlier trace, such as `view.trace`.")
        self.plan, self.keeps_print = plan, keeps_print
        self.trace = blank_trace(plan)
        self.trace.budget = Budget(memory_budget)
        self.retried: dict[str, list[Event]] = {}
        usable = [step for step in earlier or () if step.succeeded and step.version]
        self.earlier_inside = {step.name: step.report.inner_trace for step in earlier or ()}
        self.earlier_by_name = {step.name: step for step in usable}
        self.earlier_by_key = {key: step for step in usable for key in step.reuse_keys}

    def also_reuse(self, steps: Iterable[StepRecord]) -> None:
        spare = {key: step for step in steps for key in step.reuse_keys}
        self.earlier_by_key = spare | self.earlier_by_key

    def so_far(self) -> Trace:
        """The steps that have ended. The others are copies, which stay as not run."""
        steps = [step if step.succeeded else replace(step) for step in self.trace]
        ended = Trace(self.trace.overview, steps, self.trace.budget)
        ended.unfinished = True
        ended.result_step = ended[self.plan.result] if self.plan.result else None
        return ended

    def record(self, **options: Unpack[RunOptions]) -> Trace:
        def listen(event: Event) -> None:
            if event.kind == "step_retrying" and event.step:
                self.retried.setdefault(event.step, []).append(event)
            if on_event := options.get("on_event"):
                on_event(event)

        try:
            with capturing():
                Scheduler(self.plan, self, **options | {"on_event": listen}).run()
        except Cancelled:
            self.trace.cancelled = True
        finally:
            self.earlier_by_name, self.earlier_by_key = {}, {}
            self.earlier_inside.clear()
        return _unwrapped(self.trace) if self.plan.open_ended else self.trace

    def context(self, step: Step, listener: Listener, token: CancelToken) -> StepContext:
        record = self.trace[step.name]
        # A stand-in takes what is said, since a cancelled step may go on saying it.
        running = replace(record, report=Report())
        return StepContext(
            step.name,
            listener,
            token,
            recording=True,
            keeps_print=self.keeps_print,
            shows_warnings=self.plan.open_ended,
            report=running.report,
            record=running,
            budget=self.trace.budget,
            earlier_inside=partial(self.earlier_inside.pop, step.name, None),
        )

    def reuse(self, step: Step) -> bool:
        record = self.trace[step.name]
        record.report.settings = _settings(step)
        record.reuse_keys = self._keys(step)
        found = self.earlier_by_key.get(record.reuse_keys[0]) if record.reuse_keys else None
        if found is None or found.snapshot is None:
            return self._reuse_part(step)
        messages = [replace(event, step=step.name) for event in found.report.messages]
        record.status, record.version = "reused", found.version
        record.report = replace(found.report, messages=messages, settings=record.report.settings)
        if inner := found.report.inner_trace:
            copies = dict(zip(found.inputs, record.inputs, strict=True))
            record.nest(copy_of(inner, self.trace.budget, copies, self._count))
        self._hold(step, found.snapshot)
        return True

    def _count(self, _: StepRecord, copy: StepRecord) -> None:
        if copy.snapshot:
            self.trace.budget.add(copy.snapshot, kept=not copy.inputs)

    def _reuse_part(self, step: Step) -> bool:
        record = self.trace[step.name]
        wider = self.earlier_by_key.get(record.reuse_keys[-1]) if record.reuse_keys else None
        if not (step.part and wider and (cut := step.part.cut_from(wider))):
            return False
        record.status, record.version = "reused", uuid4().hex
        record.report = replace(cut[1], settings=record.report.settings)
        self._hold(step, _snapshot(step, cut[0]))
        return True

    def call(self, step: Step) -> Call:
        inputs, columns = self._given(step)
        values = [snapshot.returned for snapshot in inputs]

        def call() -> Any:
            lent = [_lend(value, step.user_code) for value in values]
            value = awaited(step.function(*lent, *columns))
            if isinstance(value, Iterator):
                # Copied as they come, since a generator may yield one object again and again.
                items = watched(value)
                return Drained(map(private_copy, items) if step.user_code else items)
            if lazy := Snapshot.of_lazy(value, step.display.to_frame):
                return lazy
            is_data = step.user_code and step.kind != "check" and not self.plan.open_ended
            return _kept(value, inputs, values, lent) if is_data else value

        return call

    def keep(self, step: Step, outcome: Outcome) -> None:
        record = self.trace[step.name]
        outcome.report.settings = record.report.settings
        record.seconds, record.error, record.report = outcome.seconds, outcome.error, outcome.report
        record.report.messages[:0] = self.retried.get(step.name, [])
        if printed := outcome.report.printed.getvalue().rstrip():
            record.report.messages.append(Event("message", step.name, mask(printed)))
        if inner := outcome.report.inner_trace:
            record.nest(inner)
        if outcome.error:
            record.status = "failed"
            return
        record.status = "skipped" if outcome.report.skipped_because else "ok"
        record.version = self._version(record, outcome.value)
        self._hold(step, _snapshot(step, outcome.value))

    def _hold(self, step: Step, snapshot: Snapshot) -> None:
        record, display = self.trace[step.name], step.display
        kept = not step.inputs or step.name == self.plan.result
        record.snapshot = self.trace.budget.add(snapshot, kept=kept)
        if record.succeeded:
            record.on_demand = OnDemand(
                links=step.links,
                tallies=display.tallies and partial(_of_value, display.tallies, snapshot),
                marks=display.marks and partial(_marks, step, *self._given(step)),
                details=display.details,
                row=display.to_row and partial(_of_value, display.to_row, snapshot),
            )

    def _given(self, step: Step) -> tuple[list[Snapshot], list[pd.Index]]:
        inputs = [self.trace[name].snapshot or Snapshot(None) for name in step.inputs]
        return inputs, [self.trace[name].columns for name in step.columns_from]

    def _keys(self, step: Step) -> tuple[str, ...]:
        if step.reuse_key is None or (step.user_code and step.kind != "source"):
            return ()
        versions = [self.trace[name].version for name in step.inputs]
        # Read before the step runs, so that a file edited during the fetch is read again.
        files = None if step.configured_by is None else fingerprint_files(step.configured_by)
        try:
            settings = step.reuse_key()
        except Exception:  # A user's settings may be unreadable, which only rules out reuse.
            return ()
        names = [columns.tolist() for columns in self._given(step)[1]]
        whole = fingerprint([settings, files, versions, names])
        return (f"{whole} {step.part.extent}", whole) if step.part else (whole,)

    def _version(self, record: StepRecord, value: Any) -> str:
        if record.reuse_keys and record.kind != "source":
            return record.reuse_keys[0]
        # User code that gives the same frame again leaves the steps after it reusable.
        found = self.earlier_by_name.get(record.name)
        before = found.snapshot.value if found and found.snapshot else None
        frames = isinstance(before, pd.DataFrame) and isinstance(value, pd.DataFrame)
        return (
            found.version if found and frames and identical_frames(before, value) else uuid4().hex
        )


class RecordedRun(Tracer):
    """A real run, which warns and raises as one, and whose steps can read the records so far."""

    def run(self, **options: Unpack[RunOptions]) -> Any:
        Scheduler(self.plan, self, **options).run()
        return self.trace.result_step and self.trace.result_step.value

    def context(self, step: Step, listener: Listener, token: CancelToken) -> StepContext:
        running = real_context(step.name, listener, token)
        # Inside a traced step, the report is that step's, and must not take this one's inner steps.
        own = Report() if running.recording else running.report
        record = replace(self.trace[step.name], report=own)
        return replace(running, record=record, budget=self.trace.budget)

    def reuse(self, step: Step) -> bool:
        self.trace[step.name].report.settings = _settings(step)
        return False

    def keep(self, step: Step, outcome: Outcome) -> None:
        super().keep(step, outcome._replace(report=Report()) if recording() else outcome)
        if outcome.error:
            raise outcome.error


def _snapshot(step: Step, value: Any) -> Snapshot:
    if isinstance(value, Snapshot):
        return value
    return Snapshot(with_joined_names(value), step.display.to_frame)


def _settings(step: Step) -> Settings | None:
    try:
        return settings_of(step) if is_fetched(step) else None
    except Exception:  # A user's settings may be unreadable, which only rules out a fixture.
        return None


def is_fetched(step: Step | StepRecord) -> bool:
    """Whether its data comes from outside the plan, so that a replay must not run it."""
    return step.kind == "source" or (step.kind == "asset" and not step.inputs)


def _lend(value: Any, to_user_code: bool) -> Any:
    if isinstance(value, Drained):
        return map(private_copy, value) if to_user_code else iter(value)
    return private_copy(value) if to_user_code else value


def _kept(returned: Any, inputs: list[Snapshot], values: list[Any], lent: list[Any]) -> Any:
    """The first and last steps of the user's code then share the frames that the trace has."""
    running = current()
    inner = running.report.inner_trace if running else None
    copies = dict(zip(inputs, lent, strict=True))
    for step in inner or ():
        given = step.inputs[0].snapshot if step.kind == "source" and step.inputs else None
        if step.snapshot and given and given in copies:
            step.snapshot.trade(copies[given], given.value)
    # Let go of before the next copy is made.
    del copies, lent[:]
    kept = share_unchanged(returned, values)
    if inner and inner.result_step and inner.result_step.snapshot:
        inner.result_step.snapshot.trade(returned, kept)
    return kept


def _of_value(function: Any, snapshot: Snapshot, *more: Any) -> Any:
    return function(snapshot.value, *more)


def _marks(step: Step, inputs: list[Snapshot], columns: list[pd.Index]) -> pd.DataFrame:
    assert step.display.marks
    return step.display.marks(*(_lend(each.value, step.user_code) for each in inputs), *columns)


def copy_of(
    original: Trace,
    budget: Budget,
    copies: dict[StepRecord, StepRecord],
    adjust: Callable[[StepRecord, StepRecord], None] = lambda step, copy: None,
) -> Trace:
    """New records over the same tables, since a record belongs to one trace.

    `adjust` is given each record and its copy, before that is appended.
    """
    copied = Trace(original.overview, (), budget)
    for step in original:
        inner = step.report.inner_trace and copy_of(step.report.inner_trace, budget, copies, adjust)
        inputs = tuple(copies.get(given, given) for given in step.inputs)
        report = replace(step.report, messages=[*step.report.messages])
        copies[step] = copy = replace(step, inputs=inputs, report=report)
        adjust(step, copy)
        copied.append(copy)
        if inner:
            copy.nest(inner)
    copied.files, copied.cancelled = original.files, original.cancelled
    result = original.result_step
    copied.result_step = result and copies.get(result, result)
    return copied


def _unwrapped(outer: Trace) -> Trace:
    """The steps that an open-ended plan's one step appended, as the trace."""
    (whole,) = outer.steps
    inner, whole.report.inner_trace = whole.report.inner_trace, None
    if inner is None or not inner.steps:
        return outer
    unwrapped = Trace(outer.overview, inner.steps, inner.budget)
    unwrapped.files, unwrapped.result_step = inner.files, inner.result_step
    if inner.result_step and inner.result_step.snapshot:
        inner.budget.add(inner.result_step.snapshot, kept=True)
    if whole.error and all(step.error is not whole.error for step in inner):
        unwrapped.append(whole)
    else:
        last = inner.steps[-1]
        last.report.messages += [replace(said, step=last.name) for said in whole.report.messages]
    return with_time_axis(unwrapped)


def with_time_axis(ended: Trace) -> Trace:
    """Of plain code, only the result can tell that it is a time series."""
    if ended.result_step and has_time_axis(index := ended.result_step.table.index):
        capabilities = ended.overview.capabilities | {Capability.TIME_INDEX}
        zone = ended.overview.timezone or zone_name(index.tz)
        ended.overview = replace(ended.overview, capabilities=capabilities, timezone=zone)
    return ended
