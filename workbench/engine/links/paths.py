"""A step's links as far back as its own inputs, through whatever steps lie inside it."""

from collections.abc import Hashable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import pandas as pd

from workbench.engine.links.rows import Rows

if TYPE_CHECKING:
    from workbench.engine.step_record import StepRecord


class Carried(NamedTuple):
    rows: Rows
    exact: bool


def lies_within(record: "StepRecord", step: "StepRecord") -> bool:
    """Whether it is the step itself, or at any depth inside it."""
    around: StepRecord | None = record
    while around is not None and around is not step:
        around = around.parent
    return around is step


def column_name(table: pd.DataFrame, column: int) -> Hashable:
    """The name at a link's column position, which may be a level of the index."""
    return table.columns[column] if column >= 0 else table.index.names[-1 - column] or "index"


def column_values(table: pd.DataFrame, column: int) -> Any:
    return (
        table.iloc[:, column] if column >= 0 else table.index.get_level_values(-1 - column)
    ).array


def carried_from(step: "StepRecord", earlier: "StepRecord") -> Carried | None:
    """The rows of `earlier`, one of its inputs, that the step's are; by the first way found."""
    seen = set()
    pending = [(step, Carried(Rows.same(len(step.table)), True))]
    while pending:
        record, (rows, exact) = pending.pop()
        if record is earlier:
            return Carried(rows, exact)
        if record in seen or not lies_within(record, step):
            continue
        seen.add(record)
        pending += [
            (record.linked(link.input), Carried(rows.then(link.rows), exact and link.exact))
            for link in reversed(record.links.carrying)
            if link.rows is not None
        ]
    return None


def cells_behind(step: "StepRecord", column: int) -> Iterator[tuple["StepRecord", int] | None]:
    """The columns outside the step that make one of its own, and `None` where a way is unknown."""
    pending, seen = [(step, column)], set()
    while pending:
        record, position = pending.pop()
        if not lies_within(record, step):
            yield record, position
            continue
        links = [link for link in record.links.of(position) if link.role == "value"]
        if not links and position >= 0 and (record.inputs or record.report.inner_trace):
            yield None
        for link in links:
            found = [(record.linked(link.input), origin) for origin in link.columns[position]]
            pending += [origin for origin in reversed(found) if origin not in seen]
            seen.update(found)


def columns_behind(step: "StepRecord") -> dict[Hashable, list[tuple[str, Hashable]] | None] | None:
    if not step.inputs or not step.shape or step.kind == "check" or step.links.inferred:
        return None
    origins: dict[Hashable, list[tuple[str, Hashable]] | None] = {}
    for position, name in enumerate(step.columns):
        found = list(cells_behind(step, position))
        known = [(given.name, given.columns[at]) for given, at in filter(None, found) if at >= 0]
        origins[name] = None if None in found else known
    return origins
