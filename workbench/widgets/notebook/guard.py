"""The test cases of a plan, behind the guard that a view's writes pass."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, cast

from workbench.engine.plan import Plan
from workbench.engine.plan.actions import CaseBook


def guarded(plan: Plan, require_current: Callable[[], None]) -> Plan:
    cases = plan.cases and cast(CaseBook, _GuardedCases(plan.cases, require_current))
    return replace(plan, cases=cases) if cases else plan


@dataclass(frozen=True)
class _GuardedCases:
    """Running them is guarded too, since "passed" would be said of code that is gone."""

    _cases: CaseBook
    _require_current: Callable[[], None]

    def __getattr__(self, name: str) -> Any:
        member = getattr(self._cases, name)
        return partial(self._call, member) if callable(member) and name != "folder" else member

    def _call(self, method: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
        self._require_current()
        return method(*args, **kwargs)
