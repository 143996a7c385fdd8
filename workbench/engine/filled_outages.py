"""Outages that a step filled, and how many cells of the result rest on each."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.engine.explain.sentences import Cells, cells_read
from workbench.engine.links.paths import columns_needed, lies_within
from workbench.engine.links.rows import Rows, distinct
from workbench.engine.tables.cells import CHANGED, EMPTIED, Positions, compare_cells, same_memory
from workbench.engine.tables.gaps import find_gaps
from workbench.engine.tables.labels import instants
from workbench.engine.tables.spacing import Times, spacing

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord
    from workbench.engine.trace.tree import Trace

_MOST_PAIRS = 10_000_000
"""Of an outage and a cell that rests on it, in one column. A count that needs more is not exact."""
_ROW_BITS = 36
"""A pair is one number: the outage's, shifted by this, plus the row."""


@dataclass(frozen=True)
class FilledOutage:
    """A stretch of one column that had no data, until a step put values in it."""

    column: Hashable
    """The column that holds the filled values."""
    start: pd.Timestamp
    end: pd.Timestamp
    """Excluded. Both bound the whole outage, of which the step may have filled only part."""
    first_seen: str
    filled_by: str
    cells: int
    """Those that the step filled in this outage."""
    final_cells: int
    """The result's cells that rest on any of those."""
    exact: bool
    """False where `final_cells` may be too low, since a later step cannot be seen into."""


def find_filled(trace: "Trace", blame: Callable[..., str]) -> list[FilledOutage]:
    found, needed = [], None
    for step in trace.steps:
        if step.kind in ("check", "join") or not step.shape or step.baseline is None:
            continue
        if not (outages := list(_outages(step, step.baseline))):
            continue
        result = trace.result_step
        needed = needed or (columns_needed(result) if result and result.shape else {})
        filled = [_as_filled(step, step.columns.get_loc(name), rows) for name, *_, rows in outages]
        counts, exact = np.zeros(len(filled), np.intp), np.ones(len(filled), bool)
        for filler in dict.fromkeys(cells.step for cells in filled):
            own = [at for at, cells in enumerate(filled) if cells.step is filler]
            cells = [(filled[at].column, filled[at].rows) for at in own]
            counts[own], exact[own] = _count_final_cells(filler, cells, needed)
        for number, (column, origin, start, end, rows) in enumerate(outages):
            blamed = blame(step.baseline, origin, start, end)
            counted = len(rows), int(counts[number]), bool(exact[number])
            found.append(FilledOutage(column, start, end, blamed, step.name, *counted))
    return found


def _as_filled(step: "StepRecord", column: int, rows: Positions) -> Cells:
    """The same cells where they were filled inside the step, which may go on to use them."""
    cells = Cells(step, column, rows)
    while True:
        links = [link for link in cells.step.links.of(cells.column) if link.role == "value"]
        if len(links) != 1 or not (link := links[0]).rows:
            return cells
        read = cells_read(cells.step, link, cells.column, cells.rows)
        if len(read) != 1 or not (link.carries or link.rows.is_same) or link.rows.gathers:
            return cells
        is_own = read[0].name == cells.name or read[0].step.table.shape[1] == 1
        if not (is_own and lies_within(read[0].step, step)) or pd.isna(read[0].values).any():
            return cells
        cells = read[0]


def _count_final_cells(
    start: "StepRecord",
    outages: Sequence[tuple[int, Positions]],
    needed: Mapping["StepRecord", set[int]],
) -> tuple[Positions, Any]:
    """All the outages go forward through the links together, as pairs."""
    own: dict[int, list[Positions]] = {}
    for number, (column, rows) in enumerate(outages):
        own.setdefault(column, []).append((number << _ROW_BITS) + rows)
    reached = {start: {column: np.concatenate(parts) for column, parts in own.items()}}
    exact, final = np.ones(len(outages), bool), {}
    for step, columns in needed.items():
        if any(given in reached for given in step.reads):
            reached[step] = _pairs_after(step, columns, reached, exact)
        final = reached.get(step, {})
    counts = np.zeros(len(outages), np.intp)
    for column, pairs in final.items():
        counts += np.bincount(pairs >> _ROW_BITS, minlength=len(outages)) * (column >= 0)
    return counts, exact


