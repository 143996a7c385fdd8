"""What a hop says of one cell: its link's sentence with the real values, or plain words."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Sentence
from workbench.engine.links.paths import carried_from, column_name, column_values
from workbench.engine.tables.cells import Mask, Positions, compare_arrays
from workbench.engine.wording import count, date_text, is_empty, moment, shown

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord

_FIELD = re.compile(r"\{(\w+)\}")
_MOST_LISTED = 6
_COPY = Sentence("taken from {column} at {row}", "empty: {column} at {row} is empty")
_RENAMED = Sentence("taken from {column}")
_NO_PARTNER = Sentence("made from no cell", "empty: no row of {input} belongs here")


class Cells(NamedTuple):
    """Positions in one column of a step's table.

    They are the `rows` of `column` in the table of `step`.
    """

    step: "StepRecord"
    column: int
    rows: Positions

    @property
    def name(self) -> str:
        """The column's name."""
        return str(column_name(self.step.table, self.column))

    @property
    def values(self) -> Any:
        """What the cells hold."""
        return column_values(self.step.table, self.column, self.rows)

    def label(self, at: int) -> str:
        """The row label of one of the cells, as text."""
        return moment(self.step.table.index[self.rows[at]], self.step.timezone)


def cells_read(step: "StepRecord", link: Link, column: int | None, rows: Positions) -> list[Cells]:
    """Where the link does not know its rows, each row is taken to read itself."""
    given, reads = step.linked(link.input), link.rows
    if reads is None and (own := carried_from(step, given)):
        reads = own.rows
    found = reads.behind(rows) if reads else rows[:0]
    levels = given.table.index.nlevels
    return [Cells(given, at, found) for at in link.columns[column] if at >= -levels and len(found)]


def covers(link: Link, rows: Positions) -> Mask:
    """For each of these rows, whether the link speaks of it."""
    return link.rows.covers(rows) if link.rows else np.ones(len(rows), bool)


def unchanged(own: Cells, links: Sequence[Link]) -> Mask:
    """For each cell, whether it is still that of the same row and column in an input."""
    step, same, silent = own.step, np.zeros(len(own.rows), bool), np.ones(len(own.rows), bool)
    carried = {link.input: link.rows for link in step.links.carrying if link.rows}
    for link in links:
        if link.says and link.rows:  # The step has something to say, even of an equal value.
            silent &= ~link.rows.covers(own.rows)
    for link in links:
        if link.says or link.input not in carried or len(read := link.columns[own.column]) != 1:
            continue
        if not link.rows or (link.rows.gathers and link.rows.taken is None):
            continue
        taken, same_row = link.rows.taken_by(own.rows), carried[link.input].taken_by(own.rows)
        at = np.flatnonzero(silent & (taken >= 0) & (taken == same_row))
        before = Cells(given := step.linked(link.input), read[0], taken[at])
        if not len(at) or before.column < -given.table.index.nlevels:
            continue
        if before.name == own.name or step.table.shape[1] == 1 == given.table.shape[1]:
            same[at] |= compare_arrays(before.values, own._replace(rows=own.rows[at]).values) == 0
    return same


def sentence_for(cell: Cells, links: Sequence[Link]) -> str:
    """`cell` is one cell, and `links` are the value links of its column."""
    step, row = cell.step, cell.rows
    speaking = [link for link in links if covers(link, row)[0]]
    read = {link: cells_read(step, link, cell.column, row) for link in speaking}
    everything = [cells for found in read.values() for cells in found]
    link = next((link for link in speaking if link.says), None)
    link = link or next((link for link in speaking if read[link]), speaking[0])
    says = link.says or _plain(cell, link, everything)
    text = says.if_empty if says.if_empty and is_empty(cell.values[0]) else says.text
    place = int(link.rows.covered(row)[1][0]) if link.rows else int(row[0])
    given = step.linked(link.input)
    known = {"code": step.code or step.label, "input": given.label}
    for column in () if read[link] else link.columns[cell.column][:1]:
        known["column"] = str(column_name(given.table, column))
    fields = Fields(cell, read[link], everything, known)
    assumed = "; which rows it read is not known" * any(each.rows is None for each in speaking)
    return filled_in(text, says.facts, place, fields, step.timezone) + assumed


class Fields(NamedTuple):
    """What a `Sentence` may say of one cell, each worked out only if it is asked for."""

    own: Cells
    first: Sequence[Cells]
    """The cells that the sentence's link reads."""
    everything: Sequence[Cells]
    known: Mapping[str, str]

    def get(self, name: str) -> str | None:
        """`None` for a name that means nothing here."""
        cells = self.first[0] if self.first else None
        match name:
            case _ if name in self.known:
                return self.known[name]
            case "values":
                own_row = self.own.step.table.index[self.own.rows[0]]
                some = self.everything[: _MOST_LISTED + 1]
                listed = [text for cells in some for text in _listed(cells, own_row)]
                more = " and more" if len(listed) > _MOST_LISTED else ""
                return ", ".join(listed[:_MOST_LISTED]) + more or "no cell"
            case "hole":
                holes = (
                    f"{cells.name} is empty at {cells.label(at)}"
                    for cells in self.everything
                    for at in np.flatnonzero(pd.isna(cells.values))[:1]
                )
                return next(holes, "no cell that it reads is empty")
            case "count" | "rows":
                many = len(cells.rows) if cells else 0
                return count(many, "row") if name == "rows" else f"{many:,}"
            case "column" if cells:
                return cells.name
            case "row" | "last" if cells:
                return cells.label(0 if name == "row" else -1)
            case "value" | "last_value" if cells:
                return shown(cells.values[0 if name == "value" else -1])
        return None


def filled_in(
    text: str, facts: Mapping[str, Any], place: int, fields: Fields, zone: str | None
) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[1] not in facts:
            return match[0] if (said := fields.get(match[1])) is None else said
        fact = facts[match[1]]
        if isinstance(fact, str):
            return fact
        item = fact[place]
        if isinstance(item, pd.Timestamp):
            return moment(item, zone)
        if isinstance(item, np.datetime64):
            return date_text(pd.Timestamp(item))
        return item if isinstance(item, str) else shown(item)

    return _FIELD.sub(fill, text)


def _plain(cell: Cells, link: Link, read: Sequence[Cells]) -> Sentence:
    if not read:
        return _NO_PARTNER if link.columns[cell.column] else Sentence("set by {code}")
    first, gathers = read[0], bool(link.rows and link.rows.gathers)
    lone = len(read) == 1 == len(first.rows) and not gathers
    if lone and not compare_arrays(first.values, cell.values).any():
        own = (k.rows for k in cell.step.links.carrying if k.input == link.input and k.rows)
        in_own_row = any(np.array_equal(rows.behind(cell.rows), first.rows) for rows in own)
        return _RENAMED if in_own_row or (link.rows and link.rows.is_same) else _COPY
    return Sentence("{code}, with {values}" if cell.step.code else "made from {values}")


def _listed(cells: Cells, own_row: Any) -> Iterable[str]:
    if len(cells.rows) > 2:
        bounds = f"from {cells.label(0)} to {cells.label(-1)}"
        return [f"{count(len(cells.rows), 'row')} of {cells.name} {bounds}"]
    labels = cells.step.table.index[cells.rows]
    return [
        f"{cells.name} = {shown(value)}" + f" at {cells.label(at)}" * (str(label) != str(own_row))
        for at, (label, value) in enumerate(zip(labels, cells.values, strict=True))
    ]
