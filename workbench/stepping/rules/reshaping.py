"""Operations that turn rows into columns, or columns into rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Deferred, Link, Rows, Sentence, index_level
from workbench.engine.links.rows import distinct
from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.cells import Mask, Positions
from workbench.stepping.operation import Operand, Operation
from workbench.stepping.rules.tools.alignment import (
    Columns,
    constant,
    copies,
    dimensions,
    is_labelled,
    kept,
    levels,
    only,
    renumbered,
    settings_of,
    taken,
)
from workbench.stepping.rules.tools.arguments import (
    arguments,
    columns_named,
    listed,
    operands_in,
    plain,
)
from workbench.stepping.rules.tools.group_keys import (
    Key,
    empty_keys,
    groups_by,
    index_columns,
    keys_of,
    level_named,
    own_key,
    places_among,
    shared_codes,
)
from workbench.stepping.rules.tools.registry import NotCoveredError, by_name, finder, rule
from workbench.stepping.rules.tools.repetition import positions_in
from workbench.stepping.rules.tools.summaries import is_known, sentence_of
from workbench.stepping.rules.tools.verification import require, same_cells, verified

_Links = list[Link | Deferred]
_NO_CELL = Sentence("filled in: no row has these keys", "empty: no row has these keys")


@dataclass(frozen=True, eq=False)
class _Wide:
    """A table in which some keys of a row chose its output row, and others its output column."""

    operation: Operation
    down: Sequence[Key]
    across: Sequence[Key]
    values: Sequence[Sequence[Key]]
    """What each output column is made of."""
    function: Any = None
    """What sums up the rows of a cell, if there may be several."""
    margin: Any = None
    """The label of the totals."""
    counted: Sequence[Key] = ()
    """The totals leave out a row in which any of these is empty."""
    shares: Any = False
    """As `normalize` of `crosstab`."""

    @cached_property
    def after(self) -> pd.DataFrame:
        return self.operation.table

    @cached_property
    def has_total_row(self) -> bool:
        first = self.after.index.get_level_values(0)
        return bool(self.margin is not None and len(first) and first[-1] == self.margin)

    @cached_property
    def row_of(self) -> Positions:
        """For each input row."""
        inner = self.after.iloc[: len(self.after) - self.has_total_row]
        if inner.index.nlevels != len(self.down):
            raise NotCoveredError
        return places_among([key.cells for key in self.down], index_columns(inner))

    @cached_property
    def _columns(self) -> tuple[Rows, Positions, Mask]:
        """The input rows of each set of keys, each column's set, and whether it is a total."""
        names, height = self.after.columns, len(self.row_of)
        if not self.across:
            return (
                Rows.windows([0], [height]),
                np.zeros(len(names), int),
                np.zeros(len(names), bool),
            )
        labels = index_columns(pd.DataFrame(index=names))[-len(self.across) :]
        codes, wanted = shared_codes([key.cells for key in self.across], labels)
        totals = [
            self.margin is not None and label is not pd.NA and label == self.margin
            for label in labels[0]
        ]
        return Rows.groups(codes, height + len(names)), wanted, np.array(totals, bool)

    @cached_property
    def _is_counted(self) -> Mask:
        empty = [np.asarray(pd.isna(key.cells)) for key in self.counted]
        return ~np.any([np.zeros(len(self.row_of), bool), *empty], axis=0)

    def _members(self, rows: Positions, in_total: Positions) -> Rows:
        """From each output row to those of these rows that lie in it."""
        codes = self.row_of[rows]
        if self.has_total_row:
            rows = np.concatenate([rows, in_total])
            codes = np.concatenate([codes, np.full(len(in_total), len(self.after) - 1)])
        places = Rows.groups(codes, len(self.after))
        return replace(places, order=rows[places.order])

    def links(self) -> _Links:
        every = np.arange(len(self.row_of))
        members = self._members(every, every[:0])
        dropped = Sentence("no row of the result has {values}")
        first = self.down[0].operand.input if self.operation.call.name == "pandas.crosstab" else 0
        links: _Links = [Link(first, {}, members, carries=True, dropped=dropped)]
        for key, level in zip(self.down, levels(self.after), strict=True):
            links += [key.link([level], members), key.link([None], members, "condition")]
        if self.function is not None:
            # A row of the output is left out where all its values are empty.
            values = {(key.operand, key.column): key for keys in self.values for key in keys}
            links += [key.link([None], members, "possible") for key in values.values()]
        return links + [
            Deferred([at], partial(self._column, at)) for at in range(self.after.shape[1])
        ]

    def _column(self, at: int) -> Iterator[Link]:
        by_keys, wanted, totals = self._columns
        rows = np.flatnonzero(self._is_counted) if totals[at] else by_keys.behind(wanted[[at]])
        members = self._members(rows, rows[self._is_counted[rows]])
        some = np.asarray(members.stops) > np.asarray(members.starts)
        if self.function is None:
            members = Rows.take(taken(members))
        for key in self.values[at]:
            link = key.link([at], only(members, some))
            if self.function is None:
                yield verified(link, self.operation)
            else:
                yield replace(link, exact=is_known(self.function), says=sentence_of(self.function))
            yield replace(key.link([at], only(members, ~some)), says=_NO_CELL)
            yield from (key.link([at], each) for each in self._shared_among(rows))
        # The keys of a row are conditions of the whole row, except in the row of totals.
        chose = [*self.across, *(self.down if self.has_total_row else ())]
        yield from (key.link([at], members, "condition") for key in chose)
        in_total = np.full(len(self.after), totals[at])
        in_total[len(in_total) - self.has_total_row :] = True
        if in_total.any():
            rows = np.arange(len(self.row_of)) if totals[at] else rows
            seen = only(self._members(rows, rows), in_total)
            yield from (key.link([at], seen, "condition") for key in self.counted)

    def _shared_among(self, rows: Positions) -> Iterator[Rows]:
        height, every = len(self.after), np.flatnonzero(self._is_counted)
        if self.shares in ("index", 0) and self.shares is not False:
            yield self._members(every, every)
        elif self.shares:
            among = rows if self.shares in ("columns", 1) and self.shares is not True else every
            yield Rows.all(height, len(among)).then(Rows.take(among))


