"""Coverage: columns by time, marked wherever anything is missing."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.engine.blame import gap_origin
from workbench.engine.context import progress
from workbench.engine.time.clock import DAY
from workbench.engine.time.gaps import time_inside
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import date_text, duration, lasting, moment
from workbench.plots import figures
from workbench.plots.families import MANY_COLUMNS, fold, unfolded
from workbench.plots.figures import Spec, text
from workbench.plots.time_axis import divide, positions, time_axis
from workbench.plots.timed_frame import Gaps, TimedFrame, Window, step_to_plot
from workbench.timeseries.time.dates import DateLike

if TYPE_CHECKING:
    import plotly.graph_objects as go

# Classes, not a gradient, in which an hour missing from a month would look complete.
CLASSES = {
    "complete": "rgba(47,129,214,0.22)",
    "some missing": figures.AMBER,
    "most missing": figures.ORANGE,
    "all missing": "#a3162b",
}
_PIXELS_PER_BIN = 4
_ROW_HEIGHT = 19


def coverage(
    trace: Trace,
    step: str | None = None,
    columns: str | Sequence[str] | None = None,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
    rows: int = 40,
) -> "go.Figure":
    """A heatmap of missing data at a step, by default the last.

    Past 20 columns, families fold into one row each, and the worst `rows` are drawn.
    """
    timed = TimedFrame(trace, step_to_plot(trace, step))
    window = timed.window(start, end)
    chosen = figures.column_positions(timed.frame, columns)
    found = coverage_rows(timed, chosen, window)
    return figures.as_figure(coverage_spec(timed, found[:rows], window, figures.WIDTH))


@dataclass(frozen=True)
class Gap:
    column: str
    start: int
    end: int

    def origin(self, timed: TimedFrame) -> str:
        """The name of the step at which it first appeared."""
        label = timed.frame.columns[timed.names.index(self.column)]
        return gap_origin(timed.step, label, timed.local(self.start), timed.local(self.end))


@dataclass(frozen=True)
class CoverageRow:
    label: str
    gaps: dict[str, Gaps]
    """By column. Of the members that share their gaps, only the first is here."""
    present: float
    """The share of the window that its worst column covers."""


def longest_gaps(rows: Sequence[CoverageRow], window: Window, most: int) -> list[Gap]:
    """Whole gaps, ranked by how much of them lies in the window."""
    ranked = []
    for column, (starts, ends) in (pair for row in rows for pair in row.gaps.items()):
        inside = np.minimum(ends, window[1]) - np.maximum(starts, window[0])
        for n in np.argsort(-inside, kind="stable")[:most]:
            if inside[n] > 0:
                ranked.append((inside[n], Gap(column, int(starts[n]), int(ends[n]))))
    return [gap for _, gap in sorted(ranked, key=lambda pair: -pair[0])[:most]]


def coverage_rows(
    timed: TimedFrame, columns: Sequence[int], window: Window, *, folds: bool = True
) -> list[CoverageRow]:
    names = [timed.names[column] for column in columns]
    rows, families = [], fold(names) if folds and len(names) > MANY_COLUMNS else unfolded(names)
    for done, family in enumerate(families):
        progress(done / len(families))
        distinct: dict[int, Any] = {}
        for member in family.members:
            gaps = timed.coverage(columns[member]).gaps
            distinct.setdefault(id(gaps), (names[member], gaps))
        worst = max(time_inside(gaps, np.array(window))[0] for _, gaps in distinct.values())
        present = 1 - worst / (window[1] - window[0])
        own = timed.coverage(columns[family.members[0]]).coarser_step
        label = f"{family.label}, every {duration(own)}" if own else family.label
        rows.append(CoverageRow(label, dict(distinct.values()), present))
    return sorted(rows, key=lambda row: row.present) if len(columns) > MANY_COLUMNS else rows


class Heatmap:
    """The cells of a heatmap of this width, for plotly or a view to draw."""

    def __init__(
        self, timed: TimedFrame, rows: list[CoverageRow], window: Window, width: int
    ) -> None:
        self.names = [text(row.label, figures.label_room(width)) for row in rows]
        self.margins = figures.label_width(self.names), figures.VALUE_LABEL_WIDTH
        inner = width - sum(self.margins)
        self.axis = time_axis(window, timed.zone, inner)
        most = inner / _PIXELS_PER_BIN
        edges, length, self.unit = divide(window, timed.zone, most, timed.row_length)
        self.edges = edges = np.unique(np.concatenate([window, edges]))
        lengths = np.diff(edges)
        self.are_ruled = inner / len(lengths) >= 6
        missing = np.array(
            [
                np.max([time_inside(gaps, edges) for gaps in row.gaps.values()], axis=0)
                for row in rows
            ]
        )
        self.classes = (missing > 0).astype(int) + (2 * missing > lengths) + (missing >= lengths)
        self.starts = [*map(moment if length < DAY else date_text, map(timed.local, edges[:-1]))]
        distinct, which = np.unique(missing, return_inverse=True)
        self.amounts = [f"{lasting(n)} missing" if n else "complete" for n in distinct.tolist()]
        self.amount_of_cell: Any = which.reshape(missing.shape).tolist()
        self.shares = [_percent(row.present) for row in rows]


def coverage_spec(timed: TimedFrame, rows: list[CoverageRow], window: Window, width: int) -> Spec:
    bins = Heatmap(timed, rows, window, width)
    heatmap = {
        "type": "heatmap",
        "x": positions(bins.edges),
        "z": bins.classes.tolist(),
        "zmin": -0.5,
        "zmax": len(CLASSES) - 0.5,
        "colorscale": [
            [(n + side) / len(CLASSES), colour]
            for n, colour in enumerate(CLASSES.values())
            for side in (0, 1)
        ],
        "colorbar": {
            "tickvals": list(range(len(CLASSES))),
            "ticktext": list(CLASSES),
            "thickness": 10,
            "x": 1.08,
        },
        "xgap": int(bins.are_ruled),
        "ygap": 3,
        "text": [
            [f"{start}: {bins.amounts[at]}" for start, at in zip(bins.starts, row, strict=True)]
            for row in bins.amount_of_cell
        ],
        "hovertemplate": "%{text}<extra></extra>",
    }
    shares = figures.row_axis(bins.shares)
    return {
        "data": [heatmap, {"type": "scatter", "yaxis": "y2", "x": [], "y": []}],
        "layout": figures.layout(
            _ROW_HEIGHT * len(rows) + 76,
            *bins.margins,
            xaxis=bins.axis | {"showgrid": False},
            yaxis=figures.row_axis(bins.names),
            yaxis2=shares | {"overlaying": "y", "side": "right"},
        ),
    }


def _percent(share: float) -> str:
    # Rounded down, so that only a complete column reads 100%.
    return "100%" if share >= 1 else f"{math.floor(max(share, 0) * 10_000) / 100:.2f}%"
