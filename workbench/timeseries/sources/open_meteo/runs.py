"""Which model runs a cell may draw on. Times are nanoseconds since 1970."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache

import numpy as np

from workbench.timeseries.time.clock import DAY, HOUR, NO_TIME, Ints, to_instants, to_wall


@dataclass(frozen=True)
class Model:
    lengths: Mapping[int, int]
    """How many hours a run reaches, by the UTC hour at which it starts."""
    spacing: int
    """The hours between stored points."""
    largest_age: int
    """The largest K of `<variable>_previous_day<K>`."""
    run_step: int
    """The archive of single runs has those that start at a multiple of this hour."""

    def ages(self, times: Ints, cutoffs: Ints, least: int) -> Ints:
        """For each time, the smallest K from `least` that uses no run after its cutoff, or 0."""
        step = self.spacing * HOUR
        before = times // step * step
        # A time between stored points blends two on each side.
        points = np.where(before == times, times, before + step * np.arange(-1, 3)[:, None])
        ages = np.zeros(len(times), np.int64)
        pending = np.flatnonzero(times != NO_TIME)
        for age in range(least, self.largest_age + 1):
            safe = (self._runs(points[:, pending], age) <= cutoffs[pending]).all(axis=0)
            ages[pending[safe]], pending = age, pending[~safe]
        return ages

    def _runs(self, points: Ints, age: int) -> Ints:
        """The latest run that is `age` days older than each point, and reaches it."""
        latest = np.full(points.shape, NO_TIME)
        for hour, length in self.lengths.items():
            run = (points - age * DAY - hour * HOUR) // DAY * DAY + hour * HOUR
            latest = np.where(points - run <= length * HOUR, np.maximum(latest, run), latest)
        return latest


def _six_hourly(main: int, between: int) -> dict[int, int]:
    return {0: main, 6: between, 12: main, 18: between}


_THREE_HOURLY = dict.fromkeys(range(0, 24, 3), 48)
_BY_PREFIX = {
    "icon_d2": Model(_THREE_HOURLY, 1, 1, 3),
    "icon_eu": Model(_six_hourly(120, 120), 1, 4, 3),
    "icon_seamless": Model(_THREE_HOURLY | _six_hourly(180, 120), 1, 6, 6),
    "icon_": Model(_six_hourly(180, 120), 1, 6, 6),
    "ecmwf_ifs025": Model(_six_hourly(360, 144), 3, 7, 6),
    "ecmwf_ifs04": Model(_six_hourly(360, 144), 3, 7, 6),
    "ecmwf_ifs": Model(_six_hourly(360, 144), 1, 7, 6),
    "gfs_": Model(_six_hourly(384, 384), 1, 7, 6),
    "jma_": Model(_six_hourly(264, 132), 6, 7, 6),
}
UNKNOWN = Model(dict.fromkeys(range(24), 10_000), 6, 7, 1)
"""The worst case, so that a model we do not know cannot look ahead either."""


def model_named(name: str) -> Model:
    return next((model for start, model in _BY_PREFIX.items() if name.startswith(start)), UNKNOWN)


def cutoffs_of(rows: Ints, zone: str, run_hour: int) -> Ints:
    return to_wall(rows, zone) // DAY * DAY + run_hour * HOUR


def targets_of(rows: Ints, zone: str, days_ahead: int) -> Ints:
    """The same wall-clock time so many days on: its first pass, or `NO_TIME` if it is skipped."""
    return to_instants(to_wall(rows, zone) + days_ahead * DAY, zone)[0]


@cache
def longest_horizon(name: str, zone: str, run_hour: int) -> int:
    """The last day ahead that previous runs cover at every hour of a year."""
    model = model_named(name)
    rows = np.arange("2024-01-01", "2025-01-01", dtype="M8[h]").astype("M8[ns]").view(np.int64)
    cutoffs = cutoffs_of(rows, zone, run_hour)
    for ahead in range(model.largest_age, 0, -1):
        targets = targets_of(rows, zone, ahead)
        real = targets != NO_TIME
        # Days differ only in their UTC offsets, so a few dozen cases stand for the year.
        leads = np.unique(targets[real] - cutoffs[real])
        if model.ages(leads + cutoffs[0], np.full(len(leads), cutoffs[0]), ahead).all():
            return ahead
    return 0
