"""The Data panel: a step's frame in the grid, with what is known about the step above it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import pandas as pd

from workbench.engine.links.paths import carried_from
from workbench.engine.tables.labels import label_like
from workbench.engine.trace.step_graph import pipeline_around
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.wording import count
from workbench.export.fixtures import FixtureExistsError, fixture
from workbench.export.tables import clipboard_text, csv_bytes, parquet_bytes
from workbench.widgets.core.requests import RequestError, correctable
from workbench.widgets.grid.explanations import (
    describe_conditions,
    describe_explanation,
    describe_fate,
    describe_row,
)
from workbench.widgets.grid.row_sets import row_set, table_name
from workbench.widgets.grid.table import Earlier, Query, Table
from workbench.widgets.panels.base import (
    Panel,
    describe_failure,
    describe_provenance,
    first_without_rows,
)
from workbench.widgets.shown_run import ShownRun

_FINDINGS_ABOVE_GRID = 20
_TABLES_KEPT = 3
_UTC = pd.DatetimeIndex([], tz="UTC")


class DataPanel(Panel):
    name = "data"
    title = "Data"
    commands = ("fixture",)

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
        leftmost: str | None = None,
    ) -> dict[str, Any]:
        """`anchor` is a row on screen to keep there; `target` is a column and stretch to go to."""
        step = self.trace[query["step"]]
        if step.inspected is None and not query.get("rowSet"):
            return {"about": self._about(step), "table": None}
        table = self._table(query)
        opening = table.opening(
            target=target, leftmost=leftmost, **(self._same_row(table, **anchor) if anchor else {})
        )
        self._mark_lookaheads(opening, step)
        return {"about": self._about(step), "table": opening}

    def ask_changes(self, query: dict[str, Any]) -> Any:
        """`marked` says that the headers have look-ahead marks, which the first paint predates."""
        searched = pipeline_around(self.trace, self.trace[query["step"]]) in self.run.lookaheads
        return self._table(query).changes() | ({"marked": True} if searched else {})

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
        self.run.require_current()
        with correctable(ValueError, OSError), suppress(FixtureExistsError):
            return {"saved": str(fixture(self.trace, folder, replace=replace))}
        return {"exists": True}

    def ask_explain(self, query: dict[str, Any], row: int, column: int) -> dict[str, Any]:
        return describe_explanation(self.trace, *self._of_this_run(query).position(row, column))

    def ask_conditions(self, query: dict[str, Any], row: int, column: int) -> dict[str, Any]:
        return describe_conditions(self.trace, *self._of_this_run(query).position(row, column))

    def ask_row(self, query: dict[str, Any], row: int) -> dict[str, Any] | None:
        table = self._table(query)
        return None if self._is_pinned(table) else describe_row(table.owner, int(table.rows[row]))

    def ask_follow(self, query: dict[str, Any], row: int) -> dict[str, Any]:
        table = self._of_this_run(query)
        return describe_fate(self.trace, table.owner, int(table.rows[row]))

    def _is_pinned(self, table: Table) -> bool:
        return table.showing == "removed" and self.run.comparison is not None

    def _of_this_run(self, query: dict[str, Any]) -> Table:
        if self._is_pinned(table := self._table(query)):
            raise RequestError("This row is only in the pinned run.")
        return table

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
        if (found := self.run.lookaheads.get(trace)) is None:
            return
        shown = step.inspected or step
        surprise = "⚠ known too late" if found.terms.decision else "⚠ looks ahead"
        said = {
            str(shown.columns[at]): "ahead, as declared" if item.declared else surprise
            for at, item in found.carried_at(shown).items()
            if at >= 0
        }
        for column in opening["columns"]:
            if column[0] in said:
                column[1] += f" · {said[column[0]]}"

    def _same_row(
        self,
        table: Table,
        query: dict[str, Any],
        row: int,
        label: str | None = None,
        clock: dict[str, Any] | None = None,
        earlier_run: bool = False,
    ) -> dict[str, Any]:
        """How `table` finds a row that was on screen: by its label, or in plain code by links.

        `label` is as the grid wrote it. With a `clock` it is a time, and says in what zone.
        """
        time = label_like(label, _UTC, clock["zone"]) if clock and label else None
        if earlier_run and time is not None:
            return {"near": time}
        # Its step may be gone by now.
        if query["step"] not in self.trace or not self.trace[query["step"]].inspected:
            return {}
        was = self._table(query)
        if earlier_run and (row := was.row_labelled(label, row)) < 0:
            return {}
        in_code = any(step.code for step in (was.owner, table.owner))
        if not in_code or self._is_pinned(was) or row >= len(was.rows):
            return {"near": was.label_at(row) if time is None else time}
        # A merge numbers its rows anew, so the same label would be another row.
        order, rows = list(self.trace.walk()), was.rows[row : row + 1]
        old, new = order.index(was.owner), order.index(table.owner)
        first, last = sorted((old, new))
        carried = carried_from(order[last], order[first], set(order[first:last]))
        found = carried and (carried.rows.ahead(rows) if new > old else carried.rows.behind(rows))
        if found is None or not len(found):
            return {}
        held = None if time is None else table.row_holding(time)
        is_member = held is not None and table.rows[held] in found
        return {"near": time} if is_member else {"position": int(found[0])}

    def _table(self, asked: dict[str, Any]) -> Table:
        query = Query.from_json(asked)
        table = self._tables.pop(query, None)
        if table is None:
            step = self.trace[query.step]
            chosen = row_set(self.trace, query.row_set) if query.row_set else None
            shown = chosen.step if chosen else step.inspected
            assert shown
            table = Table(shown, query, self._earlier(step, shown), chosen)
        self._tables = dict([*self._tables.items(), (query, table)][-_TABLES_KEPT:])
        return table

    def _about(self, step: StepRecord) -> dict[str, Any]:
        findings = sorted(step.reported_findings, key=lambda finding: finding.level != "error")
        return {
            "error": describe_failure(step.failure),
            "inputs": _describe_inputs(step) if step.error else [],
            "join": _describe_join(step),
            "note": self.whose_frame(step) or self.why_no_frame(step),
            "provenance": [describe_provenance(found) for found in step.provenance[:3]],
            "moreProvenance": max(0, len(step.provenance) - 3),
            "warnings": [e.message for e in step.report.messages if e.level != "info"][:5],
            "findings": [self.describe_finding(f, step) for f in findings[:_FINDINGS_ABOVE_GRID]],
            "moreFindings": max(0, len(findings) - _FINDINGS_ABOVE_GRID),
            "suggestedArguments": self._other_dates(step),
            "whyNoRows": self.why_no_rows(step),
        }

    def _other_dates(self, step: StepRecord) -> Mapping[str, Any] | None:
        """Those of the data, where the run's dates found none and the header can take them."""
        taken = {argument.name for argument in self.trace.overview.arguments}
        offers = (each.report.suggested_arguments for each in (step, *first_without_rows(step)))
        return next((offer for offer in offers if offer and offer.keys() <= taken), None)


def _describe_inputs(step: StepRecord) -> list[dict[str, Any]]:
    return [
        {
            "text": f"{table_name(given)}, {given.shape[0]:,} × {given.shape[1]:,}",
            "rowSet": ["input", step.path, number],
        }
        for number, given in enumerate(step.inputs)
        if given.shape
    ]


def _describe_join(step: StepRecord) -> list[dict[str, Any]] | None:
    if step.join is None:
        return None
    left, right = (
        table_name(step.linked(step.join.rows[name][0] or 0))
        for name in ("left_only", "right_only")
    )
    counts = [
        ("left_only", step.join.left_only, f"only in {left}"),
        ("right_only", step.join.right_only, f"only in {right}"),
        ("repeated", step.join.repeated, "repeated"),
    ]
    return [
        {"text": f"{count(size, 'row')} {words}", "rowSet": ["join", step.path, name]}
        for name, size, words in counts
        if size
    ]
