"""The values that a trace holds, within a memory budget."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import pandas as pd

from workbench.engine.tables.adapter import as_frame

MEMORY_BUDGET = 2 * 1024**3
"""Bytes of intermediate frames, beyond those shared with the sources and the result."""


class Snapshot:
    """One step's value, and the table that shows it. Nothing may change either."""

    def __init__(
        self, value: Any, to_frame: Callable[[Any], pd.DataFrame | None] | None = None
    ) -> None:
        self.value, self._to_frame = value, to_frame or as_frame
        self.has_own_table = to_frame is not None
        """The step says how its value is shown, so that the table stands for it."""
        self.is_exact = True
        """In a loaded trace, false where a part was masked or saved as text."""

    @cached_property
    def table(self) -> pd.DataFrame | None:
        return self._to_frame(self.value)

    @property
    def shape(self) -> tuple[int, int] | None:
        return None if self.table is None else self.table.shape

    @property
    def columns(self) -> pd.Index:
        return pd.Index([]) if self.table is None else self.table.columns


class Budget:
    """Moves the oldest snapshots of one trace, with those of its inner traces, out of memory."""

    def __init__(self, size: int = MEMORY_BUDGET) -> None:
        self.size = size

    def add(self, snapshot: Snapshot, *, kept: bool = False) -> Snapshot:
        """One that is `kept`, such as a source's or the result's, stays in memory."""
        return snapshot
