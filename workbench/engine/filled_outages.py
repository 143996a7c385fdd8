"""Outages that a step filled, and how many cells of the result rest on each."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.engine.links.paths import cells_behind, column_values, columns_needed, lies_within
from workbench.engine.links.rows import Rows, distinct
from workbench.engine.tables.cells import Positions, compare_arrays, untouched_columns
from workbench.engine.tables.labels import instants, match_labels
from workbench.engine.time.clock import Ints
from workbench.engine.time.gaps import find_gaps
from workbench.engine.time.spacing import spacing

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


Blamer = Callable[["StepRecord", Hashable], Callable[[Any, Any], str]]
"""For a step's column: from the bounds of a gap to the name of the step that made it."""


@dataclass(eq=False)
class _InColumn:
    """The outages of one column that one step filled."""

    step: "StepRecord"
    position: int
    origin: Hashable
    """The column's name in the step's input."""
    starts: Ints
    ends: Ints
    pairs: Positions
    """Of each filled cell: the number of its outage, and its row."""


class FilledOutages(Sequence[FilledOutage]):
    """Each is blamed when it is read, since a view lists only the first of very many."""

    def __init__(
        self, columns: Sequence[_InColumn], counts: Any, exact: Any, blamer: Blamer
    ) -> None:
        self._columns, self._counts, self._exact = columns, counts, exact
        self._firsts = np.cumsum([0, *(len(each.starts) for each in columns)])
        self._cells = np.bincount(_joined(each.pairs for each in columns) >> _ROW_BITS)
        self._blame = cache(lambda each: blamer(each.step.baseline, each.origin))

    def __len__(self) -> int:
        return len(self._counts)

    def __getitem__(self, at: Any) -> Any:
        if isinstance(at, slice):
            return [self[each] for each in range(len(self))[at]]
        number = range(len(self))[at]
        place = self._firsts.searchsorted(number, "right") - 1
        own, at = self._columns[place], number - self._firsts[place]
        step = own.step
        zone = step.timezone or step.table.index.tz or "UTC"
        start, end = (
            pd.Timestamp(int(t[at]), tz="UTC").tz_convert(zone) for t in (own.starts, own.ends)
        )
        blamed: str = self._blame(own)(start, end)
        counted = int(self._cells[number]), int(self._counts[number]), bool(self._exact[number])
        return FilledOutage(step.columns[own.position], start, end, blamed, step.name, *counted)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))


def find_filled(trace: "Trace", blamer: Blamer) -> FilledOutages:
    columns: list[_InColumn] = []
    total = 0
    for step in trace.steps:
        if step.kind not in ("check", "join") and step.shape and step.baseline is not None:
            for found in _outages(step, step.baseline):
                found.pairs += total << _ROW_BITS
                total += len(found.starts)
                columns.append(found)
    result = trace.result_step
    needed = columns_needed(result) if columns and result and result.shape else {}
    filled: dict[StepRecord, dict[int, list[Positions]]] = {}
    for found in columns:
        for step, column, pairs in _as_filled(found.step, found.position, found.pairs):
            filled.setdefault(step, {}).setdefault(column, []).append(pairs)
    counts, exact = np.zeros(total, np.intp), np.ones(total, bool)
    for step, parts in filled.items():
        own = {column: _joined(pairs) for column, pairs in parts.items()}
        for pairs in _final_cells(step, own, needed, exact):
            np.add.at(counts, pairs >> _ROW_BITS, 1)
    return FilledOutages(columns, counts, exact, blamer)


def _joined(parts: Iterable[Positions]) -> Positions:
    return np.concatenate([np.empty(0, np.intp), *parts])


