"""One trace from a run's record and the traces that it saved."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from workbench.assets.execution.tracing.steps import same_cells
from workbench.engine.context import Report
from workbench.engine.outcomes.events import Event
from workbench.engine.outcomes.failure import RecordedError
from workbench.engine.outcomes.findings import Finding
from workbench.engine.plan.captions import Argument, Capability, Caption, Overview
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.journal.layout import Entry, Head

Saved = Callable[[Entry], Trace | None]
"""Loads the trace that holds an entry's data, if there is one."""


def assembled(head: Head, entries: Sequence[Entry], saved: Saved) -> Trace:
    if head.form != "assets" and entries and (whole := saved(entries[0])):
        return whole
    windows = list({entry.window: None for entry in entries if entry.window})
    given = head.arguments | ({"window": windows[0]} if len(windows) == 1 else {})
    overview = Overview(
        head.name,
        head.form,
        arguments=[Argument(n, "text", v) for n, v in given.items() if isinstance(v, str)],
        capabilities=frozenset({Capability.GRAPH} if head.form == "assets" else ()),
    )
    assembly = _Assembly(Trace(overview), several=len(windows) > 1)
    for entry in entries:
        assembly.add(entry, saved(entry))
    trace = assembly.trace
    read = {name for entry in entries for name in entry.reads}
    last = [step for (name, _), step in assembly.made.items() if name not in read]
    trace.result_step = last[0] if len(last) == 1 else None
    trace.cancelled, trace.unfinished = head.status == "cancelled", head.status == "unfinished"
    return trace


class _Assembly:
    def __init__(self, trace: Trace, *, several: bool) -> None:
        self.trace, self.several = trace, several
        self.made: dict[tuple[str, str | None], StepRecord] = {}

    def add(self, entry: Entry, saved: Trace | None) -> None:
        own = saved.result_step if saved else None
        if saved is None or own is None:
            own = _without_data(entry)
            own.inputs = tuple(filter(None, (self._maker(name, entry) for name in entry.reads)))
            steps = [own]
        else:
            own.seconds = entry.seconds
            whole = (r for r in own.inputs if r.caption.partitions in ((), own.caption.partitions))
            makers = {read: maker for read in whole if (maker := self._merged(read, entry))}
            for step in saved.walk():
                step.inputs = tuple(makers.get(given, given) for given in step.inputs)
            steps = [step for step in saved if step not in makers]
            for read in (step for step in own.inputs if step in steps):
                read.name = f"{read.name}, as read"
                read.caption = replace(read.caption, title=f"{read.label}, as read")
        for step in steps:
            if self.several and entry.window:
                step.caption = replace(step.caption, title=step.label, group=entry.window)
                step.name = f"{step.name} [{entry.window}]"
            self.trace.append(step)
        self.made[entry.name, entry.window] = own

    def _maker(self, name: str, reader: Entry) -> StepRecord | None:
        return self.made.get((name, reader.window)) or self.made.get((name, None))

    def _merged(self, read: StepRecord, reader: Entry) -> StepRecord | None:
        """The step of this run that made an upstream, if what was read is what it made."""
        maker = self._maker(read.name, reader)
        if not (maker and maker.succeeded and read.shape):
            return None
        if maker.shape:
            return maker if same_cells(maker.table, read.table) else None
        if maker.report.rows_left_out != read.shape[0]:
            return None
        maker.snapshot, maker.report.rows_left_out = read.snapshot, None
        maker.caption = replace(maker.caption, settings=f"As {reader.name} read it")
        return maker


def _without_data(entry: Entry) -> StepRecord:
    report = Report(
        messages=[Event("message", entry.name, text, level) for level, text in entry.log],
        findings=[Finding(*found) for found in entry.findings],
        skipped_because=entry.skipped_because,
        rows_left_out=entry.rows if entry.status == "ok" else None,
    )
    source, _, key = entry.name.rpartition(".") if entry.kind == "asset" else ("", "", "")
    return StepRecord(
        entry.name,
        entry.kind,
        caption=Caption(key, (source or "Assets") if key else "Steps"),
        status="skipped" if entry.status == "cancelled" else entry.status,
        seconds=entry.seconds,
        error=RecordedError(entry.failure) if entry.failure else None,
        report=report,
    )
