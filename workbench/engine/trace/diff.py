"""What one step did to a frame."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.engine.links.matching import match_columns
from workbench.engine.links.paths import Carried, carried_from, cells_behind
from workbench.engine.tables.cells import (
    CHANGED,
    EMPTIED,
    FILLED,
    SAME,
    Positions,
    Twins,
    compare_arrays,
    untouched_columns,
)
from workbench.engine.tables.labels import match_labels, match_rows
from workbench.engine.time.spacing import spacing
from workbench.engine.wording import count, duration

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord


@dataclass(frozen=True, eq=False)
class Alignment:
    """Where each row and column of a frame was in the frame before it; -1 if it is new."""

    columns: Positions
    rows: Positions | None
    """`None` when every row is where it was."""
    spacings: tuple[pd.Timedelta, pd.Timedelta] | None = None
    """The old and new step of the time grid, if the step made a new one."""
    grouped: tuple[int, int] | None = None
    """How many rows were gathered into how many groups."""
    matched: bool = True
    inferred: bool = False
    """The rows were matched by their key, labels or values, since no exact link says."""
    rebuilt: bool = False
    """Exact links say that its rows are none of the earlier ones, as in a summary."""

    @property
    def compares_cells(self) -> bool:
        return self.matched and not (self.spacings or self.grouped)

    def earlier_rows(self, rows: Positions) -> Positions:
        return rows if self.rows is None else self.rows[rows]

    def cell_states(
        self, before: pd.DataFrame, after: pd.DataFrame, column: int, rows: Positions | None = None
    ) -> NDArray[np.int8]:
        """The `cells` states of one column, in these rows or all. A new cell counts as `SAME`."""
        if self.columns[column] < 0 or not self.compares_cells:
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


def align(earlier: "StepRecord", step: "StepRecord") -> Alignment:
    """By the step's links to `earlier`, which is one of its inputs."""
    before, after = earlier.table, step.table
    if step.kind == "check":
        return Alignment(np.arange(after.shape[1]), None)
    alignment = align_rows(before, after, carried_from(step, earlier))
    if not alignment.matched and _is_exact(step):
        return replace(alignment, rebuilt=True)
    gone = set(range(before.shape[1])) - set(alignment.columns.tolist())
    if alignment.inferred or not alignment.compares_cells or not gone:
        return alignment
    # Equal values may be chance, so where there are links, they must agree that it is a rename.
    columns, by_name = alignment.columns.copy(), match_labels(before.columns, after.columns)
    for new in np.flatnonzero(columns != by_name).tolist():
        if (earlier, int(columns[new])) not in cells_behind(step, new):
            columns[new] = -1
    return replace(alignment, columns=columns)


def _is_exact(step: "StepRecord") -> bool:
    inside = step.report.inner_trace.walk() if step.report.inner_trace else ()
    linked = (each for each in (step, *inside) if each.inputs and each.shape)
    return all(each.links.exact and each.links.stated for each in linked)


def align_rows(before: pd.DataFrame, after: pd.DataFrame, carried: Carried | None) -> Alignment:
    """From the rows of `before` that each row of `after` is, if that is known."""
    if carried and carried.rows.is_same:
        return Alignment(match_columns(before, after, None), None, inferred=not carried.exact)
    taken = carried.rows.taken if carried else None
    rows = np.full(len(after), -1) if taken is None else taken
    exact = bool(carried and carried.exact)
    old, new = spacing(before.index), spacing(after.index)
    same_step = old and new and 0.9 < old / new < 1.12
    if carried and taken is None and same_step:
        # Few rows are merged, as in a repeated hour, and each is compared with its first.
        firsts = -carried.rows.largest(-np.arange(len(before), dtype=float))
        rows = np.nan_to_num(firsts, posinf=-1).astype(np.intp)
    elif carried and taken is None and old and new:
        by_time = match_rows(before.index, after.index)
        rows = rows if by_time is None else by_time
    if old and new and (not same_step or (rows < 0).all()):
        chosen = exact and (rows >= 0).all() and after.index.equals(before.index[rows])
        if taken is None or not (chosen or (not exact and _is_selection(rows, after.index, new))):
            return Alignment(match_labels(before.columns, after.columns), rows, (old, new))
    if carried and (taken is None or carried.rows.gathers) and not (old and new):
        grouped = len(carried.rows.behind(np.arange(len(after)))), len(after)
        return Alignment(match_labels(before.columns, after.columns), rows, grouped=grouped)
    same = len(before) == len(after) and (rows == np.arange(len(after))).all()
    return Alignment(
        match_columns(before, after, rows),
        None if same else rows,
        matched=carried is not None,
        inferred=not exact,
    )


def _is_selection(rows: Positions, index: pd.DatetimeIndex, step: pd.Timedelta) -> bool:
    """Keeping each noon spaces the rows evenly, but bins would be labelled from midnight."""
    if (rows < 0).any():
        return False
    first = index[0].tz_localize(None)
    return bool((first - first.normalize()) % step)


