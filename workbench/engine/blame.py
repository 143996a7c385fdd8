"""Which step a finding's values came from."""

from collections.abc import Hashable
from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.engine.cells import compare_cells, identical
from workbench.engine.findings import Finding
from workbench.engine.rows import label_like, match_rows
from workbench.engine.steps import TracedStep


def first_seen(finding: Finding, reporter: TracedStep) -> str:
    """The earliest step at which the finding's cells already held what the reporter saw."""
    step = reporter.shown_step
    # A rejected row has no cells to follow back.
    if finding.column is None or reporter.report.row_errors:
        return reporter.name
    cells = _cells(step, finding)
    while cells is not None:
        candidates = (
            (given, replace(finding, column=name))
            for given in step.inputs
            for name in _earlier_names(given, step, finding.column)
        )
        earlier = next((pair for pair in candidates if _holds(pair[0], step, cells, pair[1])), None)
        if earlier is None:
            return step.name
        step, finding = earlier
        cells = _cells(step, finding)
    return reporter.name


def _earlier_names(given: TracedStep, step: TracedStep, name: Hashable) -> list[Hashable]:
    """The column's own name, or those of the columns that it is a renamed copy of."""
    before, after = given.frame, step.frame
    if before is None or after is None or name in before.columns:
        return [name]
    if not before.index.equals(after.index):
        return []
    column = after.iloc[:, after.columns.get_indexer_for([name])[0]]
    gone = before.loc[:, ~before.columns.isin(after.columns)]
    return [old for old, values in gone.items() if identical(values, column)]


def _cells(step: TracedStep, finding: Finding) -> pd.Series | None:
    frame = step.frame
    if frame is None or finding.column not in frame.columns:
        return None
    column = frame.iloc[:, frame.columns.get_indexer_for([finding.column])[0]]
    if finding.start is None or finding.end is None:
        return column
    try:
        start, end = (
            label_like(label, column.index, step.timezone) for label in (finding.start, finding.end)
        )
        return column[(column.index >= start) & (column.index < end)]
    except (TypeError, ValueError):  # A user's validator may give any bounds at all.
        return column


def _holds(given: TracedStep, step: TracedStep, cells: pd.Series, finding: Finding) -> bool:
    earlier = _cells(given, finding)
    if earlier is None:
        return False
    if cells.isna().all():
        # An outage is the same outage whether its rows are absent or empty, on any grid.
        return bool(earlier.isna().any() or earlier.empty)
    rows = match_rows(earlier.index, cells.index, (given.timezone, step.timezone))
    rows = np.arange(len(cells)) if rows is None else rows
    kept = rows >= 0
    return bool(kept.any()) and not compare_cells(earlier.iloc[rows[kept]], cells[kept]).any()
