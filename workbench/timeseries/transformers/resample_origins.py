"""The cells behind each bin of a resampled column."""

import numpy as np
import pandas as pd

from workbench.engine.cell_origins import CellOrigins
from workbench.engine.wording import count, lasting
from workbench.timeseries.clock import Clock, Ints
from workbench.timeseries.transformers.feeds import Aggregate
from workbench.timeseries.transformers.grid import Grid
from workbench.timeseries.transformers.origins import (
    cells_at,
    say_instant,
    say_periods,
    say_value,
    unchanged,
)
from workbench.timeseries.transformers.periods import WINDOW


class BinOrigins:
    """A column's own grid has the frame's bins, less any after its last value runs out."""

    def __init__(
        self, column: pd.Series, clock: Clock, freq: str, how: Aggregate, *, fill: bool
    ) -> None:
        self._name, self._how = column.name, how
        self._order = np.argsort(clock.instants, kind="stable")
        if not clock.index.is_monotonic_increasing:
            column, clock = column.iloc[self._order], Clock(clock.index[self._order])
        grid = Grid(clock, freq, [column])
        self._clock, self._edges, self._pattern = clock, grid.bins.edges, grid.patterns[0]
        self._feeds = grid.feeds(self._pattern, fill=fill)
        self._values = column.array

    def of(self, row: int) -> CellOrigins:
        feeds, how = self._feeds, self._how
        if (pieces := feeds.pieces_of(row)) is None:
            return self._empty(row)
        rows, lengths, shares = feeds.rows[pieces], feeds.lengths[pieces], feeds.shares[pieces]
        if rows.size == 1 and shares[0] == 1:
            return unchanged(self._name, self._order[rows[0]])
        if rows.size == 1:
            value = f"{say_value(self._values[rows[0]])} at {self._time(rows[0])}"
            sentence = f"{shares[0]:.4g} of" if how == "sum" else "repeats"
            sentence += f" the {value}, whose period covers this one"
        elif (shares < 1).any() or (lengths != lengths[0]).any():
            by_time = ", weighted by their time in this period" if how in ("mean", "median") else ""
            split = ", each for its share in this period" if how == "sum" else ""
            sentence = f"{how} of {count(rows.size, 'value')}{by_time}{split}"
        else:
            sentence = f"{how} of {say_periods(rows.size, int(lengths[0]))}"
        rows = {"first": rows[:1], "last": rows[-1:]}.get(how, rows)
        return CellOrigins(sentence, cells_at(self._name, self._order[rows]))

    def rows_around(self, row: int) -> Ints:
        """A bin's rows, and those from which the periods of its values are judged."""
        instants, held = self._clock.instants, self._pattern.rows
        edges = self._edges.take([row, row + 1], mode="clip")
        low, high = held.searchsorted(instants.searchsorted(edges))
        first = held[low - WINDOW - 1] if low > WINDOW else 0
        end = held[high + WINDOW] + 1 if high + WINDOW < held.size else instants.size
        return self._order[first:end]

    def _empty(self, row: int) -> CellOrigins:
        instants, held, ends = self._clock.instants, self._pattern.rows, self._pattern.ends
        if row + 1 >= self._edges.size:
            return CellOrigins(f"empty: no value of {self._name} lasts this long", [])
        start, end = self._edges[row : row + 2].tolist()
        touching = slice(ends.searchsorted(start, "right"), instants[held].searchsorted(end))
        rows, ends = held[touching], ends[touching]
        covered = int((ends.clip(max=end) - instants[rows].clip(min=start)).sum())
        if covered == end - start:
            repeats = f"the value at {self._time(rows[0])} is not repeated"
            return CellOrigins(f"empty: with fill='none', {repeats}", [])

        # A row before the bin stands for it where none starts it.
        first = max(int(instants.searchsorted(start, "right")) - 1, 0)
        holes = np.setdiff1d(np.arange(first, instants.searchsorted(end)), held)
        # An empty row within a coarser value's period is no loss.
        latest = instants[rows].searchsorted(instants[holes], "right")
        holes = holes[(latest == 0) | (instants[holes] >= np.append(start, ends)[latest])]
        cells = cells_at(self._name, self._order[holes])
        period = f"the {lasting(end - start)} from {say_instant(self._clock, start)}"
        if covered:
            return CellOrigins(f"empty: values cover only {lasting(covered)} of {period}", cells)
        return CellOrigins(f"empty: no value in {period}", cells)

    def _time(self, row: int) -> str:
        return say_instant(self._clock, self._clock.instants[row])
