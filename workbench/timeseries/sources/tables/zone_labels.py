"""Time zones as headers and cells name them: `CET/CEST`, `UTC+1`, `Europe/Berlin`."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import pandas as pd

from workbench.timeseries.time.zones import check_zone

# Winter label, summer label, winter offset in hours, and a zone that uses them.
_ZONES = (
    ("CET", "CEST", 1, "Europe/Berlin"),
    ("MEZ", "MESZ", 1, "Europe/Berlin"),
    ("EET", "EEST", 2, "Europe/Helsinki"),
    ("WET", "WEST", 0, "Europe/Lisbon"),
    ("GMT", "BST", 0, "Europe/London"),
    ("EST", "EDT", -5, "America/New_York"),
    ("CST", "CDT", -6, "America/Chicago"),
    ("MST", "MDT", -7, "America/Denver"),
    ("PST", "PDT", -8, "America/Los_Angeles"),
    ("AEST", "AEDT", 10, "Australia/Sydney"),
    ("NZST", "NZDT", 12, "Pacific/Auckland"),
)
_EXAMPLES = {label: row[3] for row in _ZONES for label in row[:2] if label != "GMT"}
_IANA = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)/[\w/+-]+"
_OTHERS = (
    r"(?:UTC|GMT) ?[-+−] ?(?!0+(?::00)?(?![\d:]))\d[\d:]*|[ECMP]PT|IST|JST|KST|MSK|SGT|HKT|BRT"
    r"|(?i:local[ _]?time|ortszeit|(?:eastern|central|mountain|pacific)(?: \w+)? time)"
)


@dataclass(frozen=True)
class NamedZone:
    text: str
    zone: str | None
    """An IANA zone that fits the text, if one is known."""

    def contradicts(self, timezone: str, when: pd.Timestamp) -> bool:
        """Whether the two have no offset in common in that year."""
        if self.zone is None:
            return False
        seasons = [when.replace(month=month, day=1).to_pydatetime(warn=False) for month in (1, 7)]
        named, given = (
            [ZoneInfo(zone).utcoffset(season) for season in seasons]
            for zone in (self.zone, timezone)
        )
        return named != given and not (given[0] == given[1] and given[0] in named)


def named_zone(header: str, elsewhere: str = "") -> NamedZone | None:
    """The zone that a time column's header names, or else the text around the table."""
    # In running text `west` and `wet` are only words.
    for text, flags, more in ((header, re.IGNORECASE, "|local"), (elsewhere, re.NOFLAG, "")):
        for candidate in re.findall(_IANA, text):
            try:
                return NamedZone(candidate, check_zone(candidate))
            except ValueError:
                continue
        for words in ("|".join(_EXAMPLES), _OTHERS + more, "UTC|GMT"):
            if found := re.search(rf"(?<![^\W_])(?:{words})(?![^\W_])", text, flags):
                label = found[0].upper()
                return NamedZone(found[0], "UTC" if words == "UTC|GMT" else _EXAMPLES.get(label))
    return None


def label_offsets(labels: Collection[str]) -> dict[str, int]:
    """Minutes east of UTC for the labels of one column that leave no doubt.

    People write `CET` all year round, so it is an offset only in a column that also has `CEST`.
    """
    offsets = {"Z": 0, "UTC": 0, "GMT": 0}
    for winter, summer, hours, _ in _ZONES:
        if summer in labels:
            offsets |= {winter: hours * 60, summer: hours * 60 + 60}
    return offsets
