"""The record of a run of assets, whose attempts are made here or on workers."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

from workbench.assets.data import row_count
from workbench.assets.execution.results import Skip
from workbench.assets.execution.tracing.witness import Witness
from workbench.engine import context
from workbench.engine.outcomes.failure import Failure
from workbench.engine.params.nearby_secrets import collecting, secrets_around
from workbench.engine.run.attempt import Outcome
from workbench.engine.run.log_capture import capturing
from workbench.engine.wording import listed
from workbench.io.secrets import mask
from workbench.journal.entries import Noted, failure_of
from workbench.journal.layout import Level
from workbench.journal.recorder import Recorder

if TYPE_CHECKING:
    from workbench.assets.execution.runs.run import Task

_NAMES_IN_TITLE = 3


@dataclass
class Testimony:
    """What a worker's witness saw. The worker may not share the run's disk."""

    noted: Noted
    secrets: set[str]
    saved: bytes | None = None


class Journal:
    def __init__(self, tasks: "Iterable[Task]", window: Any, level: Level) -> None:
        self.tasks, self.level = list(tasks), level
        self.recorder = Recorder(_title(self.tasks), "assets", level, {"window": window})
        self.seen: dict[Task, Witness | Testimony] = {}
        """Of each task's latest attempt, here or on a worker."""
        self._uneventful: list[tuple[Task, float, int]] = []

    @contextmanager
    def open(self) -> Iterator[None]:
        with self.recorder:
            try:
                yield
            finally:
                self._add_uneventful()
                for task in self.tasks:
                    if not (task.idle_because or task.execution.end_time):
                        self.recorder.add(_entry(task, "cancelled"))

    @property
    def level_now(self) -> Level:
        """What there is still room to keep."""
        return self.level if self.recorder.keeps_data(failed=True) else "none"

    def _add_uneventful(self) -> None:
        """Many at a time, which is several times quicker than one between two steps."""
        for task, seconds, rows in self._uneventful:
            self.recorder.add(_entry(task, "ok") | {"seconds": round(seconds, 6), "rows": rows})
        self._uneventful.clear()

    def add(self, task: "Task", outcome: Outcome) -> Failure | None:
        """Call this with a task's last outcome, while its error still has its frames."""
        error, report, seen = outcome.error, outcome.report, self.seen.pop(task, None)
        is_quiet = not (error or report.messages or report.findings or report.skipped_because)
        if is_quiet and type(seen) is Witness and seen.is_plain and task.execution.attempt == 1:
            self._uneventful.append((task, outcome.seconds, row_count(seen.value)))
            return None
        self._add_uneventful()
        entry = _entry(task, "failed" if error else "skipped" if report.skipped_because else "ok")
        entry["seconds"] = outcome.seconds
        if report.skipped_because:
            entry["skipped_because"] = report.skipped_because
        save_to: Callable[[Path], None] | None = None
        try:
            if isinstance(seen, Witness):
                entry |= seen.noted(report, error)
                if error or self.level == "all":
                    save_to = partial(seen.save, report, error)
            elif seen:
                entry |= seen.noted
                self.recorder.also_mask(seen.secrets)
                save_to = partial(_save_again, seen.saved) if seen.saved else None
        except Exception as fault:
            self.recorder.warn(fault)
        if error and "failure" not in entry:  # Its worker may have been killed.
            entry |= failure_of(error)
        if task.execution.attempt > 1:
            tried = "warning", f"This was attempt number {task.execution.attempt}."
            entry["log"] = [tried, *entry.get("log", ())]
        self.recorder.add(entry, error, save_to)
        return Failure(**entry["failure"]) if error else None


@contextmanager
def testifying(witness: Witness, send: Callable[[Testimony], None]) -> Iterator[None]:
    """A worker's side of an attempt."""
    running, error = context.current(), None
    assert running
    secrets: set[str] = set()
    try:
        with capturing(), collecting(secrets), witness.stepping():
            yield
    except Exception as raised:
        error = raised
        raise
    finally:
        try:
            send(_testimony(witness, running.report, error, secrets))
        except Exception as fault:
            context.log(mask(f"No record was made on the worker: {fault}"), "warning")
        del error


def _testimony(
    witness: Witness, report: context.Report, error: Exception | None, secrets: set[str]
) -> Testimony:
    failure = None if isinstance(error, Skip) else error
    testimony = Testimony(
        witness.noted(report, failure), secrets | secrets_around(failure) if failure else secrets
    )
    if witness.level == "all" or (failure and witness.level == "failures"):
        with TemporaryDirectory(prefix="workbench-") as folder:
            witness.save(report, error, file := Path(folder, "step.trace"))
            testimony.saved = file.read_bytes()
    return testimony


def _save_again(saved: bytes, path: Path) -> None:
    """This process knows secrets that the worker does not."""
    from workbench.engine.trace.loader import load  # It loads Parquet and Arrow's file systems.

    with TemporaryDirectory(prefix="workbench-") as folder:
        (file := Path(folder, "step.trace")).write_bytes(saved)
        load(file).save(path)


def _entry(task: "Task", status: str) -> Noted:
    entry: Noted = {"name": task.name, "status": status}
    if task.job.window is not None:
        entry["window"] = task.partition or str(task.job.window)
    if task.needs:
        entry["reads"] = list({needed.name: None for needed in task.needs})
    return entry


def _title(tasks: "list[Task]") -> str:
    """A DAG has no name, so its last assets stand for it."""
    read = {needed.name for task in tasks for needed in task.needs}
    last = list({task.name: None for task in tasks if task.name not in read})
    return listed(last, _NAMES_IN_TITLE)