def _first(operation: Operation) -> tuple[Operand, dict[str, Any]]:
    first, given = operation.operands[0], arguments(operation)
    if not is_labelled(first.value) or not is_labelled(operation.result):
        raise NotCoveredError
    return first, given


def _own_keys(subject: Operand, names: Any) -> list[Key]:
    return [own_key(subject, at) for at in columns_named(subject.table, names)]


def _values_by_name(operation: Operation, level: int) -> list[list[Key]]:
    """Each output column has the name of its input column, in the levels from this one."""
    first, names = operation.operands[0], operation.table.columns
    own, depth = first.table.columns, first.table.columns.nlevels
    if not own.is_unique or level < 0 or level + depth > names.nlevels:
        raise NotCoveredError
    others = [at for at in range(names.nlevels) if not level <= at < level + depth]
    found = own.get_indexer(names.droplevel(others))
    if (found < 0).any():
        raise NotCoveredError
    keys = {at: [own_key(first, at)] for at in distinct(found).tolist()}
    return [keys[at] for at in found.tolist()]


def _pivoted(operation: Operation) -> _Links:
    (first, given), after = _first(operation), operation.table
    down = _own_keys(first, given.get("index")) or [own_key(first, k) for k in levels(first.table)]
    across = _own_keys(first, given["columns"])
    if after.columns.nlevels > len(across):
        return _Wide(operation, down, across, _values_by_name(operation, 0)).links()
    values = [_own_keys(first, given.get("values"))] * after.shape[1]
    return _Wide(operation, down, across, values).links()


def _unstacked(operation: Operation) -> _Links:
    (first, given), after = _first(operation), operation.table
    before = first.table
    if before.index.nlevels == 1:
        return _end_to_end(operation)
    level = given.get("level", -1)
    moved = [
        level_named(before, each)
        for each in (level if isinstance(level, list | tuple) else [level])
    ]
    down = [own_key(first, at) for at in levels(before) if at not in moved]
    is_series = dimensions(first.value) == 1
    if not down:
        raise NotCoveredError
    values = [[own_key(first, 0)]] * after.shape[1] if is_series else _values_by_name(operation, 0)
    return _Wide(operation, down, [own_key(first, at) for at in moved], values).links()


@dataclass(frozen=True, eq=False)
class _Binned(Key):
    """A key such as a `Grouper`, whose labels are not its cells."""

    labels: Any = None

    @cached_property
    def cells(self) -> Any:
        return self.labels


