"""Destinations that write in two moves: stage everything, then swap it in."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from typing import Any

from workbench.assets.data.tables import row_count
from workbench.assets.destinations.base import Destination, key_of
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.write_record import WriteRecord

Swap = Callable[[], None]


@dataclass(frozen=True)
class Part:
    key: str | None
    data: Any
    record: WriteRecord


def parts_of(context: IOContext, slices: Iterable[tuple[Any, Any]]) -> list[Part]:
    whole = context.record or WriteRecord()
    return [
        Part(key, data, replace(context.records.get(key, whole), rows=row_count(data)))
        for partition, data in slices
        for key in [key_of(partition)]
    ]


class Staged:
    """A write that no reader sees yet. `abort` after `commit` does nothing."""

    def __init__(self, staging: AbstractContextManager[Swap]) -> None:
        self._drafts = ExitStack()
        self._swap = self._drafts.enter_context(staging)

    def commit(self) -> None:
        with self._drafts:
            self._swap()

    def abort(self) -> None:
        self._drafts.close()


class StagingDestination(Destination):
    """Each partition is swapped in together with its record."""

    def _staging(self, context: IOContext, parts: list[Part]) -> AbstractContextManager[Swap]:
        raise NotImplementedError

    def write_partition(self, context: IOContext, partition: Any, data: Any) -> None:
        Staged(self._staging(context, parts_of(context, [(partition, data)]))).commit()

    def write(self, context: IOContext, data: Any) -> None:
        if type(self).write_partition is not StagingDestination.write_partition:
            super().write(context, data)
        else:
            Staged(self._staging(context, parts_of(context, context.slices(data)))).commit()
