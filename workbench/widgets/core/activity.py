"""A run in the background, and its progress."""

import threading
from collections.abc import Callable
from typing import Any, Literal

from workbench.engine.cancel import CancelToken
from workbench.engine.outcomes.events import Event
from workbench.engine.plan import Plan

Purpose = Literal["preview", "refetch", "write"]

_SECONDS_BETWEEN_UPDATES = 0.1
_STATUS = {
    "step_started": "running",
    "step_finished": "ok",
    "step_reused": "reused",
    "step_failed": "failed",
    "step_skipped": "skipped",
}


class Activity:
    """Listens to a run's events, and publishes a digest of them at a steady pace."""

    def __init__(self, plan: Plan, purpose: Purpose = "preview") -> None:
        self.plan, self.purpose = plan, purpose
        self.in_place = plan.form == "code"
        """Plain code runs on the kernel's own thread, as it did in its cell. It may hold a
        connection that is bound to that, and a script takes over `__main__` and the folder."""
        self.token = CancelToken()
        self.finished = threading.Event()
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

    def start(self, work: Callable[[], None], publish: Callable[[], None]) -> None:
        def run() -> None:
            try:
                work()
            finally:
                self.finished.set()

        def report() -> None:
            while not self.finished.wait(_SECONDS_BETWEEN_UPDATES):
                publish()

        for target in (report,) if self.in_place else (run, report):
            threading.Thread(target=target, name="workbench-view", daemon=True).start()
        if self.in_place:
            run()
