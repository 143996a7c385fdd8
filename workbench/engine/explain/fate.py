"""The walk from a row forward: where it ended up, or which step dropped it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.engine.explain import locating
from workbench.engine.explain.sentences import Cells, Fields, filled_in
from workbench.engine.links import INNER, Link, index_level
from workbench.engine.links.rows import distinct
from workbench.engine.tables.cells import Positions
from workbench.engine.wording import count, listed, place
from workbench.io.secrets import mask

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord
    from workbench.engine.trace.tree import Trace

_Reached = dict["StepRecord", Positions]


@dataclass(frozen=True, repr=False)
class Fate:
    """What became of one row."""

    rows: list[Any]
    """The labels of the result's rows that it reached."""
    dropped_at: str | None
    """The step that left it out, where it reached none."""
    reason: str
    """Why it was dropped, in its real values; or where it could not be followed."""
    exact: bool
    """False if any part of the row's way is inferred or not known."""
    positions: dict[str, list[int]] = field(default_factory=dict, compare=False)
    """Its rows at each step that still had it, by the step's path."""

    def __repr__(self) -> str:
        if self.dropped_at:
            said = f"Dropped at {self.dropped_at}" + (f": {self.reason}" if self.reason else "")
        elif self.rows:
            rows = listed(self.rows, 3, place)
            said = f"It reached {count(len(self.rows), 'row')} of the result: {rows}"
        else:
            said = f"It reached no row of the result: {self.reason}"
        return mask(said) + ("." if self.exact else " (not exact).")


def follow(trace: "Trace", step: str, row: Any) -> Fate:
    """Where the row with this label, at this step, ended up."""
    start = locating.step_with_table(trace, step)
    return follow_at(trace, step, locating.row_of(trace, start, row))


def follow_at(trace: "Trace", step: str, row_position: int) -> Fate:
    """The same by position, where labels may repeat."""
    start = locating.step_with_table(trace, step)
    locating.require_cell(start, None, row_position)
    steps = _between(trace, start)
    if not steps:
        return Fate([], None, f"the result is not made from {start.name}", True)
    fate = _walk(trace, steps, row_position, by_value=False)
    # A table that is only looked up, or summed into a number, carries none of its rows on.
    return (
        fate if fate.rows or fate.dropped_at else _walk(trace, steps, row_position, by_value=True)
    )


def _read_by(step: "StepRecord") -> list["StepRecord"]:
    inner = step.report.inner_trace
    return [*step.reads, *([inner.result_step] if inner and inner.result_step else [])]


def _between(trace: "Trace", start: "StepRecord") -> list["StepRecord"]:
    """The steps from `start` to the result; without one, to the last table that `start` feeds."""
    fed = {start: None}
    for step in trace.walk():
        if step.shape and step.kind != "check" and any(given in fed for given in _read_by(step)):
            fed[step] = None
    end = trace.result_step
    needed = {end if end and end.shape else next(reversed(fed))}
    for step in reversed(fed):
        needed.update(_read_by(step) if step in needed else ())
    return [step for step in fed if step in needed]


def _walk(trace: "Trace", steps: list["StepRecord"], row: int, *, by_value: bool) -> Fate:
    reached: _Reached = {steps[0]: np.array([row])}
    exact, lost = True, None
    dropped: tuple[StepRecord, Link] | None = None
    for step in steps[1:]:
        if not any(given in reached for given in _read_by(step)):
            continue
        links = step.links.carrying
        if by_value:
            links = [link for link in step.links if link.carries or link.role == "value"]
        links = [link for link in links if step.linked(link.input) in reached]
        known = [link for link in links if link.rows]
        found = [k.rows.ahead(reached[step.linked(k.input)]) for k in known if k.rows]
        exact &= all(link.exact and link.rows for link in links)
        if any(len(rows) for rows in found):
            reached[step] = distinct(np.concatenate(found))
        elif known:
            dropped = step, known[0]
        elif links or (step.links.inferred and not _nests(step)):
            lost = lost or step
    positions = {trace.path_of(step): rows.tolist() for step, rows in reached.items()}
    if steps[-1] in reached:
        labels = steps[-1].table.index[reached[steps[-1]]].tolist()
        return Fate(labels, None, "", exact and not lost, positions)
    if lost:
        reason = f"it cannot be followed through {trace.path_of(lost)}"
        return Fate([], None, reason, False, positions)
    if dropped is None:
        return Fate([], None, _why_unused(trace, steps, reached), exact, positions)
    step, link = dropped
    reason = mask(_reason(step, link, reached[step.linked(link.input)][:1]))
    return Fate([], trace.path_of(step), reason, exact, positions)


def _why_unused(trace: "Trace", steps: list["StepRecord"], reached: _Reached) -> str:
    for step in steps[1:]:
        for link in step.links:
            rows = reached.get(step.linked(link.input))
            if rows is not None and (link.rows is None or len(link.rows.ahead(rows))):
                return f"it only helps to choose, at {trace.path_of(step)}"
    return "no later step takes a value from it"


def _nests(step: "StepRecord") -> bool:
    return any(link.input == INNER for link in step.links.carrying)


def _reason(step: "StepRecord", link: Link, row: Positions) -> str:
    """The link's own words, or else what the row held in the columns that chose."""
    given = step.linked(link.input)
    conditions = step.links.of(None, role="condition")
    columns = (column for other in conditions for column in _chose(step, other, given))
    chose = [Cells(given, column, row) for column in dict.fromkeys(columns)]
    sides = (step.linked(k.input) for k in step.links.carrying if k.input != link.input)
    other = next(sides, given)
    known = {"input": given.label, "other": other.name if other.is_source else other.label}
    fields = Fields(Cells(given, index_level(), row), chose, chose, known)
    if link.dropped:
        return filled_in(link.dropped.text, link.dropped.facts, int(row[0]), fields, step.timezone)
    return filled_in("{values}", {}, 0, fields, None) if chose else ""


def _chose(step: "StepRecord", condition: Link, given: "StepRecord") -> list[int]:
    """Its columns of `given`, also by way of a mask that was made from it, row for row."""
    mask_step = step.linked(condition.input)
    if mask_step is given:
        return list(condition.columns[None])
    return [
        column
        for made in condition.columns[None]
        for link in mask_step.links.of(made, role="value")
        if link.rows and link.rows.is_same and mask_step.linked(link.input) is given
        for column in link.columns[made]
    ]
