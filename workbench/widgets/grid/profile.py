"""A column at a glance: its empty cells and the shape of its values."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.wording import count, exact, short_number

_BARS = 16


def profile(column: pd.Series) -> dict[str, Any]:
    empty = pd.isna(column.array)
    present = column.array[~empty] if empty.any() else column.array
    bars, about = _numbers(present) if column.dtype.kind in "iufbM" else _labels(present)
    return {"empty": len(column) - len(present), "bars": bars, "about": about}


def _numbers(present: Any) -> tuple[list[int], str]:
    timed = present.dtype.kind == "M"
    values = present.to_numpy("M8[us]").view("i8") if timed else present
    values = np.asarray(values, dtype=float)
    low, high = float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))
    if not np.isfinite([low, high]).all():
        if not len(values := values[np.isfinite(values)]):
            return [], ""
        low, high = float(values.min()), float(values.max())
    if low == high:
        return [len(values)], f"Always {exact(present[0], 40)}"
    few_integers = high - low < 2 * _BARS and (values == values.round()).all()
    bins = int(high - low) + 1 if few_integers else _BARS
    # Halved so that the span cannot overflow, and in place since the column may be long.
    place = values / 2
    place -= low / 2
    place /= high / 2 - low / 2
    place *= bins
    bars = np.bincount(place.astype(np.intp), minlength=bins + 1)
    bars = np.append(bars[: bins - 1], bars[bins - 1 :].sum())
    if timed:
        ends = [exact(present[at]) for at in (present.argmin(), present.argmax())]
    else:
        ends = [short_number(low), short_number(high)]
    return bars.tolist(), "From {} to {}".format(*ends)


def _labels(present: Any) -> tuple[list[int], str]:
    try:
        counts = pd.Series(present).value_counts()
    except (TypeError, NotImplementedError):  # Lists and dicts cannot be counted.
        return [], ""
    if counts.empty:
        return [], ""
    about = f"{count(len(counts), 'distinct value')}; most often {exact(counts.index[0], 40)}"
    return counts.iloc[:_BARS].tolist(), about
