"""Which earlier or later rows an operation reads, within each group where there are groups."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Rows
from workbench.engine.tables.cells import Mask, Positions
from workbench.stepping.rules.tools.group_keys import Groups
from workbench.stepping.rules.tools.registry import NotCoveredError
from workbench.stepping.rules.tools.repetition import ROW, positions_in


class Lanes:
    """The rows lie in slots, group after group. A row that is in no group reads nothing."""

    def __init__(self, height: int, groups: Groups | None = None) -> None:
        self.height, self.slots = height, np.arange(height)
        self.order: Positions | None = None
        """The row in each slot, where that is not the slot's own number."""
        self.starts, self.stops = (np.broadcast_to(np.intp(at), height) for at in (0, height))
        """The bounds of each slot's lane."""
        if groups is None:
            return
        members = groups.members
        if groups.reordered:
            raise NotCoveredError
        self.order = self.slots if members.order is None else members.order
        codes = groups.codes[self.order]
        self.starts, self.stops = (
            np.append(np.asarray(bounds, np.intp), 0)[codes]
            for bounds in (members.starts, members.stops)
        )

    @cached_property
    def _slot_of(self) -> Positions:
        found = np.empty_like(self.slots)
        found[self.order] = self.slots
        return found

    def by_slot(self, cells: Any) -> Any:
        return cells if self.order is None else cells[self.order]

    def by_row(self, slots: Any) -> Any:
        return slots if self.order is None else slots[self._slot_of]

    def take(self, slots: Positions) -> Rows:
        """Each slot reads one, if that is in its lane."""
        found = np.where((slots >= self.starts) & (slots < self.stops), slots, -1)
        return Rows.take(
            self.by_row(found if self.order is None else np.append(self.order, -1)[found])
        )

    def windows(self, starts: Any, stops: Any) -> Rows:
        """Each slot reads a stretch, as far as that is in its lane."""
        bounds = (self.by_row(np.clip(each, self.starts, self.stops)) for each in (starts, stops))
        return Rows.windows(next(bounds), next(bounds), self.order)

    def shifted(self, periods: int) -> Rows:
        return self.take(self.slots - periods)

    def so_far(self) -> Rows:
        return self.windows(0, self.slots + 1)

    def whole(self) -> Rows:
        return self.windows(0, self.height)

    def neighbours(self, has_value: Mask) -> tuple[Positions, Positions]:
        """For each slot, the last and the next with a value. They may be outside its lane."""
        valid = self.by_slot(has_value)
        earlier = np.maximum.accumulate(np.where(valid, self.slots, -1))
        return earlier, np.minimum.accumulate(np.where(valid, self.slots, self.height)[::-1])[::-1]

    def rolling(self, given: Mapping[str, Any], times: Any) -> Rows:
        """The windows that pandas itself lays over the slots' numbers."""
        window = given["window"]
        is_users = isinstance(window, pd.api.indexers.BaseIndexer) and not type(
            window
        ).__module__.startswith("pandas.")
        if is_users or given.get("method", "single") != "single":
            raise NotCoveredError
        closed = None if given.get("win_type") else given.get("closed")
        inside = self.stops > self.starts
        labels = None if pd.api.types.is_integer(window) else self.by_slot(times)[inside]
        numbers = pd.Series(self.slots[inside], labels, name=ROW, dtype=float)
        bounds = np.full((2, self.height), -1)
        if len(numbers):
            lanes = numbers if self.order is None else numbers.groupby(self.starts[inside])
            rolled = lanes.rolling(window, 0, given.get("center", False), closed=closed)
            bounds[:, inside] = positions_in(rolled.min()), positions_in(rolled.max())
        return self.windows(bounds[0], bounds[1] + 1)
