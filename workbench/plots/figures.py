"""What every plot shares. Plots are built as plain dicts, which views send as they are."""

from collections.abc import Sequence
from html import escape, unescape
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.engine.params.component import one_or_many
from workbench.engine.tables.column_errors import require_columns
from workbench.errors import WorkbenchError

if TYPE_CHECKING:
    import plotly.graph_objects as go

Spec = dict[str, Any]

# Each reads on a white and on a dark background.
BLUE, GREY, AMBER, ORANGE, RED, GREEN = (
    "#2f81d6",
    "#8c959f",
    "#f2a71b",
    "#e2641b",
    "#c62828",
    "#2da44e",
)
FAINT_LINE = "rgba(140,149,159,0.22)"
LEVEL_COLOURS = {"error": RED, "warning": AMBER}
LEGEND: Spec = {
    "showlegend": True,
    "legend": {"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "bottom"},
}
WIDTH = 1000
"""The pixels that a figure is thinned for when no view says how wide it is."""
VALUE_LABEL_WIDTH = 62
_LETTER_WIDTH = 6.5


class NothingToPlotError(WorkbenchError, ValueError):
    """The step has no data of the kind that the plot shows."""


def column_positions(frame: pd.DataFrame, columns: str | Sequence[str] | None) -> list[int]:
    if columns is None:
        return list(range(frame.shape[1]))
    names = one_or_many(columns)
    require_columns(frame, names, step="The plot", remedy="Correct the name, or pick another step.")
    return frame.columns.get_indexer_for(list(names)).tolist()


def text(value: object, limit: int | None = None) -> str:
    """Plotly reads tags in any label, and TeX between dollar signs."""
    plain = str(value).encode("utf-8", "replace").decode()
    if limit and len(plain) > limit:
        plain = f"{plain[: limit // 2]}…{plain[-(limit - limit // 2 - 1) :]}"
    return escape(plain, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def layout(height: int, left: int = 8, right: int = 8, /, **settings: Any) -> Spec:
    """Give the margins room for their labels: plotly draws it all again to widen one."""
    top = 42 if "legend" in settings else 8
    bottom = 62 if "title" in settings.get("xaxis", {}) else 8
    return {
        "height": height,
        "margin": {"l": left, "r": right, "t": top, "b": bottom},
        "minreducedheight": 2,
        "font": {"size": 11},
        "hovermode": "closest",
        "hoverlabel": {"align": "left"},
        "showlegend": False,
    } | settings


def caption(name: object, x: float, y: float, room: int = 60, note: str = "") -> Spec:
    place = {
        "x": x,
        "y": y,
        "xref": "paper",
        "yref": "paper",
        "xanchor": "left",
        "yanchor": "bottom",
    }
    return place | {"text": f"<b>{text(name, max(room, 6))}</b> {note}", "showarrow": False}


def value_axis() -> Spec:
    # Only time zooms, since only time has more detail to fetch.
    style = {"gridcolor": FAINT_LINE, "zeroline": False, "tickformat": ",~r", "nticks": 6}
    return style | {"ticklabelstandoff": 5, "fixedrange": True, "automargin": True}


def row_axis(labels: Sequence[str]) -> Spec:
    """Labelled rows from the top down. They go by number, since labels may repeat."""
    ticks = {"tickvals": list(range(len(labels))), "ticktext": list(labels), "ticklabelstandoff": 6}
    still = {
        "ticks": "",
        "fixedrange": True,
        "showgrid": False,
        "zeroline": False,
        "automargin": True,
    }
    return ticks | still | {"range": [len(labels) - 0.5, -0.5]}


def label_room(width: int) -> int:
    """The letters that a row's label may have, leaving most of the width to the plot."""
    return max(16, int(0.36 * width / _LETTER_WIDTH))


def label_width(labels: Sequence[str]) -> int:
    return int(_LETTER_WIDTH * max((len(unescape(label)) for label in labels), default=0)) + 20


def as_figure(spec: Spec) -> "go.Figure":
    import plotly.graph_objects as go

    return go.Figure(spec["data"], spec["layout"] | {"template": "none"})
