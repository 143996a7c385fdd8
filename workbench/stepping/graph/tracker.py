"""Which node each live object stands for."""

import weakref
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.stepping.graph.nodes import Node, Recipe
from workbench.stepping.values import Kind, Watch

_LEVELS_KEPT, _ITEMS_KEPT = 3, 1_000


@dataclass(frozen=True, eq=False)
class Tracked:
    """A value that can be followed. It is not held, since pandas counts a frame's references."""

    node: Node
    watch: Watch
    reference: "weakref.ref[Any] | None" = None

    @property
    def live(self) -> Any:
        return self.reference and self.reference()

    @property
    def nodes(self) -> tuple[Node, ...]:
        return (self.node,)


@dataclass(frozen=True, eq=False)
class Derived:
    """What is known of an object that was made from tables, and has no cells to follow."""

    nodes: tuple[Node, ...]
    recipe: Recipe | None = None
    """For an unfinished chain, such as `df.loc` or `df.groupby("k")`."""
    subject: Tracked | None = None
    items: list[Any] | None = None
    """For a generator expression: what it has given so far."""
    is_partial: bool = False
    """A loop that was no longer recorded may have put tables in it."""
    is_chosen: bool = False
    """A call picked this very object from among several."""
    counted: tuple[Node, ...] = ()
    """The tables whose rows it counts. That matters once it is put in a cell, and not as a size."""


class Tracker:
    """By identity, so that it does not matter by which way an object came."""

    def __init__(self) -> None:
        self._weak: dict[int, tuple[weakref.ref[Any], Tracked | Derived]] = {}
        self._plain: dict[int, tuple[Any, Tracked | Derived]] = {}
        self.attributes: dict[tuple[int, str], tuple[int, Tracked | Derived]] = {}
        """As variables are kept, for whole numbers and texts. The key has the object's identity."""
        self.in_attrs: tuple[Node, ...] = ()
        """What is behind any table's `attrs`, which pandas copies from one table to the next."""

    def get(self, value: Any) -> Tracked | Derived | None:
        found = self._weak.get(id(value)) or self._plain.get(id(value))
        return found[1] if found else None

    def inside(self, value: Any) -> list[Tracked | Derived | None]:
        """What is known of its items and attributes."""
        own = (known for (owner, _), (_, known) in self.attributes.items() if owner == id(value))
        return [*map(self.get, _items(value)), *own]

    def track(self, value: Any, node: Node, kept: Any) -> Tracked:
        """`kept` is a frozen copy of the value."""
        reference = None if node.kind in (Kind.SCALAR, Kind.LIST) else weakref.ref(value)
        tracked = Tracked(node, Watch(value, kept), reference)
        self.remember(value, tracked)
        return tracked

    def remember(self, value: Any, known: Tracked | Derived) -> None:
        if _is_plain_and_unique(value):
            self._plain[id(value)] = value, known
        elif not isinstance(known, Tracked) or known.reference:
            # Small numbers and texts are shared by unrelated code, so only variables carry those.
            with suppress(TypeError):
                forget = partial(_forget, weakref.ref(self), id(value))
                self._weak[id(value)] = weakref.ref(value, forget), known

    def standing_for(self, node: Node) -> list[Tracked]:
        known = (found for _, found in list(self._weak.values()))
        return [found for found in known if isinstance(found, Tracked) and found.node is node]

    def keep_only(self, values: Iterable[Any]) -> None:
        """Let go of plain values, which cannot be held weakly, but for these and their items."""
        wanted, level = set[int](), list(values)
        for _ in range(_LEVELS_KEPT):
            wanted.update(map(id, level))
            level = [item for value in level for item in _items(value)]
        self._plain = {key: found for key, found in self._plain.items() if key in wanted}
        self.attributes = {key: found for key, found in self.attributes.items() if key[0] in wanted}

    def close(self) -> None:
        self._weak.clear()
        self._plain.clear()
        self.attributes.clear()
        self.in_attrs = ()


def _items(value: Any) -> Iterable[Any]:
    if type(value) not in (list, tuple, dict) or len(value) > _ITEMS_KEPT:
        return ()
    return list(value.values() if type(value) is dict else value)


def _forget(tracker: "weakref.ref[Tracker]", key: int, _: object) -> None:
    if alive := tracker():
        alive._weak.pop(key, None)


def _is_plain_and_unique(value: Any) -> bool:
    kind = type(value)
    if kind is float:
        return value == value  # `np.nan` is one object wherever it is met.
    return kind in (list, pd.Timestamp, pd.Timedelta) or issubclass(kind, dict | np.number)
