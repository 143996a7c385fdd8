"""One partition's rows of a table. Cutting out a frame for each of thousands would be slow."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from workbench.assets.data.tables import like, row_count, selector, take


@dataclass(frozen=True, eq=False)
class Slice:
    """All of `whole`, which may be any value, or the rows at `positions` of its plain `table`."""

    whole: Any
    table: Any = None
    positions: Sequence[int] = ()

    @cached_property
    def data(self) -> Any:
        """The rows, as the same kind of table as `whole`."""
        if self.table is None:
            return self.whole
        return like(self.whole, take(self.table, self.positions))

    @property
    def rows(self) -> int:
        """The number of rows."""
        return row_count(self.whole) if self.table is None else len(self.positions)

    @property
    def at(self) -> slice | Sequence[int]:
        """The positions, as a slice where they can be one."""
        return selector(self.positions)


def shared_frame(slices: Sequence[Slice]) -> pd.DataFrame | None:
    """The frame that they are all cut from, if there is one."""
    table = slices[0].table if slices else None
    is_shared = isinstance(table, pd.DataFrame) and all(each.table is table for each in slices)
    return table if is_shared else None
