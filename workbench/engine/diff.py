"""What one step did to a frame."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.engine.cells import (
    CHANGED,
    EMPTIED,
    FILLED,
    SAME,
    Positions,
    compare_arrays,
    same_memory,
)
from workbench.engine.rows import match_labels, match_rows, spacing
from workbench.engine.wording import count, duration


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where each row and column of a frame was in the frame before it; -1 if it is new."""

    columns: Positions
    rows: Positions | None
    """`None` when every row is where it was."""
    spacings: tuple[pd.Timedelta, pd.Timedelta] | None
    """The old and new step of the time grid, if the step made a new one."""

    def earlier_rows(self, rows: Positions) -> Positions:
        return rows if self.rows is None else self.rows[rows]

    def cell_states(
        self, before: pd.DataFrame, after: pd.DataFrame, column: int, rows: Positions | None = None
    ) -> NDArray[np.int8]:
        """The `cells` states of one column, in these rows or all. A new cell counts as `SAME`."""
        if self.columns[column] < 0 or self.spacings:
            return np.zeros(len(after if rows is None else rows), np.int8)
        return self.compare(before.iloc[:, self.columns[column]], after.iloc[:, column], rows)

    def compare(
        self, old: pd.Series, new: pd.Series, rows: Positions | None = None
    ) -> NDArray[np.int8]:
        earlier = self.rows if rows is None else self.earlier_rows(rows)
        if earlier is None:
            return compare_arrays(old.array, new.array)
        if old.empty:
            return np.zeros(len(earlier), np.int8)
        # A new row's -1 picks some other cell, which is quicker than leaving such rows out.
        states = compare_arrays(old.array[earlier], new.array if rows is None else new.array[rows])
        states[self._new_rows if rows is None else earlier < 0] = SAME
        return states

    @cached_property
    def _new_rows(self) -> Positions:
        return np.array([], np.intp) if self.rows is None else np.flatnonzero(self.rows < 0)


def align(
    before: pd.DataFrame, after: pd.DataFrame, zones: tuple[str | None, str | None] = (None, None)
) -> Alignment:
    rows = match_rows(before.index, after.index, zones)
    spacings = None
    if rows is not None:
        old, new = spacing(before.index), spacing(after.index)
        if old and new and (not 0.9 < old / new < 1.12 or (rows < 0).all()):
            spacings = None if _is_selection(rows, after.index, new) else (old, new)
    return Alignment(match_labels(before.columns, after.columns), rows, spacings)


def _is_selection(rows: Positions, index: pd.DatetimeIndex, step: pd.Timedelta) -> bool:
    """Keeping each noon spaces the rows evenly, but bins would be labelled from midnight."""
    if (rows < 0).any():
        return False
    first = index[0].tz_localize(None)
    return bool((first - first.normalize()) % step)


@dataclass(frozen=True)
class Diff:
    """A cell counts under one of `changed`, `filled` and `emptied`; a new cell under none."""

    added_columns: list[Hashable]
    removed_columns: list[Hashable]
    rows_added: int
    rows_removed: int
    changed: dict[Hashable, int]
    filled: dict[Hashable, int]
    emptied: dict[Hashable, int]
    added_empty: dict[Hashable, int]
    """The empty cells of each added column."""
    retyped: dict[Hashable, tuple[str, str]]
    alignment: Alignment = field(repr=False, compare=False)
    changed_rows: Positions = field(repr=False, compare=False)
    """The rows that are new or hold a cell that differs."""
    changed_columns: Positions = field(repr=False, compare=False)

    @property
    def regridded(self) -> bool:
        """The rows are on a new time grid, so cells are not compared."""
        return self.alignment.spacings is not None

    def highlights(self) -> list[tuple[str, str]]:
        """Each kind of change that occurred, with a few words for it."""
        said = []
        if spacings := self.alignment.spacings:
            said.append(("grid", f"regridded {duration(spacings[0])} → {duration(spacings[1])}"))
        rows = (0, 0) if spacings else (self.rows_added, self.rows_removed)
        for kind, sign, columns, row_count in (
            ("added", "+", self.added_columns, rows[0]),
            ("removed", "−", self.removed_columns, rows[1]),
        ):
            said += [(kind, sign + count(len(columns), "column"))] if columns else []
            said += [(kind, sign + count(row_count, "row"))] if row_count else []
        for kind, cells in (
            ("changed", self.changed),
            ("filled", self.filled),
            ("emptied", self.emptied),
            ("empty", self.added_empty),
        ):
            said += [(kind, f"{sum(cells.values()):,} {kind}")] if cells else []
        return said + ([("retyped", f"{len(self.retyped):,} retyped")] if self.retyped else [])

    def __repr__(self) -> str:
        return f"Diff({', '.join(text for _, text in self.highlights()) or 'no change'})"


def diff_frames(
    before: pd.DataFrame, after: pd.DataFrame, zones: tuple[str | None, str | None] = (None, None)
) -> Diff:
    """`zones` are those in which each frame's index is read, if it is naive."""
    alignment = align(before, after, zones)
    new_rows = np.zeros(len(after), bool) if alignment.rows is None else alignment.rows < 0
    touched = np.zeros(len(after), bool) if alignment.spacings else new_rows.copy()
    counts: dict[int, dict[Hashable, int]] = {CHANGED: {}, FILLED: {}, EMPTIED: {}}
    added_empty, retyped, changed_columns = {}, {}, []
    old_columns = [column for _, column in before.items()]
    for position, (name, new) in enumerate(after.items()):
        if (earlier := alignment.columns[position]) < 0:
            if empty := int(np.count_nonzero(pd.isna(new.array))):
                added_empty[name] = empty
            continue
        old = old_columns[earlier]
        if old.dtype != new.dtype:
            retyped[name] = (str(old.dtype), str(new.dtype))
        if alignment.spacings or (alignment.rows is None and same_memory(old, new)):
            continue
        states = alignment.compare(old, new)
        if len(differing := np.flatnonzero(states != SAME)):
            touched[differing] = True
            changed_columns.append(position)
            for state, found in enumerate(np.bincount(states[differing]).tolist()):
                if found:
                    counts[state][name] = counts[state].get(name, 0) + found
    rows_added = int(new_rows.sum())
    return Diff(
        added_columns=list(after.columns[alignment.columns < 0]),
        removed_columns=list(before.columns.delete(alignment.columns[alignment.columns >= 0])),
        rows_added=rows_added,
        rows_removed=len(before) - (len(after) - rows_added),
        changed=counts[CHANGED],
        filled=counts[FILLED],
        emptied=counts[EMPTIED],
        added_empty=added_empty,
        retyped=retyped,
        alignment=alignment,
        changed_rows=np.flatnonzero(touched),
        changed_columns=np.array(changed_columns, np.intp),
    )
