"""The Fixtures panel: each saved case against the transform as it is now."""

from collections.abc import Callable
from typing import Any
from uuid import uuid4

from workbench.engine.plan.actions import Case, CaseBook
from workbench.engine.plan.captions import Capability
from workbench.widgets.core.requests import RequestError, correctable
from workbench.widgets.core.task import point_of_no_return
from workbench.widgets.panels.base import Panel

_CHANGES_KEPT = 200
_undos: dict[str, Callable[[], None]] = {}
"""By a ticket that the browser holds, since a panel lasts only until the next Preview."""


class FixturesPanel(Panel):
    name = "fixtures"
    title = "Fixtures"
    needs = frozenset({Capability.CASES})
    needs_plan = per_pipeline = True
    commands = ("accept", "delete", "undo")

    def ask_cases(self) -> dict[str, Any]:
        cases = sorted(self._book.run(), key=lambda case: case.status == "passed")
        return {"folder": self._book.folder(), "cases": list(map(describe_case, cases))}

    def ask_accept(self, label: str, diff: str) -> str:
        """Only what the user saw: the transform may have been edited since."""
        seen = [case for case in self.ask_cases()["cases"] if case["label"] == label]
        if [case["diff"] for case in seen] != [diff]:
            raise RequestError(f"The case {label} has changed since it was shown. Look again.")
        with point_of_no_return():
            return _ticket(self._book.accept(label))

    def ask_delete(self, label: str) -> str:
        with correctable(LookupError):
            return _ticket(self._book.delete(label))

    def ask_undo(self, ticket: str) -> None:
        if (undo := _undos.pop(ticket, None)) is None:
            raise RequestError("That change can no longer be undone.")
        with correctable(ValueError):
            undo()

    @property
    def _book(self) -> CaseBook:
        assert self.plan.cases
        return self.plan.cases


def _ticket(undo: Callable[[], None]) -> str:
    _undos[ticket := uuid4().hex] = undo
    if len(_undos) > _CHANGES_KEPT:
        del _undos[next(iter(_undos))]
    return ticket


def describe_case(case: Case) -> dict[str, Any]:
    return {
        "label": case.label,
        "status": case.status,
        "message": case.message or "",
        "diff": case.diff or "",
        "canAccept": case.can_accept,
        "canDelete": case.status != "unclaimed",
    }
