"""Operations that keep, drop, move or repeat rows, and leave their cells as they are."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows, Sentence, index_level
from workbench.engine.links.paths import column_values
from workbench.engine.tables.cells import Positions
from workbench.engine.wording import count
from workbench.stepping.operation import Call, Operand, Operation
from workbench.stepping.rules.columns import columns_by_name, index_from
from workbench.stepping.rules.tools.alignment import (
    Columns,
    constant,
    copies,
    dimensions,
    is_labelled,
    kept,
    levels,
    renumbered,
    with_settings,
)
from workbench.stepping.rules.tools.arguments import (
    arguments,
    columns_named,
    is_across,
    leaves,
    plain,
)
from workbench.stepping.rules.tools.expression_reads import expression_links
from workbench.stepping.rules.tools.indexers import ACCESSORS, is_mask, mask_rows, place_of
from workbench.stepping.rules.tools.registry import NotCoveredError, by_name, name_of, rule
from workbench.stepping.rules.tools.repetition import (
    changed_call,
    numbered,
    positions_in,
    repeat,
    row_numbers,
)
from workbench.stepping.rules.tools.verification import require, same_cells, verified


@dataclass(frozen=True)
class _Choice:
    rows: Positions | None
    """`None` for all, as they are."""
    certain: bool = False
    """True by construction, so that only its length needs checking."""
    keys: Sequence[int] = ()
    """The columns and index levels in which a row's own cells chose it."""
    links: Sequence[Link] = ()
    dropped: Sentence | None = None
    columns: Positions | None = None
    """Left out where they go by name."""


def _subscript(operation: Operation, subject: Operand) -> _Choice | list[Link]:
    before, after = subject.table, operation.table
    place = place_of(operation, subject.value, before)
    rows, key = place.rows, place.row_key
    keys = levels(before) if place.by_labels else []
    if place.one_row and rows is not None:
        return _one_row(operation, int(rows[0]), place.columns, keys)
    if not dimensions(operation.result) or len(place.columns) != after.shape[1]:
        raise NotCoveredError
    links = []
    if isinstance(key, Operand) and rows is not None and dimensions(key.value):
        chose: Columns = {None: range(key.table.shape[1])}
        if is_mask(key.value):
            own = Rows.take(rows).then(mask_rows(key, subject.value))
            links.append(Link(key.input, chose, own, "condition"))
        elif len(key.table) == len(rows) and (not place.by_labels or before.index.is_unique):
            links.append(Link(key.input, chose, Rows.same(len(rows)), "condition"))
    certain = not place.by_labels
    return _Choice(rows, certain, keys, links, columns=place.columns)


def _one_row(operation: Operation, row: int, columns: Positions, keys: list[int]) -> list[Link]:
    """A cell, or a row laid out as a Series."""
    after = operation.table
    if isinstance(operation.operands[0].value, pd.MultiIndex):
        return [Link(0, {0: columns.tolist()}, Rows.take([row]))]
    if after.shape != (len(columns), 1):
        raise NotCoveredError
    links = [
        verified(Link(0, {0: (old,)}, Rows.take([row]).placed([new], len(after))), operation)
        for new, old in enumerate(columns.tolist())
    ]
    chose = Link(0, {None: keys}, Rows.take([row] * len(after)), "condition")
    return [*links, renumbered(after), *[chose] * bool(keys)]


def _by_labels(operation: Operation, subject: Operand) -> _Choice:
    """The cells have no say, so row numbers can take their place."""
    given, name = arguments(operation), operation.call.name
    if is_across(given) or not is_labelled(subject.value):
        raise NotCoveredError
    keys = [] if name in ("take", "repeat") else levels(subject.table)
    if given.get("key") is not None and name == "sort_index":
        return replace(_recognised(operation, subject), keys=keys)
    numbers = row_numbers(subject.table.index)
    stand_in = numbers.to_frame() if dimensions(subject.value) == 2 else numbers
    if name == "filter" and dimensions(subject.value) == 2 and "axis" not in given:
        raise NotCoveredError
    found = repeat(operation, {subject: stand_in}, [changed_call(operation, "columns")])
    if dimensions(found) != dimensions(subject.value):
        raise NotCoveredError
    return _Choice(positions_in(found).ravel(), keys=keys)


def _ends(operation: Operation, subject: Operand) -> _Choice:
    total, length = len(subject.table), len(operation.table)
    is_head = operation.call.name == "head"
    said = f"it is not among the {'first' if is_head else 'last'} {count(length, 'row')}"
    return _Choice(
        np.arange(length) + (0 if is_head else total - length), True, (), (), Sentence(said)
    )


