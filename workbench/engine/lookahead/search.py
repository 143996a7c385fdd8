"""Following look-ahead through a trace, by its links."""

from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench.engine import context
from workbench.engine.links import INNER, Link, Rows, index_level
from workbench.engine.links.paths import columns_needed, is_renumbered, outermost
from workbench.engine.links.rows import Floats
from workbench.engine.lookahead.leads import Cause, Leads, combined, reading_nothing, through
from workbench.engine.lookahead.results import Lookahead, Lookaheads
from workbench.engine.lookahead.row_times import RowTimes
from workbench.engine.tables.cells import compare_arrays

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord
    from workbench.engine.trace.tree import Trace

_ByColumn = dict[int | None, Leads]
"""Under `None`: how far ahead it was decided that each row is there."""


def lookahead(trace: "Trace") -> Lookaheads:
    """The columns of the result that depend on rows later than their own."""
    if trace.result_step is None or not trace.result_step.succeeded:
        failed = [step.name for step in trace.steps if step.error]
        remedy = f"Fix {failed[0]}, then trace" if failed else "Trace a pipeline with one result"
        raise ValueError(f"This trace has no result to search for look-ahead. {remedy} again.")
    return lookahead_at(trace.result_step)


def lookahead_at(result: "StepRecord") -> Lookaheads:
    """The same for the table of any step."""
    needed = columns_needed(result)
    times = RowTimes(list(needed))
    if result not in times:
        return Lookaheads(unprobed={result.name: "its rows have no times, as index or column."})
    leads = _leads_of_last(needed, times, context.progress)
    context.progress(1.0)
    named = [(name, leads[at]) for at, name in enumerate(result.columns)]
    unseen = {step for _, found in named for step in found.unseen}
    unprobed = {outermost(s, result).name: _why_unseen(s) for s in reversed(needed) if s in unseen}
    items = (item for name, found in named for item in _items(name, found, result))
    return Lookaheads(items, dict(reversed(unprobed.items())))


def _leads_of_last(
    needed: Mapping["StepRecord", set[int]],
    times: RowTimes,
    progress: Callable[[float, str], None] = lambda *_: None,
) -> _ByColumn:
    leads: dict[StepRecord, _ByColumn] = {}
    readers = Counter(given for step in needed for given in step.reads)
    for done, (step, columns) in enumerate(needed.items()):
        progress(done / len(needed), f"Looking at {step.name}")
        leads[step] = _StepLeads(step, leads, times).of(columns)
        readers.subtract(step.reads)
        for given in step.reads:
            if not readers[given]:
                leads.pop(given, None)
    return leads[step]


def _leaks_inside(source: "StepRecord", columns: set[int]) -> _ByColumn:
    """Those of its own recorded code. It may move all times, since it says what they are."""
    inner = source.report.inner_trace
    if not (inner and (made := inner.result_step) and made.code and made.shape):
        return {}
    needed = columns_needed(made)
    if made not in (times := RowTimes(list(needed))):
        return {}
    leads, found = _leads_of_last(needed, times), _ByColumn()
    causes = {cause for each in leads.values() for cause in each.by_cause}
    moves = {cause for cause in causes if times.moves(cause.step)}
    for column in columns:
        parts = [Leads(np.zeros(len(source.table)))]
        for link in source.links.of(column):
            for own in (leads[at] for at in link.columns[column] if at in leads):
                for cause in (each for each in own.by_cause if each not in moves):
                    if link.input == INNER and link.rows:
                        lead = link.rows.largest(own.by_cause[cause])
                        parts.append(Leads(lead, {cause: lead}) if (lead > 0).any() else parts[0])
        if parts[1:]:
            found[column] = combined(parts, len(source.table))
    return found


