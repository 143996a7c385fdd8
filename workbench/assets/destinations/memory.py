"""Storage that lasts as long as the instance."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from copy import deepcopy
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, partial
from threading import Lock
from types import NoneType
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import pandas as pd
import pyarrow as pa

from workbench.assets.destinations.base import key_of, nothing_stored
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.staging import Part, StagingDestination, Swap
from workbench.assets.destinations.write_record import WriteRecord

_IMMUTABLE = {NoneType, bool, int, float, str, bytes, date, datetime, Decimal, pa.Table}
_in_use: WeakValueDictionary[int, "MemoryDestination"] = WeakValueDictionary()
_swapping = Lock()


class _Clear:
    def __get__(self, instance: Any, owner: type) -> Callable[[], None]:
        return partial(_clear, instance)


def _clear(only: "MemoryDestination | None") -> None:
    with _swapping:
        for each in list(_in_use.values()) if only is None else [only]:
            each._held.clear()
            each._records.clear()


class MemoryDestination(StagingDestination):
    """Holds a copy of the data, and gives each reader another."""

    clear: ClassVar[_Clear] = _Clear()
    """Empties the instance or, called on the class, every instance."""

    @cached_property
    def _held(self) -> dict[tuple[str | None, str, str | None], Any]:
        return {}

    def _staging(self, context: IOContext, parts: list[Part]) -> AbstractContextManager[Swap]:
        asset, copies = context.asset, [_copy(part.data) for part in parts]

        def swap() -> None:
            with _swapping:
                _in_use[id(self)] = self
                for part, data in zip(parts, copies, strict=True):
                    self._held[asset.dataset, asset.table, part.key] = data
                    StagingDestination.save_record(self, asset, part.key, part.record)

        return nullcontext(swap)

    def read_partition(self, context: IOContext, partition: Any) -> Any:
        place = (context.asset.dataset, context.asset.table, key_of(partition))
        if place not in self._held:
            raise nothing_stored(context.asset, partition)
        return _copy(self._held[place])

    def save_record(self, asset: Any, key: str | None, record: WriteRecord) -> None:
        with _swapping:
            _in_use[id(self)] = self
            current = self.load_records(asset, [key]).get(key)
            if current is None or current.write_id == record.write_id:
                super().save_record(asset, key, record)


def _copy(value: Any) -> Any:
    kind = type(value)
    if kind in _IMMUTABLE:
        return value
    if kind is list:
        return [_copy(item) for item in value]
    if kind is dict:
        return {name: _copy(item) for name, item in value.items()}
    if isinstance(value, pd.Series) and value.dtype == object:
        return pd.Series([_copy(cell) for cell in value], value.index, object, value.name)
    if isinstance(value, pd.DataFrame):
        frame = value.copy()
        # Even a deep copy of a frame shares the lists and dicts in its cells.
        for position, dtype in enumerate(value.dtypes):
            if dtype == "object":
                frame.isetitem(position, _copy(value.iloc[:, position]))
        return frame
    try:
        return deepcopy(value)
    except TypeError:  # It holds a lock, a socket or the like.
        return value
