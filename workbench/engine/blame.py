"""Which step a finding's values came from."""

import numpy as np
import pandas as pd

from workbench.engine.cells import compare_cells
from workbench.engine.findings import Finding
from workbench.engine.rows import label_like, match_rows
from workbench.engine.steps import TracedStep


def first_seen(finding: Finding, reporter: TracedStep) -> str:
    """The earliest step at which the finding's cells already held what the reporter saw."""
    step = reporter.shown_step
    if finding.column is None:
        return reporter.name
    cells = _cells(step, finding)
    while cells is not None:
        holders = (given for given in step.inputs if _holds(given, step, cells, finding))
        earlier = next(holders, None)
        if earlier is None:
            return step.name
        step, cells = earlier, _cells(earlier, finding)
    return reporter.name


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
