"""One past run, read from its record."""

import json
from datetime import datetime
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from pydantic import TypeAdapter

from workbench.engine.tables.column_errors import list_names
from workbench.engine.trace.loader import load
from workbench.engine.trace.tree import Trace
from workbench.errors import WorkbenchError
from workbench.journal.folder import RECORD, id_of, trace_file
from workbench.journal.layout import VERSION, Entry, Head, RunStatus

if TYPE_CHECKING:
    from workbench.past_runs.replay import Replay

_ENTRIES = TypeAdapter(list[Entry])


class RunRecordError(WorkbenchError, ValueError):
    """The record of a run is damaged, or is of a later release."""


class PastRun:
    """A run that has happened. Opening it runs none of your code.

    Its record lies in `folder`, under a unique `id`.

    >>> @il.asset
    ... def orders():
    ...     raise ValueError("The shop is closed.")
    >>> _ = il.DAG(orders).materialize()
    >>> wb.runs()[0].trace["orders"].failure.message
    'The shop is closed.'
    """

    def __init__(self, folder: Path, window: str | None = None) -> None:
        self.folder, self.id, self._window = folder, id_of(folder), window
        with (folder / RECORD).open("rb") as file:
            line = file.readline()
        try:
            version = json.loads(line)["version"]
            if version <= VERSION:
                self.head = Head.model_validate_json(line)
        except (ValueError, LookupError, TypeError) as error:
            raise self._damaged() from error
        if version > VERSION:
            raise RunRecordError(
                f"The run in {folder} has format {version}, and this Workbench reads up to "
                f"format {VERSION}. Upgrade Workbench."
            )

    def _damaged(self) -> RunRecordError:
        return RunRecordError(f"The record of a run is damaged. Remove {self.folder}.")

    @property
    def name(self) -> str:
        """The name of what was run."""
        return self.head.name

    @property
    def began(self) -> datetime:
        """When it began."""
        return self.head.began

    @property
    def seconds(self) -> float | None:
        """How long it took; `None` if it has not ended."""
        return (self.head.ended - self.began).total_seconds() if self.head.ended else None

    @property
    def window(self) -> str:
        """The partitions or the dates that it ran on; empty if it has none."""
        given = self.head.arguments
        dates = f"{given['start']}..{given['end']}" if "start" in given else ""
        return self._window or str(given.get("window") or given.get("dates", dates))

    @property
    def status(self) -> RunStatus:
        """`ok`, `failed`, `cancelled`, or `unfinished` if it is still going or was killed."""
        if self._window is None:
            return self.head.status
        found = {step.status for step in self.steps}
        return "failed" if "failed" in found else "cancelled" if "cancelled" in found else "ok"

    @property
    def ok(self) -> bool:
        """Whether it ended without a failure."""
        return self.status == "ok"

    @cached_property
    def steps(self) -> list[Entry]:
        """Each step's status, time, rows, findings, log, failure and traceback."""
        try:
            entries = _ENTRIES.validate_json((self.folder / RECORD).read_bytes().split(b"\n")[1])
        except (ValueError, IndexError) as error:
            raise self._damaged() from error
        return [e for e in entries if self._window is None or e.window in (None, self._window)]

    @property
    def windows(self) -> list[str]:
        """Of assets: each partition, or range of them, for which one was run."""
        return sorted({step.window for step in self.steps if step.window})

    def at(self, window: str) -> "PastRun":
        """The same run, narrowed to one of its `windows`."""
        if window not in self.windows:
            raise KeyError(f"This run has no {window!r}. It has {list_names(self.windows)}.")
        return PastRun(self.folder, window)

    @cached_property
    def trace(self) -> Trace:
        """Its steps, with the tables that were kept."""
        from workbench.past_runs.assembly import assembled  # A list of runs need not load assets.

        return assembled(self.head, self.steps, self.saved)

    def saved(self, step: Entry) -> Trace | None:
        """The trace that was saved with a step, unless it has been pruned."""
        file = None if step.data is None else trace_file(self.folder, step.data)
        return load(file) if file and file.exists() else None

    def replay(self, pipeline: Any = None, *, step: str | None = None) -> Trace:
        """Run today's code on the kept inputs. No source runs, and no file is changed.

        `pipeline` is by default the file that `workbench run` was given. Of assets, one is run:
        `step`, or else the first that failed.
        """
        return self.on_kept_inputs(pipeline, step).run()

    def save_fixture(
        self,
        folder: str | PathLike[str] | None = None,
        pipeline: Any = None,
        *,
        step: str | None = None,
    ) -> str:
        """Make a test of the kept inputs, running today's code on them. Returns what was saved.

        Without `folder`, the row that failed becomes one of its record pipeline's cases.
        """
        return self.on_kept_inputs(pipeline, step).save_fixture(folder)

    def on_kept_inputs(self, pipeline: Any = None, step: str | None = None) -> "Replay":
        """Today's code with the inputs that this run kept, to run or to save as a fixture."""
        from workbench.past_runs.replay import replay_of

        return replay_of(self, pipeline, step)

    def compare(self, other: "PastRun") -> pd.DataFrame:
        """Each step's status, rows, findings and time in both. `trace.compare` compares cells."""
        sides = {"this": self._by_step(), "other": other._by_step()}
        return pd.concat(sides, axis=1, sort=False)

    def _by_step(self) -> pd.DataFrame:
        rows = [(s.name, s.status, s.rows, len(s.findings), s.seconds) for s in self.steps]
        steps = pd.DataFrame(rows, columns=["step", "status", "rows", "findings", "seconds"])
        groups = steps.astype({"rows": "Int64", "findings": "Int64"}).groupby("step", sort=False)
        worst = groups["status"].agg(lambda all: "failed" if "failed" in set(all) else all.iloc[0])
        return pd.concat([worst, groups.sum(numeric_only=True, min_count=1)], axis=1)

    def __repr__(self) -> str:
        about = " ".join(filter(None, [self.name, self.window]))
        return f"<{about}: {self.status}{f', {said}' if (said := self.summary) else ''}>"

    @property
    def summary(self) -> str:
        """The first failure, or else what it did."""
        if self._window is None:
            return self.head.summary
        return next((f"{s.name}: {s.failure}".splitlines()[0] for s in self.steps if s.failure), "")
