"""What the built-in transformers share in stating their links."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.engine.links import Deferred, Link, Rows, Sentence, StatedLinks
from workbench.engine.snapshots import Snapshot
from workbench.engine.time.clock import DAY, HOUR, MINUTE, SECOND, Ints
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.wording import count, lasting

Columns = Mapping[Any, Sequence[int]]
"""For each output column's position, those of the input columns that it reads."""

COPIED = Sentence("taken from {column} at {row}", "empty: {column} at {row} is empty")

# A reordering of sums, and no more, may set two results apart.
_TWIN_TOLERANCE = 1e-9
_PERIODS = {15 * MINUTE: "quarter-hour", 30 * MINUTE: "half-hour", HOUR: "hour", DAY: "day"}


class Frames:
    """A step's input and output. Deferred links keep this, so that the frames can go to disk."""

    def __init__(self, step: StepRecord) -> None:
        self.step = step

    @classmethod
    def of(cls, before: pd.DataFrame, after: pd.DataFrame) -> Self:
        given = StepRecord("", "source", Snapshot(before))
        return cls(StepRecord("", "transform", Snapshot(after), (given,)))

    @property
    def before(self) -> pd.DataFrame:
        return self.step.linked(0).table

    @property
    def after(self) -> pd.DataFrame:
        return self.step.table

    def in_place(self) -> Link:
        """Every cell of the input goes on at its own position."""
        height, width = self.before.shape
        same: Columns = dict(enumerate(zip(range(width), strict=True)))
        return Link(0, same, Rows.same(height), carries=True)

    def appended(self, kinds: int, links: Callable[[int, range], StatedLinks]) -> StatedLinks:
        """For a step that only adds columns at the end, so many `kinds` of them in turn.

        `links` is given a kind's number and the positions of its columns.
        """
        yield self.in_place()
        added = range(self.before.shape[1], self.after.shape[1])
        for kind in range(kinds):
            yield Deferred(added[kind::kinds], partial(links, kind, added[kind::kinds]))

    def link(
        self, columns: Columns, at: Ints, reads: Rows | None, text: str = "", /, **facts: Any
    ) -> Link:
        """For the output rows `at`. `reads` and the `facts` have an item for each of those."""
        reads = reads or Rows.take(np.full(at.size, -1))
        says = Sentence(text, facts=facts) if text else None
        return Link(0, columns, reads.placed(at, len(self.after)), says=says)

    def without_a_row(self, columns: Columns, at: Ints, times: Callable[[], pd.Index]) -> Deferred:
        """For the output rows `at`, which would have read the input's rows at these times."""
        said = "empty: no row at {time}"
        return Deferred(
            list(columns), lambda: [self.link(columns, at, None, said, time=times())], at
        )


def agree(ours: pd.DataFrame, theirs: pd.DataFrame) -> bool:
    if not (ours.columns.equals(theirs.columns) and ours.index.equals(theirs.index)):
        return False
    return all(
        a.array.equals(b.array)
        or (
            {a.dtype.kind, b.dtype.kind} <= set("fi")
            and np.allclose(a, b, rtol=_TWIN_TOLERANCE, atol=0, equal_nan=True)
        )
        for (_, a), (_, b) in zip(ours.items(), theirs.items(), strict=True)
    )


def words(say: Callable[..., str], *numbers: NDArray[Any]) -> NDArray[np.object_]:
    """`say` of each row's numbers. It is called once for each distinct set of them."""
    codes = np.zeros(len(numbers[0]), np.int64)
    for part in numbers:
        own, distinct = pd.factorize(part)
        codes = pd.factorize(codes * len(distinct) + own)[0]
    example = np.empty(codes.max(initial=-1) + 1, np.intp)
    example[codes] = np.arange(codes.size)
    sets = zip(*(part[example].tolist() for part in numbers), strict=True)
    return np.array([say(*each) for each in sets], object)[codes]


def say_periods(number: int, length: int) -> str:
    """`4 quarter-hours`, or `12 values of 5 minutes`."""
    if length in _PERIODS:
        return count(number, _PERIODS[length])
    return count(number, "value") + (f" of {lasting(length)}" if length >= SECOND else "")
