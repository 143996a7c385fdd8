"""The calls that start a run. Direct runs of one asset take the same path as a DAG's."""

from collections.abc import Awaitable, Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from inspect import iscoroutine
from typing import TYPE_CHECKING, Any, TypeVar

from workbench.assets.errors import AssetError
from workbench.assets.events import Event
from workbench.assets.execution.job import Job
from workbench.assets.execution.results import (
    BackfillResult,
    OperationContext,
    OperationResult,
    RunResult,
)
from workbench.assets.execution.run import WORKERS, Options, Run, Task
from workbench.assets.execution.tasks import run_backfill, run_dag
from workbench.assets.execution.windows import fit_window, produces, window_for
from workbench.engine.awaiting import off_loop, on_step_loop, wait_for
from workbench.engine.cancel import CancelToken

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG

T = TypeVar("T")
Metadata = Mapping[str, Any] | None
Handler = Callable[[Event], None] | None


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
    max_workers: int = WORKERS
    fail_fast: bool = False
    reraise: bool = False
    on_event: Handler = None
    executor: Any = None
    allow_incomplete: bool = False

    def __post_init__(self) -> None:
        if self.max_workers < 1:
            raise ValueError(f"`max_workers` must be at least 1, not {self.max_workers}.")

    async def run(self, dag: "DAG", window: Any = None, metadata: Metadata = None) -> RunResult:
        options = partial(
            Options,
            self.executor,
            self.max_workers,
            self.fail_fast,
            self.on_event,
            allow_incomplete=self.allow_incomplete,
        )
        result = await off_loop(lambda token: run_dag(dag, window, metadata, options(cancel=token)))
        for execution in result.executions.values() if self.reraise else ():
            if execution.result and execution.result.exception:
                raise execution.result.exception
        return result


@dataclass
class SerialRunner(AsyncRunner):
    max_workers: int = 1


def materialize(
    dag: "DAG",
    window: Any = None,
    executor: Any = None,
    *,
    on_event: Handler = None,
    cancel: CancelToken | None = None,
    metadata: Metadata = None,
    allow_incomplete: bool = False,
) -> RunResult:
    options = Options(executor, on_event=on_event, cancel=cancel, allow_incomplete=allow_incomplete)
    return run_dag(dag, window, metadata, options)


async def materialize_async(
    dag: "DAG",
    window: Any = None,
    executor: Any = None,
    *,
    on_event: Handler = None,
    metadata: Metadata = None,
    allow_incomplete: bool = False,
) -> RunResult:
    runner = AsyncRunner(on_event=on_event, executor=executor, allow_incomplete=allow_incomplete)
    return await runner.run(dag, window, metadata)


def backfill(
    dag: "DAG",
    window: Any = None,
    executor: Any = None,
    missing_only: bool = False,
    *,
    stale: bool = False,
    on_event: Handler = None,
    cancel: CancelToken | None = None,
    metadata: Metadata = None,
    allow_incomplete: bool = False,
) -> BackfillResult:
    options = Options(executor, on_event=on_event, cancel=cancel, allow_incomplete=allow_incomplete)
    return run_backfill(dag, window, metadata, options, missing_only=missing_only, stale=stale)


def run_asset(
    asset: "Asset", window: Any = None, dag: "DAG | None" = None, metadata: Metadata = None
) -> Any:
    return _directly(asset, window, dag, metadata, False, None)


async def run_asset_async(
    asset: "Asset", window: Any = None, dag: "DAG | None" = None, metadata: Metadata = None
) -> Any:
    return await off_loop(partial(_directly, asset, window, dag, metadata, False))


def materialize_asset(
    asset: "Asset",
    window: Any = None,
    dag: "DAG | None" = None,
    metadata: Metadata = None,
    *,
    allow_incomplete: bool = False,
) -> Any:
    return _directly(asset, window, dag, metadata, True, None, allow_incomplete)


async def materialize_asset_async(
    asset: "Asset",
    window: Any = None,
    dag: "DAG | None" = None,
    metadata: Metadata = None,
    *,
    allow_incomplete: bool = False,
) -> Any:
    return await off_loop(
        lambda token: _directly(asset, window, dag, metadata, True, token, allow_incomplete)
    )


async def execute_asset(asset: "Asset", context: OperationContext) -> OperationResult:
    await materialize_asset_async(asset, context.window, context.dag, context.metadata)
    return OperationResult()


def _directly(
    asset: "Asset",
    window: Any,
    dag: "DAG | None",
    metadata: Metadata,
    writes: bool,
    cancel: CancelToken | None,
    allow_incomplete: bool = False,
) -> Any:
    if writes and not produces(asset):
        return None
    window = window_for(asset, fit_window([asset], window, runs=lambda _: True))
    upstreams = dag.upstreams(asset) if dag is not None else _without_a_dag(asset)
    task = Task(asset.qualified_key, Job(asset, upstreams, window, writes))
    options = Options(cancel=cancel, allow_incomplete=allow_incomplete, direct=True)
    Run([task], window, metadata, options).perform()
    if task.execution.result and task.execution.result.exception:
        raise task.execution.result.exception
    return task.value


def _without_a_dag(asset: "Asset") -> dict[str, Any]:
    unbound: dict[str, Any] = {}
    for name, relation in asset.relations.items():
        if "asset" in relation.kinds:
            if asset.targets(name) or not relation.optional:
                raise AssetError(
                    f"{asset.qualified_key!r} reads the upstream {name!r}. "
                    "Pass `dag=`, with a DAG that holds both."
                )
            unbound[name] = None
    return unbound
