"""Which group each row is in, and which cells put it there."""

import copy
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows, Sentence, index_level
from workbench.engine.links.link import Role
from workbench.engine.links.paths import column_name, column_values
from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.cells import Mask, Positions
from workbench.engine.wording import count
from workbench.stepping.operation import Call, Operand, Operation
from workbench.stepping.rules.tools.alignment import (
    by_label,
    dimensions,
    is_labelled,
    levels,
    taken,
)
from workbench.stepping.rules.tools.arguments import arguments, columns_named, listed, named, plain
from workbench.stepping.rules.tools.registry import NotCoveredError
from workbench.stepping.rules.tools.repetition import ROW, numbered, repeat, row_numbers
from workbench.stepping.rules.tools.verification import require

EMPTY_KEY = Sentence("{hole}, and a row with an empty key is in no group")


@dataclass(frozen=True, eq=False)
class Key:
    """A column or index level of an operand, whose cells sort the subject's rows."""

    operand: Operand
    column: int
    rows: Rows
    """From the subject's rows to the operand's."""

    @cached_property
    def cells(self) -> Any:
        found = column_values(self.operand.table, self.column)
        return found if self.rows.is_same else _padded(found, taken(self.rows))

    @property
    def name(self) -> str:
        return str(column_name(self.operand.table, self.column))

    def link(self, columns: Iterable[int | None], rows: Rows, role: Role = "value") -> Link:
        """These output columns read the key in these rows of the subject."""
        read = dict.fromkeys(columns, (self.column,))
        return Link(self.operand.input, read, rows.then(self.rows), role)


@dataclass(frozen=True, eq=False)
class _Listed(Key):
    """A list with an item for each row, which the code made from no table."""

    items: list[Any]

    @cached_property
    def cells(self) -> Any:
        return pd.Series(self.items).array

    @property
    def name(self) -> str:
        return "key"

    def link(self, columns: Iterable[int | None], rows: Rows, role: Role = "value") -> Link:
        return Link(self.operand.input, dict.fromkeys(columns, ()), rows, role)


def _is_listed(by: Any, table: pd.DataFrame) -> bool:
    """pandas takes a list that is as long as the table for one key, unless it is all names."""
    if not (isinstance(by, list) and by and len(by) == len(table)):
        return False
    names = (*table.columns, *table.index.names)
    return all(map(pd.api.types.is_scalar, by)) and not all(item in names for item in by)


def _padded(cells: Any, rows: Positions) -> Any:
    return pd.Series(cells, copy=False).reindex(rows).array


def own_key(subject: Operand, column: int) -> Key:
    return Key(subject, column, Rows.same(len(subject.table)))


def keys_of(subject: Operand, by: Any, level: Any = None) -> list[Key]:
    """From `by` and `level`, as `groupby` takes them."""
    if level is not None:
        several = list(level) if isinstance(level, list | tuple) else [level]
        return [own_key(subject, level_named(subject.table, each)) for each in several]
    is_several = isinstance(by, list) and not _is_listed(by, subject.table)
    return [_key(subject, each) for each in (by if is_several else [by])]


def level_named(table: pd.DataFrame, level: Any) -> int:
    names = list(table.index.names)
    return index_level(names.index(level) if level in names else level % len(names))


def _key(subject: Operand, by: Any) -> Key:
    table = subject.table
    if isinstance(by, Operand) and by.table.shape[1] == 1 == dimensions(by.value):
        if is_labelled(by.value):
            return Key(by, 0, by_label(by.table.index, table.index))
        if len(by.table) == len(table) and not _lists_names(by, table):
            return Key(by, 0, Rows.same(len(table)))
    if isinstance(by, pd.Grouper):
        if by.key is None:
            return own_key(subject, level_named(table, by.level or 0))
        by = by.key
    if _is_listed(by, table):
        return _Listed(subject, index_level(), Rows.same(len(table)), by)
    if (isinstance(by, dict) or by is len) and table.index.nlevels == 1:
        return own_key(subject, index_level())
    if isinstance(by, list | Operand):
        raise NotCoveredError
    found = columns_named(table if dimensions(subject.value) == 2 else table.iloc[:, :0], by)
    if len(found) != 1:
        raise NotCoveredError
    return own_key(subject, found[0])


def _lists_names(by: Operand, table: pd.DataFrame) -> bool:
    return isinstance(by.value, list) and all(name in table.columns for name in by.value)


@dataclass(frozen=True, eq=False)
class Groups:
    labels: pd.Index
    members: Rows
    """From each group to the subject's rows, in the order in which pandas went through them."""
    codes: Positions
    """Each row's group, or -1."""
    reordered: bool = False
    """pandas sorted the rows by their times first."""


def _groups(labels: pd.Index, codes: Positions, order: Positions | None) -> Groups:
    """`codes` are those of the rows in this `order`."""
    members = Rows.groups(codes, len(labels))
    if order is None or np.array_equal(order, np.arange(len(codes))):
        return Groups(labels, members, codes)
    assert members.order is not None
    by_row = np.empty_like(codes)
    by_row[order] = codes
    sorted_members = Rows(members.height, order[members.order], members.starts, members.stops)
    return Groups(labels, sorted_members, by_row, reordered=True)


