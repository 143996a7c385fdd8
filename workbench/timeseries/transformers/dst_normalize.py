"""Giving every day 24 hours."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from datetime import timedelta

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine import context
from workbench.engine.cell_origins import CellOrigins
from workbench.engine.params.component import component
from workbench.timeseries.clock import DAY, Clock, Ints, skipped_spans, to_index
from workbench.timeseries.durations import DayStep, format_step, parse_day_step
from workbench.timeseries.reach import OWN_DAY, Direction, Reach
from workbench.timeseries.sizes import require_room
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.cells import (
    Floats,
    as_floats,
    assemble,
    holds_numbers,
    take_rows,
)
from workbench.timeseries.transformers.dst_calendar import (
    day_columns,
    has_calendar_name,
    slot_values,
)
from workbench.timeseries.transformers.neighbours import sides_short_of
from workbench.timeseries.transformers.origins import (
    cells_at,
    clock_of,
    kept,
    say_row,
    say_value,
    say_wall,
    unchanged,
    values_of,
)
from workbench.timeseries.transformers.stamps import require_datetime_index, require_increasing
from workbench.timeseries.zones import Zone

DST_FLAG = "is_dst_adjusted"

_NAME = "DSTNormalizeTransformer"


@component
class DSTNormalizeTransformer(Transformer):
    """Move to wall-clock time with 24 hours a day: merge the repeated hour, make up the skipped."""

    freq: DayStep = Field(default="1h", description="The step of the rows, such as 15min or 1h.")
    tz: Zone | None = Field(
        default=None, description="The zone whose clock to follow. Left unset, the index's."
    )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        step = parse_day_step(self.freq)
        clock = self._read_clock(df, step)
        slots = _plan_slots(clock, step)
        index = to_index(slots.wall, None).as_unit(clock.index.unit).rename(clock.index.name)
        flags = np.zeros(len(index), np.int64)
        flags[slots.made_up] = 1

        columns = [column for _, column in df.items()]
        others = {len(columns): pd.Series(flags, index, copy=False)}
        of_slot, of_day = _find_calendar_columns(columns, clock, slots, step)
        same_rows = np.array_equal(slots.wall, clock.wall)
        numeric = []
        for at, column in enumerate(columns):
            if not holds_numbers(column):
                rows = slots.own_day if at in of_day else slots.first
                text = column.infer_objects()
                others[at] = text if same_rows else take_rows(text, rows, index)
            elif same_rows and column.dtype == np.float64:
                others[at] = column
            else:
                numeric.append(at)

        block = _average([columns[at] for at in numeric], slots)
        for row, at in enumerate(numeric):
            if at in of_slot:
                block[row, slots.skipped] = of_slot[at]
            elif at in of_day:
                own_day = take_rows(columns[at], slots.own_day[slots.skipped], index[slots.skipped])
                block[row, slots.skipped] = as_floats(own_day)
        return assemble(index, df.columns.insert(len(columns), DST_FLAG), block, others)

    def reach(self) -> Reach:
        # Calendar columns are recognised by their values on the days around a jump.
        return OWN_DAY + OWN_DAY

    def needs_more(
        self, df: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp
    ) -> set[Direction]:
        # A skipped slot is made up only between two rows.
        jumps, _ = skipped_spans(start.value, end.value, self.tz or df.index.tz)
        return sides_short_of(df.index, start, end, before=1, after=1) if jumps.size else set()

    def column_origins(self, columns: Sequence[Hashable]) -> dict[Hashable, list[Hashable]]:
        origins = {name: [name] for name in columns}
        origins[DST_FLAG] = []
        return origins

    def cell_origins(
        self, before: pd.DataFrame, after: pd.DataFrame, column: Hashable, row: int
    ) -> CellOrigins | None:
        wall = clock_of(after).instants[row]
        offset, slots = kept(("slots", wall // DAY), lambda: self._plan_around(before, wall // DAY))
        slot = slots.wall.searchsorted(wall)
        if slot not in slots.made_up.tolist():
            if column == DST_FLAG:
                return CellOrigins("0, since the clock showed this time once", [])
            return unchanged(column, offset + slots.first[slot])

        skipped = slot in slots.skipped
        cause = f"the clock {'skipped' if skipped else 'repeated'} {say_wall(wall)}"
        if column == DST_FLAG:
            return CellOrigins(f"1, since {cause}", [])
        rows = [slots.first[slot], slots.second[slots.made_up.searchsorted(slot)]]
        rows = rows if holds_numbers(before[column]) else rows[:1]
        if skipped and has_calendar_name(column):
            of_slot, of_day = kept("calendar", lambda: self._calendar_columns(before))
            if (at := before.columns.get_loc(column)) in of_slot:
                return CellOrigins(f"{cause}, so the calendar's own value for that time", [])
            rows = [slots.own_day[slot]] if at in of_day else rows
        if min(rows) < 0:
            return CellOrigins(f"empty: {cause}, and a row beside the jump is missing", [])
        rows = [offset + at for at in dict.fromkeys(rows)]
        values = values_of(before, column)
        if holes := [at for at in rows if pd.isna(values[at])]:
            sentence = f"empty: {cause}, and {say_row(before, holes[0])} is empty"
            return CellOrigins(sentence, cells_at(column, holes))
        read = " and ".join(f"{say_value(values[at])} at {say_row(before, at)}" for at in rows)
        how = "the mean of" if len(rows) > 1 else "a copy of"
        return CellOrigins(f"{cause}, so {how} {read}", cells_at(column, rows))

    def _plan_around(self, before: pd.DataFrame, day: int) -> "tuple[int, _Slots]":
        """The slots near a day, and the input row from which their rows are counted."""
        first, end = clock_of(before).instants.searchsorted([(day - 2) * DAY, (day + 3) * DAY])
        # One row more on each side, since a jump counts only between two rows.
        first = max(first - 1, 0)
        clock = self._on_own_clock(before.index[first : end + 1])
        return first, _plan_slots(clock, parse_day_step(self.freq))

    def _calendar_columns(self, before: pd.DataFrame) -> tuple[dict[int, Floats], set[int]]:
        clock, step = self._on_own_clock(before.index), parse_day_step(self.freq)
        columns = [column for _, column in before.items()]
        return _find_calendar_columns(columns, clock, _plan_slots(clock, step), step)

    def _on_own_clock(self, index: pd.DatetimeIndex) -> Clock:
        return Clock(index.tz_convert(self.tz) if self.tz else index)

    def _read_clock(self, df: pd.DataFrame, step: int) -> Clock:
        index = require_datetime_index(df.index, step=_NAME)
        if DST_FLAG in df.columns:
            raise ValueError(
                f"{_NAME} found a column {DST_FLAG!r}, so the frame seems normalised already. "
                "Run it once, or rename that column."
            )
        if index.tz is None:
            raise ValueError(
                f"{_NAME} needs an index with a time zone. Put a TimezoneTransformer before it."
            )
        clock = self._on_own_clock(index)
        if clock.index.tz.utcoffset(None) == timedelta(0):
            raise ValueError(
                f"{_NAME} got a UTC index, which has no clock changes. Set `tz` to the market's "
                "zone, or put a TimezoneTransformer before it."
            )
        require_increasing(clock, step=_NAME)
        remedy = f"Correct `freq`, or put a ResampleTransformer({self.freq!r}) before it."
        if (off_grid := clock.off_grid(step)).any():
            raise ValueError(
                f"{_NAME}: {clock.index[off_grid.argmax()]} is off the {self.freq} grid. {remedy}"
            )
        # Across a clock change, a step shows either on the wall clock or in elapsed time.
        spacings = np.diff(clock.instants)
        if spacings.size and step not in spacings and step not in np.diff(clock.wall):
            raise ValueError(
                f"{_NAME}: `freq` is {self.freq}, but the rows are at least "
                f"{format_step(int(spacings.min()))} apart. {remedy}"
            )
        return clock


@dataclass(frozen=True)
class _Slots:
    """The output's rows, and the input rows behind them. An input row of -1 is absent."""

    wall: Ints
    first: Ints
    """For each slot: its only row, its first pass, or the row before the jump."""
    made_up: Ints
    """The slots that are a mean of two rows."""
    second: Ints
    """For each of those: its second pass, or the row after the jump."""
    skipped: Ints
    """The made-up slots that the clock jumped over."""
    own_day: Ints
    """Like `first`, but the row after the jump where the one before is on another date."""


