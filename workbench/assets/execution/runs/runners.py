"""Runners, which hold the options of a run, and help with awaiting."""

from collections.abc import Awaitable, Iterable
from dataclasses import dataclass
from functools import partial
from inspect import iscoroutine
from typing import TYPE_CHECKING, Any, TypeVar

from workbench.assets.events import Handler
from workbench.assets.execution.results import (
    RunResult,
)
from workbench.assets.execution.runs.run import WORKERS, Metadata, Options
from workbench.assets.execution.runs.tasks import run_dag
from workbench.engine.run.event_loop import off_loop, on_step_loop, wait_for
from workbench.journal.layout import Level

if TYPE_CHECKING:
    from workbench.assets.graph.dag import DAG

T = TypeVar("T")
_RUN_OPTIONS = ("executor", "max_workers", "fail_fast", "on_event", "allow_incomplete", "record")


def run(awaitable: Awaitable[T]) -> T:
    """Block on an awaitable. This works while the caller's own loop is running, as Jupyter's is."""
    if on_step_loop() and iscoroutine(awaitable):
        awaitable.close()
        raise RuntimeError("`run` would freeze the loop that it is called on. Use `await` here.")
    return wait_for(awaitable)


async def bounded_gather(awaitables: Iterable[Awaitable[T]], *, limit: int) -> list[T]:
    """The results in order, with at most `limit` under way. A failure stops the others."""
    import asyncio

    if limit < 1:
        raise ValueError(f"`limit` must be at least 1, not {limit}.")
    room, given = asyncio.Semaphore(limit), list(awaitables)

    async def in_turn(awaitable: Awaitable[T]) -> T:
        async with room:
            return await awaitable

    tasks = [asyncio.ensure_future(in_turn(awaitable)) for awaitable in given]
    try:
        return await asyncio.gather(*tasks)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        for coroutine in filter(iscoroutine, given):
            coroutine.close()


@dataclass
class AsyncRunner:
    """Materializes a DAG from async code, with up to `max_workers` assets at once.

    `fail_fast` cancels the rest after a failure, and `reraise` raises its error. `on_event`,
    `executor`, `allow_incomplete` and `record` are those of `DAG.materialize`.
    """

    max_workers: int = WORKERS
    fail_fast: bool = False
    reraise: bool = False
    on_event: Handler | None = None
    executor: Any = None
    allow_incomplete: bool = False
    record: Level = "failures"

    def __post_init__(self) -> None:
        if self.max_workers < 1:
            raise ValueError(f"`max_workers` must be at least 1, not {self.max_workers}.")

    async def run(self, dag: "DAG", window: Any = None, metadata: Metadata = None) -> RunResult:
        """Materialize the DAG in this window."""
        settings = {name: getattr(self, name) for name in _RUN_OPTIONS}
        options = partial(Options, metadata=metadata, **settings)
        result = await off_loop(lambda token: run_dag(dag, window, options(cancel=token)))
        for execution in result.executions.values() if self.reraise else ():
            if execution.result and execution.result.exception:
                raise execution.result.exception
        return result


@dataclass
class SerialRunner(AsyncRunner):
    """A runner of one asset at a time."""

    max_workers: int = 1
