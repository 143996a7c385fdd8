"""A run of assets as a view sees it from outside, whichever cell or thread began it."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

from workbench.assets.execution.readings import location
from workbench.assets.execution.results import ExecutionStatus
from workbench.engine.cancel import CancelToken
from workbench.engine.outcomes.writes import WriteProgress

if TYPE_CHECKING:
    from workbench.assets.execution.runs.run import Task
    from workbench.assets.graph.asset import Asset


def places(assets: "Iterable[Asset]") -> set[Hashable]:
    """Where they are stored, which stays the same when their cell is run again."""
    return {
        (location(asset), (each.key, *each.shown_settings()) if each.shareable else each.id)
        for asset in assets
        for each in asset.destinations
    }


@dataclass(eq=False)
class AssetWrite:
    tasks: "Collection[Task]"
    window: Any
    token: CancelToken

    @property
    def title(self) -> str:
        return f"Writing {self.window}" if self.window else "Writing"

    @cached_property
    def places(self) -> set[Hashable]:
        return places({task.job.asset.id: task.job.asset for task in self.tasks}.values())

    def progress(self) -> WriteProgress:
        running = [t.name for t in self.tasks if t.execution.status is ExecutionStatus.RUNNING]
        queued = sum(task.execution.status is ExecutionStatus.QUEUED for task in self.tasks)
        return WriteProgress(len(self.tasks) - queued - len(running), len(self.tasks), running)
