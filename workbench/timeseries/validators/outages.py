"""Measuring which of a column's expected stamps have no value."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Mask
from workbench.engine.time.clock import DAY, HOUR, Clock, Ints, ZoneLike, to_wall
from workbench.engine.time.gaps import true_runs
from workbench.engine.time.spacing import step_within
from workbench.engine.time.time_step import TimeStep
from workbench.timeseries.validators.grid import Grid, fit_grid

Bounds = tuple[int | None, int | None]
"""Instants, the second excluded. `None` leaves that side to the column's own values."""

_NONE: Ints = np.empty(0, np.int64)


@dataclass(frozen=True, eq=False)
class Measurement:
    """One pattern of values against its grid. Columns that share the pattern share this."""

    grid: Grid
    has_values: bool
    range_is_empty: bool = False
    start: int = 0
    end: int = 0
    expected: int = 0
    first_valid: int | None = None
    last_valid: int | None = None
    off_grid: int = 0
    first_off_grid: int | None = None
    gaps: Ints = field(default_factory=lambda: np.empty((0, 2), np.int64))
    """One row per outage: its first slot, and the slot after its last."""

    @cached_property
    def gap_lengths(self) -> Ints:
        return self.gaps[:, 1] - self.gaps[:, 0]

    @cached_property
    def missing(self) -> int:
        return int(self.gap_lengths.sum())

    @cached_property
    def longest(self) -> int:
        return int(self.gap_lengths.max(initial=0))

    @cached_property
    def longest_gap(self) -> tuple[int | None, ...]:
        """The instants of its first stamp, of its last, and of the stamp after it."""
        if not self.missing:
            return None, None, None
        first, after = self.gaps[self.gap_lengths.argmax()]
        return tuple(self.grid.instants(np.array([first, after - 1, after])).tolist())

    @property
    def coverage(self) -> float:
        return (self.expected - self.missing) / self.expected if self.expected else 0.0


class Timeline:
    """An index's distinct stamps in order, against which any of its columns can be measured."""

    def __init__(self, clock: Clock, market_zone: str | None, run_length: int = 0) -> None:
        self._extent = run_length
        self.clock = clock
        self.market_zone = market_zone if clock.zone is not None else None
        self._in_order = bool((np.diff(clock.instants) > 0).all())
        self.stamps = self._distinct(clock.instants)
        grid = self._fit(self.stamps, None)
        self.step = grid.step if grid else None
        if self.step and not run_length:
            self._extent = int(self.stamps[-1] - self.stamps[0]) + self.step.length
        self._tick = pd.Timedelta(1, clock.index.unit).value

    def label(self, instant: int | None) -> Any:
        if instant is None:
            return None
        stamp = pd.Timestamp(instant, tz=self.clock.zone)
        return stamp if instant % self._tick else stamp.as_unit(self.clock.index.unit)

    def measure(
        self, has_value: Mask, step: TimeStep | None, period: TimeStep | None, bounds: Bounds
    ) -> Measurement | None:
        """`step` is demanded; `period` is what the source declared. `None` if no step is known."""
        if not period and (own := self._rows_as_grid(has_value, step)):
            # At the cost of the gaps alone, since no stamp needs locating.
            return _measure(own, *true_runs(has_value[has_value.argmax() :]), _NONE, bounds)
        stamps = self._distinct(self.clock.instants[has_value])
        grid = self._fit(stamps, step) if stamps.size else None
        # After resampling, a declared day or year is spread over finer rows and no longer holds.
        if period and not step and (grid is None or grid.step.length >= 0.9 * period.length):
            step, grid = period, None
        if grid is None:
            grid = self._fit(stamps if stamps.size else self.stamps[:1], step or self.step)
        if grid is None:
            return None
        if not stamps.size and None in bounds:
            return Measurement(grid, has_values=False)
        slots, on_grid = grid.locate(stamps)
        slots = slots[on_grid]
        apart = np.flatnonzero(np.diff(slots) > 1)
        opens, lasts = np.append(slots[:1], slots[apart + 1]), np.append(slots[apart], slots[-1:])
        return _measure(grid, opens, lasts + 1, stamps[~on_grid], bounds)

    def _rows_as_grid(self, has_value: Mask, step: TimeStep | None) -> Grid | None:
        """The column's grid, if its slots are just the rows, as they are in most frames."""
        spacing, step = self.clock.even_spacing, step or self.step
        if not (spacing and step and spacing == step.length < DAY):
            return None
        neighbours = np.count_nonzero(has_value[1:] & has_value[:-1])
        if 2 * neighbours <= np.count_nonzero(has_value):
            return None
        return Grid(step, int(self.stamps[has_value.argmax()]))

    def _distinct(self, instants: Ints) -> Ints:
        return instants if self._in_order else np.unique(instants)

    def _fit(self, stamps: Ints, step: TimeStep | None) -> Grid | None:
        zones: list[ZoneLike] = [self.clock.zone]
        if self.market_zone and self.market_zone != str(self.clock.zone):
            # Sources deliver the market's days on a UTC index.
            at_midnight = to_wall(stamps[:1], self.market_zone)[0] % DAY < HOUR
            zones.insert(0 if at_midnight else 1, self.market_zone)
        if step is None and (finer := step_within(stamps, self._extent)):
            step = TimeStep.of(finer)
        return fit_grid(stamps, step, zones)


def _measure(grid: Grid, opens: Ints, closes: Ints, strays: Ints, bounds: Bounds) -> Measurement:
    """Runs of values fill the slots from `opens` up to `closes`. `strays` are off the grid."""
    (start, end), has_values = bounds, bool(opens.size)
    end = grid.instant(closes[-1]) if end is None else end
    first = 0 if start is None else grid.first_slot_from(start)
    if (stop := grid.first_slot_from(end)) <= first:
        return Measurement(grid, has_values, range_is_empty=True)
    start, inside = grid.instant(first), (closes > first) & (opens < stop)
    opens, closes = opens[inside].clip(first), closes[inside].clip(max=stop)
    strays = strays[slice(*strays.searchsorted([start, end]))]
    gaps = np.column_stack([np.append(first, closes), np.append(opens, stop)])
    gaps = gaps[gaps[:, 0] < gaps[:, 1]]
    skipped = (gaps[:, 1] - gaps[:, 0] == 1) & grid.is_skipped(gaps[:, 0])
    return Measurement(
        grid,
        has_values,
        start=start,
        end=end,
        expected=stop - first - int(skipped.sum()),
        first_valid=grid.instant(opens[0]) if opens.size else None,
        last_valid=grid.instant(closes[-1] - 1) if opens.size else None,
        off_grid=strays.size,
        first_off_grid=int(strays[0]) if strays.size else None,
        gaps=gaps[~skipped],
    )
