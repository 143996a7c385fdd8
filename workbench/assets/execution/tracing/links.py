"""From an asset's table to what its function or its wrapped pipeline made."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.assets.data import as_frame
from workbench.assets.execution.wrapped_pipeline import Wrapped
from workbench.engine.links import INNER, Deferred, Link, Rows, Sentence, StatedLinks, index_level
from workbench.engine.tables.cells import compare_arrays
from workbench.engine.trace.step_record import StepRecord

_CONVERTED = Sentence("converted from {value}", "empty: {value} could not be converted")
_STORED = Sentence("as it is stored, since a run would not write its partition")


class Kept(NamedTuple):
    """Of an asset whose table has stored rows, in place of some that it returned."""

    returned: Any
    positions: NDArray[np.intp]
    """For each row of the table, the returned row that it is, or -1."""


def asset_links(wrapped: Wrapped | None, kept: Kept | None, step: StepRecord) -> StatedLinks | None:
    inner, table = step.report.inner_trace, step.table
    returned = as_frame(kept.returned) if kept else table
    # Stored rows must not be matched with rows that only look like them.
    unknown: StatedLinks | None = [] if kept else None
    if returned is None or not (inner and inner.result_step and inner.result_step.shape):
        return unknown
    made = inner.result_step.table
    added = [name for name in wrapped.added_columns if name not in made.columns] if wrapped else []
    if (rows := _rows(made, returned, added[-1] if added else None)) is None:
        return unknown
    if kept is None:
        return list(_links(made, table, added, rows))
    assert rows.taken is not None
    rows = Rows.take(np.append(rows.taken, -1)[kept.positions])
    cells: dict[int | None, Sequence[int]] = dict.fromkeys(range(table.shape[1]), ())
    stored = Link(INNER, cells, rows.only(np.flatnonzero(kept.positions < 0)), says=_STORED)
    return [stored, *_links(made, table, added, rows)]


def _rows(made: pd.DataFrame, table: pd.DataFrame, time_column: str | None) -> Rows | None:
    """Schemas and normalizers keep the rows. Only those past a partition's end are left out."""
    if len(made) == len(table):
        return Rows.same(len(table))
    if time_column in table.columns and made.index.is_unique:
        return Rows.take(made.index.get_indexer(pd.Index(table[time_column])))
    return None


def _links(
    made: pd.DataFrame, table: pd.DataFrame, added: Sequence[str], rows: Rows
) -> Iterator[Link | Deferred]:
    yield Link(INNER, {}, rows, carries=True)
    if added:
        yield Link(INNER, {index_level(): ()}, rows)
    names = [*added, *made.columns]
    by_name = {name: position for position, name in enumerate(names)}
    for column, name in enumerate(table.columns):
        # A normalizer renames columns, and keeps their order.
        renamed = name not in by_name and len(names) == table.shape[1]
        if (earlier := column if renamed else by_name.get(name)) is None:
            continue
        if earlier < len(added):
            what = "the row's time" if earlier else "the partition of the row's time"
            what = what if len(added) > 1 else "the partition that the row was fetched for"
            yield Link(INNER, {column: ()}, rows, says=Sentence(what))
        else:
            pair = made.iloc[:, earlier - len(added)], table.iloc[:, column]
            yield Deferred([column], partial(_column, earlier - len(added), column, rows, *pair))


def _column(old: int, new: int, rows: Rows, before: pd.Series, after: pd.Series) -> Iterator[Link]:
    changed = compare_arrays(before.array[rows.taken], after.array) != 0
    if changed.any():
        converted = rows.only(np.flatnonzero(changed))
        yield Link(
            INNER, {new: (old,)}, converted, exact=before.name == after.name, says=_CONVERTED
        )
        rows = rows.only(np.flatnonzero(~changed))
    yield Link(INNER, {new: (old,)}, rows)
