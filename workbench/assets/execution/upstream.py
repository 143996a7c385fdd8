"""An upstream asset, as its reader receives it from its default destination."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from workbench.assets.data import as_rows, row_count
from workbench.assets.destinations import Destination, IOContext
from workbench.assets.destinations.base import read_window
from workbench.assets.errors import AssetError
from workbench.assets.execution.reporter import Reporter, Sink, describe
from workbench.assets.execution.windows import window_for
from workbench.assets.partitions import PartitionWindow
from workbench.engine.run.event_loop import off_loop
from workbench.engine.tables.column_errors import list_names

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset


@dataclass(frozen=True, eq=False)
class Upstream:
    asset: "Asset"
    data: Any
    """As the destination holds it; `None` if nothing is stored. A view gets a table reference."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        return [] if self.data is None else as_rows(self.data)

    @classmethod
    async def read(
        cls,
        upstream: "Asset",
        reader: "Asset",
        window: PartitionWindow | None,
        metadata: dict[str, Any],
        *,
        parameter: str,
    ) -> "Upstream":
        """Read what the upstream's default destination holds for the window."""
        reporter = Reporter(reader, window, metadata, Sink())
        data, _ = await off_loop(lambda _: read_present(upstream, reporter, window, parameter))
        return cls(upstream, data)

    @classmethod
    def reference(cls, upstream: "Asset", destination: Destination) -> "Upstream":
        """Name the upstream's table, reading nothing."""
        return cls(upstream, destination.reference(upstream))


def read_present(
    upstream: "Asset", reporter: Reporter, window: Any, parameter: str = ""
) -> tuple[Any, list[str | None]]:
    """What is stored, or `None`, and the keys of the partitions that are not."""
    destination, name = upstream.default_destination, repr(upstream.qualified_key)
    window = window_for(upstream, window)
    where = IOContext(upstream, window, reporter.metadata, upstream.schema)
    with reporter.phase("DEST_READ", destination_key=destination.key) as facts:
        try:
            data, missing = read_window(destination, where)
        except Exception as error:
            raise AssetError(f"{name} could not be read: {describe(error)}") from error
        facts["rows"] = row_count(data)
    if missing:
        keys = f" for {list_names(missing)}" if missing != [None] else ""
        effect = f", so `{parameter}` is {'empty' if data is None else 'incomplete'}"
        reporter.warn(f"{name} has nothing stored{keys}{effect if parameter else ''}.")
    return data, missing
