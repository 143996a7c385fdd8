"""Where the values of a reply belong in time."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import pairwise

import pandas as pd

from workbench.timeseries.scope import Span
from workbench.timeseries.sources.entsoe.documents import Period
from workbench.timeseries.sources.entsoe.queries import Query
from workbench.timeseries.time.zones import local_midnight

CHUNK_DAYS = 21
"""Under a month, which is all that the platform grants for load and generation at times, and
well under the 100 series that a reply of prices may hold."""

_DAY = timedelta(days=1)


@dataclass(frozen=True)
class Grids:
    area_zone: str
    day_zone: str
    """Daily values are stamped at its midnights."""
    price_minutes: int
    start: pd.Timestamp
    """A daily or yearly value that is running at this instant is stamped with it."""

    def windows(self, query: Query, chunk: Span) -> list[Span]:
        """What to ask for, to get every value that is stamped within the chunk."""
        start, end = chunk
        if query.grid == "daily":
            edges = start, end - pd.Timedelta(1, "us")
            first, last = (edge.tz_convert(self.day_zone).date() for edge in edges)
            return [(self._midnight(first), self._midnight(last + _DAY))]
        if query.grid == "yearly":
            first, last = (bound.tz_convert(self.area_zone).year for bound in chunk)
            years = pairwise(map(self._new_year, range(first, last + 2)))
            return [year for year in years if start <= self._stamp(*year) < end]
        return [(start.floor("h"), end.ceil("h"))]

    def columns(self, query: Query, periods: Sequence[Period], chunk: Span) -> dict[str, pd.Series]:
        """The values within the chunk, by column name. Where series overlap, the first wins."""
        if query.grid == "price":
            periods = sorted(periods, key=lambda p: abs((p.minutes or 1440) - self.price_minutes))
        parts: dict[str, dict[int | None, list[pd.Series]]] = {}
        for period in periods:
            if name := query.column(period.labels):
                group = period.minutes if query.grid == "price" else None
                parts.setdefault(name, {}).setdefault(group, []).append(period.values)
        columns = {}
        for name, groups in parts.items():
            near = {m: _near(_merged(v), chunk, query) for m, v in groups.items()}
            values = _merged([self._placed(query, v, m) for m, v in near.items()])
            values = values[(values.index >= chunk[0]) & (values.index < chunk[1])]
            if len(values):
                columns[name] = values
        return columns

    def _placed(self, query: Query, values: pd.Series, minutes: int | None) -> pd.Series:
        if query.grid == "published" or values.empty:
            return values
        index = pd.DatetimeIndex(values.index)
        if query.grid == "price":
            return _on_price_grid(values, index, minutes or 1440, self.price_minutes)
        # Noon names the day, also where the platform counts it from another zone's midnight.
        days = (index + _DAY / 2).tz_convert(self.area_zone).date
        if query.grid == "daily":
            spans = [[local_midnight(d, self.day_zone) for d in (day, day + _DAY)] for day in days]
        else:
            spans = [[self._new_year(day.year), self._new_year(day.year + 1)] for day in days]
        stamps = [self._stamp(*span) for span in spans]
        return values.set_axis(pd.to_datetime(stamps, utc=True).as_unit("us"))

    def _stamp(self, first: pd.Timestamp, end: pd.Timestamp) -> pd.Timestamp:
        return self.start if first < self.start < end else first

    def _midnight(self, day: date) -> pd.Timestamp:
        return local_midnight(day, self.area_zone)

    def _new_year(self, year: int) -> pd.Timestamp:
        return self._midnight(date(year, 1, 1))


def _merged(parts: Sequence[pd.Series]) -> pd.Series:
    values = pd.concat(parts) if len(parts) > 1 else parts[0]
    return values[~values.index.duplicated()].sort_index()


def _near(values: pd.Series, chunk: Span, query: Query) -> pd.Series:
    """Those that could be placed within the chunk. Placing may multiply them, or go one by one."""
    reach = _DAY * (370 if query.grid == "yearly" else 3)
    return values.loc[chunk[0] - reach : chunk[1] + reach]


def _on_price_grid(values: pd.Series, index: pd.DatetimeIndex, step: int, grid: int) -> pd.Series:
    if step < grid:
        bins = values.groupby(index.floor(f"{grid}min"))
        # The last bit of a mean differs between releases of pandas, and prices are in cents.
        return bins.mean().round(10)[bins.count() * step >= grid]
    offsets = (pd.Timedelta(minutes=offset) for offset in range(0, step, grid))
    return pd.concat([values.set_axis(index + offset) for offset in offsets])
