"""One trace as a view shows it, and the answers to the browser's questions about it."""

from collections.abc import Iterable
from typing import Any

from workbench.engine.plan import Plan
from workbench.engine.trace import Trace
from workbench.widgets import rail
from workbench.widgets.panels import Extras, Panel


class Screen:
    """Replaced whole, so that a request never reads half of one run and half of the next."""

    def __init__(
        self,
        plan: Plan,
        trace: Trace | None,
        panels: Iterable[Panel],
        extras: Extras,
        *,
        pinned: Trace | None,
        inside: str | None,
    ) -> None:
        """`inside` is the step that wraps this plan, where it is not the view's own."""
        self.plan, self.trace, self.extras, self.inside = plan, trace, extras, inside
        self.panels = {panel.name: panel for panel in panels}
        self._comparison = trace.compare(pinned) if trace and pinned else None

    def badges(self, step: str) -> list[tuple[str, str]]:
        if self.extras.against and self._comparison is not None:
            return rail.differences(self._comparison, step)
        return rail.badges(self.trace[step]) if self.trace else []

    def first_difference(self) -> dict[str, Any] | None:
        if self._comparison is None:
            return None
        return rail.first_difference(self._comparison, self.plan)

    def state(self, step: str) -> dict[str, Any]:
        return {
            "comparing": self.extras.against is not None,
            "traced": self.trace is not None,
            **rail.header(self.plan, self.trace),
            "steps": rail.entries(self.plan, self.trace),
            "panels": [{"name": name, "title": each.title} for name, each in self.panels.items()],
            "firstPaint": {"step": step, "data": self.panels["data"].first_paint(step)},
        }
