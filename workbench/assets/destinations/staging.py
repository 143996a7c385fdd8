"""Destinations that write in two moves: stage everything, then swap it in."""

from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, ExitStack, nullcontext
from dataclasses import replace
from typing import Any, NamedTuple

from workbench.assets.data.slices import Slice
from workbench.assets.destinations.base import Destination, inherits, key_of, nothing_stored
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.write_record import WriteRecord
from workbench.engine.run.attempt import awaited

Swap = Callable[[], None]


class Part(NamedTuple):
    key: str | None
    slice: Slice
    record: WriteRecord

    @property
    def data(self) -> Any:
        return self.slice.data


def parts_of(context: IOContext, slices: Iterable[tuple[Any, Slice]]) -> list[Part]:
    keyed = ((key_of(partition), own) for partition, own in slices)
    return [Part(key, own, context._record_of(key, own.rows)) for key, own in keyed]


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

    def _read(self, context: IOContext, keys: list[str | None]) -> tuple[Any, list[str | None]]:
        """The partitions that are stored, joined, and the keys of the others."""
        raise NotImplementedError

    def read_partition(self, context: IOContext, partition: Any) -> Any:
        data, missing = self._read(context, [key_of(partition)])
        if missing:
            raise nothing_stored(context.asset, partition)
        return data

    def _read_present(self, context: IOContext) -> tuple[Any, list[str | None]]:
        if not inherits(self, StagingDestination, "read_partition"):
            return super()._read_present(context)
        return self._read(context, list(map(key_of, context.partitions)))

    def write_partition(self, context: IOContext, partition: Any, data: Any) -> None:
        Staged(self._staging(context, parts_of(context, [(partition, Slice(data))]))).commit()

    def write(self, context: IOContext, data: Any) -> None:
        if not inherits(self, StagingDestination, "write_partition"):
            super().write(context, data)
        else:
            Staged(self._staging(context, parts_of(context, context.split(data)))).commit()


def stage_parts(
    destination: Destination, context: IOContext, data: Any, parts: list[Part]
) -> Staged:
    """Stage these parts of `data`, or a view's SQL. A user's hooks run at the commit."""
    is_view = context.asset.is_view
    has_hooks = is_view or not inherits(destination, StagingDestination, "write", "write_partition")
    if isinstance(destination, StagingDestination) and not has_hooks:
        return Staged(destination._staging(context, parts))
    records = {part.key: part.record for part in parts}
    whole = replace(context, record=parts[0].record, records=records)
    partitions = {} if is_view else {key_of(each): each for each in context.partitions}
    writes = [(whole, data)]
    if len(parts) < len(partitions):
        writes = [(replace(whole, window=partitions[part.key].window), part.data) for part in parts]

    def swap() -> None:
        for where, rows in writes:
            awaited((destination.write_view if is_view else destination.write)(where, rows))
        for part in () if isinstance(destination, StagingDestination) else parts:
            destination.save_record(context.asset, part.key, part.record)

    return Staged(nullcontext(swap))
