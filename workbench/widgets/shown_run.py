"""The run that a view has on screen."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from workbench.engine.lookahead import Lookaheads
from workbench.engine.outcomes.findings import Finding
from workbench.engine.plan import Plan
from workbench.engine.run.tracer import blank_trace
from workbench.engine.trace.comparison import Comparison
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.past_runs import PastRun
from workbench.plots.timed_frame import TimedFrame
from workbench.widgets.notebook.guard import guarded

NO_PLAN = Plan([], unready="This trace has no pipeline to preview. Run its code again instead.")
"""Of a loaded trace and of a recorded cell, which a view cannot run."""


@dataclass(eq=False)
class ShownRun:
    """What every panel reads."""

    whole: Trace
    """Paths index this one. Until something has run, it holds the plan's steps, as not run."""
    trace: Trace
    """The same, or the trace of one pipeline that a step wraps."""
    plan: Plan
    """Only for what acts, or reads what is stored now. It may be newer than the trace."""
    has_run: bool
    comparison: Comparison | None = None
    """With the pinned run, while cells are marked against it."""
    lookaheads: dict[Trace, Lookaheads] = field(default_factory=dict)
    """Those that were last found, by pipeline."""
    located: dict[tuple[StepRecord, int], Finding] = field(default_factory=dict)
    """Findings with the step to blame, by their reporter and their number there."""
    timed_frames: dict[StepRecord, TimedFrame] = field(default_factory=dict)
    """Of the steps that were plotted last."""
    remedies: Callable[[Finding], Sequence[str]] | None = None
    """While the pipeline is being edited: the labels of the edits that would answer a finding."""
    require_current: Callable[[], None] = lambda: None
    """Raises while the notebook has replaced something that the plan still holds."""
    open_past_run: Callable[[PastRun], str] | None = None
    """Gives the id of a view of it."""

    @classmethod
    def of(cls, plan: Plan, trace: Trace | None, require_current: Callable[[], None]) -> "ShownRun":
        shown, plan = trace or _not_run(plan), guarded(plan, require_current)
        return cls(shown, shown, plan, trace is not None, require_current=require_current)

    def within(self, path: str) -> "ShownRun":
        """The same run, narrowed to the pipeline that this step wraps."""
        inner, wrapper = self.whole[path].report.inner_trace, self.plan.by_name.get(path)
        assert inner
        plan = wrapper.display.subplan() if wrapper and wrapper.display.subplan else NO_PLAN
        return replace(self, trace=inner, plan=guarded(plan, self.require_current), remedies=None)


def _not_run(plan: Plan) -> Trace:
    blank = blank_trace(plan)
    for step in plan.steps:
        if step.display.subplan:
            blank[step.name].nest(_not_run(step.display.subplan()))
    return blank
