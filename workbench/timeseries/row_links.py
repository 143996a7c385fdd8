"""Which input rows the built-in transformers read, so that look-ahead needs no probing there."""

from collections.abc import Hashable

import numpy as np
import pandas as pd

from workbench.engine import context
from workbench.engine.cancel import CancelToken
from workbench.engine.cells import Positions
from workbench.engine.params.parameters import is_builtin
from workbench.engine.plan import RowLinks
from workbench.timeseries.clock import Clock
from workbench.timeseries.durations import parse_day_step
from workbench.timeseries.scope import RunScope
from workbench.timeseries.transformers import (
    DailyProfileTransformer,
    DailyStatsTransformer,
    DSTNormalizeTransformer,
    LagTransformer,
    LambdaTransformer,
    Transformer,
)
from workbench.timeseries.transformers.cells import holds_numbers
from workbench.timeseries.transformers.daily_profile import profile_rows
from workbench.timeseries.transformers.day_slots import DaySlots

# A reordering of sums, and no more, may set a twin's numbers apart.
_TWIN_TOLERANCE = 1e-9


def kept_rows(before: pd.DataFrame, after: pd.DataFrame) -> RowLinks:
    return {name: [(name, None)] for name in after.columns if name in before.columns}


def row_links(
    transformer: Transformer, scope: RunScope, before: pd.DataFrame, after: pd.DataFrame
) -> RowLinks | None:
    """`None` for a step that has to be probed."""
    # The step gave its warnings when it ran.
    quiet = context.StepContext("", lambda event: None, CancelToken(), recording=True)
    with scope.active(), quiet.active():
        if twin := getattr(transformer, "_built_in_twin", None):
            stated = twin()
            return _links(stated, before, after) if _reproduces(stated, before, after) else None
        return _links(transformer, before, after) if is_builtin(transformer) else None


def _reproduces(twin: Transformer | None, before: pd.DataFrame, after: pd.DataFrame) -> bool:
    if twin is None:
        return False
    try:
        ours = twin.transform(before)
    except (ValueError, TypeError):
        return False
    if not (ours.columns.equals(after.columns) and ours.index.equals(after.index)):
        return False
    return all(
        a.array.equals(b.array)
        or (
            a.dtype.kind in "fi"
            and b.dtype.kind in "fi"
            and np.allclose(a, b, rtol=_TWIN_TOLERANCE, equal_nan=True)
        )
        for (_, a), (_, b) in zip(ours.items(), after.items(), strict=True)
    )


def _links(transformer: Transformer, before: pd.DataFrame, after: pd.DataFrame) -> RowLinks | None:
    if isinstance(transformer, LambdaTransformer) and transformer.reach().unbounded_because:
        return None
    origins = transformer.column_origins(list(before.columns))
    if origins is None:
        return None
    rows = _rows_read(transformer, before, after)
    return {
        name: [(column, rows.get(name)) for column in origins.get(name) or ()]
        for name in after.columns
    }


def _rows_read(
    transformer: Transformer, before: pd.DataFrame, after: pd.DataFrame
) -> dict[Hashable, Positions]:
    """The last input row behind each output row, for the columns where that is not its own."""
    added = after.columns[before.shape[1] :]
    if isinstance(transformer, DSTNormalizeTransformer):
        index = before.index.tz_convert(transformer.tz) if transformer.tz else before.index
        wall, slots = Clock(index).wall, Clock(after.index).wall
        order = np.argsort(wall, kind="stable")
        # A skipped slot finds the row after the jump.
        rows = order[np.searchsorted(wall[order], slots).clip(max=len(wall) - 1)]
        return {name: rows for name, column in before.items() if holds_numbers(column)}
    if added.empty:
        return {}
    if isinstance(transformer, LagTransformer):
        each = list(transformer.source_rows(before.index).values())
    elif isinstance(transformer, DailyProfileTransformer):
        days = DaySlots(before, parse_day_step(transformer.freq), step=type(transformer).__name__)
        each = list(profile_rows(days)[:, days.clock.day_position])
    elif isinstance(transformer, DailyStatsTransformer):
        clock = Clock(before.index)
        last = pd.Series(clock.instants).groupby(clock.day_position).transform("idxmax")
        each = [last.to_numpy()]
    else:
        return {}
    # These add the same run of columns for each column that they read.
    return {name: each[at % len(each)] for at, name in enumerate(added)}
