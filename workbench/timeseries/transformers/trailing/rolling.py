"""Statistics of the window of time before each row."""

from collections.abc import Hashable, Iterator
from functools import cache, cached_property, partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from pandas.api.indexers import BaseIndexer
from pydantic import Field

from workbench.engine import context
from workbench.engine.links import Deferred, Link, Rows, positions_of
from workbench.engine.params.component import Names, OneOrMany, component
from workbench.engine.tables.cells import Floats, Mask, as_floats, holds_numbers
from workbench.engine.time.clock import DAY, HOUR, SHORTEST_DAY, Clock, Ints
from workbench.engine.time.durations import Duration, counts_local_days, format_step, parse_duration
from workbench.engine.time.spacing import commonest_spacing
from workbench.timeseries.time.reach import Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.appending import append_blocks, require_addable
from workbench.timeseries.transformers.columns.patterns import matching_columns, single_column
from workbench.timeseries.transformers.daily.slots import warn_if_utc
from workbench.timeseries.transformers.index_checks import sorted_clock
from workbench.timeseries.transformers.link_tools import Columns, Frames, say_periods, words
from workbench.timeseries.transformers.trailing.spans import reach_back, span_starts
from workbench.timeseries.transformers.trailing.window_sums import WindowSums

_NAME = "RollingTransformer"

Statistics = OneOrMany[Literal["mean", "median", "min", "max", "sum", "std"]]


@component
class RollingTransformer(Transformer):
    """Add statistics of the window before each row, such as `price_mean_24h`.

    >>> hours = pd.date_range("2024-01-01", periods=4, freq="h", tz="Europe/Warsaw")
    >>> frame = pd.DataFrame({"price": [10, 20, 30, 900]}, hours)
    >>> RollingTransformer("price", "2h").transform(frame)["price_mean_2h"].tolist()
    [nan, nan, 15.0, 25.0]
    """

    always_shown = ("window", "stats")

    columns: Names = Field(
        min_length=1, description="Columns to summarise, by name or by a pattern such as load_*."
    )
    window: Duration = Field(
        default="24h",
        description="How far back: 24h of elapsed time, or 7D to the same local clock time.",
    )
    stats: Statistics = Field(
        default=("mean",), validate_default=True, min_length=1, description="Statistics to add."
    )
    min_coverage: float = Field(
        default=1.0, ge=0, le=1, description="The share of a window's values that must be present."
    )
    include_current: bool = Field(
        default=False, description="End the window with the row's own value, not just before it."
    )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        clock = sorted_clock(df.index, step=_NAME)
        columns = matching_columns(df, self.columns, step=_NAME)
        names = [name for column in columns for name in self._names(column).values()]
        remedy = "Use fewer `columns` or `stats`, or a shorter range."
        require_addable(df, names, step=_NAME, remedy=remedy)
        if counts_local_days(self.window):
            warn_if_utc(clock, step=_NAME)

        windows = _Windows(clock, self)
        block = np.empty((len(names), len(df)))
        for column, part in zip(columns, np.split(block, len(columns)), strict=True):
            context.check_cancelled()
            values = _numbers(df, column)
            counts = windows.counts(np.isfinite(values))
            enough = windows.has_enough(counts)
            if len(df) and not enough.any():
                context.warn(
                    f"{_NAME}: no {self.window} window has enough values of {column!r}, so its "
                    "statistics are empty. Load a longer range, fill the gaps first, or lower "
                    "`min_coverage`."
                )
            for statistic, target in zip(self._names(column), part, strict=True):
                target[:] = windows.statistic(values, counts, statistic)
                target[~enough] = np.nan
        return append_blocks(df, names, [(block, np.arange(len(names)))])

    def reach(self) -> Reach:
        return reach_back(self.window)

    def _links_(self, frames: Frames) -> Iterator[Link | Deferred]:
        given, made = positions_of(frames.before), positions_of(frames.after)
        windows = cache(lambda: _Windows(Clock(frames.before.index), self))

        def of_column(column: Hashable, written: dict[str, int]) -> Iterator[Link]:
            present = np.isfinite(_numbers(frames.before, column))
            return windows().links(frames, present, given[column], written)

        yield frames.in_place()
        for column in matching_columns(frames.before, self.columns, step=_NAME):
            written = {statistic: made[name] for statistic, name in self._names(column).items()}
            yield Deferred(list(written.values()), partial(of_column, column, written))

    def _names(self, column: Hashable) -> dict[str, str]:
        length = parse_duration(self.window)
        if counts_local_days(self.window):
            window = f"{length // DAY}d"
        else:
            window = format_step(length) if length % HOUR else f"{length // HOUR}h"
        return {statistic: f"{column}_{statistic}_{window}" for statistic in self.stats}


