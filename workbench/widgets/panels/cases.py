"""The Fixtures panel: each saved case against the transform as it is now."""

from typing import Any

from workbench.engine.plan.actions import Case
from workbench.engine.plan.captions import Capability
from workbench.widgets.base import RequestError
from workbench.widgets.panels.base import Panel


class CasesPanel(Panel):
    name = "fixtures"
    title = "Fixtures"
    needs = frozenset({Capability.CASES})
    needs_plan = per_pipeline = True

    def ask_cases(self) -> dict[str, Any]:
        assert self.plan.cases
        cases = sorted(self.plan.cases.run(), key=lambda case: case.status == "passed")
        return {"folder": self.plan.cases.folder(), "cases": list(map(describe_case, cases))}

    def ask_accept(self, label: str, diff: str) -> None:
        """Only what the user saw: the transform may have been edited since."""
        assert self.plan.cases
        seen = [case for case in self.ask_cases()["cases"] if case["label"] == label]
        if [case["diff"] for case in seen] != [diff]:
            raise RequestError(f"The case {label} has changed since it was shown. Look again.")
        self.plan.cases.accept(label)


def describe_case(case: Case) -> dict[str, Any]:
    return {
        "label": case.label,
        "status": case.status,
        "message": case.message or "",
        "diff": case.diff or "",
        "canAccept": case.can_accept,
    }
