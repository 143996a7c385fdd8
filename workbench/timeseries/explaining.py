"""The cells behind a cell, for each kind of step in a time-series plan."""

import weakref
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.cell_origins import CellOrigins, InputCell
from workbench.engine.params.parameters import is_builtin
from workbench.timeseries.clock import Ints
from workbench.timeseries.padding import shortfall_of
from workbench.timeseries.scope import RunScope
from workbench.timeseries.transformers import (
    ImputeTransformer,
    LambdaTransformer,
    ResampleTransformer,
    Transformer,
)
from workbench.timeseries.transformers.origins import (
    MEMO,
    clock_of,
    kept,
    say_datetime,
    unchanged,
    values_of,
)

_MEMOS: dict[tuple[int, ...], dict[Hashable, Any]] = {}
"""By the ids of a step's frames and transformer. An entry goes when any one of them does."""

_WIDER_RUN = CellOrigins(
    "comes from a second run on a wider range, since the padding ended in a gap", [], exact=False
)


def copied_cell(
    inputs: Sequence[pd.DataFrame], output: pd.DataFrame, column: Hashable, row: int
) -> CellOrigins | None:
    """For Join and Trim: the cell with the same column and timestamp."""
    return _with_memo([output, *inputs], lambda: _find_copy(inputs, output, column, row))


def transformed_cell(
    transformer: Transformer,
    scope: RunScope,
    inputs: Sequence[pd.DataFrame],
    output: pd.DataFrame,
    column: Hashable,
    row: int,
    *,
    earlier: Sequence[Transformer] = (),
) -> CellOrigins | None:
    """If an `earlier` step may empty cells by their values, those cells count as origins too."""
    before = inputs[0]

    def ask() -> CellOrigins | None:
        if not isinstance(output.columns.get_loc(column), int):
            return None  # Several columns have this name.
        if kept("passed over", lambda: shortfall_of(before).lacks_columns):
            return unchanged(column, row)
        with scope.active():
            found = transformer.cell_origins(before, output, column, row)
            if (
                found
                and isinstance(transformer, ImputeTransformer | ResampleTransformer)
                and any(_may_empty(step, column) for step in earlier)
            ):
                cells = [*found.cells, *transformer.gap_cells(before, column, row)]
                return replace(found, cells=list(dict.fromkeys(cells)))
            return found

    if not is_builtin(transformer):
        return ask()  # Its hook may ask several built-in ones, whose maps must not mix.
    return _with_memo([output, before, transformer, scope], ask)


def _may_empty(step: Transformer, column: Hashable) -> bool:
    if not is_builtin(step):
        return True
    if not isinstance(step, LambdaTransformer):
        return False
    # A column that a built-in step derives from another starts with that one's name.
    return step.holds_user_code or str(column).startswith(tuple(map(str, step.columns or ())))


def _with_memo(owners: list[Any], ask: Callable[[], CellOrigins | None]) -> CellOrigins | None:
    """One explanation asks a step about many cells, so its row maps are kept between calls."""
    key = tuple(map(id, owners))
    if key not in _MEMOS:
        memo = _MEMOS[key] = {}
        forget = _MEMOS.pop
        # The callbacks fire only while these references live, so the entry holds them.
        memo["owners"] = [weakref.ref(owner, lambda _: forget(key, None)) for owner in owners]
        memo["maps"] = {}
    reset = MEMO.set(_MEMOS[key]["maps"])
    try:
        return ask()
    finally:
        MEMO.reset(reset)


def _find_copy(
    inputs: Sequence[pd.DataFrame], output: pd.DataFrame, column: Hashable, row: int
) -> CellOrigins | None:
    if not isinstance(output.columns.get_loc(column), int):
        return None
    number = next((n for n, frame in enumerate(inputs) if column in frame.columns), None)
    if number is None:
        return _WIDER_RUN
    frame = inputs[number]
    source = int(kept(("rows", number), lambda: _same_times(frame, output))[row])
    if kept("widened", lambda: shortfall_of(frame).directions) and (
        source < 0 or not _same(values_of(frame, column)[source], values_of(output, column)[row])
    ):
        return _WIDER_RUN
    if source < 0:
        time = say_datetime(output.index[row], zone=True)
        return CellOrigins(f"empty: the source of {column} has no row at {time}", [])
    return CellOrigins("unchanged", [InputCell(column, source, number)], passed_on=True)


def _same_times(frame: pd.DataFrame, output: pd.DataFrame) -> Ints:
    given, wanted = clock_of(frame), clock_of(output).instants
    if np.array_equal(given.instants, wanted):
        return np.arange(len(frame))
    if frame.index.is_unique:
        return given.rows_at(wanted)
    rows = np.flatnonzero(np.isin(given.instants, wanted))
    return rows if rows.size == wanted.size else given.rows_at(wanted)


def _same(one: Any, other: Any) -> bool:
    empty = pd.isna(one), pd.isna(other)
    return all(empty) if any(empty) else bool(one == other)
