"""Filling gaps from earlier values."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field

from workbench.engine import context
from workbench.engine.links import Deferred, Link, Rows, carried, positions_of
from workbench.engine.links.paths import column_values
from workbench.engine.params.component import Integer, Names, component
from workbench.engine.tables.cells import Mask
from workbench.engine.tables.column_errors import require_columns
from workbench.engine.time.clock import DAY, Clock, Ints
from workbench.engine.time.durations import parse_duration
from workbench.engine.wording import count
from workbench.timeseries.time.reach import Direction, Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.patterns import single_column
from workbench.timeseries.transformers.columns.values import take_rows
from workbench.timeseries.transformers.index_checks import sorted_clock
from workbench.timeseries.transformers.link_tools import COPIED, Frames

_NAME = "ImputeTransformer"
_SEASONS = {"previous_day": DAY, "previous_week": 7 * DAY}


def _check_limit(limit: int | str | None) -> int | str | None:
    if isinstance(limit, str):
        if limit.strip().isdigit():
            raise ValueError(
                f"{limit!r} has no unit. For rows, give the number {limit.strip()} without "
                f"quotes; for a time, write it like '{limit.strip()}h'."
            )
        parse_duration(limit)
    elif limit is not None and limit < 1:
        raise ValueError("should be at least 1 row, or None for no limit")
    return limit


@component
class ImputeTransformer(Transformer):
    """Fill empty cells from earlier real values, between a column's first and last one.

    >>> hours = pd.date_range("2024-01-01", periods=3, freq="h", tz="UTC")
    >>> frame = pd.DataFrame({"load": [5.0, None, 7.0]}, hours)
    >>> ImputeTransformer("load").transform(frame)["load"].tolist()
    [5.0, 5.0, 7.0]
    """

    always_shown = ("method",)

    columns: Names = Field(min_length=1, description="Columns to fill.")
    method: Literal["ffill", "previous_day", "previous_week"] = Field(
        default="ffill",
        description="Take the last real value, or that at the same time a day or a week earlier.",
    )
    limit: Annotated[Integer | str | None, AfterValidator(_check_limit)] = Field(
        default=None,
        description="How far past the last real value to fill: rows, or a duration such as 6h.",
    )
    flag: bool = Field(
        default=True, description="Add <column>_imputed, which is 1 where a cell was filled."
    )
    suffix: str = Field(
        default="", description="Write to <column><suffix> and leave the column as it is."
    )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        clock = sorted_clock(df.index, step=_NAME)
        require_columns(df, self.columns, step=_NAME)
        seasons = self._seasons(clock)

        written: dict[str, pd.Series | Ints] = {}
        filled = left = 0
        for name in dict.fromkeys(self.columns):
            context.check_cancelled()
            column, target = single_column(df, name, step=_NAME), name + self.suffix
            real = pd.notna(column.array)
            gaps, donors = self._find_donors(clock, seasons, real)
            if gaps.size:
                rows = np.arange(len(df))
                rows[gaps] = donors
                written[target] = take_rows(column, rows, df.index)
            elif self.suffix:
                written[target] = column
            if self.flag:
                flag = f"{target}_imputed"
                flags = written[flag] = _earlier_flags(df, flag)
                flags[gaps] = 1
            filled += gaps.size
            left += len(df) - int(real.sum()) - gaps.size
        context.log(
            f"Filled {count(filled, 'empty cell')} by {self.method}; {left:,} remain empty."
        )

        result = df.copy(deep=False)
        for name in written.keys() & set(df.columns):
            result[name] = written.pop(name)
        return pd.concat([result, pd.DataFrame(written, df.index)], axis=1) if written else result

    def reach(self) -> Reach:
        if self.method in _SEASONS:
            return Reach.unbounded(f"{self.method} steps back until it finds a value")
        if self.limit is None:
            return Reach.unbounded("it has no `limit`")
        # Rows have no set length, and the value that closes a gap may come at any time.
        return Reach(self.limit if isinstance(self.limit, str) else "1D", "1D")

    def needs_more(
        self, df: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp
    ) -> set[Direction]:
        wanted = (df.index >= start) & (df.index < end)
        sides: set[Direction] = set()
        for name in self.columns:
            real = pd.notna(df[name].array)
            gaps = np.flatnonzero(wanted & ~real)
            if not gaps.size:
                continue
            if real.any() and not real[gaps[-1] :].any():
                sides.add("forward")
            if seasons := self._seasons(Clock(df.index)):
                if seasons.find_donors(real, gaps)[0].size < gaps.size:
                    sides.add("back")
            elif not real[: gaps[0]].any() and not self._limit_ends_within(gaps[0]):
                sides.add("back")
        return sides

    def _links_(self, frames: Frames) -> Iterator[Link | Deferred]:
        given, made = positions_of(frames.before), positions_of(frames.after)
        endings = [self.suffix, f"{self.suffix}_imputed"][: 1 + self.flag]
        written = {name: [made[name + ending] for ending in endings] for name in self.columns}
        yield carried(frames.before, frames.after, but=chain(*written.values()))
        for name, (new, *flags) in written.items():
            yield Deferred(
                [new, *flags], partial(self._column_links, frames, given[name], new, flags)
            )
            for flag in flags:
                yield Deferred([flag], partial(_flag_links, frames, given[name], new, flag))

    def _column_links(
        self, frames: Frames, old: int, new: int, flags: list[int]
    ) -> Iterator[Link | Deferred]:
        real = pd.notna(column_values(frames.before, old))
        kept = np.flatnonzero(real)
        link = frames.link({new: (old,)}, kept, Rows.take(kept))
        yield replace(link, says=COPIED) if self.suffix else link
        of_gaps = partial(self._gap_links, frames, real, old, new, flags)
        yield Deferred([new, *flags], of_gaps, at=np.flatnonzero(~real))

    def _gap_links(
        self, frames: Frames, real: Mask, old: int, new: int, flags: list[int]
    ) -> Iterator[Link]:
        clock, columns = Clock(frames.before.index), {new: (old,)}
        kept, gaps = np.flatnonzero(real), np.flatnonzero(~real)
        seasons = self._seasons(clock)
        filled, donors = self._find_donors(clock, seasons, real)
        left = np.setdiff1d(gaps, filled, assume_unique=True)
        yield frames.link(columns, filled, Rows.take(donors), "empty, so taken from {row}")
        for at, reason, facts in self._why_left(clock, kept, left):
            yield frames.link(columns, at, Rows.take(at), f"empty: {reason}", **facts)

        # The gap up to the cell, then the value that closes it, without which it stays empty.
        following = kept.searchsorted(gaps)
        chosen = dict.fromkeys([new, *flags], (old,))
        so_far = Rows.windows(np.append(0, kept + 1)[following], gaps + 1)
        yield replace(frames.link(chosen, gaps, so_far), role="condition")
        closing = frames.link(chosen, gaps, Rows.take(np.append(kept, -1)[following]))
        yield replace(closing, role="condition", harmless_ahead=True)
        if seasons:
            passed = seasons.passed_over(real, gaps)
            yield replace(frames.link(chosen, gaps, passed), role="condition")

    def _why_left(
        self, clock: Clock, kept: Ints, left: Ints
    ) -> Iterator[tuple[Ints, str, dict[str, pd.Index]]]:
        following = kept.searchsorted(left)
        yield left[following == 0], "no earlier value to fill it from", {}
        left, following = left[following > 0], following[following > 0]
        latest, last = kept[following - 1], following == kept.size
        near = self._within_limit(clock, left, latest)
        limit = self.limit if isinstance(self.limit, str) else count(self.limit or 0, "row")
        season = self.method.removeprefix("previous_")
        for rows, reason in (
            (last, "nothing is filled after the last value, at {time}"),
            (~last & ~near, f"over the limit of {limit} past the value at {{time}}"),
            (~last & near, f"no earlier {season} has a value at this time"),
        ):
            yield left[rows], reason, {"time": clock.index[latest[rows]]}

    def _within_limit(self, clock: Clock, gaps: Ints, latest: Ints) -> Mask:
        if isinstance(self.limit, str):
            return clock.instants[gaps] - clock.instants[latest] <= parse_duration(self.limit)
        return gaps - latest <= (self.limit or clock.instants.size)

    def _limit_ends_within(self, rows: int) -> bool:
        """A duration always does, since `reach` loads that much."""
        return self.limit is not None and (isinstance(self.limit, str) or self.limit <= rows)

    def _seasons(self, clock: Clock) -> "_Seasons | None":
        return _Seasons(clock, _SEASONS[self.method]) if self.method in _SEASONS else None

    def _find_donors(
        self, clock: Clock, seasons: "_Seasons | None", real: Mask
    ) -> tuple[Ints, Ints]:
        """From a column's mask of real values to the rows to fill and the row each one copies."""
        real_rows, gaps = np.flatnonzero(real), np.flatnonzero(~real)
        following = np.searchsorted(real_rows, gaps)
        inside = (following > 0) & (following < real_rows.size)
        gaps, latest = gaps[inside], real_rows[following[inside] - 1]
        near = self._within_limit(clock, gaps, latest)
        gaps, latest = gaps[near], latest[near]
        return seasons.find_donors(real, gaps) if seasons and gaps.size else (gaps, latest)


