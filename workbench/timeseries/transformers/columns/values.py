"""Building a frame from rows of another."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import Ints


def take_rows(column: pd.Series, rows: Ints, index: pd.Index) -> pd.Series:
    """The values at `rows`, on `index`. A row of -1 gives a missing value."""
    values = pd.api.extensions.take(
        column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array,
        rows,
        allow_fill=True,
    )
    return pd.Series(values, index, dtype=values.dtype, name=column.name, copy=False)


def assemble(
    index: pd.Index, names: pd.Index, block: Floats, others: Mapping[int, pd.Series]
) -> pd.DataFrame:
    """A frame with `others` at their positions and the rows of `block` as its other columns.

    Nothing is copied, and neighbouring rows of `block` stay one piece, which keeps pandas quick.
    """
    numbers = pd.DataFrame(block.T, index, copy=False)
    pieces, used = [], 0
    for count, position in enumerate(sorted(others)):
        if position - count > used:
            pieces.append(numbers.iloc[:, used : position - count])
            used = position - count
        pieces.append(others[position].to_frame().set_axis(index))
    return pd.concat([*pieces, numbers.iloc[:, used:]], axis=1).set_axis(names, axis=1)