def _reindexed(operation: Operation, subject: Operand) -> _Choice:
    before, after, given = subject.table, operation.table, arguments(operation)
    if not is_labelled(subject.value) or isinstance(given.get("fill_value"), Operand):
        raise NotCoveredError
    if before.index.equals(after.index):
        return _Choice(None)
    options = {name: given.get(name) for name in ("method", "level", "limit", "tolerance")}
    rows = positions_in(row_numbers(before.index).reindex(after.index, **plain(options)))
    labels = given.get("index", given.get("labels"))
    links = index_from(labels, after) if isinstance(labels, Operand) else [renumbered(after)]
    if isinstance(labels, Operand):
        chose: Columns = {None: range(labels.table.shape[1])}
        links.append(Link(labels.input, chose, Rows.same(len(after)), "condition"))
    return _Choice(
        rows, False, levels(before), links, Sentence("its label is not in the new index")
    )


def _found(operation: Operation, subject: Operand, call: Call | None = None) -> _Choice:
    """Labels that do not repeat tell the rows. Otherwise the call is made again."""
    index = subject.table.index
    keeps_labels = is_labelled(subject.value) and not arguments(operation).get("ignore_index")
    if keeps_labels and (rows := _positions_of(operation.table.index, index)) is not None:
        return _Choice(rows, True)
    if not is_labelled(subject.value) or operation.call.name == "sample":
        return _recognised(operation, subject)
    calls = [call or changed_call(operation, "ignore_index")]
    try:
        if dimensions(subject.value) == 1 or operation.call.name == "dropna":
            bare = subject.value.set_axis(pd.RangeIndex(len(index)))
            return _Choice(positions_in(repeat(operation, {subject: bare}, calls).index))
        again = repeat(operation, {subject: numbered(subject.table)}, calls)
    except NotCoveredError:
        return _recognised(operation, subject)
    return _Choice(positions_in(again.iloc[:, -1]))


def _positions_of(wanted: pd.Index, index: pd.Index) -> Positions | None:
    """`None` if labels repeat. Numbers that a filter left are found without hashing."""
    numbers = type(index) is pd.Index and index.dtype == np.int64 == wanted.dtype and len(index)
    if numbers and index.min() >= 0 and index.max() < 8 * len(index):
        table = np.full(index.max() + 1, -1)
        table[index.to_numpy()] = np.arange(len(index))
        return table[wanted.to_numpy()] if np.count_nonzero(table >= 0) == len(index) else None
    if not index.is_unique:
        return None
    found = index.get_indexer(wanted)
    return found if found.min(initial=0) >= 0 else None


def _recognised(operation: Operation, subject: Operand) -> _Choice:
    """By their cells, for a call that cannot be repeated. Twins cannot be told apart."""
    with_labels = is_labelled(subject.value) and not arguments(operation).get("ignore_index")
    try:
        before, after = (
            pd.Index(pd.util.hash_pandas_object(table, index=with_labels))
            for table in (subject.table, operation.table)
        )
    except TypeError:
        raise NotCoveredError from None
    alone = np.flatnonzero(~before.duplicated(keep=False))
    found = before[alone].get_indexer(after)
    if (found < 0).any():
        raise NotCoveredError
    return _Choice(alone[found])


def key_columns(subject: Operand, names: Any) -> list[int]:
    """Those named by `subset` or `by`, which are all of them by default."""
    if names is None or dimensions(subject.value) == 1:
        return list(range(subject.table.shape[1]))
    several = isinstance(names, tuple) and names not in subject.table.columns
    return columns_named(subject.table, list(names) if several else names)


def _sampled(operation: Operation, subject: Operand) -> _Choice:
    weights = arguments(operation).get("weights")
    keys = columns_named(subject.table, weights) if isinstance(weights, str) else []
    return replace(_found(operation, subject), keys=keys, dropped=Sentence("it was not drawn"))


def _not_empty(operation: Operation, subject: Operand) -> _Choice:
    given = arguments(operation)
    said = "too many of its cells are empty: {values}" if "thresh" in given else "{hole}"
    keys = key_columns(subject, given.get("subset"))
    if isinstance(subject.value, pd.Index) and subject.table.shape[1] == 1:
        return _Choice(np.flatnonzero(subject.value.notna()), False, keys, (), Sentence(said))
    return replace(_found(operation, subject), keys=keys, dropped=Sentence(said))


def rivals(keys: Sequence[int], keep: Any, rows: Positions, total: int, column: int | None) -> Link:
    """The rows whose keys would make each of these rows a duplicate.

    With `keep="first"` they are the earlier ones, which would only bury a row's own conditions.
    """
    starts = rows if keep == "last" else np.broadcast_to(np.intp(0), len(rows))
    stops = rows if keep == "first" else np.broadcast_to(np.intp(total), len(rows))
    others = Rows.windows(starts, stops)
    return Link(0, {column: keys}, others, "possible" if keep == "first" else "condition")


def _distinct(operation: Operation, subject: Operand) -> _Choice:
    before, given = subject.table, arguments(operation)
    keys, keep = key_columns(subject, given.get("subset")), given.get("keep", "first")
    if len(before) == len(operation.table):
        rows = np.arange(len(before))
    else:
        rows = np.flatnonzero(~pd.DataFrame(before).iloc[:, keys].duplicated(keep=keep))
    which = {"first": "an earlier", "last": "a later", False: "another"}[keep]
    others = rivals(keys, keep, rows, len(before), None)
    return _Choice(rows, True, keys, [others], Sentence(which + " row also has {values}"))


