"""Carrying what each column has read through a trace, by its links."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from workbench.engine import context
from workbench.engine.links import Link, Rows, index_level
from workbench.engine.links.paths import (
    Copies,
    columns_needed,
    is_renumbered,
    outermost,
    passed_on,
    steps_behind,
)
from workbench.engine.lookahead.latest import identity
from workbench.engine.lookahead.reads import Question, Reads
from workbench.engine.tables.cells import varies

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord

_NOTHING_READ = Reads()


@dataclass(frozen=True)
class _Table:
    columns: dict[int, Reads]
    whole_row: Reads
    """What decided that each row is there."""
    filtered: Reads
    """The part of that which left rows out by their values."""


class Search:
    """The steps and columns that can bear on one table."""

    def __init__(self, result: "StepRecord") -> None:
        self.result = result
        self.passed_on = {step: passed_on(step) for step in steps_behind(result)}
        self.needed = columns_needed(result, self.passed_on.__getitem__)

    def run(
        self,
        question: Question,
        wanted: Iterable[int],
        progress: Callable[[float, str], None] = context.progress,
    ) -> dict[int, Reads]:
        """What the `wanted` columns of the result have read."""
        tables: dict[StepRecord, _Table] = {}
        readers = Counter(given for step in self.needed for given in step.reads)
        for done, (step, columns) in enumerate(self.needed.items()):
            progress(done / len(self.needed), f"Looking at {step.name}")
            question.begin(step)
            if step.is_source:
                tables[step] = _Table(question.at_source(columns), Reads(), Reads())
            else:
                tables[step] = _StepReads(step, tables, question).of(columns, self.passed_on[step])
            question.end(tables[step].columns)
            readers.subtract(step.reads)
            for given in step.reads:
                if not readers[given]:
                    tables.pop(given, None)
        progress(1.0, "")
        return {at: tables[self.result].columns.get(at, _NOTHING_READ) for at in wanted}

    def original(self, step: "StepRecord", column: int) -> tuple["StepRecord", int] | None:
        """One step back, if the column was only passed on."""
        for link, copies in self.passed_on[step].items():
            if column in copies:
                return step.linked(link.input), copies[column]
        return None

    def behind(self, step: "StepRecord", column: int) -> list[tuple["StepRecord", int]]:
        """The columns that one reads, one step back."""
        if original := self.original(step, column):
            return [original]
        links = [] if step.is_source else step.links.of(column)
        found = ((step.linked(link.input), at) for link in links for at in link.columns[column])
        return list(dict.fromkeys(found))

    def unprobed(self, reads: Mapping[int, Reads]) -> dict[str, str]:
        """Why each step that these columns pass through could not be seen into."""
        unseen = {step for found in set(reads.values()) for step in found.unseen}
        found: dict[str, str] = {}
        for step in filter(unseen.__contains__, self.needed):
            found.setdefault(outermost(step, self.result).name, _why_unseen(step))
        return found


class _StepReads:
    def __init__(
        self, step: "StepRecord", tables: Mapping["StepRecord", _Table], question: Question
    ) -> None:
        self.step, self.tables, self.question = step, tables, question
        # Held, since a step forgets its links when its table goes to disk, and keys use addresses.
        self.links, self.height = step.links, _height(step)
        self.carrying = {link.input: link.rows for link in self.links.carrying}
        self._moved: dict[Hashable, Reads] = {}
        self._combined: dict[tuple[Reads, ...], Reads] = {}
        self.choosing = [part for link in self.links.of(None) for part in self._read(link, None)]
        kept = [self._of_rows(link, self._given(link).whole_row) for link in self.links.carrying]
        self.whole_row = self._combine([*self.choosing, *filter(None, kept)])

    def of(self, columns: set[int], copied: Copies) -> _Table:
        found: dict[int, Reads] = {}
        for link, copies in copied.items():
            if self._only_copies(link):
                given = self._given(link).columns
                found |= {new: given[old] for new, old in copies.items() if old in given}
        found |= {column: self._column(column) for column in columns - found.keys()}
        return _Table(found, self.whole_row, self._filtered())

    def _only_copies(self, link: Link) -> bool:
        return (
            bool(link.rows and link.rows.is_same)
            and not (self.choosing or self._is_chosen_unseen or link.harmless_ahead)
            and _height(self.step.linked(link.input)) == self.height
            and self.question.changes_nothing(self.step.linked(link.input))
        )

    def _filtered(self) -> Reads:
        if not self.question.counts_filters:
            return Reads()
        carrying = self.links.carrying
        parts = list(filter(None, (self._of_rows(k, self._given(k).filtered) for k in carrying)))
        given = next((self.step.linked(link.input) for link in carrying), None)
        if given is not None and _height(given) > self.height and not self._drops_repeats(given):
            # `dropna` asks where values lie, and not what they are.
            only_gaps = ".dropna(" in (self.step.code or "")
            parts += [part for part in self.choosing if part.is_masked or not only_gaps]
        return self._combine(parts)

    def _drops_repeats(self, given: "StepRecord") -> bool:
        """Whether it is a `drop_duplicates` that leaves a row for every time."""
        if ".drop_duplicates(" not in (self.step.code or ""):
            return False
        return bool(np.isin(*self.question.times.on_one_clock(given, self.step)).all())

    def _column(self, column: int) -> Reads:
        links = self.links.of(column)
        parts = [part for link in links for part in self._read(link, column)]
        main = next(iter(self.carrying), None)
        # Leaving a row out changes no value, until its absence shows as a gap or in a total.
        if self.choosing and any(k.input != main or (k.rows and k.rows.gathers) for k in links):
            parts += self.choosing
        parts += filter(None, (self._of_rows_left(link) for link in links))
        if column >= 0 and not self._is_seen(links, column):
            parts += [*self._earlier_self(column), self._unseen]
        elif column >= 0 and self._is_chosen_unseen:
            parts.append(self._unseen)
        if self.step.code and self._goes_by_place(links, column):
            parts.append(self.question.of_places(self.whole_row, _was_sorted(self.step)))
        found = self._combine(parts)
        return replace(found, is_masked=True) if self._masks(links, column) else found

    def _masks(self, links: list[Link], column: int) -> bool:
        """Whether a condition on values may have emptied some of its cells, as `where` does."""
        if not (self.question.counts_filters and self.step.code) or column < 0:
            return False
        tests = [k for k in links if k.role == "condition"]
        for link in tests if tests and (gaps := _gaps(self.step, column)).any() else ():
            given, reads = self.step.linked(link.input), self._given(link).columns
            for at in (at for at in link.columns[column] if at >= 0 and at in reads):
                # A gap that `ffill` leaves was decided by other gaps alone.
                held = np.where(_gaps(given, at), 0.0, 1.0)
                if reads[at].latest and link.rows and (link.rows.largest(held)[gaps] > 0).any():
                    return True
        return False

    def _of_rows_left(self, link: Link) -> Reads | None:
        """What a column tells of the rows that earlier steps left out."""
        given, rows = self._given(link), link.rows
        if not given.whole_row.latest:
            return None
        is_stacked = link.carries and rows is not None and rows.at is not None
        if _height(self.step.linked(link.input)) < self.height and not is_stacked:
            return self._of_rows(link, given.whole_row)
        own = self.carrying.get(link.input)
        if not (rows and (rows.gathers or not (rows.is_same or rows is own or link.carries))):
            return None
        found = [self._of_rows(link, given.filtered)]
        if given.filtered.latest and own and own.is_same and self._counts_over_holes(rows):
            # Which row lies so many rows back depends on all those up to the row itself.
            carrying = (k for k in self.links.carrying if k.input == link.input)
            found += [self._of_rows(k, given.filtered) for k in carrying]
        return self._combine(list(filter(None, found)))

    def _counts_over_holes(self, rows: Rows) -> bool:
        """Whether it goes back by a number of rows, as `shift` does, where rows are absent."""
        times = self.question.times.of(self.step)
        steps = np.diff(np.unique(times[times > -np.inf]))
        if not (self.step.code and steps.size) or steps.max() < 1.5 * steps.min():
            return False
        newest = rows.largest(np.arange(self.height, dtype=float))
        back = (np.arange(self.height) - newest)[newest >= 0]
        return bool(back.size and back.min() == back.max() > 0)

    @cached_property
    def _is_chosen_unseen(self) -> bool:
        choosing = (k for k in self.links.of(None) if k.columns[None] and not k.carries)
        return bool(self.step.code) and any(map(self._is_vague, choosing))

    def _goes_by_place(self, links: list[Link], column: int) -> bool:
        """As new row numbers do, or a `range` that is made a column."""
        if column < 0:
            return column == index_level(0) and is_renumbered(self.step)
        if len(links) != 1 or links[0].columns[column]:
            return any(link.by_place for link in links)
        in_place = any(rows and rows.is_same for rows in self.carrying.values())
        return in_place and varies(self.step.table.iloc[:, [column]])

    def _is_seen(self, links: list[Link], column: int) -> bool:
        """What a link only assumes is made good by a possible one, such as one from a trial."""
        if vague := list(filter(self._is_vague, links)):
            tried = {(k.input, *k.columns[column]) for k in links if k.role == "possible"}
            if any((link.input, *link.columns[column]) not in tried for link in vague):
                return False
        return any(link.role == "value" for link in links)

    def _is_vague(self, link: Link) -> bool:
        assumed = self.step.user_code and not link.exact and link.role != "possible"
        return link.rows is None or assumed

    def _earlier_self(self, column: int) -> list[Reads]:
        """Earlier leaks are taken to survive in a column that keeps its name."""
        found = []
        for link in self.links.carrying:
            names, given = self.step.linked(link.input).columns, self._given(link).columns
            for at in names.get_indexer_for([self.step.columns[column]]).tolist():
                found += [self._move(link, given[at], at)] if at >= 0 and at in given else []
        return found

    @cached_property
    def _unseen(self) -> Reads:
        return Reads(unseen=frozenset([self.step]))

    def _given(self, link: Link) -> _Table:
        return self.tables[self.step.linked(link.input)]

    def _read(self, link: Link, column: int | None) -> list[Reads]:
        given = self._given(link).columns
        return [self._move(link, given[at], at) for at in link.columns[column] if at in given]

    def _of_rows(self, link: Link, reads: Reads) -> Reads | None:
        return self._move(link, reads, None) if self.question.matters(reads) else None

    def _move(self, link: Link, reads: Reads, column: int | None) -> Reads:
        if not reads.latest:
            return reads
        rows: Rows | None = link.rows
        # "It may have read any row" is no finding of a leak. The step is listed as unseen.
        if rows is None or (self._is_vague(link) and rows.gathers):
            rows = self.carrying.get(link.input)
        if link.harmless_ahead and link.role != "value" and rows:
            return Reads(unseen=reads.unseen) if reads.unseen else _NOTHING_READ
        how = link.input, link.role, link.meant_ahead, link.harmless_ahead, link.carries
        key = reads, rows and identity(rows), rows is link.rows, column == index_level(0), how
        if key not in self._moved:
            self._moved[key] = self.question.through(reads, link, rows, column)
            if rows and rows.gathers and rows.at is None and not link.carries:
                is_window = reads.is_window or link.role == "value"
                self._moved[key] = replace(self._moved[key], is_window=is_window)
        return self._moved[key]

    def _combine(self, parts: list[Reads]) -> Reads:
        key = tuple(dict.fromkeys(part for part in parts if part.latest or part.unseen))
        if not key:
            return _NOTHING_READ
        if len(key) == 1 and all(latest.at is None for latest in key[0].latest.values()):
            return key[0]
        if key not in self._combined:
            self._combined[key] = self.question.combined(key)
        return self._combined[key]


def _gaps(step: "StepRecord", column: int) -> NDArray[np.bool_]:
    return np.asarray(step.table.iloc[:, column].isna())


def _height(step: "StepRecord") -> int:
    return step.shape[0] if step.shape else 0


def _was_sorted(step: "StepRecord") -> bool:
    """Whether its rows are in an order that some step took from their cells."""
    while not step.is_source and (link := next(iter(step.links.carrying), None)):
        taken = link.rows.taken if link.rows else None
        is_moved = taken is not None and (np.diff(taken[taken >= 0]) < 0).any()
        if is_moved and step.kind != "join" and any(k.columns[None] for k in step.links.of(None)):
            return True
        step = step.linked(link.input)
    return False


def _why_unseen(step: "StepRecord") -> str:
    if step.code:
        return (
            f"line {step.line}, `{' '.join(step.code.split())}`, does not show which rows it reads."
        )
    return "its code cannot be seen into, and it does not say which rows it reads."
