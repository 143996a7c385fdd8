"""The record of one run: every step's frame, error, messages and findings."""

from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.engine.blame import first_seen
from workbench.engine.debugging import debug_step
from workbench.engine.events import Event
from workbench.engine.findings import Finding
from workbench.engine.plan import Plan, Plannable
from workbench.engine.steps import TracedStep
from workbench.engine.summary import trace_html, trace_text

if TYPE_CHECKING:
    from workbench.engine.comparison import Comparison
    from workbench.engine.explain import Explanation
    from workbench.engine.lookahead import Lookaheads


class Trace:
    def __init__(
        self,
        plan: Plan,
        steps: list[TracedStep],
        *,
        cancelled: bool = False,
        unfinished: bool = False,
    ) -> None:
        self.plan, self.steps = plan, steps
        self.cancelled, self.unfinished = cancelled, unfinished
        self.pipeline: Plannable | Plan = plan
        """What was traced, so that a view can run it again."""
        self.arguments: dict[str, Any] = {}
        self._by_name = {step.name: step for step in steps}

    @property
    def ok(self) -> bool:
        """The run finished and no step raised. There may still be findings."""
        return not (self.cancelled or self.unfinished or any(step.error for step in self.steps))

    @property
    def result(self) -> pd.DataFrame | None:
        return self[self.plan.result].frame if self.plan.result else None

    @cached_property
    def findings(self) -> list[Finding]:
        return [
            self.locate(finding, step) for step in self.steps for finding in step.reported_findings
        ]

    @property
    def log(self) -> list[Event]:
        """What the steps logged or warned of, step by step."""
        return [event for step in self.steps for event in step.report.messages]

    def locate(self, finding: Finding, step: TracedStep) -> Finding:
        return replace(finding, step=step.name, first_seen=first_seen(finding, step))

    def explain(self, column: Hashable, row: Any, step: str | None = None) -> "Explanation":
        """Why a cell of the result, or of `step`, holds what it does. `row` is an index label."""
        from workbench.engine.explain import explain

        return explain(self, column, row, step)

    def lookahead(self) -> "Lookaheads":
        """The columns of the result that depend on rows later than their own."""
        from workbench.engine.lookahead import lookahead

        return lookahead(self)

    def compare(self, other: "Trace") -> "Comparison":
        """Each step's diff from `other`'s frame to this trace's, by name."""
        from workbench.engine.comparison import compare

        return compare(self, other)

    def debug(self, step: str | int | None = None) -> None:
        """Open the post-mortem debugger in a failed step's own frame: by default, the first's."""
        debug_step(self.steps, None if step is None else self[step])

    def __getitem__(self, name: str | int) -> TracedStep:
        if isinstance(name, int):
            return self.steps[name]
        return self._by_name[self.plan.step(name).name]

    def __contains__(self, name: object) -> bool:
        return name in self._by_name

    def __iter__(self) -> Iterator[TracedStep]:
        return iter(self.steps)

    def __repr__(self) -> str:
        return trace_text(self)

    def _repr_html_(self) -> str:
        return trace_html(self)