@dataclass(frozen=True)
class Diff:
    """A cell counts under one of `changed`, `filled` and `emptied`; a new cell under none.

    `added_columns` and `removed_columns` are names, and `rows_added` and `rows_removed` are counts.
    `retyped` has the old and new type by column. `alignment` says which rows and columns were
    compared, and `changed_columns` has the positions of those that differ.
    """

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
    renamed: dict[Hashable, Hashable]
    """The new name of each column that has one, by its old name."""
    reordered: bool
    """The rows that stayed are in another order."""
    alignment: Alignment = field(repr=False, compare=False)
    changed_rows: Positions = field(repr=False, compare=False)
    """The rows that are new or hold a cell that differs."""
    changed_columns: Positions = field(repr=False, compare=False)

    @property
    def regridded(self) -> bool:
        """The rows are on a new time grid, so cells are not compared."""
        return self.alignment.spacings is not None

    @property
    def grouped(self) -> tuple[int, int] | None:
        """How many rows were gathered into how many groups, whose cells are not compared."""
        return self.alignment.grouped

    @property
    def matched(self) -> bool:
        """False if nothing tells which rows are which, so that cells are not compared."""
        return self.alignment.matched

    @property
    def inferred(self) -> bool:
        """The rows were matched by their key, labels or values, and not by exact links."""
        return self.alignment.inferred

    def highlights(self) -> list[tuple[str, str]]:
        """Each kind of change that occurred, with a few words for it."""
        said = []
        if spacings := self.alignment.spacings:
            said.append(("grid", f"regridded {duration(spacings[0])} → {duration(spacings[1])}"))
        if grouped := self.grouped:
            said.append(("grid", f"{count(grouped[0], 'row')} into {count(grouped[1], 'group')}"))
        if self.alignment.rebuilt:
            said.append(("grid", "reshaped or summarised into new rows"))
        elif not self.matched:
            said.append(("unmatched", "rows could not be matched"))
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
        for kind, named in (("retyped", self.retyped), ("renamed", self.renamed)):
            said += [(kind, f"{len(named):,} {kind}")] if named else []
        return said + ([("reordered", "reordered")] if self.reordered else [])

    def __repr__(self) -> str:
        return f"Diff({', '.join(text for _, text in self.highlights()) or 'no change'})"


def diff_frames(
    before: pd.DataFrame | None,
    after: pd.DataFrame,
    alignment: Alignment | None,
    twins: Twins | None = None,
) -> Diff:
    """With nothing before it, all of `after` counts as added."""
    if before is None or alignment is None:
        before = after.iloc[:0, :0]
        alignment = Alignment(np.full(after.shape[1], -1), np.full(len(after), -1))
    compared = alignment.compares_cells
    new_rows = np.zeros(len(after), bool) if alignment.rows is None else alignment.rows < 0
    touched = new_rows & compared
    counts: dict[int, dict[Hashable, int]] = {CHANGED: {}, FILLED: {}, EMPTIED: {}}
    added_empty, retyped, renamed, changed_columns = {}, {}, {}, []
    in_place = alignment.columns if alignment.rows is None else np.full(after.shape[1], -1)
    untouched = untouched_columns(before, after, in_place, twins)
    by_name = match_labels(before.columns, after.columns)
    looked_at = np.flatnonzero(~untouched | (alignment.columns != by_name))
    old_names = before.columns.tolist() if len(looked_at) else []
    for position, name in zip(looked_at.tolist(), _names(after, looked_at), strict=True):
        earlier = int(alignment.columns[position])
        if earlier >= 0 and str(old_names[earlier]) != str(name):
            renamed[old_names[earlier]] = name
        if untouched[position]:
            continue
        new = after.iloc[:, position]
        if earlier < 0:
            if empty := int(np.count_nonzero(pd.isna(new.array))):
                added_empty[name] = empty
            continue
        old = before.iloc[:, earlier]
        if old.dtype != new.dtype:
            retyped[name] = (str(old.dtype), str(new.dtype))
        if not compared:
            continue
        states = alignment.compare(old, new)
        if len(differing := np.flatnonzero(states != SAME)):
            touched[differing] = True
            changed_columns.append(position)
            for state, found in enumerate(np.bincount(states[differing]).tolist()):
                if found:
                    counts[state][name] = counts[state].get(name, 0) + found
    rows_added, rows_removed, reordered = _row_changes(alignment, len(before), len(after))
    kept = alignment.columns[alignment.columns >= 0]
    return Diff(
        added_columns=_names(after, np.flatnonzero(alignment.columns < 0)),
        removed_columns=_names(before, np.delete(np.arange(before.shape[1]), kept)),
        rows_added=rows_added,
        rows_removed=rows_removed,
        changed=counts[CHANGED],
        filled=counts[FILLED],
        emptied=counts[EMPTIED],
        added_empty=added_empty,
        retyped=retyped,
        renamed=renamed,
        reordered=reordered,
        alignment=alignment,
        changed_rows=np.flatnonzero(touched),
        changed_columns=np.array(changed_columns, np.intp),
    )


def _row_changes(alignment: Alignment, before: int, after: int) -> tuple[int, int, bool]:
    """The rows added, a row's further copies among them; those removed; and whether any moved."""
    if alignment.grouped:
        return 0, before - alignment.grouped[0], False
    if alignment.rows is None or not alignment.matched:
        return 0, 0, False
    rows = alignment.rows[alignment.rows >= 0]
    kept = int(np.count_nonzero(np.bincount(rows)))
    return after - kept, before - kept, alignment.compares_cells and bool((np.diff(rows) < 0).any())


def _names(frame: pd.DataFrame, positions: Positions) -> list[Hashable]:
    return list(frame.columns[positions].tolist()) if len(positions) else []
