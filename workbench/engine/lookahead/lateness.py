"""One column against its rows' deadlines: which rows are late, by how long, and the remedy."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.engine.lookahead.latest import NOTHING, Deadlines, Latest
from workbench.engine.lookahead.market_clock import MarketClock
from workbench.engine.lookahead.reads import Reads
from workbench.engine.lookahead.schedules import Schedule
from workbench.engine.lookahead.timing import DAY, HOUR, MINUTE, SECOND, OnDay, Timing
from workbench.engine.tables.cells import Floats
from workbench.engine.time.spacing import commonest_spacing
from workbench.engine.wording import count, lasting, moment

_NEARLY_ALL = 0.95
"""A change of the clocks may spare a row or two, which changes no description."""
_STEADY = 0.8
"""The share of rows with one lag that makes a column a lag, if the others read older cells."""


class Input(NamedTuple):
    """A source column; or several with one schedule, where there are too many to tell apart."""

    schedule: Schedule
    names: tuple[Hashable, ...]

    def __str__(self) -> str:
        first, others = self.names[0], len(self.names) - 1
        return f"{first} or one of {count(others, 'other column')}" if others else str(first)


@dataclass(frozen=True)
class KnownSpan:
    """When a column's newest cell of one input is known, counted from each row's decision."""

    input: str
    known: str
    """The input's rule, such as `+1h`; empty if it has none."""
    earliest: pd.Timedelta
    latest: pd.Timedelta


class Decisions:
    """When the forecast for each row of the result is made."""

    def __init__(
        self, timing: Timing, starts: Floats, ends: Floats, clock: MarketClock, labels: pd.Index
    ) -> None:
        """`ends` differ from `starts` for bins, where they are the times of their last rows."""
        self.timing, self.starts, self.ends = timing, starts, ends
        self.clock, self.labels = clock, labels
        self._later: dict[tuple[int, float], Deadlines] = {}
        self.deadlines = self.later_by()

    def later_by(self, days: int = 0, elapsed: float = 0) -> Deadlines:
        """Those of the rows that would read each row through a lag of local days, or of time."""
        if (key := (days, elapsed)) not in self._later:
            starts = self.starts + elapsed
            if isinstance(timing := self.timing, OnDay):
                times = self.clock.on_day(starts, replace(timing, days=timing.days + days))
            elif days:
                times = self.clock.instants(self.clock.wall(starts) + days * DAY) + timing.length
            else:
                times = starts + timing.length
            self._later[key] = Deadlines(np.where(starts > -np.inf, times, np.inf))
        return self._later[key]

    @cached_property
    def mirrored(self) -> Deadlines:
        """For finding the row that has the most time to spare."""
        return Deadlines(np.where(self.starts > -np.inf, -self.deadlines.times, np.inf))

    @cached_property
    def spacing(self) -> float:
        return commonest_spacing(self.starts[self.starts > -np.inf].astype(np.int64)) or HOUR

    @cached_property
    def times_of_day(self) -> tuple[NDArray[np.intp], Floats]:
        """Each row's place among the distinct ones, and those in order."""
        wall = self.clock.wall(self.starts).clip(min=-(2**62))
        codes, times = pd.factorize(wall % DAY, sort=True)
        return codes, times

    def shortest_lag(self, known: Sequence[Latest]) -> str:
        """The least by which values that are known at these times must lag to be in time."""

        def overrun(**lag: Any) -> float:
            return max(map(self.later_by(**lag).overrun, known))

        is_daily = self.spacing >= DAY - HOUR
        if not (is_daily or isinstance(self.timing, OnDay)):
            return _elapsed(ceil(overrun() / self.spacing) * self.spacing)
        days = max(1, ceil((overrun() - 2 * HOUR) / DAY))
        while overrun(days=days) > 0:
            days += 1
        # So many times 24 hours, as `shift(24)` takes, fall short when the clocks change.
        elapsed = days * DAY
        while not is_daily and overrun(elapsed=elapsed) > 0:
            elapsed += HOUR
        said = count(days, "day")
        return said if elapsed == days * DAY else f"{said} on the clock, or {_elapsed(elapsed)},"


