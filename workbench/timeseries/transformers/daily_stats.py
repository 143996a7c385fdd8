"""Statistics of each row's whole day."""

from collections.abc import Hashable, Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from workbench.engine import context
from workbench.engine.cell_origins import CellOrigins
from workbench.engine.columns import require_columns
from workbench.engine.params.component import Names, component, one_or_many
from workbench.engine.wording import count, moment
from workbench.timeseries.clock import DAY, NO_TIME, SECOND, Mask, to_instants
from workbench.timeseries.durations import parse_day_step
from workbench.timeseries.reach import OWN_DAY, Reach
from workbench.timeseries.sizes import require_room
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.day_slots import DaySlots, SlotLength, slots_around
from workbench.timeseries.transformers.new_columns import append_blocks, require_new_names
from workbench.timeseries.transformers.origins import (
    cells_at,
    say_periods,
    say_row,
    unchanged,
    values_of,
)

Statistics = Annotated[
    Sequence[Literal["min", "max", "mean", "last"]], BeforeValidator(one_or_many)
]


@component
class DailyStatsTransformer(Transformer):
    """Add statistics of the row's own day, such as `price_day_max`, where that day is complete."""

    columns: Names = Field(min_length=1, description="Columns to summarise by day.")
    stats: Statistics = Field(
        default=("min", "max", "mean", "last"), min_length=1, description="Statistics to add."
    )
    freq: SlotLength = Field(
        default="1h",
        description="The data's step, such as 1h or 15min. A day needs a value in every slot.",
    )

    def __post_init__(self) -> None:
        if parse_day_step(self.freq) < SECOND:
            raise ValueError(f"`freq` {self.freq!r} is too short. Resample to '1s' or longer.")

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        step = type(self).__name__
        slots = DaySlots(df, parse_day_step(self.freq), step=step)
        require_columns(df, self.columns, step=step)
        names = [name for column in self.columns for name in self._names(column).values()]
        require_new_names(df, names, step=step)

        clock, rows, row_days = slots.clock, slots.rows, slots.row_days
        # Categories spare each column the work of finding the groups again.
        groups = pd.Categorical.from_codes(row_days, pd.RangeIndex(len(clock.days)))
        whole = days_with_every_slot(slots)
        block = np.empty((len(names), len(df)))
        for column, part in zip(self.columns, np.split(block, len(self.columns)), strict=True):
            context.check_cancelled()
            values = slots.numbers(column)
            if len(rows) < len(df):
                # Of two rows at one timestamp, an empty one does not hide the other.
                values = pd.Series(values).groupby(clock.instants).transform("first").to_numpy()
            ordered = values[rows]
            complete = whole.copy()
            complete[row_days[np.isnan(ordered)]] = False
            coarse = slots.warn_if_coarser(column, values, "those days' statistics are empty")
            if len(df) and not coarse and not complete.any():
                context.warn(
                    f"{step}: no day has a value of {column!r} in every {self.freq} slot, so its "
                    "statistics are empty. Load whole days, or fill gaps with an ImputeTransformer."
                )
            # One NaN anywhere changes how pandas rounds every day's mean.
            days = pd.Series(ordered).fillna(0).groupby(groups, observed=False)
            for statistic, target in zip(self._names(column), part, strict=True):
                target[:] = np.where(complete, days.agg(statistic), np.nan)[clock.day_position]
        return append_blocks(df, names, [(block, np.arange(len(names)))])

    def reach(self) -> Reach:
        return OWN_DAY

    def column_origins(self, columns: Sequence[Hashable]) -> dict[Hashable, tuple[Hashable, ...]]:
        kept: dict[Hashable, tuple[Hashable, ...]] = {column: (column,) for column in columns}
        return kept | {
            name: (column,) for column in self.columns for name in self._names(column).values()
        }

    def cell_origins(
        self, before: pd.DataFrame, after: pd.DataFrame, column: Hashable, row: int
    ) -> CellOrigins | None:
        if column in before.columns:
            return unchanged(column, row)
        name, _, statistic = str(column).rpartition("_day_")
        rows, slots, day = slots_around(before, row, parse_day_step(self.freq))
        clock, empty = slots.clock, pd.isna(values_of(before, name)[rows])
        # In time order; of the rows at one timestamp, the first that has a value.
        order = np.lexsort((empty, clock.instants))
        order = order[clock.day_position[order] == day]
        order = order[np.unique(clock.instants[order], return_index=True)[1]]
        date = moment(pd.Timestamp(clock.days[day] * DAY), clock=False)
        if (holes := rows[order[empty[order]]]).size:
            where = f"{count(holes.size, 'slot')} of the day, first {say_row(before, holes[0])}"
            return CellOrigins(f"empty: {name} is empty in {where}", cells_at(name, holes))
        periods = say_periods(order.size, slots.slot_length)
        if not days_with_every_slot(slots)[day]:
            return CellOrigins(f"empty: {date} has rows for only {periods}", [])
        read = rows[order[-1:] if statistic == "last" else order]
        return CellOrigins(f"{statistic} of {periods} of {name} on {date}", cells_at(name, read))

    def _names(self, column: str) -> dict[str, str]:
        return {statistic: f"{column}_day_{statistic}" for statistic in self.stats}


def days_with_every_slot(slots: DaySlots) -> Mask:
    """For each day, whether each of its slots has a row."""
    clock, length = slots.clock, slots.slot_length
    # A repeated hour is a slot of its own at `1h`, but only lengthens one at `2h`.
    repeats_count = clock.day_lengths - DAY >= length
    needed = np.full(len(clock.days), DAY // length)
    if (changed := np.flatnonzero(clock.day_lengths != DAY)).size:
        step = "Listing the slots of the days on which the clocks change"
        require_room(changed.size * (DAY // length), 1, step=step, remedy="Use a longer `freq`.")
        wall = clock.days[changed, None] * DAY + np.arange(0, DAY, length)
        first, last = (part.reshape(wall.shape) for part in to_instants(wall.ravel(), clock.zone))
        needed[changed] = (first != NO_TIME).sum(1) + (first != last).sum(1) * repeats_count[
            changed
        ]
    days = slots.row_days
    counted = np.ones(len(days), bool)
    if (lengthened := (clock.day_lengths > DAY) & ~repeats_count).any():
        counted = ~(clock.second_pass[slots.rows] & lengthened[days])
    return np.bincount(days[counted], minlength=len(needed)) == needed
