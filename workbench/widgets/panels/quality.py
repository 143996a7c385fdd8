"""The Quality panel: coverage, findings, each check's own picture, and what goes unchecked."""

from collections.abc import Sequence
from functools import cached_property, partial
from html import unescape
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.blame import filled_outages
from workbench.engine.filled_outages import FilledOutage
from workbench.engine.plan.captions import Capability
from workbench.engine.tables.labels import label_like
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.wording import lasting
from workbench.plots.check_matrix import SIGNS, MatrixRow, check_matrix
from workbench.plots.check_pictures import picture_spec
from workbench.plots.coverage_map import (
    CLASSES,
    CoverageRow,
    Gap,
    Heatmap,
    coverage_rows,
    longest_gaps,
)
from workbench.plots.families import MANY_COLUMNS
from workbench.plots.figures import NothingToPlotError
from workbench.plots.timed_frame import TimedFrame, Window
from workbench.widgets.grid.formatting import formatter
from workbench.widgets.grid.ordering import matching_columns
from workbench.widgets.panels.base import describe_stretch
from workbench.widgets.panels.timed import TimedPanel, describe_window, window_of
from workbench.widgets.shown_run import ShownRun

_GAPS_LISTED = 5


class QualityPanel(TimedPanel):
    name = "quality"
    title = "Quality"
    per_pipeline = True

    _last_coverage: tuple[tuple[Any, ...], list[CoverageRow]] | None = None

    def __init__(self, run: ShownRun) -> None:
        super().__init__(run)
        self._origins: dict[tuple[StepRecord, Gap], str] = {}

    def ask_sections(
        self, view: dict[str, Any], width: int, rows: dict[str, int]
    ) -> dict[str, Any]:
        """All that the tab opens with, in one round trip. A source's tallies are under Fetch."""
        has_times = Capability.TIME_INDEX in self.trace.overview.capabilities
        steps = [step for step in self.trace.steps if step.kind != "source"]
        return {
            "check": self.ask_check(view, width, rows["stats"]),
            "coverage": self.ask_coverage(view, width, rows["coverage"]) if has_times else None,
            "findings": self.ask_findings(view["step"], view["search"], rows["findings"]),
            "matrix": self.ask_matrix(view["search"], rows["matrix"], view["step"]),
            "tallies": [tally for step in steps for tally in self.describe_tallies(step)],
        }

    def ask_coverage(self, view: dict[str, Any], width: int, rows: int) -> dict[str, Any]:
        try:
            timed, found = self._coverage(**view)
        except NothingToPlotError as reason:
            return {"nothing": str(reason)}
        window = window_of(timed, view["zoom"])
        return describe_window(timed, window) | {
            "map": _describe_map(timed, found[:rows], window, width),
            "legend": list(CLASSES.items()),
            "rows": len(found),
            "foldable": timed.frame.shape[1] > MANY_COLUMNS,
            "gaps": [
                self._blamed_gap(gap, timed) for gap in longest_gaps(found, window, _GAPS_LISTED)
            ],
            "note": self.whose_frame(self.step(view["step"])),
        }

    def ask_gap(self, view: dict[str, Any], row: int, between: list[int]) -> dict[str, Any]:
        """The longest gap in a cell of the heatmap, or else the cell's start."""
        timed, found = self._coverage(**view)
        start, end = (bound * 10**6 for bound in between)
        if gaps := longest_gaps([found[row]], (start, end), 1):
            return self._blamed_gap(gaps[0], timed)
        return {"column": next(iter(found[row].gaps)), "start": str(timed.local(start))}

    def ask_check(self, view: dict[str, Any], width: int, rows: int) -> dict[str, Any] | None:
        step = self.step(view["step"])
        if step.verdict is None:
            return None
        reply = {"stats": _stats(step, view["search"], rows)}
        if step.caption.picture is None:
            return reply
        try:
            timed = self.timed_frame(step)
            columns = matching_columns(timed.frame.columns, view["search"]).tolist()
            window = window_of(timed, view["zoom"])
            return reply | {"figure": picture_spec(step, timed, columns, window, width)}
        except NothingToPlotError as reason:
            return reply | {"nothing": str(reason)}

    def ask_findings(self, step: str, search: str, rows: int) -> dict[str, Any]:
        """A check's own findings, or at any other step the whole run's."""
        own = self.step(step).kind == "check"
        steps = [self.step(step)] if own else self.trace.steps
        found = [(finding, each) for each in steps for finding in each.reported_findings]
        named = pd.Index([str(finding.column or "") for finding, _ in found], dtype=object)
        found = [found[n] for n in matching_columns(named, search)]
        found.sort(key=lambda pair: pair[0].level != "error")
        listed = [self.describe_finding(*pair) for pair in found[:rows]]
        return {"own": own, "rows": len(found), "findings": listed}

    def ask_matrix(self, search: str, rows: int, step: str | None = None) -> dict[str, Any]:
        of = self._asset_at(step)
        choose = partial(matching_columns, search=search) if search else None
        steps, found = check_matrix(self.trace, choose, of) if choose or of else self._whole_matrix
        return {
            "checks": [
                [step.path, _title(step, of), "" if of else step.caption.group] for step in steps
            ],
            "of": of and of.label,
            "signs": SIGNS,
            "rows": len(found),
            "unchecked": sum(row.columns for row in found if row.verdict == "unchecked"),
            "matrix": [[row.label, row.states, row.verdict] for row in found[:rows]],
        }

    def ask_filled(self, rows: int) -> dict[str, Any]:
        outages = self._filled
        zone = self.trace.overview.timezone or "UTC"
        on_clock = partial(label_like, index=pd.DatetimeIndex([], tz=zone), zone=zone)
        listed = [
            {
                "step": self.trace[outage.filled_by].path,
                "column": str(outage.column),
                **describe_stretch(on_clock(outage.start), on_clock(outage.end)),
                "cells": int(outage.cells),
                "firstSeen": self.title_of(outage.first_seen),
                "filledBy": self.title_of(outage.filled_by),
                "finalCells": outage.final_cells,
                "exact": outage.exact,
            }
            for outage in outages[:rows]
        ]
        return {"rows": len(outages), "outages": listed}

    def _asset_at(self, path: str | None) -> StepRecord | None:
        if path is None or Capability.GRAPH not in self.trace.overview.capabilities:
            return None
        step = self.step(path)
        while step.parent:
            step = step.parent
        return step.shown_step

    @cached_property
    def _whole_matrix(self) -> tuple[list[StepRecord], list[MatrixRow]]:
        return check_matrix(self.trace)

    @cached_property
    def _filled(self) -> Sequence[FilledOutage]:
        return filled_outages(self.trace)

    def _blamed_gap(self, gap: Gap, timed: TimedFrame) -> dict[str, str]:
        start, end = timed.local(gap.start), timed.local(gap.end)
        if (key := (timed.step, gap)) not in self._origins:
            self._origins[key] = self.title_of(gap.origin(timed))
        return describe_stretch(start, end) | {
            "column": gap.column,
            "message": f"{lasting(gap.end - gap.start)} missing",
            "firstSeen": self._origins[key],
        }

    def _coverage(
        self, step: str, search: str, fold: bool, zoom: list[float] | None
    ) -> tuple[TimedFrame, list[CoverageRow]]:
        timed = self.timed_frame(self.step(step))
        key = (timed.step.path, search, fold, zoom)
        if (last := self._last_coverage) is None or last[0] != key:
            columns = matching_columns(timed.frame.columns, search).tolist()
            if not columns:
                raise NothingToPlotError(f"No column matches “{search}”.")
            rows = coverage_rows(timed, columns, window_of(timed, zoom), folds=fold)
            last = self._last_coverage = key, rows
        return timed, last[1]


