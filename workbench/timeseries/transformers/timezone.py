"""Converting the index to a market's time zone."""

import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from datetime import UTC, timedelta, timezone, tzinfo
from functools import cache, partial
from typing import Annotated

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field

from workbench.engine import context
from workbench.engine.links import Deferred, Link, Rows, Sentence
from workbench.engine.params.component import Names, component
from workbench.engine.time.clock import DAY, Clock, Ints, midnights, to_wall
from workbench.engine.time.durations import checked_by
from workbench.engine.wording import count
from workbench.timeseries.scope import FollowsPipelineZone, current_scope
from workbench.timeseries.time.reach import OWN_DAY, Reach
from workbench.timeseries.time.zones import Zone, check_zone
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.values import take_rows
from workbench.timeseries.transformers.dst_normalize import DST_FLAG
from workbench.timeseries.transformers.index_checks import require_datetime_index
from workbench.timeseries.transformers.link_tools import Columns, Frames

DAILY_COLUMNS = ("load_forecast_daily_min", "load_forecast_daily_max")

_NAME = "TimezoneTransformer"
_OFFSET = re.compile(r"(?:UTC)?([+-])([01]?\d|2[0-3])(?::?([0-5]\d))?", re.IGNORECASE)


def _anchor_zone(text: str) -> tzinfo | str:
    if text.upper() == "UTC":
        return UTC
    if offset := _OFFSET.fullmatch(text):
        size = timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0))
        return timezone(-size if offset[1] == "-" else size)
    try:
        return check_zone(text)
    except ValueError as error:
        raise ValueError(f"{error} An offset such as 'UTC+02:00' works too.") from None


@component
class TimezoneTransformer(FollowsPipelineZone, Transformer):
    """Convert the index to a time zone, and put daily values on that zone's midnights."""

    target_tz: Zone | None = Field(
        default=None, description="The zone to convert to. Left unset, the pipeline's."
    )
    daily_columns: Annotated[
        Names | None, AfterValidator(lambda names: DAILY_COLUMNS if names is None else names)
    ] = Field(
        default=DAILY_COLUMNS,
        description="Columns with one value a day, by whole name or by ending.",
    )
    daily_anchor: Annotated[str, checked_by(_anchor_zone)] | None = Field(
        default=None,
        description="The zone or UTC offset that dates a daily value. Left unset, the target zone.",
    )

    @property
    def own_timezone(self) -> str | None:
        return self.target_tz

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        index = require_datetime_index(df.index, step=_NAME)
        if (zone := self.market_timezone) is None:
            raise ValueError(
                f"{_NAME} has no time zone. Set its `target_tz` or the pipeline's `timezone`."
            )
        if index.tz is None:
            # Sources deliver UTC, so within a run only an earlier step can have dropped the zone.
            if DST_FLAG in df.columns or current_scope():
                raise ValueError(
                    f"{_NAME} got wall-clock times without a zone, as DSTNormalizeTransformer "
                    "leaves them. Reading them as UTC would shift every row. "
                    f"Move {_NAME} before the step that drops the zone."
                )
            index = index.tz_localize("UTC")
        frame = df.set_axis(index.tz_convert(zone))
        daily = [at for at, name in enumerate(frame.columns) if self._is_daily(name)]
        return self._move_daily_values(frame, daily) if daily and len(frame) else frame

    def reach(self) -> Reach:
        # A daily value is dated in one zone, and then placed on that date in another.
        return OWN_DAY + OWN_DAY if self.daily_columns else Reach()

    def _links_(self, frames: Frames) -> Iterator[Link | Deferred]:
        index, zone = frames.after.index, frames.before.index.tz or UTC
        rows, added = Rows.same(len(index)), np.empty(0, np.intp)
        if len(index) > len(frames.before):
            rows = Rows.take(kept := _rows_kept(Clock(frames.before.index), Clock(index)))
            added = np.flatnonzero(kept < 0)
        is_converted = str(frames.before.index.tz) != str(index.tz)
        was = cache(lambda: _as_it_was(index.tz_convert(zone)) if is_converted else None)

        def converted(positions: list[int]) -> Iterator[Link]:
            columns: Columns = {at: (at,) for at in positions}
            said = "empty: the row at {time} was added for a daily value"
            yield frames.link(columns, added, None, said, time=index[added])
            yield Link(0, columns, rows, says=was())

        def daily(at: int) -> Iterator[Link]:
            column, result = frames.before.iloc[:, at], Clock(index)
            clock = Clock(result.index_at(Clock(column.index).instants))
            kept = rows.taken_by(np.arange(len(index)))
            moved = _daily_rows(
                column, clock, result, *_plan_moves(column, clock, self._dates(clock))
            )
            if moved is None:
                yield from converted([at])
                return
            here = np.flatnonzero((moved >= 0) & (moved != kept))
            said = "the day's value, moved here from {row}"
            link = frames.link({at: (at,)}, here, Rows.take(moved[here]), said)
            yield replace(link, harmless_ahead=True)
            gone = np.flatnonzero((moved < 0) & np.append(pd.notna(column.array), False)[kept])
            said = "empty: the daily value that was here moved to its own day"
            yield frames.link({at: (at,)}, gone, None, said)
            no_row, rest = converted([at])
            stayed = kept.copy()
            stayed[here] = stayed[gone] = -1
            yield from (no_row, replace(rest, rows=Rows.take(stayed)))

        yield Link(0, {}, rows, carries=True)
        is_daily = list(map(self._is_daily, frames.after.columns))
        plain = [at for at, is_one in enumerate(is_daily) if not is_one]
        yield Deferred(plain, partial(converted, plain))
        yield from (Deferred([at], partial(daily, at)) for at in np.flatnonzero(is_daily).tolist())

    def _dates(self, clock: Clock) -> Ints:
        if self.daily_anchor is None:
            return clock.day
        return to_wall(clock.instants, _anchor_zone(self.daily_anchor)) // DAY

    def _is_daily(self, column: Hashable) -> bool:
        return any(f"_{column}".endswith(f"_{name}") for name in self.daily_columns or ())

    def _move_daily_values(self, frame: pd.DataFrame, positions: list[int]) -> pd.DataFrame:
        clock = Clock(frame.index)
        dates = self._dates(clock)
        moves = {at: _plan_moves(frame.iloc[:, at], clock, dates) for at in positions}

        targets = np.unique(np.concatenate([instants for _, instants in moves.values()]))
        lacking = targets[clock.rows_at(targets) < 0]
        result = _add_rows(frame, clock, lacking) if lacking.size else frame.copy(deep=False)
        result_clock = Clock(result.index) if lacking.size else clock
        for at, (rows, instants) in moves.items():
            column = frame.iloc[:, at]
            if (sources := _daily_rows(column, clock, result_clock, rows, instants)) is not None:
                result.isetitem(at, take_rows(column, sources, result.index))
        return result


