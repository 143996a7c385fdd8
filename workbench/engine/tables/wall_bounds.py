"""Cutting a frame whose naive index shows a wall clock."""

import pandas as pd

_TICK = pd.Timedelta(1, "us")


def wall_bound(instant: pd.Timestamp, zone: str | None) -> pd.Timestamp:
    """The wall time that ends what precedes `instant`, so skipped times fall after the bound."""
    return (instant - _TICK).tz_convert(zone).tz_localize(None) + _TICK
