"""Each kind of check's own picture."""

from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench.engine.plan.captions import Picture
from workbench.engine.time.clock import localise
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.plots import figures
from workbench.plots.distribution_grid import distributions_spec
from workbench.plots.families import MANY_COLUMNS, fold, unfolded
from workbench.plots.figures import LEVEL_COLOURS, NothingToPlotError, Spec, text
from workbench.plots.lines import above, line, stack, stretch_marks
from workbench.plots.thinning import one_per_pixel
from workbench.plots.time_axis import positions, time_axis
from workbench.plots.timed_frame import TimedFrame, Window
from workbench.timeseries.time.dates import DateLike

if TYPE_CHECKING:
    import plotly.graph_objects as go

_SYMBOLS = {"error": "x", "warning": "diamond"}
_SERIES_SHOWN, _DISTRIBUTIONS_SHOWN = 3, 12


def check(
    trace: Trace,
    step: str,
    columns: str | Sequence[str] | None = None,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
) -> "go.Figure":
    """A check's picture: its outages, rows per day, marked series or distributions."""
    checked = trace[step]
    if checked.verdict is None or checked.caption.picture is None:
        raise NothingToPlotError(f"{step} is not a check that ran and has a picture.")
    timed = TimedFrame(trace, checked.shown_step)
    chosen = figures.column_positions(timed.frame, columns)
    spec = picture_spec(checked, timed, chosen, timed.window(start, end), figures.WIDTH)
    return figures.as_figure(spec)


def picture_spec(
    step: StepRecord, timed: TimedFrame, columns: Sequence[int], window: Window, width: int
) -> Spec:
    """`layout.meta` has the picture's title, and how many of how many rows or plots it shows."""
    assert step.verdict is not None
    assert step.caption.picture
    examined = step.verdict.checked_columns
    if examined is not None:
        is_examined = timed.frame.columns.isin(examined)
        columns = [column for column in columns if is_examined[column]]
    title, draw = _PICTURES[step.caption.picture]
    spec = draw(step, timed, columns, window, width)
    layout = spec["layout"]
    layout["meta"] = layout.get("meta", {}) | {"title": title}
    # Plotly would lay the page out again for each label, to see whether it sticks out.
    for name in (name for name in layout if name.startswith("yaxis")):
        layout[name] |= {"ticklabeloverflow": "allow"}
    return spec


def _marks_by_column(
    step: StepRecord, timed: TimedFrame, window: Window
) -> dict[str, pd.DataFrame]:
    if step.marks is None or step.marks.empty:
        return {}
    marks = step.marks.assign(
        **{side: timed.instants_of(step.marks[side]) for side in ("start", "end")}
    )
    marks = marks[(marks["end"] >= window[0]) & (marks["start"] < window[1])].sort_values("start")
    return {str(column): part for column, part in marks.groupby("column", sort=False)}


