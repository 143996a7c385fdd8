"""Columns before and after a step."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.engine.links.paths import origins_of
from workbench.engine.tables.cells import CHANGED, FILLED, Positions
from workbench.engine.trace.comparison import Comparison
from workbench.engine.trace.diff import Diff
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.plots import figures
from workbench.plots.figures import NothingToPlotError, Spec, text
from workbench.plots.lines import (
    above,
    gap_marks,
    infinity_marks,
    line,
    points,
    stack,
    stretch_marks,
)
from workbench.plots.thinning import extremes, pixel_of
from workbench.plots.timed_frame import TimedFrame, Window, step_to_plot
from workbench.timeseries.time.dates import DateLike

if TYPE_CHECKING:
    import plotly.graph_objects as go

MOST_COLUMNS = 8
_MARKERS = {
    FILLED: (
        "filled",
        {
            "symbol": "diamond",
            "size": 10,
            "color": figures.GREEN,
            "line": {"color": "white", "width": 1},
        },
    ),
    CHANGED: ("changed", {"symbol": "circle-open", "size": 8, "color": figures.ORANGE}),
}


def series(
    trace: Trace,
    columns: str | Sequence[str] | None = None,
    step: str | None = None,
    *,
    start: DateLike | None = None,
    end: DateLike | None = None,
) -> "go.Figure":
    """Columns before and after a step, by default the last, with gaps and filled values marked.

    >>> pipeline = ts.DataPipeline([ts.FrameSource(wb.demo.market())])
    >>> figure = series(wb.trace(pipeline, start="2024-03-01", end="2024-03-07"), "price")
    """
    shown = step_to_plot(trace, step)
    chart = Chart(TimedFrame(trace, shown), compares=step in (None, shown.name))
    frame = chart.after.frame
    chosen = chart.suggested() if columns is None else figures.column_positions(frame, columns)
    return figures.as_figure(chart.spec(chosen, chart.after.window(start, end), figures.WIDTH, 400))


class Chart:
    def __init__(
        self, after: TimedFrame, *, compares: bool, pinned: Comparison | None = None
    ) -> None:
        """With `pinned`, "before" is the same step in the other run, and not the step's input."""
        self.after, self.step, self.pinned = after, after.step, pinned
        self.numeric = [n for n, dtype in enumerate(after.frame.dtypes) if dtype.kind in "iufb"]
        self.diff: Diff | None = None
        self._baseline: tuple[Trace, StepRecord] | None = None
        if pinned is None and compares and self.step.baseline:
            self.diff, self._baseline = self.step.diff, (after.trace, self.step.baseline)
        elif pinned is not None and self.step.path in pinned:
            self.diff = pinned[self.step.path]
            self._baseline = pinned.other, pinned.partners[self.step].shown_step

    @cached_property
    def before(self) -> TimedFrame | None:
        try:
            return TimedFrame(*self._baseline) if self._baseline and self.diff else None
        except NothingToPlotError:
            return None

    def suggested(self) -> list[int]:
        """What the step changed; else what it added; else the first column."""
        changed: Any = self.diff.changed_columns if self.diff else []
        added: Any = np.flatnonzero(self.diff.alignment.columns < 0) if self.diff else []
        notable = np.intersect1d(changed if len(changed) else added, self.numeric).tolist()
        return notable[:2] or self.numeric[:1]

    def spec(self, columns: Sequence[int], window: Window, width: int, height: int) -> Spec:
        names = self.after.names
        if not columns:
            raise NothingToPlotError(f"The frame of {self.step.name} has no column of numbers.")
        if others := [names[n] for n in columns if n not in self.numeric]:
            raise ValueError(f"{others[0]!r} does not hold numbers, so it cannot be charted.")
        if len(columns) > MOST_COLUMNS:
            raise ValueError(f"A chart takes {MOST_COLUMNS} columns at most. Choose fewer.")
        plots = [(names[n], self._traces(n, window, width - 60)) for n in columns]
        return stack(plots, self.after, window, width, height)

    def _traces(self, column: int, window: Window, width: int) -> list[Spec]:
        traces = []
        if self.before and (earlier := self._earlier_column(column)):
            dotted = {"color": "rgba(140,149,159,0.7)", "width": 1, "dash": "dot"}
            traces.append(
                line(self.before, earlier[0], window, width, name=earlier[1], line=dotted)
            )
        solid = {"color": figures.BLUE, "width": 1.3}
        traces.append(line(self.after, column, window, width, name="at this step", line=solid))
        return [
            *traces,
            *self._marks(column, window, width),
            gap_marks(self.after, column, window, width),
            infinity_marks(self.after, column, window, width),
        ]

    def _earlier_column(self, column: int) -> tuple[int, str] | None:
        """The same column if the step touched it, or the only one that a new column is made of."""
        assert self.diff
        assert self.before
        names, position = self.before.frame.columns, int(self.diff.alignment.columns[column])
        label = "before" if self.pinned is None else "pinned run"
        if self.pinned is not None:
            if position < 0:
                return None
        elif position < 0:
            origins = origins_of(self.step, column) or []
            if len(origins) != 1 or origins[0][0] != self.before.step.name:
                return None
            position, label = (
                names.get_indexer_for([origins[0][1]])[0],
                f"from {text(origins[0][1], 30)}",
            )
        elif self.diff.alignment.rows is None and column not in self.diff.changed_columns:
            return None
        return (position, label) if self.before.frame.dtypes.iloc[position].kind in "iufb" else None

    def _marks(self, column: int, window: Window, width: int) -> list[Spec]:
        if self.diff is None or self.before is None:
            return []
        after, alignment = self.after, self.diff.alignment
        values = after.numbers(column)
        states = alignment.cell_states(self.before.frame, after.frame, column)
        # A row that the pinned run lacks, as on other dates, was not filled in.
        adds_rows = self.pinned is None and not alignment.spacings
        if adds_rows and alignment.rows is not None and alignment.columns[column] >= 0:
            states[alignment.rows < 0] = FILLED
        marks = []
        for state, (name, marker) in _MARKERS.items():
            rows = np.flatnonzero((states[after.order] == state) & np.isfinite(values))
            rows = rows[(after.instants[rows] >= window[0]) & (after.instants[rows] < window[1])]
            if state == CHANGED and len(rows) > width // 4:
                marks.append(self._changed_strip(rows, window, width))
            else:
                rows = rows[extremes(after.instants[rows], values[rows], window, width // 4)]
                marks.append(points(after, column, rows, name=name, marker=marker))
        return marks

    def _changed_strip(self, rows: Positions, window: Window, width: int) -> Spec:
        """Along the top of the plot, since a ring on so many points would hide the line."""
        times = self.after.instants[rows]
        places = pixel_of(times, window, width // 8)
        _, firsts, sizes = np.unique(places, return_index=True, return_counts=True)
        starts, ends = times[firsts], times[firsts + sizes - 1] + self.after.row_length
        said = [f"{size:,} changed" for size in sizes.tolist()]
        name, marker = _MARKERS[CHANGED]
        small = marker | {"size": 5}
        return above(stretch_marks(self.after, starts, ends, said, window, name=name, marker=small))
