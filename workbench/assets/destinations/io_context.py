"""What a destination is told about a read or a write."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from inspect import isawaitable
from typing import Any

import pandas as pd
from pydantic import BaseModel

from workbench.assets.data.tables import (
    column_cells,
    column_names,
    is_table,
    like,
    plain,
    require_table,
    take,
)
from workbench.assets.destinations.write_record import WriteRecord
from workbench.assets.errors import PartitionError
from workbench.assets.partitions import Partition, PartitionWindow
from workbench.engine.run.event_loop import wait_for
from workbench.engine.tables.column_errors import list_names, suggest_column
from workbench.engine.wording import count


@dataclass(frozen=True)
class IOContext:
    asset: Any
    window: Partition | PartitionWindow | None = None
    metadata: dict[str, Any] = field(default_factory=dict)
    schema: type[BaseModel] | None = None
    record: WriteRecord | None = None
    """Describes the write under way."""
    records: Mapping[str | None, WriteRecord] = field(default_factory=dict, repr=False)
    """Each partition's own record, where a run has made them."""

    @property
    def partitions(self) -> list[Any]:
        """The window's partitions, or `[None]` for an unpartitioned asset."""
        if self.asset.partitioning is None:
            return [None]
        if self.window is None:
            raise PartitionError(f"{self.asset.qualified_key!r} is partitioned: pass a window.")
        return self.window.window.partitions

    def slices(self, data: Any) -> list[tuple[Any, Any]]:
        """Each partition with its rows. A row that belongs to none of them is an error."""
        partitions = self.partitions
        if partitions == [None] or (len(partitions) == 1 and not is_table(data)):
            return [(partitions[0], data)]
        table = plain(data)
        require_table(table)
        positions = self.positions(table, [partition.key for partition in partitions])
        if len(partitions) == 1:
            return [(partitions[0], data)]
        return [(each, like(data, take(table, positions[each.key]))) for each in partitions]

    def settled(self, result: Any) -> Any:
        """The result of a hook, which may be async."""
        return wait_for(result) if isawaitable(result) else result

    def positions(self, data: Any, keys: list[str]) -> dict[str, list[int]]:
        """Where the rows of each of these partitions lie in a table."""
        config, name = self.asset.partitioning, self.asset.qualified_key
        positions: dict[str, list[int]] = {key: [] for key in keys}
        if not len(data):
            return positions
        if config.column not in (names := column_names(data)):
            raise PartitionError(
                f"{name!r} is partitioned by the column {config.column!r}, but its data has "
                f"{list_names(names)}. {suggest_column(config.column, names)}"
                "Put the column in every row. Nothing was written."
            )
        known: dict[Any, str | None] = {}
        strays = []
        for position, cell in enumerate(column_cells(data, config.column)):
            # Python takes the two times that a clock shows alike for equal.
            seen = cell, getattr(cell, "fold", 0)
            if not (pd.api.types.is_hashable(cell) and seen in known):
                key = key_or_none(config, cell)
                if key not in positions:
                    strays.append(cell)
                    continue
                known[seen] = key
            positions[known[seen]].append(position)  # type: ignore[index]
        if strays:
            shown = (repr(cell) if isinstance(cell, str) else str(cell) for cell in strays)
            samples = ", ".join(text[:60] for text in list(dict.fromkeys(shown))[:5])
            raise PartitionError(
                f"{name!r} returned {count(len(strays), 'row')} outside {self.window}, with "
                f"{config.column!r} such as {samples}. It is partitioned {config.describe()}, and "
                "dates as text must be ISO. Return only this run's rows. Nothing was written."
            )
        return positions


def key_or_none(config: Any, cell: Any) -> str | None:
    try:
        return config.key_of(cell)
    except PartitionError:
        return None
