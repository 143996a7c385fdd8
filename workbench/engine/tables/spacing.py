"""The time step of an index or of a column, worked out from its stamps."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Times = NDArray[np.int64]
"""Nanoseconds."""

EVIDENCE = 12
"""Spacings in a row that show a coarser resolution, rather than a series of holes."""
_UNEVEN = 1.15
"""Local days and months differ in length by less than this factor."""


def commonest_spacing(times: Times) -> int | None:
    """The commonest gap between distinct times, the smaller on a tie; `None` if there is none."""
    gaps = np.diff(times)
    if (gaps < 0).any():
        gaps = np.diff(np.sort(times))
    gaps = gaps[gaps > 0]
    if not gaps.size:
        return None
    if 2 * np.count_nonzero(gaps == gaps[0]) > gaps.size:  # A majority needs no sorting.
        return int(gaps[0])
    sizes, counts = np.unique(gaps, return_counts=True)
    return int(sizes[counts.argmax()])


def even_spacing(times: Times) -> int | None:
    """The time from each row to the next, if that is always the same and above zero."""
    gaps = np.diff(times)
    return int(gaps[0]) if gaps.size and 0 < gaps.min() == gaps.max() else None


def middle_spacing(times: Times) -> int | None:
    """The median gap between sorted, distinct times. It suits stamps that keep to no step."""
    return int(np.median(np.diff(times))) if len(times) > 1 else None


def spacing(index: pd.Index) -> pd.Timedelta | None:
    """The step of a time index on which at least half of the rows are that far apart."""
    if not isinstance(index, pd.DatetimeIndex):
        return None
    index = index.dropna() if index.hasnans else index
    if len(index) == 1 and index.freq:
        return index[0] + index.freq - index[0]
    if not (step := commonest_spacing(index.asi8)):
        return None
    gaps = np.abs(np.diff(index.asi8))
    # Days, months and years vary in length, so their commonest length may be a minority.
    regular = 2 * np.count_nonzero(gaps == step) >= gaps.size or gaps.max() < _UNEVEN * gaps.min()
    return pd.Timedelta(step, unit=index.unit) if regular else None


def resolution(times: Times, index_step: int) -> int:
    """The shortest spacing that recurs, so that an hourly column among quarter-hours is whole."""
    spacings = np.diff(times)
    # One pair of neighbouring rows shows that the column can be as fine as the index.
    if not len(spacings) or (spacings == index_step).any():
        return index_step
    lengths, counts = np.unique(spacings, return_counts=True)
    # An odd stamp or two, or the 23-hour day, is not a resolution.
    common = lengths[counts >= min(EVIDENCE, max(2, len(spacings) // 50))]
    return int(common[0]) if len(common) else index_step


def steps_between(stamps: pd.DatetimeIndex) -> pd.TimedeltaIndex:
    """How long each row lasts: up to the next one, unless rows are missing in between."""
    spacing = np.diff(stamps.tz_convert(None).to_numpy())
    if (spacing != spacing[0]).any():
        starts = np.flatnonzero(np.append(True, spacing[1:] != spacing[:-1]))
        lengths = np.diff(np.append(starts, len(spacing)))
        runs = pd.Series(spacing[starts])
        regular = runs.where((runs / runs.min() <= _UNEVEN) | (lengths >= EVIDENCE))
        # Beside a change of resolution, the finer one decides what counts as missing.
        spacing = np.fmin(regular.ffill().to_numpy(), regular.bfill().to_numpy()).repeat(lengths)
    return pd.TimedeltaIndex(np.append(spacing, spacing[-1]), copy=False)
