"""One step's frame as the grid sees it. Rows and columns are counted as they are on screen."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.explain.origins import places_of
from workbench.engine.explain.sentences import Cells
from workbench.engine.links.paths import carried_from
from workbench.engine.tables.cells import Positions
from workbench.engine.tables.column_names import distinct_names
from workbench.engine.tables.labels import label_like
from workbench.engine.trace.diff import Alignment, Diff
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.wording import CELL_CHARACTERS, exact, stretch
from workbench.export.tables import require_room
from workbench.io.secrets import mask
from workbench.widgets.core.requests import RequestError
from workbench.widgets.grid.filters import Filter
from workbench.widgets.grid.formatting import cells_of, formatter, index_name, told_apart
from workbench.widgets.grid.notes import column_notes, row_note
from workbench.widgets.grid.ordering import (
    matching_columns,
    nearest_row,
    parse_label,
    row_holding,
    sort_rows,
)
from workbench.widgets.grid.profile import profile
from workbench.widgets.grid.row_sets import RowSet, table_name

_STATES = (None, "changed", "filled", "emptied")
_OPENING_ROWS, _OPENING_COLUMNS = 60, 20
_CHANGES_UNKNOWN: dict[str, Any] = {"changedColumns": [], "changes": None}


@dataclass(frozen=True)
class Query:
    step: str
    search: str = ""
    sort: str | None = None
    """A column's name, which carries over from step to step; `""` for the index."""
    descending: bool = False
    rows: str = "all"
    """`all`, `changed`, or `removed` for those that the step dropped."""
    filters: tuple[Filter, ...] = ()
    row_set: tuple[Any, ...] = ()
    """A reference that `row_sets` reads. Its rows are shown in place of the step's."""

    @classmethod
    def from_json(cls, asked: dict[str, Any]) -> "Query":
        given = dict(asked)
        row_set = tuple(given.pop("rowSet", None) or ())
        filters = tuple(Filter(**each) for each in given.pop("filters", ()))
        return cls(**given, filters=filters, row_set=row_set)


@dataclass(frozen=True)
class Earlier:
    """What cells are marked against: the step's baseline, or its partner in a pinned run."""

    step: StepRecord
    alignment: Alignment
    pinned_diff: Diff | None = None


