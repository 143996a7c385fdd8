"""School holidays, from the OpenHolidays API. Days are counted from 1970."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from workbench.engine import context
from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import Ints
from workbench.io.http import Client, HttpError, Retry
from workbench.timeseries.sources.calendar.school_regions import Period, Region, Terms

OPEN_HOLIDAYS = "https://openholidaysapi.org"
MAX_DAYS_A_REQUEST = 1095
_MARGIN = 400
"""More than the longest term, so that a day's value does not depend on the range."""
_ZONE_CODES = {
    "BE-FLEMISH": "BE-NL",
    "BE-FRENCH": "BE-FR",
    "BE-GERMAN": "BE-DE",
    "NL-NOORD": "NL-NO",
    "NL-MIDDEN": "NL-MI",
    "NL-ZUID": "NL-ZU",
}
"""By the names that the `holidays` package has for them."""


@dataclass(frozen=True)
class SchoolCalendar:
    country: str
    base_url: str

    def share(self, days: Ints, region: str | None, all_regions: bool) -> tuple[Floats, int]:
        """The share of the places on holiday each day, and the first day not yet published."""
        first, last = int(days[0]) - _MARGIN, int(days[-1]) + _MARGIN
        try:
            periods = list(self._periods(first, last))
            terms = Terms(periods, first, last)
            shares = self._shares(terms, region, all_regions)
        except (KeyError, TypeError, AttributeError):
            raise ValueError(
                f"CalendarSource: {self.base_url} does not answer as the OpenHolidays "
                "API does. Check `base_url`."
            ) from None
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

    def _shares(self, terms: Terms, region: str | None, all_regions: bool) -> Floats:
        if not (region or all_regions):
            # Where the country is split into zones, a nationwide holiday is one in each of them.
            return np.min([terms.share(zone) for zone in terms.zones or [Region(frozenset())]], 0)
        top = [Region.read(entry) for entry in self._get("Subdivisions")]
        if not (top or terms.zones):
            raise ValueError(
                f"CalendarSource: OpenHolidays lists no regions of {self.country} for these "
                "years. Use school_holidays='national', without `region`."
            )
        if all_regions or region is None:
            return np.mean([terms.share(each) for each in terms.zones or top], axis=0)
        code = _ZONE_CODES.get(region.upper(), region.upper())
        every = [*terms.zones, *(part for each in top for part in each.walk())]
        # The ISO code first, as for public holidays: IT-TO is Turin, and the service's Tuscany.
        found = [r for r in every if r.iso_code == code] or [r for r in every if r.code == code]
        if not found:
            raise ValueError(
                f"CalendarSource: OpenHolidays has no region {region}. It has: "
                f"{', '.join(each.code for each in (*terms.zones, *top))}."
            )
        shares = terms.share(found[0])
        return np.where(np.isnan(shares), np.nan, shares > 0.5)

    def _periods(self, first: int, last: int) -> Iterator[Period]:
        for opening in range(first, last + 1, MAX_DAYS_A_REQUEST):
            closing = min(opening + MAX_DAYS_A_REQUEST - 1, last)
            since, until = np.array([opening, closing], "M8[D]")
            asked = {"languageIsoCode": "EN", "validFrom": since, "validTo": until}
            yield from filter(None, map(Period.read, self._get("SchoolHolidays", **asked)))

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
