"""Sums over windows of rows, each worked out from its own values alone.

pandas keeps a running total, whose rounding depends on where the data starts and on spikes long
past. A day's run would then differ from a year's.
"""

import numpy as np

from workbench.timeseries.time.clock import Ints
from workbench.timeseries.transformers.columns.values import Floats


def window_statistic(values: Floats, starts: Ints, stops: Ints, how: str) -> Floats:
    """The `sum`, `mean` or `std` of the finite values in each window."""
    present = np.isfinite(values)
    squares = [np.zeros(len(values))] * (how == "std")
    # For the `width` rows from each one: their count, their sum and their squared deviations.
    stretches = np.array([present, np.where(present, values, 0), *squares], np.float64)
    found, at, lengths, width = np.zeros_like(stretches), starts.copy(), stops - starts, 1
    with np.errstate(all="ignore"):
        while width <= lengths.max(initial=0):
            if (used := lengths & width).any():
                found = _joined(found, np.where(used, stretches.take(at, 1, mode="clip"), 0))
                at += used
            stretches, width = _joined(stretches[:, :-width], stretches[:, width:]), 2 * width
        if how == "std":
            return np.sqrt(found[2] / (found[0] - 1))
        return found[1] if how == "sum" else found[1] / found[0]


def _joined(first: Floats, second: Floats) -> Floats:
    both = first + second
    if len(both) > 2:
        apart = first[1] / first[0] - second[1] / second[0]
        pairs = first[0] * second[0]
        both[2] += np.where(pairs, apart**2 * pairs / both[0], 0)
    return both
