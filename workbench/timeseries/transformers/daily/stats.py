"""Statistics of each row's whole day."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import cache, partial
from typing import Literal

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine import context
from workbench.engine.links import Deferred, Link, Rows, StatedLinks, positions_of
from workbench.engine.links.paths import column_values
from workbench.engine.params.component import Names, OneOrMany, component
from workbench.engine.tables.cells import Mask
from workbench.engine.tables.column_errors import require_columns
from workbench.engine.time.clock import DAY, NO_TIME, SECOND, to_instants
from workbench.engine.time.durations import parse_day_step
from workbench.engine.time.gaps import opens_a_run
from workbench.engine.wording import count
from workbench.timeseries.size_limit import require_room
from workbench.timeseries.time.reach import OWN_DAY, Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.appending import append_blocks, require_addable
from workbench.timeseries.transformers.daily.slots import DaySlots, SlotLength
from workbench.timeseries.transformers.link_tools import Columns, Frames, say_periods, words

Statistics = OneOrMany[Literal["min", "max", "mean", "last"]]


@component
class DailyStatsTransformer(Transformer):
    """Add statistics of the row's own day, such as `price_day_max`, where that day is complete."""

    columns: Names = Field(min_length=1, description="Columns to summarise by day.")
    stats: Statistics = Field(
        default=("min", "max", "mean", "last"),
        validate_default=True,
        min_length=1,
        description="Statistics to add.",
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
        slots = DaySlots(df.index, parse_day_step(self.freq), step=step)
        require_columns(df, self.columns, step=step)
        names = [name for column in self.columns for name in self._names(column).values()]
        remedy = "Use fewer `columns` or `stats`, or a shorter range."
        require_addable(df, names, step=step, remedy=remedy)

        clock, rows, row_days = slots.clock, slots.rows, slots.row_days
        # Categories spare each column the work of finding the groups again.
        groups = pd.Categorical.from_codes(row_days, pd.RangeIndex(len(clock.days)))
        whole = days_with_every_slot(slots)
        block = np.empty((len(names), len(df)))
        for column, part in zip(self.columns, np.split(block, len(self.columns)), strict=True):
            context.check_cancelled()
            values = slots.numbers(df, column)
            slots.require_one_value(column, values)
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

    def _links_(self, frames: Frames) -> Iterator[Link | Deferred]:
        slots = cache(lambda: DaySlots(frames.before.index, parse_day_step(self.freq), step=""))
        given = cache(lambda: positions_of(frames.before))

        def of_column(name: str, written: dict[str, int]) -> StatedLinks:
            return _statistics_links(frames, slots(), given()[name], written)

        yield frames.in_place()
        added = iter(range(frames.before.shape[1], frames.after.shape[1]))
        for name in self.columns:
            written = {statistic: next(added) for statistic in self._names(name)}
            yield Deferred(list(written.values()), partial(of_column, name, written))

    def _names(self, column: str) -> dict[str, str]:
        return {statistic: f"{column}_day_{statistic}" for statistic in self.stats}


def _statistics_links(
    frames: Frames, slots: DaySlots, old: int, written: dict[str, int]
) -> Iterator[Link]:
    clock, rows, days = slots.clock, slots.rows, len(slots.clock.days)
    empty = pd.isna(column_values(frames.before, old))
    if rows.size < empty.size:
        # Of the rows at one timestamp, the first that has a value is read.
        order = np.lexsort((empty, clock.instants, clock.day))
        rows = order[opens_a_run(clock.instants[order])]
    bounds = slots.row_days.searchsorted(np.arange(days + 1))
    holes = np.flatnonzero(empty[rows])
    hole_bounds = holes.searchsorted(bounds)
    holed, whole = np.diff(hole_bounds) > 0, days_with_every_slot(slots)
    by_day = {
        "date": clock.days.astype("M8[D]").astype("M8[s]"),
        "periods": words(partial(say_periods, length=slots.slot_length), np.diff(bounds)),
        "slots": words(partial(count, noun="slot"), np.diff(hole_bounds)),
    }

    def on_days(chosen: Mask, *told: str) -> Callable[[Columns, Rows | None, str], Link]:
        at = np.flatnonzero(chosen[clock.day_position])
        day = clock.day_position[at]
        facts = {name: by_day[name][day] for name in told}

        def link(columns: Columns, reads: Rows | None, text: str) -> Link:
            found = frames.link(columns, at, reads and Rows.take(day).then(reads), text, **facts)
            return replace(found, meant_ahead=True)

        return link

    every: Columns = dict.fromkeys(written.values(), (old,))
    gaps = Rows.windows(hole_bounds[:-1], hole_bounds[1:], rows[holes])
    with_holes, short = on_days(holed, "slots"), on_days(~holed & ~whole, "date", "periods")
    yield with_holes(every, gaps, "empty: {column} is empty in {slots} of the day, first {row}")
    yield short(every, None, "empty: {date} has rows for only {periods}")
    complete = on_days(~holed & whole, "date", "periods")
    for statistic, new in written.items():
        starts = bounds[1:] - 1 if statistic == "last" else bounds[:-1]
        said = statistic + " of {periods} of {column} on {date}"
        yield complete({new: (old,)}, Rows.windows(starts, bounds[1:], rows), said)
    if "last" in written:
        # It is given only for a day that has all its values.
        day = Rows.take(clock.day_position).then(Rows.windows(bounds[:-1], bounds[1:], rows))
        yield Link(0, {written["last"]: (old,)}, day, "condition", harmless_ahead=True)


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
        repeats = (first != last).sum(1) * repeats_count[changed]
        needed[changed] = (first != NO_TIME).sum(1) + repeats
    days = slots.row_days
    counted = np.ones(len(days), bool)
    if (lengthened := (clock.day_lengths > DAY) & ~repeats_count).any():
        counted = ~(clock.second_pass[slots.rows] & lengthened[days])
    return np.bincount(days[counted], minlength=len(needed)) == needed
