"""Finding stretches of consecutive rows, and naming them by the index's labels."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import Ints
from workbench.engine.time.spacing import commonest_spacing
from workbench.engine.wording import count, lasting


class Rows:
    """A frame's rows in time order, if it has times. Stretches are positions in that order."""

    def __init__(self, index: pd.Index) -> None:
        unsorted = isinstance(index, pd.DatetimeIndex) and not index.is_monotonic_increasing
        self.order = index.argsort(kind="stable") if unsorted else slice(None)
        self.index = index[self.order]

    @cached_property
    def step(self) -> pd.Timedelta | None:
        if not isinstance(self.index, pd.DatetimeIndex):
            return None
        ticks = commonest_spacing(self.index.dropna().asi8)
        return pd.Timedelta(ticks, self.index.unit) if ticks else None

    def labels(self, starts: Ints, stops: Ints) -> dict[str, Any]:
        last = self.index[stops - 1]
        following = self.index[stops.clip(max=len(self.index) - 1)]
        if self.step is not None:
            # The next row ends a stretch unless rows are absent there. It may be an hour late,
            # since a day can have 25.
            slack = pd.Timedelta(hours=1 if self.step >= pd.Timedelta(days=1) else 0)
            adjoins = (following > last) & (following - last <= self.step + slack)
            end = following.where(adjoins, last + self.step)
        elif self.index.dtype.kind in "iu":
            end = following.where(stops < len(self.index), last + 1)
        else:
            end = following.to_flat_index().where(stops < len(self.index))
        return {"start": self.index[starts], "end": end}

    def place(self, start: int, stop: int) -> dict[str, Any]:
        labels = self.labels(np.array([start]), np.array([stop]))
        return {side: None if pd.isna(found[0]) else found[0] for side, found in labels.items()}

    def length(self, start: int, stop: int) -> str:
        if self.step is None:
            return count(stop - start, "row")
        return lasting(int(stop - start) * self.step.value)


def equal_runs(values: Floats) -> tuple[Ints, Ints]:
    """The start and stop of each run of equal values. Every NaN is a run by itself."""
    edges = np.concatenate([[0], np.flatnonzero(values[1:] != values[:-1]) + 1, [len(values)]])
    return edges[:-1], edges[1:]
