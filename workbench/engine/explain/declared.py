"""Asking a step's `cell_origins` about the cells of one column."""

from collections import defaultdict
from collections.abc import Hashable, Sequence

import pandas as pd

from workbench.engine.accounts import Account, Cells
from workbench.engine.cell_origins import CellOrigins, InputCell
from workbench.engine.cells import same_memory
from workbench.engine.context import check_cancelled
from workbench.engine.steps import TracedStep


def declared_account(
    step: TracedStep,
    inputs: Sequence[pd.DataFrame],
    output: pd.DataFrame,
    column: int,
    rows: Sequence[int],
) -> Account | None:
    """`None` unless the step accounts for every one of the cells."""
    hook, name = step.definition.cell_origins, output.columns[column]
    if hook is None or not _named_once(output, name):
        return None
    said: dict[int, CellOrigins] = {}
    for row in rows:
        check_cancelled()
        if (one := hook(inputs, output, name, row)) is None:
            return None
        said[row] = one
        if len(said) == 1 < len(rows) and _shares_column(step, inputs, output[name], row, one):
            source = one.cells[0].input
            cells = [Cells(step.inputs[source], inputs[source].columns.get_loc(name), rows)]
            return Account(one.sentence, cells, one.exact, one.passed_on, row)
    wanted: dict[tuple[int, Hashable], set[int]] = defaultdict(set)
    for cell in (InputCell(*cell) for one in said.values() for cell in one.cells):
        wanted[cell.input, cell.column].add(int(cell.row))
    cells = []
    for (source, origin), positions in wanted.items():
        frame = inputs[source]
        if origin not in frame.columns or min(positions) < 0 or max(positions) >= len(frame):
            raise ValueError(
                f"The `cell_origins` of {step.name} names a cell of {origin!r} that its input "
                f"lacks. Give a column of the input, and a row's position below {len(frame):,}."
            )
        if not _named_once(frame, origin):
            return None
        cells.append(Cells(step.inputs[source], frame.columns.get_loc(origin), sorted(positions)))
    about = next((row for row, one in said.items() if not one.passed_on), rows[0])
    exact = all(one.exact for one in said.values())
    return Account(said[about].sentence, cells, exact, said[about].passed_on, about)


def _named_once(frame: pd.DataFrame, name: Hashable) -> bool:
    return isinstance(frame.columns.get_loc(name), int)


def _shares_column(
    step: TracedStep, inputs: Sequence[pd.DataFrame], made: pd.Series, row: int, said: CellOrigins
) -> bool:
    """A built-in that hands on a column's very memory did the same to every cell in it."""
    if step.definition.user_code or [cell[:2] for cell in said.cells] != [(made.name, row)]:
        return False
    given = inputs[said.cells[0].input]
    return _named_once(given, made.name) and same_memory(given[made.name], made)
