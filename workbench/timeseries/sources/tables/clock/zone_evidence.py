"""What a table's own stamps show of their time zone."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.time.clock import localise
from workbench.timeseries.sources.tables.clock.zone_labels import NamedZone, fixed_zone, winter_zone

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


class ZoneEvidence(NamedTuple):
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
        candidates += filter(None, (fixed_zone(offsets[0] / _HOUR * 60), *_PART_HOURS))
    candidates = [zone for zone in candidates if ":" not in zone]  # An option takes IANA names.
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
    if named and named.zone and ":" not in named.zone:
        is_loose = named.other and follows_clock_changes(wall, named.other)
        return _from_label(
            wall, named.text, named.other if is_loose and named.other else named.zone
        )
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


def follows_clock_changes(wall: pd.DatetimeIndex, zone: str) -> bool:
    """Whether rows are fewer or more just where that zone's clocks change, in any one layout."""
    rows = wall.value_counts().sort_index()
    times = pd.DatetimeIndex(rows.index)
    twice = rows[is_repeated(times, zone)]
    if len(twice) and twice.min() >= 2 * rows.min() and len(twice) < len(rows):
        return bool(twice.min() >= 2 * rows.median() or len(rows) < 4)
    if not times.is_normalized:
        return _jumps_with(times, _missed(times), zone)
    # Days whose hours are still to be added.
    hours = ((localise(times + 24 * _HOUR, zone) - localise(times, zone)) / _HOUR).to_numpy()
    usual = rows[hours == 24].mode().max() if (hours == 24).any() else 24
    return bool((rows.to_numpy() * 24 == usual * hours)[hours != 24].any())


def zones_repeating(wall: pd.DatetimeIndex) -> list[str]:
    """The usual zones whose clocks pass through all of these times twice."""
    just_before = wall - pd.Timedelta(seconds=1)  # For the ends of intervals.
    return [z for z in _CHANGING if is_repeated(wall, z).all() or is_repeated(just_before, z).all()]


def zones_changing_by(day: pd.Timestamp, hours: int) -> list[str]:
    """The usual zones in which the day is longer by so many hours."""
    noons = pd.DatetimeIndex([day - 12 * _HOUR, day + 12 * _HOUR])
    return [z for z in _CHANGING if np.diff(noons.tz_localize(z))[0] == (24 + hours) * _HOUR]


def _from_label(wall: pd.DatetimeIndex, label: str, zone: str) -> ZoneEvidence:
    if zone == "UTC":
        return _IN_UTC
    if not _runs_through_changes(wall, zone):
        is_exact = label == zone or "Etc/" in zone
        check = "" if is_exact else f" That zone has summer time. {_ALIKE}"
        return ZoneEvidence(zone, f"The file says {label}, so it is read in {zone}.{check}")
    winter = winter_zone(zone, wall[0].year)
    return ZoneEvidence(
        None,
        f"The file says {label}, yet it has rows in an hour that {zone} skips. Set the source's "
        f"time zone to {zone}, or to {winter} if the times stay on winter time all year.",
    )


def _runs_through_changes(wall: pd.DatetimeIndex, zone: str) -> bool:
    """Whether there are stamps in a skipped hour, and no repeated hour to speak for the zone."""
    return wall.is_unique and bool(is_skipped(wall, zone).any())


def _changing_with(wall: pd.DatetimeIndex) -> list[str]:
    """The zones whose clock changes the sorted stamps show, and do not contradict."""
    missed = _missed(wall)
    if missed is None:
        return []
    repeated = wall[wall.duplicated()]
    return [z for z in _CHANGING if is_repeated(repeated, z).any() or _jumps_with(wall, missed, z)]


def _missed(wall: pd.DatetimeIndex) -> pd.DatetimeIndex | None:
    """Where sorted stamps leave out just an hour. `None` if they are too far apart to show it."""
    steps = pd.Series(wall[1:] - wall[:-1])
    step = steps[steps > pd.Timedelta(0)].quantile(0.5, "lower")
    return wall[:-1][(steps == step + _HOUR).to_numpy()] + step if step <= _HOUR else None


def _jumps_with(wall: pd.DatetimeIndex, missed: pd.DatetimeIndex | None, zone: str) -> bool:
    """A missing hour says nothing where many are, or where the same one often is."""
    if missed is None:
        return False
    jumps = missed[is_skipped(missed, zone)]
    alike = missed.hour.isin(jumps.hour).sum()
    is_rare = alike < 2 * len(jumps) and len(missed) <= _CHANCE * len(jumps)
    return bool(is_rare) and not is_skipped(wall, zone).any()


def is_skipped(wall: pd.DatetimeIndex, zone: str) -> np.ndarray:
    return wall.tz_localize(zone, ambiguous=np.ones(len(wall), bool), nonexistent="NaT").isna()


def is_repeated(wall: pd.DatetimeIndex, zone: str) -> np.ndarray:
    return wall.tz_localize(zone, ambiguous="NaT", nonexistent="shift_forward").isna()
