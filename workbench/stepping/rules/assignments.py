"""Setting columns or cells: `df[...] =`, `loc[...] =`, `assign` and `insert`."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows, Sentence
from workbench.engine.tables.cells import Positions
from workbench.stepping.operation import Operand, Operation
from workbench.stepping.rules.constructors import column_from
from workbench.stepping.rules.tools.alignment import (
    Columns,
    constant,
    copies,
    dimensions,
    is_labelled,
    kept,
    labels_from,
    lined_up,
    only,
    whole,
    with_settings,
)
from workbench.stepping.rules.tools.arguments import arguments, columns_named, operands_in
from workbench.stepping.rules.tools.indexers import ACCESSORS, Place, is_mask, mask_rows, place_of
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.verification import verified

SETTERS = tuple(f"{accessor}__setitem__" for accessor in ACCESSORS)
WHOLE_COLUMNS = ("assign", "insert", "isetitem", "__setattr__")

_NOT_SET = Sentence("empty: {code} did not set this cell")


@rule(*WHOLE_COLUMNS)
def whole_columns(operation: Operation) -> list[Link] | None:
    subject, after, name = operation.subject, operation.table, operation.call.name
    if subject is None or not isinstance(subject.value, pd.DataFrame):
        return None
    earlier = _grown(subject.table.shape[1], after.shape[1])
    if name == "assign":
        values = [(columns_named(after, [k]), v) for k, v in operation.call.kwargs.items()]
    elif name == "__setattr__":
        column, value = operation.call.args or ()
        if column not in after.columns or hasattr(pd.DataFrame, column):
            return None
        values = [(columns_named(after, [column]), value)]
    else:
        given = arguments(operation)
        values = [(np.atleast_1d(given["loc"]).tolist(), given["value"])]
        if name == "insert":
            earlier = np.insert(earlier[:-1], given["loc"], -1)
    links = []
    for columns, value in values:
        earlier[columns] = -1
        links += [
            replace(link, columns=dict.fromkeys(columns, link.columns[0]))
            for link in column_from(value, after.index)
        ]
    return _around(operation, subject, earlier, links)


@rule(*SETTERS)
def cells(operation: Operation) -> list[Link] | None:
    subject, after = operation.subject, operation.table
    if subject is None or not dimensions(subject.value) or isinstance(subject.value, list):
        return None
    place = place_of(operation, operation.result, after)
    earlier = _grown(subject.table.shape[1], after.shape[1])
    links = list(_written(operation, place))
    if place.rows is not None:
        links += _left_alone(operation, subject, place, earlier)
        links += _choosers(place, operation.result)
    earlier[place.columns] = -1
    return _around(operation, subject, earlier, links)


def _grown(before: int, after: int) -> Positions:
    """New rows and columns are added at the end."""
    found = np.arange(after)
    found[before:] = -1
    return found


def _own_rows(operation: Operation, subject: Operand) -> Rows:
    before, after = len(subject.table), len(operation.table)
    return Rows.same(after) if before == after else Rows.take(_grown(before, after))


def _around(
    operation: Operation, subject: Operand, earlier: Positions, written: list[Link]
) -> list[Link]:
    """Rows stay the subject's. Only a frame that had none takes those of what it is given."""
    rows = _own_rows(operation, subject)
    links = kept(operation, subject, copies(earlier), rows)
    first = (
        next((link for link in written if link.carries), None) if not len(subject.table) else None
    )
    written = [replace(link, carries=link is first) for link in written]
    if not rows.is_same and is_labelled(operation.result):
        sides = [(subject, rows)]
        if first and first.rows and is_labelled(operation.operands[first.input].value):
            sides.append((operation.operands[first.input], first.rows))
        links += labels_from(operation, sides)
    return with_settings(operation, links + written)


