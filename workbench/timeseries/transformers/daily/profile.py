"""Each row's whole day, spread over columns."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine import context
from workbench.engine.links import Deferred, Link, Rows, StatedLinks, positions_of
from workbench.engine.params.component import Names, component
from workbench.engine.tables.column_errors import require_columns
from workbench.engine.time.clock import DAY, HOUR, MINUTE, Ints, to_index
from workbench.engine.time.durations import parse_day_step
from workbench.engine.wording import count
from workbench.timeseries.time.reach import OWN_DAY, Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.appending import append_blocks, require_addable
from workbench.timeseries.transformers.daily.slots import DaySlots, SlotLength, name_day
from workbench.timeseries.transformers.link_tools import COPIED, Columns, Frames


@component
class DailyProfileTransformer(Transformer):
    """Add the value at each clock time of the row's own day: `price_h00` to `price_h23`."""

    columns: Names = Field(min_length=1, description="Columns whose days are spread out.")
    freq: SlotLength = Field(
        default="1h",
        description="The data's step, such as 1h or 15min. Each slot of the day gets a column.",
    )

    def __post_init__(self) -> None:
        if parse_day_step(self.freq) < MINUTE:
            raise ValueError(
                f"`freq` {self.freq!r} would add over 1,440 columns for each one named. "
                "Resample to '1min' or longer."
            )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        step = type(self).__name__
        slots = DaySlots(df.index, parse_day_step(self.freq), step=step)
        require_columns(df, self.columns, step=step)
        names = [name for column in self.columns for name in self._names(column)]
        remedy = "Use fewer `columns`, a longer `freq` or a shorter range."
        require_addable(df, names, step=step, remedy=remedy)
        self._warn_of_clock_changes(slots)

        rows = profile_rows(slots)
        block = np.empty((len(names), len(df)))
        for column, part in zip(self.columns, np.split(block, len(self.columns)), strict=True):
            context.check_cancelled()
            values = slots.numbers(df, column)
            if slots.clock.zone is not None:  # On a wall clock, a repeat is an hour's second pass.
                slots.require_one_value(column, values)
            slots.warn_if_coarser(column, values, "the slots between them are empty")
            by_day = np.where(rows < 0, np.nan, values[rows])
            # In its default mode, `take` would fill a copy of `part` first.
            by_day.take(slots.clock.day_position, axis=1, out=part, mode="clip")
        return append_blocks(df, names, [(block, np.arange(len(names)))])

    def reach(self) -> Reach:
        return OWN_DAY

    def _links_(self, frames: Frames) -> StatedLinks:
        length = parse_day_step(self.freq)

        @cache
        def plan() -> tuple[list[int], Ints, Ints, Ints]:
            slots, given = (
                DaySlots(frames.before.index, length, step=""),
                positions_of(frames.before),
            )
            read = [given[name] for name in self.columns]
            return read, slots.clock.days, slots.clock.day_position, profile_rows(slots)

        def of_slot(slot: int, added: range) -> Iterator[Link | Deferred]:
            read, days, day_position, by_day = plan()
            columns: Columns = {new: (old,) for new, old in zip(added, read, strict=True)}
            holes = np.flatnonzero((by_day[slot] < 0)[day_position])
            times = partial(to_index, days[day_position[holes]] * DAY + slot * length, None)
            yield frames.without_a_row(columns, holes, times)
            rows = Rows.take(day_position).then(Rows.take(by_day[slot]))
            yield Link(0, columns, rows, says=COPIED, meant_ahead=True)

        return frames.appended(DAY // length, of_slot)

    def _names(self, column: str) -> list[str]:
        length = parse_day_step(self.freq)
        count = DAY // length
        letter, digits = "h" if length == HOUR else "s", max(2, len(str(count - 1)))
        return [f"{column}_{letter}{slot:0{digits}}" for slot in range(count)]

    def _warn_of_clock_changes(self, slots: DaySlots) -> None:
        clock = slots.clock
        if (changed := clock.days[clock.day_lengths != DAY]).size:
            context.warn(
                f"{type(self).__name__}: the clocks change on {count(changed.size, 'day')}, first "
                f"{name_day(changed[0])}. A skipped slot is empty, and a repeated one takes its "
                "first pass. For 24 hours in every day, put a DSTNormalizeTransformer before it."
            )


def profile_rows(slots: DaySlots) -> Ints:
    """The input row for each slot (first axis) of each day (second axis), or -1."""
    clock = slots.clock
    rows = np.full((DAY // slots.slot_length, len(clock.days)), -1)
    cells = clock.slot(slots.slot_length) * len(clock.days) + clock.day_position
    latest_first = slots.rows[::-1]  # Of the rows in one slot, the last to be written stays.
    rows.ravel()[cells[latest_first]] = latest_first
    return rows
