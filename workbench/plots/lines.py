"""One column as a thinned line, and several such plots stacked on one time axis."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from workbench.engine.tables.cells import Positions
from workbench.engine.time.clock import Ints
from workbench.engine.wording import lasting
from workbench.plots import figures
from workbench.plots.figures import Spec, text
from workbench.plots.thinning import around, extremes, one_per_pixel
from workbench.plots.time_axis import labels, positions, time_axis
from workbench.plots.timed_frame import TimedFrame, Window

_PIXELS_PER_DOT = 8
_TITLE_HEIGHT = 24
_AXIS_HEIGHT = 84
_ROUNDED_FROM = 10**6
"""The browser shows eight digits, which from here on would lose the cents, and then the units."""


def line(timed: TimedFrame, column: int, window: Window, width: int, **style: Any) -> Spec:
    """Thinned by the lowest and highest value at each pixel, and broken at gaps."""
    values = timed.numbers(column)
    rows = np.flatnonzero(np.isfinite(values))
    rows = rows[around(timed.instants[rows], window)]
    times = timed.instants[rows]
    starts, ends = timed.coverage_of(np.isfinite(values)).gaps
    resumes = np.searchsorted(times, ends[one_per_pixel(starts, ends, window, width)])
    resumes = np.unique(resumes[(resumes > 0) & (resumes < len(rows))])
    kept = np.unique(
        np.concatenate([extremes(times, values[rows], window, width), resumes - 1, resumes])
    )
    trace = points(timed, column, rows[kept], **style)
    breaks = np.searchsorted(kept, resumes)
    # A value with a gap on both sides has no line to be seen by.
    alone = np.diff(np.concatenate([[0], breaks, [len(kept)]])) == 1
    sizes = np.full(len(kept), 4 if len(kept) * _PIXELS_PER_DOT <= width else 0)
    sizes[np.concatenate([[0], breaks])[alone]] = 4
    for key in ("x", "y", "text"):
        trace[key] = np.insert(np.array(trace[key], object), breaks, np.array(None)).tolist()
    if not sizes.any():
        return trace | {"mode": "lines"}
    dots = {"size": np.insert(sizes, breaks, 0).tolist(), "opacity": 1, "line": {"width": 0}}
    return trace | {"mode": "lines+markers", "marker": dots | {"color": style["line"]["color"]}}


def points(timed: TimedFrame, column: int, rows: Positions, **style: Any) -> Spec:
    instants = timed.instants[rows]
    when = labels(timed.clock[rows], None) if timed.naive else labels(instants, timed.zone)
    values, said = timed.numbers(column)[rows], "%{text}<br><b>%{y:,.8~r}</b>"
    if np.abs(values).max(initial=0) >= _ROUNDED_FROM:
        # From the cells themselves, since a float cannot hold every digit of an integer.
        cells = timed.frame.iloc[:, column].array[timed.order][rows].tolist()
        whole = (int(cell) if abs(cell) < 1e18 and cell == int(cell) else cell for cell in cells)
        when = [f"{time}<br><b>{cell:,}</b>" for time, cell in zip(when, whole, strict=True)]
        said = "%{text}"
    return {
        "type": "scatter",
        "mode": "markers",
        "x": positions(instants),
        "y": values.tolist(),
        "text": when,
        "hovertemplate": said + " %{fullData.name}<extra></extra>",
    } | style


def stretch_marks(
    timed: TimedFrame,
    starts: Ints,
    ends: Ints,
    said: Sequence[str],
    window: Window,
    **style: Any,
) -> Spec:
    """A symbol for each stretch, since a short one is narrower than a pixel. It has no `y` yet."""
    shown = np.maximum(starts, window[0])
    when = labels(starts, timed.zone)
    return {
        "type": "scatter",
        "mode": "markers",
        "x": positions(shown + (np.minimum(ends, window[1]) - shown) // 2),
        "text": [f"{start}<br>{text(words)}" for start, words in zip(when, said, strict=True)],
        "customdata": (np.column_stack([starts, ends]) // 10**6).tolist(),
        "hovertemplate": "%{text}<extra></extra>",
        "cliponaxis": False,
    } | style


def above(marks: Spec) -> Spec:
    """For `stack`: along the top of the column's plot, whatever its scale."""
    return {"y": [1] * len(marks["x"]), "rail": True} | marks


def gap_marks(timed: TimedFrame, column: int, window: Window, width: int) -> Spec:
    starts, ends = timed.coverage(column).gaps
    kept = one_per_pixel(starts, ends, window, width // 4)
    said = [f"{lasting(n)} missing" for n in (ends - starts)[kept].tolist()]
    marker = {"symbol": "triangle-down", "size": 9, "color": figures.ORANGE}
    starts, ends = starts[kept], ends[kept]
    return above(stretch_marks(timed, starts, ends, said, window, name="gap", marker=marker))


def infinity_marks(timed: TimedFrame, column: int, window: Window, width: int) -> Spec:
    values = timed.numbers(column)
    rows = np.flatnonzero(np.isinf(values))
    starts = timed.instants[rows]
    kept = one_per_pixel(starts, starts + timed.row_length, window, width // 4)
    starts, said = starts[kept], [str(value) for value in values[rows[kept]]]
    marker = {"symbol": "x", "size": 8, "color": figures.RED}
    ends = starts + timed.row_length
    return above(stretch_marks(timed, starts, ends, said, window, name="infinite", marker=marker))


def stack(
    plots: Sequence[tuple[str, list[Spec]]],
    timed: TimedFrame,
    window: Window,
    width: int,
    height: int,
) -> Spec:
    """Each column has a scale of its own. `height` is the least for the whole figure."""
    height = max(height, _AXIS_HEIGHT + 110 * len(plots))
    title_share = _TITLE_HEIGHT / (height - _AXIS_HEIGHT)
    layout = figures.layout(
        height,
        figures.VALUE_LABEL_WIDTH,
        xaxis=time_axis(window, timed.zone, width) | {"anchor": f"y{2 * len(plots)}"},
        annotations=[],
        **figures.LEGEND,
    )
    data, named = [], set()
    for n, (column, traces) in enumerate(plots):
        top, bottom = 1 - n / len(plots) - title_share, 1 - (n + 1) / len(plots)
        scale, rail = 2 * n + 2, 2 * n + 3
        layout[f"yaxis{scale}"] = figures.value_axis() | {
            "domain": [max(bottom, 0), top],
            "anchor": "x",
        }
        hidden = {"visible": False, "fixedrange": True, "range": [0, 1.07]}
        layout[f"yaxis{rail}"] = hidden | {"overlaying": f"y{scale}", "anchor": "x"}
        layout["annotations"].append(figures.caption(column, 0, top + title_share / 5))
        for trace in (trace for trace in traces if trace["x"]):
            axis = rail if trace.pop("rail", False) else scale
            listing = {"legendgroup": trace["name"], "showlegend": trace["name"] not in named}
            data.append(trace | listing | {"yaxis": f"y{axis}", "meta": {"column": column}})
            named.add(trace["name"])
    return {"data": data, "layout": layout}
