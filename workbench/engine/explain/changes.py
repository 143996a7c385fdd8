"""Other values for some cells of a column, of the column's own type."""

from typing import Any

import numpy as np
import pandas as pd

WAYS = ("up", "down", "empty", "nudge")
"""Far each way gets past a clip or a maximum; a nudge gets past code that refuses wild values."""

_FAR = 30


def changed(column: pd.Series, rows: range, way: str, seed: int) -> pd.Series:
    part = slice(rows.start, rows.stop)
    values = column.array.copy()
    kind = column.dtype.kind
    if way == "empty":
        if kind not in "iub" or not isinstance(column.dtype, np.dtype):
            values[part] = None
    elif kind in "iuf":
        values[part] = _numbers(column, way, seed)[part]
    elif kind == "b":
        values[part] = way == "up" if way != "nudge" else ~column.fillna(False).to_numpy(bool)[part]
    elif kind in "Mm":
        values[part] = values[part] + pd.Timedelta(hours={"up": 9601, "down": -9601}.get(way, 1))
    else:
        values[part] = _others(column, way)[part]
    return pd.Series(values, index=column.index, dtype=column.dtype)


def _numbers(column: pd.Series, way: str, seed: int) -> Any:
    old = column.to_numpy(float, na_value=np.nan)
    known = np.isfinite(old)
    size = np.abs(old[known]).max(initial=0) or 1.0
    # Each cell moves by its own amount, or a difference of two would stay as it was.
    spread = np.random.default_rng(seed).uniform(1, 2, len(old))
    typical = old[known].mean() if known.any() else 0.0
    new = size * _FAR * spread * (1 if way == "up" else -1)
    if way == "nudge":
        start = np.where(known, old, typical)
        step = size * spread / 100 if column.dtype.kind == "f" else 1
        new = start + np.where(start > typical, -step, step)
    dtype = getattr(column.dtype, "numpy_dtype", column.dtype)
    if dtype.kind in "iu":
        new = new.clip(np.iinfo(dtype).min // 2, np.iinfo(dtype).max // 2)
    return new.astype(dtype)


def _others(column: pd.Series, way: str) -> Any:
    """Another of the column's own values, which the code is known to accept."""
    codes, _ = column.astype(str).factorize()
    kinds, firsts = np.unique(codes, return_index=True)
    if len(kinds) == 1 and isinstance(column.dtype, pd.StringDtype):
        return (column.fillna("") + "x").array
    turn = {"up": 1, "down": -1}.get(way, len(kinds) // 2)
    return column.array.take(firsts[(kinds.searchsorted(codes) + turn) % len(kinds)])
