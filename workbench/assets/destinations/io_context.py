"""What a destination is told about a read or a write."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cache
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pandas.api.types import is_hashable
from pydantic import BaseModel

from workbench.assets.data.slices import Slice
from workbench.assets.data.tables import (
    column_cells,
    column_names,
    flat,
    is_table,
    plain,
    require_table,
)
from workbench.assets.destinations.write_record import WriteRecord
from workbench.assets.errors import PartitionError
from workbench.assets.partitions import Partition, PartitionWindow, TimePartitionConfig
from workbench.engine.tables.column_errors import list_names, suggest_column
from workbench.engine.wording import count

_MANY_ROWS = 200
"""From here on, a column is quicker to split as an array than cell by cell."""


@dataclass(frozen=True)
class IOContext:
    """What a destination is told of a read or write.

    That is the `asset`, its `schema`, the `window` of partitions and the run's `metadata`.
    """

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
        return [(partition, rows.data) for partition, rows in self.split(data)]

    def split(self, data: Any) -> list[tuple[Any, Slice]]:
        """As `slices`, but each partition's rows are cut out only if they are asked for."""
        partitions = self.partitions
        if partitions == [None] or (len(partitions) == 1 and not is_table(data)):
            return [(partitions[0], Slice(data))]
        table = plain(data)
        require_table(table)
        positions = self.positions(table, [partition.key for partition in partitions])
        if len(partitions) == 1:
            return [(partitions[0], Slice(data))]
        return [(each, Slice(data, table, positions[each.key])) for each in partitions]

    def _record_of(self, key: str | None, rows: int) -> WriteRecord:
        return replace(self.records.get(key) or self.record or WriteRecord(), rows=rows)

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
        is_small = isinstance(data, list) or len(data) < _MANY_ROWS
        found = None if is_small else keyed_rows(config, _column(data, config.column))
        if found and found.keys() <= positions.keys():
            return positions | {key: rows.tolist() for key, rows in found.items() if key}
        cells = column_cells(data, config.column)
        is_constant = set(map(type, cells)) in ({date}, {str}) and len(set(cells)) == 1
        if is_constant and (key := key_or_none(config, cells[0])) and key in positions:
            return positions | {key: list(range(len(cells)))}
        # Python takes the two times that a clock shows alike for equal, hence the fold.
        known, strays = cache(lambda cell, fold: key_or_none(config, cell)), []
        for position, cell in enumerate(cells):
            key = known(cell, getattr(cell, "fold", 0)) if is_hashable(cell) else None
            if key in positions:
                positions[key].append(position)
            else:
                strays.append(cell)
        if strays:
            shown = (repr(cell) if isinstance(cell, str) else str(cell) for cell in strays)
            samples = ", ".join(text[:60] for text in list(dict.fromkeys(shown))[:5])
            raise PartitionError(
                f"{name!r} returned {count(len(strays), 'row')} outside {self.window}, with "
                f"{config.column!r} such as {samples}. It is partitioned {config.describe()}, and "
                "dates as text must be ISO. Return only this run's rows. Nothing was written."
            )
        return positions


def _column(table: Any, name: str) -> Any:
    table = plain(table)
    return table[name] if isinstance(table, pa.Table) else flat(table)[name]


def keyed_rows(config: Any, column: Any) -> dict[str | None, NDArray[np.intp]] | None:
    """The rising positions of each key's cells, unless they must be looked at one by one."""
    if isinstance(column, pa.ChunkedArray):
        column = pd.Series(pd.arrays.ArrowExtensionArray(column))
    dtype, cells = column.dtype, column.array
    if isinstance(dtype, pd.ArrowDtype) and pa.types.is_nested(dtype.pyarrow_dtype):
        return None
    if str(dtype).startswith(("datetime64", "timestamp")):
        if not isinstance(config, TimePartitionConfig):
            return None
        times = pd.DatetimeIndex(
            pa.array(cells).to_pandas() if isinstance(dtype, pd.ArrowDtype) else cells
        )
        if times.tz is not None:
            times = times.tz_convert(config.timezone).tz_localize(None)
        codes, hours = pd.factorize(times.to_numpy().astype("M8[h]").view("i8"))
        distinct = hours.view("M8[h]").tolist()
    elif dtype == "object" and not set(map(type, column.to_numpy())) <= {date, str}:
        return None
    else:
        codes, uniques = pd.factorize(cells, use_na_sentinel=False)
        distinct = list(uniques)
    keys: dict[str | None, int] = {}
    numbers = [keys.setdefault(key_or_none(config, cell), len(keys)) for cell in distinct]
    owners = np.array(numbers, int)[codes]
    order, ends = owners.argsort(kind="stable"), np.bincount(owners).cumsum().tolist()
    return {key: order[a:b] for key, (a, b) in zip(keys, pairwise([0, *ends]), strict=True)}


def key_or_none(config: Any, cell: Any) -> str | None:
    try:
        return config.key_of(cell)
    except PartitionError:
        return None
