"""Times as an index labels them, and matching the rows of one frame with those of another."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Positions
from workbench.engine.time.clock import localise

_TICK = pd.Timedelta(1, "us")


def instants(index: pd.DatetimeIndex, zone: str | None) -> pd.DatetimeIndex:
    """In UTC. A naive index is wall clock in `zone`: NaT if skipped, the first pass if repeated."""
    if index.tz is None:
        first_pass = np.ones(len(index), bool)
        index = index.tz_localize(zone or "UTC", ambiguous=first_pass, nonexistent="NaT")
    return index.tz_convert("UTC")


def label_like(label: Any, index: pd.Index, zone: str | None) -> Any:
    """A time from any step, in a form that compares with this index."""
    if not isinstance(index, pd.DatetimeIndex):
        return label
    time = pd.Timestamp(label)
    if index.tz is None:
        return time if time.tz is None else time.tz_convert(zone or "UTC").tz_localize(None)
    if time.tz is None:
        time = localise(pd.DatetimeIndex([time]), zone or "UTC")[0]
    return time.tz_convert(index.tz)


def match_rows(
    before: pd.Index, after: pd.Index, zones: tuple[str | None, str | None] = (None, None)
) -> Positions | None:
    """For each row of `after`, its position in `before` or -1; `None` when the rows are the same.

    Times match by instant, and repeats of a label match in their order.
    """
    if before.dtype == after.dtype and zones[0] == zones[1] and before.equals(after):
        return None
    if isinstance(before, pd.DatetimeIndex) and isinstance(after, pd.DatetimeIndex):
        if before.tz is not None or after.tz is not None:
            before, after = instants(before, zones[0]), instants(after, zones[1])
        before = before.as_unit(after.unit) if after.unit == "ns" else before
    return None if before.equals(after) else match_labels(before, after)


def match_labels(before: pd.Index, after: pd.Index) -> Positions:
    if before.nlevels != after.nlevels:
        return np.full(len(after), -1, np.intp)
    if before.dtype == after.dtype == "str" and before.equals(
        after[: len(before)] if len(after) > len(before) else after
    ):
        # Most steps only add columns, and hashing text takes far longer than comparing it.
        return np.append(np.arange(len(before)), np.full(len(after) - len(before), -1))
    if before.is_unique and after.is_unique:
        return before.get_indexer(after)
    codes, _ = before.to_flat_index().append(after.to_flat_index()).factorize()
    old, new = (pd.Series(part) for part in np.split(codes, [len(before)]))
    old_keys, new_keys = (
        pd.MultiIndex.from_arrays([part, part.groupby(part).cumcount()]) for part in (old, new)
    )
    return old_keys.get_indexer(new_keys)


def wall_bound(instant: pd.Timestamp, zone: str | None) -> pd.Timestamp:
    """The wall time that ends what precedes `instant`, so skipped times fall after the bound."""
    return (instant - _TICK).tz_convert(zone).tz_localize(None) + _TICK
