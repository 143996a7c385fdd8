"""The likely inputs of cells that a step gives no account of."""

from collections import deque
from collections.abc import Sequence
from time import monotonic

import numpy as np
import pandas as pd

from workbench.engine.accounts import Account, Cells
from workbench.engine.cells import compare_cells
from workbench.engine.columns import list_names
from workbench.engine.explain.explanation import place, shown
from workbench.engine.explain.rerunning import Block, OutOfTimeError, Rerun
from workbench.engine.rows import match_rows
from workbench.engine.steps import TracedStep
from workbench.engine.wording import count

PROBE_SECONDS = 3.0
"""For each opaque step. A run that has begun is never cut short."""

_SAMPLES = 6
_WIDE = 30
_METHOD = "found by changing the step's input and running it again"


def probed_account(
    step: TracedStep,
    inputs: Sequence[pd.DataFrame],
    output: pd.DataFrame,
    column: int,
    rows: Sequence[int],
    deadline: float,
) -> Account:
    namesakes = _namesakes(step, inputs, output, column, rows)

    def assumed(reason: str) -> Account:
        guess = "assumed to come from the same cell" if namesakes else "its inputs are unknown"
        return Account(f"{reason}, so {guess}", namesakes, exact=False)

    if not _safe_to_run(step):
        return assumed("the step gives no account and is not run again")
    out_of_time = f"the {PROBE_SECONDS:g} s for running the step again ran out"
    if monotonic() > deadline:
        return assumed(out_of_time)
    rerun = Rerun(step, inputs[0], output, (column, rows), deadline)
    if rerun.has_effects:
        return assumed("the step writes or connects and is not run again")
    again = rerun.run(inputs[0])
    if again is None or rerun.differs(again):
        return assumed("the step does not give the same value twice")
    search = _Search(rerun)
    try:
        search.run(namesakes)
    except OutOfTimeError:
        if not (search.found or search.open):
            return assumed(out_of_time)
        doubt = "fewer cells may matter, or others" if search.open else "other columns may matter"
        search.notes.append(f"{out_of_time}, so {doubt}")
    finally:
        # A step that keeps what it last saw, such as a fitted mean, must be left with real data.
        rerun.run(inputs[0])
    if rerun.differs(rerun.traced):
        search.notes.append("it now gives another value, so chance or something outside matters")
    cells = search.cells()
    if cells == namesakes and cells:
        before = inputs[0].iloc[list(cells[0].rows), cells[0].column]
        if len(before) == len(rows) and not compare_cells(before, rerun.traced).any():
            said = "; ".join([f"left as it was; {_METHOD}", *search.notes])
            return Account(said, cells, exact=False, passed_on=True)
    return Account("; ".join([_named(cells, inputs[0]), _METHOD, *search.notes]), cells, False)


def _safe_to_run(step: TracedStep) -> bool:
    """A join may write a cache file, and a built-in that is never reused may fetch."""
    plain = step.definition.user_code or step.definition.reuse_key is not None
    return step.kind == "transform" and plain and len(step.inputs) == 1


def _namesakes(
    step: TracedStep,
    inputs: Sequence[pd.DataFrame],
    output: pd.DataFrame,
    column: int,
    rows: Sequence[int],
) -> list[Cells]:
    """The input cells with the same column name and row label."""
    found = []
    for source, frame in zip(step.inputs, inputs, strict=True):
        matched = match_rows(frame.index, output.index, (source.timezone, step.timezone))
        held = list(rows) if matched is None else sorted(int(matched[row]) for row in rows)
        if held := [row for row in held if row >= 0]:
            names = enumerate(frame.columns.tolist())
            found += [Cells(source, n, held) for n, name in names if name == output.columns[column]]
    return found


class _Search:
    def __init__(self, rerun: Rerun) -> None:
        self.rerun, self.every_row = rerun, range(len(rerun.given))
        self.found: list[Block] = []
        self.open: deque[Block] = deque()
        """Known to matter, and not yet narrowed down."""
        self.notes: list[str] = []

    def run(self, namesakes: Sequence[Cells]) -> None:
        own = [cells.column for cells in namesakes if cells.column is not None]
        others = [n for n in range(self.rerun.given.shape[1]) if n not in own]
        # Most cells come from their own column, so that is settled before time can run out.
        if own:
            with self.rerun.cut_to(own if len(others) > _WIDE else None):
                self._find_columns(own)
                self._find_rows()
        if others:
            self._find_columns(others)
            self._find_rows()

    def _find_rows(self) -> None:
        labels = self.rerun.given.index, self.rerun.output.index
        zones = self.rerun.step.inputs[0].timezone, self.rerun.step.timezone
        matched = match_rows(*labels, zones)
        beside = self.rerun.rows if matched is None else matched[self.rerun.rows]
        near = range(max(int(min(beside)), 0), int(max(beside)) + 1)
        for position, block in enumerate(list(self.open)):
            outside = range(near.start), range(near.stop, len(self.every_row))
            if near and self.rerun.moves(*(Block(block.columns, r) for r in outside)) is False:
                self.open[position] = Block(block.columns, near)
        while self.open:
            self._narrow(self.open[0])
            self.open.popleft()

    def _find_columns(self, columns: Sequence[int]) -> bool:
        moved = self.rerun.moves(Block(columns, self.every_row))
        if moved is False:
            return False
        if len(columns) > 1:
            middle = len(columns) // 2
            if any([self._find_columns(columns[:middle]), self._find_columns(columns[middle:])]):
                return True
        elif moved is None:
            name = self.rerun.given.columns[columns[0]]
            self.notes.append(f"it refused every change to {name!r}, which may matter too")
        if moved:
            # Several are left where they only matter together, as in a product of two zeros.
            self.open.append(Block(columns, self.every_row))
        return bool(moved)

    def _narrow(self, block: Block) -> None:
        columns, rows = block
        middle = len(rows) // 2
        halves = [Block(columns, rows[:middle]), Block(columns, rows[middle:])] if middle else []
        moving = [half for half in halves if self.rerun.moves(half) is not False]
        if not moving or (len(moving) == 2 and self._is_dense(block)):
            self.found.append(block)
        else:
            self.open.extend(moving)

    def _is_dense(self, block: Block) -> bool:
        """If both ends and a few rows between matter, all are taken to."""
        columns, rows = block
        if len(rows) <= 4 * _SAMPLES:
            return False
        between = np.random.default_rng(0).integers(rows.start, rows.stop, _SAMPLES)
        tried = (rows[0], rows[-1], *between)
        return all(self.rerun.moves(Block(columns, range(row, row + 1))) for row in tried)

    def cells(self) -> list[Cells]:
        rows: dict[int, set[int]] = {}
        for block in (*self.found, *self.open):
            for column in block.columns:
                rows.setdefault(column, set()).update(block.rows)
        source = self.rerun.step.inputs[0]
        return [Cells(source, column, sorted(rows[column])) for column in sorted(rows)]


def _named(cells: Sequence[Cells], given: pd.DataFrame) -> str:
    if not cells:
        return "no input cell was seen to matter"
    total = sum(len(each.rows) for each in cells)
    if total > 3:
        names = [given.columns[each.column] for each in cells]
        return f"depends on {count(total, 'cell')} of {list_names(names)}"
    return "depends on " + " and ".join(
        f"{given.columns[column]} = {shown(given.iloc[row, column])} at {place(given.index[row])}"
        for _, column, rows in cells
        for row in rows
    )
