"""The time step of an index or of a column, worked out from its stamps.

`spacing` is a whole frame's step, and `resolution` that of one column in it. `steps_between` and
`value_periods` give each row its own. The first wants long evidence of a coarser step, since the
cache would not fetch a hole again. The second looks only nearby, so that its reach is bounded.
`lengths_before` and `calendar_step` are for stamps that end their intervals.
"""

from math import gcd

import numpy as np
import pandas as pd

from workbench.engine.time.clock import DAY, HOUR, MINUTE, SHORTEST_DAY, SHORTEST_MONTH, Ints

WINDOW = 4
"""How many spacings on each side of a value bear on its period."""
EVIDENCE = 12
"""Spacings in a row that show a coarser resolution, rather than a series of holes."""
_STEADY_ROWS = 4
"""After so many equal steps the resolution has changed. Fewer are gaps."""
_UNEVEN = 1.15
"""Local days and months differ in length by less than this factor."""


def commonest_spacing(times: Ints) -> int | None:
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


def middle_spacing(times: Ints) -> int | None:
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


def resolution(times: Ints, index_step: int) -> int:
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


def lengths_before(
    ends: pd.DatetimeIndex, strands: Ints, lone: pd.Timedelta | None
) -> pd.TimedeltaIndex | None:
    """Each interval is as long as the steady step around it in its strand, or else `lone`."""
    order = np.lexsort((ends.asi8, strands))
    own = pd.Series(strands[order])
    steps = pd.Series(ends[order]).groupby(own).diff()
    is_repeat = steps == pd.Timedelta(0)
    steps = steps.mask(is_repeat)
    usual = steps.mode().min()
    if pd.isna(usual):
        usual = pd.Series(ends.unique().sort_values()).diff().min()
    if pd.isna(usual) and lone is None:
        return None
    steady = steps.groupby((steps != steps.shift()).cumsum()).transform("size") >= _STEADY_ROWS
    lengths = steps.where(steady).groupby(own).bfill().groupby(own).ffill()
    lengths = lengths.fillna(lone if pd.isna(usual) else min(usual, lone or usual))
    lengths = lengths.mask(steps < lengths, steps).mask(is_repeat).ffill()
    return pd.TimedeltaIndex(lengths)[order.argsort()]


def calendar_step(midnights: pd.DatetimeIndex) -> pd.DateOffset | None:
    """The fewest months, or else days, between two of them, if every gap is a multiple of that."""
    distinct = midnights.unique().sort_values()
    if by_months := bool(distinct.is_month_start.all()):
        steps = pd.Series(distinct.year * 12 + distinct.month).diff().dropna()
    else:
        steps = pd.Series(distinct).diff().dropna().dt.days
    if steps.empty or (steps % steps.min()).any():
        return None
    return pd.DateOffset(**{"months" if by_months else "days": int(steps.min())})


def step_within(stamps: Ints, extent: int) -> int | None:
    """A finer step than two lone stamps are apart, if theirs does not fit `extent` and this does.

    Values two hours apart in a three-hour run are hourly ones with a hole.
    """
    if stamps.size != 2 or (gap := int(stamps[1] - stamps[0])) == HOUR or gap >= DAY // 2:
        return None
    step = gcd(gap, extent, HOUR)
    return step if extent % gap and step >= 5 * MINUTE else None


def value_periods(starts: Ints, frame_spacing: int) -> Ints:
    """The longer of the shortest spacing before each value and the shortest after it."""
    count, gaps = starts.size, np.diff(starts)
    if count == 1:
        return np.array([frame_spacing])
    if count > 2 and (gaps == gaps[0]).all():
        return np.full(count, gaps[0])
    periods = np.empty(count, np.int64)
    if count > 2 * WINDOW:
        of_two = np.minimum(gaps[:-1], gaps[1:])
        of_four = np.minimum(of_two[:-2], of_two[2:])
        np.maximum(of_four[:-WINDOW], of_four[WINDOW:], out=periods[WINDOW:-WINDOW])
    for value in {*range(count)[:WINDOW], *range(count)[-WINDOW:]}:
        before, after = gaps[:value][::-1][:WINDOW], gaps[value : value + WINDOW]
        periods[value] = _period_near_an_end(before.tolist(), after.tolist(), frame_spacing)
    return periods


def _period_near_an_end(before: list[int], after: list[int], frame_spacing: int) -> int:
    """With fewer spacings than a full window, one that is not repeated may be an outage."""
    trusted = [
        min(side)
        for side, other in ((before, after), (after, before))
        if len(side) == WINDOW or (side and _is_repeated(min(side), side + other[:1]))
    ]
    if trusted:
        return max(trusted)
    shortest = min(before + after)
    if _is_repeated(shortest, before + after):
        return shortest
    return min(shortest, frame_spacing)


def _is_repeated(spacing: int, among: list[int]) -> bool:
    # Calendar days and months differ in length.
    slack = 0 if spacing < SHORTEST_DAY else 2 * HOUR
    slack += 3 * DAY if spacing >= SHORTEST_MONTH else 0
    return sum(abs(other - spacing) <= slack for other in among) > 1
