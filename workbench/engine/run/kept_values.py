"""Holding on to what a real run's step was given, which its code may go on to change."""

import pickle
from collections.abc import Callable, Iterator
from datetime import date, datetime
from itertools import chain, islice
from types import NoneType
from typing import Any

import pandas as pd
import pyarrow as pa

from workbench.engine.codec.drained import Drained
from workbench.engine.snapshots import Snapshot
from workbench.engine.tables.adapter import is_table
from workbench.engine.tables.copies import buffers, private_copy

MAX_BYTES = 50_000_000
"""Of one input, in memory. Of a larger one, the first rows are kept."""

_ROWS_WEIGHED = 100
_UNCHANGING = {NoneType, bool, int, float, str, date, datetime}


class Held:
    """A value as it is now. Taking one is cheap, since most are never looked at."""

    __slots__ = ("_pickled", "_value", "rows_in_all")

    def __init__(self, value: Any, *, outlives: bool = False) -> None:
        """One that `outlives` the run's own use of the value lets go of what is past the limit."""
        self._pickled: bytes | None = None
        self._value = value
        self.rows_in_all: int | None = None
        """Set once only the first rows are held."""
        try:
            self._take(value, outlives)
        except Exception:  # No oddity of the data may fail the run.
            self._value = value

    def _take(self, value: Any, outlives: bool) -> None:
        if type(value) is list and len(value) <= _ROWS_WEIGHED and _are_flat(value):
            self._value = list(map(dict.copy, value))
        elif isinstance(value, list | dict):
            self._cut()
            self._pickled = _pickled(self._value)
            self._value = None if self._pickled else self._value
        elif isinstance(value, pd.DataFrame | pd.Series) and _has_containers(value):
            self._cut()
            self._value = private_copy(self._value)
        else:
            is_pandas = isinstance(value, pd.DataFrame | pd.Series)
            self._value = value.copy(deep=False) if is_pandas else value
            if outlives:
                self._cut()

    def _cut(self) -> None:
        if self.rows_in_all is None and (size := _size(self._value)) > MAX_BYTES:
            self.rows_in_all = len(self._value)
            self._value = _head(self._value, self.rows_in_all * MAX_BYTES // size)

    def snapshot(self, to_frame: Callable[[Any], pd.DataFrame | None] | None = None) -> Snapshot:
        self._cut()
        value = pickle.loads(self._pickled) if self._pickled else self._value
        snapshot = Snapshot(value, to_frame)
        snapshot.is_exact = self.rows_in_all is None
        return snapshot


class HeldRows:
    """The first items of a stream, each as it arrived."""

    def __init__(self, most: int | None = None) -> None:
        self._items: list[bytes | tuple[Any]] = []
        self._most = most
        self.is_whole = False
        self.error: Exception | None = None
        """What the stream itself raised."""

    def watching(self, items: Iterator[Any]) -> Iterator[Any]:
        """The same items. Those past the limit pass at no cost."""
        return chain(self._first(items), items)

    def _first(self, items: Iterator[Any]) -> Iterator[Any]:
        size = 0
        try:
            for item in islice(items, self._most):
                pickled = _pickled(item)
                self._items.append(pickled or (item,))
                size += len(pickled or b"")
                yield item
                if size > MAX_BYTES:
                    return
        except Exception as error:
            self.error = error
            raise
        self.is_whole = len(self._items) != self._most

    def items(self) -> Drained:
        return Drained(pickle.loads(i) if isinstance(i, bytes) else i[0] for i in self._items)


def _pickled(value: Any) -> bytes | None:
    """Far quicker than a deep copy. Only this process reads it back."""
    try:
        return pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    except Exception:  # It holds a lock, a local class or the like.
        return None


def _are_flat(rows: list[Any]) -> bool:
    for row in rows:
        if type(row) is not dict or not _UNCHANGING.issuperset(map(type, row.values())):
            return False
    return True


def _size(value: Any) -> int:
    if isinstance(value, list):
        if len(value) <= _ROWS_WEIGHED:
            return 0
        sample = value[:: len(value) // _ROWS_WEIGHED]
        return len(_pickled(sample) or b"") * len(value) // len(sample)
    if isinstance(value, pd.DataFrame | pd.Series):
        # A slice keeps its parent's memory alive, and yet weighs only its own rows.
        alive = sum(buffers(value).values())
        return alive if alive <= MAX_BYTES else int(pd.Series(value.memory_usage(deep=True)).sum())
    if isinstance(value, pa.Table):
        return int(value.nbytes)
    return sum(buffers(value).values()) if is_table(value) else 0


def _head(value: Any, rows: int) -> Any:
    if isinstance(value, pd.DataFrame | pd.Series):
        return value.iloc[:rows].copy()
    return value.take(pa.array(range(rows))) if isinstance(value, pa.Table) else value[:rows]


def _has_containers(table: pd.DataFrame | pd.Series) -> bool:
    """A list or dict in a cell can be changed through a shallow copy."""
    cells = (block.values for block in table._mgr.blocks if block.dtype == object)
    first = (cell for held in cells for cell in held[..., :_ROWS_WEIGHED].flat)
    return any(isinstance(cell, list | dict) for cell in first)
