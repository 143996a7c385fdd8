"""A real run of a plan, and how whoever keeps a record of it asks for its steps."""

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, Unpack

from workbench.engine.plan import Plan
from workbench.engine.run.passing_store import PassingStore
from workbench.engine.run.scheduler import RunOptions

KEPT_BY: ContextVar[Callable[..., Any] | None] = ContextVar("workbench_kept_by", default=None)
"""While it is set, this makes each real run in place of `run`, with the same arguments."""


def run(plan: Plan, **options: Unpack[RunOptions]) -> Any:
    """The value of the plan's result step. The first failure is raised, noting its step."""
    if keeping := KEPT_BY.get():
        return keeping(plan, **options)
    if plan.always_recorded:
        from workbench.engine.run.tracer import RecordedRun

        return RecordedRun(plan).run(**options)
    return PassingStore(plan).run(**options)
