"""One place's forecasts for a stretch of rows, from either archive."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from workbench.timeseries.sources.open_meteo import service
from workbench.timeseries.sources.open_meteo.places import Floats
from workbench.timeseries.sources.open_meteo.runs import UNKNOWN, Model
from workbench.timeseries.time.clock import DAY, HOUR, NO_TIME, Ints

MAX_FORECAST_DAYS = 16


@dataclass(frozen=True)
class Archive:
    """Both methods take targets by day ahead and row, and add a last axis for the variables."""

    url: str
    query: Mapping[str, Any]
    variables: Sequence[str]
    model: Model
    now: int
    proxy: str | None = field(repr=False)

    def previous_runs(self, targets: Ints, cutoffs: Ints) -> Floats:
        values = np.full((*targets.shape, len(self.variables)), np.nan)
        cutoffs = np.minimum(cutoffs, self.now)
        ages = np.array([self.model.ages(at, cutoffs, i) for i, at in enumerate(targets, 1)])
        if not ages.any():
            return values
        # The nearest coarse point may be later than its target, and so need an older run.
        oldest = min(int(ages.max()) + self._coarse, self.model.largest_age)
        names = [f"{v}_previous_day{k}" for k in range(1, oldest + 1) for v in self.variables]
        known = targets[ages > 0]
        first, last = int(known.min() - self._reach) // DAY, int(known.max() + self._reach) // DAY
        dates = {"start_date": np.datetime64(first, "D"), "end_date": np.datetime64(last, "D")}
        table = service.hourly(
            self.url, {**self.query, **dates}, names, last - first + 1, self.proxy
        )
        if table is None or table.empty:
            return values
        by_age = table.to_numpy().reshape(len(table), oldest, len(self.variables))
        for ahead, wanted in enumerate(targets):
            points = self._nearest(table, wanted)
            age = self.model.ages(table.index.to_numpy()[points], cutoffs, ahead + 1)
            usable = (points >= 0) & (ages[ahead] > 0) & (age > 0) & (age <= oldest)
            values[ahead, usable] = by_age[points[usable], age[usable] - 1]
        return values

    def single_runs(self, targets: Ints, cutoffs: Ints) -> Floats:
        values = np.full((*targets.shape, len(self.variables)), np.nan)
        # A model that we do not know may not run hourly, but nearly all run every six hours.
        step = (6 if self.model is UNKNOWN else self.model.run_step) * HOUR
        runs = np.where(cutoffs <= self.now, cutoffs, self.now // step * step)
        for run in np.unique(runs).tolist():
            rows = np.flatnonzero(runs == run)
            if cutoffs[rows].min() > run + MAX_FORECAST_DAYS * DAY:
                continue
            early_by = int(cutoffs[rows].max()) // DAY - run // DAY
            days = min(len(targets) + 3 + early_by, MAX_FORECAST_DAYS)
            asked = {"run": np.datetime64(run, "ns").astype("M8[m]"), "forecast_days": days}
            table = service.hourly(
                self.url, {**self.query, **asked}, self.variables, days, self.proxy
            )
            if table is None or table.empty:
                continue
            for ahead, wanted in enumerate(targets):
                points = self._nearest(table, wanted[rows])
                values[ahead, rows[points >= 0]] = table.to_numpy()[points[points >= 0]]
        return values

    @property
    def _coarse(self) -> bool:
        return self.query["temporal_resolution"] is not None

    @property
    def _reach(self) -> int:
        """How far from a target its nearest point may lie."""
        return 3 * HOUR if self._coarse else HOUR // 2

    def _nearest(self, table: pd.DataFrame, times: Ints) -> Ints:
        """The table's row for each time, or -1."""
        points = np.full(len(times), -1)
        real = times != NO_TIME
        points[real] = table.index.get_indexer(
            pd.Index(times[real]), method="nearest", tolerance=self._reach
        )
        return points
