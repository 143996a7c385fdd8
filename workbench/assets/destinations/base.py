"""The class that every destination extends."""

from collections.abc import Callable, Collection
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, overload

from workbench.assets.components.component import Component
from workbench.assets.components.decoration import decorate, from_class
from workbench.assets.data.tables import concatenate, row_count
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.write_record import NEVER_WRITTEN, Records, WriteRecord
from workbench.assets.errors import ConfigError, DataNotFoundError
from workbench.engine.run.attempt import awaited
from workbench.io.secrets import mask

_HOOKS = ("write", "write_partition", "read", "read_partition")


@dataclass(frozen=True)
class TableReference:
    """A table, for a view's SQL. `name` is quoted and qualified.

    `parts` are the pieces of the name, unquoted, and `schema` is that of its asset.
    """

    name: str
    parts: tuple[str, ...]
    schema: Any = None

    def __str__(self) -> str:
        return self.name


class Destination(Component):
    """Define `write_partition` and `read_partition`, or `write` and `read`; sync or async."""

    kind: ClassVar[str] = "destination"
    shareable: ClassVar[bool] = False
    """Whether a copy of it in another process writes to the same place."""
    dialect: ClassVar[str | None] = None
    """The SQL dialect of the views that it can hold."""

    def write_partition(self, context: IOContext, partition: Any, data: Any) -> Any:
        """Replace one partition, which is `None` for an unpartitioned asset."""
        raise NotImplementedError(f"{type(self).__name__} defines no `write_partition`.")

    def read_partition(self, context: IOContext, partition: Any) -> Any:
        """The data of one partition. Raises `DataNotFoundError` if none is stored."""
        raise NotImplementedError(f"{type(self).__name__} defines no `read_partition`.")

    def write(self, context: IOContext, data: Any) -> Any:
        """Replace each partition of the window."""
        for partition, rows in context.slices(data):
            record = context._record_of(key_of(partition), row_count(rows))
            awaited(self.write_partition(replace(context, record=record), partition, rows))

    def read(self, context: IOContext) -> Any:
        """The partitions of the window that exist, joined."""
        data, missing = self._read_present(context)
        if len(missing) == len(context.partitions):
            raise nothing_stored(context.asset, context.window)
        return data

    def _read_present(self, context: IOContext) -> tuple[Any, list[str | None]]:
        found, missing = each_present(context, self.read_partition)
        return concatenate(found) if found else None, missing

    def as_read(self, context: IOContext, data: Any) -> Any:
        """What `read` would give after a write of `data`, for a preview. Nothing is written."""
        parts = [rows for _, rows in context.slices(data)]
        known = next(cls for cls in type(self).__mro__ if "_partition_as_read" in vars(cls))
        if not inherits(self, known, *_HOOKS):
            return concatenate(parts)  # Only a write could tell what a user's hooks make of it.
        if isinstance(data, list):  # Each partition's rows decide its types.
            return concatenate(self._partition_as_read(context, rows) for rows in parts)
        return self._partition_as_read(context, concatenate(parts))

    def _partition_as_read(self, context: IOContext, data: Any) -> Any:
        return data

    def _backfilling(self) -> AbstractContextManager[None]:
        """Entered around a backfill, whose many jobs may share what is slow to open."""
        return nullcontext()

    def partition_row_counts(self, context: IOContext) -> dict[str, int]:
        """The number of stored rows, by partition key."""
        records = self.load_records(context.asset, None)
        written = {key: r.rows for key, r in records.items() if key is not None and r.write_id}
        return dict(sorted(written.items()))

    def load_records(self, asset: Any, keys: Collection[str | None] | None) -> Records:
        """The records of those keys that have one, or all. Kept in memory unless overridden."""
        held = self._records.get((asset.dataset, asset.table), {})
        return held.copy() if keys is None else {key: held[key] for key in keys if key in held}

    def save_record(self, asset: Any, key: str | None, record: WriteRecord) -> None:
        """Keep the record of a partition's last write or failure."""
        self._records.setdefault((asset.dataset, asset.table), {})[key] = record

    @cached_property
    def _records(self) -> dict[tuple[str | None, str], Records]:
        return {}

    def reaches(self, other: "Destination") -> bool:
        """Whether a view here can select from the tables there."""
        return False

    def reference(self, asset: Any) -> TableReference:
        """How a view's SQL names the asset's table."""
        raise ConfigError(f"{type(self).__name__} holds no views. Use a DuckDBDestination.")

    def query(self, asset: Any, sql: str) -> Any:
        """The rows of a SELECT, for the checks of a view."""
        raise ConfigError(
            f"{type(self).__name__} cannot run the checks of the view {asset.qualified_key!r}. "
            "Define its `query`, or move the checks to an asset that reads the view."
        )

    def write_view(self, context: IOContext, sql: str) -> Any:
        """Create or replace the asset's view."""
        raise ConfigError(f"{type(self).__name__} holds no views. Use a DuckDBDestination.")


@overload
def destination(target: type, /, **settings: Any) -> type[Destination]: ...
@overload
def destination(**settings: Any) -> Callable[[type], type[Destination]]: ...
def destination(target: type | None = None, /, **settings: Any) -> Any:
    """Make a `Destination` of a class."""
    return decorate(from_class, Destination, target, settings)


def key_of(partition: Any) -> str | None:
    return None if partition is None else partition.key


def nothing_stored(asset: Any, where: Any) -> DataNotFoundError:
    place = "" if where is None else f" for {where}"
    return DataNotFoundError(f"{asset.qualified_key!r} has no data{place}. Materialize it first.")


def inherits(destination: Destination, base: type, *methods: str) -> bool:
    """Whether it overrides none of these."""
    return all(getattr(type(destination), name) is getattr(base, name) for name in methods)


def each_present(
    context: IOContext, read: Callable[[IOContext, Any], Any]
) -> tuple[list[Any], list[str | None]]:
    """What `read` gives for each partition that is stored, and the keys of the others."""
    found, missing = [], []
    for partition in context.partitions:
        try:
            found.append(awaited(read(context, partition)))
        except DataNotFoundError:
            missing.append(key_of(partition))
    return found, missing


def read_window(destination: Destination, context: IOContext) -> tuple[Any, list[str | None]]:
    """What is stored, or `None`, and the keys of the partitions that are not."""
    if inherits(destination, Destination, "read"):
        return destination._read_present(context)
    try:
        return awaited(destination.read(context)), []
    except DataNotFoundError:
        return None, [key_of(partition) for partition in context.partitions]


def record_attempt(
    destination: Destination,
    asset: Any,
    key: str | None,
    *,
    failure: str | None = None,
    withheld: str | None = None,
) -> None:
    """Why an attempt wrote nothing. The data stays, and the next write clears the mark."""
    before = destination.load_records(asset, [key]).get(key)
    after = replace(before or NEVER_WRITTEN, failure=failure and mask(failure), withheld=withheld)
    if after != before:
        destination.save_record(asset, key, after)
