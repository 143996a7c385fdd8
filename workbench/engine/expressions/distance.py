"""How far along the rows an expression reads, known before there is data."""

import re
from collections.abc import Callable, Mapping
from typing import Literal

from workbench.engine.expressions.tree import Constant, Name, Node, Operation, walk
from workbench.engine.expressions.vocabulary import WINDOWS

Side = Literal["back", "forward"]
Distance = int | str
"""A number of rows, or a duration such as `24h`."""


def is_bounded(tree: Node) -> bool:
    operations = (node for node in walk(tree) if isinstance(node, Operation))
    return all(_distances(node) is not None for node in operations)


def farthest(
    entries: Mapping[str, Node], side: Side, start: float, move: Callable[[float, Distance], float]
) -> float:
    """The largest place that `move` leads to from `start`, along any chain of reads.

    Each entry is bounded, and may read those before it.
    """
    needed: dict[str, float] = {}

    def visit(node: Node, place: float) -> None:
        if isinstance(node, Name):
            needed[node.name] = max(place, needed.get(node.name, place))
        elif isinstance(node, Operation):
            distance = (_distances(node) or {}).get(side)
            for part in node.parts:
                visit(part, move(place, distance) if distance else place)

    for name, tree in reversed(list(entries.items())):
        visit(tree, needed.pop(name, start))
    return max([start, *needed.values()])


def _distances(node: Operation) -> dict[Side, Distance] | None:
    """How far one operation reads on each side. `None` if that has no bound."""
    operand = node.operands[0]
    if node.row_wise or (isinstance(operand, Operation) and operand.method in WINDOWS):
        return {}
    settings = {name: it.value for name, it in node.arguments.items() if isinstance(it, Constant)}
    match node.method:
        case "shift" | "diff" | "pct_change":
            periods = settings.get("periods", 1)
            side: Side = "back" if periods > 0 else "forward"
            freq = settings.get("freq")
            return {side: _times(abs(periods), freq) if freq else abs(periods)}
        case "rolling" if "window" in settings:
            window = settings["window"]
            length = _times(1, window) if isinstance(window, str) else max(window, 0)
            return {"back": length, "forward": length if settings.get("center") else 0}
        case "ffill" | "bfill" if "limit" in settings:
            return {"back" if node.method == "ffill" else "forward": max(settings["limit"], 0)}
    return None


def _times(factor: int, duration: str) -> Distance:
    count, unit = re.split(r"(?=\D)", duration, maxsplit=1)
    total = factor * int(count or 1)
    return f"{total}{unit}" if total else 0
