"""Operations that take each cell from one of several sides, such as `where` and `fillna`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Deferred, Link, Rows, Sentence
from workbench.engine.links.paths import column_values
from workbench.engine.tables.cells import Mask
from workbench.stepping.operation import Operand, Operation
from workbench.stepping.rules.constructors import column_from
from workbench.stepping.rules.tools.alignment import (
    by_label,
    dimensions,
    given_as_is,
    is_labelled,
    kept,
    labels_from,
    lined_up,
    only,
    renumbered,
    taken,
)
from workbench.stepping.rules.tools.arguments import arguments, is_across, plain
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.repetition import changed_call, repeat
from workbench.stepping.rules.tools.verification import verified

_FILLED = Sentence("was empty, so taken from {column} at {row}", "empty, and {code} left it so")
_FILLED_IN = Sentence("was empty, so set by {code}", "empty, and {code} left it so")


class _Side:
    """An argument as it lies under the result, with a link for each column."""

    def __init__(self, argument: Any, operation: Operation, *, across: bool = False) -> None:
        after, labels = operation.table, is_labelled(operation.result)
        if isinstance(argument, Operand):
            across &= dimensions(operation.result) == 2
            links = lined_up(argument, after.index, after.columns, across=across, labels=labels)
        elif isinstance(argument, dict) and dimensions(operation.result) == 2:
            links = [
                replace(link, columns={column: link.columns[0]}, carries=False)
                for column, name in enumerate(after.columns)
                if name in argument
                for link in column_from(argument[name], after.index)
            ]
        else:
            links = [given_as_is(argument, range(after.shape[1]), len(after))]
        self._links = {column: link for link in links for column in link.columns}
        self._operation = operation

    def link(self, column: int, chosen: Mask | None = None, **changes: Any) -> list[Link]:
        """For the chosen rows of one column, if this side has the column."""
        link = self._links.get(column)
        if link is None or link.rows is None or (chosen is not None and not chosen.any()):
            return []
        rows = link.rows if chosen is None else only(link.rows, chosen)
        return [replace(link, columns={column: link.columns[column]}, rows=rows, **changes)]

    def reads(self, column: int) -> bool:
        return column in self._links and bool(self._links[column].columns[column])

    def copied(self, column: int, chosen: Mask, **changes: Any) -> list[Link]:
        links = self.link(column, chosen, **changes)
        # Beside a text, numpy spells numbers out.
        is_spelt = isinstance(made := self._operation.result, np.ndarray) and made.dtype.kind == "U"
        return links if is_spelt else [verified(link, self._operation) for link in links]

    def present(self, column: int) -> Mask:
        """The rows in which it has a cell that is not empty."""
        if not self.reads(column):
            return np.zeros(len(self._operation.table), bool)
        link = self._links[column]
        cells = column_values(self._operation.operands[link.input].table, link.columns[column][0])
        return np.append(~np.asarray(pd.isna(cells)), False)[taken(link.rows)]


def _by_column(operation: Operation, links: Callable[[int], Any]) -> list[Link | Deferred]:
    """In a frame, each column's share of the work waits until it is asked about."""
    width = operation.table.shape[1]
    if width == 1:
        return list(links(0))
    return [Deferred([column], partial(links, column)) for column in range(width)]


def _picked(
    sides: Sequence[_Side], conditions: Sequence[_Side], picks: Any, column: int
) -> Iterator[Link]:
    for number, side in enumerate(sides):
        chosen = picks[:, column] == number
        yield from side.copied(column, chosen) or _nothing(column, chosen)
    for number, condition in enumerate(conditions):
        if condition.reads(column):
            # `select` stops at the first condition that holds.
            yield from condition.link(column, picks[:, column] >= number, role="condition")


def _is_askew(condition: Any, after: pd.DataFrame) -> bool:
    return is_labelled(plain(condition)) and not condition.table.index.equals(after.index)


def _nothing(column: int, chosen: Mask) -> list[Link]:
    return [Link(0, {column: ()}, only(Rows.same(len(chosen)), chosen))] * bool(chosen.any())


