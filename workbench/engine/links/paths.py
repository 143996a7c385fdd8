"""Links over several steps: through those inside one step, or back from a result."""

from collections.abc import Callable, Container, Hashable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.links.link import Link, index_level
from workbench.engine.links.rows import Rows
from workbench.engine.tables.cells import Positions

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord

Copies = dict[Link, dict[int, int]]


class Carried(NamedTuple):
    rows: Rows
    exact: bool


def lies_within(record: "StepRecord", step: "StepRecord") -> bool:
    """Whether it is the step itself, or at any depth inside it."""
    around: StepRecord | None = record
    while around is not None and around is not step:
        around = around.parent
    return around is step


def outermost(record: "StepRecord", seen_from: "StepRecord") -> "StepRecord":
    """The step that stands for a record among those around `seen_from`: itself, or one it is in."""
    while record.parent is not None and not (
        seen_from.parent and lies_within(seen_from.parent, record.parent)
    ):
        record = record.parent
    return record


def steps_behind(result: "StepRecord") -> list["StepRecord"]:
    """The steps that a table is made from, and then its own. Each comes after those it reads."""
    ordered: dict[StepRecord, None] = {}
    pending = [result]
    while pending:
        step = pending[-1]
        if waiting := [given for given in step.reads if given not in ordered]:
            pending += reversed(waiting)
        else:
            ordered[pending.pop()] = None
    return list(ordered)


def passed_on(step: "StepRecord") -> Copies:
    """By carrying link, the columns that are only copied: most of a wide table, at most steps."""
    found = {}
    for link in () if step.is_source else step.links.carrying:
        if link.exact and link.rows and link.role == "value":
            others = {at for k in step.links.stated if k is not link for at in k.columns}
            found[link] = {
                new: old[0]
                for new, old in link.columns.items()
                if new not in others and len(old) == 1 and new is not None
            }
    return found


def columns_needed(
    result: "StepRecord", copied: "Callable[[StepRecord], Copies]" = passed_on
) -> dict["StepRecord", set[int]]:
    """For each of `steps_behind`: the columns that can bear on the result, in any role."""
    needed: dict[StepRecord, set[int]] = {step: set() for step in steps_behind(result)}
    needed[result].update(range(len(result.columns)))
    for step, columns in reversed(needed.items()):
        others, is_unknown = set(columns), False
        for link, copies in copied(step).items():
            needed[step.linked(link.input)].update(map(copies.__getitem__, others & copies.keys()))
            others -= copies.keys()
        for column in () if step.is_source else (None, *others):
            links = step.links.of(column)
            for link in links:
                needed[step.linked(link.input)].update(link.columns[column])
            is_unknown |= column is not None and not (links and all(k.exact for k in links))
        for given in step.reads if is_unknown else ():
            needed[given].update(range(len(given.columns)))
    return needed


def is_renumbered(step: "StepRecord") -> bool:
    """Whether the step gave its rows new numbers as their labels."""
    links = step.links.of(index_level())
    is_new = bool(links) and not any(link.columns[index_level()] for link in links)
    return is_new and isinstance(step.table.index, pd.RangeIndex)


def column_name(table: pd.DataFrame, column: int) -> Hashable:
    """The name at a link's column position, which may be a level of the index."""
    return table.columns[column] if column >= 0 else table.index.names[-1 - column] or "index"


def column_values(table: pd.DataFrame, column: int, rows: Positions | None = None) -> Any:
    if column < 0:
        values = table.index.get_level_values(-1 - column).array
    else:
        values = table._get_column_array(column)  # `iloc` makes a Series, at ten times the cost.
    values = values if rows is None else values[rows]
    return pd.arrays.NumpyExtensionArray(values) if isinstance(values, np.ndarray) else values


def carried_from(
    step: "StepRecord", earlier: "StepRecord", through: Container["StepRecord"] = ()
) -> Carried | None:
    """The rows of `earlier` that the step's are, by the first way found.

    `earlier` is one of its inputs, unless the way may go `through` other steps.
    """
    seen = set()
    pending = [(step, Carried(Rows.same(len(step.table)), True))]
    while pending:
        record, (rows, exact) = pending.pop()
        if record is earlier:
            return Carried(rows, exact)
        if record in seen or not (lies_within(record, step) or record in through):
            continue
        seen.add(record)
        pending += [
            (record.linked(link.input), Carried(rows.then(link.rows), exact and link.exact))
            for link in reversed(record.links.carrying)
            if link.rows is not None
        ]
    return None


def cells_behind(
    step: "StepRecord", column: int, around: "StepRecord | None" = None
) -> Iterator[tuple["StepRecord", int] | None]:
    """The columns outside the step, or the one `around` it, that make one of its own.

    `None` stands for a way that is unknown.
    """
    pending, seen = [(step, column)], set()
    while pending:
        record, position = pending.pop()
        if not lies_within(record, around or step):
            yield record, position
            continue
        links = [k for k in record.links.of(position) if k.role != "possible" and not k.fault]
        known = any(link.role == "value" for link in links) and not record.links.inferred
        if not known and position >= 0 and not record.is_source:
            yield None
        for link in links:
            found = [(record.linked(link.input), origin) for origin in link.columns[position]]
            pending += [origin for origin in reversed(found) if origin not in seen]
            seen.update(found)


def origins_of(step: "StepRecord", column: int) -> list[tuple[str, Hashable]] | None:
    """The (step, column) pairs behind one column; `None` where the step does not say."""
    if step.links.inferred or None in (found := list(cells_behind(step, column))):
        return None
    return [(given.path, given.columns[at]) for given, at in filter(None, found) if at >= 0]


def columns_behind(step: "StepRecord") -> dict[Hashable, list[tuple[str, Hashable]] | None] | None:
    if not step.inputs or not step.shape or step.kind == "check" or step.links.inferred:
        return None
    return {name: origins_of(step, position) for position, name in enumerate(step.columns)}
