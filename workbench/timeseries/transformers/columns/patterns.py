"""Columns picked by name or by a pattern such as `price_h*`."""

from collections.abc import Hashable, Iterable
from fnmatch import fnmatchcase

import pandas as pd

from workbench.engine.tables.column_errors import require_columns


def matching_columns(
    frame: pd.DataFrame, entries: Iterable[Hashable], *, step: str
) -> list[Hashable]:
    """Each name once, in the order of the entries. A column's exact name is no pattern."""
    available = frame.columns.tolist()
    existing = set(available)
    matches = {
        entry: [entry]
        if entry in existing
        else [name for name in available if fnmatchcase(str(name), str(entry))]
        for entry in entries
    }
    require_columns(frame, [entry for entry, found in matches.items() if not found], step=step)
    return list(dict.fromkeys(name for found in matches.values() for name in found))


def single_column(frame: pd.DataFrame, name: Hashable, *, step: str) -> pd.Series:
    if isinstance(column := frame[name], pd.DataFrame):
        raise ValueError(f"{step} found several columns called {name!r}. Rename all but one.")
    return column