def groups_by(operation: Operation, options: Mapping[str, Any]) -> Groups:
    """As `groupby` with these arguments makes them of the subject."""
    subject, by = operation.operands[0], options.get("by")
    given = {**options, "as_index": True}
    sorts = any(isinstance(key, pd.Grouper) for key in (by if isinstance(by, list) else [by]))
    if sorts:
        # A Grouper remembers the last table that it sorted.
        given["by"] = list(map(_fresh, by)) if isinstance(by, list) else _fresh(by)
    instead = {subject: with_row_numbers(subject)} if sorts else None
    as_method = replace(operation, subject=subject, function=None)
    grouped = repeat(as_method, instead, [Call("groupby", (), given)])
    sizes, codes = grouped.size(), grouped.ngroup().fillna(-1).to_numpy(np.intp)
    if not np.array_equal(_sizes(codes, len(sizes)), sizes):
        # `ngroup` skips the categories that no row has.
        codes = np.append(np.flatnonzero(sizes), -1)[codes]
        require(np.array_equal(_sizes(codes, len(sizes)), sizes), "the sizes of the groups")
    return _groups(sizes.index, codes, _numbers(grouped.obj) if sorts else None)


def _fresh(key: Any) -> Any:
    return copy.copy(key) if isinstance(key, pd.Grouper) else key


def _sizes(codes: Positions, groups: int) -> Positions:
    return np.bincount(codes + 1, minlength=groups + 1)[1:]


def with_row_numbers(subject: Operand) -> pd.DataFrame | pd.Series:
    table = subject.table
    return numbered(table) if dimensions(subject.value) == 2 else row_numbers(table.index)


def _numbers(table: pd.DataFrame | pd.Series) -> Positions:
    return np.asarray(table if table.ndim == 1 else table.iloc[:, -1], np.intp)


class Chain:
    """The parts of `df.groupby("k")["v"].rolling(3).mean()`, any of which may be missing."""

    def __init__(self, operation: Operation) -> None:
        subject = operation.subject
        if subject is None or not is_labelled(subject.value) or operation.part is not None:
            raise NotCoveredError
        self.operation, self.subject, self.before = operation, subject, subject.table
        self.grouped = operation.calls[0].name == "groupby"
        self.options = arguments(operation) if self.grouped else {}
        self.columns = list(range(self.before.shape[1]))
        """The positions of the columns that are selected."""
        self.is_series, self.selects = dimensions(subject.value) == 1, False
        self.calls: list[Call] = []
        """Those after `groupby`, but for selections."""
        for call in operation.calls[self.grouped :]:
            is_nth = "nth" in (each.name for each in (call, *self.calls))
            if is_nth or (call.args is not None and call.name != "__getitem__"):
                self.calls.append(call)
            else:
                self._select(call.args[0] if call.args else call.name)
        if not self.calls:
            raise NotCoveredError

    def _select(self, names: Any) -> None:
        self.columns, self.selects = columns_named(self.before, listed(names)), True
        self.is_series = len(self.columns) == 1 and pd.api.types.is_hashable(plain(names))
        if min(self.columns, default=0) < 0:
            raise NotCoveredError

    @cached_property
    def keys(self) -> list[Key]:
        by, level = self.options.get("by"), self.options.get("level")
        return keys_of(self.subject, by, level) if self.grouped else []

    @cached_property
    def groups(self) -> Groups:
        """Without a `groupby`, all rows are one group."""
        if self.grouped:
            return groups_by(self.operation, self.options)
        height = len(self.before)
        members = Rows.windows([0], [height], np.arange(height))
        return Groups(pd.RangeIndex(1), members, np.zeros(height, np.intp))

    @property
    def values(self) -> list[int]:
        """The columns that are worked on: those selected, or else all but the keys."""
        keys = {key.column for key in self.keys if key.operand is self.subject}
        return [at for at in self.columns if self.selects or at not in keys]

    def given(self, call: Call) -> dict[str, Any]:
        """The arguments of the first of `calls` by name. A group's differ a little."""
        owner: Any = pd.Series if self.is_series else pd.DataFrame
        if self.grouped and call.name not in ("rolling", "expanding", "ewm", "resample"):
            kinds = pd.api.typing
            owner = kinds.SeriesGroupBy if self.is_series else kinds.DataFrameGroupBy
        return named(call, getattr(owner, call.name), method=True)

    def conditions(self, columns: Sequence[int | None], *rows: Rows) -> list[Link]:
        return [key.link(columns, each, "condition") for key in self.keys for each in rows]

    def outside_groups(self, columns: Sequence[int | None]) -> list[Link]:
        """Why these columns are empty in a row that is in no group. State it before the others."""
        if not self.grouped or not len(lost := np.flatnonzero(self.groups.codes < 0)):
            return []
        nothing = Rows.take(np.full(len(lost), -1)).placed(lost, len(self.before))
        says = Sentence("empty: a row with an empty key is in no group")
        return [Link(0, dict.fromkeys(columns, ()), nothing, says=says)]

    def numbered_result(self, *calls: Call) -> Any:
        """What these calls give, after the `groupby`, for a column of row numbers."""
        first = [Call("groupby", (), self.options | {"as_index": True, "group_keys": True})]
        picked = [Call("__getitem__", (ROW,))] * (dimensions(self.subject.value) == 2)
        needs_columns = calls[0].name == "resample" and self.given(calls[0]).get("on") is not None
        chain = [*first * self.grouped, *calls[:needs_columns], *picked, *calls[needs_columns:]]
        return repeat(self.operation, {self.subject: with_row_numbers(self.subject)}, chain)

    def time_key(self) -> Key:
        """What `resample` goes by."""
        given = self.given(self.calls[0])
        if given.get("on") is not None:
            return _key(self.subject, given["on"])
        return own_key(self.subject, level_named(self.before, given.get("level") or 0))

    def bins(self) -> Groups:
        """Those of `resample`, which are stretches of each group's rows in the order of time."""
        clock, sizes = self.time_key(), self.numbered_result(self.calls[0], Call("count", ()))
        if (
            not self.grouped
            and sizes.sum() == len(self.before)
            and pd.Index(clock.cells).is_monotonic_increasing
        ):
            stops = sizes.to_numpy().cumsum()
            members = Rows.windows(stops - sizes.to_numpy(), stops)
            return Groups(sizes.index, members, np.repeat(np.arange(len(sizes)), sizes))
        numbers = self.numbered_result(self.calls[0], Call("sum", ()))
        times = pd.factorize(clock.cells, sort=True)[0]
        codes = np.where(times < 0, -1, self.groups.codes)
        order = np.lexsort((times, codes))
        bins = np.repeat(np.arange(-1, len(sizes)), [np.count_nonzero(codes < 0), *sizes])
        if len(bins) != len(order):
            raise NotCoveredError
        found = np.bincount(bins + 1, order, len(sizes) + 1)[1:]
        require(np.array_equal(found, numbers), "the rows of the bins")
        return _groups(sizes.index, bins, order)


