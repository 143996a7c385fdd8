"""An upstream asset, as its reader receives it from its default destination."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from workbench.assets.data import as_rows, row_count
from workbench.assets.data.tables import concatenate
from workbench.assets.destinations import Destination, IOContext
from workbench.assets.destinations.base import each_present, inherits, read_window
from workbench.assets.errors import AssetError, PartitionError
from workbench.assets.execution.freshness.reads import written_records
from workbench.assets.execution.jobs.cutting import cut
from workbench.assets.execution.readings import Reading, reading_of
from workbench.assets.execution.reporter import Reporter, Sink, describe
from workbench.assets.partitions import PartitionWindow
from workbench.engine.run.event_loop import off_loop
from workbench.engine.tables.column_errors import list_names

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset


@dataclass(frozen=True, eq=False)
class Upstream:
    """What an asset gets for a parameter of this type: the partitions that it reads, joined."""

    asset: "Asset"
    """The asset that was read."""
    data: Any
    """As the destination holds it; `None` if nothing is stored. A view gets a table reference."""
    missing: Sequence[str | None] = ()
    """The keys of the partitions that `data` should hold and does not."""

    @property
    def rows(self) -> list[dict[str, Any]]:
        """The data as a list of dicts, which is empty if there is none."""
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
        """Read what the upstream's default destination holds for the reader's window."""
        reporter = Reporter(reader, window, metadata, Sink())
        reading = reading_of(reader, parameter, upstream)
        own = window and window.window
        return await off_loop(lambda _: read_upstream(reading, reporter, own))

    @classmethod
    def reference(cls, upstream: "Asset", destination: Destination) -> "Upstream":
        """Name the upstream's table, reading nothing."""
        return cls(upstream, destination.reference(upstream))


def window_read(
    reading: Reading, own: PartitionWindow | None, stored: Collection[str | None] = ()
) -> PartitionWindow | None:
    # Zones whose bounds usually meet may not on the day that one of them changes its clocks.
    if own and (problem := reading.mapping.problem(own)):
        raise PartitionError(f"{own} cannot read {reading.upstream.qualified_key!r}. {problem}")
    return reading.mapping.window(own, stored)


def read_upstream(
    reading: Reading,
    reporter: Reporter,
    own: PartitionWindow | None,
    stored: Collection[str | None] | None = None,
) -> Upstream:
    """`stored` has the keys that an unpartitioned reader spans, if they are known already."""
    upstream, mapping = reading.upstream, reading.mapping
    if stored is None:
        stored = written_records(upstream, None) if mapping.reads_all else ()
    window = window_read(reading, own, stored)
    if window is None and not mapping.is_direct:
        return as_given(reading, reporter, None, mapping.needed(None))
    data, missing = read_stored(upstream, reporter, window, exactly=not mapping.is_direct)
    if missing and not mapping.is_direct:
        needed = set(mapping.needed(window))
        missing = [key for key in missing if key in needed]
    return as_given(reading, reporter, cut(reading, own, data)[0], missing)


def as_given(
    reading: Reading, reporter: Reporter, data: Any, missing: Sequence[str | None]
) -> Upstream:
    effect = f", so `{reading.parameter}` is {'empty' if data is None else 'incomplete'}"
    warn_of_missing(reading.upstream, reporter, missing, effect if reading.parameter else "")
    return Upstream(reading.upstream, data, missing)


def warn_of_missing(
    asset: "Asset", reporter: Reporter, missing: Sequence[str | None], effect: str = ""
) -> None:
    if missing:
        keys = f" for {list_names(missing)}" if list(missing) != [None] else ""
        reporter.warn(f"{asset.qualified_key!r} has nothing stored{keys}{effect}.")


def read_stored(
    asset: "Asset", reporter: Reporter, window: PartitionWindow | None, *, exactly: bool = False
) -> tuple[Any, list[str | None]]:
    """What is stored, or `None`, and the keys of the partitions that are not.

    A user's `read` of a whole window does not say which those are. To know `exactly`, it is called
    for one partition at a time.
    """
    destination = asset.default_destination
    where = IOContext(asset, window, reporter.metadata, asset.schema)
    with reporter.phase("DEST_READ", destination_key=destination.key) as facts:
        try:
            if exactly and not inherits(destination, Destination, "read"):
                found, missing = each_present(
                    where, lambda _, one: destination.read(replace(where, window=one.window))
                )
                data = concatenate(found) if found else None
            else:
                data, missing = read_window(destination, where)
        except Exception as error:
            name = repr(asset.qualified_key)
            raise AssetError(f"{name} could not be read: {describe(error)}") from error
        facts["rows"] = row_count(data)
    return data, missing
