"""Which assets run, in what order, and for which partitions."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from workbench.assets.partitions import PartitionConfig, PartitionWindow

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG


def in_order(dag: "DAG") -> "list[Asset]":
    return [asset for generation in dag.topological_generations() for asset in generation]


def produces(asset: "Asset") -> bool:
    return bool(asset.enabled) and not asset.is_reference


def main_partitioning(assets: "Iterable[Asset]") -> PartitionConfig | None:
    """That of the first partitioned asset which runs, or else of the first which is read."""
    partitioned = sorted((a for a in assets if a.partitioning), key=lambda a: not produces(a))
    return partitioned[0].partitioning if partitioned else None


def read_window(assets: "Iterable[Asset]", window: Any) -> Any:
    """Text such as `A..B` becomes a window. Where nothing is partitioned there is none."""
    config = main_partitioning(assets)
    if config is None or window == "":
        return None
    return config.parse_window(window) if isinstance(window, str) else window


def fit_window(
    assets: "Sequence[Asset]",
    window: Any,
    *,
    one_run: bool = True,
    runs: "Callable[[Asset], bool]" = produces,
) -> PartitionWindow | None:
    """The window, once every asset that will run has accepted it."""
    window = read_window(assets, window)
    for asset in assets:
        if asset.partitioning and runs(asset):
            asset.partitioning.check(window, asset=asset.qualified_key, one_run=one_run)
    return getattr(window, "window", None)


def window_for(asset: "Asset", window: PartitionWindow | None) -> PartitionWindow | None:
    return window if asset.partitioning else None
