"""The stamps at which a column should have values, as arithmetic: no grid is ever listed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from workbench.engine.tables.cells import Mask
from workbench.engine.time.clock import (
    DAY,
    HOUR,
    MEAN_MONTH,
    NO_TIME,
    SHORTEST_MONTH,
    Ints,
    ZoneLike,
    first_instants,
    to_instants,
    to_wall,
)
from workbench.engine.time.spacing import commonest_spacing
from workbench.engine.time.time_step import TimeStep


@dataclass(frozen=True)
class Grid:
    """Slot 0 is at `anchor`. Steps follow the wall clock of `zone`, or elapsed time without one."""

    step: TimeStep
    anchor: int
    zone: ZoneLike = None
    month_end: bool = False

    def instants(self, slots: Ints) -> Ints:
        if self.step.months:
            month = _month_of(self._anchor_wall)
            opens = _month_start(month + slots * self.step.months)
            last_day = _month_start(month + slots * self.step.months + 1) - opens - DAY
            day, time = np.divmod(self._anchor_wall - _month_start(month), DAY)
            wall = opens + (last_day if self.month_end else np.minimum(day * DAY, last_day)) + time
        else:
            wall = self._anchor_wall + slots * self.step.length
        return first_instants(wall, self.zone)

    def instant(self, slot: int) -> int:
        # The anchor may be the second pass of its wall time.
        return int(self.instants(np.array([slot]))[0]) if slot else self.anchor

    def locate(self, instants: Ints) -> tuple[Ints, Mask]:
        """Each instant's slot, and whether it is exactly at that slot."""
        wall = to_wall(instants, self.zone)
        if self.step.months:
            slots = (_month_of(wall) - _month_of(self._anchor_wall)) // self.step.months
        else:
            slots = (wall - self._anchor_wall) // self.step.length
        return slots, (self.instants(slots) == instants) | (instants == self.anchor)

    def is_skipped(self, slots: Ints) -> Mask:
        """The slots within a day whose wall time a clock change leaves out."""
        if self.zone is None or self.step.length >= DAY:
            return np.zeros(len(slots), bool)
        return to_instants(self._anchor_wall + slots * self.step.length, self.zone)[0] == NO_TIME

    def first_slot_from(self, instant: int) -> int:
        slot = int(self.locate(np.array([instant]))[0][0])
        return slot + (self.instant(slot) < instant)

    @cached_property
    def _anchor_wall(self) -> Ints:
        return to_wall(np.array([self.anchor]), self.zone)


def fit_grid(stamps: Ints, step: TimeStep | None, zones: Sequence[ZoneLike]) -> Grid | None:
    """The grid through the first of these sorted stamps that holds the most of them.

    Without `step` it is inferred, which takes two stamps. `zones` are the calendars that days
    and months may follow, the likeliest first.
    """
    anchor = int(stamps[0])
    if step:
        grids = list(_grids(step, anchor, zones))
    elif spacing := commonest_spacing(stamps):
        grids = [
            *_monthly_grids(spacing, anchor, zones),
            *_grids(TimeStep.of(spacing), anchor, zones),
        ]
    else:
        return None
    best = grids[0]
    if len(grids) > 1:
        best = max(grids, key=lambda grid: np.count_nonzero(grid.locate(stamps)[1]))
    if HOUR < best.step.length < DAY and not best.locate(stamps)[1].all():
        # Bins of several hours may keep to the wall clock across a clock change.
        on_wall = (Grid(best.step, anchor, zone) for zone in zones)
        return next((grid for grid in on_wall if grid.locate(stamps)[1].all()), best)
    return best


def _grids(step: TimeStep, anchor: int, zones: Sequence[ZoneLike]) -> Iterator[Grid]:
    for zone in zones if step.months or step.length % DAY == 0 else [None]:
        if step.months and _is_month_end(anchor, zone):
            yield Grid(step, anchor, zone, month_end=True)
        yield Grid(step, anchor, zone)


def _monthly_grids(spacing: int, anchor: int, zones: Sequence[ZoneLike]) -> Iterator[Grid]:
    if spacing >= SHORTEST_MONTH:
        months = round(spacing / MEAN_MONTH)
        count = f"{months}M" if months % 12 else f"{months // 12}Y"
        for zone in zones:
            text = count + ("E" if _is_month_end(anchor, zone) else "S")
            yield from _grids(TimeStep(text, months * MEAN_MONTH, months), anchor, [zone])


def _is_month_end(instant: int, zone: ZoneLike) -> bool:
    wall = to_wall(np.array([instant]), zone)
    return bool(_month_of(wall + DAY)[0] != _month_of(wall)[0])


def _month_of(wall: Ints) -> Ints:
    return wall.astype("M8[ns]").astype("M8[M]").astype(np.int64)


def _month_start(months: Ints) -> Ints:
    return months.astype("M8[M]").astype("M8[ns]").astype(np.int64)
