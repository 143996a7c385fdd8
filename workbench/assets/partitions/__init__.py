"""Partitions, windows of them, and the configs that say how an asset is divided."""

from workbench.assets.partitions.base import (
    Partition,
    PartitionConfig,
    PartitionWindow,
    Window,
)
from workbench.assets.partitions.listed import (
    ListPartition,
    ListPartitionConfig,
    ListPartitionWindow,
)
from workbench.assets.partitions.mapping import Trailing
from workbench.assets.partitions.timed import (
    TimeGranularity,
    TimePartition,
    TimePartitionConfig,
    TimePartitionWindow,
)

__all__ = [
    "ListPartition",
    "ListPartitionConfig",
    "ListPartitionWindow",
    "Partition",
    "PartitionConfig",
    "PartitionWindow",
    "TimeGranularity",
    "TimePartition",
    "TimePartitionConfig",
    "TimePartitionWindow",
    "Trailing",
    "Window",
]
