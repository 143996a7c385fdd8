"""Rows that answer a question, such as those that a join repeated, for the grid to open.

The browser holds only a reference, a short list such as `["join", "merge", "repeated"]`, whose
first item names a function here and whose second is a step's path.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from workbench.engine.explain import explain_at, follow_at
from workbench.engine.links import INNER, Rows
from workbench.engine.links.paths import carried_from
from workbench.engine.tables.cells import Positions
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count, place

JOIN_COUNTS = {
    "left_only": "without a partner",
    "right_only": "without a partner",
    "repeated": "that are copies of a left row with several partners",
}


class RowSet(NamedTuple):
    step: StepRecord
    rows: Positions
    which: str
    """Ends the sentence "12 rows of orders"."""
    column: int = 0
    """The one whose lines in the file are shown."""

    @property
    def description(self) -> str:
        return f"{count(len(self.rows), 'row')} of {table_name(self.step)} {self.which}."


def row_set(trace: Trace, reference: Sequence[Any]) -> RowSet:
    kind, path, *rest = reference
    return _KINDS[kind](trace, trace[path], *rest)


def table_name(step: StepRecord) -> str:
    """In plain code, the variable that holds it: the code is too long for a sentence."""
    inner = step.report.inner_trace
    if step.kind == "loop" and inner and inner.result_step:
        return table_name(inner.result_step)
    return step.caption.variable or (step.name if step.code else step.label)


def sides_of(step: StepRecord) -> list[tuple[StepRecord, Rows]]:
    """The inputs whose rows its own are, where it puts several rows together; else none."""
    if any(link.input == INNER for link in step.links.carrying):
        carried = ((given, carried_from(step, given)) for given in step.reads[: len(step.inputs)])
        sides = [(given, found.rows) for given, found in carried if found]
    else:
        sides = [(step.linked(k.input), k.rows) for k in step.links.carrying if k.rows]
    return sides if sides[1:] or any(rows.gathers for _, rows in sides) else []


def _input(_: Trace, step: StepRecord, number: int) -> RowSet:
    given = step.inputs[number]
    return RowSet(given, np.arange(len(given.table)), "as the failed step was given them")


def _join(_: Trace, step: StepRecord, name: str) -> RowSet:
    assert step.join
    side, rows = step.join.rows[name]
    return RowSet(step if side is None else step.linked(side), rows, JOIN_COUNTS[name])


def _finding(_: Trace, step: StepRecord, number: int) -> RowSet:
    finding = step.reported_findings[number]
    if finding.step and step.report.inner_trace:
        step = step.report.inner_trace[finding.step]
    holder = step.shown_step if finding.input is None else step.linked(finding.input)
    assert finding.rows is not None
    return RowSet(holder, np.asarray(finding.rows), "that the finding is about")


def _behind(_: Trace, step: StepRecord, row: int, side: int) -> RowSet:
    given, rows = sides_of(step)[side]
    return RowSet(given, rows.behind(np.array([row])), f"behind {_row_of(step, row)}")


def _followed(trace: Trace, step: StepRecord, row: int, reached: str) -> RowSet:
    rows = follow_at(trace, step.path, row).positions[reached]
    return RowSet(trace[reached], np.array(rows), f"holding {_row_of(step, row)}")


def _hop(trace: Trace, step: StepRecord, column: int, row: int, number: int) -> RowSet:
    hop = explain_at(trace, step.path, column, row).hops[number]
    which = f"behind {step.columns[column]} at {_row_of(step, row)}"
    return RowSet(trace[hop.path], hop.rows, which, hop.position[0] if hop.position else 0)


def _condition(trace: Trace, step: StepRecord, column: int, row: int, number: int) -> RowSet:
    cells = explain_at(trace, step.path, column, row).condition_cells[number]
    which = f"whose {cells.name} helped to choose {step.columns[column]} at {_row_of(step, row)}"
    return RowSet(cells.step, cells.rows, which, cells.column)


def _row_of(step: StepRecord, row: int) -> str:
    return f"{place(step.table.index[row])} of {table_name(step)}"


_KINDS: dict[str, Callable[..., RowSet]] = {
    "input": _input,
    "join": _join,
    "finding": _finding,
    "behind": _behind,
    "followed": _followed,
    "hop": _hop,
    "condition": _condition,
}
