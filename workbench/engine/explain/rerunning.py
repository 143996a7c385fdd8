"""Running an opaque step again with some input cells changed, to see whether a cell moves."""

import random
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from time import monotonic
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.attempt import Call, attempt
from workbench.engine.cancel import CancelToken
from workbench.engine.capture import capturing
from workbench.engine.cells import compare_cells
from workbench.engine.context import StepContext, check_cancelled
from workbench.engine.explain.changes import WAYS, changed
from workbench.engine.explain.effects import without_effects
from workbench.engine.rows import match_labels
from workbench.engine.steps import TracedStep


class Block(NamedTuple):
    columns: Sequence[int]
    rows: range


class OutOfTimeError(Exception):
    pass


def run_quietly(step: str, start: Callable[[], Any]) -> tuple[Any, list[str]]:
    """The value, or `None` if it raised; and the writes and connections that were stopped."""
    quiet = StepContext(step, lambda event: None, CancelToken(), recording=True, keeps_print=True)
    # Every run draws the same numbers, and the user's own next draw is not disturbed.
    python_state, numpy_state = random.getstate(), np.random.get_state()
    try:
        with capturing(), without_effects() as stopped:
            return attempt(Call(start, lambda value: value), quiet).value, stopped
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)


class Rerun:
    """One step with one input, and the cells of its output that are being watched."""

    def __init__(
        self,
        step: TracedStep,
        given: pd.DataFrame,
        output: pd.DataFrame,
        watched: tuple[int, Sequence[int]],
        deadline: float,
    ) -> None:
        self.step, self.given, self.output, self.deadline = step, given, output, deadline
        self.column, self.rows = watched[0], list(watched[1])
        self.traced = output.iloc[self.rows, self.column]
        self.ways, self.has_effects = list(WAYS), False
        self.kept: Sequence[int] | None = None
        self.baseline = self.run(given)

    @contextmanager
    def cut_to(self, columns: Sequence[int] | None) -> Iterator[None]:
        """Runs get only these columns, which is far quicker, if they give the same cells."""
        self.kept = columns
        if columns and ((cells := self.run(self.given)) is None or self.differs(cells)):
            self.kept = None
        try:
            yield
        finally:
            self.kept = None

    def run(self, frame: pd.DataFrame) -> pd.Series | None:
        """The watched cells; `None` if the step raised, or no longer gives them."""
        frame = frame if self.kept is None else frame.iloc[:, list(self.kept)]
        start = self.step.snapshots.call(self.step.definition, [frame]).start
        made, stopped = run_quietly(self.step.name, start)
        self.has_effects |= bool(stopped)
        if not isinstance(made, pd.DataFrame):
            return None
        column = match_labels(made.columns, self.output.columns)[self.column]
        rows: Any = self.rows
        if not made.index.equals(self.output.index):
            rows = match_labels(made.index, self.output.index)[self.rows]
        return None if column < 0 or min(rows) < 0 else made.iloc[rows, column]

    def moves(self, *blocks: Block) -> bool | None:
        """Whether changing these cells moves a watched one; `None` if every change was refused."""
        ran = False
        for way in self.ways:
            check_cancelled()
            frame = self.given.copy(deep=False)
            for columns, rows in blocks:
                for column in columns if rows else ():
                    self._check_time()
                    frame.isetitem(column, changed(frame.iloc[:, column], rows, way, column))
            if (cells := self.run(frame)) is not None:
                if self.differs(cells):
                    self.ways = [way, *(other for other in self.ways if other != way)]
                    return True
                ran = ran or way != "empty"
        return False if ran else None

    def differs(self, cells: pd.Series) -> bool:
        before = self.baseline
        if before is None:
            return True
        if before.dtype.kind == cells.dtype.kind == "f":
            # A running sum keeps a trace of rounding from values that have left its window.
            old, new = (side.to_numpy(float, na_value=np.nan) for side in (before, cells))
            return not np.allclose(old, new, rtol=1e-9, atol=self._noise(), equal_nan=True)
        return bool(compare_cells(before, cells).any())

    def _noise(self) -> float:
        column = self.output.iloc[:, self.column].to_numpy(float, na_value=np.nan)
        sizes = np.abs(column[np.isfinite(column)])
        return 1e-7 * float(np.median(sizes)) if len(sizes) else 0.0

    def _check_time(self) -> None:
        if monotonic() > self.deadline:
            raise OutOfTimeError