def _title(check: StepRecord, of: StepRecord | None) -> str:
    return check.label.removeprefix(f"{of.label}: ") if of else check.label


def _describe_map(
    timed: TimedFrame, rows: list[CoverageRow], window: Window, width: int
) -> dict[str, Any]:
    bins = Heatmap(timed, rows, window, width)
    ticks = np.array(bins.axis["tickvals"], "M8[ms]").astype(np.int64).tolist()
    texts = [text.replace("<br>", "\n") for text in bins.axis["ticktext"]]
    return {
        "unit": bins.unit,
        "zone": timed.zone,
        "ticks": list(zip(ticks, texts, strict=True)),
        "edges": (bins.edges // 10**6).tolist(),
        "starts": bins.starts,
        "amounts": bins.amounts,
        "ruled": bins.are_ruled,
        "rows": [
            {
                "label": row.label,
                "short": unescape(bins.names[at]),
                "share": bins.shares[at],
                "classes": "".join(map(str, bins.classes[at].tolist())),
                "amounts": bins.amount_of_cell[at],
            }
            for at, row in enumerate(rows)
        ],
    }


def _stats(step: StepRecord, search: str, rows: int) -> dict[str, Any] | None:
    assert step.verdict is not None
    stats = step.verdict.stats_table()
    if "column" in stats.columns:
        stats = stats.iloc[matching_columns(pd.Index(stats["column"]), search)]
    if stats.empty:
        return None
    shown = stats.iloc[:rows, :40]
    columns = [column for _, column in shown.items()]
    return {
        "rows": len(stats),
        "header": [[str(column.name), column.dtype.kind in "iuf"] for column in columns],
        "cells": [list(map(formatter(column, column), column.array)) for column in columns],
    }
