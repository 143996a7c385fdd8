"""Holding on to what a real run's step was given, which its code may go on to change."""

import pickle
from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal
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
"""Of the data of one input. Of a larger one, the first rows are kept."""

_ROWS_WEIGHED = 100
_UNCHANGING = {NoneType, bool, int, float, str, bytes, date, datetime, Decimal}


class Held:
    """A value as it is now. Taking one is cheap, since most are never looked at."""

    __slots__ = ("_value", "rows_in_all")

    def __init__(self, value: Any, *, outlives: bool = False) -> None:
        """One that `outlives` the run's own use of the value lets go of what is past the limit."""
        self._value = value
        self.rows_in_all: int | None = None
        """Set once only the first rows are held."""
        try:
            if type(value) is list and len(value) <= _ROWS_WEIGHED:
                self._value = list(map(copied, value))
                return
            is_pandas = isinstance(value, pd.DataFrame | pd.Series)
            is_deep = isinstance(value, list | dict) or (is_pandas and _has_containers(value))
            if outlives or is_deep:
                self._cut()
            if is_deep:
                self._value = copied(self._value)
            elif is_pandas:
                self._value = self._value.copy(deep=False)
        except Exception:  # No oddity of the data may fail the run.
            self._value, self.rows_in_all = value, None

    def _cut(self) -> None:
        if self.rows_in_all is None and (size := _size(self._value)) > MAX_BYTES:
            self.rows_in_all = len(self._value)
            self._value = _head(self._value, self.rows_in_all * MAX_BYTES // size)

    def snapshot(self, to_frame: Callable[[Any], pd.DataFrame | None] | None = None) -> Snapshot:
        self._cut()
        snapshot = Snapshot(self._value, to_frame)
        snapshot.is_exact = self.rows_in_all is None
        return snapshot


def copied(value: Any, other: Callable[[Any], Any] = private_copy) -> Any:
    """A deep copy that is quick on rows of plain values. `other` copies whatever else is there."""
    if type(value) is dict:
        if _UNCHANGING.issuperset(map(type, value.values())):
            return value.copy()
        return {name: copied(item, other) for name, item in value.items()}
    if type(value) is list:
        return [copied(item, other) for item in value]
    return value if type(value) in _UNCHANGING else other(value)


class HeldRows:
    """The first items of a stream, each as it arrived."""

    def __init__(self, most: int | None = None, copy: Callable[[Any], Any] = copied) -> None:
        self._most, self._copy = most, copy
        self.items = Drained()
        self.is_whole = False
        self.error: Exception | None = None
        """What the stream itself raised."""

    def watching(self, items: Iterator[Any]) -> Iterator[Any]:
        """The same items. Those past the limit pass at no cost."""
        return chain(self._first(items), items)

    def _first(self, items: Iterator[Any]) -> Iterator[Any]:
        weight = size = 0
        try:
            for number, item in enumerate(islice(items, self._most)):
                try:
                    self.items.append(self._copy(item))
                except Exception:  # No oddity of the data may fail the run.
                    self.items.append(item)
                weight = weight if number % _ROWS_WEIGHED else _weight(self.items[-1])
                yield item
                if (size := size + weight) > MAX_BYTES:
                    return
        except Exception as error:
            self.error = error
            raise
        self.is_whole = len(self.items) != self._most


def _weight(value: Any) -> int:
    """Roughly, the bytes of its data."""
    try:
        return len(pickle.dumps(value))
    except Exception:  # It holds a lock, a local class or the like.
        return 0


def _size(value: Any) -> int:
    if isinstance(value, list):
        if len(value) <= _ROWS_WEIGHED:
            return 0
        sample = value[:: len(value) // _ROWS_WEIGHED]
        return _weight(sample) * len(value) // len(sample)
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
