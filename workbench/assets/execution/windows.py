"""Which assets run, in what order, and for which partitions."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from workbench.assets.errors import PartitionError
from workbench.assets.partitions import (
    PartitionConfig,
    PartitionWindow,
    TimePartitionConfig,
    TimePartitionWindow,
)
from workbench.assets.partitions.mapping import from_start, overlapping

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.graph.dag import DAG


def in_order(dag: "DAG") -> "list[Asset]":
    return [asset for generation in dag.topological_generations() for asset in generation]


def produces(asset: "Asset") -> bool:
    return bool(asset.enabled) and not asset.is_reference


def keys_in(window: PartitionWindow | None) -> list[str]:
    return [partition.key for partition in window.partitions] if window else []


def partitionings(assets: "Iterable[Asset]") -> list[PartitionConfig]:
    """Those of the assets that run come before those of the assets that are only read."""
    partitioned = sorted((a for a in assets if a.partitioning), key=lambda a: not produces(a))
    return [asset.partitioning for asset in partitioned if asset.partitioning]


def main_partitioning(assets: "Iterable[Asset]") -> PartitionConfig | None:
    return next(iter(partitionings(assets)), None)


def read_window(assets: "Iterable[Asset]", window: Any) -> Any:
    """Text such as `A..B` becomes a window. Where nothing is partitioned there is none."""
    configs = partitionings(assets)
    if not configs or window == "":
        return None
    if not isinstance(window, str):
        return window
    for config in configs:
        with suppress(PartitionError):
            return config.parse_window(window)
    return configs[0].parse_window(window)


class Windows:
    """Each asset's part of a run's window, which may be in the periods of any one of them."""

    def __init__(self, assets: "Iterable[Asset]", window: Any) -> None:
        self.window: PartitionWindow | None = getattr(window, "window", None)
        unit = getattr(self.window, "granularity", None)
        timed = [each for each in partitionings(assets) if isinstance(each, TimePartitionConfig)]
        self._alike = [config for config in timed if config.granularity is unit]
        self._singles: dict[PartitionWindow, list[PartitionWindow | None]] = {}

    def converted(self, key: str, config: Any) -> list[str]:
        """The config's keys that overlap one of the window's."""
        return keys_in(overlapping(self._alike[0].partition(key).window, self._alike[0], config))

    def is_converted(self, asset: "Asset") -> bool:
        """Whether its periods are longer or shorter than the window's."""
        config = asset.partitioning
        if not (isinstance(config, TimePartitionConfig) and self._alike):
            return False
        return config.granularity is not self._alike[0].granularity

    def of(self, asset: "Asset", *, before_start: bool = False) -> PartitionWindow | None:
        """`None` for an asset without partitions, and for one that starts after the window."""
        config, window = asset.partitioning, self.window
        if not (isinstance(config, TimePartitionConfig) and self._alike):
            return window if config else None
        assert isinstance(window, TimePartitionWindow)
        own = overlapping(window, self._alike[0], config) if self.is_converted(asset) else window
        return own if before_start else from_start(own, config)

    def pieces(self, asset: "Asset", *, singly: bool = False) -> list[PartitionWindow | None]:
        """The window of each call of its function."""
        if asset.partitioning is None or self.window is None:
            return [] if singly and asset.partitioning else [None]
        if (window := self.of(asset)) is None:
            return []
        is_whole = not singly and (asset.partitioning.allow_window or not produces(asset))
        if not (is_whole or window in self._singles):
            self._singles[window] = [partition.window for partition in window.partitions]
        return [window] if is_whole else self._singles[window]


def fit_window(
    assets: "Sequence[Asset]",
    window: Any,
    *,
    one_run: bool = True,
    runs: "Callable[[Asset], bool]" = produces,
) -> PartitionWindow | None:
    """The window, once every asset that will run has accepted its part of it."""
    window = read_window(assets, window)
    windows, running = Windows(assets, window), [a for a in assets if a.partitioning and runs(a)]
    # One asset may start later than the others, as a forecast does after its history.
    has_begun = any(windows.of(a) == windows.of(a, before_start=True) for a in running)
    for asset in running:
        assert asset.partitioning
        own = windows.of(asset, before_start=not has_begun)
        if own or not windows.window:
            once = one_run and not windows.is_converted(asset)
            asset.partitioning.check(own or window, asset=asset.qualified_key, one_run=once)
    return windows.window
