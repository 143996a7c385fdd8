"""Stepping into an asset's function, and showing its value."""

from collections.abc import Callable, Sequence
from typing import Any

import pandas as pd

from workbench.assets.data import as_frame
from workbench.assets.execution.jobs.upstream import Upstream
from workbench.engine import context
from workbench.engine.tables.cells import compare_arrays


def shown(value: Any) -> pd.DataFrame:
    if value is None:
        return pd.DataFrame()
    frame = as_frame(value)
    cells = value if isinstance(value, list) else [value]
    return pd.DataFrame({"value": pd.Series(cells, dtype=object)}) if frame is None else frame


def step_into(upstreams: Sequence[Upstream], function: Callable[[], Any]) -> Any:
    from workbench import stepping  # Most runs step into nothing.

    step, known = context.current(), []
    assert step
    assert step.record
    for upstream, record in zip(upstreams, step.record.inputs, strict=True):
        # What is read of it in another way, such as by `rows`, is followed by its values.
        known.append((upstream, record))
        if isinstance(upstream.data, pd.DataFrame) and same_cells(upstream.data, record.table):
            known.append((upstream.data, record))
    return stepping.call(function, known=known)


def same_cells(given: pd.DataFrame, shown: pd.DataFrame) -> bool:
    """A destination may give rows back in another order."""
    if given.shape != shown.shape or not given.columns.equals(shown.columns):
        return False
    pairs = zip(given.items(), shown.items(), strict=True)
    return not any(compare_arrays(one.array, other.array).any() for (_, one), (_, other) in pairs)
