"""What a transformer may demand of its input's timestamps."""

import numpy as np
import pandas as pd

from workbench.engine.time.clock import Clock


def require_datetime_index(
    index: pd.Index, *, step: str, error: type[Exception] = ValueError
) -> pd.DatetimeIndex:
    if not isinstance(index, pd.DatetimeIndex):
        raise error(
            f"{step} needs a DatetimeIndex, but the frame has a {type(index).__name__}. "
            "Make the time column the index, as in df.set_index('datetime')."
        )
    return index


def require_distinct(index: pd.Index, *, step: str) -> None:
    if index.has_duplicates:
        raise ValueError(
            f"{step} found a duplicate timestamp, {index[index.duplicated()][0]}. "
            "Keep one row for each, as in df[~df.index.duplicated()]."
        )


def sorted_clock(index: pd.Index, *, step: str) -> Clock:
    """The calendar of timestamps that must rise from each row to the next."""
    clock = Clock(require_datetime_index(index, step=step))
    wrong = np.flatnonzero(clock.instants[1:] <= clock.instants[:-1])
    if not wrong.size:
        return clock
    require_distinct(index, step=step)
    raise ValueError(
        f"{step} needs sorted timestamps, but {index[wrong[0] + 1]} comes after "
        f"{index[wrong[0]]}. Sort the rows first, as in df.sort_index()."
    )
