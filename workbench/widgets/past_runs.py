"""Past runs as a table, with the one that is opened in a workbench beneath it."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import traitlets

from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count
from workbench.errors import WorkbenchError
from workbench.past_runs import PastRun, Runs, runs
from workbench.past_runs.listing import SHOWN
from workbench.widgets.core.bundle import bundle
from workbench.widgets.core.requests import RequestError, RequestKind, correctable
from workbench.widgets.core.task import point_of_no_return
from workbench.widgets.core.view import View

if TYPE_CHECKING:
    from workbench.widgets.workbench import Workbench

_MOST_STEPS_AT_ONCE, _OTHERS_OFFERED = 200, 30


class RunsView(View):
    """`run` is the past run that is open, and `workbench` the view of it.

    `shown` is the list of runs, or the one run, that it was given.
    """

    _bundle = traitlets.Bytes(bundle("runs-view.js")).tag(sync=True)
    _state = traitlets.Dict().tag(sync=True)

    def __init__(self, shown: Runs | PastRun, view_of: Callable[[Trace], "Workbench"]) -> None:
        super().__init__()
        self.shown, self._view_of = shown, view_of
        self.run: PastRun | None = None
        self.workbench: Workbench | None = None
        if isinstance(shown, PastRun):
            self._state = {"alone": shown.id}
        else:
            self._state = self.ask_list(SHOWN, failed=False, search="")

    def answer(self, method: str, params: dict[str, Any]) -> Any:
        handler: Callable[..., Any] | None = getattr(self, f"ask_{method}", None)
        with correctable(WorkbenchError, FileNotFoundError):
            return handler(**params) if handler else super().answer(method, params)

    def _kind_of(self, method: str) -> RequestKind:
        if method in ("replay", "fixture"):  # Each loads the user's script, and runs it.
            return "in place"
        return "question" if method in ("list", "describe") else "command"

    def ask_list(self, most: int, failed: bool, search: str) -> dict[str, Any]:
        assert isinstance(self.shown, Runs)
        found = [
            run
            for run in self.shown
            if not (failed and run.ok)
            and search.strip().casefold() in f"{run.name} {run.window} {run.summary}".casefold()
        ]
        rows = list(map(_row, found[:most]))
        return {"rows": rows, "total": len(found), "unreadable": self.shown.unreadable[:3]}

    def ask_open(self, id: str, window: str | None = None) -> dict[str, Any]:
        """Without `window`, it opens at the first that failed. An empty one means them all."""
        given = self.shown if isinstance(self.shown, PastRun) else self.shown[id]
        whole = PastRun(given.folder)  # It may have been under way when it was listed.
        failed = {step.window for step in whole.steps if step.failure}
        windows = whole.windows if whole.windows[1:] else []
        if window is None and windows:
            crowded = windows[-1:] if len(whole.steps) > _MOST_STEPS_AT_ONCE else []
            chosen = [given.window] if given.window in windows else []
            window = next(
                iter([*chosen, *(each for each in windows if each in failed), *crowded]), ""
            )
        run = whole.at(window) if window else whole
        others = [
            other for other in runs(run.name) if other.id != run.id and other.name == run.name
        ]
        widget, self.run = self._show(run.trace), run
        return _row(run) | {
            "widget": widget,
            "window": window or "",
            "windows": [[each, each in failed] for each in windows],
            "others": list(map(_row, others[:_OTHERS_OFFERED])),
            "traceback": next((step.traceback for step in run.steps if step.traceback), None),
        }

    def ask_describe(self) -> dict[str, Any]:
        """What the buttons that run today's code would do. Nothing is loaded yet."""
        replay, head = self._open.on_kept_inputs(), self._open.head
        code = head.target or ("this notebook" if head.form == "assets" else head.name)
        effects = "Nothing is fetched, and nothing is written."
        if head.form == "code":
            effects = (
                "Calls such as `read_csv` get those, and calls such as `to_csv` are skipped. "
                "No file is changed, but its own requests and queries are made again."
            )
        what = f"{replay.entry.name}, from {code}," if head.form == "assets" else code
        stem = "-".join(filter(None, [Path(replay.entry.name).name, replay.entry.window]))
        return {
            "replay": f"Runs {what} as it is now, on the kept inputs. {effects}",
            "row": replay.failed_row and replay.failed_row.row,
            "folder": f"tests/fixtures/{stem if head.form == 'assets' else Path(head.name).stem}",
        }

    def ask_replay(self) -> dict[str, Any]:
        replayed = self._open.replay()
        failed = next((step for step in replayed if step.error), None)
        said = f"ran to the end, with {count(len(replayed.findings), 'finding')}"
        if failed:
            said = f"fails with {failed.outcome().splitlines()[0]}"
        return {
            "widget": self._show(replayed, self._open.trace),
            "ok": not failed,
            "text": f"Today's code {said.rstrip('.')}. This is that trace; nothing was stored.",
        }

    def ask_fixture(self, folder: str | None) -> dict[str, Any]:
        if folder is not None and not folder.strip():
            raise RequestError("Name a folder to save in.")
        return {"text": self._open.save_fixture(folder and folder.strip())}

    def ask_compare(self, id: str) -> dict[str, Any]:
        run, other = self._open, runs()[id]
        other = other.at(run.window) if run.window in other.windows else other
        table = run.compare(other)
        return {
            "widget": (widget := self._show(run.trace, other.trace)),
            "marked": bool(widget and self.workbench and self.workbench.pinned),
            "steps": [
                [name, _in_words(row["this"]), _in_words(row["other"])]
                for name, row in table.head(_MOST_STEPS_AT_ONCE).iterrows()
            ],
        }

    @property
    def _open(self) -> PastRun:
        assert self.run
        return self.run

    @point_of_no_return()
    def _show(self, trace: Trace, other: Trace | None = None) -> str | None:
        if self.workbench:
            self.workbench.close()
        self.workbench = None
        if not trace.steps:
            return None
        self.workbench = self._view_of(trace)
        if other and _share_a_table(trace, other):
            self.workbench.pin(other)
        return str(self.workbench.model_id)

    def close(self) -> None:
        if self.workbench:
            self.workbench.close()
        super().close()

    def summary(self) -> str:
        return repr(self.shown)

    def static_html(self) -> str:
        return (self.shown if isinstance(self.shown, Runs) else Runs([self.shown]))._repr_html_()


_opened_from_a_cell: list[RunsView] = []


def opened_from_a_cell(view: RunsView) -> str:
    """The id of a view that no notebook cell shows. Only the latest is kept open."""
    while _opened_from_a_cell:
        _opened_from_a_cell.pop().close()
    _opened_from_a_cell.append(view)
    return str(view.model_id)


def _row(run: PastRun) -> dict[str, Any]:
    return {
        "id": run.id,
        "status": run.status,
        "began": run.began.timestamp(),
        "name": run.name,
        "folder": run.head.folder,
        "covers": run.window,
        "seconds": run.seconds,
        "summary": run.summary[:300],
    }


def _in_words(step: pd.Series) -> str:
    if pd.isna(step["status"]):
        return "not in it"
    said = [count(int(step["rows"]), "row")] if pd.notna(step["rows"]) else []
    said += [count(int(step["findings"]), "finding")] if step["findings"] else []
    return " · ".join([step["status"], *said, f"{step['seconds']:.2f} s"])


def _share_a_table(trace: Trace, other: Trace) -> bool:
    pairs = trace.compare(other).partners.items()
    return any(here.shape and there.shape for here, there in pairs)
