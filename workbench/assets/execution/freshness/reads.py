"""Which partitions of its upstreams a partition is made from, and what those hold."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from workbench.assets.components.component import listed
from workbench.assets.destinations import Destination, IOContext, WriteRecord
from workbench.assets.destinations.base import read_window
from workbench.assets.destinations.write_record import EVERY_PARTITION
from workbench.assets.execution.freshness.content import content_digest
from workbench.engine.params.parameters import is_builtin

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset

Upstreams = Mapping[str, "Asset | list[Asset] | None"]


def location(asset: "Asset") -> str:
    dataset = asset.dataset
    return f"{dataset}.{asset.table}" if dataset else asset.table


def wiring(upstreams: Upstreams) -> dict[str, list[str]]:
    return {name: [location(up) for up in listed(filled)] for name, filled in upstreams.items()}


def keys_read(upstream: "Asset", key: str | None) -> Sequence[str | None]:
    """The upstream's partitions that a reader's partition is made from."""
    return [key if upstream.partitioning else None]


def noted(record: WriteRecord, place: str, key: str | None) -> str | None:
    """What that partition of the upstream held when the record's write read it."""
    read = record.upstreams.get(place, {})
    return read.get(key or "", read.get(EVERY_PARTITION))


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
