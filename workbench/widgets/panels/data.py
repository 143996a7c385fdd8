"""The Data panel: a step's frame in the grid, with what is known about the step above it."""

import re
from typing import Any

from workbench.engine.context import Provenance
from workbench.engine.step_graph import pipeline_around
from workbench.engine.step_record import StepRecord
from workbench.export.fixtures import FixtureExistsError, fixture
from workbench.export.tables import clipboard_text, csv_bytes, parquet_bytes
from workbench.widgets.base import RequestError
from workbench.widgets.explanations import describe_explanation
from workbench.widgets.grid.table import Earlier, Query, Table
from workbench.widgets.panels.base import Panel, describe_failure
from workbench.widgets.shown_run import ShownRun

_FINDINGS_ABOVE_GRID = 20
_TABLES_KEPT = 3


class DataPanel(Panel):
    name = "data"
    title = "Data"

    def __init__(self, run: ShownRun) -> None:
        super().__init__(run)
        self._tables: dict[Query, Table] = {}

    def first_paint(self, step: str) -> Any:
        if not self.run.has_run:
            return None
        traced = self.trace[step]
        table = self._table({"step": step}) if traced.inspected else None
        return {"about": self._about(traced), "table": table.opening(quick=True) if table else None}

    def ask_open(
        self,
        query: dict[str, Any],
        anchor: dict[str, Any] | None = None,
        target: dict[str, Any] | None = None,
    ) -> dict[str, Any]:
        """`anchor` is a row on screen to keep there; `target` is a column and stretch to go to."""
        step = self.trace[query["step"]]
        if step.inspected is None:
            return {"about": self._about(step), "table": None}
        label = self._label_of(**anchor) if anchor else None
        opening = self._table(query).opening(near=label, target=target)
        self._mark_lookaheads(opening, step)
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

    def ask_copy(self, query: dict[str, Any], rows: list[int], columns: list[int]) -> Any:
        frame = self._table(query).selection(slice(*rows), slice(*columns), "clipboard")
        return {"text": clipboard_text(frame), "cells": frame.size}

    def ask_download(self, query: dict[str, Any], form: str) -> dict[str, Any]:
        frame = self._table(query).selection(slice(None), slice(None), form)
        content = {"csv": csv_bytes, "parquet": parquet_bytes}[form](frame)
        name = re.sub(r"[^\w-]+", "-", f"{self.trace.overview.name}-{query['step']}").strip("-")
        return {"name": f"{name}.{form}", "rows": len(frame), "buffer": content}

    def ask_fixture(self, folder: str, replace: bool) -> dict[str, Any]:
        try:
            return {"saved": str(fixture(self.trace, folder, replace=replace))}
        except FixtureExistsError:
            return {"exists": True}
        except (ValueError, OSError) as error:
            raise RequestError(str(error)) from None

    def ask_explain(self, query: dict[str, Any], row: int, column: int) -> dict[str, Any]:
        table = self._table(query)
        if table.showing == "removed" and self.run.comparison is not None:
            raise RequestError("This row is only in the pinned run.")
        return describe_explanation(self.trace, *table.position(row, column))

    def _earlier(self, step: StepRecord, shown: StepRecord) -> Earlier | None:
        comparison = self.run.comparison
        if comparison is not None:
            if shown.path not in comparison:
                return None
            diff = comparison[shown.path]
            return Earlier(comparison.partners[shown].shown_step, diff.alignment, diff)
        if shown is step and shown.baseline and shown.alignment:
            return Earlier(shown.baseline, shown.alignment)
        return None

    def _mark_lookaheads(self, opening: dict[str, Any], step: StepRecord) -> None:
        trace = pipeline_around(self.trace, step)
        if not (known := self.run.lookaheads.get(trace)):
            return
        order = list(trace.walk())
        so_far = set(map(trace.path_of, order[: order.index(step) + 1]))
        found = sorted(known, key=lambda each: not each.declared)
        said = {
            str(each.column): "ahead, as declared" if each.declared else "⚠ looks ahead"
            for each in found
            if each.step in so_far
        }
        for column in opening["columns"]:
            if column[0] in said:
                column[1] += f" · {said[column[0]]}"

    def _label_of(self, query: dict[str, Any], row: int) -> Any:
        # The row was on screen under an earlier trace, whose step may be gone by now.
        shown = query["step"] in self.trace and self.trace[query["step"]].inspected
        return self._table(query).label_at(row) if shown else None

    def _table(self, asked: dict[str, Any]) -> Table:
        query = Query.from_json(asked)
        table = self._tables.pop(query, None)
        if table is None:
            step = self.trace[query.step]
            shown = step.inspected
            assert shown
            table = Table(shown, query, self._earlier(step, shown))
        self._tables = dict([*self._tables.items(), (query, table)][-_TABLES_KEPT:])
        return table

    def _about(self, step: StepRecord) -> dict[str, Any]:
        findings = sorted(step.reported_findings, key=lambda finding: finding.level != "error")
        return {
            "error": describe_failure(step.failure),
            "note": self.whose_frame(step) or self.why_no_frame(step),
            "provenance": [_describe_provenance(found) for found in step.provenance[:3]],
            "moreProvenance": max(0, len(step.provenance) - 3),
            "warnings": [e.message for e in step.report.messages if e.level != "info"][:5],
            "findings": [self.describe_finding(f, step) for f in findings[:_FINDINGS_ABOVE_GRID]],
            "moreFindings": max(0, len(findings) - _FINDINGS_ABOVE_GRID),
            "suggestedArguments": step.report.suggested_arguments,
        }


def _describe_provenance(found: Provenance) -> dict[str, Any]:
    return {
        "location": str(found.location),
        "fetchedAt": found.fetched_at.timestamp(),
        "details": [[name, str(value)] for name, value in found.details.items()],
    }
