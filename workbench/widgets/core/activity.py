"""A run in the background, and its progress."""

import threading
from typing import Any, Literal

from workbench.engine.outcomes.events import Event
from workbench.engine.plan import Plan
from workbench.widgets.core.task import Task

Purpose = Literal["preview", "refetch", "write"]

_STATUS = {
    "step_started": "running",
    "step_finished": "ok",
    "step_reused": "reused",
    "step_failed": "failed",
    "step_skipped": "skipped",
}


class Activity(Task):
    """Listens to a run's events, and keeps a digest of them for the header and the rail."""

    def __init__(self, plan: Plan, purpose: Purpose = "preview") -> None:
        super().__init__(in_place=plan.form == "code")
        self.plan, self.purpose = plan, purpose
        self._lock = threading.Lock()
        self._statuses: dict[str, str] = {}
        self._fractions: dict[str, float] = {}
        self._message = ""
        self._overall: float | None = None

    def listen(self, event: Event) -> None:
        if event.step is None:
            if event.kind == "progress":
                self._overall, self._message = event.fraction, event.message or self._message
            return
        # An action's steps need not be those of the preview.
        step = self.plan.by_name.get(event.step)
        title = step.label if step else event.step
        title += f" at {event.partition}" if event.partition else ""
        with self._lock:
            if event.kind in _STATUS:
                self._statuses[event.step] = _STATUS[event.kind]
                if event.partition and self._overall is None:
                    self._overall = 0.0
                self._fractions[event.step] = float(event.kind != "step_started")
            elif event.fraction is not None:
                self._fractions[event.step] = min(max(float(event.fraction), 0.0), 1.0)
            if event.kind == "step_started" or (event.message and event.kind != "request"):
                said = event.message.partition("\n")[0]
                self._message = f"{title}: {said}" if said else f"Running {title}"

    def digest(self) -> dict[str, Any]:
        with self._lock:
            of_steps = sum(self._fractions.values()) / self._step_count()
            return {
                "fraction": of_steps if self._overall is None else self._overall,
                "message": self._message,
                "purpose": self.purpose,
                "statuses": dict(self._statuses),
            }

    def _step_count(self) -> int:
        previewing = self._statuses.keys() <= self.plan.by_name.keys()
        return max(len(self.plan.steps) if previewing else len(self._statuses), 1)
