"""Earlier or later values of a column, found by timestamp."""

import re
from collections import defaultdict
from collections.abc import Hashable, Sequence
from fnmatch import fnmatchcase
from typing import Annotated, Any

import pandas as pd
from pydantic import BeforeValidator, Field

from workbench.engine import context
from workbench.engine.cell_origins import CellOrigins
from workbench.engine.columns import require_columns
from workbench.engine.params.component import Names, component, one_or_many
from workbench.timeseries.clock import DAY, HOUR, MINUTE, SECOND, Clock, Ints
from workbench.timeseries.durations import (
    LONGEST,
    Duration,
    commonest_spacing,
    format_step,
    parse_duration,
)
from workbench.timeseries.reach import CLOCK_CHANGE, Reach
from workbench.timeseries.sizes import require_room
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.day_slots import warn_if_utc
from workbench.timeseries.transformers.new_columns import (
    append_blocks,
    require_new_names,
    single_column,
)
from workbench.timeseries.transformers.origins import (
    clock_of,
    copied,
    kept,
    no_row,
    rows_around,
    say_instant,
    say_wall,
    unchanged,
)
from workbench.timeseries.transformers.row_copies import copy_rows
from workbench.timeseries.transformers.stamps import require_datetime_index, require_distinct

_CALENDAR_DAYS = re.compile(r"days?|\+?(\d+(\.0*)?)?\s*d")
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
    """Add each column's value from some time before, such as `price_d-7`, or after."""

    always_shown = ("lags", "freq")

    columns: Names | None = Field(
        default=None,
        min_length=1,
        description="Columns to lag, by name or by a pattern such as price_h*. Unset means all.",
    )
    lags: Annotated[Sequence[int], BeforeValidator(_whole_numbers)] = Field(
        default=(1,), description="How many steps to look back. A negative number looks ahead."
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
        matches = self._matches(df.columns.tolist())
        require_columns(df, [entry for entry, found in matches.items() if not found], step=step)
        columns = _once_each(matches)
        suffixes = self._shifts()
        remedy = "Use fewer `columns` or `lags`, or a shorter range."
        require_room(
            len(df), len(columns) * len(suffixes), step=step, remedy=remedy, held_rows=len(df)
        )
        names = [f"{column}_{suffix}" for column in columns for suffix in suffixes]
        require_new_names(df, names, step=step)

        rows = self.source_rows(df.index)
        self._warn_of_empty_lags(df.index, rows)
        values = [single_column(df, column, step=step) for column in columns]
        return append_blocks(df, names, copy_rows(values, list(rows.values())))

    def reach(self) -> Reach:
        shifts = [pd.Timedelta(shift) for shift in self._shifts().values()]
        slack = CLOCK_CHANGE if self._by_calendar else pd.Timedelta(0)
        back = [shift + slack for shift in shifts if shift.value > 0]
        forward = [slack - shift for shift in shifts if shift.value < 0]
        return Reach(*(max(side, default=pd.Timedelta(0)) for side in (back, forward)))

    def column_origins(self, columns: Sequence[Hashable]) -> dict[Hashable, tuple[Hashable, ...]]:
        kept: dict[Hashable, tuple[Hashable, ...]] = {column: (column,) for column in columns}
        suffixes = self._shifts()
        lagged = _once_each(self._matches(columns))
        return kept | {f"{column}_{suffix}": (column,) for column in lagged for suffix in suffixes}

    def cell_origins(
        self, before: pd.DataFrame, after: pd.DataFrame, column: Hashable, row: int
    ) -> CellOrigins | None:
        if column in before.columns:
            return unchanged(column, row)
        stem, _, suffix = str(column).rpartition("_")
        name = stem if stem in before.columns else next(c for c in before if str(c) == stem)
        shift = kept("shifts", self._shifts)[suffix]
        if not isinstance(before.index, pd.DatetimeIndex):
            source = kept("rows", lambda: self.source_rows(before.index))[suffix][row]
            time = str(before.index[row] - pd.Timedelta(shift))
            return no_row(time) if source < 0 else copied(before, name, source)
        clock = clock_of(before)
        day = clock.instants[row] // DAY

        def plan() -> tuple[Ints, Ints]:
            rows = rows_around(before, day)
            return rows, self._rows_behind(clock, Clock(before.index[rows]), shift)

        rows, sources = kept((suffix, day), plan)
        if (source := sources[rows.searchsorted(row)]) >= 0:
            return copied(before, name, source)
        if self._by_calendar:
            return no_row(say_wall(Clock(before.index[[row]]).wall[0] - shift))
        return no_row(say_instant(clock, clock.instants[row] - shift))

    def source_rows(self, index: pd.Index) -> dict[str, Ints]:
        """For each lag, by its suffix: the input row behind each output row, or -1."""
        step, shifts = type(self).__name__, self._shifts().items()
        if self._by_calendar or not isinstance(index, pd.TimedeltaIndex | pd.PeriodIndex):
            require_datetime_index(index, step=step, error=TypeError)
        require_distinct(index, step=step)
        if not isinstance(index, pd.DatetimeIndex):
            return {name: index.get_indexer(index - pd.Timedelta(by)) for name, by in shifts}
        clock = Clock(index)
        if self._by_calendar:
            warn_if_utc(clock, step=step)
        return {name: self._rows_behind(clock, clock, by) for name, by in shifts}

    def _rows_behind(self, clock: Clock, wanted: Clock, shift: int) -> Ints:
        if self._by_calendar:
            return clock.rows_at_wall(wanted.wall - shift, wanted.second_pass)
        return clock.rows_at(wanted.instants - shift)

    @property
    def _by_calendar(self) -> bool:
        return bool(_CALENDAR_DAYS.fullmatch(self.freq.strip().lower()))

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

    def _matches(self, available: Sequence[Hashable]) -> dict[Hashable, list[Hashable]]:
        """The columns that each entry of `columns` picks. An exact name is no pattern."""
        held = set(available)
        return {
            entry: [entry]
            if entry in held
            else [name for name in available if fnmatchcase(str(name), str(entry))]
            for entry in self.columns or available
        }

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


def _once_each(matches: dict[Hashable, list[Hashable]]) -> list[Hashable]:
    return list(dict.fromkeys(column for found in matches.values() for column in found))
