"""What a table's own stamps show of their time zone."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from workbench.timeseries.sources.tables.zone_labels import NamedZone

_CHANGING = (
    "Europe/London",
    "Europe/Berlin",
    "Europe/Helsinki",
    "America/Halifax",
    "America/New_York",
    "America/Chicago",
    "America/Denver",
    "America/Los_Angeles",
    "America/Anchorage",
    "America/Santiago",
    "Australia/Adelaide",
    "Australia/Sydney",
    "Pacific/Auckland",
)
"""One zone for each of the usual pairs of winter offset and clock changes."""
_PART_HOURS = ("Asia/Kolkata", "Asia/Kathmandu", "Australia/Darwin", "Australia/Adelaide")
_MOST = 0.9
"""The share of offsets that must fit a zone, since exports get a few wrong at clock changes."""
_CHANCE = 10
"""With more lone missing hours than this for each spring, one may fall there by chance."""
_HOUR = pd.Timedelta(hours=1)
_ALIKE = "Other zones keep the same time; choose yours if it is one of them."


@dataclass(frozen=True)
class ZoneEvidence:
    zone: str | None
    """`None` where the table does not show it."""
    note: str = ""
    """What was concluded or assumed, and what to check."""


_IN_UTC = ZoneEvidence(None, "Times are in UTC. Set the pipeline's time zone for local days.")


def from_offsets(
    instants: pd.DatetimeIndex, wall: pd.DatetimeIndex, named: NamedZone | None
) -> ZoneEvidence:
    """For stamps with offsets, given as naive UTC and as the clock times that were written."""
    offsets = (wall - instants).unique()
    if not offsets.asi8.any():
        return _IN_UTC
    candidates = [named.zone] if named and named.zone else []
    if len(offsets) > 1:
        candidates += _CHANGING
    else:
        candidates += filter(None, (_fixed(offsets[0] / _HOUR), *_PART_HOURS))
    utc = instants.tz_localize("UTC")
    for zone in candidates:
        if (utc.tz_convert(zone).tz_localize(None) == wall).mean() >= _MOST:
            check = "Choose your own zone if its clocks change." if "Etc/" in zone else _ALIKE
            return ZoneEvidence(zone, f"The UTC offsets of the stamps are those of {zone}. {check}")
    return ZoneEvidence(
        None, "Each stamp has its UTC offset. Set the pipeline's time zone for local days."
    )


def from_wall_clock(wall: pd.DatetimeIndex, named: NamedZone | None) -> ZoneEvidence:
    """For stamps without offsets: what their label says, or where their clock changes fall."""
    wall = wall.sort_values()
    if labelled := named and (named.zone or _labelled_offset(named.text)):
        return _from_label(wall, named.text, labelled)
    fitting = _changing_with(wall)
    if len(fitting) == 1:
        return ZoneEvidence(
            fitting[0],
            f"The stamps skip or repeat an hour just where the clocks of {fitting[0]} do, so "
            f"they are read in that zone. {_ALIKE}",
        )
    remedy = "set the time zone of the source and of the pipeline."
    if fitting:
        return ZoneEvidence(
            None,
            f"The stamps follow the clock changes of {', '.join(fitting)} alike. "
            f"To say which is meant, {remedy}",
        )
    said = f"are said to be in {named.text}" if named else "name no zone and are read as UTC"
    return ZoneEvidence(None, f"The stamps {said}. If they are local times, {remedy}")


def _from_label(wall: pd.DatetimeIndex, label: str, zone: str) -> ZoneEvidence:
    if zone == "UTC":
        return _IN_UTC
    if not _runs_through_changes(wall, zone):
        is_exact = label == zone or "Etc/" in zone
        check = "" if is_exact else f" That zone has summer time. {_ALIKE}"
        return ZoneEvidence(zone, f"The file says {label}, so it is read in {zone}.{check}")
    return ZoneEvidence(
        None,
        f"The file says {label}, yet it has rows in an hour that {zone} skips. Set the source's "
        f"time zone to {zone} if those rows are empty, or else to a fixed offset, such as "
        "Etc/GMT-1 for UTC+1.",
    )


def _runs_through_changes(wall: pd.DatetimeIndex, zone: str) -> bool:
    """Whether there are stamps in a skipped hour, and no repeated hour to speak for the zone."""
    return wall.is_unique and bool(_is_skipped(wall, zone).any())


def _changing_with(wall: pd.DatetimeIndex) -> list[str]:
    """The zones whose clock changes the sorted stamps show, and do not contradict."""
    steps = pd.Series(wall[1:] - wall[:-1])
    step = steps[steps > pd.Timedelta(0)].median()
    if not step <= _HOUR:
        return []
    repeated = wall[wall.duplicated()]
    missed = wall[:-1][(steps == step + _HOUR).to_numpy()] + step
    return [
        zone
        for zone in _CHANGING
        if _is_repeated(repeated, zone).any() or _jumps_with(wall, missed, zone)
    ]


def _jumps_with(wall: pd.DatetimeIndex, missed: pd.DatetimeIndex, zone: str) -> bool:
    """A missing hour says nothing where many are, or where the same one often is."""
    jumps = missed[_is_skipped(missed, zone)]
    alike = missed.hour.isin(jumps.hour).sum()
    is_rare = alike < 2 * len(jumps) and len(missed) <= _CHANCE * len(jumps)
    return bool(is_rare) and not _is_skipped(wall, zone).any()


def _is_skipped(wall: pd.DatetimeIndex, zone: str) -> np.ndarray:
    return wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="NaT").isna()


def _is_repeated(wall: pd.DatetimeIndex, zone: str) -> np.ndarray:
    return wall.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()


def _labelled_offset(label: str) -> str | None:
    found = re.fullmatch(r"(?:UTC|GMT) ?([-+−]) ?(\d\d?)(?::?00)?", label, re.IGNORECASE)
    return _fixed(int(found[2]) * (1 if found[1] == "+" else -1)) if found else None


def _fixed(hours: float) -> str | None:
    # The signs of these names are the reverse of ISO 8601's.
    return f"Etc/GMT{-int(hours):+d}" if hours == int(hours) and -12 <= hours <= 14 else None
