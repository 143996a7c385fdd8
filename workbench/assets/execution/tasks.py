"""The tasks of a DAG's run, of a backfill, and of one asset that is run alone."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from time import perf_counter
from typing import TYPE_CHECKING, Any

from workbench.assets.errors import AssetError
from workbench.assets.execution.freshness.status import Statuses
from workbench.assets.execution.job import STORED, Job
from workbench.assets.execution.results import BackfillResult, RunResult
from workbench.assets.execution.run import Options, Run, Task
from workbench.assets.execution.windows import fit_window, in_order, produces, window_for
from workbench.assets.partitions.base import PartitionWindow

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG

_NOT_RUN = "It is only read."

Only = Collection[str] | None
"""The ids of the assets to run, if not all. The others are only read."""


def run_dag(dag: "DAG", window: Any, options: Options) -> RunResult:
    assets, began = in_order(dag), perf_counter()
    window = fit_window(assets, window)
    tasks: dict[str, Task] = {}
    for asset in assets:
        job = Job(asset, dag.upstreams(asset), window_for(asset, window))
        needs = [tasks[upstream.id] for upstream in job.upstream_assets]
        idle = None if produces(asset) else _NOT_RUN
        tasks[asset.id] = Task(dag.name_of(asset), job, None, needs, idle)
    Run(list(tasks.values()), window, options).perform()
    executions = {id: task.execution for id, task in tasks.items()}
    return RunResult(window, executions, perf_counter() - began)


def backfill_tasks(
    dag: "DAG",
    window: PartitionWindow | None,
    *,
    missing_only: bool,
    stale: bool,
    only: Only = None,
) -> list[Task]:
    """Oldest partition first, so that the work done so far is whole partitions."""
    assets = in_order(dag)
    windows = {partition.key: partition.window for partition in window or ()}
    statuses = Statuses(dag, list(windows)) if missing_only or stale else None
    made: dict[str, dict[str | None, Task]] = {}
    for asset in assets:
        made[asset.id], upstreams, name = {}, dag.upstreams(asset), dag.name_of(asset)
        for key in windows if asset.partitioning else [None]:
            job = Job(asset, upstreams, None if key is None else windows[key])
            needs = [task for up in job.upstream_assets for task in _feeding(made[up.id], key)]
            idle = None if produces(asset) and (not only or asset.id in only) else _NOT_RUN
            if statuses and not idle:
                status = statuses.stored_status(asset, key)
                fed = any(not task.idle_because for task in needs)
                due = (
                    status in ("missing", "failed")
                    or (fed and statuses.lacks_input(asset, key))
                    or (stale and statuses.is_outdated(asset, key))
                )
                job.only_if_changed = not due
                idle = None if due or (stale and fed) else STORED
            made[asset.id][key] = Task(name, job, key, needs, idle)
    return [tasks[key] for key in (None, *windows) for tasks in made.values() if key in tasks]


def _feeding(tasks: Mapping[str | None, Task], key: str | None) -> Iterator[Task]:
    """An unpartitioned view waits for all of an upstream's partitions."""
    if key is None or None in tasks:
        yield from tasks.values()
    else:
        yield tasks[key]


def run_backfill(
    dag: "DAG", window: Any, options: Options, *, missing_only: bool, stale: bool, only: Only = None
) -> BackfillResult:
    window = fit_window(in_order(dag), window, one_run=False)
    tasks = backfill_tasks(dag, window, missing_only=missing_only, stale=stale, only=only)
    Run(tasks, window, options).perform()
    by_key: dict[str | None, list[Task]] = {}
    for task in tasks:
        by_key.setdefault(task.partition, []).append(task)
    partitions = {key: _result(group) for key, group in by_key.items() if key is not None}
    return BackfillResult(window, partitions, _result(by_key.get(None, [])))


def _result(tasks: Sequence[Task]) -> RunResult:
    executions = {task.job.asset.id: task.execution for task in tasks}
    seconds = sum(execution.execution_time or 0 for execution in executions.values())
    return RunResult(tasks[0].job.window if tasks else None, executions, seconds)


def run_alone(
    asset: "Asset", window: Any, dag: "DAG | None", options: Options, *, writes: bool = True
) -> Any:
    """The asset's value. A failure is raised."""
    if writes and not produces(asset):
        return None
    window = window_for(asset, fit_window([asset], window, runs=lambda _: True))
    upstreams = dag.upstreams(asset) if dag is not None else _without_a_dag(asset)
    task = Task(asset.qualified_key, Job(asset, upstreams, window, writes))
    Run([task], window, replace(options, direct=True)).perform()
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
