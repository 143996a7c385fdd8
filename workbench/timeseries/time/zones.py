"""Time zone names, and where a local day begins."""

from datetime import date
from difflib import get_close_matches
from functools import cache
from typing import Annotated

import pandas as pd
from pydantic import AfterValidator

from workbench.engine.time.clock import localise


@cache
def _known_zones() -> set[str]:
    """tzdata's list is the same on every machine, and quicker than a walk of the system's."""
    from importlib.resources import files

    return set(files("tzdata").joinpath("zones").read_text("utf-8").split())


def check_zone(name: str) -> str:
    if isinstance(name, str) and name in _known_zones():
        return name
    folded = {zone.casefold(): zone for zone in _known_zones()}
    cities = {key.rpartition("/")[2]: zone for key, zone in sorted(folded.items())}
    near = get_close_matches(str(name).casefold(), folded | cities, n=1, cutoff=0.8)
    example = (folded | cities)[near[0]] if near else "Europe/Warsaw"
    raise ValueError(f"{name!r} is not an IANA time zone name. Use one such as {example!r}.")


Zone = Annotated[str, AfterValidator(check_zone)]


def local_midnight(day: date, zone: str) -> pd.Timestamp:
    """The day's first instant, in UTC."""
    return localise(pd.DatetimeIndex([day]), zone)[0].tz_convert("UTC").as_unit("us")
