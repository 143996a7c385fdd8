"""What came of a run or a backfill. None of it holds data."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any

from workbench.engine.outcomes.failure import Failure
from workbench.engine.wording import count, first_lines, listed
from workbench.io.secrets import mask

if TYPE_CHECKING:
    from workbench.assets.graph.dag import DAG
    from workbench.assets.partitions.base import Partition, PartitionWindow

_FAILURES_SHOWN, _KEYS_SHOWN = 20, 5

OVERRIDE = "To write it all the same, pass `allow_incomplete=True`."

Withheld = dict[str | None, str]
"""Why each partition was not written, by key, which is `None` for an unpartitioned asset."""


class Skip(Exception):  # noqa: N818
    """Raise this in `data()` to write nothing, and keep what is stored."""

    @property
    def reason(self) -> str:
        """Its message, with secrets masked."""
        return mask(str(self)) or "The asset skipped itself."


class ExecutionStatus(StrEnum):
    """How far an asset's execution has come, or how it ended."""

    QUEUED = "queued"
    READY = "ready"
    RUNNING = "running"
    COMPLETED = "completed"
    FAILED = "failed"
    SKIPPED = "skipped"
    CANCELED = "canceled"


@dataclass
class OperationContext:
    """What one execution of an asset is scoped to.

    That is a `window` of partitions, the `dag` that gives its upstreams, and the run's `metadata`.
    """

    window: "Partition | PartitionWindow | None" = None
    dag: "DAG | None" = None
    metadata: dict[str, Any] = field(default_factory=dict)


@dataclass
class OperationResult:
    """What executing an asset gave, with the `exception` if it failed."""

    exception: Exception | None = None


@dataclass
class Execution:
    """One asset's part in a run.

    The asset has the `component_id` and `component_key`. Its last `attempt` ran from `start_time`
    to `end_time`, and has a `status` and a `result`. A failure has its `error` and `traceback` as
    text, and `skipped_because` says why an asset was skipped.
    """

    component_id: str
    component_key: str
    name: str
    """The asset's name in its DAG."""
    status: ExecutionStatus = ExecutionStatus.QUEUED
    attempt: int = 1
    start_time: datetime | None = None
    end_time: datetime | None = None
    error: str | None = None
    traceback: str | None = field(default=None, repr=False)
    failure: Failure | None = field(default=None, repr=False)
    """Of a run that writes: the error as plain data, with the lines of the user's own code."""
    result: OperationResult | None = field(default=None, repr=False)
    skipped_because: str | None = None
    withheld: Withheld = field(default_factory=dict)
    """The partitions that it left as they were, because their input is missing."""

    @property
    def execution_time(self) -> float | None:
        """The seconds that it took, once it has ended."""
        if self.start_time and self.end_time:
            return (self.end_time - self.start_time).total_seconds()
        return None


@dataclass(repr=False)
class RunResult:
    """It is truthy only if nothing failed or was canceled.

    The run of `window` took `execution_time` seconds, and has its `executions` by asset id.
    """

    window: "PartitionWindow | None"
    executions: dict[str, Execution]
    execution_time: float = 0.0

    @property
    def status(self) -> ExecutionStatus:
        """Failed if any asset failed, else canceled if any was, else completed."""
        found = {execution.status for execution in self.executions.values()}
        worst = (ExecutionStatus.FAILED, ExecutionStatus.CANCELED)
        return next((status for status in worst if status in found), ExecutionStatus.COMPLETED)

    @property
    def ok(self) -> bool:
        """Whether nothing failed or was canceled."""
        return self.status is ExecutionStatus.COMPLETED

    @property
    def completed_ids(self) -> list[str]:
        """The ids of the assets that completed."""
        return self._ids(ExecutionStatus.COMPLETED)

    @property
    def failed_ids(self) -> list[str]:
        """The ids of the assets that failed."""
        return self._ids(ExecutionStatus.FAILED)

    @property
    def canceled_ids(self) -> list[str]:
        """The ids of the assets that were canceled."""
        return self._ids(ExecutionStatus.CANCELED)

    @property
    def withheld(self) -> dict[str, Withheld]:
        """By asset name and then by key, why a partition was left as it was for want of input."""
        return {each.name: each.withheld for each in self.executions.values() if each.withheld}

    def _ids(self, status: ExecutionStatus) -> list[str]:
        return [id for id, execution in self.executions.items() if execution.status is status]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        subject = f"Run of {self.window}" if self.window else "Run"
        tally = _tally(execution.status for execution in self.executions.values())
        lines = [
            f"{each.name} {each.status}" + (f": {each.error}" if each.error else "")
            for id in (*self.failed_ids, *self.canceled_ids)
            for each in [self.executions[id]]
        ]
        heading = f"{subject} {self.status}: {count(len(self.executions), 'asset')}"
        return _report(heading, tally, lines, self.withheld)


