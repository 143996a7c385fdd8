"""What the grid says of how a table lines up with the one that it is compared with."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from workbench.engine.tables.column_errors import list_names
from workbench.engine.trace.diff import Alignment
from workbench.engine.wording import count, duration, listed

_RENAMES_SHOWN = 5


def row_note(alignment: Alignment, compared_with: str) -> str:
    if alignment.spacings:
        old, new = map(duration, alignment.spacings)
        return f"Regridded from {old} to {new}, so cells are not compared."
    if alignment.grouped:
        rows, groups = alignment.grouped
        return f"Gathered {count(rows, 'row')} into {count(groups, 'group')}."
    if alignment.rebuilt:
        return f"These rows are new ones, made from {compared_with}, so cells are not compared."
    if not alignment.matched:
        return f"Rows could not be matched with {compared_with}, so cells are not compared."
    if alignment.inferred:
        return f"Rows were matched by inference with {compared_with}, from keys, labels or values."
    return ""


def column_notes(alignment: Alignment, before: pd.Index, after: pd.DataFrame) -> Iterator[str]:
    stayed = np.flatnonzero(alignment.columns >= 0)
    kept = alignment.columns[stayed]
    pairs = zip(
        map(str, before[kept].tolist()), map(str, after.columns[stayed].tolist()), strict=True
    )
    if renamed := [f"{old} to {new}" for old, new in pairs if old != new]:
        yield f"Renamed {listed(renamed, _RENAMES_SHOWN)}."
    if removed := [name for name in before.delete(kept) if name not in after.index.names]:
        yield f"Removed {list_names(removed)}."
