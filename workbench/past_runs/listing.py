"""The user's past runs, newest first."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import overload

from workbench.engine.html import html_table
from workbench.engine.plan.partition_board import PartitionState
from workbench.engine.wording import count
from workbench.journal.folder import run_names, runs_folder
from workbench.journal.layout import Entry
from workbench.past_runs.past_run import PastRun, RunRecordError

SHOWN = 20
NONE_YET = "No run has been recorded yet."


class Runs(Sequence[PastRun]):
    """Indexed by position, or by a run's `id`. In a notebook it is a table that opens each."""

    def __init__(self, found: Iterable[PastRun], unreadable: Sequence[str] = ()) -> None:
        self._runs = list(found)
        self.unreadable = list(unreadable)
        """Why each of the records that are left out could not be read."""

    @overload
    def __getitem__(self, key: int | str) -> PastRun: ...
    @overload
    def __getitem__(self, key: slice) -> "Runs": ...
    def __getitem__(self, key: int | str | slice) -> "PastRun | Runs":
        if isinstance(key, slice):
            return Runs(self._runs[key])
        if not isinstance(key, str):
            return self._runs[key]
        if found := [run for run in self._runs if run.id == key]:
            return found[0]
        raise KeyError(f"There is no run {key!r} in {runs_folder()}.")

    def __len__(self) -> int:
        return len(self._runs)

    def _lines(self) -> list[tuple[str, ...]]:
        """Without times or ids, so that a notebook can keep it as a tested output."""
        return [(run.status, run.name, run.window, run.summary) for run in self._runs[:SHOWN]]

    def __repr__(self) -> str:
        lines = ["  ".join(filter(None, line)) for line in self._lines()] or [NONE_YET]
        more = [f"and {count(len(self) - SHOWN, 'earlier run')}"] if len(self) > SHOWN else []
        return "\n".join([*lines, *more, *self.unreadable])

    def _repr_html_(self) -> str:
        return html_table(["Status", "Run", "Window", "Outcome"], self._lines())


def runs(name: str | None = None) -> Runs:
    """Past materializations, backfills, record runs and `workbench run`s, newest first.

    `name` keeps those whose name holds this text.

    >>> @il.asset
    ... def orders():
    ...     return [{"id": 1}]
    >>> _ = il.DAG(orders).materialize()
    >>> [run.ok for run in runs()]
    [True]
    """
    unreadable: list[str] = []
    found = [run for run in _readable(unreadable) if (name or "") in run.name]
    return Runs(found, unreadable)


def _readable(unreadable: list[str]) -> Iterator[PastRun]:
    for name in run_names(root := runs_folder()):
        # It may be about to get its record, have just been pruned, or be another user's.
        with suppress(FileNotFoundError, PermissionError):
            try:
                yield PastRun(root / name)
            except RunRecordError as error:
                unreadable.append(str(error))


def run_behind(step: str, key: str | None, state: PartitionState) -> tuple[PastRun, Entry] | None:
    """The run that left a partition in this state, narrowed to it, and the step that did."""
    if state.status != "failed" and state.written_at is None:
        return None
    for run in _readable([]):
        if run.head.form == "assets" and _may_be_behind(run, state.status, state.written_at):
            with suppress(RunRecordError, FileNotFoundError):
                for entry in run.steps:
                    if entry.name == step and _covers(entry, key) and _explains(entry, state):
                        return run.at(entry.window) if entry.window else run, entry
    return None


def _may_be_behind(run: PastRun, status: str, written_at: datetime | None) -> bool:
    if status == "failed":
        return not run.ok
    return bool(written_at and run.began <= written_at <= (run.head.ended or datetime.now(UTC)))


def _covers(entry: Entry, key: str | None) -> bool:
    first, dots, last = (entry.window or "").partition("..")
    return entry.window == key or bool(key and dots and first <= key <= last)


def _explains(entry: Entry, state: PartitionState) -> bool:
    if state.status != "failed":
        return entry.status == "ok"
    # A record masks more secrets than a destination's note does.
    return entry.failure is not None and state.reason.startswith(
        str(entry.failure).split("***")[0][:200]
    )
