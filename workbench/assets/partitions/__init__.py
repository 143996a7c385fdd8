"""Partitions, windows of them, and the configs that say how an asset is divided."""

from workbench.assets.partitions.base import (
    MAX_WINDOW_LENGTH,
    Partition,
    PartitionConfig,
    PartitionWindow,
)
from workbench.assets.partitions.listed import (
    ListPartition,
    ListPartitionConfig,
    ListPartitionWindow,
)
from workbench.assets.partitions.timed import (
    TimeGranularity,
    TimePartition,
    TimePartitionConfig,
    TimePartitionWindow,
)

__all__ = [
    "MAX_WINDOW_LENGTH",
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
]
