"""The question with a decision: which columns read a value that is not known by then?"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows
from workbench.engine.links.paths import outermost
from workbench.engine.lookahead.lateness import Decisions, Input, Lateness
from workbench.engine.lookahead.later_rows import leads_inside
from workbench.engine.lookahead.latest import Latest
from workbench.engine.lookahead.market_clock import MarketClock
from workbench.engine.lookahead.reads import Question, Reads
from workbench.engine.lookahead.results import Feature, LateColumn, Lookaheads, Terms, Trail
from workbench.engine.lookahead.row_times import RowTimes, Zone
from workbench.engine.lookahead.schedules import Schedule, SourceSchedules, said_of
from workbench.engine.lookahead.search import Search
from workbench.engine.lookahead.timing import ALWAYS, OnDay, Timing, parse_known
from workbench.engine.tables.cells import Floats

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord

_MOST_INPUTS = 12
"""A column's inputs past this are told apart only by their rules, which keeps the work linear."""


class KnownInTime(Question):
    """For each source column, it carries the rank in time of the latest row that was read.

    A later row is never known sooner, so a rank gives the time at the end, whatever the rule.
    """

    counts_filters = True

    def __init__(
        self, search: Search, times: RowTimes, decision: Timing, known: Mapping[str, str]
    ) -> None:
        super().__init__(times)
        self.search, self.decision, self.known = search, decision, known
        self._zone = self._market_zone()
        self.clock = MarketClock(self._zone or "UTC")
        self.timeless: list[Hashable] = []
        """The source columns that count as always known, since their rows have no times."""
        self.unprobed: dict[str, str] = {}

    def answer(self, columns: Iterable[int], terms: Terms) -> Lookaheads:
        reads = self.search.run(self, columns)
        features = list(self._judged(reads))
        inputs = (each for found in dict.fromkeys(reads.values()) for each in found.latest)
        assumed = (name for each in inputs if not each.schedule.text for name in each.names)
        names_zone = isinstance(self.decision, OnDay) and self.decision.zone
        terms = replace(
            terms,
            timezone="" if names_zone or not self._zone else str(self._zone),
            assumed=list(dict.fromkeys(assumed)),
            timeless=self.timeless,
        )
        late = (feature.item for feature in features if feature.item)
        return Lookaheads(late, self.unprobed | self.search.unprobed(reads), terms, features)

    def _market_zone(self) -> Zone | None:
        """The pipeline's; else that of the last table that has a local one."""
        steps = list(self.search.needed)
        sources = [step for step in steps if step.is_source]
        shown = [zone for step in reversed(steps) if (zone := self.times.zone(step))]
        local = [zone for zone in shown if str(zone) != "UTC"]
        own = [step.caption.known.timezone for step in sources if step.caption.known]
        named = self.decision.zone if isinstance(self.decision, OnDay) else None
        zones = [*(step.timezone for step in [*sources, steps[-1]]), *local, named, *own, *shown]
        return next(filter(None, zones), None)

    @cached_property
    def _zones(self) -> Mapping["StepRecord", Zone]:
        return self.times.wall_clocks(self.clock.zone)

    def _instants(self, step: "StepRecord", times: Floats, *, latest: bool) -> Floats:
        if not self.times.is_naive(step):
            return times
        return MarketClock(self._zones.get(step, self.clock.zone)).instants(times, latest=latest)

    @cached_property
    def _time_columns(self) -> set[tuple["StepRecord", int]]:
        """Those that rows get their times from. They are a calendar, which is always known."""
        pending = [(step, at) for step in self.search.needed for at in self.times.holders(step)]
        found = set(pending)
        while pending:
            step, column = pending.pop()
            for link in () if step.is_source else step.links.of(column):
                is_copy = link.rows and (column < 0 or not link.rows.gathers)
                if link.role == "value" and link.exact and is_copy:
                    new = {(step.linked(link.input), at) for at in link.columns[column]} - found
                    pending += new
                    found |= new
        return found

    def at_source(self, columns: set[int]) -> dict[int, Reads]:
        step, said = self.step, said_of(self.step, self.known)
        names = step.columns.tolist()
        wanted = [at for at in sorted(columns) if at >= 0 and (step, at) not in self._time_columns]
        if step not in self.times:
            self._note_timeless({names[at]: said[at] for at in wanted})
            return {}
        starts = self._instants(step, self.times.starts(step), latest=True)
        inside = {
            at: starts + np.max(list(leads.values()), axis=0).clip(min=0)
            for at, leads in leads_inside(step, columns).items()
        }
        schedules = SourceSchedules(step, starts, self.clock, inside.values())
        own, found = Latest.of(schedules.ranks), {}
        for at in wanted:
            if schedule := schedules.of(at, said[at]):
                latest = Latest.of(schedules.ranks_of(inside[at])) if at in inside else own
                found[at] = Reads({Input(schedule, (names[at],)): latest})
        if schedules.lacks_a_length:
            self._note_unprobed(
                "it has one row, which does not show when its interval ends. Trace a longer "
                "range, or give the source `periods=`."
            )
        return found

    def _note_unprobed(self, why: str) -> None:
        self.unprobed[outermost(self.step, self.search.result).name] = why

    def _note_timeless(self, said: Mapping[Hashable, str]) -> None:
        self.timeless += [name for name, text in said.items() if not text]
        for name in (name for name, text in said.items() if text and parse_known(text) != ALWAYS):
            self._note_unprobed(
                f"its rows have no times, so {said[name]!r} cannot be applied to {name!r}."
            )

    def matters(self, reads: Reads) -> bool:
        return bool(reads.latest)

    def of_places(self, whole_row: Reads, was_sorted: bool) -> Reads:
        """Out of time order, it tells of every row's key."""
        own = self.times.of(self.step)
        if not was_sorted or (own[1:] >= own[:-1]).all():
            return Reads()
        return self._moved(whole_row, Rows.all(len(own), len(own)))

    def through(self, reads: Reads, link: Link, rows: Rows | None, column: int | None) -> Reads:
        # Which rows an unseen step read is not guessed at, since each of them has a deadline.
        if rows is None or rows is not link.rows:
            return Reads(unseen=reads.unseen)
        return self._moved(reads, rows)

    def _moved(self, reads: Reads, rows: Rows) -> Reads:
        moved = {key: self.mover.through(latest, rows) for key, latest in reads.latest.items()}
        return reads if moved == reads.latest else replace(reads, latest=moved)

    def combined(self, parts: Sequence[Reads]) -> Reads:
        found = super().combined(parts)
        if len(found.latest) <= _MOST_INPUTS:
            return found
        alike: dict[Schedule, list[Input]] = defaultdict(list)
        for each in found.latest:
            alike[each.schedule].append(each)
        merged = {
            Input(schedule, tuple(dict.fromkeys(name for each in inputs for name in each.names))): (
                self.mover.largest(found.latest[each] for each in inputs)
            )
            for schedule, inputs in alike.items()
        }
        return replace(found, latest=merged)

    def _judged(self, columns: Mapping[int, Reads]) -> Iterator[Feature]:
        """Each of these columns of the result, against its rows' deadlines."""
        result = self.search.result
        starts, ends = (
            self._instants(result, times, latest=False)
            for times in (self.times.starts(result), self.times.of(result))
        )
        decisions = Decisions(self.decision, starts, ends, self.clock, result.table.index)
        lateness = {reads: Lateness(reads, decisions) for reads in set(columns.values())}
        names = result.columns.tolist()
        for at, reads in columns.items():
            item, is_unseen = None, bool(reads.unseen)
            if (overrun := lateness[reads].overrun) > 0:
                step = (trail := self._trail(at))[-1][0]
                item = LateColumn(
                    outermost(step, result).name,
                    names[at],
                    pd.Timedelta(int(overrun), "us"),
                    False,
                    step.line,
                    partial(list, trail),
                    _lateness=lateness[reads],
                )
            elif lateness[reads].has_unread and result.table.iloc[:, at].isna().all():
                is_unseen = True
                self.unprobed.setdefault(
                    outermost(self._trail(at)[-1][0], result).name,
                    f"{names[at]!r} is empty, and reads no cell in this range. Trace a longer "
                    "range, or give `history=`.",
                )
            yield Feature(names[at], lateness[reads], item, is_unseen)

    def _trail(self, column: int) -> Trail:
        """Back to the step that made the column, past those that only resample or mend it."""
        trail = [(self.search.result, column)]
        while earlier := self.search.original(*trail[-1]) or self._before_mending(*trail[-1]):
            trail.append(earlier)
        return trail

    def _before_mending(self, step: "StepRecord", column: int) -> tuple["StepRecord", int] | None:
        if len(earlier := self.search.behind(step, column)) != 1 or _moves_rows(step, column):
            return None
        given, at = earlier[0]
        is_same = min(at, column) >= 0 and given.columns[at] == step.columns[column]
        return earlier[0] if is_same else None


def _moves_rows(step: "StepRecord", column: int) -> bool:
    values = (k.rows for k in step.links.of(column, role="value") if not k.carries)
    return any(rows is None or not (rows.is_same or rows.at is not None) for rows in values)
