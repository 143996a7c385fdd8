"""Which columns each check examines, and which nothing does."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import pandas as pd

from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.plots import figures
from workbench.plots.families import MANY_COLUMNS, fold, unfolded
from workbench.plots.figures import NothingToPlotError, text

if TYPE_CHECKING:
    import plotly.graph_objects as go

SIGNS = {"error": "✕", "warning": "!", "passed": "✓", "unknown": "?", "described": "◦", "": ""}
WHOLE_TABLE = "(whole table)"


@dataclass(frozen=True)
class MatrixRow:
    label: str
    states: tuple[str, ...]
    """One of `SIGNS` for each check."""
    columns: int

    @property
    def verdict(self) -> str:
        if {"error", "warning", "passed"} & set(self.states):
            return ""
        return "perhaps unchecked" if "unknown" in self.states else "unchecked"


def checks(trace: Trace, *, rows: int = 40) -> "go.Figure":
    """A matrix of columns by checks. Past 20 columns, the unchecked come first."""
    steps, found = check_matrix(trace)
    found = found[:rows]
    if not found:
        raise NothingToPlotError("The trace has no columns.")
    cells = [
        (x, y, sign)
        for y, row in enumerate(found)
        for x, sign in enumerate([*(SIGNS[state] for state in row.states), row.verdict])
    ]
    x, y, signs = map(list, zip(*cells, strict=True))
    titles = [text(step.label) for step in steps]
    across = figures.row_axis([*titles, ""]) | {"side": "top", "range": [-0.5, len(steps) + 0.5]}
    down = figures.row_axis([text(row.label, 40) for row in found])
    table = {"type": "scatter", "mode": "text", "x": x, "y": y, "text": signs, "hoverinfo": "skip"}
    layout = figures.layout(22 * len(found) + 50, xaxis=across, yaxis=down)
    return figures.as_figure({"data": [table], "layout": layout})


def check_matrix(
    trace: Trace, choose: Callable[[pd.Index], Any] | None = None, of: StepRecord | None = None
) -> tuple[list[StepRecord], list[MatrixRow]]:
    """The checks that ran, and a row for each column. `choose` picks among the names.

    In a graph, where each step has columns of its own, it can be `of` one step's table.
    """
    among = [step for step in trace.steps if of is None or step.shown_step is of]
    steps = [step for step in among if step.verdict is not None]
    frames = [step for step in among if step.shape and step.kind != "check"][-1:]
    columns: list[Any] = [step.columns.tolist() for step in (*steps, *frames)]
    every = pd.Index(dict.fromkeys(str(name) for part in columns for name in part), dtype=object)
    names = list(every[choose(every)] if choose else every)
    by_check = [_states(step, part) for step, part in zip(steps, columns, strict=False)]
    states = [tuple(found.get(name, "") for found in by_check) for name in names]
    many = len(names) > MANY_COLUMNS
    rows = [
        MatrixRow(family.label, states[family.members[0]], len(family.members))
        for family in (fold(names, states) if many else unfolded(names))
    ]
    if many:
        rows.sort(
            key=lambda row: (
                not row.verdict,
                "error" not in row.states,
                "warning" not in row.states,
            )
        )
    whole = tuple(map(_state_of_table, steps))
    return steps, [MatrixRow(WHOLE_TABLE, whole, 0)] * any(whole) + rows


def _state_of_table(step: StepRecord) -> str:
    """For a check that names no column, such as one of the number of rows."""
    assert step.verdict is not None
    names_none = not (step.verdict.checked_columns or step.caption.picture)
    levels = {found.level for found in step.reported_findings if found.column is None}
    worst = next((level for level in ("error", "warning") if level in levels), "")
    return (worst if step.reported_findings else "passed") if names_none else ""


def _states(step: StepRecord, given: list[object]) -> dict[str, str]:
    assert step.verdict is not None
    examined = step.verdict.checked_columns
    # Statistics cannot fail, so they check nothing.
    fine = "described" if step.caption.picture == "distributions" else "passed"
    states = (
        dict.fromkeys(map(str, given), "unknown")
        if examined is None
        else dict.fromkeys(map(str, examined), fine)
    )
    for level in ("warning", "error"):
        faulted: list[object] = []
        for found in (each for each in step.reported_findings if each.level == level):
            # A key of several columns, or a rule over them, faults them together.
            together = found.column is None and not step.caption.picture and found.start is None
            faulted += (examined or ()) if together else [found.column] * (found.column is not None)
        states |= dict.fromkeys(map(str, faulted), level)
    return states
