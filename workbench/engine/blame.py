"""The step at which a finding or a gap first appeared, and the outages that steps filled."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

from workbench.engine.cell_origins import InputCell
from workbench.engine.cells import Positions, compare_cells, identical
from workbench.engine.findings import Finding
from workbench.engine.rows import instants, label_like, match_rows, spacing
from workbench.engine.step_record import StepRecord

if TYPE_CHECKING:
    from workbench.engine.filled import FilledOutage
    from workbench.engine.trace import Trace


class _Place(NamedTuple):
    """A stretch of one column at one step. Without bounds, the whole column."""

    step: StepRecord
    column: Hashable
    start: Any
    end: Any


# One outage shows in hundreds of lagged columns, whose ways back soon meet.
_blamed: WeakKeyDictionary[StepRecord, dict[tuple[Hashable, str, str], str]] = WeakKeyDictionary()
_gone: WeakKeyDictionary[StepRecord, dict[str, dict[str, list[Hashable]]]] = WeakKeyDictionary()
"""The columns that a step dropped, by its input and their sample."""


def first_seen(finding: Finding, reporter: StepRecord) -> str:
    """The earliest step at which the finding's cells already held what the reporter saw."""
    place = _Place(reporter.shown_step, finding.column, finding.start, finding.end)
    # A rejected row has no cells to follow back.
    if finding.column is None or reporter.report.row_errors or not _has(place.step, place.column):
        return reporter.name
    return _origin(place)


def gap_origin(step: StepRecord, column: Hashable, start: Any, end: Any) -> str:
    """The step at which a gap first appeared. One with two causes is judged by its middle."""
    return first_seen(Finding("warning", "", column, start, end), step.shown_step)


def filled_outages(trace: "Trace") -> "list[FilledOutage]":
    """Each stretch without data that a later step put values in, by step, column and time."""
    from workbench.engine.filled import find_filled

    return find_filled(trace)


def _origin(place: _Place) -> str:
    known = _blamed.setdefault(place.step, {})
    key = place.column, str(place.start), str(place.end)
    if key not in known:
        earlier = _step_back(place) if place.step.inputs else None
        known[key] = place.step.name if earlier is None else _origin(earlier)
    return known[key]


def _step_back(place: _Place) -> _Place | None:
    step, (column, rows) = place.step, _cells(place)
    cells = column.iloc[rows]
    declared = (step.column_origins or {}).get(place.column)
    for given in step.inputs:
        if _has(given, place.column):
            names = [place.column]
        elif declared is None:
            names = _former_names(given, step, column)
        else:
            # Absent rows are absent from every column, and have no cell to ask about.
            names = [] if len(rows) else [old for source, old in declared if source == given.name]
        for name in names:
            if _has(given, name) and _holds(place._replace(step=given, column=name), step, cells):
                return place._replace(step=given, column=name)
    return _behind_cell(place, column, rows) if len(rows) else None


