"""The question without a decision: which columns read rows later than their own?"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.links import INNER, Link, Rows, index_level
from workbench.engine.links.paths import outermost
from workbench.engine.lookahead.latest import NOTHING, Deadlines, Latest
from workbench.engine.lookahead.reads import Question, Reads
from workbench.engine.lookahead.results import Lookahead, Lookaheads, Terms, Trail
from workbench.engine.lookahead.row_times import RowTimes
from workbench.engine.lookahead.search import Search
from workbench.engine.tables.cells import Floats

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord


class Cause(NamedTuple):
    step: "StepRecord"
    declared: bool


_OVERALL = None
"""Beside the causes in `Reads.latest`: the latest row that was read by any way."""


class _Clocks:
    """An input's row times and its reader's, which differ in kind where a zone comes or goes."""

    def __init__(self, times: RowTimes, given: "StepRecord", step: "StepRecord") -> None:
        self._times, self._given, self._step = times, given, step
        self.before, self.own = times.on_one_clock(given, step)
        self.are_same = self.before is self.own or np.array_equal(self.before, self.own)
        self.differ = times.is_naive(given) != times.is_naive(step)

    @cached_property
    def input_rows(self) -> Latest:
        return Latest.of(self.before)

    @cached_property
    def is_ahead(self) -> Callable[[Latest], bool]:
        deadlines = _deadlines(self.own)
        return cache(lambda latest: deadlines.overrun(latest) > 0)

    @cached_property
    def shifts(self) -> tuple[Floats, Floats]:
        """From the input's own clock to the common one, and from that to the step's."""
        given, step = self._times.of(self._given), self._times.of(self._step)
        return _difference(self.before, given), _difference(step, self.own)


class LaterRows(Question):
    """It carries the time of the latest source row, on each step's own clock."""

    def __init__(self, search: Search, times: RowTimes) -> None:
        super().__init__(times)
        self.search = search
        self._causes: dict[StepRecord, dict[int, tuple[Cause | None, ...]]] = {}
        self._clocks: dict[StepRecord, _Clocks] = {}
        self._shifted: dict[Hashable, Latest] = {}

    def answer(self, columns: Iterable[int], terms: Terms) -> Lookaheads:
        reads = self.search.run(self, columns)
        return Lookaheads(self._items(reads), self.search.unprobed(reads), terms)

    def at_source(self, columns: set[int]) -> dict[int, Reads]:
        if self.step not in self.times:
            return {}
        own = self.times.of(self.step)
        found = dict.fromkeys(columns, Reads({_OVERALL: Latest.of(own)}))
        for column, leads in leads_inside(self.step, columns).items():
            causes = {cause: Latest.of(own + lead) for cause, lead in leads.items()}
            overall = self.mover.largest([Latest.of(own), *causes.values()])
            found[column] = Reads({_OVERALL: overall, **causes})
        return found

    def matters(self, reads: Reads) -> bool:
        return len(reads.latest) > 1

    def changes_nothing(self, given: "StepRecord") -> bool:
        clocks = self._clocks_of(given)
        return clocks.are_same and not clocks.differ

    def of_places(self, whole_row: Reads, was_sorted: bool) -> Reads:
        """After a sort, it tells of all the rows that came to stand before it."""
        own = self.times.of(self.step)
        latest = Latest.of(np.maximum.accumulate(own) if was_sorted else own)
        is_ahead = _deadlines(own).overrun(latest) > 0
        return Reads({_OVERALL: latest} | ({Cause(self.step, False): latest} if is_ahead else {}))

    def through(self, reads: Reads, link: Link, rows: Rows | None, column: int | None) -> Reads:
        given = self.step.linked(link.input)
        is_label = link.role == "condition" and _is_calendar(given, column)
        is_timed = given in self.times and self.step in self.times
        if rows is None or (is_label and not self.matters(reads)) or not is_timed:
            return Reads(unseen=reads.unseen)
        if rows.is_same and self.changes_nothing(given):
            return reads
        clocks = self._clocks_of(given)
        if link.harmless_ahead:  # The value stays as far from its row as it was.
            before, after = self.times.of(given), self.times.of(self.step)
            there, back = _difference(np.zeros(len(before)), before), after
            moved = {
                key: _shifted(self.mover.through(_shifted(latest, there), rows), back)
                for key, latest in reads.latest.items()
            }
            return Reads(moved, reads.unseen)
        found = {
            key: self.mover.through(self._on_clock(latest, clocks, 0), rows)
            for key, latest in reads.latest.items()
        }
        overall = found.pop(_OVERALL)
        # A cause that no longer reaches ahead is forgotten.
        found = {key: each for key, each in found.items() if clocks.is_ahead(each)}
        if clocks.is_ahead(rows_read := self.mover.through(clocks.input_rows, rows)):
            own = _where_ahead(overall, rows_read, clocks) if found else overall
            if clocks.is_ahead(own):
                found[Cause(self.step, link.meant_ahead)] = own
        found = {_OVERALL: overall} | found
        return Reads({k: self._on_clock(v, clocks, 1) for k, v in found.items()}, reads.unseen)

    def _clocks_of(self, given: "StepRecord") -> _Clocks:
        if given not in self._clocks:
            self._clocks[given] = _Clocks(self.times, given, self.step)
        return self._clocks[given]

    def _on_clock(self, latest: Latest, clocks: _Clocks, side: int) -> Latest:
        # Only the side that has a zone is shown another way.
        if not clocks.differ or self.times.is_naive(self.step) == bool(side):
            return latest
        if (key := (latest, clocks)) not in self._shifted:
            self._shifted[key] = _shifted(latest, clocks.shifts[side])
        return self._shifted[key]

    def end(self, columns: Mapping[int, Reads]) -> None:
        """Keep which causes each column has, by which a leak is later followed back."""
        super().end(columns)
        self._clocks, self._shifted = {}, {}
        causes = {each: tuple(each.latest) for each in set(columns.values()) if self.matters(each)}
        if causes:
            self._causes[self.step] = {at: causes[r] for at, r in columns.items() if r in causes}

    def _items(self, columns: Mapping[int, Reads]) -> Iterator[Lookahead]:
        """For a column, one for each step that surprises; or else its furthest declared reach."""
        result = self.search.result
        deadlines = _deadlines(self.times.of(result))
        furthest = {each: self._furthest(each, deadlines) for each in set(columns.values())}
        names = result.columns.tolist()
        for at, reads in columns.items():
            for name, cause, reach in furthest[reads]:
                trail = partial(self._trail, at, cause)
                yield Lookahead(name, names[at], reach, cause.declared, cause.step.line, trail)

    def _furthest(
        self, reads: Reads, deadlines: Deadlines
    ) -> list[tuple[str, Cause, pd.Timedelta]]:
        found: dict[tuple[str, bool], tuple[Cause, float]] = {}
        for cause, latest in reads.latest.items():
            if cause is not _OVERALL and (lead := deadlines.overrun(latest)) > 0:
                key = outermost(cause.step, self.search.result).name, cause.declared
                first, longest = found.get(key, (cause, lead))
                found[key] = first, max(lead, longest)
        every = [(n, c, pd.Timedelta(int(lead), "us")) for (n, _), (c, lead) in found.items()]
        surprises = [each for each in every if not each[1].declared]
        return surprises or sorted(every, key=lambda each: -each[2])[:1]

    def _trail(self, column: int, cause: Cause) -> Trail:
        trail = [(self.search.result, column)]
        while trail[-1][0] is not cause.step:
            earlier = self.search.behind(*trail[-1])
            guilty = [(s, at) for s, at in earlier if cause in self._causes.get(s, {}).get(at, ())]
            if not guilty:
                break
            trail.append(guilty[0])
        return trail


