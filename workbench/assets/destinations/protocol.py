"""How a run talks to any destination, built in or not. Every call blocks."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from workbench.assets.destinations.base import Destination, key_of
from workbench.assets.destinations.io_context import IOContext, Wait
from workbench.assets.destinations.staging import Staged, StagingDestination, parts_of
from workbench.assets.destinations.write_record import Records, WriteRecord, failed
from workbench.assets.errors import DataNotFoundError
from workbench.io.secrets import mask

__all__ = ["Staged", "read_window", "record_failure", "stage", "stage_view", "write_records"]


def stage(
    destination: Destination, context: IOContext, data: Any, record: WriteRecord, wait: Wait | None
) -> Staged:
    """Each partition's record gets its own row count. A user's hooks run at the commit."""
    context = replace(context, record=record, wait=wait)
    parts = parts_of(context, context.slices(data))
    built_in = isinstance(destination, StagingDestination)
    if isinstance(destination, StagingDestination) and _inherits(
        destination, StagingDestination, "write", "write_partition"
    ):
        return Staged(destination._staging(context, parts))

    def swap() -> None:
        context.settled(destination.write(context, data))
        for part in () if built_in else parts:
            destination.save_record(context.asset, part.key, part.record)

    return Staged(nullcontext(swap))


def stage_view(
    destination: Destination, context: IOContext, sql: str, record: WriteRecord, wait: Wait | None
) -> Staged:
    context = replace(context, record=record, wait=wait)

    def swap() -> None:
        context.settled(destination.write_view(context, sql))
        if not isinstance(destination, StagingDestination):
            destination.save_record(context.asset, None, record)

    return Staged(nullcontext(swap))


def read_window(
    destination: Destination, context: IOContext, wait: Wait | None
) -> tuple[Any, list[str | None]]:
    """What is stored, or `None`, and the keys of the partitions that are not."""
    context = replace(context, wait=wait)
    if _inherits(destination, Destination, "read"):
        return destination._read_present(context)
    try:
        return context.settled(destination.read(context)), []
    except DataNotFoundError:
        return None, [key_of(partition) for partition in context.partitions]


def write_records(
    destination: Destination, asset: Any, keys: Collection[str | None] | None = None
) -> Records:
    return destination.load_records(asset, keys)


def record_failure(destination: Destination, asset: Any, key: str | None, reason: str) -> None:
    """The data stays, and the partition's next write clears the mark."""
    before = destination.load_records(asset, [key]).get(key)
    destination.save_record(asset, key, failed(before, mask(reason)))


def _inherits(destination: Destination, base: type, *methods: str) -> bool:
    return all(getattr(type(destination), name) is getattr(base, name) for name in methods)
