"""The `column_origins` and `cell_origins` of a user's transformer, as links."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from workbench.engine.cell_origins import CellOrigins, InputCell
from workbench.engine.cells import identical
from workbench.engine.context import check_cancelled
from workbench.engine.links.link import Deferred, Link, Sentence, positions_of
from workbench.engine.links.rows import Rows
from workbench.engine.matching import match_tables

if TYPE_CHECKING:
    from workbench.engine.step_record import StepRecord

CellHook = Callable[[Hashable, int], CellOrigins | None]
"""Given a column's name and a row's position in the step's table."""

ColumnOrigins = Mapping[Hashable, Sequence[Hashable] | None]
Otherwise = Callable[[int], Sequence[Link]]


def hook_links(
    step: "StepRecord", cells: CellHook | None, columns: ColumnOrigins | None, otherwise: Otherwise
) -> Iterator[Link | Deferred]:
    """For a step with one input. `otherwise` has the links of a column that no hook speaks of."""
    given = step.inputs[0]
    rows = match_tables(given.table, step.table, (), (given.timezone, step.timezone))
    if rows is not None:
        yield Link(0, {}, rows, exact=rows.is_same, carries=True)
    for position in range(step.table.shape[1]):
        yield Deferred([position], partial(_of_column, step, position, cells, columns, otherwise))


def _of_column(
    step: "StepRecord",
    column: int,
    cells: CellHook | None,
    columns: ColumnOrigins | None,
    otherwise: Otherwise,
) -> Sequence[Link]:
    name, earlier = step.table.columns[column], positions_of(step.inputs[0].table)
    if cells and (stated := _cell_by_cell(step, column, cells, earlier)) is not None:
        return stated
    read = (columns or {}).get(name)
    if (found := otherwise(column)) or read is None or any(old not in earlier for old in read):
        return found
    return [Link(0, {column: [earlier[old] for old in read]}, None)]


def _cell_by_cell(
    step: "StepRecord", column: int, hook: CellHook, earlier: Mapping[Hashable, int]
) -> list[Link] | None:
    before, after = step.inputs[0].table, step.table
    name, height = after.columns[column], len(after)
    if not height or (first := hook(name, 0)) is None:
        return None
    untouched = name in earlier and identical(before.iloc[:, earlier[name]], after.iloc[:, column])
    if untouched and first.passed_on:
        return [Link(0, {column: (earlier[name],)}, Rows.same(height), exact=first.exact)]
    said: dict[int, str] = {}
    pairs: dict[tuple[int, bool], list[tuple[int, int]]] = defaultdict(list)
    for row in range(height):
        check_cancelled()
        if (one := hook(name, row)) is None:
            continue
        if not one.passed_on:
            said[row] = one.sentence
        for cell in (InputCell(*cell) for cell in one.cells):
            if cell.column not in earlier or not 0 <= cell.row < len(before):
                raise ValueError(
                    f"The `cell_origins` of {step.name} names a cell of {cell.column!r} that its "
                    f"input lacks. Give a column of the input, and a row's position below "
                    f"{len(before):,}."
                )
            pairs[earlier[cell.column], one.exact].append((row, cell.row))
    words = Rows.take(np.full(len(said), -1)).placed(list(said), height)
    says = Sentence("{said}", facts={"said": np.array(list(said.values()), object)})
    return [
        Link(0, {column: ()}, words, says=says),
        *(
            Link(0, {column: (old,)}, Rows.pairs(*np.array(found).T, height), exact=exact)
            for (old, exact), found in pairs.items()
        ),
    ]