def leads_inside(source: "StepRecord", columns: set[int]) -> dict[int, dict[Cause, Floats]]:
    """How far its own recorded code reads ahead. It may move all times, since it says them."""
    inner = source.report.inner_trace
    if not (inner and (made := inner.result_step) and made.code and made.shape):
        return {}
    search = Search(made)
    if made not in (times := RowTimes(list(search.needed))):
        return {}
    reads = search.run(LaterRows(search, times), range(len(made.columns)), lambda *_: None)
    causes = {cause for each in reads.values() for cause in each.latest if cause}
    causes -= {cause for cause in causes if times.moves(cause.step)}
    own, found = _deadlines(times.of(made)).times, dict[int, dict[Cause, Floats]]()
    for column in columns if causes else ():
        for link in (k for k in source.links.of(column) if k.input == INNER):
            for each in (reads[at].latest for at in link.columns[column] if at in reads):
                for cause in filter(causes.__contains__, each):
                    if link.rows and each[cause] is not NOTHING:
                        lead = link.rows.largest(each[cause].by_row() - own)
                        if (lead > 0).any():
                            leads = found.setdefault(column, {})
                            leads[cause] = np.maximum(lead, leads.get(cause, -np.inf))
    return found


def _where_ahead(overall: Latest, rows_read: Latest, clocks: _Clocks) -> Latest:
    """So that a step is not blamed for what an earlier one did in the other rows."""
    return Latest.of(np.where(rows_read.by_row() > clocks.own, overall.by_row(), -np.inf))


def _deadlines(own: Floats) -> Deadlines:
    return Deadlines(np.where(own > -np.inf, own, np.inf))


def _difference(one: Floats, other: Floats) -> Floats:
    return one - np.where(other > -np.inf, other, np.inf)


def _shifted(latest: Latest, by: Floats) -> Latest:
    if latest is NOTHING:
        return latest
    entries = latest.entries() + (by if latest.at is None else by[latest.at])
    return replace(latest, values=np.append(entries, -np.inf), index=None)


def _is_calendar(step: "StepRecord", column: int | None) -> bool:
    """A bin's label is known before its last row is."""
    return column == index_level(0) and isinstance(step.table.index, pd.DatetimeIndex)
