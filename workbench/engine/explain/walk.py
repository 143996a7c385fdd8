"""The walk from a cell back to its origins, one step at a time."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from time import monotonic
from typing import Any

import pandas as pd

from workbench.engine.accounts import Account, FromTrace, Read
from workbench.engine.explain import locating, probing
from workbench.engine.explain.declared import declared_account
from workbench.engine.explain.explanation import Explanation, Hop, Origin, place
from workbench.engine.explain.locating import CellLookupError
from workbench.engine.explain.origins import describe_origins, origins_of
from workbench.engine.sharing import private_copy
from workbench.engine.steps import TracedStep
from workbench.engine.trace import Trace
from workbench.engine.wording import count
from workbench.io.secrets import mask

MOST_HOPS = 200
MOST_CELLS = 500_000
"""Followed at one step. Ten years of one column's quarter-hours are 351,000."""


def explain(trace: Trace, column: Hashable, row: Any, step: str | None = None) -> Explanation:
    """Why the cell with these labels holds its value, in the result or at `step`."""
    start, frame = _start(trace, step)
    naive = getattr(frame.index, "tz", None) is None
    zone = start.timezone if naive else trace.plan.timezone
    across = locating.column_position(frame, column, start.name)
    down = locating.row_position(frame.index, row, start.name, zone)
    return _Walk(trace, start, frame).back_from(across, down)


def explain_at(
    trace: Trace, step: str | None, column_position: int, row_position: int
) -> Explanation:
    """The same by position, where labels may repeat."""
    start, frame = _start(trace, step)
    height, width = frame.shape
    if not (0 <= column_position < width and 0 <= row_position < height):
        raise CellLookupError(
            f"{start.name} has {count(height, 'row')} and {count(width, 'column')}, so no cell at "
            f"row {row_position}, column {column_position}. Positions count from 0."
        )
    return _Walk(trace, start, frame).back_from(column_position, row_position)


def _start(trace: Trace, step: str | None) -> tuple[TracedStep, pd.DataFrame]:
    name = trace.plan.result if step is None else step
    if name is None:
        raise CellLookupError("This pipeline has no single result. Name a step with `step=`.")
    start = trace[name].shown_step
    if (frame := start.frame) is None:
        raise CellLookupError(
            f"{start.name} has no frame ({start.outcome()}). Name an earlier step with `step=`."
        )
    return start, frame


def _newest_first(trace: Trace, inside: str | None) -> Iterator[tuple[TracedStep, str | None]]:
    for step in reversed(trace.steps):
        yield step, inside
        if step.report.inner_trace is not None:
            yield from _newest_first(step.report.inner_trace, step.name)


class _Walk:
    """A step's turn comes after all that read it, so each cell is met once."""

    def __init__(self, trace: Trace, start: TracedStep, frame: pd.DataFrame) -> None:
        self.trace, self.start = trace, start
        self.frames = {start: frame}
        self.wanted: dict[TracedStep, dict[int | None, set[int]]] = defaultdict(dict)
        self.depths: dict[tuple[TracedStep, int | None], int] = {}
        self.hops: list[Hop] = []
        self.origins: list[Origin] = []

    def back_from(self, column: int, row: int) -> Explanation:
        self.wanted[self.start][column] = {row}
        self.depths[self.start, column] = 0
        for step, inside in _newest_first(self.trace, None):
            if step in self.wanted:
                self._visit(step, inside)
                # A frame that was made again must not outlive its turn.
                del self.frames[step]
        exact = all(hop.exact for hop in self.hops)
        more = max(0, len(self.hops) - MOST_HOPS)
        return Explanation(self.hops[:MOST_HOPS], self.origins, exact, more)

    def _frame(self, step: TracedStep) -> pd.DataFrame:
        if step not in self.frames:
            frame = step.frame
            self.frames[step] = pd.DataFrame() if frame is None else frame
        return self.frames[step]

    def _visit(self, step: TracedStep, inside: str | None) -> None:
        frame, deadline = self._frame(step), monotonic() + probing.PROBE_SECONDS
        room = MOST_CELLS
        for column, wanted in self.wanted.pop(step).items():
            rows, depth = sorted(wanted), self.depths[step, column]
            room -= len(rows)
            if room < 0:
                account = Account(f"not followed past {MOST_CELLS:,} cells a step", exact=False)
            elif given := self._account(step, column, rows, deadline):
                account = given
                if len(rows) > 1:
                    account = replace(given, sentence=_of_several(given, frame.index, rows))
            else:
                found = origins_of(step, frame, column, rows, inside)
                self.origins += found
                account = Account(describe_origins(found))
            row = rows[0] if account.about is None else account.about
            self.hops.append(
                Hop(
                    step.name,
                    None if column is None else frame.columns[column],
                    frame.index[row],
                    None if column is None else private_copy(frame.iat[row, column]),
                    mask(account.sentence),
                    account.exact,
                    account.passed_on,
                    depth,
                    inside,
                    len(rows),
                    None if column is None else (column, row),
                )
            )
            for source, origin, positions in account.cells:
                self.wanted[source].setdefault(origin, set()).update(positions)
                self.depths.setdefault((source, origin), depth + 1)
            for read in account.read:
                self._stop_at(read, depth + 1, inside)

    def _account(
        self, step: TracedStep, column: int | None, rows: Sequence[int], deadline: float
    ) -> Account | None:
        hook = step.definition.cell_origins
        if column is not None and isinstance(hook, FromTrace):
            return hook.account(step, column, rows)
        if column is None or not step.inputs:
            return None
        cells = step, [self._frame(given) for given in step.inputs], self._frame(step), column, rows
        return declared_account(*cells) or probing.probed_account(*cells, deadline)

    def _stop_at(self, read: Read, depth: int, inside: str | None) -> None:
        name, keys = read.step.name, read.partitions
        said = "all of it" if not keys else f"partition {keys[0]}"
        if len(keys) > 1:
            said = f"{len(keys):,} partitions, {keys[0]} to {keys[-1]}"
        self.hops.append(Hop(name, None, None, None, said, False, False, depth, inside, 0))
        parts = [Origin(name, None, None, partition=key) for key in keys]
        self.origins += parts or [Origin(name, None, None)]


def _of_several(account: Account, index: pd.Index, rows: Sequence[int]) -> str:
    cells = f"{len(rows):,} cells, {place(index[rows[0]])} to {place(index[rows[-1]])}"
    if account.about is None or account.passed_on:
        return f"{cells}: {account.sentence}"
    return f"{cells}; at {place(index[account.about])}: {account.sentence}"
