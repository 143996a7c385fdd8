"""A trace as a run's record keeps it."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from workbench.engine.params.nearby_secrets import secrets_around
from workbench.engine.run.kept_values import Held
from workbench.engine.run.tracer import copy_of
from workbench.engine.trace.step_record import OnDemand, StepRecord
from workbench.engine.trace.tree import Trace
from workbench.io.secrets import also_masking
from workbench.journal.evidence import add_variables
from workbench.journal.keeper import keep_table
from workbench.journal.layout import Level


def save(trace: Trace, path: Path, level: Level) -> None:
    errors = [step.error for step in trace if step.error]
    read = {given.shown_step for step in trace.walk() if step.error for given in step.inputs}
    adjust = (lambda step, copy: None) if level == "all" else partial(_thin, read)
    kept = copy_of(trace, trace.budget, {}, adjust)
    add_variables(kept)
    with also_masking(set().union(*map(secrets_around, [*errors, None]))):
        kept.save(path)


def _thin(read: set[StepRecord], step: StepRecord, copy: StepRecord) -> None:
    """Only sources keep their tables, and the steps that a failed one has `read`."""
    # Links, marks and the rows of findings lead into tables that are gone.
    copy.on_demand = OnDemand(row=step.on_demand.row, details=step.on_demand.details)
    copy.report.provenance = [replace(p, lines=None, table=None) for p in step.provenance]
    if step.kind == "check" or not (step.shape and step.snapshot):
        return
    if step in read or (step.kind == "source" and not step.inputs):
        held = Held(step.snapshot.value, outlives=True)
        if held.rows_in_all and not step.on_demand.row:
            keep_table(copy, held, step.snapshot._to_frame)
        return
    copy.snapshot, copy.on_demand = None, OnDemand(details=step.on_demand.details)
    copy.report.rows_left_out = step.shape[0]
    found = [*step.report.findings, *step.noticed]
    copy.report.findings = [replace(each, rows=None, input=None) for each in found]
