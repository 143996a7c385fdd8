"""School holidays, from the OpenHolidays API. Days are counted from 1970."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from workbench.engine import context
from workbench.io.http import Client, HttpError, Retry
from workbench.timeseries.time.clock import Ints

OPEN_HOLIDAYS = "https://openholidaysapi.org"
MAX_DAYS_A_REQUEST = 1095
LONGEST_TERM = 366
"""A longer stretch without a holiday is a gap in the data."""
_MARGIN = 400
"""More than the longest term, so that a day's value does not depend on the range."""

Lineage = frozenset[str]
"""A region's code with those of the regions that contain it. Empty for the whole country."""


class _Period(NamedTuple):
    first: int
    last: int
    everywhere: bool
    national: bool
    regions: frozenset[str]

    def applies_in(self, place: Lineage) -> bool:
        return self.everywhere or (bool(self.regions & place) if place else self.national)


@dataclass(frozen=True)
class SchoolCalendar:
    country: str
    base_url: str

    def share(
        self, days: Ints, region: str | None, all_regions: bool
    ) -> tuple[NDArray[np.float64], int]:
        """The share of the places on holiday each day, and the first day not yet published."""
        first, last = int(days[0]) - _MARGIN, int(days[-1]) + _MARGIN
        try:
            places = self._places(region, all_regions)
            periods = list(self._periods(first, last))
        except (KeyError, TypeError, AttributeError):
            raise ValueError(
                f"CalendarSource: {self.base_url} does not answer as the OpenHolidays "
                "API does. Check `base_url`."
            ) from None
        flags = np.array([_flags(periods, place, first, last) for place in places])
        shares = flags.mean(axis=0)
        values, known = shares[days - first], np.flatnonzero(~np.isnan(shares))
        if unknown := np.isnan(values).sum():
            regional = periods and not known.size and not region and not all_regions
            context.log(
                f"CalendarSource: no school holidays are published for {unknown:,} of the days in "
                f"{self.country if all_regions else region or self.country}, which are left empty."
                + (" They differ by region: set `region`, or ask for 'all'." if regional else ""),
                "warning",
            )
        return values, first + int(known[-1]) + 1 if known.size else int(days[0])

    def _places(self, region: str | None, all_regions: bool) -> list[Lineage]:
        if not (region or all_regions):
            return [frozenset()]
        top = self._get("Subdivisions")
        if not top:
            raise ValueError(
                f"CalendarSource: OpenHolidays lists no regions of {self.country}. "
                "Use school_holidays='national', without `region`."
            )
        if all_regions:
            return [frozenset([entry["code"]]) for entry in top]
        for entry, lineage in _descend(top, frozenset()):
            if region in (entry["code"], entry.get("isoCode")):
                return [lineage]
        raise ValueError(
            f"CalendarSource: OpenHolidays has no region {region}. It has: "
            f"{', '.join(entry['code'] for entry in top)}. Use school_holidays='all' instead."
        )

    def _periods(self, first: int, last: int) -> Iterator[_Period]:
        for opening in range(first, last + 1, MAX_DAYS_A_REQUEST):
            closing = min(opening + MAX_DAYS_A_REQUEST - 1, last)
            since, until = np.array([opening, closing], "M8[D]")
            for entry in self._get(
                "SchoolHolidays", languageIsoCode="EN", validFrom=since, validTo=until
            ):
                if entry.get("temporalScope") != "HalfDay":
                    regions = frozenset(part["code"] for part in entry.get("subdivisions") or ())
                    dates = np.array([entry["startDate"], entry["endDate"]], "M8[D]")
                    if np.isnat(dates).any():
                        raise TypeError("A period lacks a date.")
                    start, end = dates.astype(int).tolist()
                    everywhere = bool(entry.get("nationwide")) or not regions
                    national = entry.get("regionalScope") == "National"
                    yield _Period(start, end, everywhere, national, regions)

    def _get(self, path: str, **query: Any) -> list[Any]:
        client = Client({"accept": "text/json"}, retry=Retry(attempts=3), max_bytes=64 << 20)
        url = f"{self.base_url}/{path}"
        try:
            entries = client.get(url, params={"countryIsoCode": self.country, **query}).json()
        except HttpError as error:
            raise RuntimeError(f"CalendarSource could not get school holidays. {error}") from None
        if not isinstance(entries, list):
            raise TypeError("The reply is not a list.")
        return entries


def _descend(entries: Sequence[Any], above: Lineage) -> Iterator[tuple[Any, Lineage]]:
    for entry in entries:
        lineage = above | {entry["code"]}
        yield entry, lineage
        yield from _descend(entry.get("children") or (), lineage)


def _flags(
    periods: Sequence[_Period], place: Lineage, first: int, last: int
) -> NDArray[np.float64]:
    """For each day from `first` through `last`: 1 on holiday, 0 in term, NaN if unknown."""
    flags = np.zeros(last - first + 1)
    for period in periods:
        if period.applies_in(place):
            flags[max(period.first - first, 0) : max(period.last - first + 1, 0)] = 1
    stops = np.append(-1, np.flatnonzero(flags))
    for gap in np.flatnonzero(np.diff(stops) - 1 > LONGEST_TERM):
        flags[stops[gap] + 1 : stops[gap + 1]] = np.nan
    flags[stops[-1] + 1 :] = np.nan
    return flags
