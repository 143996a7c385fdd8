"""Links for a step that states none, from comparing its table with those before it."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench.engine.links.link import INNER, Deferred, Link, Links, carried, index_level
from workbench.engine.links.matching import match_columns, match_tables
from workbench.engine.links.rows import Rows
from workbench.engine.tables.cells import Positions, compare_arrays, identical

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord


def inferred_links(step: "StepRecord") -> Links:
    """A step with an inner trace that has a result is taken to return that result."""
    inner = step.report.inner_trace
    if inner and inner.result_step and inner.result_step.shape:
        made, after = inner.result_step.table, step.table
        same = made is after or made.index.equals(after.index)
        rows = Rows.same(len(after)) if same else match_tables(made, after)
        if rows and (same or made.index.is_unique) and _holds_only(after, made, rows):
            return Links([carried(made, after, rows, input=INNER)])
        return Links(_matched(step, INNER), inferred=True)
    given = [number for number, earlier in enumerate(step.inputs) if earlier.shape]
    return Links((link for number in given for link in _matched(step, number)), inferred=True)


def _holds_only(after: pd.DataFrame, made: pd.DataFrame, rows: Rows) -> bool:
    """Whether every cell is that of `made` under the same labels, as where a range was cut out."""
    taken = rows.taken
    assert taken is not None
    if not made.columns.equals(after.columns) or (taken < 0).any():
        return False
    if not rows.is_same and not isinstance(after.index, pd.DatetimeIndex):
        return False
    pairs = zip(made.items(), after.items(), strict=True)
    return all(
        (rows.is_same and identical(old, new))
        or not compare_arrays(old.array[taken], new.array).any()
        for (_, old), (_, new) in pairs
    )


def _matched(step: "StepRecord", input: int) -> Iterator[Link | Deferred]:
    earlier = step.linked(input)
    before, after = earlier.table, step.table
    rows = match_tables(before, after, step.caption.key, (earlier.timezone, step.timezone))
    if rows is None:
        return
    yield Link(input, {}, rows, exact=False, carries=True)
    if (depth := before.index.nlevels) < after.index.nlevels:
        levels = [index_level(level) for level in range(after.index.nlevels)]
        yield Link(input, dict.fromkeys(levels, levels[:depth]), rows, exact=False)
    assert rows.taken is not None
    for new, old in enumerate(match_columns(before, after, rows.taken).tolist()):
        if old >= 0:
            yield Deferred([new], partial(_copies, step, input, old, new, rows.taken))


def _copies(step: "StepRecord", input: int, old: int, new: int, taken: Positions) -> list[Link]:
    """Only a cell that still holds its value is taken to come from its earlier self."""
    before, after = step.linked(input).table.iloc[:, old], step.table.iloc[:, new]
    at = np.flatnonzero(taken >= 0)
    at = at[compare_arrays(before.array[taken[at]], after.array[at]) == 0]
    rows = Rows.take(taken[at]).placed(at, len(taken))
    return [Link(input, {new: (old,)}, rows, exact=False)] if len(at) else []
