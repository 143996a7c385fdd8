"""Which rows of which columns an expression reads for some rows of its result."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.engine.expressions.tree import Constant, Name, Node, Operation
from workbench.engine.expressions.vocabulary import METHODS, WINDOWS

Rows = NDArray[np.int64]

_RUNNING = ("expanding", "ewm", "cumsum", "cumprod", "cummin", "cummax")


def rows_read(
    node: Node, rows: Rows, index: pd.Index, value_of: Callable[[Node], Any]
) -> Iterator[tuple[str, Rows]]:
    """Each name, once for each time it is written, with the positions read from it."""
    if isinstance(node, Name):
        yield node.name, rows
    elif isinstance(node, Operation):
        if not node.row_wise and rows.size:
            rows = _operand_rows(node, rows, index, value_of)
        for part in (*node.operands, *node.arguments.values()):
            yield from rows_read(part, rows, index, value_of)


def _operand_rows(
    node: Operation, rows: Rows, index: pd.Index, value_of: Callable[[Node], Any]
) -> Rows:
    operand, size = node.operands[0], len(index)
    if isinstance(operand, Operation) and operand.method in WINDOWS:
        return rows  # A window's statistic: the window says which rows.
    settings = {name: it.value for name, it in node.arguments.items() if isinstance(it, Constant)}
    positions = pd.Series(np.arange(size, dtype=np.float64), index)
    match node.method:
        case "shift":
            settings.pop("fill_value", None)
            moved = METHODS["shift"].apply(positions, **settings).to_numpy()[rows]
            return _within(moved, moved, size)
        case "diff" | "pct_change":
            both = np.concatenate([rows, rows - settings.get("periods", 1)])
            return _within(both, both, size)
        case "rolling":
            window = positions.rolling(**settings | {"min_periods": 0})
            return _within(window.min().to_numpy()[rows], window.max().to_numpy()[rows], size)
        case "ffill" | "bfill" | "interpolate":
            # The empty rows on the way count too: an earlier operation may have emptied them.
            held = positions.where(np.broadcast_to(pd.notna(value_of(operand)), size))
            first = held.ffill().fillna(0).to_numpy()[rows]
            last = held.bfill().fillna(size - 1).to_numpy()[rows]
            limit = settings.get("limit", size)
            if node.method == "ffill":
                return _within(np.maximum(first, rows - limit), rows, size)
            if node.method == "bfill":
                return _within(rows, np.minimum(last, rows + limit), size)
            return _within(first, last, size)
    return np.arange(rows.max() + 1 if node.method in _RUNNING else size)


def _within(firsts: NDArray[Any], lasts: NDArray[Any], size: int) -> Rows:
    """The positions in any of these closed ranges. One that is NaN or outside adds none."""
    inside = (lasts >= 0) & (firsts < size)
    opened, closed = (
        np.bincount(edge.astype(np.int64), minlength=size + 1)
        for edge in (firsts[inside], lasts[inside] + 1)
    )
    return np.flatnonzero(np.cumsum(opened - closed) > 0)