def _sorted(operation: Operation, subject: Operand) -> _Choice:
    keys = key_columns(subject, arguments(operation).get("by"))
    return replace(_found(operation, subject), keys=keys)


def _extremes(operation: Operation, subject: Operand) -> _Choice:
    keys, height = key_columns(subject, arguments(operation).get("columns")), len(operation.table)
    others = Link(0, {None: keys}, Rows.all(height, len(subject.table)), "condition")
    said = Sentence(f"{{values}} is not among the {height:,} {operation.call.name[1:]}")
    return replace(_found(operation, subject), links=[others], dropped=said)


def _queried(operation: Operation, subject: Operand) -> _Choice:
    given, scope = arguments(operation), dict(operation.scope)
    harmless = all(isinstance(v, Operand) or pd.api.types.is_scalar(v) for v in leaves(scope))
    if harmless or subject.table.index.is_unique:
        call = changed_call(operation, "level", local_dict=scope, global_dict={})
        choice = _found(operation, subject, call)
    else:
        choice = _recognised(operation, subject)
    assert choice.rows is not None
    links = [
        replace(link, rows=Rows.take(choice.rows).then(link.rows), role="condition")
        for link in expression_links(given["expr"], operation, None)
        if link.rows
    ]
    return replace(choice, links=links)


def _exploded(operation: Operation, subject: Operand) -> _Choice:
    keys = key_columns(subject, arguments(operation).get("column"))
    choice = _found(operation, subject)
    assert choice.rows is not None
    item = Sentence("an item of {column} at {row}", "empty: {column} at {row} has no items")
    links = [Link(0, {key: (key,) for key in keys}, Rows.take(choice.rows), says=item)]
    return replace(choice, keys=keys, links=links)


_OPERATIONS: dict[str, Callable[[Operation, Operand], _Choice | list[Link]]] = by_name(
    {
        _subscript: " ".join(f"{accessor}__getitem__" for accessor in ACCESSORS),
        _by_labels: "drop filter sort_index truncate between_time at_time xs take repeat",
        _ends: "head tail",
        _reindexed: "reindex reindex_like asfreq",
        _sampled: "sample",
        _not_empty: "dropna",
        _distinct: "drop_duplicates unique",
        _sorted: "sort_values",
        _extremes: "nlargest nsmallest",
        _queried: "query",
        _exploded: "explode",
    }
)
CHOOSERS = tuple(_OPERATIONS)


@rule(*CHOOSERS)
def choosing_rows(operation: Operation) -> list[Link] | None:
    subject, call = operation.subject, operation.call
    if subject is None or not dimensions(subject.value) or operation.part is not None:
        return None
    options = {} if call.name == "__getitem__" else arguments(operation)
    if is_across(options) and call.name != "reindex":
        return None
    choice = _OPERATIONS[name_of(operation)](operation, subject)
    if isinstance(choice, _Choice):
        choice = _links(operation, subject, choice, bool(options.get("ignore_index")))
    return with_settings(operation, choice)


def _links(operation: Operation, subject: Operand, choice: _Choice, fresh: bool) -> list[Link]:
    before, after = subject.table, operation.table
    rows = Rows.same(len(before)) if choice.rows is None else Rows.take(choice.rows)
    require(rows.height == len(after), "the number of rows")
    earlier = choice.columns
    if earlier is None:
        by_name = dimensions(subject.value) == 2
        earlier = columns_by_name(before, after) if by_name else np.arange(before.shape[1])
        if len(earlier) != after.shape[1]:
            raise NotCoveredError
    stated = {column for link in choice.links if link.role == "value" for column in link.columns}
    read = {new: old for new, old in copies(earlier).items() if new not in stated}
    labelled = is_labelled(operation.result) and not fresh and index_level() not in stated
    if labelled:
        read |= _levels_kept(before, after, rows)
    link, *others = kept(operation, subject, read, rows)
    if not choice.certain:
        verified(link, operation)
    links = [replace(link, dropped=choice.dropped), *others, *choice.links]
    links += [renumbered(after)] * (fresh and not others)
    links += [Link(0, {None: choice.keys}, rows, "condition")] * bool(choice.keys)
    if len(new := np.flatnonzero(earlier < 0)):
        links.append(constant(new.tolist(), len(after)))
    return links


def _levels_kept(before: pd.DataFrame, after: pd.DataFrame, rows: Rows) -> Columns:
    """A key for some levels of a MultiIndex takes those levels away."""
    old = levels(before)
    if len(old) == after.index.nlevels:
        return {level: (level,) for level in old}
    found: Columns = {}
    for new in reversed(levels(after)):
        name, labels = after.index.names[-1 - new], column_values(after, new)
        while not (
            before.index.names[-1 - (level := old.pop())] == name
            and same_cells(column_values(before, level).take(rows.taken), labels)
        ):
            require(old, "the levels of the index")
        found[new] = (level,)
    return found
