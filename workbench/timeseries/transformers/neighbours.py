"""Whether a stretch of time has enough stamps around it."""

import pandas as pd

from workbench.timeseries.time.reach import Direction


def sides_short_of(
    stamps: pd.Index, start: pd.Timestamp, end: pd.Timestamp, *, before: int, after: int
) -> set[Direction]:
    short: dict[Direction, bool] = {
        "back": (stamps < start).sum() < before,
        "forward": (stamps >= end).sum() < after,
    }
    return {side for side, is_short in short.items() if is_short}
