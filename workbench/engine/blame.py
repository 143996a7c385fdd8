"""The step at which a finding or a gap first appeared, and the outages that steps filled."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.filled_outages import FilledOutage, find_filled
from workbench.engine.links import Link
from workbench.engine.links.paths import column_values, outermost
from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.cells import Positions, compare_arrays
from workbench.engine.tables.labels import instants, label_like
from workbench.engine.time.spacing import spacing

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord
    from workbench.engine.trace.tree import Trace

MOST_JUDGED = 101
"""Cells of one stretch, evenly spaced, that are followed back."""


class _Cells(NamedTuple):
    """A row may come several times, once for each of the judged cells that rests on it."""

    step: "StepRecord"
    column: int
    rows: Positions


class _Absence(NamedTuple):
    """A stretch in which a step has no rows, and how many of the judged cells rest on that."""

    step: "StepRecord"
    column: int | None
    start: Any
    end: Any
    weight: int


def first_seen(finding: Finding, reporter: "StepRecord") -> "StepRecord":
    """The step that first gave most of the finding's cells their values, or emptied them."""
    step = reporter.shown_step
    # A rejected row has no cells to follow back, and a step that names rows caused the finding.
    is_cause = finding.rows is not None and reporter.kind != "check"
    if finding.column is None or reporter.report.row_errors or is_cause:
        return reporter
    # As an object, since pandas' own text type refuses a name that is not Unicode.
    name = pd.Index([finding.column], dtype=object)
    if not step.shape or (column := step.columns.get_indexer_for(name)[0]) < 0:
        return reporter
    rows = rows_within(step, finding.start, finding.end) if finding.rows is None else finding.rows
    valued = rows[pd.notna(column_values(step.table, column)[rows])]
    if finding.start is None and finding.rows is None and len(valued):
        return outermost(_last_written(step, column), reporter)
    start: _Cells | _Absence = _Absence(step, column, finding.start, finding.end, MOST_JUDGED)
    if len(rows):
        start = _Cells(step, column, _judged(valued if len(valued) else rows))
    blamed: Counter[StepRecord] = Counter()
    pending = [start]
    while pending:
        place = pending.pop()
        earlier = [] if place.step.is_source else list(_step_back(place))
        blamed[outermost(place.step, reporter)] += _weight(place) - sum(map(_weight, earlier))
        pending += earlier
    return max(reversed(blamed), key=blamed.__getitem__)


def gap_origin(step: "StepRecord", column: Hashable, start: Any, end: Any) -> str:
    """The step at which a gap first appeared. Of several, it is the one that emptied most."""
    return first_seen(Finding("warning", "", column, start, end), step.shown_step).name


def filled_outages(trace: "Trace") -> Sequence[FilledOutage]:
    """Each stretch without data that a later step put values in, by step, column and time."""
    return find_filled(trace, _blamer)


def _blamer(step: "StepRecord", column: Hashable) -> Callable[[Any, Any], str]:
    """`gap_origin` for many gaps of one column, which are all a source's if it came unchanged."""
    at = step.columns.get_indexer_for([column])[0]
    given = _last_written(step.shown_step, at, or_moved=True)
    if given.is_source:
        return lambda start, end: outermost(given, step.shown_step).name
    return partial(gap_origin, step, column)


def _judged(rows: Positions) -> Positions:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), MOST_JUDGED)).astype(np.intp)]


def _weight(place: _Cells | _Absence) -> int:
    return place.weight if isinstance(place, _Absence) else len(place.rows)


def _last_written(step: "StepRecord", column: int, *, or_moved: bool = False) -> "StepRecord":
    """The last step that changed a cell of the column; with `or_moved`, also a row or a label."""
    while not step.is_source:
        links = step.links.of(column, role="value")
        if len(links) != 1 or len(links[0].columns[column]) != 1 or not links[0].rows:
            break
        given, earlier = step.linked(links[0].input), links[0].columns[column][0]
        rows, before = links[0].rows, column_values(given.table, earlier)
        if not (rows.is_same and given.table.index.equals(step.table.index)):
            if or_moved or rows.taken is None:
                break
            before = before.take(rows.taken, allow_fill=True)
        if compare_arrays(before, column_values(step.table, column)).any():
            break
        step, column = given, earlier
    return step


def _step_back(place: _Cells | _Absence) -> Iterator[_Cells | _Absence]:
    """Where the inputs already held these values or gaps. The rest is this step's doing."""
    if isinstance(place, _Absence):
        yield from _before_absence(place)
        return
    step, column, rows = place
    links, values = step.links.of(column, role="value"), column_values(step.table, column)
    read = sum((len(k.columns[column]) * _reads(k, rows) for k in links), np.zeros(len(rows)))
    rows = rows[pd.isna(values[rows]) | (read == 1)]
    for link in links:
        given = step.linked(link.input)
        for earlier in link.columns[column]:
            if len(rows) and earlier >= -given.table.index.nlevels:
                found = _equal_cells(link, rows, values, column_values(given.table, earlier))
                yield from [_Cells(given, earlier, found[found >= 0])] * bool((found >= 0).any())
                rows = rows[found < 0]
    rows = rows[pd.isna(values[rows])]
    for link in links:
        lacking = rows[_spoken_of(link, rows) & ~_reads(link, rows).astype(bool)]
        if len(lacking) and (link.columns[column] or link.says):
            holes = dict(_holes(step, link, column, lacking))
            yield from holes.values()
            rows = rows[~np.isin(rows, list(holes))]


def _spoken_of(link: Link, rows: Positions) -> Any:
    return link.rows.covers(rows) if link.rows else np.zeros(len(rows), bool)


