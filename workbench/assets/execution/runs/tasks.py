"""The tasks of a DAG's run, of a backfill, and of one asset that is run alone."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from itertools import groupby
from time import perf_counter
from typing import TYPE_CHECKING, Any

from workbench.assets.errors import AssetError
from workbench.assets.execution.freshness.status import Statuses
from workbench.assets.execution.jobs.job import STORED, Job
from workbench.assets.execution.readings import readings_of
from workbench.assets.execution.results import BackfillResult, Execution, RunResult
from workbench.assets.execution.runs.run import Options, Run, Task
from workbench.assets.execution.windows import Windows, fit_window, in_order, keys_in, produces
from workbench.assets.partitions import ListPartitionWindow, PartitionWindow

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG

_NOT_RUN = "It is only read."
_WORST = ("failed", "canceled", "running", "ready", "queued", "completed", "skipped")

Only = Collection[str] | None
"""The ids of the assets to run, if not all. The others are only read."""


def run_dag(dag: "DAG", window: Any, options: Options) -> RunResult:
    assets, began = in_order(dag), perf_counter()
    window = fit_window(assets, window)
    tasks = list(_tasks(dag, Windows(assets, window), singly=False))
    Run(tasks, window, options).perform()
    by_asset = groupby(tasks, lambda task: task.job.asset.id)
    executions = {id: _overall(list(own)) for id, own in by_asset}
    return RunResult(window, executions, perf_counter() - began)


def _overall(tasks: Sequence[Task]) -> Execution:
    """An hourly asset in a day's run has many executions, of which the worst stands for all."""
    if len(tasks) == 1:
        return tasks[0].execution
    worst = min((task.execution for task in tasks), key=lambda each: _WORST.index(each.status))
    withheld = {key: why for task in tasks for key, why in task.execution.withheld.items()}
    return replace(worst, withheld=withheld)


def _tasks(dag: "DAG", windows: Windows, *, singly: bool, only: Only = None) -> Iterator[Task]:
    """One for each call of an asset's function, after those that write what it reads."""
    made: dict[str, dict[str | None, Task]] = {}
    for asset in in_order(dag):
        made[asset.id], upstreams, name = {}, dag.upstreams(asset), dag.name_of(asset)
        readings, pieces = readings_of(asset, upstreams), windows.pieces(asset, singly=singly)
        is_run = produces(asset) and (not only or asset.id in only)
        for piece in pieces:
            job = Job(asset, upstreams, piece)
            job.readings = readings
            keys, needs = job.keys, dict[Task | None, None]()
            for reading in readings:
                theirs, mapping = made[reading.upstream.id], reading.mapping
                if mapping.reads_all:
                    needs |= dict.fromkeys(theirs.values())
                else:
                    needs |= dict.fromkeys(map(theirs.get, mapping.needed(mapping.window(piece))))
            partition = keys[0] if singly or len(pieces) > 1 else None
            task = Task(name, job, partition, list(filter(None, needs)))
            if not is_run:
                task.leave_idle(_NOT_RUN)
            made[asset.id] |= dict.fromkeys(keys, task)
            yield task


def backfill_tasks(
    dag: "DAG",
    window: PartitionWindow | None,
    *,
    missing_only: bool,
    stale: bool,
    only: Only = None,
) -> list[Task]:
    """Oldest partition first, so that the work done so far is whole partitions."""
    tasks = list(_tasks(dag, Windows(in_order(dag), window), singly=True, only=only))
    if missing_only or stale:
        statuses = Statuses(dag, window)
        for task in (task for task in tasks if not task.idle_because):
            fed = any(not needed.idle_because for needed in task.needs)
            due = statuses.is_due(task.job.asset, task.partition, is_fed=fed, stale=stale)
            task.job.only_if_changed = not due
            if not (due or (stale and fed)):
                task.leave_idle(STORED)
    listed = keys_in(window) if isinstance(window, ListPartitionWindow) else []
    ranks = {key: rank for rank, key in enumerate(listed)}
    # "~" sorts after "-" and "T", which puts a month after its days, and a day after its hours.
    return sorted(tasks, key=lambda t: (ranks.get(t.partition or "", -1), f"{t.partition or ' '}~"))


def run_backfill(
    dag: "DAG", window: Any, options: Options, *, missing_only: bool, stale: bool, only: Only = None
) -> BackfillResult:
    window = fit_window(in_order(dag), window, one_run=False)
    tasks = backfill_tasks(dag, window, missing_only=missing_only, stale=stale, only=only)
    destinations = (
        {id(d): d for a in dag.operations for d in a.destinations} if len(window or ()) > 1 else {}
    )
    with ExitStack() as shared:
        for destination in destinations.values():
            shared.enter_context(destination._backfilling())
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
    window = fit_window([asset], window, runs=lambda _: True)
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
