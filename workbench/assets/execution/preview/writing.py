"""The buttons that write a selection of a DAG's partitions, and what they say beforehand."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import groupby
from typing import TYPE_CHECKING, Any, Literal

from workbench.assets.execution.freshness.status import Statuses
from workbench.assets.execution.jobs.job import Job
from workbench.assets.execution.results import BackfillResult
from workbench.assets.execution.runs.run import Options, Task
from workbench.assets.execution.runs.tasks import backfill_tasks, run_backfill
from workbench.assets.execution.windows import fit_window, produces
from workbench.engine.cancel import CancelToken
from workbench.engine.outcomes.events import Listener
from workbench.engine.plan.actions import Action
from workbench.engine.wording import count

if TYPE_CHECKING:
    from workbench.assets.execution.preview.board import Board

Scope = Literal["asset", "downstream", "all"]

_NAMES_SHOWN, _STRETCHES_SHOWN, _GROUPS_SHOWN = 12, 6, 6


def write_actions(board: "Board") -> list[Action]:
    """Each takes the selection `first` and `last`, and a `scope` around the asset named `step`."""
    write, fill = partial(_write, board, False), partial(_write, board, True)
    filling = {"Fill missing": fill, "Also redo stale": partial(fill, stale=True)}
    return [
        Action("Materialize", partial(_describe, board, False), {"Materialize": write}, True),
        Action("Fill missing", partial(_describe_filling, board), filling, True),
    ]


def _selected(
    board: "Board",
    first: str | None = None,
    last: str | None = None,
    step: str | None = None,
    scope: Scope = "all",
) -> tuple[Any, set[str] | None]:
    """The window, and the ids of the assets to write unless that is all of them."""
    if running := board.writes():
        raise ValueError(f"{running[0].title} is under way. Wait for it, or press Cancel.")
    window = board.window(first, last)
    if scope == "all":
        return window, None
    ids = {board.asset_named(step).id}
    for asset in board.assets if scope == "downstream" else ():
        if not ids.isdisjoint(board.dag.get_predecessors(asset.id)):
            ids.add(asset.id)
    return window, ids


def _write(
    board: "Board",
    missing_only: bool,
    *,
    stale: bool = False,
    on_event: Listener | None = None,
    cancel: CancelToken | None = None,
    **selection: Any,
) -> BackfillResult:
    window, only = _selected(board, **selection)
    options = Options(listener=on_event, cancel=cancel)
    return run_backfill(
        board.dag, window, options, missing_only=missing_only, stale=stale, only=only
    )


def _describe_filling(board: "Board", **selection: Any) -> str:
    plain, with_stale = (_describe(board, True, stale, **selection) for stale in (False, True))
    return plain if plain == with_stale else f"{plain}\nWith stale ones too: {with_stale}"


def _describe(board: "Board", missing_only: bool, stale: bool = False, **selection: Any) -> str:
    window, only = _selected(board, **selection)
    window = fit_window(board.assets, window, one_run=False)
    tasks = backfill_tasks(board.dag, window, missing_only=missing_only, stale=stale, only=only)
    due = [task for task in tasks if not task.idle_because and task.job.destinations]
    if not due:
        kept = any(asset.destinations for asset in board.assets if not only or asset.id in only)
        return f"Writes nothing: {'nothing is due' if kept else 'there is no destination'}."
    statuses = Statuses(board.dag, window)
    replaced = [task for task in due if statuses.is_stored(task.job.asset, task.partition)]
    said = f"Writes {_in_words(due, tasks)}. Replaces "
    if len(replaced) == len(due):
        said += "what is stored for all of that."
    else:
        said += f"what is stored of {_in_words(replaced, tasks)}." if replaced else "nothing."
    if any(task.job.only_if_changed for task in due):
        said += " A reader is left alone if its upstream comes out the same."
    if any(_may_lack_input(task.job) for task in due):
        said += " A partition whose input is missing stays as it is."
    return said


def _may_lack_input(job: Job) -> bool:
    return bool(job.asset._wrapped) or not all(map(produces, job.upstream_assets))


def _in_words(chosen: Iterable[Task], tasks: Iterable[Task]) -> str:
    """Such as `rates; orders, totals for 2024-01-01 to 2024-01-03 (3 partitions)`."""
    among, stretches = set(chosen), defaultdict(list)
    by_name: dict[str, list[Task]] = defaultdict(list)
    for task in tasks:
        by_name[task.name].append(task)
    for name, own in by_name.items():
        runs = [list(run) for is_chosen, run in groupby(own, among.__contains__) if is_chosen]
        if runs:
            stretches[_stretches(runs)].append(name)
    groups = [_some(names, _NAMES_SHOWN, "asset") + where for where, names in stretches.items()]
    hidden = sum(map(len, list(stretches.values())[_GROUPS_SHOWN:]))
    more = [f"and {count(hidden, 'more asset')}"] if hidden else []
    return "; ".join(groups[:_GROUPS_SHOWN] + more)


def _stretches(runs: Sequence[Sequence[Task]]) -> str:
    if runs[0][0].partition is None:
        return ""
    ends = [dict.fromkeys(str(task.partition) for task in (run[0], run[-1])) for run in runs]
    total = sum(map(len, runs))
    where = _some([" to ".join(pair) for pair in ends], _STRETCHES_SHOWN, "range")
    return f" for {where}" + (f" ({count(total, 'partition')})" if total > 1 else "")


def _some(texts: Sequence[str], most: int, noun: str) -> str:
    more = f" and {count(len(texts) - most, f'more {noun}')}" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more