@dataclass(repr=False)
class BackfillResult:
    """It is truthy only if nothing failed or was canceled."""

    window: "PartitionWindow | None"
    """The partitions that were asked for."""
    partitions: Mapping[str, RunResult]
    """By key, in order."""
    unpartitioned: RunResult
    """The assets that ran once for all partitions."""

    @property
    def ok(self) -> bool:
        """Whether nothing failed or was canceled."""
        return self.unpartitioned.ok and all(self.partitions.values())

    @property
    def completed(self) -> list[str]:
        """The keys of the partitions that completed."""
        return self._keys(ExecutionStatus.COMPLETED)

    @property
    def skipped(self) -> list[str]:
        """The partitions in which nothing was written."""
        return self._keys(ExecutionStatus.SKIPPED)

    @property
    def failed(self) -> list[str]:
        """The keys of the partitions in which an asset failed."""
        return self._keys(ExecutionStatus.FAILED)

    @property
    def canceled(self) -> list[str]:
        """The keys of the partitions that were canceled."""
        return self._keys(ExecutionStatus.CANCELED)

    @property
    def withheld(self) -> dict[str, Withheld]:
        """By asset name and then by key, why a partition was left as it was for want of input."""
        found: dict[str, Withheld] = {}
        for run in (self.unpartitioned, *self.partitions.values()):
            for name, reasons in run.withheld.items():
                found.setdefault(name, {}).update(reasons)
        return found

    def _keys(self, status: ExecutionStatus) -> list[str]:
        return [key for key, run in self.partitions.items() if _outcome(run) is status]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        if not self.partitions:
            return repr(self.unpartitioned)
        runs = [("", self.unpartitioned), *((f"{k} ", run) for k, run in self.partitions.items())]
        lines = [
            f"{label}{run.executions[id].name} failed: {run.executions[id].error}"
            for label, run in runs
            for id in run.failed_ids
        ]
        heading = f"Backfill of {self.window}: {count(len(self.partitions), 'partition')}"
        return _report(
            heading, _tally(map(_outcome, self.partitions.values())), lines, self.withheld
        )


def _outcome(run: RunResult) -> ExecutionStatus:
    return ExecutionStatus.SKIPPED if run.ok and not run.completed_ids else run.status


def _tally(statuses: Iterable[ExecutionStatus]) -> str:
    counts = Counter(statuses)
    return ", ".join(f"{counts[each]:,} {each}" for each in ExecutionStatus if counts[each])


def _report(heading: str, tally: str, lines: list[str], withheld: dict[str, Withheld]) -> str:
    held = []
    for name, reasons in withheld.items():
        for reason in dict.fromkeys(reasons.values()):
            keys = [key for key, each in reasons.items() if key and each == reason]
            where = f" for {listed(keys, _KEYS_SHOWN)}" if keys else ""
            held.append(f"{name} was not written{where}. {reason}")
    ending = [f"What was stored stays. {OVERRIDE}"] if held else []
    shown = [*first_lines(lines, _FAILURES_SHOWN), *first_lines(held, _FAILURES_SHOWN)]
    return "\n  ".join([f"{heading}, {tally}", *shown, *ending])
