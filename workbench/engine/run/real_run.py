"""A real run of a plan, and how whoever keeps a record of it asks for its steps."""

from collections.abc import Callable
from concurrent.futures import Executor
from contextvars import ContextVar
from typing import Any

from workbench.engine.cancel import CancelToken
from workbench.engine.outcomes.events import Listener
from workbench.engine.plan import Plan
from workbench.engine.run.passing_store import PassingStore
from workbench.engine.run.scheduler import execute

KEPT_BY: ContextVar[Callable[..., Any] | None] = ContextVar("workbench_kept_by", default=None)
"""While it is set, this makes each real run in place of `run`, with the same arguments."""


def run(
    plan: Plan,
    *,
    on_event: Listener | None = None,
    cancel: CancelToken | None = None,
    executor: Executor | None = None,
) -> Any:
    """The value of the plan's result step. The first failure is raised, noting its step."""
    if keeping := KEPT_BY.get():
        return keeping(plan, on_event=on_event, cancel=cancel, executor=executor)
    if plan.always_recorded:
        from workbench.engine.run.tracer import RecordedRun

        return RecordedRun(plan).run(on_event=on_event, cancel=cancel, executor=executor)
    store = PassingStore(plan)
    execute(plan, store, on_event=on_event, cancel=cancel, executor=executor)
    return store.values[plan.result] if plan.result else None
