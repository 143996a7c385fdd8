"""Sunrise and sunset, one day at a time."""

from datetime import UTC, datetime, timedelta

import numpy as np

from workbench.engine import context
from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import DAY, HOUR, MINUTE, NO_TIME, Ints, to_wall

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def daylight_columns(days: Ints, zone: str, lat: float, lon: float) -> dict[str, Floats]:
    """A sunset after midnight stays with its day, so it is above 24."""
    noons = days * DAY + round((12 - lon / 15) * HOUR)
    noons -= (to_wall(noons, zone) // DAY - days) * DAY  # Some zones lie across the date line.
    rises, sets = (_crossings(noons, lat, lon, rising) for rising in (True, False))
    polar = (rises == NO_TIME) | (sets == NO_TIME)
    if polar.any():
        first, last = days[polar][[0, -1]].astype("M8[D]")
        context.log(
            f"CalendarSource: at latitude {lat:g} the sun does not both rise and set on "
            f"{polar.sum():,} of the days from {first} to {last}. Their daylight is left empty.",
            "warning",
        )

    def clock_hours(instants: Ints) -> Floats:
        hours, minutes = np.divmod((to_wall(instants, zone) - days * DAY) // MINUTE, 60)
        return np.where(instants == NO_TIME, np.nan, hours + minutes / 60)

    return {
        "sunrise": clock_hours(rises),
        "sunset": clock_hours(sets),
        "daylight_hours": np.where(polar, np.nan, (sets - rises) / HOUR),
    }


def _crossings(noons: Ints, lat: float, lon: float, rising: bool) -> Ints:
    """When the sun crosses the horizon before, or after, each noon; `NO_TIME` if it does not."""
    from astral import Observer, SunDirection, sun

    observer = Observer(lat, lon)
    direction = SunDirection.RISING if rising else SunDirection.SETTING

    # Not `sun.sun`, which fails on nights too bright for dusk, nor `sun.sunset`, which gives a
    # sunset after midnight to the next day.
    def crossing(day: int) -> int:
        when = (_EPOCH + timedelta(days=day)).date()
        found = sun.time_of_transit(observer, when, 90 + sun.SUN_APPARENT_RADIUS, direction)
        return (found - _EPOCH) // _MICROSECOND * 1000

    instants = np.full(len(noons), NO_TIME)
    for position, noon in enumerate(noons.tolist()):
        context.check_cancelled()
        usual = noon + (-6 if rising else 6) * HOUR
        try:
            found = crossing(noon // DAY)
            # Far from Greenwich, astral may answer for the solar day before or after.
            if days_off := round((found - usual) / DAY):
                found = crossing(noon // DAY - days_off)
        except ValueError:
            continue
        # As a sunrise drifts past 00:00 UTC, astral skips one; its neighbour's time stands in.
        instants[position] = found - round((found - usual) / DAY) * DAY
    return instants
