"""A table by itself, as a plan of one step."""

from datetime import timezone, tzinfo
from functools import partial
from typing import Any

import pandas as pd

from workbench.engine.plan import Plan, Step
from workbench.engine.plan.captions import Capability
from workbench.engine.tables.adapter import as_frame

_YEARS = range(1700, 2201)
"""Plots count nanoseconds, and need room for their axes on both sides."""


def plan_of_frame(data: Any, name: str = "DataFrame") -> Plan:
    """The data is held by reference, so each preview shows it as it then is."""
    # An index is pandas' alone, so no query is run to look for one.
    timed = isinstance(data, pd.DataFrame | pd.Series) and has_time_axis(data.index)
    return Plan(
        [Step(name, "source", partial(_as_it_is_now, data), user_code=False)],
        name=name,
        result=name,
        timezone=zone_name(data.index.tz) if timed else None,
        capabilities=frozenset({Capability.TIME_INDEX} if timed else ()),
        latest=partial(plan_of_frame, data, name),
    )


def _as_it_is_now(data: Any) -> pd.DataFrame:
    frame = as_frame(data)
    assert frame is not None
    # Copy-on-write keeps later edits out of this, at no cost until one is made.
    return pd.DataFrame(frame.copy(deep=False))


def zone_name(zone: tzinfo | None) -> str | None:
    """Plots need a name that pandas reads back, which a zone of dateutil's does not have."""
    if zone is None or isinstance(zone, timezone):
        return None
    return getattr(zone, "key", None) or getattr(zone, "zone", "UTC")


def has_time_axis(index: pd.Index) -> bool:
    if not isinstance(index, pd.DatetimeIndex):
        return False
    return index.min().year in _YEARS and index.max().year in _YEARS
