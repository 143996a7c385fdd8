"""The Data panel: a step's frame in the grid, with what is known about the step above it."""

import traceback
from typing import Any

from IPython import get_ipython

from workbench.engine.context import Provenance
from workbench.engine.plan import Plan
from workbench.engine.steps import TracedStep
from workbench.engine.trace import Trace
from workbench.engine.usercode import user_frames
from workbench.widgets.base import printable
from workbench.widgets.grid.table import Query, Table
from workbench.widgets.panels.base import Panel

_FINDINGS_ABOVE_GRID = 20
_TABLES_KEPT = 3


class DataPanel(Panel):
    name = "data"
    title = "Data"

    def __init__(self, plan: Plan, trace: Trace | None) -> None:
        super().__init__(plan, trace)
        self._tables: dict[Query, Table] = {}

    def first_paint(self, step: str) -> Any:
        if self._trace is None:
            return None
        traced = self.trace[step]
        table = self._table({"step": step}) if _step_with_frame(traced) else None
        return {"about": self._about(traced), "table": table.opening(quick=True) if table else None}

    def ask_open(
        self,
        query: dict[str, Any],
        anchor: dict[str, Any] | None = None,
        target: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        """`anchor` is a row on screen to keep there; `target` is a column and stretch to go to."""
        step = self.trace[query["step"]]
        if _step_with_frame(step) is None:
            return {"about": self._about(step), "table": None}
        label = self._label_of(**anchor) if anchor else None
        opening = self._table(query).opening(near=label, target=target)
        return {"about": self._about(step), "table": opening}

    def ask_page(self, query: dict[str, Any], rows: list[int], columns: list[int]) -> Any:
        return self._table(query).page(range(*rows), range(*columns))

    def ask_profiles(self, query: dict[str, Any], columns: list[int]) -> Any:
        table = self._table(query)
        return {str(column): table.profile(column) for column in columns}

    def ask_cell(self, query: dict[str, Any], row: int, column: int) -> Any:
        return self._table(query).cell(row, column)

    def ask_change(self, query: dict[str, Any], row: int, direction: int) -> Any:
        return self._table(query).next_change(row, direction)

    def ask_find_row(self, query: dict[str, Any], text: str) -> Any:
        return self._table(query).find_row(text)

    def _label_of(self, query: dict[str, Any], row: int) -> Any:
        # The row was on screen under an earlier trace, whose step may be gone by now.
        shown = query["step"] in self.trace and _step_with_frame(self.trace[query["step"]])
        return self._table(query).label_at(row) if shown else None

    def _table(self, asked: dict[str, Any]) -> Table:
        query = Query(**asked)
        table = self._tables.pop(query, None)
        if table is None:
            step = self.trace[query.step]
            shown = _step_with_frame(step)
            assert shown
            table = Table(shown, query, marks_changes=shown is step)
        self._tables = dict([*self._tables.items(), (query, table)][-_TABLES_KEPT:])
        return table

    def _about(self, step: TracedStep) -> dict[str, Any]:
        shown = _step_with_frame(step)
        findings = sorted(step.reported_findings, key=lambda finding: finding.level != "error")
        return {
            "error": _describe_error(step.error) if step.error else None,
            "note": self._note(step, shown),
            "provenance": [_describe_provenance(found) for found in step.provenance],
            "warnings": [e.message for e in step.report.messages if e.level != "info"][:5],
            "findings": [self.describe_finding(f, step) for f in findings[:_FINDINGS_ABOVE_GRID]],
            "moreFindings": max(0, len(findings) - _FINDINGS_ABOVE_GRID),
            "suggestedArguments": step.report.suggested_arguments,
        }

    def _note(self, step: TracedStep, shown: TracedStep | None) -> str:
        if step.status == "skipped":
            failed = [self.title_of(other.name) for other in self.trace.steps if other.error]
            cause = (
                "the run was cancelled" if self.trace.cancelled else f"{', '.join(failed)} failed"
            )
            return f"Not run, because {cause}."
        if shown is None:
            return "" if step.error else "This step's value is not a table."
        if shown is step:
            return ""
        role = "the input that it was given" if step.error else "the frame that it checked"
        return f"Below is {role}, from {self.title_of(shown.name)}."


def _step_with_frame(step: TracedStep) -> TracedStep | None:
    """A failed step shows its input, and a check the frame that it looked at."""
    candidates = step.inputs if step.error else [step.shown_step] if step.succeeded else []
    return next((candidate for candidate in candidates if candidate.shape), None)


def _describe_provenance(found: Provenance) -> dict[str, Any]:
    return {
        "location": printable(str(found.location)),
        "fetchedAt": found.fetched_at.timestamp(),
        "details": [[name, str(value)] for name, value in found.details.items()],
    }


def _describe_error(error: Exception) -> dict[str, Any]:
    return {
        "type": type(error).__name__,
        "message": printable(str(error)[:5000]),
        "lines": [_describe_line(frame) for frame in user_frames(error)[-3:]],
    }


def _describe_line(frame: traceback.FrameSummary) -> dict[str, str]:
    shell = get_ipython()
    cell = shell.compile.format_code_name(frame.filename) if shell else None
    place = " ".join(cell) if cell else frame.filename
    return {"place": f"{place}, line {frame.lineno}", "code": frame.line or ""}