def _as_filled(
    around: "StepRecord", column: int, pairs: Positions
) -> Iterator[tuple["StepRecord", int, Positions]]:
    """The same cells where they were filled inside the step, which may go on to use them."""
    step = around
    while around.report.inner_trace and len(pairs):
        links = step.links.of(column, role="value")
        if len(links) != 1 or not (rows := links[0].rows) or len(links[0].columns[column]) != 1:
            break
        given, earlier = step.linked(links[0].input), links[0].columns[column][0]
        if not (links[0].carries or rows.is_same) or rows.gathers or rows.taken is None:
            break
        if earlier < 0 or not lies_within(given, around):
            break
        if str(given.columns[earlier]) != str(step.columns[column]) and len(given.columns) > 1:
            break
        outages = pairs >> _ROW_BITS
        read = rows.taken[pairs - (outages << _ROW_BITS)]
        empty = np.append(pd.isna(column_values(given.table, earlier)), True)[read]
        is_filled_here = np.isin(outages, outages[empty])
        if is_filled_here.any():
            yield step, column, pairs[is_filled_here]
        step, column, pairs = given, earlier, ((outages << _ROW_BITS) + read)[~is_filled_here]
    if len(pairs):
        yield step, column, pairs


def _final_cells(
    start: "StepRecord",
    filled: dict[int, Positions],
    needed: Mapping["StepRecord", set[int]],
    exact: Any,
) -> list[Positions]:
    """All the outages go forward through the links together, as pairs."""
    reached, final = {start: filled}, {}
    for step, columns in needed.items():
        if any(given in reached for given in step.reads):
            reached[step] = _pairs_after(step, columns, reached, exact)
        final = reached.get(step, {})
    return [pairs for column, pairs in final.items() if column >= 0]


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


def _outages(step: "StepRecord", given: "StepRecord") -> Iterator[_InColumn]:
    before, after = given.table, step.table
    old_step, new_step = spacing(before.index), spacing(after.index)
    if not (old_step and new_step):
        return
    old_times, new_times = _times(before.index, given), _times(after.index, step)
    same_rows = before.index.equals(after.index)
    extent = int(old_times[old_times != pd.NaT.value].min()), int(old_times.max()) + old_step.value
    order = np.argsort(new_times, kind="stable")
    ordered = new_times[order]
    namesakes = match_labels(before.columns, after.columns)
    untouched = untouched_columns(before, after, namesakes) & same_rows
    for position in np.flatnonzero(~untouched & ~after.columns.duplicated(keep=False)).tolist():
        is_new = namesakes[position] < 0
        earlier = _only_origin(step, position) if is_new and same_rows else namesakes[position]
        if earlier < 0:
            continue
        old, new = column_values(before, earlier), column_values(after, position)
        present, valued = pd.notna(old), pd.notna(new)
        if same_rows and not (valued & ~present).any():
            continue
        # A new column is a filled copy only if it keeps every real value, as a lag does not.
        if is_new and (not present.any() or compare_arrays(old, new)[present].any()):
            continue
        times = distinct(old_times[present & (old_times != pd.NaT.value)])
        starts, ends = find_gaps(times, extent, old_step.value)
        # A bin that reaches beyond the gap is made from real values.
        overhang = new_step.value if new_step > 1.12 * old_step else 1
        firsts, stops = ordered.searchsorted(starts), ordered.searchsorted(ends - overhang, "right")
        rows = np.flatnonzero(valued[order])
        gaps = firsts.searchsorted(rows, "right") - 1
        inside = rows < np.append(stops, 0)[gaps]
        filled, numbers = np.unique(gaps[inside], return_inverse=True)
        if len(filled):
            pairs = (numbers << _ROW_BITS) + order[rows[inside]]
            origin = before.columns[earlier]
            yield _InColumn(step, position, origin, starts[filled], ends[filled], pairs)


def _times(index: pd.DatetimeIndex, step: "StepRecord") -> Ints:
    return instants(index, step.timezone).as_unit("ns").asi8


def _only_origin(step: "StepRecord", column: int) -> int:
    """The position of the one input column that makes it, or -1."""
    behind = [] if step.links.inferred else list(cells_behind(step, column))
    origins = [found for found in behind if found is None or found[1] >= 0]
    is_one = len(origins) == 1 and origins[0] and origins[0][0] is step.baseline
    return origins[0][1] if is_one and origins[0] else -1
