"""An upstream asset, as its reader receives it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workbench.assets.data import as_rows

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset
    from workbench.assets.destinations import Destination
    from workbench.assets.partitions import PartitionWindow


@dataclass(frozen=True, eq=False)
class Upstream:
    asset: "Asset"
    data: Any
    """As the destination holds it; `None` if nothing is stored. A view gets a table reference."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [] if self.data is None else as_rows(self.data)

    @classmethod
    def read(
        cls,
        upstream: "Asset",
        reader: "Asset",
        window: "PartitionWindow | None",
        metadata: dict[str, Any],
        *,
        parameter: str,
    ) -> Any:
        """Read what the upstream's default destination holds for the window."""
        from workbench.assets.execution import read_upstream

        return read_upstream(upstream, reader, window, metadata, parameter=parameter)

    @classmethod
    def reference(cls, upstream: "Asset", destination: "Destination") -> "Upstream":
        """Name the upstream's table, reading nothing."""
        return cls(upstream, destination.reference(upstream))
