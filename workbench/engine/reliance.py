"""How many cells of the result rest on some cells of a step.

The later steps run twice, with those cells far above and far below every real value, which
moves a minimum and a maximum as well as a mean.
"""

from collections.abc import Hashable, Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.attempt import attempt
from workbench.engine.cancel import CancelToken
from workbench.engine.cells import Positions
from workbench.engine.context import StepContext
from workbench.engine.diff import diff_frames
from workbench.engine.steps import TracedStep
from workbench.engine.trace import Trace

Cells = Mapping[Hashable, Positions]
_MOST_CELLS_RUN_APART = 20_000_000
"""Result cells times columns followed. Past this, a run for each column takes many seconds."""


class Reliance(NamedTuple):
    cells: int
    columns: tuple[Hashable, ...]
    """Those that were counted as one."""
    exact: bool


def count_reliance(trace: Trace, step: TracedStep, cells: Cells) -> dict[Hashable, Reliance]:
    later = _way_to_result(trace, step)
    if not cells or not later:
        return {column: Reliance(0, (column,), True) for column in cells}
    reached = {column: _reached(later, column) for column in cells}
    names = [name for reach in reached.values() for name in reach or ()]
    # Columns that never meet can share their runs.
    apart = None not in reached.values() and len(names) == len(set(names))
    size = int(np.prod(later[-1].shape or 0)) * len(cells)
    together = apart or size > _MOST_CELLS_RUN_APART
    found = {}
    for group in [tuple(cells)] if together else [(column,) for column in cells]:
        moved, exact = _moved(later, {column: cells[column] for column in group})
        for column in group:
            total = sum(moved.get(name, 0) for name in reached[column] or ())
            found[column] = (
                Reliance(total, (column,), exact)
                if apart
                else Reliance(sum(moved.values()), group, exact)
            )
    return found


def _way_to_result(trace: Trace, start: TracedStep) -> list[TracedStep]:
    """From `start` to the result, both included; empty if the result does not come from it."""
    if trace.plan.result is None or not trace[trace.plan.result].shape:
        return []
    needed, fed = {trace.plan.result}, {start.name}
    for step in reversed(trace.steps):
        needed.update(step.definition.inputs if step.name in needed else ())
    for step in trace.steps:
        if fed.intersection(step.definition.inputs):
            fed.add(step.name)
    return [step for step in trace.steps if step.name in needed and step.name in fed]


def _reached(steps: list[TracedStep], column: Hashable) -> set[Hashable] | None:
    """The result's columns that are made from this one, or `None` if a step does not say."""
    reached = {(steps[0].name, column)}
    for step in steps[1:]:
        if step.column_origins is None:
            return None
        reached |= {
            (step.name, name)
            for name, origins in step.column_origins.items()
            if origins is None or not reached.isdisjoint(origins)
        }
    return {name for at, name in reached if at == steps[-1].name}


def _moved(steps: list[TracedStep], cells: Cells) -> tuple[dict[Hashable, int], bool]:
    """By column: the result's cells that differ between the two runs."""
    frame = steps[0].frame
    assert frame is not None
    high, low = (_run(steps, _displaced(frame, cells, sign)) for sign in (1, -1))
    if high is None or low is None:
        return {}, False
    diff = diff_frames(low, high)
    moved = {
        name: sum(counts.get(name, 0) for counts in (diff.changed, diff.filled, diff.emptied))
        for name in high.columns
    }
    numeric = all(frame[column].dtype.kind in "iuf" for column in cells)
    return moved, numeric and all(map(_hides_nothing, steps[1:]))


def _hides_nothing(step: TracedStep) -> bool:
    """Code or a formula may give the same answer at both extremes, as a test for a band does."""
    computes = step.definition.user_code or step.definition.has_formulas
    return not computes and not any(getattr(s.frame, "attrs", None) for s in step.inputs)


def _displaced(frame: pd.DataFrame, cells: Cells, sign: int) -> pd.DataFrame:
    frame, random = frame.copy(deep=False), np.random.default_rng(0)
    for name, rows in cells.items():
        column = frame[name]
        if column.dtype.kind in "iuf":
            values = column.to_numpy(float, na_value=np.nan, copy=True)
            beyond = 1 + np.abs(values[np.isfinite(values)]).max(initial=0)
            # Unequal, so that a difference of two of them moves too.
            values[rows] = sign * beyond * random.uniform(2, 4, len(rows))
            frame[name] = values
        elif sign < 0:
            frame[name] = column.mask(np.isin(np.arange(len(column)), rows))
    return frame


def _run(steps: list[TracedStep], frame: pd.DataFrame) -> pd.DataFrame | None:
    snapshots = steps[0].snapshots
    values: dict[str, Any] = {steps[0].name: frame}
    for done, step in enumerate(steps[1:], start=2):
        inputs = [values[n] if n in values else snapshots.value(n) for n in step.definition.inputs]
        if not step.definition.user_code:
            inputs = [_unmarked(value) for value in inputs]
        quiet = StepContext(step.name, lambda event: None, CancelToken(), recording=True)
        outcome = attempt(snapshots.call(step.definition, inputs), quiet)
        if outcome.error:
            return None
        wanted = {name for later in steps[done:] for name in later.definition.inputs}
        values = {name: values[name] for name in wanted & values.keys()}
        values[step.name] = outcome.value
    result = values[steps[-1].name]
    return result if isinstance(result, pd.DataFrame) else None


def _unmarked(value: Any) -> Any:
    """A frame's `attrs` can ask a built-in step to fetch a wider range, which looking must not."""
    if isinstance(value, pd.DataFrame):
        value = value.copy(deep=False)
        value.attrs = {}
    return value
