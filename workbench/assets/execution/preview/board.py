"""What views need in order to show a DAG's partitions, and to write a selection of them."""

from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from workbench.assets.execution.freshness.status import Statuses, stored_records
from workbench.assets.execution.job import Job
from workbench.assets.execution.results import BackfillResult
from workbench.assets.execution.run import Options
from workbench.assets.execution.tasks import backfill_tasks, run_backfill
from workbench.assets.execution.windows import fit_window, in_order, main_partitioning, produces
from workbench.assets.partitions import PartitionWindow, TimePartitionConfig, TimePartitionWindow
from workbench.engine.cancel import CancelToken
from workbench.engine.outcomes.events import Listener
from workbench.engine.plan.actions import Action
from workbench.engine.plan.partition_board import PartitionState
from workbench.engine.wording import count

if TYPE_CHECKING:
    from workbench.assets.graph.dag import DAG

_FEWEST_SHOWN, _MOST_SHOWN, _NAMES_SHOWN = 30, 1100, 8


def _may_lack_input(job: Job) -> bool:
    return hasattr(job.asset, "wrapped") or not all(map(produces, job.upstream_assets))


class Board:
    def __init__(self, dag: "DAG") -> None:
        self.dag, self.assets = dag, in_order(dag)
        self.config = main_partitioning(self.assets)

    def default_range(self) -> tuple[str, str] | None:
        """What is stored, or else the latest partitions that are over."""
        config = self.config
        if not isinstance(config, TimePartitionConfig):
            values = getattr(config, "values", None)
            return (values[0], values[-1]) if values else None
        alike = [a for a in self.assets if a.partitioning and config.divides_like(a.partitioning)]
        stored = sorted(
            {
                key
                for a in alike
                for key, record in stored_records(a, None).items()
                if key and (record.write_id or record.failure)
            }
        )
        unit, start = config.granularity, self._start()
        if not stored:
            now = config.partition_of(datetime.now(UTC)).value
            recent = TimePartitionWindow.lookback(now, _FEWEST_SHOWN, 1, unit, start)
            return (recent.first.key, recent.last.key) if recent else (config.key_of(start),) * 2
        last = config.partition(stored[-1]).value
        earliest = config.partition(stored[0]).value
        shown = TimePartitionWindow.lookback(last, _MOST_SHOWN, 0, unit, earliest)
        assert shown
        return shown.first.key, shown.last.key

    def suggested_window(self) -> str | None:
        shown = self.default_range()
        return shown and shown[isinstance(self.config, TimePartitionConfig)]

    def _start(self) -> Any:
        starts = (getattr(asset.partitioning, "start", None) for asset in self.assets)
        return max(filter(None, starts), key=str, default=None)

    def _window(self, first: str | None, last: str | None) -> PartitionWindow | None:
        if self.config is None or first is None or last is None:
            return None
        return self.config.window(first, last)

    def keys(self, first: str, last: str) -> Sequence[str]:
        return [partition.key for partition in self._window(first, last) or ()]

    def states(
        self, keys: Sequence[str]
    ) -> Mapping[str, Sequence[PartitionState] | PartitionState]:
        statuses = Statuses(self.dag, keys)
        return {
            self.dag.name_of(asset): [statuses.state(asset, key) for key in keys]
            if asset.partitioning
            else statuses.state(asset, None)
            for asset in self.assets
        }

    def preview_arguments(self, first: str, last: str) -> Mapping[str, Any]:
        configs = [a.partitioning for a in self.assets if a.partitioning and produces(a)]
        whole = all(config.allow_window for config in configs)
        window = self._window(first, last if whole else first)
        return {"window": str(window)} if window else {}

    def actions(self) -> list[Action]:
        everything, missing = partial(self._write, False), partial(self._write, True)
        filling = {"Fill missing": missing, "Also redo stale": partial(missing, stale=True)}
        return [
            Action(
                "Materialize", partial(self._describe, False), {"Materialize": everything}, True
            ),
            Action("Fill missing", self._describe_filling, filling, True),
        ]

    def _describe_filling(self, first: str | None = None, last: str | None = None) -> str:
        plain, with_stale = (self._describe(True, first, last, stale) for stale in (False, True))
        return plain if plain == with_stale else f"{plain}\nWith stale ones too: {with_stale}"

    def _describe(
        self,
        missing_only: bool,
        first: str | None = None,
        last: str | None = None,
        stale: bool = False,
    ) -> str:
        window = fit_window(self.assets, self._window(first, last), one_run=False)
        tasks = backfill_tasks(self.dag, window, missing_only=missing_only, stale=stale)
        due = [task for task in tasks if not task.idle_because and task.job.destinations]
        if not due:
            kept = any(asset.destinations for asset in self.assets)
            return "Writes nothing: " + (
                "nothing is due." if kept else "no asset has a destination."
            )
        statuses = Statuses(self.dag, [partition.key for partition in window or ()])
        replaced = [task for task in due if statuses.is_stored(task.job.asset, task.partition)]
        parts = [
            f"{count(number, 'stored partition')} of {name}" if split else f"all of {name}"
            for (name, split), number in Counter(
                (task.name, task.partition is not None) for task in replaced
            ).items()
        ]
        if len(parts) > _NAMES_SHOWN:
            parts[_NAMES_SHOWN:] = [f"data of {count(len(parts) - _NAMES_SHOWN, 'more asset')}"]
        keys = {task.partition for task in due} - {None}
        writes = count(len({task.name for task in due}), "asset")
        where = f" in {count(len(keys), 'partition')}" if keys else ""
        said = f"Writes {writes}{where}. Replaces {', '.join(parts) or 'nothing'}."
        if any(task.job.only_if_changed for task in due):
            said += " A reader is left alone if its upstream comes out the same."
        if any(_may_lack_input(task.job) for task in due):
            said += " A partition whose input is missing stays as it is."
        return said

    def _write(
        self,
        missing_only: bool,
        first: str | None = None,
        last: str | None = None,
        *,
        stale: bool = False,
        on_event: Listener | None = None,
        cancel: CancelToken | None = None,
    ) -> BackfillResult:
        window, options = self._window(first, last), Options(listener=on_event, cancel=cancel)
        return run_backfill(self.dag, window, options, missing_only=missing_only, stale=stale)
