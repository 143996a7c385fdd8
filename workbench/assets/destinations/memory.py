"""Storage that lasts as long as the instance."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cached_property, partial
from threading import Lock
from typing import Any, ClassVar
from weakref import WeakValueDictionary

import pandas as pd

from workbench.assets.data.tables import concatenate
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.staging import Part, StagingDestination, Swap
from workbench.assets.destinations.write_record import WriteRecord
from workbench.engine.run.kept_values import copied
from workbench.engine.tables.copies import private_copy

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
    def _held(self) -> dict[tuple[tuple[str | None, str], str | None], Any]:
        return {}

    def _staging(self, context: IOContext, parts: list[Part]) -> AbstractContextManager[Swap]:
        table = context.asset.dataset, context.asset.table
        copies = [(part, copied(part.data, _copy)) for part in parts]

        def swap() -> None:
            with _swapping:
                _in_use.setdefault(id(self), self)
                for part, data in copies:
                    self._held[table, part.key] = data
                    StagingDestination.save_record(self, context.asset, part.key, part.record)

        return nullcontext(swap)

    def _read(self, context: IOContext, keys: list[str | None]) -> tuple[Any, list[str | None]]:
        held, table = self._held, (context.asset.dataset, context.asset.table)
        found = {key: copied(held[table, key], _copy) for key in keys if (table, key) in held}
        missing = [key for key in keys if key not in found]
        return concatenate(found.values()) if found else None, missing

    def save_record(self, asset: Any, key: str | None, record: WriteRecord) -> None:
        with _swapping:
            _in_use[id(self)] = self
            current = self.load_records(asset, [key]).get(key)
            if current is None or current.write_id == record.write_id:
                super().save_record(asset, key, record)


def _copy(value: Any) -> Any:
    if isinstance(value, pd.Series) and value.dtype == object:
        return pd.Series([copied(cell, _copy) for cell in value], value.index, object, value.name)
    if not isinstance(value, pd.DataFrame):
        return private_copy(value)
    frame = value.copy()
    # Even a deep copy of a frame shares the lists and dicts in its cells.
    for position, dtype in enumerate(value.dtypes):
        if dtype == "object":
            frame.isetitem(position, _copy(value.iloc[:, position]))
    return frame
