"""Writing one run's record. Nothing that goes wrong here fails the run."""

import json
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeGuard

from workbench.engine.cancel import Cancelled
from workbench.engine.outcomes.failure import Failure
from workbench.engine.params.nearby_secrets import collecting, secrets_around
from workbench.engine.run.log_capture import capturing
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count
from workbench.io.context_variables import set_to
from workbench.io.disk.full_disk import room_for
from workbench.io.secrets import also_masking, mask_all
from workbench.io.staging import write_draft
from workbench.journal import folder
from workbench.journal.entries import Noted, entry_of, failure_of
from workbench.journal.layout import Head, Level, RunStatus, checked
from workbench.journal.saving import save

MOST_FAILURES_KEPT = 25
"""Of one run, whose inputs are kept. A backfill may fail in the same way for every day."""

_TEXTS = ("skipped_because", "findings", "log", "failure", "traceback")


@dataclass
class Launch:
    """What `workbench run` was asked to run, and the records of the runs that it led to."""

    name: str
    target: str
    trusted: bool = False
    records: list["Recorder"] = field(default_factory=list)


LAUNCH: ContextVar[Launch | None] = ContextVar("workbench_launch", default=None)


class Recorder:
    """A context around a real run. Add each step to it as it ends."""

    def __init__(
        self, name: str, form: str, level: Level, arguments: Mapping[str, Any] | None = None
    ) -> None:
        self.level, self._launch = checked(level), LAUNCH.get()
        self.head = Head.model_construct(
            name=name,
            form=form,
            arguments={
                key: value if isinstance(value, bool) else str(value)
                for key, value in (arguments or {}).items()
                if value is not None
            },
            folder="",
            began=datetime.now(UTC),
        )
        self.folder: Path | None = None
        self.entries: list[Noted] = []
        self._drafts = Path()
        self._files = self._failures_kept = 0
        self._secrets: set[str] = set()
        self._warned = False
        self._open = ExitStack()

    def __enter__(self) -> Self:
        if launch := self._launch:
            self.head.target, self.head.trusted = launch.target, launch.trusted
            self.head.name = self.head.name if self.head.form == "records" else launch.name
            launch.records.append(self)
        with ExitStack() as opened:
            # A run that one of its steps starts is not what the command named.
            opened.enter_context(set_to(LAUNCH, None))
            opened.enter_context(capturing())
            opened.enter_context(collecting(self._secrets))
            with self.guarded():
                self.head.folder = os.fspath(Path.cwd())
                root = folder.runs_folder()
                self._begin(root, opened.enter_context(folder.drafts_folder(root)))
            self._open = opened.pop_all()
        return self

    def _begin(self, root: Path, drafts: Path) -> None:
        """The folder appears with a record in it, which says `unfinished` if the run is killed."""
        self._drafts, whole = drafts, drafts / "run"
        with room_for(root):
            whole.mkdir(folder.OWNER_ONLY)
            (whole / folder.RECORD).write_bytes(self._record())
            self.folder = whole.replace(root / folder.folder_name(self.head.began))

    def __exit__(
        self, kind: object, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        with self.guarded(), self._open:
            if isinstance(error, SystemExit):
                exited = RuntimeError(f"It called sys.exit({error.code!r}).")
                error = exited.with_traceback(traceback)
            if _is_failure(error) and not self._first("failed"):
                entry = {"name": self.head.name, "kind": "output", "status": "failed"}
                self.add(entry | failure_of(error), error)
            self.head.ended = datetime.now(UTC)
            stopped = error is not None and not _is_failure(error)
            self.head.status, self.head.summary = self._outcome(stopped)
            if self.folder:
                self._write()
                if self.head.status == "ok":
                    (self.folder / folder.SUCCEEDED).touch()
                folder.prune(self.folder, self.head.began, kept_data=bool(self._files))

    @contextmanager
    def guarded(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self.warn(error)

    def warn(self, error: Exception) -> None:
        if not self._warned:
            self._warned = True
            advice = " WORKBENCH_RUNS can name another folder." * isinstance(error, OSError)
            cause = str(Failure.of(error)).rstrip(".")
            logging.getLogger("workbench").warning(
                "This run was not recorded in full. %s.%s", cause, advice
            )

    def also_mask(self, secrets: set[str]) -> None:
        self._secrets |= secrets

    def keeps_data(self, *, failed: bool) -> bool:
        is_due = failed and self.level == "failures" and self._failures_kept < MOST_FAILURES_KEPT
        return self.folder is not None and (self.level == "all" or is_due)

    def add(
        self,
        entry: Noted,
        error: Exception | None = None,
        save_to: Callable[[Path], object] | None = None,
    ) -> None:
        """`save_to` writes the step's trace, and is called if the level says to keep it."""
        self.entries.append(entry)
        if error:
            with self.guarded():
                self.also_mask(secrets_around(error))
        if save_to and self.keeps_data(failed=entry["status"] == "failed"):
            self._keep(save_to, [entry])

    def add_trace(self, trace: Trace, error: BaseException | None = None) -> None:
        """All the steps of a run of one plan. An `error` that none raised is the write's."""
        with self.guarded():
            if _is_failure(error) and not any(step.error for step in trace):
                last = tuple(filter(None, [trace.result_step]))
                trace.append(
                    StepRecord("write", "output", None, last, status="failed", error=error)
                )
            entries = list(map(entry_of, trace))
            for entry, step in zip(entries, trace, strict=True):
                self.add(entry, step.error)
            if self.keeps_data(failed=any(step.error for step in trace)):
                self._keep(partial(save, trace, level=self.level), entries)

    def lower_level(self, level: Level) -> None:
        """After the run: remove the saved traces that this level would not have kept."""
        if level == self.level or self.folder is None:
            return
        with self.guarded():
            failed = [entry.get("data") for entry in self.entries if entry["status"] == "failed"]
            kept = set(failed[:MOST_FAILURES_KEPT] if level == "failures" else ())
            for number in set(range(1, self._files + 1)) - kept:
                folder.trace_file(self.folder, number).unlink(missing_ok=True)

    def _keep(self, save_to: Callable[[Path], object], entries: list[Noted]) -> None:
        assert self.folder
        with self.guarded(), also_masking(self._secrets | secrets_around(None)):
            self._files += 1
            with room_for(self.folder):
                save_to(draft := self._drafts / "step.trace")
                draft.replace(folder.trace_file(self.folder, self._files))
            for entry in entries:
                entry["data"] = self._files
            if entries[0]["status"] == "failed" and self._failures_kept < MOST_FAILURES_KEPT:
                self._failures_kept += 1
                self._write()  # In case the rest of a backfill is killed.

    def _first(self, status: str) -> Noted | None:
        return next((entry for entry in self.entries if entry["status"] == status), None)

    def _outcome(self, stopped: bool) -> tuple[RunStatus, str]:
        if failed := self._first("failed"):
            kind, message = (failed["failure"][part] for part in ("type", "message"))
            others = sum(entry["status"] == "failed" for entry in self.entries) - 1
            line = next(iter(message.splitlines()), "")
            more = f" ({others:,} more failed)" if others else ""
            return "failed", f"{failed['name']}: {kind}: {line}{more}"
        ran = [entry for entry in self.entries if entry["status"] == "ok"]
        said = [count(len(ran), "step")]
        if rows := [entry["rows"] for entry in ran if entry.get("rows") is not None]:
            said.append(count(sum(rows) if self.head.form == "assets" else rows[-1], "row"))
        if findings := sum(len(entry.get("findings", ())) for entry in self.entries):
            said.append(count(findings, "finding"))
        if skipped := sum(entry["status"] == "skipped" for entry in self.entries):
            said.append(f"{skipped:,} skipped")
        return "cancelled" if stopped or self._first("cancelled") else "ok", ", ".join(said)

    def _write(self) -> None:
        assert self.folder
        with room_for(self.folder):
            draft = write_draft(self._drafts / folder.RECORD, self._record())
            draft.replace(self.folder / folder.RECORD)

    def _record(self) -> bytes:
        worded = [entry for entry in self.entries if not entry.keys().isdisjoint(_TEXTS)]
        with also_masking(self._secrets | secrets_around(None) if worded else ()):
            head = self.head.model_dump(mode="json")
            head |= {name: mask_all(head[name]) for name in ("name", "arguments", "summary")}
            for entry in worded:
                entry |= {name: mask_all(entry[name]) for name in _TEXTS if name in entry}
        # The head has a line of its own, so that a list of runs reads no more.
        lines = [json.dumps(part, separators=(",", ":")) for part in (head, self.entries)]
        return "\n".join([*lines, ""]).encode()


def _is_failure(error: BaseException | None) -> TypeGuard[Exception]:
    return isinstance(error, Exception) and not isinstance(error, Cancelled)
