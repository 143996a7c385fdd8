"""The snapshots of one recording: kept small, and kept safe from writes that bypass pandas."""

import weakref
from typing import Any

import pandas as pd

from workbench.engine.snapshots import Budget, Snapshot
from workbench.stepping.graph.nodes import Node, Recipe
from workbench.stepping.graph.tracker import Tracker
from workbench.stepping.operation import table_of
from workbench.stepping.values import TABLES, Kind, is_large, kind_of, shared_with

_CHOOSING = ("dropna", "drop_duplicates", "query")
"""They give whole rows under their labels, and change no cell."""


class ChosenRows(Snapshot):
    """Rows of a frame that was numbered from 0, so that their labels say which they are.

    The first filter of a pipeline is often its largest copy, and is soon let go of.
    """

    def __init__(self, given: Snapshot, chosen: pd.DataFrame) -> None:
        super().__init__(None, table_of)
        self._chosen = live = weakref.ref(chosen)
        index, columns = chosen.index, chosen.columns

        def read() -> pd.DataFrame:
            return given.value.take(index) if (held := live()) is None else held

        self.read_on_demand(read, len(index), lambda: columns)

    def hold_if_live(self) -> None:
        if self._chosen() is not None:
            _ = self.value


class Keeper:
    def __init__(self, budget: Budget, tracker: Tracker) -> None:
        self.budget, self.tracker = budget, tracker
        self.lent: list[Any] = []
        """Tables in the caller's memory, which must be as they were when the recording ends."""
        self._nodes: weakref.WeakSet[Node] = weakref.WeakSet()
        self._undo: dict[int, tuple[Any, Any]] = {}

    def snapshot(self, kept: Any, recipe: Recipe | None, *, is_source: bool) -> Snapshot:
        if recipe and recipe.subject and _only_chooses(recipe, recipe.subject.node, kept):
            return ChosenRows(recipe.subject.node.snapshot, kept)
        snapshot = Snapshot(kept, table_of)
        return self.budget.add(snapshot, kept=is_source) if kind_of(kept) in TABLES else snapshot

    def watch_over(self, node: Node) -> None:
        if node.kind is Kind.PANDAS:
            self._nodes.add(node)

    def expose(self, array: Any) -> None:
        """The code has got an array, through which any call might write to the caller's memory."""
        for buffer in (each for table in self.lent for each in shared_with(table, array)):
            if id(buffer) not in self._undo:
                self._undo[id(buffer)] = buffer, buffer.copy()

    def protect_from(self, array: Any) -> None:
        """Before a write to an array: the snapshots that lie in its memory get their own."""
        self.expose(array)
        self._hold_live()
        for node in list(self._nodes):
            held = vars(node.snapshot)
            if "value" in held and shared_with(held["value"], array):
                held["value"] = held["value"].copy()
                held.pop("table", None)
                for tracked in self.tracker.standing_for(node):
                    tracked.watch.rebase(held["value"])

    def close(self) -> None:
        self._hold_live()
        for buffer, saved in list(self._undo.values()):
            if buffer.tobytes() != saved.tobytes():
                self.protect_from(buffer)
                buffer[...] = saved
        self._undo, self.lent = {}, []

    def _hold_live(self) -> None:
        for node in list(self._nodes):
            if isinstance(node.snapshot, ChosenRows):
                node.snapshot.hold_if_live()


def _only_chooses(recipe: Recipe, subject: Node, result: Any) -> bool:
    if recipe.name not in _CHOOSING or type(result) is not pd.DataFrame or not is_large(result):
        return False
    if subject.kind is not Kind.PANDAS or isinstance(subject.snapshot, ChosenRows):
        return False
    given = subject.snapshot.value
    if type(given) is not pd.DataFrame or not given.columns.equals(result.columns):
        return False
    is_numbered = given.index.identical(pd.RangeIndex(len(given)))
    return is_numbered and not isinstance(result.index, pd.RangeIndex)
