"""The one place that weighs what a table says of its zone against what its source is told."""

from typing import NamedTuple

import pandas as pd

from workbench.engine import context
from workbench.io.text import Choice, TableError
from workbench.timeseries.scope import current_scope
from workbench.timeseries.sources.tables.clock.stamps import Place, Stamps
from workbench.timeseries.sources.tables.clock.zone_evidence import (
    follows_clock_changes,
    from_wall_clock,
)
from workbench.timeseries.sources.tables.clock.zone_labels import NamedZone, offsets_of
from workbench.timeseries.sources.tables.local import LocalSource


class ChosenZone(NamedTuple):
    name: str
    why: str
    is_stated: bool = False


def choose_zone(
    stamps: Stamps, named: NamedZone | None, source: LocalSource, place: Place
) -> ChosenZone:
    """The zone in which to read the stamps that have no offset."""
    if stamps.absolute.all():
        return ChosenZone("UTC", "given by each stamp")
    wall, timezone = stamps.values[~stamps.absolute], source.timezone
    where = place(int(stamps.absolute.argmin()))
    if named and named.zone and named.is_stated and not source.force_timezone:
        zone = _stated(named, named.zone, timezone, wall, where)
        why = f"{zone} (the data says {named.text})"
        overruled = timezone not in (None, zone)
        return ChosenZone(zone, why + f", which wins over timezone={timezone!r}" * overruled, True)
    if timezone:
        differs = named and named.is_stated and not named.allows(timezone, wall[0].year)
        despite = f", although the data says {named.text}" if named and differs else ""
        return ChosenZone(timezone, f"{timezone} (set{despite})")
    scope = current_scope()
    around = scope.timezone if scope and scope.timezone not in {"UTC", "Etc/UTC"} else None
    if (named and named.zone != "UTC") or stamps.absolute.any():
        other = place(int(stamps.absolute.argmax()))
        but = f"and the file mentions {named.text}" if named else f"unlike {other}"
        likely = [named.zone if named else None, around, from_wall_clock(wall, None).zone, "UTC"]
        raise TableError(
            f"{where} has no UTC offset, {but}. It needs the name of its zone.",
            _zone_choices(*likely),
        )
    if around:
        context.warn(
            f"The timestamps of {source._location} have no UTC offset and were read as UTC, "
            f"although the pipeline runs in {around}. Set `timezone={around!r}` on the source "
            "if they are local times, or `timezone='UTC'` to confirm."
        )
    return ChosenZone("UTC", "UTC (assumed)")


def _stated(
    named: NamedZone, zone: str, timezone: str | None, wall: pd.DatetimeIndex, where: str
) -> str:
    year = wall[0].year
    offsets = offsets_of(zone, year)
    if timezone:
        own = offsets_of(timezone, year)
        # `CST` is China's time too, and `PST` that of the Philippines.
        label = pd.Timestamp(year, 1, 15).tz_localize(timezone).tzname()
        is_namesake = label == named.text and min(own) != min(offsets)
        if own == offsets or is_namesake or (own == [min(offsets)] * 2 and named.other):
            return timezone
    if offsets[0] == offsets[1]:
        # Stamps that skip and repeat an hour are not on winter time all year, whatever it says.
        for loose in filter(None, (timezone, named.other) if zone != "UTC" else ()):
            if min(offsets_of(loose, year)) == offsets[0] and follows_clock_changes(wall, loose):
                return loose
    elif named.other and not timezone and not follows_clock_changes(wall, zone):
        days = wall.normalize().unique() + pd.Timedelta(hours=12)
        if (days.tz_localize(zone) != days.tz_localize(named.other).tz_convert(zone)).any():
            raise TableError(
                f"{where} is said to be in {named.text}, which is written with summer time and "
                "without.",
                [
                    Choice("With summer time", {"timezone": zone}),
                    Choice("Winter time all year", {"timezone": named.other}),
                ],
            )
    return zone


def _zone_choices(*zones: str | None) -> list[Choice]:
    names = dict.fromkeys(zone for zone in zones if zone and ":" not in zone)
    return [Choice(f"The times are in {zone}", {"timezone": zone}) for zone in names]
