"""When each source column's values are known."""

import re
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench.engine.lookahead.market_clock import MarketClock
from workbench.engine.lookahead.timing import (
    ALWAYS,
    DAY,
    Offset,
    OnDay,
    TimingError,
    parse_known,
)
from workbench.engine.plan.captions import KnownTimes
from workbench.engine.tables.cells import Floats
from workbench.engine.tables.column_errors import list_names, suggest_column
from workbench.engine.time.spacing import EVIDENCE, resolution, steps_between
from workbench.engine.time.time_step import TimeStep

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord


@dataclass(frozen=True, eq=False)
class Schedule:
    """One rule, applied to one source's rows. Both arrays go by rank in time, and never fall."""

    text: str
    """Empty where nobody said, so that values count as known when their interval ends."""
    starts: Floats
    known: Floats
    """Ends with -inf, for the rank -1."""


def matches(name: Hashable, pattern: str) -> bool:
    return str(name) == pattern or fnmatchcase(str(name), pattern)


def require_matches(patterns: Iterable[str], names: list[Hashable], option: str, of: str) -> None:
    for pattern in patterns:
        if pattern != "*" and not any(matches(name, pattern) for name in names):
            raise TimingError(
                f"{pattern!r} in {option} matches no column of {of}. "
                f"{suggest_column(pattern, names)}Use a name or a pattern such as '*_forecast'. "
                f"The columns are {list_names(list(dict.fromkeys(names)), 12)}."
            )


def said_of(source: "StepRecord", known: Mapping[str, str]) -> list[str]:
    """The text for each of its columns, or an empty one. `known` comes before the source's own."""
    own = source.caption.known or KnownTimes()
    names = [str(name) for name in source.columns]
    short = [re.sub(f"^{re.escape(own.prefix)}_?", "", n) if own.prefix else n for n in names]
    if names:
        require_matches(own.given, [*names, *short], f"`known` of {source.name}", "that source")
    return [
        _narrowest(known, name)
        or _narrowest(own.given, name, without_prefix)
        or _narrowest(own.declared, name, without_prefix)
        for name, without_prefix in zip(names, short, strict=True)
    ]


def _narrowest(texts: Mapping[str, str], *names: str) -> str:
    fitting = [pattern for pattern in texts if any(matches(name, pattern) for name in names)]
    best = max(fitting, key=lambda each: (each in names, len(each.replace("*", ""))), default=None)
    return "" if best is None else texts[best]


class SourceSchedules:
    """Columns with the same rule and the same intervals share a schedule."""

    def __init__(
        self, source: "StepRecord", starts: Floats, clock: MarketClock, beyond: Iterable[Floats]
    ) -> None:
        """`beyond` has other times that its cells have read, which need ranks too."""
        self._source, self._clock = source, clock
        every = np.sort(np.concatenate([starts, *beyond]), kind="stable")
        self.starts = every[every > np.append(-np.inf, every[:-1])]
        self.ranks = self.ranks_of(starts)
        self._made: dict[Hashable, Schedule] = {}
        self.lacks_a_length = False
        """Some schedule needed the length of an interval, and nothing told it."""

    def ranks_of(self, times: Floats) -> Floats:
        return np.where(times > -np.inf, self.starts.searchsorted(times), -np.inf)

    def of(self, column: int, text: str) -> Schedule | None:
        """`None` for a column that is always known."""
        if (timing := parse_known(text) if text else Offset(0)) == ALWAYS:
            return None
        periods = (self._source.caption.known or KnownTimes()).periods
        period = periods.get(self._source.columns[column], "")
        coarse = None if period or isinstance(timing, OnDay) else self._coarse_ends(column)
        if (key := (text, period, None if coarse is None else column)) not in self._made:
            if isinstance(timing, OnDay):
                known = self._clock.on_day(self.starts, timing, latest=True)
            else:
                known = (self._ends(period) if coarse is None else coarse) + timing.length
            known = np.append(np.maximum.accumulate(known), -np.inf)
            self._made[key] = Schedule(text, self.starts, known)
        return self._made[key]

    @cached_property
    def _row_ends(self) -> Floats:
        return self.starts + _lengths(self.starts)

    def _ends(self, period: str) -> Floats:
        try:
            step = TimeStep.parse(period)
        except ValueError:
            self.lacks_a_length = len(self.starts) == 1
            return self._row_ends
        wall, span = self._clock.wall(self.starts), step.length // 1000
        if step.rule and span % (7 * DAY):  # A week begins on its value's day, whichever that is.
            ends = step.around(wall.astype(np.int64) * 1000)[1] // 1000
            return self._clock.instants(ends.astype(float))
        return self.starts + span if span % DAY else self._clock.instants(wall // DAY * DAY + span)

    def _coarse_ends(self, column: int) -> Floats | None:
        """For an hourly column among quarter-hours, whose values outlast their rows."""
        has_value = pd.notna(self._source.table.iloc[:, column].array) & (self.ranks >= 0)
        if has_value.all():
            return None
        is_held = np.zeros(len(self.starts), bool)
        is_held[self.ranks[has_value].astype(np.intp)] = True
        held = np.flatnonzero(is_held)
        skips = np.append(0, np.cumsum(np.diff(held) > 1))
        is_stretch = (skips[EVIDENCE:] - skips[:-EVIDENCE] == EVIDENCE).any()
        if not (is_stretch or (len(held) <= EVIDENCE and resolution(held, 1) > 1)):
            return None
        ends = self._row_ends.copy()
        ends[held] = self.starts[held] + _lengths(self.starts[held])
        return ends


def _lengths(starts: Floats) -> Floats:
    if len(starts) < 2:
        return np.zeros(len(starts))
    stamps = pd.DatetimeIndex(starts.astype(np.int64).view("M8[us]"), tz="UTC")
    return np.asarray(steps_between(stamps).asi8, float)
