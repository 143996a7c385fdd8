"""The nesting of steps: a helper's call or a loop holds a trace of its own."""

from time import perf_counter
from typing import NamedTuple

from workbench.engine.plan.captions import Overview
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.stepping.syntax.sites import SourceFile


class Effort(NamedTuple):
    steps: int = 0
    operations: int = 0
    cells: int = 0
    """Those that recording copies or compares, as it must for arrays and for a write to a cell."""

    def plus(self, more: "Effort") -> "Effort":
        return Effort(*map(sum, zip(self, more, strict=True)))


class Scope:
    """Its record joins the trace around it when it closes, and only if it holds steps."""

    def __init__(
        self,
        trace: Trace,
        limit: Effort,
        parent: "Scope | None" = None,
        record: StepRecord | None = None,
    ) -> None:
        self.trace, self.limit, self.parent, self.record = trace, limit, parent, record
        self.file: SourceFile | None = None
        self.is_open, self.is_listed = True, False
        self._began = perf_counter()

    def inner(self, record: StepRecord, file: SourceFile, limit: Effort | None = None) -> "Scope":
        limit = Effort(*map(min, self.limit, limit or self.limit))
        scope = Scope(Trace(Overview(record.name), (), self.trace.budget), limit, self, record)
        scope.file = file
        return scope

    def nearest_open(self) -> "Scope":
        scope = self
        while not scope.is_open and scope.parent:
            scope = scope.parent
        return scope

    def add(self, record: StepRecord, file: SourceFile | None) -> StepRecord:
        if file:
            self.trace.files.setdefault(file.name, file.masked)
        return self.trace.append(record)

    def close(self, result: StepRecord | None = None) -> StepRecord | None:
        """Its record, if it has one now."""
        self.is_open = False
        record, steps = self.record, self.trace.steps
        if not (record and self.parent and steps):
            return None
        inside = set(self.trace.walk())
        read = (given for step in steps for given in step.inputs if given not in inside)
        record.inputs = tuple(dict.fromkeys(read))
        if result in inside and result:
            self.trace.result_step, record.snapshot = result, result.snapshot
        if not self.is_listed:
            self.is_listed, record.seconds = True, perf_counter() - self._began
            record.nest(self.trace)
            self.parent.nearest_open().add(record, self.file)
        return record

    def fail(self, error: Exception) -> None:
        """A step inside raised, and nothing caught it."""
        if self.record and self.parent:
            self.close()
            self.record.status, self.record.error = "failed", error
            self.parent.fail(error)
