"""A LambdaTransformer's functions in a trace: their statements, and a step for each entry."""

from collections.abc import Iterator, Mapping
from copy import copy
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench import stepping
from workbench.engine.expressions import Expression, ExpressionError
from workbench.engine.links import Deferred, Link, Rows, Sentence, positions_of
from workbench.engine.params.code.lambda_text import Code, as_function, is_function
from workbench.engine.plan.captions import Caption
from workbench.engine.snapshots import Snapshot
from workbench.engine.tables.cells import compare_arrays
from workbench.engine.tables.labels import match_rows
from workbench.engine.trace.step_record import OnDemand, StepRecord
from workbench.engine.trace.tree import inner_trace
from workbench.timeseries.transformers.lambdas.links import ExpressionLinks, left_alone
from workbench.timeseries.transformers.link_tools import Frames


def stepped_transform(transformer: Any, frame: pd.DataFrame, given: StepRecord) -> Any:
    """`transformer.transform(frame)`, where that calls its `func` or each of its `columns`.

    It runs on a copy, in which every attribute's functions are recorded. That serves
    epftoolbox2's class as well, wherever it keeps them.
    """
    steps, watched = _Steps(given, transformer.columns or {}), copy(transformer)
    for attribute, value in vars(transformer).items():
        if is_function(value):
            vars(watched)[attribute] = partial(steps.call_on_frame, value)
        elif isinstance(value, Mapping):
            vars(watched)[attribute] = {
                name: partial(steps.call_for_entry, name, code) if is_function(code) else code
                for name, code in value.items()
            }
    result = watched.transform(frame)
    if transformer.columns:
        steps.trace.result_step = steps.reach(result)
    return result


class _Steps:
    """The frame is seen only as each function gets it, so the entries' steps are added then."""

    def __init__(self, given: StepRecord, entries: Mapping[str, Any]) -> None:
        trace = inner_trace()
        assert trace is not None
        self.trace, self._latest, self._waiting = trace, given, dict(entries)
        self._returned: dict[str, StepRecord] = {}

    def call_on_frame(self, code: Code, frame: pd.DataFrame) -> Any:
        return stepping.call(as_function(code), frame, known=[(frame, self._latest)])

    def call_for_entry(self, name: str, code: Code, frame: pd.DataFrame) -> Any:
        known = [(frame, self.reach(frame, before=name))]
        value, record = stepping.call_for_column(as_function(code), frame, known)
        if record:
            self._returned[name] = record
        return value

    def reach(self, frame: pd.DataFrame, before: str | None = None) -> StepRecord:
        """The record of the frame, after those of the entries that it has gained."""
        names = list(self._waiting)
        names = names if before is None else names[: names.index(before)]
        for done, name in enumerate(names, start=1):
            then, later = self._latest.table, names[done:]
            table = frame.drop(columns=[each for each in later if each not in then])
            for each in later:
                if each in then:
                    table[each] = then[each]
            links = OnDemand(partial(_links, name, self._waiting.pop(name)))
            inputs = (self._latest, *filter(None, [self._returned.get(name)]))
            snapshot, title = self.trace.budget.add(Snapshot(table)), str(name)
            record = StepRecord(title, "transform", snapshot, inputs, links, Caption(title))
            self._latest = self.trace.append(record)
        return self._latest


def _links(name: str, code: Any, step: StepRecord) -> Iterator[Link | Deferred]:
    frames = Frames(step)
    yield left_alone(frames, {name: code})
    position = positions_of(frames.after)[name]
    if not is_function(code):
        yield Deferred([position], partial(_of_expression, frames, name, code, position))
    elif len(step.inputs) > 1:
        yield Deferred([position], partial(_of_returned, step, position))


def _of_expression(frames: Frames, name: str, text: str, position: int) -> list[Link]:
    """It is checked, since another package may read the same text in another way."""
    try:
        expression = Expression(text)
        ours = expression.evaluate(frames.before)
    except ExpressionError:
        return []
    if compare_arrays(ours.array, frames.after.iloc[:, position].array).any():
        return []
    return list(ExpressionLinks(frames, {name: expression}).of(position, name))


def _of_returned(step: StepRecord, position: int) -> list[Link]:
    """pandas lines a Series up by its labels, an array by position, and repeats a number."""
    given, made = step.inputs[1].table, step.table.iloc[:, position]
    by_label = match_rows(given.index, made.index)
    if by_label is None or (len(given) == len(made) and isinstance(given.index, pd.RangeIndex)):
        rows = np.arange(len(made))
    elif len(given) == 1 and isinstance(given.index, pd.RangeIndex):
        rows = np.zeros(len(made), np.intp)
    else:
        rows = by_label
    found = rows >= 0
    if (
        given.shape[1] != 1
        or compare_arrays(given.iloc[rows[found], 0].array, made.array[found]).any()
    ):
        return []
    says = Sentence(
        "what its function returned", "empty: its function returned no value for this row"
    )
    return [Link(1, {position: (0,)}, Rows.take(rows), says=says)]