def _thinned(marks: pd.DataFrame, window: Window, width: int) -> Iterator[tuple[str, pd.DataFrame]]:
    """By level, with at most one mark every few pixels."""
    for level, part in marks.groupby("level"):
        starts, ends = part["start"].to_numpy(), part["end"].to_numpy() + 1
        yield level, part.iloc[one_per_pixel(starts, ends, window, width // 4)]


def _symbols(timed: TimedFrame, level: str, marks: pd.DataFrame, window: Window) -> Spec:
    marker = {"symbol": _SYMBOLS[level], "size": 9, "color": LEVEL_COLOURS[level]}
    starts, ends = marks["start"].to_numpy(), marks["end"].to_numpy()
    return stretch_marks(
        timed, starts, ends, list(marks["label"]), window, name=level, marker=marker
    )


def _spans(marks: pd.DataFrame, heights: Sequence[float | None], *, corners: Sequence[int]) -> Spec:
    """One outline through all the marks; `corners` says which is at a start (0) or an end (1)."""
    sides = zip(*(positions(marks[side].to_numpy()) for side in ("start", "end")), strict=True)
    x = [place for pair in sides for place in (*(pair[corner] for corner in corners), None)]
    y = [*heights, None] * len(marks)
    return {"type": "scatter", "mode": "lines", "x": x, "y": y, "hoverinfo": "skip"}


def _outages(
    step: StepRecord, timed: TimedFrame, columns: Sequence[int], window: Window, width: int
) -> Spec:
    marks = _marks_by_column(step, timed, window)
    names = [name for name in map(str, timed.frame.columns[list(columns)]) if name in marks]
    if not names:
        raise NothingToPlotError("This check found no outage in these columns and times.")
    lost = [int((marks[name]["end"] - marks[name]["start"]).sum()) for name in names]
    families = fold(names) if len(names) > MANY_COLUMNS else unfolded(names)
    families.sort(key=lambda family: -max(lost[member] for member in family.members))
    shown = families[:MANY_COLUMNS]
    data, listed = [], set()
    for row, family in enumerate(shown):
        worst = names[max(family.members, key=lost.__getitem__)]
        for level, part in _thinned(marks[worst], window, width):
            bar = {"line": {"color": LEVEL_COLOURS[level], "width": 5}, "showlegend": False}
            symbols = _symbols(timed, level, part, window)
            symbols |= {
                "y": [row] * len(part),
                "meta": {"column": worst},
                "showlegend": level not in listed,
            }
            data += [_spans(part, [row, row], corners=[0, 1]) | bar, symbols]
            listed.add(level)
    labels = [text(family.label, figures.label_room(width)) for family in shown]
    return {
        "data": data,
        "layout": figures.layout(
            22 * len(shown) + 125,
            figures.label_width(labels),
            xaxis=time_axis(window, timed.zone, width - figures.label_width(labels)),
            yaxis=figures.row_axis(labels) | {"showgrid": True, "gridcolor": figures.FAINT_LINE},
            meta={"shown": len(shown), "of": len(families)},
            **figures.LEGEND,
        ),
    }


def _marked_series(
    step: StepRecord, timed: TimedFrame, columns: Sequence[int], window: Window, width: int
) -> Spec:
    assert step.verdict is not None
    marks, names = _marks_by_column(step, timed, window), timed.frame.columns
    at_fault = set(step.marks["column"]) if step.marks is not None else set()
    chosen = [n for n in columns if names[n] in at_fault] or list(columns)
    if not chosen:
        raise NothingToPlotError("This check examined none of these columns.")
    plots = []
    for column in chosen[:_SERIES_SHOWN]:
        name = str(names[column])
        stroke = {"color": figures.BLUE, "width": 1.2}
        traces = [line(timed, column, window, width, name="value", line=stroke)]
        traces += _limits(step.verdict.stats, names[column], traces[0]["y"], window)
        for level, part in _thinned(marks[name], window, width) if name in marks else []:
            band = {
                "fill": "toself",
                "opacity": 0.3,
                "line": {"width": 1, "color": LEVEL_COLOURS[level]},
            }
            band |= {"fillcolor": LEVEL_COLOURS[level], "name": level}
            traces += [
                above(_symbols(timed, level, part, window)),
                above(_spans(part, [0, 1, 1, 0], corners=[0, 0, 1, 1]) | band),
            ]
        plots.append((name, traces))
    spec = stack(plots, timed, window, width, 250)
    spec["layout"]["meta"] = {"shown": len(plots), "of": len(chosen)}
    return spec


def _limits(
    stats: pd.DataFrame, column: object, drawn: list[float | None], window: Window
) -> list[Spec]:
    """Only the limits that the line crosses, since a distant one would flatten it."""
    values = [value for value in drawn if value is not None]
    if not values or not {"column", "low", "high"} <= set(stats.columns):
        return []
    limits = stats.loc[stats["column"] == column, ["low", "high"]].to_numpy(float).ravel()
    style = {"type": "scatter", "mode": "lines", "name": "limit", "hoverinfo": "y+name"}
    dashed = {"color": figures.RED, "width": 1, "dash": "dash"}
    return [
        style | {"x": positions(window), "y": [limit, limit], "line": dashed}
        for limit in limits.tolist()
        if min(values) < limit < max(values)
    ]


def _rows_per_day(
    step: StepRecord, timed: TimedFrame, columns: Sequence[int], window: Window, width: int
) -> Spec:
    assert step.verdict is not None
    days, zone = step.verdict.stats, step.verdict.info.get("tz") or timed.zone
    if days.empty:
        raise NothingToPlotError("This check counted no days.")
    dates = pd.DatetimeIndex(days["date"]).as_unit("ns")
    starts = localise(dates, zone).asi8
    ends = starts + (days["hours"].to_numpy() * 3600e9).astype(np.int64)
    rows, expected = days["rows"].to_numpy(), days["expected"].to_numpy()
    # A level line needs a point only where it turns.
    turns = np.flatnonzero(np.diff(rows, prepend=-1))
    outline = {"x": positions(np.append(starts[turns], ends[-1])), "y": rows[[*turns, -1]].tolist()}
    style = {"type": "scatter", "mode": "lines", "name": "rows", "hoverinfo": "skip"}
    data = [outline | style | {"line": {"shape": "hv", "color": figures.BLUE}}]
    is_right = rows == expected
    visible = (ends > window[0]) & (starts < window[1])
    for name, symbol, colour, which in (
        ("clock change, as expected", "diamond", figures.GREEN, is_right & (days["hours"] != 24)),
        ("wrong count", "x", figures.RED, ~is_right),
    ):
        if len(found := np.flatnonzero(which & visible)):
            said = [f"{rows[n]:,} rows, of {expected[n]:,} expected" for n in found]
            marker = {"symbol": symbol, "size": 9, "color": colour}
            marks = stretch_marks(
                timed, starts[found], ends[found], said, window, name=name, marker=marker
            )
            data.append(marks | {"y": rows[found].tolist()})
    counts = figures.value_axis() | ({"dtick": 1} if np.ptp(rows) < 5 else {})
    axes = {"xaxis": time_axis(window, zone, width), "yaxis": counts}
    layout = figures.layout(230, figures.VALUE_LABEL_WIDTH, **axes, **figures.LEGEND)
    return {"data": data, "layout": layout}


def _distributions(
    step: StepRecord, timed: TimedFrame, columns: Sequence[int], window: Window, width: int
) -> Spec:
    spec = distributions_spec(timed.frame, columns[:_DISTRIBUTIONS_SHOWN], width)
    spec["layout"]["meta"] = {"shown": min(len(columns), _DISTRIBUTIONS_SHOWN), "of": len(columns)}
    return spec


_PICTURES: dict[Picture, tuple[str, Callable[..., Spec]]] = {
    "outages": ("Outages", _outages),
    "rows_per_day": ("Rows per local day", _rows_per_day),
    "marked_series": ("Out-of-range and frozen stretches", _marked_series),
    "distributions": ("Distributions", _distributions),
}