def _table_keys(operation: Operation, by: Any) -> list[Key]:
    found = []
    for each in (
        by
        if isinstance(by, list)
        else list(by)
        if isinstance(by, tuple)
        else [by] * (by is not None)
    ):
        (key,) = keys_of(operation.operands[0], [each])
        if isinstance(each, pd.Grouper | dict):
            groups = groups_by(operation, {"by": each})
            labels = pd.Series(groups.labels).reindex(groups.codes).array
            key = _Binned(key.operand, key.column, key.rows, labels)
        found.append(key)
    return found


def _summed_up(operation: Operation) -> _Links:
    (first, given), after = _first(operation), operation.table
    down, across = (_table_keys(operation, given.get(name)) for name in ("index", "columns"))
    function, names = given.get("aggfunc", "mean"), given.get("values")
    if not down:
        raise NotCoveredError
    if function == "size":
        values = [down] * after.shape[1]
    elif names is not None and not pd.api.types.is_list_like(plain(names)):
        values = [_own_keys(first, names)] * after.shape[1]
    else:
        values = _values_by_name(operation, int(isinstance(function, list)))
    used = _own_keys(first, listed(names) if names is not None else list(first.table.columns))
    counted = [*down, *across, *used] if given.get("margins") and given.get("dropna", True) else []
    return _checked(_Wide(operation, down, across, values, function, _margin(given), counted))


def _margin(given: Mapping[str, Any]) -> Any:
    return given.get("margins_name", "All") if given.get("margins") else None


def _checked(wide: _Wide) -> _Links:
    """A row of the output that no input row was placed in can only come of unseen categories."""
    seen = len(distinct(wide.row_of[wide.row_of >= 0])) + wide.has_total_row
    has_unseen = not arguments(wide.operation).get("dropna", True) or any(
        isinstance(key, _Binned) or isinstance(key.cells, pd.Categorical)
        for key in (*wide.down, *wide.across)
    )
    require(seen == len(wide.after) or has_unseen, "its rows")
    return wide.links()


def _crossed_keys(operation: Operation) -> list[list[Key]]:
    given, found = arguments(operation), list[list[Any]]()
    for name in ("index", "columns", "values"):
        each = given.get(name)
        found.append(each if isinstance(each, list) else [each] * (each is not None))
    sides = [side for several in found for side in several]
    if not all(isinstance(side, Operand) and side.table.shape[1] == 1 for side in sides):
        raise NotCoveredError
    indexes = [side.table.index for side in sides if is_labelled(side.value)]
    if len({len(side.table) for side in sides}) > 1 or not all(
        k.equals(indexes[0]) for k in indexes
    ):
        raise NotCoveredError
    return [[own_key(side, 0) for side in several] for several in found]


def _crossed(operation: Operation) -> _Links:
    given, (down, across, values) = arguments(operation), _crossed_keys(operation)
    made = [values or [*down, *across]] * operation.table.shape[1]
    counted = [*down, *across, *values] if given.get("dropna", True) else []
    function, shares = given.get("aggfunc") or "size", given.get("normalize", False)
    return _checked(_Wide(operation, down, across, made, function, _margin(given), counted, shares))


def _in_blocks(operation: Operation, column: int, olds: Sequence[int]) -> Iterator[Link]:
    """An output column holds these input columns, one below the other."""
    before, after = operation.operands[0].table, operation.table
    require(len(after) == len(before) * len(olds), "the number of rows")
    rows = np.arange(len(before))
    for block, old in enumerate(olds):
        placed = Rows.same(len(rows)).placed(rows + block * len(rows), len(after))
        yield _copied(operation, column, old, placed)


def _copied(operation: Operation, new: int, old: int, rows: Rows) -> Link:
    """Checked in the rows that it speaks of alone, since a column may have many such links."""
    cells = operation.operands[0].table.iloc[:, old].array
    require(same_cells(cells, operation.table.iloc[:, new].array[rows.at]), f"column {new}")
    return Link(0, {new: (old,)}, rows)


