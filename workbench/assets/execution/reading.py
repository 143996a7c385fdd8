"""Reading an upstream from its default destination."""

from typing import Any

from workbench.assets.graph.asset import Asset
from workbench.assets.data import row_count
from workbench.assets.destinations import IOContext
from workbench.assets.destinations.protocol import read_window
from workbench.assets.errors import AssetError
from workbench.assets.execution.reporter import Reporter, Sink, describe
from workbench.assets.execution.windows import window_for
from workbench.assets.execution.upstream import Upstream
from workbench.engine.awaiting import off_loop, wait_for
from workbench.engine.columns import list_names


def read_stored(upstream: Asset, reporter: Reporter, window: Any, parameter: str = "") -> Any:
    return read_present(upstream, reporter, window, parameter)[0]


def read_present(
    upstream: Asset, reporter: Reporter, window: Any, parameter: str
) -> tuple[Any, list[str | None]]:
    """What is stored, or `None`, and the keys of the partitions that are not."""
    destination, name = upstream.default_destination, repr(upstream.qualified_key)
    window = window_for(upstream, window)
    where = IOContext(upstream, window, reporter.metadata, upstream.schema, wait=wait_for)
    with reporter.phase("DEST_READ", destination_key=destination.key) as facts:
        try:
            data, missing = read_window(destination, where, wait_for)
        except Exception as error:
            raise AssetError(f"{name} could not be read: {describe(error)}") from error
        facts["rows"] = row_count(data)
    if missing:
        keys = f" for {list_names(missing)}" if missing != [None] else ""
        effect = f", so `{parameter}` is {'empty' if data is None else 'incomplete'}"
        reporter.warn(f"{name} has nothing stored{keys}{effect if parameter else ''}.")
    return data, missing


async def read_upstream(
    upstream: Asset, reader: Asset, window: Any, metadata: dict[str, Any], *, parameter: str
) -> Upstream:
    reporter = Reporter(reader, window, metadata, Sink())
    data = await off_loop(lambda _: read_stored(upstream, reporter, window, parameter))
    return Upstream(upstream, data)
