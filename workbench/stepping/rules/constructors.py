"""Frames, Series, Indexes and arrays that are built from values that can be followed."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import pandas as pd

from workbench.engine.links import Link, Rows
from workbench.stepping.operation import Operand, Operation
from workbench.stepping.rules.columns import index_from
from workbench.stepping.rules.tools.alignment import (
    constant,
    dimensions,
    given_as_is,
    is_labelled,
    labels_from,
    lined_up,
    one_row,
    renumbered,
    with_settings,
)
from workbench.stepping.rules.tools.arguments import arguments, operands_in
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.verification import verified

_TABLES = ("pandas.DataFrame", "pandas.Series")
_ARRAYS = (
    "pandas.Index pandas.DatetimeIndex pandas.TimedeltaIndex pandas.PeriodIndex "
    "pandas.CategoricalIndex pandas.Categorical pandas.array numpy.array numpy.asarray"
)


@rule(*_TABLES, *_ARRAYS.split())
def constructed(operation: Operation) -> list[Link] | None:
    if not operation.operands:
        return None
    call, after = operation.call, operation.table
    given = arguments(operation) if call.name in _TABLES else {}
    data = call.args[0] if call.args else call.kwargs.get("data")
    links = list(_cells(data, operation))
    if call.name in _TABLES and "dtype" not in given:
        links = [verified(link, operation) for link in links]
    sides = [(operation.operands[link.input], link.rows) for link in links if link.carries]
    if (labels := given.get("index")) is not None:
        index = index_from(labels, after)
        if isinstance(labels, Operand) and not sides:
            index = [replace(link, carries=True) for link in index]
    elif is_labelled(operation.result):
        index = labels_from(operation, [(o, r) for o, r in sides if r and is_labelled(o.value)])
    else:
        index = [renumbered(after)]
    return with_settings(operation, links + index)


def _cells(data: Any, operation: Operation) -> Iterator[Link]:
    after = operation.table
    labels, is_frame = is_labelled(operation.result), dimensions(operation.result) == 2
    if isinstance(data, Operand):
        if dimensions(data.value) == 1 and after.shape[1] > data.table.shape[1]:
            raise NotCoveredError
        (link,) = lined_up(data, after.index, after.columns, labels=labels)
        yield replace(link, carries=dimensions(data.value) > 0)
        yield constant(set(range(after.shape[1])) - set(link.columns), len(after))
    elif not operands_in(data):
        yield given_as_is(data, range(after.shape[1]), len(after))
    elif isinstance(data, dict) and is_frame:
        for column, name in enumerate(after.columns):
            for link in column_from(data.get(name), after.index):
                yield replace(link, columns={column: link.columns[0]})
    elif is_frame:
        yield from _row_by_row(data, after, labels)
    else:
        items = [data.get(label) for label in after.index] if isinstance(data, dict) else data
        yield from column_from(list(items), after.index)


def column_from(value: Any, index: pd.Index, *, labels: bool = True) -> list[Link]:
    """To column 0, from an operand, a constant, or a list with an item for each row."""
    if isinstance(value, Operand):
        if value.table.shape[1] > 1 and dimensions(value.value) == 2:
            raise NotCoveredError
        (link,) = lined_up(value, index, value.table.columns[:1], labels=labels)
        return [replace(link, carries=dimensions(value.value) > 0)]
    if not operands_in(value):
        return [given_as_is(value, [0], len(index))]
    if isinstance(value, dict) or len(value) != len(index):
        raise NotCoveredError
    return [_one_cell(item, row, 0, len(index)) for row, item in enumerate(value)]


def _row_by_row(data: Any, after: pd.DataFrame, labels: bool) -> Iterator[Link]:
    if len(data) != len(after):
        raise NotCoveredError
    for row, items in enumerate(data):
        if isinstance(items, Operand):
            for link in lined_up(
                items, pd.RangeIndex(1), after.columns, across=True, labels=labels
            ):
                assert link.rows is not None
                yield replace(link, rows=link.rows.placed([row], len(after)))
            continue
        cells = [items.get(name) for name in after.columns] if isinstance(items, dict) else items
        if not isinstance(cells, list | tuple) or len(cells) != after.shape[1]:
            raise NotCoveredError
        yield from (_one_cell(item, row, at, len(after)) for at, item in enumerate(cells))


def _one_cell(item: Any, row: int, column: int, height: int) -> Link:
    if not isinstance(item, Operand):
        return replace(given_as_is(item, [column], 1), rows=one_row(-1, 1).placed([row], height))
    if dimensions(item.value):
        raise NotCoveredError
    return Link(item.input, {column: (0,)}, Rows.take([0]).placed([row], height))
