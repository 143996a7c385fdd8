"""What a transformer may demand of its input's timestamps."""

import numpy as np
import pandas as pd

from workbench.timeseries.clock import Clock


def require_datetime_index(frame: pd.DataFrame, *, step: str) -> pd.DatetimeIndex:
    if not isinstance(frame.index, pd.DatetimeIndex):
        raise ValueError(
            f"{step} needs a DatetimeIndex, but the frame has a {type(frame.index).__name__}. "
            "Make the time column the index, as in df.set_index('datetime')."
        )
    return frame.index


def require_increasing(clock: Clock, *, step: str) -> None:
    wrong = np.flatnonzero(np.diff(clock.instants) <= 0)
    if not wrong.size:
        return
    index = clock.index
    if index.has_duplicates:
        raise ValueError(
            f"{step} found a duplicate timestamp, {index[index.duplicated()][0]}. "
            "Keep one row for each, as in df[~df.index.duplicated()]."
        )
    raise ValueError(
        f"{step} needs sorted timestamps, but {index[wrong[0] + 1]} comes after "
        f"{index[wrong[0]]}. Sort the rows first, as in df.sort_index()."
    )
