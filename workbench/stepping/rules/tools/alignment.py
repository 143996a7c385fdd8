"""Lining an operand up with a result, by label or by position, as pandas and numpy do."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Deferred, Link, Rows, index_level
from workbench.engine.links.link import Role
from workbench.engine.tables.cells import Mask, Positions
from workbench.stepping.operation import Operand, Operation, UserFunction
from workbench.stepping.rules.tools.arguments import operands_in
from workbench.stepping.rules.tools.registry import NotCoveredError
from workbench.stepping.rules.tools.repetition import row_numbers
from workbench.stepping.rules.tools.verification import require

Columns = dict[int | None, Sequence[int]]


def is_labelled(value: Any) -> bool:
    return isinstance(value, pd.Series | pd.DataFrame)


def dimensions(value: Any) -> int:
    """Of the value as a table: 0 for whatever is one cell, 1 for a column, 2 for several."""
    if isinstance(value, list | pd.Index | pd.api.extensions.ExtensionArray):
        return 1
    if not isinstance(value, pd.DataFrame | pd.Series | np.ndarray):
        return 0
    if value.ndim > 2:
        raise NotCoveredError
    return value.ndim


def by_label(labels: pd.Index, wanted: pd.Index) -> Rows:
    """For each wanted label, the row that has it. Equal indexes pair up even where they repeat."""
    if labels.equals(wanted):
        return Rows.same(len(wanted))
    if labels.nlevels != wanted.nlevels or not labels.is_unique:
        raise NotCoveredError
    return Rows.take(row_numbers(labels).reindex(wanted, fill_value=-1))


def by_position(length: int, wanted: int) -> Rows:
    """As numpy broadcasts: row for row, or one row for all."""
    if length not in (1, wanted):
        raise NotCoveredError
    return Rows.same(wanted) if length == wanted else one_row(0, wanted)


def one_row(row: int, height: int) -> Rows:
    return Rows.take(np.broadcast_to(np.intp(row), height))


def taken(rows: Rows | None) -> Positions:
    """For rows that are known to read one row each."""
    assert rows is not None
    assert rows.taken is not None
    return rows.taken


def lined_up(
    operand: Operand,
    index: pd.Index,
    columns: pd.Index,
    *,
    across: bool = False,
    labels: bool = True,
    role: Role = "value",
) -> list[Link]:
    """From each cell of a table with these axes to the operand's cell that lies under it.

    `across` lays an operand of one dimension along the columns. Without `labels`, a Series or
    frame goes by position, as an array does.
    """
    given, ndim = operand.table, dimensions(operand.value)
    labelled = labels and is_labelled(operand.value)

    def along(own: pd.Index, wanted: pd.Index) -> Rows:
        return by_label(own, wanted) if labelled else by_position(len(own), len(wanted))

    if ndim == 1 and across:
        return [
            Link(operand.input, {column: (0,)}, one_row(row, len(index)), role)
            for column, row in enumerate(taken(along(given.index, columns)).tolist())
            if row >= 0
        ]
    read: Columns = dict.fromkeys(range(len(columns)), range(given.shape[1]))
    if ndim == 2:
        read = copies(taken(along(given.columns, columns)))
    return [Link(operand.input, read, along(given.index, index), role)]


def copies(earlier: Iterable[int]) -> Columns:
    """Output column `k` reads column `earlier[k]`, unless that is -1."""
    return {new: (int(old),) for new, old in enumerate(earlier) if old >= 0}


def only(rows: Rows, chosen: Mask) -> Rows:
    return rows if chosen.all() else rows.only(np.flatnonzero(chosen))


def whole(
    operand: Operand, columns: Iterable[int | None], height: int, role: Role = "value"
) -> Link:
    """Each cell of these output columns reads all of the operand."""
    length, width = operand.table.shape
    return Link(operand.input, dict.fromkeys(columns, range(width)), Rows.all(height, length), role)


def constant(columns: Iterable[int], height: int) -> Link:
    """These output columns or index levels are made from no cell."""
    return Link(0, dict.fromkeys(columns, ()), one_row(-1, height))


def levels(table: pd.DataFrame) -> list[int]:
    return [index_level(level) for level in range(table.index.nlevels)]


def renumbered(table: pd.DataFrame, chosen: Mask | None = None) -> Link:
    """The output's index is linked to nothing, in all rows or in the chosen."""
    link = constant(levels(table), len(table))
    return link if chosen is None else replace(link, rows=only(one_row(-1, len(table)), chosen))


def kept(
    operation: Operation, operand: Operand, columns: Columns, rows: Rows | None = None
) -> list[Link]:
    """The result's rows are the operand's. An array or an Index has no labels to carry."""
    after = operation.table
    if rows is None:
        require(len(operand.table) == len(after), "the number of rows")
    link = Link(operand.input, columns, rows or Rows.same(len(after)), carries=True)
    labelled = is_labelled(operand.value) and is_labelled(operation.result)
    return [link] if labelled else [link, renumbered(after)]


def labels_from(operation: Operation, sides: Iterable[tuple[Operand, Rows]]) -> list[Link]:
    """Where indexes were joined, each label is that of the first side that has the row."""
    after, found = operation.table, []
    lacking = np.ones(len(after), bool)
    for operand, rows in sides:
        if operand.table.index.nlevels == after.index.nlevels:
            own: Columns = {level: (level,) for level in levels(after)}
            given = lacking & (taken(rows) >= 0)
            found += [Link(operand.input, own, only(rows, given))] if given.any() else []
            lacking &= ~given
    return found + [renumbered(after, lacking)] * bool(lacking.any())


def given_as_is(argument: Any, columns: Iterable[int], height: int) -> Link:
    """For an argument that is no operand."""
    if operands_in(argument) or callable(argument) or isinstance(argument, UserFunction):
        raise NotCoveredError
    return constant(columns, height)


def with_settings(operation: Operation, links: Iterable[Link]) -> list[Link]:
    """Any operand that no link reads, as `n` in `head(n)`, is a condition of every row."""
    links = list(links)
    return links + settings_of(operation, links)


def settings_of(operation: Operation, links: Iterable[Link | Deferred]) -> list[Link]:
    """The links that `with_settings` adds."""
    read, height = {link.input for link in links if isinstance(link, Link)}, len(operation.table)
    unread = (operand for operand in operation.operands if operand.input not in read)
    return [whole(operand, [None], height, "condition") for operand in unread]