class _StepLeads:
    def __init__(
        self, step: "StepRecord", leads: Mapping["StepRecord", _ByColumn], times: RowTimes
    ) -> None:
        self.step, self.leads, self.times, self.height = step, leads, times, len(step.table)
        self.carrying = {link.input: link.rows for link in step.links.carrying}
        self._clocks: dict[StepRecord, tuple[Floats, Floats, bool]] = {}
        self._moved: dict[tuple[Leads, Rows, StepRecord, bool], Leads] = {}
        self._combined: dict[tuple[Leads, ...], Leads] = {}

    def of(self, columns: set[int]) -> _ByColumn:
        if self.step.is_source:
            fetched = dict.fromkeys([None, *columns], Leads(np.zeros(self.height)))
            return fetched | _leaks_inside(self.step, columns)
        choosing = [part for link in self.step.links.of(None) for part in self._read(link, None)]
        kept = [self._move(link, None) for link in self.step.links.carrying]
        whole_row = self._combine([*choosing, *filter(None, kept)])
        return {None: whole_row} | {column: self._column(column, choosing) for column in columns}

    def _column(self, column: int, choosing: list[Leads]) -> Leads:
        links = self.step.links.of(column)
        parts = [part for link in links for part in self._read(link, column)]
        main = next(iter(self.carrying), None)
        # Leaving a row out changes no value, until its absence shows as a gap or in a total.
        if any(link.input != main or (link.rows and link.rows.gathers) for link in links):
            parts += choosing
        for link in links:
            if len(self.step.linked(link.input).table) < self.height:
                parts += filter(None, [self._move(link, None)])
        if column >= 0 and not self._is_seen(links, column):
            parts += [*self._earlier_self(column), self._unseen]
        elif column >= 0 and self._is_chosen_unseen:
            parts.append(self._unseen)
        if self.step.code and self._goes_by_place(links, column):
            parts.append(self._of_places())
        return self._combine(parts)

    @cached_property
    def _is_chosen_unseen(self) -> bool:
        choosing = (k for k in self.step.links.of(None) if k.columns[None] and not k.carries)
        return bool(self.step.code) and any(map(self._is_vague, choosing))

    def _goes_by_place(self, links: list[Link], column: int) -> bool:
        """As new row numbers do, or a `range` that is made a column."""
        if column < 0:
            return column == index_level(0) and is_renumbered(self.step)
        if len(links) != 1 or links[0].columns[column]:
            return False
        cells = self.step.table.iloc[:, column].array
        in_place = any(rows and rows.is_same for rows in self.carrying.values())
        return in_place and bool(compare_arrays(cells[1:], cells[:-1]).any())

    def _of_places(self) -> Leads:
        """After a sort, a row's place tells of all the rows that came to stand before it."""
        own = self.times.on_one_clock(self.step, self.step)[1]
        if not _was_sorted(self.step):
            return Leads(np.zeros(self.height))
        lead = np.maximum.accumulate(own) - np.where(own > -np.inf, own, np.inf)
        ahead = {Cause(self.step, False): np.where(lead > 0, lead, -np.inf)}
        return Leads(lead, ahead if (lead > 0).any() else {})

    def _is_seen(self, links: list[Link], column: int) -> bool:
        """What a link only assumes is made good by a possible one, such as one from a trial."""
        tried = {(k.input, *k.columns[column]) for k in links if k.role == "possible"}
        vague = filter(self._is_vague, links)
        doubts = any((link.input, *link.columns[column]) not in tried for link in vague)
        return any(link.role == "value" for link in links) and not doubts

    def _is_vague(self, link: Link) -> bool:
        assumed = self.step.user_code and not link.exact and link.role != "possible"
        return link.rows is None or assumed

    def _earlier_self(self, column: int) -> list[Leads]:
        """Earlier leaks are taken to survive in a column that keeps its name."""
        found = []
        for link in self.step.links.carrying:
            names = self.step.linked(link.input).columns
            for earlier in names.get_indexer_for([self.step.columns[column]]).tolist():
                found += [self._move(link, earlier)] if earlier >= 0 else []
        return list(filter(None, found))

    @cached_property
    def _unseen(self) -> Leads:
        return reading_nothing(self.height, frozenset([self.step]))

    def _read(self, link: Link, column: int | None) -> list[Leads]:
        return list(filter(None, (self._move(link, earlier) for earlier in link.columns[column])))

    def _move(self, link: Link, column: int | None) -> Leads | None:
        given, rows = self.step.linked(link.input), link.rows
        # "It may have read any row" is no finding of a leak. The step is listed as unseen.
        if rows is None or (self._is_vague(link) and rows.gathers):
            rows = self.carrying.get(link.input)
        leads = self.leads.get(given, {}).get(column)
        if leads is None or (column is None and not leads.by_cause):
            return None
        if link.role == "condition" and _is_calendar(given, column) and not leads.by_cause:
            rows = None
        if rows is None:
            return reading_nothing(self.height, leads.unseen)
        if link.harmless_ahead:
            now = np.zeros(len(given.table)), np.zeros(self.height)
            moved = link.role == "value"
            return through(leads, rows, *now, Cause(self.step, True)) if moved else None
        if given not in self._clocks:
            pair = self.times.on_one_clock(given, self.step)
            self._clocks[given] = *pair, np.array_equal(*pair)
        before, own, same_times = self._clocks[given]
        if rows.is_same and same_times:
            return leads
        if (key := (leads, rows, given, link.meant_ahead)) not in self._moved:
            cause = Cause(self.step, link.meant_ahead)
            self._moved[key] = through(leads, rows, before, own, cause)
        return self._moved[key]

    def _combine(self, parts: list[Leads]) -> Leads:
        if (key := tuple(dict.fromkeys(parts))) not in self._combined:
            self._combined[key] = combined(key, self.height)
        return self._combined[key]


def _was_sorted(step: "StepRecord") -> bool:
    """Whether its rows are in an order that some step took from their cells."""
    while not step.is_source and (link := next(iter(step.links.carrying), None)):
        taken = link.rows.taken if link.rows else None
        is_moved = taken is not None and (np.diff(taken[taken >= 0]) < 0).any()
        if is_moved and step.kind != "join" and any(k.columns[None] for k in step.links.of(None)):
            return True
        step = step.linked(link.input)
    return False


def _is_calendar(step: "StepRecord", column: int | None) -> bool:
    """A bin's label is known before its last row is."""
    return column == index_level(0) and isinstance(step.table.index, pd.DatetimeIndex)


def _why_unseen(step: "StepRecord") -> str:
    if step.code:
        return (
            f"line {step.line}, `{' '.join(step.code.split())}`, does not show which rows it reads."
        )
    return "its code cannot be seen into, and it does not say which rows it reads."


def _items(column: Hashable, leads: Leads, result: "StepRecord") -> list[Lookahead]:
    """One for each step that surprises; or else the declared reach that goes furthest."""
    found: dict[tuple[str, bool], Lookahead] = {}
    for (step, declared), lead in leads.by_cause.items():
        name, reach = outermost(step, result).name, pd.Timedelta(microseconds=int(lead.max()))
        first = found.get((name, declared), Lookahead(name, column, reach, declared, step.line))
        found[name, declared] = replace(first, reach=max(reach, first.reach))
    surprises = [item for item in found.values() if not item.declared]
    return surprises or sorted(found.values(), key=lambda item: -item.reach)[:1]