def _melted(operation: Operation) -> _Links:
    (first, given), after = _first(operation), operation.table
    before = first.table
    if before.columns.nlevels > 1:
        raise NotCoveredError
    ids, stated = (
        columns_named(before, list(names) if isinstance(names, tuple) else names)
        for names in (given.get("id_vars"), given.get("value_vars"))
    )
    olds = [at for at in dict.fromkeys(stated or range(before.shape[1])) if at not in ids]
    rows = Rows.take(np.tile(np.arange(len(before)), len(olds)))
    read: Columns = {new: (old,) for new, old in enumerate(ids)}
    last = after.shape[1] - 1
    named = replace(constant([last - 1], len(after)), says=Sentence("the name of a melted column"))
    return [
        verified(Link(0, read, rows, carries=True), operation),
        named,
        Deferred([last], partial(_in_blocks, operation, last, olds)),
        *[renumbered(after)] * bool(given.get("ignore_index", True)),
    ]


def _end_to_end(operation: Operation) -> _Links:
    """`unstack` of a frame with a flat index."""
    before, after = operation.operands[0].table, operation.table
    *named, last = levels(after)
    rows = Rows.take(np.tile(np.arange(len(before)), before.shape[1]))
    return [
        verified(Link(0, {last: (index_level(),)}, rows, carries=True), operation),
        constant(named, len(after)),
        Deferred([0], partial(_in_blocks, operation, 0, range(before.shape[1]))),
    ]


def _stacked(operation: Operation) -> _Links:
    """Each row becomes the same few rows, so one row of column numbers shows how."""
    (first, given), after = _first(operation), operation.table
    before = first.table
    if not given.get("future_stack", True):
        raise NotCoveredError
    numbers = pd.DataFrame([np.arange(before.shape[1])], columns=before.columns)
    layout = positions_in(pd.DataFrame(numbers.stack(**plain(given))))
    if layout.shape[1] != after.shape[1]:
        raise NotCoveredError
    rows, own = np.arange(len(before)), levels(before)
    repeated = Rows.take(np.repeat(rows, len(layout)))

    def column(new: int) -> Iterator[Link]:
        for place, old in enumerate(layout[:, new].tolist()):
            placed = Rows.same(len(rows)).placed(rows * len(layout) + place, len(after))
            nothing = Link(0, {new: ()}, placed, says=Sentence("empty: there is no such column"))
            yield nothing if old < 0 else _copied(operation, new, old, placed)

    return [
        verified(Link(0, {at: (at,) for at in own}, repeated, carries=True), operation),
        constant(levels(after)[len(own) :], len(after)),
        *(Deferred([new], partial(column, new)) for new in range(after.shape[1])),
    ]


def _transposed(operation: Operation) -> _Links:
    first, after = operation.operands[0], operation.table
    if dimensions(first.value) == 1:
        return [*kept(operation, first, copies(range(after.shape[1])))]
    if after.shape[::-1] != first.table.shape or operation.call.args:
        raise NotCoveredError

    def column(new: int) -> Iterator[Link]:
        row = Rows.take([new])
        return (Link(0, {new: (at,)}, row.placed([at], len(after))) for at in range(len(after)))

    return [
        renumbered(after),
        *(Deferred([at], partial(column, at)) for at in range(after.shape[1])),
    ]


_OPERATIONS: dict[str, Callable[[Operation], _Links]] = by_name(
    {
        _pivoted: "pivot pandas.pivot",
        _summed_up: "pivot_table pandas.pivot_table",
        _crossed: "pandas.crosstab",
        _unstacked: "unstack",
        _melted: "melt pandas.melt",
        _stacked: "stack",
        _transposed: "T transpose",
    }
)


@rule(*_OPERATIONS)
def reshaping(operation: Operation) -> _Links | None:
    if not operation.operands or not dimensions(operation.operands[0].value):
        return None
    links = _OPERATIONS[operation.call.name](operation)
    return links if operation.subject is None else links + _settings(operation, links)


def _settings(operation: Operation, links: _Links) -> list[Link]:
    """A key for the columns is read by deferred links."""
    keys = (
        operands_in(arguments(operation).get("columns")) if operation.call.args is not None else []
    )
    return [
        link for link in settings_of(operation, links) if operation.operands[link.input] not in keys
    ]


@finder("pivot_table", "pandas.pivot_table", "pandas.crosstab")
def left_out_for_empty_keys(operation: Operation) -> Iterator[Finding]:
    given, name = arguments(operation), operation.call.name.rpartition(".")[2]
    if "dropna" in given or not operation.operands:
        return
    if name == "crosstab":
        keys = [key for side in _crossed_keys(operation)[:2] for key in side]
    else:
        keys = [
            key for side in ("index", "columns") for key in _table_keys(operation, given.get(side))
        ]
    yield from empty_keys(keys, name)