def _written(operation: Operation, place: Place) -> Iterator[Link]:
    after, value = operation.table, (operation.call.args or ())[1]
    accessor = operation.calls[0].name
    labels = is_labelled(operation.result) and accessor not in ("iloc", "iat")
    index, placed = after.index, Rows.same(len(after))
    if place.rows is not None:
        # Where a row is set twice, the last value stays.
        rows, last = np.unique(place.rows[::-1], return_index=True)
        if _spans(value, place, after, labels):
            placed = placed.only(rows)
        else:
            index = index[place.rows]
            placed = Rows.take(len(index) - 1 - last).placed(rows, len(after))
    sets_column = place.rows is None and place.one_column and accessor == "__setitem__"
    is_certain = sets_column and isinstance(operation.result, pd.DataFrame)
    for link in _block(value, index, after.columns[place.columns], place, labels, accessor):
        assert link.rows is not None
        read: Columns = {int(place.columns[at]): old for at, old in link.columns.items()}
        link = replace(link, columns=read, rows=placed.then(link.rows))
        yield link if is_certain else verified(link, operation)


def _spans(value: Any, place: Place, after: pd.DataFrame, labels: bool) -> bool:
    """Whether the value has a row for each row of the table, of which only some are taken."""
    if not isinstance(value, Operand) or place.one_row or not dimensions(value.value):
        return False
    if labels and is_labelled(value.value):
        return bool(value.table.index.equals(after.index))
    is_column = place.one_column and len(value.table) == len(after)
    return is_column and place.rows is not None and len(place.rows) != len(after)


def _block(
    value: Any, index: pd.Index, columns: pd.Index, place: Place, labels: bool, accessor: str
) -> Sequence[Link]:
    """Links from the cells that are set, as a table of their own."""
    every = range(len(columns))
    if not isinstance(value, Operand):
        if place.one_column or not operands_in(value):
            found = column_from(value, index)
            return [replace(link, columns=dict.fromkeys(every, link.columns[0])) for link in found]
        items = [value.get(name) for name in columns] if isinstance(value, dict) else value
        if len(items) != len(columns):
            raise NotCoveredError
        return [
            replace(link, columns={at: link.columns[0]}, carries=False)
            for at, item in enumerate(items)
            for link in column_from(item, index, labels=False)
        ]
    ndim = dimensions(value.value)
    if ndim == 2 and accessor == "__setitem__" and place.rows is None:
        # `df[["a", "b"]] = other` goes by the other's labels for rows, and by position for columns.
        if value.table.shape[1] != len(columns):
            raise NotCoveredError
        columns = value.table.columns
    down = place.one_column or (is_labelled(value.value) and labels and not place.one_row)
    found = lined_up(value, index, columns, across=not down, labels=labels)
    unset = set(every).difference(*(link.columns for link in found))
    found[:1] = [replace(link, carries=ndim > 0 and (down or ndim == 2)) for link in found[:1]]
    return found + [replace(constant(unset, len(index)), says=_NOT_SET)] * bool(unset)


def _left_alone(
    operation: Operation, subject: Operand, place: Place, earlier: Positions
) -> Iterator[Link]:
    others = np.ones(len(operation.table), bool)
    others[place.rows] = False
    rows, columns = only(_own_rows(operation, subject), others), place.columns.tolist()
    if old := {column: (column,) for column in columns if earlier[column] >= 0}:
        yield Link(0, old, rows)
    if new := [column for column in columns if earlier[column] < 0]:
        yield Link(0, dict.fromkeys(new, ()), rows, says=_NOT_SET)


def _choosers(place: Place, result: Any) -> list[Link]:
    """A mask or a list of rows decides for the cells that it leaves alone, too."""
    key, columns = place.row_key, place.columns.tolist()
    if isinstance(key, Operand) and is_mask(key.value):
        read: Columns = dict.fromkeys(columns, (0,))
        return [Link(key.input, read, mask_rows(key, result), "condition")]
    return [whole(operand, columns, len(result), "condition") for operand in operands_in(key)]
