"""The values that a trace holds, within a memory budget."""

import gc
import threading
import weakref
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from typing import Any, Self

import pandas as pd

from workbench.engine.codec.spill import SpillFolder
from workbench.engine.tables.adapter import as_frame, collected, is_from
from workbench.engine.tables.copies import buffers, is_shallow_copy

ToFrame = Callable[[Any], pd.DataFrame | None]

MEMORY_BUDGET = 2 * 1024**3
"""Bytes of intermediate frames, beyond those shared with the sources and the result."""

_AT_HAND = 2
"""The latest snapshots stay in memory, since a view needs a step and the one before it."""
_CACHES_AT_HAND = 4
_UNCOLLECTED_BYTES = 64 << 20
"""Links hold tables in reference cycles, and Python collects by objects made, not by their size."""
_SECONDS_TO_PAINT = 1.0
"""A collection stops every thread, so it waits until a view has shown the next trace."""


class Snapshot:
    """One step's value, and the table that shows it. Nothing may change either."""

    def __init__(self, value: Any, to_frame: ToFrame | None = None) -> None:
        self.value, self._to_frame = value, to_frame or as_frame
        self.has_own_table = to_frame is not None
        """The step says how its value is shown, so that the table stands for it."""
        self.is_exact = True
        """In a loaded trace, false where a part was masked or saved as text."""
        self.as_lazy: Callable[[Any], Any] | None = None
        """For the rows of a lazy table: gives what the step's readers expect."""
        self.budget: Budget | None = None
        self._read: Callable[[], Any] | None = None
        self._rows: int | None = None
        self._columns: Callable[[], pd.Index] | None = None

    @classmethod
    def of_lazy(cls, value: Any, to_frame: ToFrame | None) -> Self | None:
        """The rows that a DuckDB relation or a Polars LazyFrame has now; `None` for the rest."""
        if is_from("duckdb", value):
            snapshot = cls(collected(value), to_frame)
            snapshot.as_lazy = lambda _: value
        elif is_from("polars", value) and hasattr(value, "collect"):
            snapshot = cls(value.collect(), to_frame)
            snapshot.as_lazy = type(snapshot.value).lazy
        else:
            return None
        return snapshot

    @classmethod
    def in_file(
        cls,
        value: Callable[[], Any] | None,
        table: Callable[[], pd.DataFrame] | None,
        rows: int | None,
        columns: Callable[[], pd.Index],
    ) -> Self:
        """Without `value`, the table stands for it."""
        snapshot = cls(None, lambda held: table() if value and table else held)
        snapshot.read_on_demand(value or table, rows, columns)
        return snapshot

    def read_on_demand(
        self, read: Callable[[], Any] | None, rows: int | None, columns: Callable[[], pd.Index]
    ) -> None:
        """In place of holding its value. `rows` is `None` where it has no table."""
        del self.value
        self._read, self._rows, self._columns = read, rows, columns

    @cached_property
    def value(self) -> Any:
        assert self._read
        return self._counted("value", self._read())

    @cached_property
    def table(self) -> pd.DataFrame | None:
        if self._columns and self._rows is None:
            return None
        value = self.value
        table = self._to_frame(value)
        return table if table is value else self._counted("table", table)

    @property
    def returned(self) -> Any:
        """The value, of the kind that the step gave."""
        return self.as_lazy(self.value) if self.as_lazy else self.value

    @property
    def shape(self) -> tuple[int, int] | None:
        if self._columns:
            return None if self._rows is None else (self._rows, len(self._columns()))
        return None if self.table is None else self.table.shape

    @property
    def columns(self) -> pd.Index:
        if self._columns:
            return self._columns()
        return pd.Index([]) if self.table is None else self.table.columns

    @property
    def in_memory(self) -> bool:
        return "value" in vars(self)

    def trade(self, frame: Any, equal: Any) -> None:
        """If it holds `frame`'s memory, hold that of `equal` instead, which has the same cells."""
        if self.in_memory and is_shallow_copy(self.value, frame):
            shared = equal.copy(deep=False)
            shared.attrs = self.value.attrs
            vars(self).pop("table", None)
            if self.budget:
                self.budget.release(self)  # Or a source would keep the other's memory in too.
            self._counted("value", shared)

    def held_by(self, owner: object, name: str) -> None:
        """The owner's cached property of this name may hold tables, and can be worked out again."""
        if self.budget:
            self.budget.note_cache(owner, name)

    def _counted(self, name: str, held: Any) -> Any:
        vars(self)[name] = held
        if self.budget:
            self.budget.count(self)
        return held

    def _memory(self) -> dict[int, int]:
        held = vars(self)
        # The table of a value that cannot leave memory must stay with it.
        found = buffers(held.get("value"))
        shown = held.get("table") is not held.get("value") and (found or self._read)
        return found | buffers(held.get("table")) if shown else found

    def _leave(self, folder: SpillFolder) -> bool:
        """Whether it could."""
        held = vars(self)
        if self._read is None:
            value, table = held["value"], held.get("table")
            self._read = folder.store(value)
            if self._read is None:
                return False
            if table is None and is_from("pandas", value):
                table = self._to_frame(value)
            if table is not None:
                columns = table.columns
                self._rows, self._columns = len(table), lambda: columns
        held.pop("value", None)
        held.pop("table", None)
        return True