def _pairs_after(
    step: "StepRecord",
    columns: set[int],
    reached: Mapping["StepRecord", Mapping[int, Positions]],
    exact: Any,
) -> dict[int, Positions]:
    """Clears `exact` for each outage that may reach further than the links show."""
    after, opaque = {}, False
    for column in columns:
        links = [link for link in step.links.of(column) if link.role != "possible"]
        opaque |= column >= 0 and not (links and all(link.exact for link in links))
        parts = []
        # Such a condition sees only that a value is there, so nothing rests on the value.
        for link in (k for k in links if not (k.role == "condition" and k.harmless_ahead)):
            given = reached.get(step.linked(link.input), {})
            for pairs in (given[at] for at in link.columns[column] if at in given):
                if (moved := _moved(pairs, link.rows)) is None:
                    exact[pairs >> _ROW_BITS] = False
                else:
                    parts.append(moved)
        if parts := [pairs for pairs in parts if len(pairs)]:
            after[column] = parts[0] if len(parts) == 1 else distinct(np.concatenate(parts))
    for earlier in step.reads if opaque else ():
        for pairs in reached.get(earlier, {}).values():
            exact[pairs >> _ROW_BITS] = False
    return after


def _moved(pairs: Positions, rows: Rows | None) -> Positions | None:
    if rows is None or rows.is_same:
        return None if rows is None else pairs
    outages = pairs >> _ROW_BITS << _ROW_BITS
    found = rows.readers(pairs - outages, _MOST_PAIRS)
    return found and distinct(outages[found[0]] + found[1])


def _outages(
    step: "StepRecord", given: "StepRecord"
) -> Iterator[tuple[Hashable, Hashable, Any, Any, Positions]]:
    """Each with the filled column, its name in the input, the bounds and the filled rows."""
    before, after = given.table, step.table
    old_step, new_step = spacing(before.index), spacing(after.index)
    if not (old_step and new_step):
        return
    old_times, new_times = _times(before.index, given), _times(after.index, step)
    same_rows = before.index.equals(after.index)
    zone = step.timezone or after.index.tz or "UTC"
    extent = int(old_times[old_times != pd.NaT.value].min()), int(old_times.max()) + old_step.value
    order = np.argsort(new_times, kind="stable")
    ordered = new_times[order]
    inputs = dict(before.items())
    gaps: dict[Hashable, tuple[Times, Times]] = {}
    for name, new in after.loc[:, ~after.columns.duplicated(keep=False)].items():
        origin = name if name in inputs else _only_origin(step, name) if same_rows else None
        if origin not in inputs or (same_rows and same_memory(inputs[origin], new)):
            continue
        present, valued = pd.notna(inputs[origin].array), pd.notna(new.array)
        if same_rows and not (valued & ~present).any():
            continue
        # A new column is a filled copy only if it keeps every real value, as a lag does not.
        if origin != name and (
            not present.any()
            or np.isin(compare_cells(inputs[origin], new), (CHANGED, EMPTIED)).any()
        ):
            continue
        if origin not in gaps:
            times = np.unique(old_times[present & (old_times != pd.NaT.value)])
            gaps[origin] = find_gaps(times, extent, old_step.value)
        starts, ends = gaps[origin]
        # A bin that reaches beyond the gap is made from real values.
        firsts = ordered.searchsorted(starts)
        overhang = new_step.value if new_step > 1.12 * old_step else 1
        stops = ordered.searchsorted(ends - overhang, side="right")
        for start, end, first, stop in zip(starts, ends, firsts, stops, strict=True):
            rows = order[first:stop]
            if len(rows := rows[valued[rows]]):
                bounds = [pd.Timestamp(int(t), tz="UTC").tz_convert(zone) for t in (start, end)]
                yield name, origin, bounds[0], bounds[1], rows


def _times(index: pd.DatetimeIndex, step: "StepRecord") -> Times:
    return instants(index, step.timezone).as_unit("ns").asi8


def _only_origin(step: "StepRecord", name: Hashable) -> Hashable:
    origins = (step.column_origins or {}).get(name) or []
    return origins[0][1] if len(origins) == 1 else None