def index_columns(table: pd.DataFrame) -> list[Any]:
    return [column_values(table, level) for level in levels(table)]


def shared_codes(cells: Sequence[Any], labels: Sequence[Any]) -> tuple[Positions, Positions]:
    """A number for each row of both sets of columns, the same where the rows are equal."""
    found = np.zeros(len(cells[0]) + len(labels[0]), np.intp)
    for one, other in zip(cells, labels, strict=True):
        try:
            left, seen = pd.factorize(pd.Series(one, copy=False))
            right, wanted = pd.factorize(pd.Series(other, copy=False))
        except TypeError:  # Its cells are lists or dicts.
            raise NotCoveredError from None
        if seen.dtype != wanted.dtype or isinstance(seen, pd.CategoricalIndex | pd.IntervalIndex):
            seen, wanted = seen.astype(object), wanted.astype(object)
        known = wanted.get_indexer(seen)
        # -1 is the code of an empty cell, which matches an empty label.
        left = np.append(np.where(known < 0, len(wanted), known), -1)[left]
        found = pd.factorize(found * (len(wanted) + 2) + np.concatenate([left, right]) + 1)[0]
    return found[: len(cells[0])], found[len(cells[0]) :]


def places_among(cells: Sequence[Any], labels: Sequence[Any]) -> Positions:
    """For each row of `cells`, the row of `labels` that equals it, or -1."""
    found, wanted = shared_codes(cells, labels)
    places = np.full(len(found) + len(wanted), -1)
    places[wanted] = np.arange(len(wanted))
    if np.count_nonzero(places >= 0) != len(wanted):
        raise NotCoveredError
    return places[found]


def recognised(cells: Sequence[Any], among: Sequence[Any]) -> Positions | None:
    """The same, if each row of `cells` equals just one row."""
    found, known = shared_codes(cells, among)
    places = np.full(len(found) + len(known), -1)
    places[known] = np.arange(len(known))
    return places[found] if (np.bincount(known, minlength=len(places))[found] == 1).all() else None


def empty_keys(keys: Sequence[Key], name: str) -> Iterator[Finding]:
    """The rows of the first operand that are in no group."""
    holes: dict[Key, Mask] = {key: np.asarray(pd.isna(key.cells)) for key in keys}
    if names := [key.name for key, empty in holes.items() if empty.any()]:
        rows = np.flatnonzero(np.any(list(holes.values()), axis=0))
        said = f"{name} left out {count(len(rows), 'row')} whose {' or '.join(names)} is empty."
        remedy = "Give it `dropna=False` to keep them, or `dropna=True` if that is meant."
        yield Finding("warning", f"{said} {remedy}", rows=rows, input=0)