def _plan_slots(clock: Clock, step: int) -> _Slots:
    skipped, before, after = _skipped_slots(clock, step)
    crosses_midnight = before // DAY != skipped // DAY
    after = np.where(after // DAY == skipped // DAY, after, before)
    row_before, row_after = clock.rows_at_wall(before), clock.rows_at_wall(after)

    wall = np.concatenate([clock.wall, skipped])
    order = np.argsort(wall, kind="stable")
    rows = np.arange(clock.wall.size)
    earlier, later = (np.concatenate([rows, side])[order] for side in (row_before, row_after))
    own_day = np.concatenate([rows, np.where(crosses_midnight, row_after, row_before)])[order]
    opens = np.ones(wall.size, bool)
    opens[1:] = np.diff(wall[order]) > 0
    closes = np.roll(opens, -1)
    was_skipped = order[opens] >= rows.size
    made_up = np.flatnonzero(was_skipped | ~closes[opens])
    return _Slots(
        wall=wall[order][opens],
        first=earlier[opens],
        made_up=made_up,
        second=later[closes][made_up],
        skipped=np.flatnonzero(was_skipped),
        own_day=own_day[opens],
    )


def _skipped_slots(clock: Clock, step: int) -> tuple[Ints, Ints, Ints]:
    """The wall times skipped inside the data, each with the slots that border its jump."""
    found, total = [np.empty((3, 0), np.int64)], 0
    if clock.zone is not None and clock.instants.size:
        spans = skipped_spans(clock.instants[0], clock.instants[-1], clock.zone)
        for start, end in zip(*spans, strict=True):
            if clock.wall[0] < start and end <= clock.wall[-1]:
                first, after = -(-start // step) * step, -(-end // step) * step
                total += (after - first) // step
                require_room(total, 1, step=_NAME, remedy="Resample to a longer `freq` first.")
                slots = first + np.arange((after - first) // step) * step
                found.append(np.array(np.broadcast_arrays(slots, first - step, after)))
    skipped, before, after = np.concatenate(found, axis=1)
    return skipped, before, after


def _average(columns: Sequence[pd.Series], slots: _Slots) -> Floats:
    """A row for each column: its value in each slot."""
    block = np.empty((len(columns), slots.wall.size))
    sources = np.array([slots.first[slots.made_up], slots.second])
    pairs = np.empty((len(columns), *sources.shape))
    for row, column in enumerate(columns):
        context.check_cancelled()
        values = as_floats(column)
        values.take(slots.first, out=block[row], mode="clip")
        pairs[row] = values[sources]
    pairs[:, sources < 0] = np.nan
    with np.errstate(invalid="ignore"):  # Opposite infinities make a NaN.
        block[:, slots.made_up] = pairs.mean(axis=1)
    return block


def _find_calendar_columns(
    columns: Sequence[pd.Series], clock: Clock, slots: _Slots, step: int
) -> tuple[dict[int, Floats], set[int]]:
    if not slots.skipped.size:
        return {}, set()
    skipped = slots.wall[slots.skipped]
    at_midnight = (slots.own_day != slots.first).any()
    of_day = day_columns(columns, clock, skipped) if at_midnight else set()
    return slot_values(columns, clock, skipped, step), of_day
