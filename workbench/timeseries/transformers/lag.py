"""Earlier or later values of a column, found by timestamp."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from functools import cache, partial
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from workbench.engine import context
from workbench.engine.links import Deferred, Link, Rows, StatedLinks, positions_of
from workbench.engine.params.component import Names, OneOrMany, component, one_or_many
from workbench.engine.time.clock import DAY, HOUR, MINUTE, SECOND, Clock, Ints, to_index
from workbench.engine.time.durations import (
    LONGEST,
    Duration,
    counts_local_days,
    format_step,
    parse_duration,
)
from workbench.engine.time.spacing import commonest_spacing
from workbench.timeseries.size_limit import require_room
from workbench.timeseries.time.reach import CLOCK_CHANGE, Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.columns.appending import append_blocks, require_new_names
from workbench.timeseries.transformers.columns.patterns import matching_columns, single_column
from workbench.timeseries.transformers.columns.row_copies import copy_rows
from workbench.timeseries.transformers.daily.slots import warn_if_utc
from workbench.timeseries.transformers.index_checks import require_datetime_index, require_distinct
from workbench.timeseries.transformers.link_tools import COPIED, Columns, Frames

_NAMED_UNITS = {
    "h": ("h", "1h", "hour", "hours"),
    "min": ("min", "1min", "minute", "minutes"),
    "s": ("s", "1s", "second", "seconds"),
}
_UNIT_LENGTHS = {"d": DAY, "h": HOUR, "min": MINUTE, "s": SECOND}


def _whole_numbers(given: Any) -> tuple[int, ...]:
    if isinstance(given, range):  # Not `len`, which fails past 2**63.
        lags_given = (given.stop - given.start) // given.step
        require_room(0, lags_given, step="This range", remedy="Use fewer `lags`.")
    lags = one_or_many(given)
    for lag in lags:
        if type(lag) is not int:
            raise TypeError(f"`lags` counts steps of `freq`, so {lag!r} must be a whole number.")
    return lags


@component
class LagTransformer(Transformer):
    """Add each column's value from some time before, such as `price_d-7`, or after.

    >>> days = pd.date_range("2024-01-01", periods=2, tz="Europe/Warsaw")
    >>> frame = pd.DataFrame({"price": [10, 20]}, days)
    >>> LagTransformer("price", lags=1, freq="1D").transform(frame)["price_d-1"].tolist()
    [nan, 10.0]
    """

    always_shown = ("lags", "freq")

    columns: Names | None = Field(
        default=None,
        min_length=1,
        description="Columns to lag, by name or by a pattern such as price_h*. Unset means all.",
    )
    lags: Annotated[OneOrMany[int], BeforeValidator(_whole_numbers)] = Field(
        default=(1,),
        validate_default=True,
        description="How many steps to look back. A negative number looks ahead.",
    )
    freq: Duration = Field(
        default="1h",
        description="One step: 1h or 15min of elapsed time, or 1D for the same local clock time.",
    )

    def __post_init__(self) -> None:
        length = parse_duration(self.freq)
        if length % SECOND:
            raise ValueError(f"`freq` {self.freq!r} must be a whole number of seconds.")
        if not any(self.lags):
            raise ValueError("`lags` needs a number other than 0, such as 1.")
        if max(map(abs, self.lags)) * length > LONGEST:
            raise ValueError(
                "A lag reaches past 100 years. Use smaller `lags` or a shorter `freq`."
            )
        if self.columns and len(set(self.columns)) < len(self.columns):
            raise ValueError("`columns` has a name twice. Give each once.")
        if self.columns is None and min(self.lags) < 0:
            raise ValueError(
                "A negative lag copies future values. Set `columns` to those known in advance."
            )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        step = type(self).__name__
        columns = self._lagged(df)
        suffixes = self._shifts()
        remedy = "Use fewer `columns` or `lags`, or a shorter range."
        require_room(
            len(df), len(columns) * len(suffixes), step=step, remedy=remedy, rows_in_memory=len(df)
        )
        names = [f"{column}_{suffix}" for column in columns for suffix in suffixes]
        require_new_names(df, names, step=step)

        clock = self._clock(df.index)
        rows = {suffix: self._rows_behind(clock, shift) for suffix, shift in suffixes.items()}
        self._warn_of_empty_lags(df.index, rows)
        values = [single_column(df, column, step=step) for column in columns]
        return append_blocks(df, names, copy_rows(values, list(rows.values())))

    def reach(self) -> Reach:
        shifts = [pd.Timedelta(shift) for shift in self._shifts().values()]
        slack = CLOCK_CHANGE if self._by_calendar else pd.Timedelta(0)
        back = [shift + slack for shift in shifts if shift.value > 0]
        forward = [slack - shift for shift in shifts if shift.value < 0]
        return Reach(*(max(side, default=pd.Timedelta(0)) for side in (back, forward)))

    def _links_(self, frames: Frames) -> StatedLinks:
        shifts = list(self._shifts().values())

        @cache
        def plan() -> tuple[list[int], Clock | pd.Index]:
            given = positions_of(frames.before)
            read = [given[name] for name in self._lagged(frames.before)]
            return read, self._clock(frames.before.index)

        def of_lag(number: int, added: range) -> Iterator[Link | Deferred]:
            (read, clock), shift = plan(), shifts[number]
            columns: Columns = {new: (old,) for new, old in zip(added, read, strict=True)}
            rows = self._rows_behind(clock, shift)
            holes = np.flatnonzero(rows < 0)
            times = partial(self._times_behind, clock, holes, shift)
            yield frames.without_a_row(columns, holes, times)
            yield Link(0, columns, Rows.take(rows), says=COPIED, meant_ahead=shift < 0)

        return frames.appended(len(shifts), of_lag)

    def _times_behind(self, clock: Clock | pd.Index, rows: Ints, shift: int) -> pd.Index:
        if not isinstance(clock, Clock):
            return (clock[rows] - pd.Timedelta(shift)).astype(str)
        if self._by_calendar:
            return to_index(clock.wall[rows] - shift, None)
        return clock.index_at(clock.instants[rows] - shift)

    def _clock(self, index: pd.Index) -> Clock | pd.Index:
        """Periods and durations have no clock, and stand for themselves."""
        step = type(self).__name__
        if self._by_calendar or not isinstance(index, pd.TimedeltaIndex | pd.PeriodIndex):
            require_datetime_index(index, step=step, error=TypeError)
        require_distinct(index, step=step)
        if not isinstance(index, pd.DatetimeIndex):
            return index
        clock = Clock(index)
        if self._by_calendar:
            warn_if_utc(clock, step=step)
        return clock

    def _rows_behind(self, clock: Clock | pd.Index, shift: int) -> Ints:
        """The input row behind each output row, or -1."""
        if not isinstance(clock, Clock):
            return clock.get_indexer(clock - pd.Timedelta(shift))
        if self._by_calendar:
            return clock.rows_at_wall(clock.wall - shift, clock.second_pass)
        return clock.rows_at(clock.instants - shift)

    @property
    def _by_calendar(self) -> bool:
        return counts_local_days(self.freq)

    def _shifts(self) -> dict[str, int]:
        """How far each lag looks back, by its suffix."""
        length, written = parse_duration(self.freq), self.freq.strip().lower()
        named = [unit for unit, spellings in _NAMED_UNITS.items() if written in spellings]
        units = ["d"] if self._by_calendar else named or list(_NAMED_UNITS)
        shifts = {}
        for shift in (lag * length for lag in self.lags if lag):
            unit = next(unit for unit in units if shift % _UNIT_LENGTHS[unit] == 0)
            shifts[f"{unit}{-shift // _UNIT_LENGTHS[unit]:+}"] = shift
        return shifts

    def _lagged(self, df: pd.DataFrame) -> list[Hashable]:
        return matching_columns(df, self.columns or df.columns.tolist(), step=type(self).__name__)

    def _warn_of_empty_lags(self, index: pd.Index, rows: dict[str, Ints]) -> None:
        if not isinstance(index, pd.DatetimeIndex) or index.empty:
            return
        causes = defaultdict(list)
        for suffix, shift in self._shifts().items():
            if rows[suffix].max() >= 0:
                continue
            spacing = commonest_spacing(Clock(index).instants)
            if spacing and shift % spacing:
                cause = (
                    f"the rows are {format_step(spacing)} apart. "
                    "Use a multiple of that, or put a ResampleTransformer before it."
                )
            else:
                cause = "no two rows are that far apart. Load a longer range, or use a shorter lag."
            causes[cause].append(f"_{suffix}")
        for cause, suffixes in causes.items():
            context.warn(
                f"{type(self).__name__}: the {', '.join(suffixes)} columns are empty, since {cause}"
            )
