"""How a run talks to any destination, built in or not. Every call blocks."""

from collections.abc import Collection
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from workbench.assets.destinations.base import Destination, key_of
from workbench.assets.destinations.io_context import IOContext, Wait
from workbench.assets.destinations.staging import Part, Staged, StagingDestination, parts_of
from workbench.assets.destinations.write_record import Records, WriteRecord, attempted
from workbench.assets.errors import DataNotFoundError
from workbench.io.secrets import mask

__all__ = [
    "Staged",
    "read_window",
    "record_failure",
    "record_withheld",
    "stage",
    "stage_parts",
    "stage_view",
    "write_records",
]


def stage(
    destination: Destination, context: IOContext, data: Any, record: WriteRecord, wait: Wait | None
) -> Staged:
    """Stage the whole window, with one record for all its partitions."""
    parts = parts_of(replace(context, record=record), context.slices(data))
    return stage_parts(destination, context, data, parts, wait)


def stage_parts(
    destination: Destination, context: IOContext, data: Any, parts: list[Part], wait: Wait | None
) -> Staged:
    """Stage these parts of `data`, and leave the others. A user's hooks run at the commit."""
    if isinstance(destination, StagingDestination) and _inherits(
        destination, StagingDestination, "write", "write_partition"
    ):
        return Staged(destination._staging(context, parts))
    records = {part.key: part.record for part in parts}
    whole = replace(context, record=parts[0].record, records=records, wait=wait)
    partitions = {key_of(partition): partition for partition in context.partitions}
    writes = [(whole, data)]
    if len(parts) < len(partitions):
        writes = [(replace(whole, window=partitions[part.key].window), part.data) for part in parts]

    def swap() -> None:
        for where, rows in writes:
            where.settled(destination.write(where, rows))
        for part in () if isinstance(destination, StagingDestination) else parts:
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
    context = context if context.wait is wait else replace(context, wait=wait)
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
    destination.save_record(asset, key, attempted(before, failure=mask(reason)))


def record_withheld(destination: Destination, asset: Any, key: str | None, reason: str) -> None:
    before = destination.load_records(asset, [key]).get(key)
    if (after := attempted(before, withheld=reason)) != before:
        destination.save_record(asset, key, after)


def _inherits(destination: Destination, base: type, *methods: str) -> bool:
    return all(getattr(type(destination), name) is getattr(base, name) for name in methods)
