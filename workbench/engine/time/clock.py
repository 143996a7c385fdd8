"""An index's calendar, worked out once. Every time here is a count of nanoseconds since 1970.

An *instant* counts elapsed time in UTC. A *wall time* counts what the local clock shows, so a
clock change skips some and repeats others. A *day* is a local date, as days since 1970.
"""

from datetime import tzinfo
from functools import cached_property, lru_cache

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Ints = NDArray[np.int64]
ZoneLike = tzinfo | str | None
Mask = NDArray[np.bool_]

SECOND = 1_000_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
MEAN_MONTH = 2_629_746 * SECOND
SHORTEST_MONTH = 28 * DAY - HOUR
SHORTEST_DAY = 23 * HOUR
NO_TIME = np.iinfo(np.int64).min
"""Stands for a wall time's instant where there is none. pandas reads it as NaT."""
_ERA = 1000 * DAY
_LATEST = (-NO_TIME // DAY - 1) * DAY
"""The last midnight that every zone can show."""


def to_wall(instants: Ints, zone: ZoneLike) -> Ints:
    if zone is None:
        return instants
    changes, offsets = _changes_around(instants, zone)
    wall = instants + offsets[changes.searchsorted(instants, "right")]
    wall[instants == NO_TIME] = NO_TIME
    return wall


def to_instants(wall: Ints, zone: ZoneLike) -> tuple[Ints, Ints]:
    """The first and the last instant of each wall time; both `NO_TIME` if it is skipped."""
    if zone is None:
        return wall, wall
    changes, offsets = _changes_around(wall, zone)
    ended = (changes + offsets[:-1]).searchsorted(wall, "right")
    begun = (changes + offsets[1:]).searchsorted(wall, "right")
    first, last, skipped = wall - offsets[ended], wall - offsets[begun], ended > begun
    first[skipped] = last[skipped] = NO_TIME
    return first, last


def first_instants(wall: Ints, zone: ZoneLike) -> Ints:
    """When the clock first reaches each wall time. For a skipped one, that is the jump itself."""
    if zone is None:
        return wall
    changes, offsets = _changes_around(wall, zone)
    ended = (changes + offsets[:-1]).searchsorted(wall, "right")
    instants = np.maximum(wall - offsets[ended], np.append(NO_TIME, changes)[ended])
    return np.where(wall == NO_TIME, NO_TIME, instants)


def localise(wall: pd.DatetimeIndex, zone: ZoneLike, *, latest: bool = False) -> pd.DatetimeIndex:
    """`first_instants` for an index of any years. With `latest`, a repeat is its second pass."""
    local = wall.tz_localize(zone, ambiguous=np.full(len(wall), not latest), nonexistent="NaT")
    # pandas' own `shift_forward` takes every jump for one hour that ends on the hour.
    if not (skipped := local.isna() & wall.notna()).any():
        return local
    times = local.array.copy()
    times[skipped] = to_index(first_instants(wall[skipped].as_unit("ns").asi8, zone), zone)
    return pd.DatetimeIndex(times, name=wall.name)


def skipped_spans(first: int, last: int, zone: tzinfo | str) -> tuple[Ints, Ints]:
    """The half-open spans of wall time that the clock jumps over within a day of these instants."""
    changes, offsets = _changes_around(np.array([first, last]), zone)
    forward = offsets[1:] > offsets[:-1]
    return (changes + offsets[:-1])[forward], (changes + offsets[1:])[forward]


def midnights(days: Ints, zone: ZoneLike) -> Ints:
    """Each local day's first instant."""
    return first_instants(days * DAY, zone)


def day_lengths(days: Ints, zone: ZoneLike) -> Ints:
    return midnights(days + 1, zone) - midnights(days, zone)


def to_index(instants: Ints, zone: ZoneLike) -> pd.DatetimeIndex:
    kind = "M8[ns]" if zone is None else pd.DatetimeTZDtype("ns", zone)
    return pd.DatetimeIndex(instants, dtype=kind, copy=False)  # Numbers count from 1970 in UTC.


def _distinct(days: Ints) -> tuple[Ints, Ints]:
    """The distinct days in order, and each given one's place among them."""
    if not days.size:
        return days, days
    # Neighbouring rows share their day, so only the first of each stretch needs sorting.
    starts = np.append(0, np.flatnonzero(days[1:] != days[:-1]) + 1)
    distinct, places = np.unique(days[starts], return_inverse=True)
    return distinct, places.repeat(np.diff(starts, append=days.size))


def _changes_around(times: Ints, zone: tzinfo | str) -> tuple[Ints, Ints]:
    """When the zone's offset changes within a day of these times, and the offsets in between."""
    first, last = (int(times.min()), int(times.max())) if times.size else (0, 0)
    if first == NO_TIME:
        return _changes_around(times[times != NO_TIME], zone)
    first, last = max(first - DAY, -_LATEST), min(last + DAY, _LATEST)
    kind = pd.DatetimeTZDtype("ns", zone)  # Not every zone can be hashed.
    eras = [_era(kind, number) for number in range(first // _ERA, last // _ERA + 1)]
    changes = [change for _, own in eras for change in own]
    offset = next((to for at, to in reversed(changes) if at <= first), eras[0][0])
    table = np.array([(first, offset), *(each for each in changes if first < each[0] <= last)])
    return table[1:, 0], table[:, 1]


@lru_cache(maxsize=256)
def _era(kind: pd.DatetimeTZDtype, number: int) -> tuple[int, tuple[tuple[int, int], ...]]:
    """A zone's offset as the era begins, and each change's instant with its new offset.

    pandas lists no changes, so they are probed for: by the day, and then ever more finely.
    """

    def offsets(instants: Ints) -> Ints:
        wall = to_index(instants.ravel(), kind.tz).tz_localize(None).asi8
        return wall.reshape(instants.shape) - instants

    first, last = max(number * _ERA, -_LATEST), min((number + 1) * _ERA, _LATEST)
    days = np.arange(first // DAY, last // DAY + 1) * DAY
    daily = offsets(days)
    changed = np.flatnonzero(np.diff(daily)) + 1
    changes = days[changed]
    for span, step in ((DAY, 5 * MINUTE), (5 * MINUTE, SECOND)):
        earlier = offsets(changes[:, None] - np.arange(step, span, step))
        changes -= (earlier == daily[changed, None]).sum(axis=1) * step
    return int(daily[0]), tuple(zip(changes.tolist(), daily[changed].tolist(), strict=True))


class Clock:
    """The calendar of each row of an index, which may be naive, unsorted or in any time unit."""

    def __init__(self, index: pd.DatetimeIndex) -> None:
        if index.hasnans:
            raise ValueError(
                f"Row {index.isna().argmax()} has no timestamp (NaT). Drop it or give it one."
            )
        self.index = index
        self.zone: tzinfo | None = index.tz
        self.instants: Ints = index.as_unit("ns").asi8

    @cached_property
    def even_spacing(self) -> int | None:
        """The time from each row to the next, if that is always the same and above zero."""
        gaps = np.diff(self.instants)
        return int(gaps[0]) if gaps.size and 0 < gaps.min() == gaps.max() else None

    @cached_property
    def wall(self) -> Ints:
        return to_wall(self.instants, self.zone)

    @cached_property
    def day(self) -> Ints:
        return self.wall // DAY

    @cached_property
    def time_of_day(self) -> Ints:
        return self.wall - self.day * DAY

    def slot(self, step: int) -> Ints:
        """Each row's place in its day on the wall clock: 0 to 95 for a step of 15 minutes."""
        return self.time_of_day // step

    def off_grid(self, step: int) -> Mask:
        """The rows that do not start a slot."""
        return self.time_of_day % step != 0

    @property
    def days(self) -> Ints:
        """The days that have rows, in order."""
        return self._days[0]

    @property
    def day_position(self) -> Ints:
        """For each row, where its day is in `days`."""
        return self._days[1]

    @cached_property
    def day_lengths(self) -> Ints:
        """The elapsed length of each of `days`."""
        return day_lengths(self.days, self.zone)

    @cached_property
    def second_pass(self) -> Mask:
        """The rows whose wall time the clock had already shown, whether or not a row has it."""
        return to_instants(self.wall, self.zone)[0] != self.instants

    def rows_at(self, instants: Ints) -> Ints:
        """The position of the (first) row at each instant, or -1."""
        if not len(self.instants):
            return np.full(instants.shape, -1)
        if self.even_spacing:  # Counting is several times quicker than searching.
            rows = ((instants - self.instants[0]) // self.even_spacing).clip(0, len(self.index) - 1)
            return np.where(self.instants[rows] == instants, rows, -1)
        order, ordered = self._sorted
        found = np.searchsorted(ordered, instants).clip(max=len(ordered) - 1)
        return np.where(ordered[found] == instants, order[found], -1)

    def rows_at_wall(self, wall: Ints, second_pass: Mask | bool = False) -> Ints:
        """The position of the row at each wall time (a 1-D array), or -1.

        A repeated time means its first pass, except where `second_pass` is set. The other pass
        never stands in for one that has no row.
        """
        first, last = to_instants(wall, self.zone)
        return self.rows_at(np.where(second_pass, last, first))

    def index_at(self, instants: Ints) -> pd.DatetimeIndex:
        """An index with this one's zone and name, and its unit if that is fine enough."""
        index = to_index(instants, self.zone).rename(self.index.name)
        tick = pd.Timedelta(1, self.index.unit).value
        return index if (instants % tick).any() else index.as_unit(self.index.unit)

    @cached_property
    def _days(self) -> tuple[Ints, Ints]:
        return _distinct(self.day)

    @cached_property
    def _sorted(self) -> tuple[Ints, Ints]:
        order = np.argsort(self.instants, kind="stable")
        return order, self.instants[order]
