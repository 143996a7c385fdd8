"""A small histogram for each of several columns."""

import math
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from workbench.engine.wording import short_number
from workbench.plots import figures
from workbench.plots.figures import NothingToPlotError, Spec

_BINS = 30
_CELL_WIDTH, _CELL_HEIGHT = 190, 112
_TAIL = 0.005


def distributions_spec(frame: pd.DataFrame, columns: Sequence[int], width: int) -> Spec:
    numeric = [column for column in columns if frame.dtypes.iloc[column].kind in "iufb"]
    if not numeric:
        raise NothingToPlotError("None of these columns holds numbers.")
    across = max(1, min(width // _CELL_WIDTH, len(numeric)))
    down = math.ceil(len(numeric) / across)
    layout = figures.layout(_CELL_HEIGHT * down + 16, annotations=[], bargap=0.08, dragmode=False)
    data = []
    for n, column in enumerate(numeric):
        left, top = n % across / across, 1 - n // across / down
        axis = "" if n == 0 else str(n + 1)
        bars, beyond = _histogram(frame.iloc[:, column].to_numpy(float, na_value=np.nan))
        data.append(bars | {"xaxis": f"x{axis}", "yaxis": f"y{axis}"})
        fixed = {"fixedrange": True, "showgrid": False, "zeroline": False}
        layout[f"xaxis{axis}"] = fixed | {
            "domain": [left + 0.02 / across, left + 0.88 / across],
            "anchor": f"y{axis}",
            "nticks": 2 if max(map(abs, bars["x"]), default=0) > 1e9 else 4,
            "tickangle": 0,
        }
        domain = [max(top - 0.78 / down, 0), top - 0.2 / down]
        layout[f"yaxis{axis}"] = fixed | {"domain": domain, "anchor": f"x{axis}", "visible": False}
        room = width // across // 8 - (12 if beyond else 0)
        note = f"{beyond:,} off scale" if beyond else ""
        layout["annotations"].append(
            figures.caption(frame.columns[column], left, domain[1], room, note)
        )
    return {"data": data, "layout": layout}


def _histogram(values: np.ndarray) -> tuple[Spec, int]:
    """The bars, and how many values were left out for lying far beyond the rest."""
    finite = values[np.isfinite(values)]
    kept = finite
    if len(finite):
        low, high = np.quantile(finite, [_TAIL, 1 - _TAIL])
        reach = high - low
        kept = finite[(finite >= low - reach) & (finite <= high + reach)] if reach else finite
    distinct, counts = np.unique(kept, return_counts=True)
    places, said = distinct, [short_number(value) for value in distinct[: _BINS + 1]]
    if len(distinct) > _BINS:
        counts, edges = np.histogram(kept, np.linspace(distinct[0], distinct[-1], _BINS + 1))
        places = (edges[:-1] + edges[1:]) / 2
        said = [f"{short_number(a)} to {short_number(b)}" for a, b in pairwise(edges)]
    bars = {
        "type": "bar",
        "x": places.tolist(),
        "y": counts.tolist(),
        "hovertext": said,
        "hovertemplate": "%{hovertext}: %{y:,} rows<extra></extra>",
        "marker": {"color": figures.BLUE},
    }
    return bars, int(np.count_nonzero(~np.isnan(values))) - len(kept)
