"""Writing a trace to its file."""

from dataclasses import fields, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.engine.codec.parts import Parts
from workbench.engine.context import Report
from workbench.engine.links import Deferred
from workbench.engine.outcomes.failure import Failure
from workbench.engine.plan.captions import Argument
from workbench.engine.snapshots import Snapshot
from workbench.engine.tables.adapter import is_table
from workbench.engine.trace.file.archive import MAX_DEPTH, TraceFileError, too_large, writing
from workbench.engine.trace.file.layout import (
    NOT_PLAIN,
    NOT_SAVED,
    Description,
    StoredSnapshot,
    StoredStep,
    StoredTrace,
)
from workbench.engine.trace.file.values import TraceEncoder
from workbench.engine.trace.step_record import OnDemand, StepRecord

if TYPE_CHECKING:
    from workbench.engine.trace.tree import Trace


def save(trace: "Trace", path: str | PathLike[str]) -> None:
    with writing(Path(path).expanduser()) as (parts, described):
        described |= _Saving(trace, parts).description().model_dump()


class _Saving:
    def __init__(self, trace: "Trace", parts: Parts) -> None:
        self.trace, self.encoder = trace, TraceEncoder(parts)
        self.numbers = {step: number for number, step in enumerate(_in_order(trace))}
        self.snapshots: dict[Snapshot, int] = {}
        self.stored: list[StoredSnapshot] = []

    def description(self) -> Description:
        steps = list(map(self._step, self.numbers))
        return Description(trace=self._trace(self.trace), steps=steps, snapshots=self.stored)

    def _trace(self, trace: "Trace") -> StoredTrace:
        arguments = list(map(_as_typed, trace.overview.arguments))
        return StoredTrace(
            overview=self.encoder.record(replace(trace.overview, call=None, arguments=arguments)),
            call=self._snapshot(trace.overview.call, is_input=True),
            steps=[self.numbers[step] for step in trace],
            result=self.numbers[trace.result_step] if trace.result_step else None,
            files=self.encoder.record(trace.files),
            cancelled=trace.cancelled,
            unfinished=trace.unfinished,
        )

    def _step(self, step: StepRecord) -> StoredStep:
        encoder, inner = self.encoder, step.report.inner_trace
        report = _fields_of(step.report, Report, ("inner_trace", "settings"))
        asked = (each.name for each in fields(OnDemand) if getattr(step.on_demand, each.name))
        return StoredStep(
            inputs=[self.numbers[given] for given in step.inputs],
            snapshot=self._snapshot(step.snapshot, is_input=not step.inputs),
            inner=self._trace(inner) if inner else None,
            failure=encoder.record(step.failure),
            record={
                n: encoder.record(v) for n, v in _fields_of(step, StepRecord, NOT_PLAIN).items()
            },
            report={name: encoder.record(value) for name, value in report.items()}
            # Masking them again would change their digests.
            | {"settings": encoder.cell(step.report.settings)},
            on_demand={name: self._on_demand(step, name) for name in asked},
        )

    def _on_demand(self, step: StepRecord, name: str) -> Any:
        try:
            found = _worked_out(step, name)
        except (TraceFileError, MemoryError):
            raise
        except Exception as error:  # A user's hook may fail, and does so again in the loaded trace.
            return {"raised": self.encoder.record(Failure.of(error))}
        return (
            self.encoder.value(found, exact=True) if name == "row" else self.encoder.record(found)
        )

    def _snapshot(self, snapshot: Snapshot | None, *, is_input: bool) -> int | None:
        if snapshot is None or snapshot in self.snapshots:
            return self.snapshots[snapshot] if snapshot else None
        encoder, table, value = self.encoder, snapshot.table, snapshot.value
        losses = encoder.losses
        # A fixture needs its input as it was, whatever table shows it.
        is_shown = table is not None and (snapshot.has_own_table or is_table(value))
        by_table = value is table or (
            is_shown and not is_input and not isinstance(value, pd.Series)
        )
        stored_table = None if table is None else encoder.value(table, exact=True)[1]
        stored_value = None if by_table and table is not None else encoder.value(value, exact=True)
        is_whole = encoder.losses == losses and not (is_input and snapshot.as_lazy)
        self.snapshots[snapshot] = len(self.stored)
        self.stored.append(
            StoredSnapshot(
                value=stored_value,
                table=stored_table,
                rows=None if table is None else len(table),
                has_own_table=snapshot.has_own_table,
                is_exact=snapshot.is_exact and is_whole,
            )
        )
        return self.snapshots[snapshot]


def _as_typed(argument: Argument) -> Argument:
    """A control for text shows an object, such as a window of partitions, as it would be typed."""
    if argument.kind != "text":
        return argument
    value, suggested = (None if v is None else str(v) for v in (argument.value, argument.suggested))
    return replace(argument, value=value, suggested=suggested)


def _fields_of(held: object, cls: Any, but: tuple[str, ...]) -> dict[str, Any]:
    names = (each.name for each in fields(cls))
    return {name: getattr(held, name) for name in names if name not in (*but, *NOT_SAVED)}


def _worked_out(step: StepRecord, name: str) -> Any:
    match name:
        case "links" if step.links.inferred:
            return None
        case "links":
            return [
                (list(each.columns), each.links) if isinstance(each, Deferred) else each
                for each in step.links.stated
            ]
        case "findings":
            return list(step.noticed)
        case "row":
            assert step.on_demand.row
            return list(map(step.on_demand.row, step.table.index))
    return getattr(step, name)


def _in_order(trace: "Trace") -> list[StepRecord]:
    """With the steps that it reads from the trace around it, if it is an inner one."""
    # Depth first, which keeps the order of the run: spilled tables are then read back only once.
    depths: dict[StepRecord, int] = {}
    pending = _steps_of(trace)[::-1]
    while pending:
        step = pending[-1]
        inner = _steps_of(step.report.inner_trace)
        if due := [each for each in (*step.inputs, *inner) if each not in depths]:
            pending += reversed(due)
            continue
        depths[pending.pop()] = 1 + max((depths[each] for each in inner), default=0)
        if depths[step] > MAX_DEPTH:
            raise too_large(f"its steps are nested more than {MAX_DEPTH} deep")
    return list(depths)


def _steps_of(trace: "Trace | None") -> list[StepRecord]:
    return [*trace, *filter(None, [trace.result_step])] if trace else []
