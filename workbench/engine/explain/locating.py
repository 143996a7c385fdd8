"""Finding the cell that a person named."""

import re
from collections.abc import Hashable
from datetime import date
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.columns import MissingColumnError, list_names, suggest_column
from workbench.engine.rows import label_like

_DAY_OR_MONTH_FIRST = re.compile(r"\s*\d{1,2}[./-]\d{1,2}[./-]")


class CellLookupError(KeyError, ValueError):
    """What was asked for is not exactly one cell."""

    def __str__(self) -> str:
        return str(self.args[0])


def column_position(frame: pd.DataFrame, column: Hashable, step: str) -> int:
    found = [position for position, name in enumerate(frame.columns.tolist()) if name == column]
    if not found:
        raise MissingColumnError(
            f"{step} has no column {column!r}. {suggest_column(column, frame.columns)}"
            f"Its columns are {list_names(list(frame.columns)) or 'none'}."
        )
    if len(found) > 1:
        raise CellLookupError(f"{step} has {len(found)} columns named {column!r}. Rename one.")
    return found[0]


def row_position(index: pd.Index, row: Any, step: str, zone: str | None) -> int:
    if isinstance(index, pd.DatetimeIndex):
        found = np.flatnonzero(index == _time(row, index, zone)).tolist()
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