class _Seasons:
    """The rows lined up by their wall-clock time of day (or of week), then by date."""

    def __init__(self, clock: Clock, season: int) -> None:
        self._phase = clock.wall % season
        self._order = np.argsort(self._phase, kind="stable")
        # A repeated time's second pass takes the first one's place, so neither fills the other.
        places = np.arange(self._order.size)
        places[1:] -= np.diff(clock.wall[self._order]) == 0
        self._place = np.empty_like(places)
        self._place[self._order] = places

    def find_donors(self, real: Mask, gaps: Ints) -> tuple[Ints, Ints]:
        real_rows = self._order[real[self._order]]
        places = self._place[real_rows]
        previous = np.searchsorted(places, self._place[gaps]) - 1
        gaps, previous = gaps[previous >= 0], previous[previous >= 0]
        donors = real_rows[np.searchsorted(places, places[previous])]  # The earlier of two passes.
        same_time = self._phase[donors] == self._phase[gaps]
        return gaps[same_time], donors[same_time]

    def passed_over(self, real: Mask, gaps: Ints) -> Rows:
        """For each gap, the empty rows at its time of day (or of week) since the last value."""
        places, phases = np.arange(real.size), self._phase[self._order]
        since = np.maximum.accumulate(np.where(real[self._order], places + 1, 0))
        stops = self._place[gaps]
        starts = np.maximum(np.append(0, since)[stops], phases.searchsorted(self._phase[gaps]))
        return Rows.windows(starts, stops, self._order)


def _flag_links(frames: Frames, old: int, new: int, flag: int) -> Iterator[Link]:
    name = frames.after.columns[flag]
    earlier = (positions_of(frames.before)[name],) if name in frames.before.columns else ()
    real = pd.notna(column_values(frames.before, old))
    filled = ~real & pd.notna(column_values(frames.after, new))
    raised = frames.after.iloc[:, flag].to_numpy() == 1
    for chosen, read, text in (
        (filled, (old,), "1, since {column} was empty and was filled"),
        (raised & ~filled, earlier, "1, since an earlier step filled it"),
        (~raised & real, (old, *earlier), "0, since {column} had a value"),
        (~raised & ~real, (old, *earlier), "0, since {column} was left empty"),
    ):
        at = np.flatnonzero(chosen)
        yield frames.link({flag: read}, at, Rows.take(at), text)


def _earlier_flags(df: pd.DataFrame, name: str) -> Ints:
    if name not in df.columns:
        return np.zeros(len(df), np.int64)
    return df[name].to_numpy(object, na_value=0).astype(bool).astype(np.int64)