_Reference = weakref.ref[Snapshot]


class Budget:
    """Moves the oldest snapshots of one trace, with those of its inner traces, out of memory."""

    def __init__(self, size: int = MEMORY_BUDGET) -> None:
        self.size = size
        self.used = 0
        """The bytes that snapshots hold and kept ones do not, with shared columns counted once."""
        self.folder = SpillFolder()
        self._movable: dict[_Reference, dict[int, int]] = {}
        self._kept: dict[_Reference, dict[int, int]] = {}
        self._holders: Counter[int] = Counter()
        self._keepers: Counter[int] = Counter()
        self._uncollected = 0
        self._gone: list[_Reference] = []
        self._caches: weakref.WeakKeyDictionary[Any, str] = weakref.WeakKeyDictionary()
        self._lock = threading.RLock()

    def add(self, snapshot: Snapshot, *, kept: bool = False) -> Snapshot:
        """One that is `kept`, such as a source's or the result's, stays in memory."""
        snapshot.budget = self
        self.count(snapshot, kept=kept)
        return snapshot

    def count(self, snapshot: Snapshot, *, kept: bool = False) -> None:
        """What it now holds in memory. Older ones make room."""
        with self._lock:
            while self._gone:
                self._forget(self._gone.pop())
            reference = weakref.ref(snapshot, self._gone.append)
            kept = kept or reference in self._kept
            self._forget(reference)
            if (memory := snapshot._memory()) or kept:
                self._enter(reference, memory, kept)
            if self.used > self.size:
                self._make_room()

    def release(self, snapshot: Snapshot) -> None:
        with self._lock:
            self._forget(weakref.ref(snapshot))

    def note_cache(self, owner: object, name: str) -> None:
        with self._lock:
            self._caches[owner] = name

    def retire(self) -> None:
        """Its trace has been replaced. It still works, and its frames go once nobody holds it."""
        with self._lock:
            self._drop_caches(list(self._caches))
            kept = {at: size for memory in self._kept.values() for at, size in memory.items()}
        if self.used + sum(kept.values()) > _UNCOLLECTED_BYTES:
            # A step and its inner trace refer to each other, so only a collection frees those.
            alive = weakref.ref(self)
            timer = threading.Timer(_SECONDS_TO_PAINT, lambda: alive() is not None and gc.collect())
            timer.daemon = True
            timer.start()

    def _drop_caches(self, owners: list[Any]) -> None:
        for owner in owners:
            vars(owner).pop(self._caches.pop(owner), None)

    def _make_room(self) -> None:
        before = self.used
        for reference, memory in list(self._movable.items())[:-_AT_HAND]:
            if self.used <= self.size:
                break
            if (snapshot := reference()) and not self._keepers.keys() >= memory.keys():
                self._forget(reference)
                if not snapshot._leave(self.folder):
                    self._enter(reference, memory, True)
        self._drop_caches(list(self._caches)[:-_CACHES_AT_HAND])
        self._uncollected += before - self.used if self._caches else 0
        if self._uncollected > _UNCOLLECTED_BYTES:
            self._uncollected = 0
            gc.collect()

    def _enter(self, reference: _Reference, memory: dict[int, int], kept: bool) -> None:
        (self._kept if kept else self._movable)[reference] = memory
        self.used -= self._unkept(memory)
        (self._keepers if kept else self._holders).update(memory.keys())
        self.used += self._unkept(memory)

    def _forget(self, reference: _Reference) -> None:
        for listed, counts in ((self._movable, self._holders), (self._kept, self._keepers)):
            memory = listed.pop(reference, {})
            self.used -= self._unkept(memory)
            for key in memory:
                counts[key] -= 1
                if not counts[key]:
                    del counts[key]
            self.used += self._unkept(memory)

    def _unkept(self, memory: dict[int, int]) -> int:
        holders, keepers = self._holders, self._keepers
        return sum(size for key, size in memory.items() if key in holders and key not in keepers)
