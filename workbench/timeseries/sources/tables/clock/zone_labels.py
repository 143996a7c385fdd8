"""Time zones as headers and cells name them: `CET/CEST`, `UTC+1`, `Europe/Berlin`."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import timedelta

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
    ("AKST", "AKDT", -9, "America/Anchorage"),
    ("ACST", "ACDT", 9.5, "Australia/Adelaide"),
    ("AEST", "AEDT", 10, "Australia/Sydney"),
    ("NZST", "NZDT", 12, "Pacific/Auckland"),
)
_ALL_YEAR = {"CET", "MEZ", "EET", "WET"}
"""Written in summer too, so that the IANA database gives such names summer time."""
_ZONE_OF = {label: row[3] for row in _ZONES for label in row[:2] if label != "GMT"} | {
    "EPT": "America/New_York",
    "CPT": "America/Chicago",
    "MPT": "America/Denver",
    "PPT": "America/Los_Angeles",
    "HST": "Pacific/Honolulu",
    "AWST": "Australia/Perth",
    "SAST": "Africa/Johannesburg",
    "JST": "Asia/Tokyo",
    "KST": "Asia/Seoul",
    "MSK": "Europe/Moscow",
    "SGT": "Asia/Singapore",
    "HKT": "Asia/Hong_Kong",
}
_IANA = r"(?:Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc|US)/[\w/+-]+"
_OFFSET = r"(?:UTC|GMT|Z)? ?([-+−]) ?(\d\d?)(?::?([0-5]\d))?(?![\d.:])"
_UNIVERSAL = r"\((?:UT|Z)\)|(?i:universal time|greenwich mean time|\bzulu\b)"
_TIME = "time|stamp|date|hour"
_RESPELLED = (
    (rf"(?i)({_TIME})(utc|gmt)|\b(utc|gmt)({_TIME})", r"\1\3 \2\4"),
    (r"(?i)(utc|gmt)[ _]?plus[ _]?(?=\d)", r"\1+"),
    (r"(?i)(utc|gmt)[ _]?minus[ _]?(?=\d)", r"\1-"),
    (r"(?i)((?:utc|gmt) ?[-+] ?\d\d?)[.,](?:50?|30)\b", r"\1:30"),
    (r"(?i)((?:utc|gmt) ?[-+] ?\d\d?)[.,](?:75|45)\b", r"\1:45"),
    (r"(?i)((?:utc|gmt) ?[-+] ?\d\d?)(?:[.,]0+\b|\.(?!\d))", r"\1 "),
    (r"[(\[]([-+]\d\d:?\d\d)[)\]]", r"(UTC\1)"),
    (r"(?i)\bnot (?:in )?(?:utc|gmt)\b(?![-+])", "local time"),
)
"""Other ways of writing an offset, or of denying one."""
_SPELLED = (
    r"(?i)\b(?:(?:australian )?(?:eastern|central|mountain|pacific)|new zealand|british)"
    r" (?:european )?(?:standard |daylight |summer |prevailing )?time\b"
)
_UNCLEAR = (
    r"IST|AST|BRT|(?i:local[ _]?time|ortszeit|(?:eastern|central|mountain|pacific)(?: \w+)? time)"
)


@dataclass(frozen=True)
class NamedZone:
    text: str
    zone: str | None
    """A zone that fits the text, if one is known."""
    other: str | None = None
    """What people also mean by it: that zone with summer time, or without."""
    is_stated: bool = True
    """Whether the text is about the table's stamps, and not just near them."""

    def allows(self, timezone: str, year: int) -> bool:
        """Whether that zone keeps the same time."""
        return self.zone is None or offsets_of(timezone, year) == offsets_of(self.zone, year)


def offsets_of(zone: str, year: int) -> list[timedelta]:
    """In January and in July."""
    return [pd.Timestamp(year, month, 15).tz_localize(zone).utcoffset() for month in (1, 7)]


