"""Holding a link to the recorded output, before it is called exact."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link
from workbench.engine.links.paths import column_values
from workbench.engine.tables.cells import compare_arrays
from workbench.stepping.operation import Operation


class MismatchError(Exception):
    """What a rule worked out is not what was recorded."""


def require(holds: Any, what: str) -> None:
    if not holds:
        raise MismatchError(f"The recorded output differs from its links in {what}.")


def verified(link: Link, operation: Operation) -> Link:
    """The link, once each cell that it takes from one input cell is seen to equal that cell."""
    before, after = operation.operands[link.input].table, operation.table
    assert link.rows is not None
    require(link.rows.height == len(after), "the number of rows")
    rows = link.rows.taken
    assert rows is not None
    at = None if rows.min(initial=0) >= 0 else np.flatnonzero(rows >= 0)
    rows = rows if at is None else rows[at]
    for new, read in link.columns.items():
        if new is not None and len(read) == 1:
            old, made = column_values(before, read[0]), column_values(after, new)
            old = old if link.rows.is_same else old.take(rows)
            require(same_cells(old, made if at is None else made.take(at)), f"column {new}")
    return link


def same_cells(before: Any, after: Any) -> bool:
    """Whether two columns hold the same values, but for a wider type that pandas gave them."""
    old, new = (pd.Series(cells, dtype=cells.dtype, copy=False) for cells in (before, after))
    if len(old) != len(new):
        return False
    if new.dtype.kind == "f" and old.dtype.kind in "iuf":
        old = old.astype(new.dtype)
    elif old.dtype != new.dtype:
        old, new = old.astype(object), new.astype(object)
    return old.equals(new) or not compare_arrays(old.array, new.array).any()
