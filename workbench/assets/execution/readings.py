"""The edges of a graph, each with the mapping of its partitions."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from workbench.assets.components.component import listed
from workbench.assets.partitions.mapping import PartitionMapping

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset

Upstreams = Mapping[str, "Asset | list[Asset] | None"]

_UNPARTITIONED = PartitionMapping(None, None)


@dataclass(frozen=True, eq=False)
class Reading:
    """One upstream, as one parameter of its reader receives it."""

    parameter: str
    upstream: "Asset"
    mapping: PartitionMapping

    @cached_property
    def place(self) -> str:
        """The upstream's location, by which write records know it."""
        return location(self.upstream)


def location(asset: "Asset") -> str:
    dataset = asset.dataset
    return f"{dataset}.{asset.table}" if dataset else asset.table


def reading_of(reader: "Asset", parameter: str, upstream: "Asset") -> Reading:
    trailing = reader.trailing_window(parameter)
    ours, theirs = reader.partitioning, upstream.partitioning
    if not (ours or theirs or trailing):
        return Reading(parameter, upstream, _UNPARTITIONED)
    if ours and getattr(ours, "timezone", None) != getattr(theirs, "timezone", None):
        # A wrapped time series has its pipeline's days, also where its config says UTC.
        theirs = upstream._wrapped.partitioning if upstream._wrapped else theirs
    return Reading(parameter, upstream, PartitionMapping(ours, theirs, trailing))


def readings_of(reader: "Asset", upstreams: Upstreams) -> list[Reading]:
    return [
        reading_of(reader, name, upstream)
        for name, filled in upstreams.items()
        for upstream in listed(filled)
    ]