@rule("where", "mask", "__getitem__", "__setitem__")
def where(operation: Operation) -> list[Link | Deferred] | None:
    """Also `df[df > 0]` and `df[df < 0] = 0`."""
    subject, after, name = operation.subject, operation.table, operation.call.name
    if subject is None or not is_labelled(subject.value):
        return None
    if name in ("where", "mask"):
        given = arguments(operation)
        condition, other = given["cond"], given.get("other")
    else:
        given, (condition, other, *_) = {}, (*(operation.call.args or ()), None)
        if dimensions(plain(condition)) != 2:
            return None
    if given.get("level") is not None or after.shape != subject.table.shape:
        return None
    if given.get("inplace") and _is_askew(condition, after):
        return None
    sides = [_Side(subject, operation), _Side(other, operation, across=is_across(given))]
    decides = _Side(condition, operation)
    zeros = pd.DataFrame(np.zeros(after.shape, np.int8), after.index, after.columns)
    zeros = zeros if dimensions(subject.value) == 2 else zeros.iloc[:, 0]
    if name == "__setitem__":
        zeros[plain(condition)] = 1
    elif name == "__getitem__":
        zeros = zeros.where(plain(condition), 1)
    else:
        zeros = repeat(operation, {subject: zeros}, [changed_call(operation, other=1)])
    picks = np.asarray(zeros).reshape(after.shape)
    cells = _by_column(operation, partial(_picked, sides, [decides], picks))
    return [*kept(operation, subject, {}), *cells]


@rule("numpy.where", "numpy.select", "case_when")
def select(operation: Operation) -> list[Link | Deferred] | None:
    after, call = operation.table, operation.call
    if call.name == "numpy.select":
        given = arguments(operation)
        conditions, choices = given["condlist"], given["choicelist"]
        if not all(isinstance(items, list | tuple) for items in (conditions, choices)):
            return None
        choices = [*choices, given.get("default")]
    elif call.name == "case_when":
        conditions, choices = zip(*arguments(operation)["caselist"], strict=True)
        choices = [*choices, operation.subject]
        if any(_is_askew(condition, after) for condition in conditions):
            return None
    elif len(call.args or ()) == 3 and call.args:
        conditions, choices = call.args[:1], call.args[1:]
    else:
        return None
    if not operation.operands or not dimensions(operation.result):
        return None
    sides, deciding = (
        [_Side(argument, operation, across=True) for argument in found]
        for found in (choices, conditions)
    )
    holds = [np.asarray(plain(condition), bool) for condition in conditions]
    picks = np.select(holds, range(len(holds)), len(holds))
    picks = np.broadcast_to(picks, np.shape(operation.result)).reshape(after.shape)
    cells = _by_column(operation, partial(_picked, sides, deciding, picks))
    alike = (o for o in operation.operands if np.shape(o.value) == np.shape(operation.result))
    first = next(alike, None)
    return [*(kept(operation, first, {}) if first else [renumbered(after)]), *cells]


def _first_present(
    operation: Operation, first: _Side, second: _Side, fills: bool, column: int
) -> Iterator[Link]:
    own = first.present(column)
    empty = np.asarray(pd.isna(column_values(operation.table, column)))
    says = (_FILLED if second.reads(column) else _FILLED_IN) if fills else None
    yield from first.copied(column, own | empty)
    yield from first.link(column, ~own & ~empty, role="condition")
    yield from second.copied(column, ~own & ~empty, says=says)
    if second.reads(column):
        yield from second.link(column, empty)
        yield from second.link(column, own & fills, role="possible")


@rule("fillna", "combine_first", "update")
def fill(operation: Operation) -> list[Link | Deferred] | None:
    subject, after, name = operation.subject, operation.table, operation.call.name
    if subject is None or not dimensions(subject.value) or isinstance(subject.value, list):
        return None
    given = arguments(operation)
    other: Any = given.get("value", given.get("other"))
    if given.get("filter_func") or given.get("limit") is not None:
        raise NotCoveredError
    if name == "update" and not isinstance(other, Operand):
        raise NotCoveredError
    if name == "update" and dimensions(other.value) < dimensions(subject.value):
        other = {other.value.name: other}
    sides = [_Side(subject, operation), _Side(other, operation, across=not is_across(given))]
    fills = name != "update" or not given.get("overwrite", True)
    first, second = sides if fills else reversed(sides)
    cells = _by_column(operation, partial(_first_present, operation, first, second, fills))
    if name != "combine_first":
        return [*kept(operation, subject, {}), *cells]
    both = [(side, by_label(side.table.index, after.index)) for side in (subject, other)]
    carrying = [Link(side.input, {}, rows, carries=True) for side, rows in both]
    return [*carrying, *labels_from(operation, both), *cells]
