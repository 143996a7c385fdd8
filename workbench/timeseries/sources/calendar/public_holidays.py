"""Holiday dates and names, from the `holidays` package. Days are counted from 1970."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from workbench.engine.tables.cells import Mask
from workbench.engine.time.clock import Ints

_EPOCH = date(1970, 1, 1).toordinal()
_ONE_HOT_YEARS = range(1970, 2101)
_SUBSTITUTED_FROM = re.compile(r" from \d[\d./-]*")
LARGEST_REGIONS = {"GB": "ENG", "CH": "ZH", "ES": "AN", "AU": "NSW", "CA": "ON"}
"""Of the countries where holidays that most people keep are listed only by region."""

NamesByDay = dict[int, list[str]]


@dataclass(frozen=True)
class HolidayCalendar:
    country: str
    region: str | None
    categories: Sequence[str] | None

    def check(self, *, any_region: bool) -> None:
        """With `any_region`, one that the package does not know keeps the country's holidays."""
        national = self._national
        if self.region and self._subdivision is None and not any_region:
            raise ValueError(
                f"{self.country} has no region {self.region!r}. It has: "
                f"{', '.join(national.subdivisions) or 'none'}. "
                "A school zone needs school_holidays=True."
            )
        supported = national.supported_categories
        if self.categories is not None and not set() < set(self.categories) <= set(supported):
            raise ValueError(
                f"`categories` is {list(self.categories)}, but for {self.country} it takes "
                f"one or more of: {', '.join(supported)}."
            )

    @property
    def region_code(self) -> str | None:
        """The region as `DE-BY`, however it was written."""
        name = self._subdivision or self._written_region or None
        return name and f"{self.country}-{self._national.subdivisions_aliases.get(name, name)}"

    def around(self, days: Ints) -> NamesByDay:
        """The holidays of these days' years, and far enough each side to find the nearest."""
        first, last = (date.fromordinal(int(day) + _EPOCH).year for day in (days[0], days[-1]))
        known = self._national
        if first < known.start_year or last > known.end_year:
            raise ValueError(
                f"CalendarSource: the holidays of {self.country} are known only for "
                f"{known.start_year} to {known.end_year}. Keep the range, with its `history`, "
                "within those years, or leave out `bridge_days` and `holiday_distance` and set "
                "`holidays=False`."
            )
        return self._in_years(range(first - 2, last + 3))

    def one_hot(self, names: NamesByDay, days: Ints) -> dict[str, Mask]:
        """A flag for every holiday of 1970-2100, so that any range has the same columns."""
        ever = {name for of_day in self._in_years(_ONE_HOT_YEARS).values() for name in of_day}
        flags = {key: np.zeros(len(days), bool) for key in sorted(set(map(_slug, ever)))}
        for position, day in enumerate(days.tolist()):
            for name in names.get(day, ()):
                if _slug(name) not in flags:
                    raise ValueError(
                        f"CalendarSource: {name!r} on {date.fromordinal(day + _EPOCH)} has no "
                        "column, since it is not kept in 1970-2100. Use holidays='name'."
                    )
                flags[_slug(name)][position] = True
        return flags

    def _in_years(self, years: range) -> NamesByDay:
        names = self._listed(years, self._subdivision)
        if self._subdivision or self.country not in LARGEST_REGIONS:
            return names
        regions = {name: self._listed(years, name) for name in self._national.subdivisions}
        kept = Counter(day for listed in regions.values() for day in listed)
        largest = regions[LARGEST_REGIONS[self.country]]
        return {
            day: of_day for day, of_day in largest.items() if 2 * kept[day] > len(regions)
        } | names

    def _listed(self, years: range, region: str | None) -> NamesByDay:
        import holidays

        calendar = holidays.country_holidays(
            self.country,
            subdiv=region,
            years=years,
            language="en_US",
            categories=self.categories,
        )
        names = {
            day.toordinal() - _EPOCH: [
                _SUBSTITUTED_FROM.sub("", name)
                for name in calendar.get_list(day)
                if name != "Sunday"  # Some releases list every Swedish Sunday.
            ]
            for day in list(calendar)
        }
        return {day: of_day for day, of_day in names.items() if of_day}

    @cached_property
    def _national(self) -> Any:
        import holidays

        try:
            # The package looks a code up among all its names, which include constants and markets.
            if re.fullmatch("[A-Z]{2}", self.country):
                national = holidays.country_holidays(self.country)
                if national.country == self.country:
                    return national
        except NotImplementedError:
            pass
        raise ValueError(
            f"No holidays are known for the country {self.country!r}. "
            "Use its two-letter ISO code, such as 'PL' or 'GB'."
        )

    @property
    def _subdivision(self) -> str | None:
        names = (*self._national.subdivisions_aliases, *self._national.subdivisions)
        return {name.upper(): name for name in names}.get(self._written_region)

    @property
    def _written_region(self) -> str:
        return (self.region or "").strip().upper().removeprefix(f"{self.country}-")


def is_holiday(names: NamesByDay, days: Ints) -> Mask:
    return np.isin(days, list(names))


def holiday_names(names: NamesByDay, days: Ints) -> NDArray[np.object_]:
    return np.array(["; ".join(names.get(day, ())) or None for day in days.tolist()], object)


def weekdays(days: Ints) -> Ints:
    """Monday is 0. The first day of 1970 was a Thursday."""
    return (days + 3) % 7


def is_bridge_day(names: NamesByDay, days: Ints) -> Mask:
    before, today, after = (
        is_holiday(names, days + shift) | (weekdays(days + shift) >= 5) for shift in (-1, 0, 1)
    )
    return before & ~today & after


def distances(names: NamesByDay, days: Ints, limit: int) -> tuple[Ints, Ints]:
    """Days to the next holiday and since the last, at most `limit`."""
    stops = np.sort([days[0] - limit, *names, days[-1] + limit])
    ahead = stops[np.searchsorted(stops, days)] - days
    behind = days - stops[np.searchsorted(stops, days, side="right") - 1]
    return ahead.clip(max=limit), behind.clip(max=limit)


def _slug(name: str) -> str:
    folded = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "_", folded.lower().replace("'", "")).strip("_")
