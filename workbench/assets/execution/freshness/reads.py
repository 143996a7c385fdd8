"""What an upstream's partitions hold now, and what they held when they were read."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from workbench.assets.destinations import Destination, IOContext, WriteRecord
from workbench.assets.destinations.base import read_window
from workbench.assets.destinations.write_record import EVERY_PARTITION, NEVER_WRITTEN, Records
from workbench.assets.execution.freshness.content import content_digest
from workbench.assets.execution.readings import Reading, Upstreams
from workbench.engine.params.parameters import is_builtin
from workbench.engine.run.attempt import awaited

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset

UNRECORDED = "unrecorded"
"""The id of a write that left data and no record."""


def wiring(upstreams: Upstreams, readings: Sequence[Reading]) -> dict[str, list[str]]:
    wired: dict[str, list[str]] = {name: [] for name in upstreams}
    for reading in readings:
        wired[reading.parameter].append(reading.place)
    return wired


def stored_records(asset: "Asset", keys: Collection[str | None] | None) -> Records:
    return records_in(asset.default_destination, asset, keys) if asset.destinations else {}


def records_in(
    destination: Destination, asset: "Asset", keys: Collection[str | None] | None
) -> Records:
    records, kind = destination.load_records(asset, keys), type(destination)
    counts_rows = kind.partition_row_counts is not Destination.partition_row_counts
    if asset.partitioning and counts_rows and kind.load_records is Destination.load_records:
        # A user's destination forgets its records with the process, yet knows what it holds.
        for key, rows in awaited(destination.partition_row_counts(IOContext(asset))).items():
            known = records.get(key) or NEVER_WRITTEN
            records[key] = (
                known if known.write_id else replace(known, write_id=UNRECORDED, rows=rows)
            )
    return records


def written_records(asset: "Asset", keys: Collection[str | None] | None) -> Records:
    """With no `keys`, also of the partitions that a table made elsewhere is seen to have."""
    records = {key: each for key, each in stored_records(asset, keys).items() if each.write_id}
    if keys is None and asset.is_reference and asset.partitioning and asset.destinations:
        counts = asset.partition_row_counts()
        records |= {k: WriteRecord(write_id=UNRECORDED) for k in counts.keys() - records.keys()}
    return records


def noted(record: WriteRecord, place: str, key: str | None) -> str | None:
    """What that partition of the upstream held when the record's write read it."""
    read = record.upstreams.get(place, {})
    return read.get(key or "", read.get(EVERY_PARTITION))


def keys_had(record: WriteRecord | None, place: str) -> set[str | None]:
    """The upstream's partitions that were there when the record's write read them."""
    read = record.upstreams.get(place, {}) if record else {}
    return {key for key, token in read.items() if token}


def stored_data(destination: Destination, asset: "Asset", key: str | None) -> object:
    partition = asset.partitioning.partition(key) if asset.partitioning and key else None
    try:
        return read_window(destination, IOContext(asset, partition, {}, asset.schema))[0]
    except NotImplementedError:  # It can only be written to.
        return None


def made_elsewhere(upstream: "Asset", key: str | None) -> WriteRecord | None:
    """Stands in for the record of a table that has none, by reading the table."""
    destination = upstream.default_destination
    data = stored_data(destination, upstream, key) if is_builtin(destination) else None
    digest = None if data is None else content_digest(data)
    return WriteRecord(write_id=digest, written_at=None) if digest else None
