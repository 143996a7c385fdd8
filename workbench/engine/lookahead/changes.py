"""Where to cut a frame, and how to change its values after the cut."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.engine.lookahead.leads import Timeline, microseconds

Mask = NDArray[np.bool_]

_REAL_GAPS = 3
_PLANTED = ((0.45, 3), (0.7, 1))
"""Where each planted gap ends, as a share of the rows, and its length in rows."""
_TOLERANCE = 1e-10
"""Of a column's largest value: sums may round differently when other rows change."""


def plain_cuts(frame: pd.DataFrame, timeline: Timeline) -> list[float]:
    """The time of the first changed row, for each probe of the frame as it is."""
    times, rows = timeline.sorted, len(frame)
    wall = microseconds(frame.index.tz_localize(None))[timeline.order]
    # Just after a midnight, a step that reads its own day has the most left to read.
    midnights = np.flatnonzero(np.diff(wall // 86_400e6) > 0) + 1
    places = [rows // 3, rows * 5 // 8 + 1, rows - 1, *midnights[len(midnights) // 2 :][:1] + 1]
    for spacings in (np.diff(times), np.diff(wall)):
        if spacings.max() > np.median(spacings):
            places.append(int(spacings.argmax()) + 1)
    places += _ends_of_longest_gaps(frame.isna().to_numpy()[timeline.order])
    return list(dict.fromkeys(times[np.clip(places, 1, rows - 1)].tolist()))


def _ends_of_longest_gaps(empty: Mask) -> list[int]:
    gaps = set()
    for column in empty.T[empty.any(axis=0)]:
        real = np.flatnonzero(~column)
        lengths = np.diff(real, prepend=-1) - 1
        if lengths.any():
            gaps.add((int(lengths.max()), int(real[lengths.argmax()])))
    return [end for _, end in sorted(gaps, reverse=True)[:_REAL_GAPS]]


def planted_gaps(frame: pd.DataFrame, timeline: Timeline) -> Iterator[tuple[pd.DataFrame, float]]:
    """The frame with a gap in each column that can hold one, and the time that closes the gap."""
    for share, length in _PLANTED:
        end = int(len(frame) * share)
        gap = np.zeros(len(frame), bool)
        gap[timeline.order[max(1, end - length) : end]] = True
        columns = [
            column if _cannot_be_empty(column) else column.mask(gap) for _, column in frame.items()
        ]
        yield _like(frame, columns), float(timeline.sorted[end])


def _cannot_be_empty(column: pd.Series) -> bool:
    return isinstance(column.dtype, np.dtype) and column.dtype.kind in "iub"


def changed(frame: pd.DataFrame, cells: Sequence[Mask], sign: int, *, bold: bool) -> pd.DataFrame:
    """Empty cells stay empty. Bold numbers leave their column's range, which moves its extremes."""
    random = np.random.default_rng(0)
    noise = random.uniform(1, 2, len(frame))
    columns = []
    for (_, column), chosen in zip(frame.items(), cells, strict=True):
        size = random.uniform(1, 3) * random.choice((sign, -sign))
        if not chosen.any():
            columns.append(column)
        elif bold and column.dtype.kind in "fi":
            columns.append(_moved(column, chosen, noise * size))
        else:
            columns.append(_swapped(column, chosen, sign))
    return _like(frame, columns)


def _moved(column: pd.Series, chosen: Mask, spreads: NDArray[np.float64]) -> pd.Series:
    values = column.to_numpy(np.float64, na_value=np.nan)
    finite = values[np.isfinite(values)]
    spread = (np.ptp(finite) or abs(finite[0]) or 1) if finite.size else 1
    by = np.where(chosen, spreads * spread, 0)
    with np.errstate(all="ignore"):
        return column + by.astype(getattr(column.dtype, "numpy_dtype", column.dtype))


def _swapped(column: pd.Series, chosen: Mask, sign: int) -> pd.Series:
    """Each chosen cell takes another of the column's own values."""
    if column.dtype.kind == "b":
        return column ^ chosen
    try:
        codes, distinct = column.factorize()
    except TypeError:  # Lists and dicts have no hash.
        codes, distinct = column.map(repr, na_action="ignore").factorize()
    real = np.flatnonzero(codes >= 0)
    holder = np.zeros(len(distinct), np.intp)
    holder[codes[real]] = real
    rows, swapped = np.arange(len(column)), real[chosen[real]]
    rows[swapped] = holder[(codes[swapped] + sign) % max(len(distinct), 1)]
    return column.iloc[rows].set_axis(column.index)


def _like(frame: pd.DataFrame, columns: list[pd.Series]) -> pd.DataFrame:
    arrays = {
        at: pd.Series(column.array, dtype=column.dtype, copy=False)
        for at, column in enumerate(columns)
    }
    made = pd.DataFrame(arrays, index=pd.RangeIndex(len(frame)), copy=False)
    made.index, made.columns, made.attrs = frame.index, frame.columns, frame.attrs
    return made


def differing(old: pd.Series, new: pd.Series) -> Mask:
    """The rows at which two columns of one length differ by more than rounding."""
    if old.dtype.kind not in "fiub" or new.dtype.kind not in "fiub":
        if old.array.equals(new.array):
            return np.zeros(len(old), bool)
        return np.asarray(old.map(repr).to_numpy(object) != new.map(repr).to_numpy(object))
    a, b = (column.to_numpy(np.float64, na_value=np.nan) for column in (old, new))
    differs: Mask = (a != b) & ~(np.isnan(a) & np.isnan(b))
    if old.dtype.kind == "f" and differs.any():
        scale = np.abs(a).max(initial=0, where=np.isfinite(a))
        with np.errstate(all="ignore"):
            differs &= ~(np.abs(a - b) <= _TOLERANCE * scale)
    return differs