def _behind_each(link: Link, rows: Positions) -> list[Positions]:
    assert link.rows
    return [link.rows.behind(rows[at : at + 1]) for at in range(len(rows))]


def _reads(link: Link, rows: Positions) -> Positions:
    """How many input rows each row reads."""
    if link.rows is None:
        return np.ones(len(rows), np.intp)
    if link.rows.taken is not None:
        return (link.rows.taken[rows] >= 0).astype(np.intp)
    return np.array([len(read) for read in _behind_each(link, rows)], np.intp)


def _equal_cells(link: Link, rows: Positions, values: Any, earlier: Any) -> Positions:
    """For each row: an input row that it reads and that holds the same, be it empty; or -1."""
    found = np.full(len(rows), -1)
    if link.rows and link.rows.taken is not None:
        found = link.rows.taken[rows]
    elif link.rows:
        empty = pd.isna(values[rows])
        for at, read in enumerate(_behind_each(link, rows)):
            read = read[pd.isna(earlier[read])] if empty[at] else read
            found[at] = read[len(read) // 2] if len(read) else -1
    linked = np.flatnonzero(found >= 0)
    found[linked[compare_arrays(earlier[found[linked]], values[rows[linked]]) != 0]] = -1
    return found


def _holes(
    step: "StepRecord", link: Link, column: int, rows: Positions
) -> Iterator[tuple[int, _Absence]]:
    """For rows that found no input row: the stretch of the input's index where one is missing."""
    given, index = step.linked(link.input), step.table.index
    if not (isinstance(index, pd.DatetimeIndex) and _is_timed(given)):
        return
    earlier = next(iter(link.columns[column]), None)
    carrying = next((own for own in step.links.carrying if own.input == link.input), link)
    is_new = _reads(carrying, rows) == 0
    # The link that speaks of a missing row may be another than that of its neighbours.
    reading = [
        k.rows for k in step.links.of(column, role="value") if k.rows and k.input == link.input
    ]
    positions = np.arange(len(given.table), dtype=float)
    usual = None if is_new.all() else spacing(given.table.index)
    if usual:
        last_read = np.max([k.largest(positions) for k in reading], axis=0)
        readers = np.flatnonzero(last_read >= 0)
    hole = cache(partial(_hole_between, given, usual))
    for row, weight in Counter(rows.tolist()).items():
        bounds: tuple[Any, Any] | None = None
        if is_new[rows == row][0]:
            length = spacing(index[max(row - 2, 0) : row + 3]) or pd.Timedelta(1, "s")
            bounds = index[row], index[row] + length
        elif usual:
            at = int(readers.searchsorted(row))
            before = int(last_read[readers[at - 1]]) if at else 0
            after = int(last_read[readers[at]]) if at < len(readers) else len(positions)
            bounds = hole(before, after) if len(readers) else None
        if bounds:
            yield row, _Absence(given, earlier, *bounds, weight)


def _hole_between(given: "StepRecord", usual: Any, before: int, after: int) -> Any:
    """A hole in the input's index, between the rows that are read on either side of it."""
    between = given.table.index[before : after + 1]
    times = instants(between, given.timezone)
    # A wall clock has no row for one pass of the autumn hour, and instants none for spring's.
    wide = (times[1:] - times[:-1] >= 1.5 * usual) & (between[1:] - between[:-1] >= 1.5 * usual)
    return next(((between[at] + usual, between[at + 1]) for at in np.flatnonzero(wide)), None)


def _before_absence(place: _Absence) -> Iterator[_Cells | _Absence]:
    """An outage is the same outage whether its rows are absent or empty, on any grid."""
    step, column = place.step, place.column
    links = [] if column is None else step.links.of(column, role="value")
    read = [(k.input, at) for k in links for at in k.columns[column]]
    for input, earlier in [*read, *((k.input, None) for k in step.links.carrying)][:1]:
        given = step.linked(input)
        rows = rows_within(given, place.start, place.end)
        if not len(rows) and _lasts(given, place):
            yield place._replace(step=given, column=earlier)
        elif len(rows) and earlier is not None:
            rows = rows[np.linspace(0, len(rows) - 1, 2 * place.weight + 1).astype(np.intp)[1::2]]
            if len(rows := rows[pd.isna(column_values(given.table, earlier)[rows])]):
                yield _Cells(given, earlier, rows)


def _is_timed(step: "StepRecord") -> bool:
    return isinstance(step.table.index, pd.DatetimeIndex)


def _lasts(step: "StepRecord", place: _Absence) -> bool:
    """The made-up spring hour takes no time on a real clock, so no rows are absent from it."""
    start, end = (label_like(t, step.table.index, step.timezone) for t in (place.start, place.end))
    return bool(start != end or place.start == place.end)


def rows_within(step: "StepRecord", start: Any, end: Any) -> Positions:
    index = step.table.index
    if start is None or end is None:
        return np.arange(len(index))
    try:
        start, end = (label_like(bound, index, step.timezone) for bound in (start, end))
        if isinstance(index, pd.DatetimeIndex) and index.is_monotonic_increasing:
            times = index.asi8.view(f"M8[{index.unit}]")
            return np.arange(*(_place(times, bound) for bound in (start, end)))
        return np.flatnonzero((index >= start) & (index < end))
    except (TypeError, ValueError):  # A user's validator may give any bounds at all.
        return np.arange(len(index))


def _place(times: Any, bound: pd.Timestamp) -> int:
    """With a bound of a finer unit, numpy would convert all the times for each search."""
    own = bound.asm8.astype(times.dtype)
    return int(times.searchsorted(own, "left" if own >= bound.asm8 else "right"))
