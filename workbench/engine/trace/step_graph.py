"""A trace's tree of steps as one flat graph, with chosen steps unfolded into those inside them."""

from collections.abc import Collection, Iterator

from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace

_MOST_UNFOLDED = 40


class StepGraph:
    """Steps go by their paths in the trace. A folded step stands for all that lie inside it."""

    def __init__(self, trace: Trace, unfolded: Collection[str] = ()) -> None:
        self.trace, self._unfolded = trace, unfolded
        self.paths = {step: trace.path_of(step) for step in self._drawn(trace)}
        self.steps = {path: step for step, path in self.paths.items()}
        """Each after those that it reads."""
        self.inputs = {path: self._inputs(step) for path, step in self.steps.items()}

    def standing_for(self, record: StepRecord) -> str | None:
        """Its own path, or that of the folded step that it is in; `None` outside the trace."""
        around: StepRecord | None = record
        while around is not None and around not in self.paths:
            around = around.parent
        return None if around is None else self.paths[around]

    def is_unfolded(self, step: StepRecord) -> bool:
        return step.report.inner_trace is not None and self.trace.path_of(step) in self._unfolded

    def _drawn(self, trace: Trace) -> Iterator[StepRecord]:
        for step in trace:
            if step.report.inner_trace and self.is_unfolded(step):
                yield from self._drawn(step.report.inner_trace)
            yield step

    def _inputs(self, step: StepRecord) -> list[str]:
        given = list(step.inputs)
        if (inner := step.report.inner_trace) and inner.steps and self.is_unfolded(step):
            read_inside = {earlier for each in inner.walk() for earlier in each.inputs}
            given = [earlier for earlier in given if earlier not in read_inside]
            given.append(inner.result_step or inner.steps[-1])
        found = dict.fromkeys(map(self.standing_for, given))
        return [path for path in found if path and path != self.paths[step]]


def unfolded_at_first(trace: Trace) -> list[str]:
    """The helpers of plain code that is short enough to be seen whole. Loops stay folded."""
    found, pending, shown = [], list(trace), 0
    for step in pending:
        shown += 1
        if step.code and step.kind != "loop" and step.report.inner_trace:
            found.append(trace.path_of(step))
            pending += step.report.inner_trace
    return found if shown <= _MOST_UNFOLDED else []


def paths_around(trace: Trace, step: StepRecord) -> list[str]:
    """The steps that must be unfolded for this one to be seen."""
    if step.parent is None or step.parent is trace.parent:
        return []
    return [*paths_around(trace, step.parent), trace.path_of(step.parent)]


def pipeline_around(trace: Trace, step: StepRecord) -> Trace:
    """The trace of the wrapped pipeline that the step is in, or else the whole trace."""
    for path in reversed(paths_around(trace, step)):
        if (inner := trace[path].report.inner_trace) and inner.overview.capabilities:
            return inner
    return trace
