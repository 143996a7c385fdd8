"""Giving every day 24 hours."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import cache, partial

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine import context
from workbench.engine.links import Deferred, Link, Rows
from workbench.engine.links.paths import column_values
from workbench.engine.links.rows import all_but, among
from workbench.engine.params.component import component
from workbench.engine.tables.cells import Floats, Mask, as_floats, holds_numbers
from workbench.engine.time.clock import DAY, Clock, Ints, skipped_spans, to_index
from workbench.engine.time.durations import DayStep, format_step, parse_day_step
from workbench.engine.time.gaps import opens_a_run
from workbench.timeseries.size_limit import require_room
from workbench.timeseries.time.reach import OWN_DAY, Direction, Reach, sides_short_of
from workbench.timeseries.time.zones import Zone
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.values import assemble, take_rows
from workbench.timeseries.transformers.dst_calendar import (
    day_columns,
    has_calendar_name,
    slot_values,
)
from workbench.timeseries.transformers.index_checks import require_datetime_index, sorted_clock
from workbench.timeseries.transformers.link_tools import Columns, Frames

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
                rows = slots.first.copy()
                if at in of_day:
                    rows[slots.skipped] = slots.own_day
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
                own_day = take_rows(columns[at], slots.own_day, index[slots.skipped])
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

    def _links_(self, frames: Frames) -> Iterator[Link | Deferred]:
        step, clock = parse_day_step(self.freq), Clock(self._in_own_zone(frames.before.index))
        slots, width = _plan_slots(clock, step), frames.before.shape[1]
        plain = all_but(slots.made_up, slots.wall.size)
        skipped = among(slots.made_up, slots.skipped)
        times = to_index(slots.wall[slots.made_up], None)
        verbs = np.where(skipped, "skipped", "repeated").astype(object)

        def made_up(
            columns: Columns, chosen: Mask, reads: Rows | None, text: str
        ) -> Iterator[Link]:
            for ahead in (False, True):
                if not (at := np.flatnonzero(chosen & (skipped == ahead))).size:
                    continue
                rows = reads and Rows.take(at).then(reads)
                said = text.replace("{cause}", "the clock {verb} {time}")
                link = frames.link(
                    columns, slots.made_up[at], rows, said, verb=verbs[at], time=times[at]
                )
                yield replace(link, meant_ahead=ahead)

        @cache
        def calendar() -> tuple[dict[int, Floats], set[int]]:
            columns = [column for _, column in frames.before.items()]
            return _find_calendar_columns(columns, clock, slots, step)

        def of_column(at: int) -> Iterator[Link | Deferred]:
            yield Link(0, {at: (at,)}, Rows.take(slots.first).only(plain))
            yield Deferred([at], partial(of_made_up, at), slots.made_up)

        def of_made_up(at: int) -> Iterator[Link]:
            column, columns = column_values(frames.before, at), {at: (at,)}
            is_named_so = has_calendar_name(frames.before.columns[at])
            of_slot, of_day = calendar() if is_named_so else ({}, set())
            first = slots.first[slots.made_up]
            second = (slots.second if holds_numbers(column) else first).copy()
            if at in of_day:
                first[skipped] = second[skipped] = slots.own_day
            known = skipped & (at in of_slot)
            absent = ~known & (np.minimum(first, second) < 0)
            pairs = np.stack([first, np.where(second == first, -1, second)], axis=1)
            holes = (pairs >= 0) & pd.isna(column)[pairs]
            empty = ~known & ~absent & holes.any(axis=1)
            rest = ~known & ~absent & ~empty
            gap = "empty: {cause}, and {row} is empty"
            copied = "{cause}, so a copy of {value} at {row}"
            mean = "{cause}, so the mean of {value} at {row} and {last_value} at {last}"
            for chosen, reads, text in (
                (known, None, "{cause}, so the calendar's own value for that time"),
                (absent, None, "empty: {cause}, and a row beside the jump is missing"),
                (empty, _two_each(np.where(holes, pairs, -1)), gap),
                (rest & (second == first), Rows.take(first), copied),
                (rest & (second != first), _two_each(pairs), mean),
            ):
                yield from made_up(columns, chosen, reads, text)

        def of_flag() -> Iterator[Link]:
            yield frames.link({width: ()}, plain, None, "0, since the clock showed this time once")
            yield from made_up({width: ()}, np.ones_like(skipped), None, "1, since {cause}")

        yield Link(0, {}, slots.passes, carries=True)
        yield Deferred([width], of_flag)
        yield from (Deferred([at], partial(of_column, at)) for at in range(width))

    def _in_own_zone(self, index: pd.DatetimeIndex) -> pd.DatetimeIndex:
        return index.tz_convert(self.tz) if self.tz else index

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
        index = self._in_own_zone(index)
        if index.tz.utcoffset(None) == timedelta(0):
            raise ValueError(
                f"{_NAME} got a UTC index, which has no clock changes. Set `tz` to the market's "
                "zone, or put a TimezoneTransformer before it."
            )
        clock = sorted_clock(index, step=_NAME)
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
    """For each of those: the row before the jump, or the one after it if the date has changed."""
    passes: Rows
    """The rows that show each slot's time."""


def _two_each(pairs: Ints) -> Rows:
    starts = np.arange(0, pairs.size, 2)
    return Rows.windows(starts, starts + 2, pairs.ravel())


def _plan_slots(clock: Clock, step: int) -> _Slots:
    skipped, before, after = _skipped_slots(clock, step)
    crosses_midnight = before // DAY != skipped // DAY
    after = np.where(after // DAY == skipped // DAY, after, before)
    row_before, row_after = clock.rows_at_wall(np.append(before, after)).reshape(2, -1)

    wall = np.append(clock.wall, skipped)
    order = np.argsort(wall, kind="stable")
    wall = wall[order]
    order[order >= clock.wall.size] = -1
    opens = np.append(opens_a_run(wall), True)
    bounds = np.flatnonzero(opens)
    first = order[bounds[:-1]]
    was_skipped = first < 0
    made_up = np.flatnonzero(was_skipped | ~opens[1:][opens[:-1]])
    second = order[bounds[made_up + 1] - 1]
    first[was_skipped], second[second < 0] = row_before, row_after
    return _Slots(
        wall=wall[bounds[:-1]],
        first=first,
        made_up=made_up,
        second=second,
        skipped=np.flatnonzero(was_skipped),
        own_day=np.where(crosses_midnight, row_after, row_before),
        passes=Rows(first.size, order, bounds[:-1], bounds[1:]),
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
    at_midnight = (slots.own_day != slots.first[slots.skipped]).any()
    of_day = day_columns(columns, clock, skipped) if at_midnight else set()
    return slot_values(columns, clock, skipped, step), of_day
