"""Reading an upstream from its default destination, and noting which writes were read."""

from collections.abc import Mapping
from typing import Any

from workbench.assets.asset import Asset
from workbench.assets.data import row_count
from workbench.assets.destinations import IOContext
from workbench.assets.destinations.protocol import read_window, write_records
from workbench.assets.errors import AssetError
from workbench.assets.execution.reporting import Reporter, Sink, describe
from workbench.assets.execution.windows import window_for
from workbench.assets.upstream import Upstream
from workbench.engine.awaiting import off_loop, wait_for
from workbench.engine.columns import list_names

WritesRead = str | Mapping[str, str | None] | None
"""A write's id by partition key, or just the id where all partitions share it."""


def location(asset: Asset) -> str:
    return f"{asset.dataset}.{asset.table}" if asset.dataset else asset.table


def writes_held(upstream: Asset, window: Any) -> WritesRead:
    keys = [partition.key for partition in window] if upstream.partitioning and window else [None]
    records = write_records(upstream.default_destination, upstream, keys)
    ids = {key or "": records[key].write_id if key in records else None for key in keys}
    return ids if len(set(ids.values())) > 1 else next(iter(ids.values()))


def read_stored(upstream: Asset, reporter: Reporter, window: Any, parameter: str = "") -> Any:
    destination, name = upstream.default_destination, repr(upstream.qualified_key)
    where = IOContext(upstream, window_for(upstream, window), reporter.metadata, upstream.schema)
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
    return data


async def read_upstream(
    upstream: Asset, reader: Asset, window: Any, metadata: dict[str, Any], *, parameter: str
) -> Upstream:
    reporter = Reporter(reader, window, metadata, Sink())
    data = await off_loop(lambda _: read_stored(upstream, reporter, window, parameter))
    return Upstream(upstream, data)
