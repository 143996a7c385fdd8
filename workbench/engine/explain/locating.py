"""Finding the cell that a person named."""

import re
from collections.abc import Hashable
from datetime import date
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.engine.tables.column_errors import MissingColumnError, list_names, suggest_column
from workbench.engine.tables.labels import label_like
from workbench.engine.wording import count
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord
    from workbench.engine.trace.tree import Trace

_DAY_OR_MONTH_FIRST = re.compile(r"\s*\d{1,2}[./-]\d{1,2}[./-]")


class CellLookupError(WorkbenchError, KeyError, ValueError):
    """What was asked for is not exactly one cell."""


def step_with_table(trace: "Trace", step: str | None) -> "StepRecord":
    """The step of this name, or else the result's."""
    start = trace.result_step if step is None else trace[step]
    if start is None:
        raise CellLookupError("This pipeline has no single result. Name a step with `step=`.")
    start = start.shown_step
    if not start.shape:
        raise CellLookupError(
            f"{start.name} has no frame ({start.outcome()}). Name an earlier step with `step=`."
        )
    return start


def require_cell(step: "StepRecord", column: int | None, row: int) -> None:
    height, width = step.table.shape
    if not (0 <= row < height and (column is None or 0 <= column < width)):
        where = f"row {row}" if column is None else f"cell at row {row}, column {column}"
        raise CellLookupError(
            f"{step.name} has {count(height, 'row')} and {count(width, 'column')}, so no {where}. "
            "Positions count from 0."
        )


def row_of(trace: "Trace", step: "StepRecord", row: Any) -> int:
    index = step.table.index
    zone = step.timezone if getattr(index, "tz", None) is None else trace.overview.timezone
    return row_position(index, row, step.name, zone)


def column_position(frame: pd.DataFrame, column: Hashable, step: str) -> int:
    names = frame.columns.tolist()
    if not (found := names.count(column)):
        raise MissingColumnError(
            f"{step} has no column {column!r}. {suggest_column(column, frame.columns)}"
            f"Its columns are {list_names(names) or 'none'}."
        )
    if found > 1:
        raise CellLookupError(f"{step} has {found} columns named {column!r}. Rename one.")
    return int(names.index(column))


def row_position(index: pd.Index, row: Any, step: str, zone: str | None) -> int:
    if isinstance(index, pd.DatetimeIndex):
        found = np.flatnonzero(index == _time(row, index, zone)).tolist()
    elif index.dtype.kind in "iu" and isinstance(row, int | np.integer):
        found = np.flatnonzero(index == row).tolist()
    else:
        labels = index.tolist()
        found = [position for position, label in enumerate(labels) if label == row]
        if not found and isinstance(row, str):
            found = [position for position, label in enumerate(labels) if str(label) == row.strip()]
    if not found:
        held = f"Its rows run from {index[0]} to {index[-1]}." if len(index) else "It has no rows."
        raise CellLookupError(f"{step} has no row {row!r}. {held}")
    if len(found) > 1:
        raise CellLookupError(
            f"{step} has {len(found)} rows labelled {row!r}, at positions {list_names(found)}. "
            "Click the one that you mean, or give its position to `explain_at`."
        )
    return int(found[0])


def _time(row: Any, index: pd.DatetimeIndex, zone: str | None) -> Any:
    unread = CellLookupError(
        f"The rows are times, and {row!r} does not name one for certain. "
        "Write it year first, such as '2024-03-12 08:00'."
    )
    if not isinstance(row, str | date | np.datetime64) or _DAY_OR_MONTH_FIRST.match(str(row)):
        raise unread
    try:
        time = pd.Timestamp(row)
    except ValueError:
        raise unread from None
    if pd.isna(time):
        raise unread
    if time.tz is not None or index.tz is None:
        return label_like(time, index, zone)
    clock = zone or index.tz
    first, second = (time.tz_localize(clock, ambiguous=a, nonexistent="NaT") for a in (True, False))
    if pd.isna(first):
        raise CellLookupError(f"The clocks skip {time} in {clock}. Choose a time that they show.")
    if first != second:
        raise CellLookupError(f"{time} comes twice in {clock}. Write '{first}' or '{second}'.")
    return first
