"""A trace as a run's record keeps it."""

from dataclasses import replace
from pathlib import Path

from workbench.engine.params.nearby_secrets import secrets_around
from workbench.engine.run.kept_values import Held
from workbench.engine.trace.step_record import OnDemand, StepRecord
from workbench.engine.trace.tree import Trace
from workbench.io.secrets import also_masking
from workbench.journal.evidence import add_variables
from workbench.journal.keeper import keep_table
from workbench.journal.layout import Level


def save(trace: Trace, path: Path, level: Level) -> None:
    errors = [step.error for step in trace if step.error]
    kept = _Copy(trace, whole=level == "all").of(trace)
    add_variables(kept)
    with also_masking(set().union(*map(secrets_around, [*errors, None]))):
        kept.save(path)


class _Copy:
    """New records. Unless `whole`, only sources and what failed steps read keep their tables."""

    def __init__(self, trace: Trace, *, whole: bool) -> None:
        self.whole, self.copies = whole, dict[StepRecord, StepRecord]()
        self.read = {
            given.shown_step for step in trace.walk() if step.error for given in step.inputs
        }

    def of(self, trace: Trace) -> Trace:
        copied = Trace(trace.overview, (), trace.budget)
        for step in trace:
            inner = step.report.inner_trace and self.of(step.report.inner_trace)
            inputs = tuple(self.copies.get(given, given) for given in step.inputs)
            report = replace(step.report, messages=[*step.report.messages])
            self.copies[step] = copy = replace(step, inputs=inputs, report=report)
            if not self.whole:
                self._thin(step, copy)
            copied.append(copy)
            if inner:
                copy.nest(inner)
        copied.files, copied.cancelled = trace.files, trace.cancelled
        copied.result_step = trace.result_step and self.copies.get(trace.result_step)
        return copied

    def _thin(self, step: StepRecord, copy: StepRecord) -> None:
        # Links, marks and the rows of findings lead into tables that are gone.
        copy.on_demand = OnDemand(row=step.on_demand.row, details=step.on_demand.details)
        copy.report.provenance = [replace(p, lines=None, table=None) for p in step.provenance]
        if step.kind == "check" or not (step.shape and step.snapshot):
            return
        if step in self.read or (step.kind == "source" and not step.inputs):
            if (
                held := Held(step.snapshot.value, outlives=True)
            ).rows_in_all and not step.on_demand.row:
                keep_table(copy, held, step.snapshot._to_frame)
            return
        copy.snapshot, copy.on_demand = None, OnDemand(details=step.on_demand.details)
        copy.report.rows_left_out = step.shape[0]
        found = [*step.report.findings, *step.noticed]
        copy.report.findings = [replace(each, rows=None, input=None) for each in found]
