"""Destinations that write in two moves: stage everything, then swap it in."""

from collections.abc import Callable, Iterable, Mapping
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
    record = context.record or WriteRecord()
    return [Part(key_of(p), data, _record_of(record, key_of(p), data)) for p, data in slices]


def _record_of(whole: WriteRecord, key: str | None, data: Any) -> WriteRecord:
    """A partition rests only on the same partition of each partitioned upstream."""
    read = {
        upstream: {key: writes[key]} if isinstance(writes, Mapping) and key in writes else writes
        for upstream, writes in whole.upstream_writes.items()
    }
    return replace(whole, rows=row_count(data), upstream_writes=read)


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
