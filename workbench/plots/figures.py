"""What every plot shares. Plots are built as plain dicts, which views send as they are."""

from html import escape
from typing import TYPE_CHECKING, Any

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


def text(value: object, limit: int | None = None) -> str:
    """Plotly reads tags in any label, and TeX between dollar signs."""
    plain = str(value).encode("utf-8", "replace").decode()
    if limit and len(plain) > limit:
        plain = f"{plain[: limit // 2]}…{plain[-(limit - limit // 2 - 1) :]}"
    return escape(plain, quote=False).replace("$", "&#36;").replace("%", "&#37;")


def layout(height: int, **settings: Any) -> Spec:
    return {
        "height": height,
        "margin": {"l": 8, "r": 8, "t": 8, "b": 8},
        "font": {"size": 11},
        "hovermode": "closest",
        "hoverlabel": {"align": "left"},
        "showlegend": False,
    } | settings


def as_figure(spec: Spec) -> "go.Figure":
    import plotly.graph_objects as go

    return go.Figure(spec["data"], spec["layout"] | {"template": "none"})
