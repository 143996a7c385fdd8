"""One place's forecasts for a stretch of rows, from either archive."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import DAY, HOUR, NO_TIME, Ints
from workbench.timeseries.sources.open_meteo.runs import UNKNOWN, Model, Reading, model_named
from workbench.timeseries.sources.open_meteo.service import Service

MAX_FORECAST_DAYS = 16
LONGEST_DELAY = 12 * HOUR
"""A generous time for a run to reach the archive. Until then its rows may still change."""


@dataclass(frozen=True)
class Archive:
    """Both methods take targets by day ahead and row, and add a last axis for the variables."""

    service: Service
    query: Mapping[str, Any]
    variables: Sequence[str]
    row_step: int
    now: int

    def previous_runs(self, targets: Ints, cutoffs: Ints) -> Floats:
        values = np.full((*targets.shape, len(self.variables)), np.nan)
        cutoffs, model = np.minimum(cutoffs, self.now), self._model
        stamps = {reading: reading.stamps(targets, self.row_step) for reading in self._readings}
        ages = {
            reading: np.array([model.ages(at, cutoffs, i, reading) for i, at in enumerate(own, 1)])
            for reading, own in stamps.items()
        }
        known = np.concatenate([stamps[reading][ages[reading] > 0] for reading in stamps])
        if not known.size:
            return values
        # The nearest coarse point may be later than its target, and so need an older run.
        oldest = min(max(int(own.max()) for own in ages.values()) + self._coarse, model.largest_age)
        names = [f"{v}_previous_day{k}" for k in range(1, oldest + 1) for v in self.variables]
        first, last = int(known.min() - self._reach) // DAY, int(known.max() + self._reach) // DAY
        dates = {"start_date": np.datetime64(first, "D"), "end_date": np.datetime64(last, "D")}
        table = self.service.hourly({**self.query, **dates}, names, last - first + 1)
        if table is None or table.empty:
            return values
        by_age = table.to_numpy().reshape(len(table), oldest, len(self.variables))
        for reading, own in self._readings.items():
            for ahead, wanted in enumerate(targets):
                points = self._nearest(table, wanted, reading)
                age = model.ages(table.index.to_numpy()[points], cutoffs, ahead + 1, reading)
                usable = (points >= 0) & (ages[reading][ahead] > 0) & (age > 0) & (age <= oldest)
                found = by_age[points[usable], age[usable] - 1]
                values[ahead][np.ix_(usable, own)] = found[:, own]
        return values

    def single_runs(self, targets: Ints, cutoffs: Ints) -> Floats:
        values = np.full((*targets.shape, len(self.variables)), np.nan)
        # A model that we do not know may not run every three hours, but nearly all do every six.
        step = (6 if self._model is UNKNOWN else self._model.run_step) * HOUR
        runs = np.where(cutoffs <= self.now, cutoffs, self.now // step * step)
        while (run := int(runs.max(initial=NO_TIME))) != NO_TIME:
            rows = np.flatnonzero(runs == run)
            runs[rows] = NO_TIME
            if cutoffs[rows].min() > run + MAX_FORECAST_DAYS * DAY:
                continue
            early_by = int(cutoffs[rows].max()) // DAY - run // DAY
            days = min(len(targets) + 3 + early_by, MAX_FORECAST_DAYS)
            asked = {"run": np.datetime64(run, "ns").astype("M8[m]"), "forecast_days": days}
            table = self.service.hourly({**self.query, **asked}, self.variables, days)
            if table is None and run > self.now - LONGEST_DELAY:
                runs[rows] = (run - 1) // step * step  # It has started, and is not out yet.
            if table is None or table.empty:
                continue
            for reading, own in self._readings.items():
                for ahead, wanted in enumerate(targets):
                    points = self._nearest(table, wanted[rows], reading)
                    found = table.to_numpy()[points[points >= 0]]
                    values[ahead, rows[points >= 0, None], own] = found[:, own]
        return values

    @property
    def _model(self) -> Model:
        return model_named(self.query["models"])

    @cached_property
    def _readings(self) -> dict[Reading, list[int]]:
        """The positions of the variables that are read in each way."""
        readings = defaultdict(list)
        for position, variable in enumerate(self.variables):
            readings[Reading.of(variable, self.query["models"])].append(position)
        return readings

    @property
    def _coarse(self) -> bool:
        return self.query["temporal_resolution"] is not None

    @property
    def _reach(self) -> int:
        """How far from a target its nearest point may lie."""
        return 3 * HOUR if self._coarse else HOUR // 2

    def _nearest(self, table: pd.DataFrame, times: Ints, reading: Reading) -> Ints:
        """The table's row for each time, or -1."""
        points, real = np.full(len(times), -1), times != NO_TIME
        step = int(table.index[1] - table.index[0]) if len(table) > 1 else HOUR
        # The middle of a row's interval picks the service's interval that holds it.
        stamps = reading.stamps(times[real], (self.row_step + step) // 2)
        points[real] = table.index.get_indexer(
            pd.Index(stamps), method="nearest", tolerance=self._reach
        )
        return points
