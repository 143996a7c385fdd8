"""One trace as a view shows it, and the answers to the browser's questions about it."""

from collections.abc import Iterable
from typing import Any

from workbench.engine.plan import Plan
from workbench.engine.trace.comparison import Comparison
from workbench.engine.trace.tree import Trace
from workbench.export.source_excerpts import Excerpt, excerpts
from workbench.widgets.notebook.guard import guarded
from workbench.widgets.panels import PANELS, Panel, panels_for
from workbench.widgets.screen import rail
from workbench.widgets.shown_run import NO_PLAN, ShownRun


class Screen:
    """Replaced whole, so that a request never reads half of one run and half of the next."""

    def __init__(
        self, run: ShownRun, comparison: Comparison | None, more_panels: Iterable[Panel] = ()
    ) -> None:
        self.run, self.comparison = run, comparison
        self._more = list(more_panels)
        own = (kind(run) for kind in panels_for(run.whole, live=run.plan is not NO_PLAN))
        self.panels = {panel.name: panel for panel in (*own, *self._more)}
        self._wrapped_panels: dict[tuple[str, str], Panel] = {}

    def panel(self, name: str, within: str | None) -> Panel:
        """`within` is the step that wraps the pipeline in which the selected step lies."""
        kind = next((kind for kind in PANELS if kind.name == name and kind.per_pipeline), None)
        if kind is None or within is None:
            return self.panels[name]
        if (name, within) not in self._wrapped_panels:
            self._wrapped_panels[name, within] = kind(self.run.within(within))
        return self._wrapped_panels[name, within]

    def act_on(self, plan: Plan) -> None:
        """From now on, what writes or reads what is stored does so through this newer plan."""
        self.run.plan = guarded(plan, self.run.require_current)
        for (_, within), panel in self._wrapped_panels.items():
            panel.run.plan = self.run.within(within).plan

    def badges(self, step: str) -> list[tuple[str, str]]:
        if self.run.comparison is not None:
            return rail.differences(self.run.comparison, step)
        return rail.badges(self.run.whole[step])

    def first_difference(self) -> dict[str, Any] | None:
        return None if self.comparison is None else rail.first_difference(self.comparison)

    def source(self, owner: str) -> list[Excerpt]:
        """The code inside this step; under `""`, that of the run itself."""
        trace = self.run.whole[owner].report.inner_trace if owner else self.run.whole
        return excerpts(trace) if trace else []

    def pipelines(self) -> dict[str, dict[str, list[str]]]:
        """What there is to show of the run, under `""`, and inside each pipeline that it wraps."""
        whole, live = self.run.whole, self.run.plan is not NO_PLAN
        found = {"": {"panels": list(self.panels), "capabilities": _capabilities(self.run.whole)}}
        kept = [name for name, panel in self.panels.items() if not panel.per_pipeline]
        for step in whole.walk():
            if (inner := step.report.inner_trace) and inner.overview.capabilities:
                names = [kind.name for kind in panels_for(inner, live=live)]
                found[step.path] = {"panels": kept + names, "capabilities": _capabilities(inner)}
        return found

    def state(self, step: str) -> dict[str, Any]:
        pipelines = self.pipelines()
        offered = {name for pipeline in pipelines.values() for name in pipeline["panels"]}
        tabs = [(kind.name, kind.title) for kind in PANELS]
        tabs += [(panel.name, panel.title) for panel in self._more]
        return {
            "comparing": self.run.comparison is not None,
            "traced": self.run.has_run,
            **rail.header(self.run),
            "steps": rail.entries(self.run),
            "pipelines": pipelines,
            "panels": [{"name": name, "title": title} for name, title in tabs if name in offered],
            "firstPaint": {
                "step": step,
                "data": self.panels["data"].first_paint(step),
                "source": self.source(""),
            },
        }


def _capabilities(trace: Trace) -> list[str]:
    return sorted(map(str, trace.overview.capabilities))
