"""The walk from a cell back to its origins, one step at a time."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.engine.context import check_cancelled
from workbench.engine.explain import locating
from workbench.engine.explain.explanation import Explanation, Hop, Origin
from workbench.engine.explain.origins import Places, describe_origins, origins_of, places_of
from workbench.engine.explain.sentences import Cells, cells_read, covers, sentence_for, unchanged
from workbench.engine.links import Link, index_level
from workbench.engine.links.paths import column_name, column_values, is_renumbered
from workbench.engine.links.rows import distinct
from workbench.engine.tables.cells import Mask, Positions
from workbench.engine.tables.copies import private_copy
from workbench.engine.wording import place
from workbench.io.secrets import mask

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord
    from workbench.engine.trace.tree import Trace

MOST_HOPS = 200


def explain(trace: "Trace", column: Hashable, row: Any, step: str | None = None) -> Explanation:
    """Why the cell with these labels holds its value, in the result or at `step`."""
    start = locating.step_with_table(trace, step)
    across = locating.column_position(start.table, column, start.name)
    return _explained(trace, start, across, locating.row_of(trace, start, row))


def explain_at(
    trace: "Trace", step: str | None, column_position: int, row_position: int
) -> Explanation:
    """The same by position, where labels may repeat."""
    start = locating.step_with_table(trace, step)
    locating.require_cell(start, column_position, row_position)
    return _explained(trace, start, column_position, row_position)


def _explained(trace: "Trace", start: "StepRecord", column: int, row: int) -> Explanation:
    walk = _Walk(trace, [Cells(start, column, np.array([row]))])
    hops = [hop for turn in walk for hop in walk.hops(*turn)]
    choosing = cache(partial(_conditions, trace, walk))
    return Explanation(
        hops[:MOST_HOPS],
        all(hop.exact for hop in hops),
        max(0, len(hops) - MOST_HOPS),
        sum(len(cells.rows) for cells in walk.sources) + len(walk.whole_inputs),
        walk.origins,
        lambda: choosing().origins(),
        lambda: choosing().sources,
    )


def _conditions(trace: "Trace", values: "_Walk") -> "_Walk":
    """All that lies behind the cells that chose, be it their values or what chose those."""
    walk = _Walk(trace, [found for cells in values.met for found in _choosers(cells)])
    for cells, _, _ in walk:
        walk.want(_choosers(cells))
    return walk


def _choosers(cells: Cells) -> Iterator[Cells]:
    for column in (cells.column, None):
        for link in cells.step.links.of(column, cells.rows, "condition"):
            yield from cells_read(cells.step, link, column, cells.rows)
    step, index = cells.step, index_level()
    if cells.column == index and step.code and is_renumbered(step):
        # A new number says nothing of its row, which is there for all that chose it earlier.
        for link in step.links.carrying:
            yield from cells_read(step, replace(link, columns={index: (index,)}), index, cells.rows)


class _Walk:
    """Follows value links. A step's turn comes after all that read it, so a cell is met once."""

    def __init__(self, trace: "Trace", starts: Sequence[Cells]) -> None:
        self.trace = trace
        self.steps = dict.fromkeys(trace.walk())
        self.wanted: dict[StepRecord, dict[int, list[Positions]]] = defaultdict(dict)
        self.depths: dict[tuple[StepRecord, int], int] = {}
        self.met: list[Cells] = []
        self.sources: list[Cells] = []
        self.places: dict[tuple[StepRecord, int], Places] = {}
        self.whole_inputs: dict[Origin, None] = {}
        self.want(starts)

    def want(self, found: Any, depth: int = 0) -> None:
        for step, column, rows in found:
            self.wanted[step].setdefault(column, []).append(rows)
            self.depths.setdefault((step, column), depth)

    def __iter__(self) -> Iterator[tuple[Cells, list[Link], Mask]]:
        """Cells with their value links, and which of the cells some link speaks of."""
        for step in reversed(self.steps):
            for column, parts in self.wanted.pop(step, {}).items():
                check_cancelled()
                rows = parts[0] if len(parts) == 1 else distinct(np.concatenate(parts))
                cells = Cells(step, column, rows)
                links, linked = self._links(cells)
                self._follow(cells, links, rows[~linked])
                yield cells, links, linked

    def origins(self) -> list[Origin]:
        listed = (
            origins_of(cells, self._places(cells), self._inside(cells.step))
            for cells in self.sources
        )
        return [*(origin for found in listed for origin in found), *self.whole_inputs]

    def _places(self, cells: Cells) -> Places:
        if (key := (cells.step, cells.column)) not in self.places:
            self.places[key] = places_of(cells)
        return self.places[key]

    def _links(self, cells: Cells) -> tuple[list[Link], Mask]:
        """In an inner trace asked by itself, none leads out."""
        step, column, rows = cells
        links, linked = [], np.zeros(len(rows), bool)
        for link in step.links.of(column, rows, "value"):
            if step.linked(link.input) in self.steps and (spoken_of := covers(link, rows)).any():
                links.append(link)
                linked |= spoken_of
        return links, linked

    def _follow(self, cells: Cells, links: Sequence[Link], unlinked: Positions) -> None:
        step, column, rows = cells
        self.met.append(cells)
        for link in links:
            if link.fault:
                raise ValueError(link.fault)
            self.want(cells_read(step, link, column, rows), self.depths[step, column] + 1)
        if not len(unlinked):
            return
        if _is_source(step):
            self.sources.append(cells._replace(rows=unlinked))
            return
        for given in step.inputs:
            inside = self._inside(given)
            for key in given.caption.partitions or [None]:
                self.whole_inputs[Origin(given.name, None, None, partition=key, inside=inside)] = (
                    None
                )

    def hops(self, cells: Cells, links: Sequence[Link], linked: Mask) -> Iterator[Hop]:
        step, unlinked = cells.step, cells.rows[~linked]
        if len(unlinked) and _is_source(step):
            found = cells._replace(rows=unlinked)
            yield self._hop(found, int(unlinked[0]), describe_origins(found, self._places(found)))
        elif len(unlinked):
            names = ", ".join(dict.fromkeys(given.name for given in step.inputs))
            said = f"made by its code from {names}; which cells it used is not known"
            yield self._hop(cells._replace(rows=unlinked), int(unlinked[0]), said, exact=False)
        if not links:
            return
        cells = cells._replace(rows=cells.rows[linked])
        changed = cells.rows[~unchanged(cells, links)]
        row = int((changed if len(changed) else cells.rows)[0])
        said = sentence_for(cells._replace(rows=np.array([row])), links) if len(changed) else ""
        if len(cells.rows) > 1:
            index = step.table.index
            span = f"{place(index[cells.rows[0]])} to {place(index[cells.rows[-1]])}"
            about = f"; at {place(index[row])}" if said else ""
            said = f"{len(cells.rows):,} cells, {span}{about}: {said or 'unchanged'}"
        exact = all(link.exact and link.rows is not None for link in links)
        yield self._hop(cells, row, said or "unchanged", exact=exact, passed_on=not len(changed))

    def _hop(
        self, cells: Cells, row: int, said: str, *, exact: bool = True, passed_on: bool = False
    ) -> Hop:
        step, column, table = cells.step, cells.column, cells.step.table
        whole_row = column < 0 and table.index.names[-1 - column] is None
        return Hop(
            step.name,
            None if whole_row else column_name(table, column),
            table.index[row],
            None if whole_row else private_copy(column_values(table, column)[row]),
            mask(said),
            exact,
            passed_on,
            self.depths[step, column],
            self._inside(step),
            len(cells.rows),
            None if column < 0 else (column, row),
            rows=cells.rows,
        )

    def _inside(self, step: "StepRecord") -> str | None:
        around = step.parent
        return None if around is None or around is self.trace.parent else self.trace.path_of(around)


def _is_source(step: "StepRecord") -> bool:
    return step.kind == "source" or not step.inputs or bool(step.report.skipped_because)
