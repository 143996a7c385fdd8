"""Which rows of which names each row of an expression's result reads."""

from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.expressions.operators import condition
from workbench.engine.expressions.tree import Constant, Name, Node, Operation
from workbench.engine.expressions.vocabulary import METHODS, WINDOWS
from workbench.engine.links.link import Role
from workbench.engine.links.rows import Rows
from workbench.engine.tables.cells import Mask

ValueOf = Callable[[Node], Any]

_WEAKEST_FIRST: tuple[Role, ...] = ("possible", "condition", "value")


class Read(NamedTuple):
    """One way from the rows of a result to those of an operand."""

    rows: Rows
    role: Role = "value"

    def then(self, earlier: "Read") -> "Read":
        role = min(self.role, earlier.role, key=_WEAKEST_FIRST.index)
        rows = self.rows.then(earlier.rows)
        if rows.inner and not rows.gathers and rows.taken is not None:
            rows = Rows.take(rows.taken)
        return Read(rows, role)

    @property
    def key(self) -> Hashable:
        """Equal for ways that read the same cells, so that they need not be kept twice."""
        parts: list[Hashable] = [self.role]
        rows: Rows | None = self.rows
        while rows:
            arrays = rows.order, rows.starts, rows.stops, rows.at
            parts += [None if array is None else array.tobytes() for array in arrays]
            rows = rows.inner
        return tuple(parts)


def reads(node: Node, index: pd.Index, value_of: ValueOf) -> list[tuple[str, Read]]:
    """Each name, with each way in which it is read."""
    if isinstance(node, Constant):
        return []
    if isinstance(node, Name):
        return [(node.name, Read(Rows.same(len(index))))]
    parts = {id(part): reads(part, index, value_of) for part in node.parts}
    found = (
        (name, step.then(read))
        for part, step in _steps(node, index, value_of)
        for name, read in parts[id(part)]
    )
    return list({(name, read.key): (name, read) for name, read in found}.values())


def _steps(node: Operation, index: pd.Index, value_of: ValueOf) -> Iterator[tuple[Node, Read]]:
    """How one operation reads each of its operands and arguments."""
    operand, size = node.operands[0], len(index)

    def empty(part: Node) -> Mask:
        return np.broadcast_to(pd.isna(value_of(part)), size)

    if node.method in ("where", "mask"):
        truth = pd.Series(condition(value_of(node.arguments["cond"])), index)
        kept = METHODS[node.method].apply(pd.Series(1.0, index), cond=truth).notna().to_numpy()
        yield node.arguments["cond"], Read(Rows.same(size), "condition")
        yield from ((operand, read) for read in _own_row(kept, "possible"))
        if other := node.arguments.get("other"):
            yield from ((other, read) for read in _own_row(~kept, "possible"))
    elif node.method == "fillna":
        gaps = empty(operand)
        yield from ((operand, read) for read in _own_row(~gaps | empty(node), "condition"))
        yield from ((node.arguments["value"], read) for read in _own_row(gaps, "possible"))
    elif node.row_wise or (isinstance(operand, Operation) and operand.method in WINDOWS):
        # Of a window's statistic, the window says which rows.
        yield from ((part, Read(Rows.same(size))) for part in node.parts)
    else:
        yield from ((operand, read) for read in _along_rows(node, index, empty))


def _own_row(used: Mask, otherwise: Role) -> Iterator[Read]:
    masks: dict[Role, Mask] = {"value": used, otherwise: ~used}
    for role, mask in masks.items():
        if mask.all():
            yield Read(Rows.same(mask.size), role)
        elif mask.any() or role == "value":
            yield Read(Rows.take(np.where(mask, np.arange(mask.size), -1)), role)


def _along_rows(node: Operation, index: pd.Index, empty: Callable[[Node], Mask]) -> list[Read]:
    settings = {name: it.value for name, it in node.arguments.items() if isinstance(it, Constant)}
    size, own = len(index), np.arange(len(index))
    positions = pd.Series(own, index, np.float64)
    match node.method:
        case "shift" | "diff" | "pct_change":
            settings.pop("fill_value", None)
            moved = METHODS["shift"].apply(positions, **settings)
            both = [] if node.method == "shift" else [Read(Rows.same(size))]
            return [Read(Rows.take(moved.fillna(-1))), *both]
        case "rolling":
            window = positions.rolling(**settings | {"min_periods": 0})
            return [Read(Rows.windows(window.min().fillna(0), window.max().fillna(-1) + 1))]
        case "ffill" | "bfill" | "interpolate":
            return _filling(
                node.method, empty(node.operands[0]), empty(node), settings.get("limit")
            )
        case "expanding" | "ewm":
            return [Read(Rows.windows(np.zeros(size), own + 1))]
        case "rank" | "cumsum" | "cumprod" | "cummin" | "cummax":
            # These pass over an empty cell, and leave it empty.
            gaps, end = empty(node.operands[0]), size if node.method == "rank" else own + 1
            return [Read(Rows.windows(own * gaps, np.where(gaps, own + 1, end)))]
    return [Read(Rows.all(size, size))]


def _filling(method: str, gaps: Mask, left: Mask, limit: int | None) -> list[Read]:
    size, own, filled = gaps.size, np.arange(gaps.size), gaps & ~left
    earlier = np.maximum.accumulate(np.where(gaps, -1, own))
    later = np.minimum.accumulate(np.where(gaps, size, own)[::-1])[::-1]
    donors = np.where(filled, later if method == "bfill" else earlier, own)
    most = min(limit or size, size)
    first = own if method == "bfill" else np.maximum(earlier + 1, own - most)
    end = {"ffill": own + 1, "bfill": np.minimum(later, own + most + 1)}.get(method, later)
    found = [Read(Rows.take(donors)), Read(Rows.windows(first, end * gaps), "condition")]
    if method == "interpolate":
        found.append(Read(Rows.take(np.where(filled & (later < size), later, -1))))
    if method != "ffill":
        found.append(Read(Rows.take(np.where(own + 1 < size, own + 1, -1)), "possible"))
    return found
