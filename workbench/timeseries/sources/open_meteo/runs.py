"""Which model runs a cell may draw on. Times are nanoseconds since 1970."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np

from workbench.engine.time.clock import DAY, HOUR, NO_TIME, Ints, to_instants, to_wall

_OVER_AN_INTERVAL = re.compile(
    r"precipitation(?!_type)|^rain|showers|snowfall(?!_height)|^hail|runoff|evapotranspiration"
    r"|radiation|irradiance|sunshine_duration|uv_index|gusts|temperature_2m_m(in|ax)"
)
_FROM_RADIATION = re.compile(r"radiation|irradiance|sunshine_duration|uv_index|^et0_")


class Reading(NamedTuple):
    """What decides a variable's stamps, and the stored points behind them."""

    ends_interval: bool
    """Whether it is a sum, mean or extreme of the time before its stamp."""
    solar: bool

    @classmethod
    def of(cls, variable: str, model: str) -> "Reading":
        ends = bool(_OVER_AN_INTERVAL.search(variable)) and not variable.endswith("_instant")
        # JMA's model with points hours apart has no radiation to add to the felt temperature.
        felt = variable == "apparent_temperature" and not model.startswith("jma_")
        return cls(ends, felt or bool(_FROM_RADIATION.search(variable)))

    def stamps(self, times: Ints, step: int = HOUR) -> Ints:
        """The service's stamps for the intervals that start at these times."""
        return np.where(times == NO_TIME, times, times + step * self.ends_interval)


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
    delay: int = 6
    """The hours that a run usually takes to be published, at most."""

    def published(self, run_hour: int) -> int:
        """The UTC hour by which the last run that has started by this one is out."""
        return max(hour for hour in self.lengths if hour <= run_hour) + self.delay

    def ages(self, stamps: Ints, cutoffs: Ints, least: int, reading: Reading) -> Ints:
        """For each stamp, the smallest K from `least` that uses no run after its cutoff, or 0."""
        ages, pending = np.zeros(len(stamps), np.int64), np.flatnonzero(stamps != NO_TIME)
        # Every day has the same runs, so one day's hours stand for all points.
        days, hours = np.divmod(self._points(stamps, reading) // HOUR, 24)
        cutoffs, one_day = cutoffs - days * DAY, np.arange(24) * HOUR
        for age in range(least, self.largest_age + 1):
            if not pending.size:
                break
            runs = self._runs(one_day, age)[hours.take(pending, axis=1)]
            safe = (runs <= cutoffs.take(pending, axis=1)).all(axis=0)
            ages[pending[safe]], pending = age, pending[~safe]
        return ages

    def _points(self, stamps: Ints, reading: Reading) -> Ints:
        """The stored points that the service blends for each stamp: up to two on each side."""
        step = self.spacing * HOUR
        around = step * np.arange(-1, 3)[:, None]
        if reading.solar and step > HOUR:
            # Means are lined up by their middles, so even a stored hour lies between two.
            return (stamps + (step - HOUR) // 2) // step * step + around
        return np.where(stamps % step == 0, stamps, stamps // step * step + around)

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
_ROWS = {
    "icon_d2 dwd_icon_d2": Model(_THREE_HOURLY, 1, 1, 3, delay=3),
    "icon_eu dwd_icon_eu": Model(_six_hourly(120, 120), 1, 4, 3),
    "icon_seamless icon_mix dwd_icon_seamless": Model(
        _THREE_HOURLY | _six_hourly(180, 120), 1, 6, 6
    ),
    "icon_global dwd_icon_global dwd_icon": Model(_six_hourly(180, 120), 1, 6, 6),
    "ecmwf_ifs025 ecmwf_ifs04": Model(_six_hourly(360, 144), 3, 7, 6, delay=8),
    "ecmwf_ifs": Model(_six_hourly(360, 144), 1, 7, 6),
    "gfs_seamless gfs_mix gfs_global ncep_gfs_seamless ncep_gfs_global": Model(
        _six_hourly(384, 384), 1, 7, 6
    ),
    "jma_seamless jma_mix jma_gsm": Model(_six_hourly(264, 132), 6, 7, 6),
}
MODELS = {name: model for names, model in _ROWS.items() for name in names.split()}
UNKNOWN = Model(dict.fromkeys(range(24), 10_000), 6, 7, 3, delay=9)
"""The worst case, so that a model we do not know cannot look ahead either."""


def model_named(name: str) -> Model:
    return MODELS.get(name, UNKNOWN)


def cutoffs_of(rows: Ints, zone: str, run_hour: int) -> Ints:
    return to_wall(rows, zone) // DAY * DAY + run_hour * HOUR


def targets_of(rows: Ints, zone: str, days_ahead: int) -> Ints:
    """The same wall-clock time so many days on: its first pass, or `NO_TIME` if it is skipped."""
    return to_instants(to_wall(rows, zone) + days_ahead * DAY, zone)[0]


@cache
def longest_horizon(name: str, zone: str, run_hour: int, reading: Reading) -> int:
    """The last day ahead that previous runs cover at every hour of a year."""
    model = model_named(name)
    rows = np.arange("2024-01-01", "2025-01-01", dtype="M8[h]").astype("M8[ns]").view(np.int64)
    cutoffs = cutoffs_of(rows, zone, run_hour)
    for ahead in range(model.largest_age, 0, -1):
        targets = targets_of(rows, zone, ahead)
        real = targets != NO_TIME
        # Days differ only in their UTC offsets, so a few dozen cases stand for the year.
        leads = np.unique(targets[real] - cutoffs[real])
        stamps = reading.stamps(leads + cutoffs[0])
        if model.ages(stamps, np.full(len(leads), cutoffs[0]), ahead, reading).all():
            return ahead
    return 0
