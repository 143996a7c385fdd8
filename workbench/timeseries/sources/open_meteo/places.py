"""Named places, and combining their forecasts."""

import math
import re
from collections.abc import Mapping
from typing import Any

import numpy as np

from workbench.engine.tables.cells import Floats

Places = Mapping[str, Mapping[str, float]]

_KEYS = ("latitude", "longitude", "weight")
_FORMS = "Write {'warsaw': {'latitude': 52.2, 'longitude': 21.0}} or 'warsaw:52.2:21.0, …'"


def read_places(value: Any) -> Places | None:
    if value is None:
        return None
    if isinstance(value, str):
        value = _from_text(value)
    if not isinstance(value, Mapping) or not value:
        raise ValueError(f"names no place. {_FORMS}")
    places = {name: _checked(name, place) for name, place in value.items()}
    if len({"weight" in place for place in places.values()}) > 1:
        raise ValueError("give a weight to every place, or to none")
    return places


def is_direction(variable: str) -> bool:
    return "direction" in variable


def combine(variable: str, values: Floats, kind: str, places: Places) -> Floats:
    """`values` has a row for each place. A gap at any place is a gap in the result."""
    weights = [place.get("weight", 1.0) for place in places.values()]
    if is_direction(variable):
        # The mean of 350° and 10° is north, not south.
        arrow = np.average(np.exp(1j * np.radians(values)), axis=0, weights=weights)
        return np.asarray(np.angle(arrow, deg=True).round(10) % 360)
    if kind == "mean":
        return np.asarray(np.average(values, axis=0, weights=weights))
    return np.asarray(getattr(np, kind)(values, axis=0))


def _from_text(text: str) -> dict[str, dict[str, str]]:
    places = {}
    for entry in filter(str.strip, text.split(",")):
        name, *numbers = map(str.strip, entry.split(":"))
        if len(numbers) not in (2, 3):
            raise ValueError(f"{entry.strip()!r} is not name:latitude:longitude[:weight]")
        if name in places:
            raise ValueError(f"{name!r} is listed twice. Give each place its own name")
        places[name] = dict(zip(_KEYS, numbers, strict=False))
    return places


def _checked(name: Any, given: Any) -> dict[str, float]:
    if not isinstance(name, str) or not re.fullmatch(r"\w+", name):
        raise ValueError(f"the name {name!r} may hold only letters, digits and `_`")
    if not isinstance(given, Mapping) or not {*_KEYS[:2]} <= given.keys() <= {*_KEYS}:
        raise ValueError(f"{name!r} takes latitude, longitude and, optionally, weight. {_FORMS}")
    try:
        place = {key: float(given[key]) for key in _KEYS if key in given}
    except (TypeError, ValueError):
        raise ValueError(f"{name!r} needs numbers, such as 52.2") from None
    if not (abs(place["latitude"]) <= 90 and abs(place["longitude"]) <= 180):
        raise ValueError(f"{name!r} needs a latitude within ±90 and a longitude within ±180")
    if not 0 < place.get("weight", 1) < math.inf:
        raise ValueError(f"{name!r} needs a weight above 0")
    return place
