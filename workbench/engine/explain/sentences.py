"""What a hop says of one cell: its link's sentence with the real values, or plain words."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Sentence
from workbench.engine.links.paths import carried_from, column_name, column_values
from workbench.engine.tables.cells import Positions, compare_arrays
from workbench.engine.wording import count, is_empty, moment, shown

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
        return column_values(self.step.table, self.column)[self.rows]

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


def unchanged_rows(own: Cells, links: Sequence[Link]) -> Positions:
    """Those whose cell is still that of the same row and column in an input."""
    step, name, found = own.step, own.name, [own.rows[:0]]
    carried = {link.input: link.rows for link in step.links.carrying if link.rows}
    for link in links:
        if link.says and link.rows:  # The step has something to say, even of an equal value.
            own = own._replace(rows=np.setdiff1d(own.rows, link.rows.covered(own.rows)[0], True))
    for link in links:
        taken = link.rows.taken if link.rows and len(link.columns[own.column]) == 1 else None
        if taken is None or link.says or (same_row := carried.get(link.input)) is None:
            continue
        rows = own.rows[taken[own.rows] >= 0]
        if same_row.taken is not None:
            rows = rows[taken[rows] == same_row.taken[rows]]
        elif not np.array_equal(same_row.behind(rows), taken[rows]):
            continue
        if not len(rows) or not (read := cells_read(step, link, own.column, rows[:1])):
            continue
        if read[0].name == name or step.table.shape[1] == 1 == read[0].step.table.shape[1]:
            before = read[0]._replace(rows=taken[rows]).values
            found.append(rows[compare_arrays(before, own._replace(rows=rows).values) == 0])
    return np.concatenate(found)


def sentence_for(cell: Cells, links: Sequence[Link]) -> str:
    """`cell` is one cell, and `links` are the value links of its column."""
    step, row = cell.step, cell.rows
    speaking = [link for link in links if link.rows is None or len(link.rows.covered(row)[0])]
    read = {link: cells_read(step, link, cell.column, row) for link in speaking}
    everything = [cells for found in read.values() for cells in found]
    link = next((link for link in speaking if link.says), None)
    link = link or next((link for link in speaking if read[link]), speaking[0])
    says = link.says or _plain(cell, link, everything)
    text = says.if_empty if says.if_empty and is_empty(cell.values[0]) else says.text
    place = int(link.rows.covered(row)[1][0]) if link.rows else int(row[0])
    fields = {"code": step.code or step.label, "input": step.linked(link.input).label}
    for column in link.columns[cell.column][:1]:
        fields["column"] = str(column_name(step.linked(link.input).table, column))
    if _FIELD.findall(text) - says.facts.keys():
        fields |= fields_of(read[link], everything, step.table.index[row[0]])
    assumed = "; which rows it read is not known" * any(each.rows is None for each in speaking)
    return filled_in(text, says.facts, place, fields, step.timezone) + assumed


def fields_of(first: Sequence[Cells], everything: Sequence[Cells], own_row: Any) -> dict[str, str]:
    """The names that a `Sentence` may use."""
    listed = [text for cells in everything[: _MOST_LISTED + 1] for text in _listed(cells, own_row)]
    more = " and more" if len(listed) > _MOST_LISTED else ""
    fields = {"values": ", ".join(listed[:_MOST_LISTED]) + more or "no cell", "count": "0"}
    fields["rows"] = count(len(first[0].rows) if first else 0, "row")
    holes = (
        f"{cells.name} is empty at {cells.label(at)}"
        for cells in everything
        for at in np.flatnonzero(pd.isna(cells.values))[:1]
    )
    fields["hole"] = next(holes, "no cell that it reads is empty")
    for cells in first[:1]:
        fields |= {"column": cells.name, "row": cells.label(0), "last": cells.label(-1)}
        values = cells.values
        fields |= {"value": shown(values[0]), "last_value": shown(values[-1])}
        fields["count"] = f"{len(cells.rows):,}"
    return fields


def filled_in(
    text: str, facts: Mapping[str, Any], place: int, fields: Mapping[str, str], zone: str | None
) -> str:
    def fill(match: re.Match[str]) -> str:
        if match[1] not in facts:
            return fields.get(match[1], match[0])
        fact = facts[match[1]]
        if isinstance(fact, str):
            return fact
        item = fact[place]
        if isinstance(item, pd.Timestamp):
            return moment(item, zone)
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