class Lateness:
    """Only `overrun` is worked out at once, since a table may have a thousand late columns."""

    def __init__(self, reads: Reads, decisions: Decisions) -> None:
        self._reads, self._decisions = reads, decisions
        self._overruns = {
            each: decisions.deadlines.overrun(self._known(each)) for each in reads.latest
        }
        self.overrun = max(self._overruns.values(), default=-np.inf)
        self.has_unread = -np.inf in self._overruns.values()

    @property
    def inputs(self) -> list[Input]:
        """The latest first."""
        return sorted(self._overruns, key=lambda each: -self._overruns[each])

    @property
    def late_inputs(self) -> list[Input]:
        return [each for each in self.inputs if self._overruns[each] > 0]

    def spans(self) -> list[KnownSpan]:
        found = []
        for each in (each for each in self.inputs if self._overruns[each] > -np.inf):
            known = self._known(each)
            mirrored = replace(
                known, values=np.where(known.values > -np.inf, -known.values, -np.inf)
            )
            ends = -self._decisions.mirrored.overrun(mirrored), self._overruns[each]
            earliest, latest = (pd.Timedelta(int(end), "us") for end in ends)
            found.append(KnownSpan(str(each), each.schedule.text, earliest, latest))
        return found

    def rows(self) -> pd.Index:
        return self._decisions.labels[self._by_row() > self._decisions.deadlines.times]

    @cached_property
    def which_rows(self) -> str:
        """`the hours from 11:00`, or else how many and the first."""
        decisions, known = self._decisions, self._by_row()
        late = known > decisions.deadlines.times
        judged = (known > -np.inf) & (decisions.starts > -np.inf)
        if late[judged].all():
            return "every row"
        codes, times = decisions.times_of_day
        in_all, late_ones = (
            np.bincount(codes[rows], minlength=len(times)) for rows in (judged, late)
        )
        usual = np.flatnonzero(2 * late_ones > in_all)
        if not 0 < len(usual) < len(times) or usual[-1] - usual[0] >= len(usual):
            first = decisions.clock.index(decisions.starts[late].min(keepdims=True))[0]
            return f"{count(int(late.sum()), 'row')}, first {moment(first)}"
        first, end = usual[0], usual[-1] + 1
        said = f"the {'hours' if decisions.spacing == HOUR else 'rows'} "
        if end == len(times):
            said += f"from {_time_of_day(times[first])}"
        elif first == 0:
            said += f"before {_time_of_day(times[end])}"
        else:
            said += f"from {_time_of_day(times[first])} to {_time_of_day(times[end])}"
        if late_ones[usual].sum() < _NEARLY_ALL * in_all[usual].sum():
            said = f"most of {said}"
        others = int(late_ones.sum() - late_ones[usual].sum())
        return f"{said} and {count(others, 'other row')}" if others else said

    @cached_property
    def remedy(self) -> str:
        decisions, late = self._decisions, self.late_inputs
        if any(map(self._spans_the_range, late)):
            return "it reads across the whole range, so use a trailing window and lag it"
        if len(self._overruns) == 1 and (unlagged := self._unlagged(late[0])):
            return f"a lag of {decisions.shortest_lag([unlagged])} is safe"
        return f"lagging it by {decisions.shortest_lag([*map(self._known, late)])} makes it safe"

    def _known(self, input: Input) -> Latest:
        latest = self._reads.latest[input]
        if latest is NOTHING:
            return latest
        return replace(latest, values=input.schedule.known[_ranks(latest.values)])

    def _by_row(self) -> Floats:
        known = [each for each in map(self._known, self._overruns) if each is not NOTHING]
        return np.asarray(np.max([each.by_row() for each in known], axis=0))

    def _lags(self, input: Input) -> tuple[NDArray[np.bool_], Floats]:
        """The rows that read this input, and how far behind each its newest cell lies."""
        ranks, ends = self._reads.latest[input].by_row(), self._decisions.ends
        read = (ranks > -np.inf) & (ends > -np.inf)
        return read, ends[read] - input.schedule.starts[_ranks(ranks[read])]

    def _spans_the_range(self, input: Input) -> bool:
        """As a mean of all rows, or by hour, does. A longer range would outrun any lag."""
        read, lags = self._lags(input)
        ends, deadlines = self._decisions.ends[read], self._decisions.deadlines.times[read]
        if np.ptp(ends - lags) == 0:
            return bool(np.ptp(deadlines))
        return bool(np.ptp(lags.clip(max=0)) > max(np.ptp(ends) / 2, DAY + HOUR))

    def _unlagged(self, input: Input) -> Latest | None:
        """If the column is a plain lag of its input: when it would be known without that lag."""
        lags = self._lags(input)[1]
        usual = np.median(lags)
        # A calendar lag is an hour out after each change of the clocks.
        slack = HOUR if usual >= DAY - HOUR else 0
        is_steady = (lags <= usual + slack).mean() >= _STEADY and lags.min() >= usual - slack
        if self._reads.is_window or usual < 0 or not is_steady:
            return None
        own = input.schedule.starts.searchsorted(self._decisions.ends, "right") - 1
        unlagged = Latest.of(input.schedule.known[own])
        return unlagged if self._decisions.deadlines.overrun(unlagged) > 0 else None


def _ranks(values: Floats) -> NDArray[np.intp]:
    return np.maximum(values, -1).astype(np.intp)


def _elapsed(length: float) -> str:
    """Never in days, which a lag counts on the clock."""
    hours, rest = divmod(int(length), HOUR)
    parts = [count(hours, "hour")] * bool(hours) + [lasting(rest * 1000)] * bool(rest)
    return " ".join(parts)


def _time_of_day(time: float) -> str:
    minutes, rest = divmod(int(time), MINUTE)
    return f"{minutes // 60:02}:{minutes % 60:02}" + (f":{rest // SECOND:02}" if rest else "")
