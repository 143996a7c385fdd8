"""Widening a padded run where a gap outlasts the padding, and cutting it back to its range."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd

from workbench.engine import context
from workbench.engine.plan import Plan, Step
from workbench.engine.run.real_run import run
from workbench.timeseries.plan.padding import Padding, Shortfall, marked, shortfall_of
from workbench.timeseries.scope import RunScope, Span, cut
from workbench.timeseries.silence import silenced
from workbench.timeseries.sources.base import DataSource


@dataclass(frozen=True)
class Widening:
    padding: Padding
    scope: RunScope
    sources: Sequence[DataSource]
    steps: Callable[[Padding], Sequence[Step]]
    """The steps so far, with another padding."""

    def whole(self, frame: pd.DataFrame) -> pd.DataFrame:
        """The frame, made again with more padding if it needs that."""
        if not shortfall_of(frame).directions:
            return frame
        padding, asked = self.padding, self.scope.span
        said: list[tuple[Step, context.Report]] = []
        with silenced(), self.scope.active():
            widest = padding.widest_margin(asked, self.sources)
            while (wider := padding.widened(shortfall_of(frame).directions, widest)) != padding:
                said.clear()
                steps = [
                    replace(step, function=partial(_heard, step, said)) if step.user_code else step
                    for step in self.steps(wider)
                ]
                plan = Plan(steps, name="the run with more padding", result=steps[-1].name)
                padding, frame = wider, run(plan)
        start, end = padding.fetched(asked)
        again = f" That called {' and '.join(step.name for step, _ in said)} again." if said else ""
        context.log(
            "The padding ended in a gap or past the data, so the steps ran again on "
            f"{start:%Y-%m-%d} to {end:%Y-%m-%d}. These rows come from that run.{again}"
        )
        for step, report in said:
            _repeat(step, report)
        return frame


def _heard(step: Step, said: list[tuple[Step, context.Report]], *inputs: Any) -> Any:
    with silenced() as report:
        said.append((step, report))
        return step.function(*inputs)


def _repeat(step: Step, report: context.Report) -> None:
    for event in report.messages:
        if event.level in ("warning", "error"):
            context.log(f"{step.name}, on the wider range: {event.message}", event.level)
    # What a source lacks in the padding is no finding.
    for finding in report.findings if step.kind == "transform" else ():
        context.report_finding(finding)


def settle(
    widening: Widening, needed: Span, make: Callable[..., pd.DataFrame], *inputs: Any
) -> pd.DataFrame:
    """A step's frame, right within `needed`, so that the user's code after it runs only once."""
    first, zone = make(*inputs), widening.scope.wall_clock
    whole = widening.whole(first)
    if whole is first or cut(whole, needed, zone).equals(cut(first, needed, zone)):
        return marked(first, Shortfall())
    loaded = widening.padding.fetched(widening.scope.span)
    return marked(cut(whole, loaded, zone), Shortfall(is_remade=True))


def trim(widening: Widening, frame: pd.DataFrame) -> pd.DataFrame:
    scope = widening.scope
    rows = cut(widening.whole(frame), scope.span, scope.wall_clock)
    rows = marked(rows, Shortfall())
    # pandas cannot concatenate days that have a `freq` where a midnight is repeated.
    return rows.set_axis(pd.DatetimeIndex(rows.index, freq=None))