class _Windows(BaseIndexer):
    """The rows in each row's window, and how many there would be if none were absent."""

    def __init__(self, clock: Clock, settings: RollingTransformer) -> None:
        super().__init__()
        own, times = settings.include_current, clock.instants
        self.spacing = commonest_spacing(times) or parse_duration(settings.window)
        if len(times) > 1 and self.spacing >= SHORTEST_DAY:
            # Rows a day apart count as that, though the day has 23 or 25 hours.
            times = np.rint((times - times[0]) / DAY).astype(np.int64) * DAY
            self.spacing = commonest_spacing(times) or DAY
            first = times - parse_duration(settings.window) + own
        else:
            first = span_starts(clock, settings.window, open_start=own)
        _require_one_step(clock, times, self.spacing)
        self.starts: Ints = times.searchsorted(first)
        self.stops: Ints = np.arange(len(times)) + own
        self.expected: Ints = ((times - first) // self.spacing + own).clip(min=1)
        self._min_coverage = settings.min_coverage

    def get_window_bounds(
        self, num_values: int, min_periods: Any, center: Any, closed: Any, step: Any
    ) -> tuple[Ints, Ints]:
        return self.starts, self.stops

    def statistic(self, values: Floats, counts: Ints, how: str) -> Floats:
        if how in ("min", "max", "median"):
            return pd.Series(values).rolling(self, min_periods=1).agg(how).to_numpy()
        return self._sums.statistic(values, counts, how)

    @cached_property
    def _sums(self) -> WindowSums:
        return WindowSums(self.starts, self.stops)

    def counts(self, chosen: Mask) -> Ints:
        so_far = np.zeros(len(chosen) + 1, np.int64)
        np.cumsum(chosen, out=so_far[1:])
        return so_far.take(self.stops) - so_far.take(self.starts)

    def has_enough(self, counts: Ints) -> Mask:
        return (counts > 0) & (counts / self.expected >= self._min_coverage)

    def links(
        self, frames: Frames, present: Mask, old: int, written: dict[str, int]
    ) -> Iterator[Link]:
        counts = self.counts(present)
        enough, say = self.has_enough(counts), partial(say_periods, length=self.spacing)
        every: Columns = dict.fromkeys(written.values(), (old,))
        short, holes = np.flatnonzero(~enough), np.flatnonzero(~present)
        first, last = (holes.searchsorted(side[short]) for side in (self.starts, self.stops))
        yield frames.link(
            every,
            short,
            Rows.windows(first, last, holes),
            "empty: {column} has values for only {found} of the window's {periods}",
            found=counts[short],
            periods=words(say, self.expected[short]),
        )
        full = np.flatnonzero(enough)
        rows, periods = Rows.windows(self.starts[full], self.stops[full]), words(say, counts[full])
        for statistic, new in written.items():
            said = statistic + " of {periods} of {column}, from {row} to {last}"
            yield frames.link({new: (old,)}, full, rows, said, periods=periods)


def _require_one_step(clock: Clock, times: Ints, step: int) -> None:
    """Rows closer than the others would count for more than their share of the time."""
    close = np.flatnonzero((np.diff(times) < step) & (np.diff(clock.wall) != step))
    # Months differ in length.
    if close.size and step < 28 * DAY:
        raise ValueError(
            f"{_NAME} needs rows of one step, but most are {format_step(step)} apart and "
            f"{clock.index[close[0] + 1]} comes sooner. Put a ResampleTransformer before it."
        )


def _numbers(frame: pd.DataFrame, name: Hashable) -> Floats:
    column = single_column(frame, name, step=_NAME)
    if not holds_numbers(column) and column.notna().any():
        raise ValueError(
            f"{_NAME} needs numbers, but {name!r} holds {column.dtype}. "
            "Convert it, or take it out of `columns`."
        )
    return as_floats(column)
