"""Which of the OpenHolidays API's periods count where. Days are counted from 1970."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from workbench.engine.tables.cells import Floats

LONGEST_TERM = 366
"""A longer stretch without a holiday is a gap in the data."""
_GENERAL_SCHOOLS = ("-ABS", "-VS")
"""How the codes of these groups end: Allgemeinbildende Schulen and Volksschulen."""
_MARKERS = ("BackToSchool", "EndOfLessons")


class Period(NamedTuple):
    first: int
    last: int
    everywhere: bool
    national: bool
    regions: frozenset[str]
    zones: frozenset[str]
    """Those of its `regions` that the service calls groups."""
    school_types: frozenset[str]

    @classmethod
    def read(cls, entry: Any) -> Self | None:
        """`None` for a half day, a school day of note, or an exception for a few schools."""
        dates = np.array([entry["startDate"], entry["endDate"]], "M8[D]")
        if np.isnat(dates).any():
            raise TypeError("A period lacks a date.")
        first, last = dates.astype(int).tolist()
        is_marker = entry.get("type") in _MARKERS and first == last
        is_exception = "Exception" in str(entry.get("tags"))
        if is_marker or is_exception or entry.get("temporalScope") == "HalfDay":
            return None
        # A group is a part of the country, as BE-NL is, or a region's type of school: DE-MV-ABS.
        groups = _codes(entry, "groups")
        zones = frozenset(code for code in groups if code.count("-") == 1)
        owners = frozenset(code.rpartition("-")[0] for code in groups - zones)
        regions = (_codes(entry, "subdivisions") or owners) | zones
        everywhere = not regions or (bool(entry.get("nationwide")) and not groups)
        national = entry.get("regionalScope") == "National"
        return cls(first, last, everywhere, national, regions, zones, groups - zones)


@dataclass(frozen=True)
class Region:
    lineage: frozenset[str]
    """Its code, with those of all that contains it. Empty for the whole country."""
    parts: Sequence["Region"] = ()
    code: str = ""
    iso_code: str | None = None

    @classmethod
    def read(cls, entry: Any, above: frozenset[str] = frozenset()) -> Self:
        code, groups = entry["code"], _codes(entry, "groups")
        lineage = above | {code} | (groups if len(groups) == 1 else frozenset())
        parts = [cls.read(child, above | {code}) for child in entry.get("children") or ()]
        parts = parts or [cls(lineage | {group}) for group in sorted(groups)]
        return cls(lineage, parts, code, entry.get("isoCode"))

    def walk(self) -> Iterator["Region"]:
        yield self
        for part in self.parts:
            yield from part.walk()


class Terms:
    """The periods that touch the days from `first` through `last`."""

    def __init__(self, periods: Sequence[Period], first: int, last: int) -> None:
        self._periods, self._first, self._last = periods, first, last
        self._named = {code for period in periods for code in period.regions}
        zones = sorted({code for period in periods for code in period.zones})
        self.zones = [Region(frozenset([code]), code=code) for code in zones]

    def share(self, region: Region) -> Floats:
        """For each day, the share of the region that is on holiday, or NaN if that is unknown."""
        finer = {code for part in region.walk() for code in part.lineage} - region.lineage
        # A lone part is an exception within the region, such as one city.
        if len(region.parts) < 2 or not finer & self._named:
            return self._flags(region.lineage)
        shares = [self.share(part) for part in region.parts]
        listed = [share for share in shares if not np.isnan(share).all()]
        return np.mean(listed or shares, axis=0)

    def _flags(self, lineage: frozenset[str]) -> Floats:
        own = [
            period
            for period in self._periods
            if period.everywhere or (period.regions & lineage if lineage else period.national)
        ]
        general = {c for each in own for c in each.school_types if c.endswith(_GENERAL_SCHOOLS)}
        flags = np.zeros(self._last - self._first + 1)
        for first, last, *_, types in own:
            if not (general and types) or general & types:
                flags[max(first - self._first, 0) : max(last - self._first + 1, 0)] = 1
        stops = np.append(-1, np.flatnonzero(flags))
        for gap in np.flatnonzero(np.diff(stops) - 1 > LONGEST_TERM):
            flags[stops[gap] + 1 : stops[gap + 1]] = np.nan
        flags[stops[-1] + 1 :] = np.nan
        return flags


def _codes(entry: Any, kind: str) -> frozenset[str]:
    return frozenset(part["code"] for part in entry.get(kind) or ())
