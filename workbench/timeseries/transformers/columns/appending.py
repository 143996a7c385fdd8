"""Appending many columns to a frame without copying either."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks

from workbench.engine.tables.cells import Positions
from workbench.engine.tables.column_errors import list_names
from workbench.timeseries.size_limit import require_room

Block = tuple[Any, Positions]
"""Values, and their places among the new columns.

The values are an array with one row for each column, or a single column's extension array.
"""


def require_new_names(frame: pd.DataFrame, names: Sequence[str], *, step: str) -> None:
    existing = set(frame.columns.tolist())
    if taken := [name for name in names if name in existing]:
        raise ValueError(
            f"{step} would add {list_names(taken)}, which the frame already has. "
            "Rename those columns, or remove the step that made them."
        )
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise ValueError(
            f"{step} would add {list_names(repeated)} more than once. "
            "Name each column once, and rename any that share a name."
        )


def require_addable(frame: pd.DataFrame, names: Sequence[str], *, step: str, remedy: str) -> None:
    require_room(len(frame), len(names), step=step, remedy=remedy, rows_in_memory=len(frame))
    require_new_names(frame, names, step=step)


def append_blocks(
    frame: pd.DataFrame, names: Sequence[str], blocks: Sequence[Block]
) -> pd.DataFrame:
    added = create_dataframe_from_blocks(list(blocks), frame.index, pd.Index(names, dtype="str"))
    result = pd.concat([frame, added], axis=1)
    result.attrs = frame.attrs.copy()
    return result