class Table:
    def __init__(
        self, step: StepRecord, query: Query, earlier: Earlier | None, chosen: RowSet | None
    ) -> None:
        self.step, self.query, self.earlier, self.chosen = step, query, earlier, chosen
        self.frame, self.zone = step.table, step.timezone
        self.before = earlier.step.table if earlier else None
        self.alignment = earlier.alignment if earlier else None
        self.compared = self.alignment is not None and self.alignment.compares_cells
        self.owner = step
        """The step whose rows are on screen."""
        self.removed = self._removed_rows()
        possible = {"changed": self.compared, "removed": len(self.removed) > 0}
        self.showing = query.rows if possible.get(query.rows) else "all"
        if earlier and self.showing == "removed":
            self.owner, self.frame, self.alignment = earlier.step, earlier.step.table, None
        self.columns = matching_columns(self.frame.columns, query.search)
        # Sorts and filters go by name, so each column needs its own.
        self.names = distinct_names(self.frame.columns)
        self.passes = np.ones(len(self.frame), bool)
        self.filter_problems = [self._apply(each) for each in query.filters]

    def _apply(self, row_filter: Filter) -> str | None:
        """Filters carry over between steps, so one that does not fit this frame is set aside."""
        try:
            self.passes &= row_filter.mask(self.frame, self.names)
        except RequestError as problem:
            return str(problem)
        return None

    @cached_property
    def rows(self) -> Positions:
        rows = self.chosen.rows if self.chosen else np.arange(len(self.frame))
        if self.showing == "changed" and self._diff:
            rows = self._diff.changed_rows
        elif self.showing == "removed":
            rows = self.removed
        rows = rows[self.passes[rows]]
        if self.query.sort == "":
            return sort_rows(self.frame.index, rows, descending=self.query.descending)
        if self.query.sort in self.names:
            values = self.frame.iloc[:, self.names.index(self.query.sort)]
            return sort_rows(values, rows, descending=self.query.descending)
        return rows

    def opening(
        self,
        *,
        quick: bool = False,
        near: Any = None,
        position: int | None = None,
        target: dict[str, Any] | None = None,
        leftmost: str | None = None,
    ) -> dict[str, Any]:
        """The table's layout and a first page. `quick` leaves out all that needs a whole diff.

        It opens at a `target`, or else at the row that has this `position` or is `near` this label.
        Where the step touched no column, the `leftmost` one on screen stays there.
        """
        index, types = self.frame.index, list(self.frame.dtypes)
        # Naming a type is slow, and a wide frame has few.
        named = {key: _type_name(each) for key, each in {id(t): t for t in types}.items()}
        new = self.alignment.columns[self.columns] < 0 if self.alignment else None
        notable = [] if new is None else np.flatnonzero(new).tolist()
        changes = _CHANGES_UNKNOWN if quick else self.changes()
        changed = changes["changedColumns"]
        place = self._locate(target) if target else None
        kept = self._row_at(position) if near is None else self.row_holding(near)
        top = place["row"] if place else kept
        if top is None and near is not None and not place:
            top = self._row_near(near)
        names = [self.names[position] for position in self.columns.tolist()]
        stays = names.index(leftmost) + _OPENING_COLUMNS // 3 if leftmost in names else 0
        left = place["column"] if place else next(iter([*changed, *notable]), stays)
        first_row, first_column = max((top or 0) - 20, 0), max((left or 0) - 10, 0)
        return {
            "rows": len(self.rows),
            "allRows": len(self.frame),
            "allColumns": self.frame.shape[1],
            "showing": self.showing,
            "index": {
                "name": index_name(index),
                "zone": self.zone,
                "type": _index_type(index),
                "timed": isinstance(index, pd.DatetimeIndex),
            },
            "columns": [
                [self.names[position], named[id(types[position])], types[position].kind in "iuf"]
                for position in self.columns.tolist()
            ],
            "newColumns": notable,
            **changes,
            "compared": self.compared,
            "removedRows": len(self.removed),
            "note": "" if self.chosen else self._note(),
            "rowSet": self.chosen and mask(self.chosen.description),
            "top": top or 0,
            "found": kept is not None,
            "filterProblems": self.filter_problems,
            "target": place,
            "page": self.page(
                range(first_row, first_row + _OPENING_ROWS),
                range(first_column, first_column + _OPENING_COLUMNS),
            ),
        }

    def changes(self) -> dict[str, Any]:
        """All that a `quick` opening leaves out."""
        return {
            "changedColumns": self._changed_columns.tolist(),
            "changes": len(self._changed_rows),
        }

    def page(self, rows: range, columns: range) -> dict[str, Any]:
        positions = self.rows[rows.start : rows.stop]
        earlier = self.alignment.earlier_rows(positions) if self.alignment else positions
        return {
            "row": rows.start,
            "column": columns.start,
            "labels": [exact(label, CELL_CHARACTERS) for label in self.frame.index[positions]],
            "lines": self._lines(positions),
            "newRows": np.flatnonzero(earlier < 0).tolist() if self.compared else [],
            "cells": [
                self._cells(column, positions)
                for column in self.columns[columns.start : columns.stop]
            ],
        }

    def position(self, row: int, column: int) -> tuple[str, int, int]:
        """The step, column and row that a cell on screen belongs to."""
        return self.owner.path, int(self.columns[column]), int(self.rows[row])

    def profile(self, column: int) -> dict[str, Any]:
        return profile(self.frame.iloc[:, self.columns[column]])

    def cell(self, row: int, column: int) -> dict[str, Any]:
        """One cell with all its digits, what it was before, and its line in the source's file."""
        position, place = self.rows[row : row + 1], self.columns[column]
        label = self.frame.index[position[0]]
        state = int(self._states(place, position)[0])
        batches, (batch,), (line,), _ = places = places_of(Cells(self.owner, int(place), position))
        return {
            "column": self.names[place],
            "label": exact(label, CELL_CHARACTERS),
            "value": exact(self.frame.iloc[position[0], place]),
            "state": _STATES[state],
            "old": exact(self._old_values(place, position)[0]) if state else None,
            "line": f"{batches[batch].location}, {places.describe(0)}" if line else None,
            "change": self._change_number(row),
        }

    def next_change(self, row: int, direction: int) -> dict[str, Any] | None:
        """The next row with a change, going round at either end."""
        if not len(rows := self._changed_rows):
            return None
        after = np.searchsorted(rows, row, side="right" if direction > 0 else "left")
        found = int(rows[(after if direction > 0 else after - 1) % len(rows)])
        position = self.rows[found : found + 1]
        changed = (c for c in self._changed_columns if self._states(self.columns[c], position)[0])
        return {"row": found, "column": int(next(changed, 0))}

    def find_row(self, text: str) -> dict[str, Any]:
        label = parse_label(text, self.frame.index)
        row = self._row_near(label)
        if row is None:
            raise RequestError(f"No row shown is labelled {text}.")
        found = self.frame.index[self.rows[row]]
        hit = not isinstance(label, pd.Timestamp) or found == label_like(
            label, self.frame.index, self.zone
        )
        return {"row": row, "remark": None if hit else f"No row is at {text}; this one is nearest."}

    def label_at(self, row: int) -> Any:
        """Zoned where it is a time, so that it means the same instant at any other step."""
        if not 0 <= row < len(self.rows):
            return None
        label = self.frame.index[self.rows[row]]
        if isinstance(label, pd.Timestamp):
            return label_like(label, pd.DatetimeIndex([], tz="UTC"), self.zone)
        return label

    def row_labelled(self, text: str | None, was_at: int) -> int:
        """The row whose label the grid writes so, or -1. It is looked for first where it was."""
        labels = self.frame.index[self.rows]
        if [exact(label, CELL_CHARACTERS) for label in labels[was_at : was_at + 1]] == [text]:
            return was_at
        return next(iter(np.flatnonzero(labels.to_flat_index().astype(str) == text).tolist()), -1)

    def row_holding(self, label: Any) -> int | None:
        """The row on screen that stands for the label, which a neighbour does not."""
        return row_holding(self.frame.index[self.rows], label, self.zone, self.frame.index)

    def selection(self, rows: slice, columns: slice, form: str) -> pd.DataFrame:
        kept_rows, kept_columns = self.rows[rows], self.columns[columns]
        require_room(len(kept_rows), len(kept_columns), form)
        return self.frame.iloc[kept_rows, kept_columns]

    def _lines(self, positions: Positions) -> list[int] | None:
        """Chosen rows of a source show their lines in the file; 0 where there is none."""
        if not (self.chosen and self.step.is_source and self.frame.size):
            return None
        lines = places_of(Cells(self.step, self.chosen.column, positions)).lines
        return lines.tolist() if lines.any() else None

    def _row_at(self, position: int | None) -> int | None:
        found = [] if position is None else np.flatnonzero(self.rows == position).tolist()
        return found[0] if found else None

    def _row_near(self, label: Any) -> int | None:
        return nearest_row(self.frame.index[self.rows], label, self.zone)

    def _locate(self, target: dict[str, Any]) -> dict[str, Any]:
        """Where a finding's column and stretch are on screen."""
        shown = [self.names[position] for position in self.columns]
        column = shown.index(target["column"]) if target.get("column") in shown else None
        place: dict[str, Any] = {"row": None, "column": column, "rows": 0}
        if target.get("position") is not None:
            return place | {"row": self._row_at(target["position"]), "rows": 1}
        if target.get("start") is None:
            return place
        labels = self.frame.index[self.rows]
        if not isinstance(labels, pd.DatetimeIndex):
            return place | {"row": self._row_near(parse_label(target["start"], labels)), "rows": 1}
        start = label_like(target["start"], labels, self.zone)
        end = label_like(target["end"], labels, self.zone) if target.get("end") else None
        inside = labels == start if end is None else (labels >= start) & (labels < end)
        if end is not None and not inside.any():
            place["remark"] = (
                f"There are no rows from {stretch(start, end)}; this one is next to the gap."
            )
        return place | {"row": self._row_near(start), "rows": int(inside.sum())}

    def _cells(self, column: int, positions: Positions) -> list[Any]:
        """Text or `None`; a cell that the step changed is `[new, old, state]`."""
        values = self.frame.iloc[:, column]
        shown = pd.Series(values.array[positions], dtype=values.dtype, copy=False)
        text = formatter(values, shown)
        cells: list[Any] = list(map(text, cells_of(shown)))
        states = self._states(column, positions)
        if len(changed := np.flatnonzero(states)):
            for row, old in zip(changed, self._old_values(column, positions[changed]), strict=True):
                pair = told_apart(shown.array[row], old, text)
                cells[row] = [*pair, _STATES[states[row]]]
        return cells

    def _states(self, column: int, positions: Positions) -> np.ndarray:
        if self.alignment is None:
            return np.zeros(len(positions), np.int8)
        return self.alignment.cell_states(self.before, self.frame, column, positions)

    def _old_values(self, column: int, positions: Positions) -> Any:
        assert self.alignment
        assert self.before is not None
        old = self.before.iloc[:, self.alignment.columns[column]]
        return old.array[self.alignment.earlier_rows(positions)]

    @cached_property
    def _diff(self) -> Diff | None:
        return (self.earlier.pinned_diff or self.step.diff) if self.earlier else None

    @cached_property
    def _changed_columns(self) -> Positions:
        diff = self._diff if self.alignment else None
        return np.flatnonzero(np.isin(self.columns, diff.changed_columns if diff else []))

    @cached_property
    def _changed_rows(self) -> Positions:
        diff = self._diff if self.alignment else None
        changed = np.zeros(len(self.frame), bool)
        if diff:
            changed[diff.changed_rows] = True
        return np.flatnonzero(changed[self.rows])

    def _change_number(self, row: int) -> int | None:
        number = int(np.searchsorted(self._changed_rows, row))
        return number + 1 if row in self._changed_rows[number : number + 1] else None

    def _removed_rows(self) -> Positions:
        earlier = self.earlier
        kept = earlier.alignment.rows if earlier and self.compared else None
        if earlier and earlier.alignment.grouped and not earlier.pinned_diff:
            carried = carried_from(self.step, earlier.step)
            kept = carried.rows.behind(np.arange(len(self.frame))) if carried else None
        if earlier is None or kept is None:
            return np.array([], np.intp)
        gone = np.ones(len(earlier.step.table), bool)
        gone[kept[kept >= 0]] = False
        return np.flatnonzero(gone)

    def _note(self) -> str:
        if (earlier := self.earlier) is None:
            return ""
        if self.showing == "removed":
            where = "the pinned run" if earlier.pinned_diff else "the input of this step"
            return f"These rows are only in {where}."
        where = "the pinned run" if earlier.pinned_diff else table_name(earlier.step)
        columns = column_notes(earlier.alignment, earlier.step.columns, self.frame)
        return " ".join([row_note(earlier.alignment, where), *columns]).strip()


def _index_type(index: pd.Index) -> str:
    if isinstance(index, pd.DatetimeIndex):
        return "wall clock, no zone" if index.tz is None else str(index.tz)
    return _type_name(index.dtype)


def _type_name(dtype: Any) -> str:
    return "datetime" if dtype.kind == "M" else str(dtype)[:30]