def _as_it_was(index: pd.DatetimeIndex) -> Sentence:
    """Each row's time on the clock that the input had, which is that of `index`."""
    wall, name = index.tz_localize(None), "UTC"
    if str(index.tz) != name:
        _, firsts, codes = np.unique(wall.asi8 - index.asi8, return_index=True, return_inverse=True)
        name = index[firsts].strftime("%Z").to_numpy(object)[codes]
    return Sentence("was {time} {zone}", facts={"time": wall, "zone": name})


def _daily_rows(
    column: pd.Series, clock: Clock, result: Clock, rows: Ints, instants: Ints
) -> Ints | None:
    """The input row behind each output row, or -1. `None` if no value moves."""
    if rows.size == column.count() and np.array_equal(instants, clock.instants[rows]):
        return None
    sources = np.full(result.instants.size, -1)
    sources[result.rows_at(instants)] = rows
    return sources


def _rows_kept(clock: Clock, result: Clock) -> Ints:
    """The input row behind each row of a frame that `_add_rows` made, or -1."""
    rows = np.full(result.instants.size, -1)
    rows[clock.rows_at(result.instants) >= 0] = np.argsort(clock.instants, kind="stable")
    return rows


def _plan_moves(column: pd.Series, clock: Clock, dates: Ints) -> tuple[Ints, Ints]:
    """Input rows of a daily column, and the instant at which each one's value is to appear."""
    present = pd.notna(column.array)
    rows = np.flatnonzero(present)
    days, firsts, day_of_row, counts = np.unique(
        dates[rows], return_index=True, return_inverse=True, return_counts=True
    )
    codes = column.iloc[rows].factorize()[0]
    if (unequal := np.flatnonzero(codes != codes[firsts][day_of_row])).size:
        clash = rows[[firsts[day_of_row[unequal[0]]], unequal[0]]]
        one, other = column.iloc[clash]
        raise ValueError(
            f"{_NAME}: the daily column {column.name!r} has more than one value on "
            f"{np.datetime64(int(dates[clash[0]]), 'D')}: {one} and {other}. If its days follow "
            "another zone, name that as `daily_anchor`; if it is not daily, change `daily_columns`."
        )
    day_starts = midnights(days, clock.zone)
    if not (spread := counts > 1).any():
        return rows[firsts], day_starts

    # Values that a resampling spread over their day stay spread, over the same date here.
    # The frame's edge can cut such a day down to one row.
    spread |= np.isin(clock.instants[rows[firsts]], (clock.instants.min(), clock.instants.max()))
    day = np.searchsorted(days, clock.day).clip(max=days.size - 1)
    on_spread_day = (days[day] == clock.day) & spread[day]
    stays = on_spread_day & present & (dates == clock.day)
    gains = on_spread_day & ~stays & ((dates != clock.day) | (clock.instants == day_starts[day]))
    return (
        np.concatenate([np.flatnonzero(stays), rows[firsts][day[gains]], rows[firsts][~spread]]),
        np.concatenate([clock.instants[stays], clock.instants[gains], day_starts[~spread]]),
    )


def _add_rows(frame: pd.DataFrame, clock: Clock, instants: Ints) -> pd.DataFrame:
    inside = instants[(instants > clock.instants.min()) & (instants < clock.instants.max())]
    if inside.size:
        context.warn(
            f"{_NAME} added {count(inside.size, 'midnight row')} inside the data "
            "to hold daily values, "
            f"the first at {clock.index_at(inside[:1])[0]}. Their other columns are empty."
        )
    instants = np.concatenate([clock.instants, instants])
    order = np.argsort(instants, kind="stable")
    return frame.reset_index(drop=True).reindex(order).set_axis(clock.index_at(instants[order]))