def _behind_cell(place: _Place, column: pd.Series, rows: Positions) -> _Place | None:
    """By the step's own account of one cell: the empty cell that it is due to, or its original."""
    valued = rows[pd.notna(column.array[rows])]
    if len(valued) and place.start is None:
        return None
    row = int(valued[len(valued) // 2] if len(valued) else rows[len(rows) // 2])
    origins = _input_cells(place, row)
    if len(valued) and len(origins) > 1:
        return None
    for origin in origins:
        given = place.step.inputs[origin.input]
        earlier = _column(given, origin.column)
        pair = earlier.iloc[[origin.row]], column.iloc[[row]]
        if not compare_cells(*pair).any():
            start = earlier.index[origin.row]
            if length := spacing(earlier.index[max(origin.row - 2, 0) : origin.row + 3]):
                return _Place(given, origin.column, start, start + length)
    return None if len(valued) else _absent_rows(place, column, row)


def _absent_rows(place: _Place, column: pd.Series, row: int) -> _Place | None:
    """A hole in the input's index, between the cells behind the values on either side."""
    valued = np.flatnonzero(pd.notna(column.array))
    after = int(np.searchsorted(valued, row))
    sides = [
        _input_cells(place, int(valued[at])) if 0 <= at < len(valued) else []
        for at in (after - 1, after)
    ]
    if not (found := sides[0] or sides[1]):
        return None
    given = place.step.inputs[found[0].input]
    index = _frame(given).index
    if not (usual := spacing(index)):
        return None
    first = max((cell.row for cell in sides[0]), default=0)
    last = min((cell.row for cell in sides[1]), default=len(index) - 1)
    between = index[first : last + 1]
    times = instants(between, given.timezone)
    # A wall clock has no row for one pass of the autumn hour, and instants none for spring's.
    holes = np.flatnonzero(
        (times[1:] - times[:-1] >= 1.5 * usual) & (between[1:] - between[:-1] >= 1.5 * usual)
    )
    if not len(holes):
        return None
    return _Place(given, found[0].column, between[holes[0]] + usual, between[holes[0] + 1])


def _input_cells(place: _Place, row: int) -> list[InputCell]:
    step, account = place.step, place.step.definition.cell_origins
    if account is None or not all(given.shape for given in step.inputs):
        return []
    frames = [_frame(given) for given in step.inputs]
    try:
        found = account(frames, _frame(step), place.column, row)
        cells = [InputCell(*cell) for cell in found.cells] if found else []
        known = all(
            cell.column in frames[cell.input] and 0 <= cell.row < len(frames[cell.input])
            for cell in cells
        )
    except Exception:  # A user's faulty hook leaves its step opaque, and the findings readable.
        if not step.definition.user_code:
            raise
        return []
    return cells if known else []


def _former_names(given: StepRecord, step: StepRecord, column: pd.Series) -> list[Hashable]:
    """The columns that this one is a renamed copy of."""
    if not given.shape or not (before := _frame(given)).index.equals(column.index):
        return []
    by_input = _gone.setdefault(step, {})
    if given.name not in by_input:
        by_sample: dict[str, list[Hashable]] = {}
        for old in before.columns.difference(_frame(step).columns, sort=False):
            by_sample.setdefault(_sample(_column(given, old)), []).append(old)
        by_input[given.name] = by_sample
    alike = by_input[given.name].get(_sample(column), [])
    return [old for old in alike if identical(_column(given, old), column)]


def _sample(column: pd.Series) -> str:
    """Enough to tell most columns apart, so that a thousand renames are not compared in pairs."""
    return "" if column.dtype == object else str(list(column.array[:: len(column) // 16 + 1]))


def _holds(place: _Place, step: StepRecord, cells: pd.Series) -> bool:
    column, rows = _cells(place)
    if pd.isna(cells.array).all():
        # An outage is the same outage whether its rows are absent or empty, on any grid.
        return bool(pd.isna(column.array[rows]).any() if len(rows) else _lasts(place, column))
    earlier = column.iloc[rows]
    matched = match_rows(earlier.index, cells.index, (place.step.timezone, step.timezone))
    matched = np.arange(len(cells)) if matched is None else matched
    kept = matched >= 0
    return bool(kept.any()) and not compare_cells(earlier.iloc[matched[kept]], cells[kept]).any()


def _lasts(place: _Place, column: pd.Series) -> bool:
    """The made-up spring hour takes no time on a real clock, so no rows are absent from it."""
    if not len(column):
        return True
    start, end = (label_like(t, column.index, place.step.timezone) for t in place[2:])
    return bool(start != end or place.start == place.end)


def _cells(place: _Place) -> tuple[pd.Series, Positions]:
    """The whole column, and the rows within the bounds."""
    column = _column(place.step, place.column)
    index = column.index
    if place.start is None or place.end is None:
        return column, np.arange(len(index))
    try:
        start, end = (label_like(t, index, place.step.timezone) for t in (place.start, place.end))
        if isinstance(index, pd.DatetimeIndex) and index.is_monotonic_increasing:
            times = index.asi8.view(f"M8[{index.unit}]")
            return column, np.arange(*(times.searchsorted(t.asm8) for t in (start, end)))
        return column, np.flatnonzero((index >= start) & (index < end))
    except (TypeError, ValueError):  # A user's validator may give any bounds at all.
        return column, np.arange(len(index))


def _has(step: StepRecord, name: Hashable) -> bool:
    return bool(step.shape) and name in _frame(step).columns


def _column(step: StepRecord, name: Hashable) -> pd.Series:
    found = _frame(step)[name]
    return found.iloc[:, 0] if isinstance(found, pd.DataFrame) else found


def _frame(step: StepRecord) -> pd.DataFrame:
    """Without the copy that `frame` makes, which is slow on a wide one."""
    step = step.shown_step
    return step.frame if step.definition.to_frame else step.snapshots.value(step.name)