def fixed_zone(minutes: float) -> str | None:
    """The zone that is this far east of UTC all year."""
    hours, rest = divmod(round(abs(minutes)), 60)
    if not -12 * 60 <= minutes <= 14 * 60:
        return None
    if rest:
        return f"UTC{'-' if minutes < 0 else '+'}{hours:02}:{rest:02}"
    # The signs of these names are the reverse of ISO 8601's.
    return f"Etc/GMT{-round(minutes / 60):+d}" if hours else "UTC"


def winter_zone(zone: str, year: int) -> str | None:
    """The zone that keeps this one's winter time all year."""
    return fixed_zone(min(offsets_of(zone, year)).total_seconds() / 60)


def offset_minutes(text: str) -> int | None:
    """Of a cell such as `+01:00`, `UTC-5` or `-0330`."""
    found = re.fullmatch(_OFFSET, text.strip(), re.IGNORECASE)
    return found and (1 if found[1] == "+" else -1) * (int(found[2]) * 60 + int(found[3] or 0))


def is_bare(heading: str) -> bool:
    """Whether it says no more than `datetime`, as most do, so that no pattern need be compiled."""
    return not re.sub(rf"{_TIME}|[ ;_]", "", heading.lower())


def named_zone(text: str, *, is_name: bool = True) -> NamedZone | None:
    """The zone in a column's name or else in running text, where `west` and `wet` are words."""
    if is_bare(text):
        return None
    for candidate in re.findall(_IANA, text):
        try:
            return NamedZone(candidate, check_zone(candidate))
        except ValueError:
            continue
    for old, new in _RESPELLED:
        text = re.sub(old, new, text)
    text = re.sub(_UNIVERSAL, " UTC ", re.sub(_SPELLED, _initials, text))
    flags = re.IGNORECASE if is_name else re.NOFLAG
    if is_name:
        text = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{3})(?=[A-Z][a-z])", " ", text)

    def find(words: str) -> list[re.Match[str]]:
        return list(re.finditer(rf"(?<![^\W_])(?:{words})(?![^\W_])", text, flags))

    offsets = find(rf"(?=UTC|GMT){_OFFSET}")
    labels = [
        found[0].upper() for found in find(r"(?!(?i:est\.))(?:{})".format("|".join(_ZONE_OF)))
    ]
    # `UTC+1/UTC+2` and `CET (UTC+1), CEST (UTC+2)` give no one offset.
    if len({found[0] for found in offsets}) == 1 and len(set(labels)) < 2:
        zone = fixed_zone(offset_minutes(offsets[0][0]) or 0)
        # Windows names a zone with summer time as in `(UTC+01:00) Amsterdam, Berlin`.
        is_exact = not re.search(r"\((?:UTC|GMT)[-+]\d\d:\d\d\) [A-Z]\w+[ ,]", f"{text} ")
        return NamedZone(
            offsets[0][0], zone if is_exact else None, _ZONE_OF.get(min(labels, default=""))
        )
    if labels:
        return _labelled(labels)
    if unclear := offsets or find(_UNCLEAR + "|local" * is_name):
        return NamedZone(unclear[0][0], None)
    return next((NamedZone(found[0], "UTC") for found in find("UTC|GMT")), None)


def _initials(name: re.Match[str]) -> str:
    label = "".join(word[0] for word in name[0].upper().split())
    return f"({label})" if label in _ZONE_OF else name[0]


def _labelled(labels: list[str]) -> NamedZone:
    named = NamedZone("/".join(dict.fromkeys(labels)), _ZONE_OF[labels[0]])
    hours = next((row[2] for row in _ZONES if row[0] == named.text), None)
    if hours is None:
        return named
    if named.text in _ALL_YEAR:
        return replace(named, other=fixed_zone(hours * 60))
    return replace(named, zone=fixed_zone(hours * 60), other=named.zone)


def label_offsets(labels: Collection[str]) -> dict[str, int]:
    """Minutes east of UTC for the labels of one column that leave no doubt.

    People write `CET` all year round, so it is an offset only in a column that also has `CEST`.
    """
    offsets = {"Z": 0, "UTC": 0, "GMT": 0}
    for winter, summer, hours, _ in _ZONES:
        if summer in labels:
            offsets |= {winter: round(hours * 60), summer: round(hours * 60) + 60}
    return offsets
