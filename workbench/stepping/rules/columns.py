"""Operations that keep each row, and choose, rename or move columns and index levels."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows, index_level
from workbench.engine.tables.cells import Positions
from workbench.engine.tables.labels import match_labels
from workbench.stepping.operation import Operand, Operation, UserFunction
from workbench.stepping.rules.tools.alignment import (
    Columns,
    constant,
    copies,
    dimensions,
    given_as_is,
    is_labelled,
    kept,
    levels,
    renumbered,
    whole,
    with_settings,
)
from workbench.stepping.rules.tools.arguments import arguments, columns_named, is_across, listed
from workbench.stepping.rules.tools.registry import NotCoveredError, by_name, name_of, rule
from workbench.stepping.rules.tools.user_functions import is_self_contained
from workbench.stepping.rules.tools.verification import require, verified


def columns_by_name(before: pd.DataFrame, after: pd.DataFrame) -> Positions:
    """Where each column was, or -1. Repeated names are matched in their order."""
    if before.columns.equals(after.columns):
        return np.arange(after.shape[1])
    if before.columns.is_unique and before.columns.nlevels == after.columns.nlevels:
        return before.columns.get_indexer(after.columns)
    return match_labels(before.columns, after.columns)


def _in_place(operation: Operation, subject: Operand) -> list[Link]:
    """Each cell stays where it is, in a table of another type or with other names."""
    if subject.table.shape != operation.table.shape or not dimensions(operation.result):
        raise NotCoveredError
    return kept(operation, subject, copies(range(operation.table.shape[1])))


def _listed(operation: Operation, subject: Operand) -> list[Link]:
    if isinstance(subject.value, pd.DataFrame):
        return _names(operation, subject)
    return _in_place(operation, subject)


def _chosen(operation: Operation, subject: Operand) -> list[Link]:
    before, after = subject.table, operation.table
    if not (isinstance(subject.value, pd.DataFrame) and is_labelled(operation.result)):
        raise NotCoveredError
    earlier = columns_by_name(before, after)
    if (earlier < 0).any() or not before.index.equals(after.index):
        raise NotCoveredError
    links = kept(operation, subject, copies(earlier))
    return links if before.columns.is_unique else [verified(links[0], operation)]


def _chosen_across(operation: Operation, subject: Operand) -> list[Link]:
    if not is_across(arguments(operation)):
        raise NotCoveredError
    return _chosen(operation, subject)


def _by_type(operation: Operation, subject: Operand) -> list[Link]:
    heads = pd.DataFrame(subject.table).iloc[:0].set_axis(range(subject.table.shape[1]), axis=1)
    earlier = heads.select_dtypes(**arguments(operation)).columns
    require(len(earlier) == operation.table.shape[1], "the number of columns")
    return kept(operation, subject, copies(earlier))


def _renamed(operation: Operation, subject: Operand) -> list[Link]:
    links, given = _in_place(operation, subject), arguments(operation)
    mapper = given.get("index", None if is_across(given) else given.get("mapper"))
    after = operation.table
    own: Columns = {level: (level,) for level in levels(after)}
    if isinstance(mapper, UserFunction) and not is_self_contained(mapper):
        links.append(Link(0, own, Rows.same(len(after)), exact=False))
    elif isinstance(mapper, Operand) and dimensions(mapper.value):
        links += [Link(0, own, Rows.same(len(after))), whole(mapper, own, len(after))]
    return links


def _given_axis(operation: Operation, subject: Operand) -> list[Link]:
    if operation.call.name == "__setattr__":
        axis, labels = operation.call.args or ()
    else:
        given = arguments(operation)
        axis, labels = "columns" if is_across(given) else "index", given["labels"]
    if axis not in ("index", "columns", "name", "names"):
        raise NotCoveredError
    links = _in_place(operation, subject)
    return links + index_from(labels, operation.table) if axis == "index" else links


def index_from(labels: Any, after: pd.DataFrame, first: int = 0) -> list[Link]:
    """The index levels from `first` on are these labels, by position."""
    if isinstance(labels, list) and labels and all(isinstance(k, Operand) for k in labels):
        return [link for at, key in enumerate(labels) for link in index_from(key, after, at)]
    if not isinstance(labels, Operand):
        return [given_as_is(labels, levels(after)[first:], len(after))]
    height, width = labels.table.shape
    if height != len(after):
        raise NotCoveredError
    read: Columns = {index_level(first + at): (at,) for at in range(width)}
    return [Link(labels.input, read, Rows.same(height))]


def _set_index(operation: Operation, subject: Operand) -> list[Link]:
    before, after, given = subject.table, operation.table, arguments(operation)
    keys = given["keys"] if isinstance(given["keys"], list) else [given["keys"]]
    moved = levels(before) if given.get("append") else []
    read: Columns = {index_level(at): (old,) for at, old in enumerate(moved)}
    level, others = len(moved), []
    for key in keys:
        if isinstance(key, Operand) and dimensions(key.value):
            others += index_from(key, after, level)
            level += key.table.shape[1]
            continue
        if pd.api.types.is_list_like(key) and not isinstance(key, tuple):
            others.append(given_as_is(key, [index_level(level)], len(after)))
        else:
            read[index_level(level)] = columns_named(before, [key])
        level += 1
    require(level == after.index.nlevels, "the levels of the index")
    return kept(operation, subject, copies(columns_by_name(before, after)) | read) + others


def _level_numbers(index: pd.Index, names: Any) -> list[int]:
    names = list(names) if isinstance(names, tuple) else listed(names)
    return [index.names.index(k) if k in index.names else k % index.nlevels for k in names]


def _reset_index(operation: Operation, subject: Operand) -> list[Link]:
    before, after, given = subject.table, operation.table, arguments(operation)
    every = list(range(before.index.nlevels))
    gone = every if given.get("level") is None else _level_numbers(before.index, given["level"])
    moved = [] if given.get("drop") else [index_level(level) for level in sorted(gone)]
    earlier = [*moved, *range(before.shape[1])]
    require(len(earlier) == after.shape[1], "the number of columns")
    read: Columns = {new: (old,) for new, old in enumerate(earlier)}
    stay = [level for level in every if level not in gone]
    read |= {index_level(new): (index_level(old),) for new, old in enumerate(stay)}
    return kept(operation, subject, read) + [renumbered(after)] * (not stay)


def _moved_levels(operation: Operation, subject: Operand) -> list[Link]:
    given = arguments(operation)
    if not is_labelled(subject.value):
        raise NotCoveredError
    (link,) = _in_place(operation, subject)
    if is_across(given):
        return [link]
    index = subject.table.index
    numbers = pd.MultiIndex.from_tuples([tuple(range(index.nlevels))], names=index.names)
    given = {name: value for name, value in given.items() if name not in ("axis", "copy")}
    order = np.atleast_1d(getattr(numbers, operation.call.name)(**given)[0]).tolist()
    moved: Columns = {index_level(new): (index_level(old),) for new, old in enumerate(order)}
    return [replace(link, columns={**link.columns, **moved})]


def _index(operation: Operation, subject: Operand) -> list[Link]:
    if not is_labelled(subject.value):
        raise NotCoveredError
    read: Columns = {at: (level,) for at, level in enumerate(levels(subject.table))}
    return kept(operation, subject, read)


def _level_values(operation: Operation, subject: Operand) -> list[Link]:
    (level,) = _level_numbers(subject.value, [arguments(operation)["level"]])
    return kept(operation, subject, {0: (level,)})


def _as_table(operation: Operation, subject: Operand) -> list[Link]:
    """An Index gives its labels to the cells, and as a rule to the index too."""
    links = _in_place(operation, subject)
    if is_labelled(subject.value) or (index := arguments(operation).get("index")) is False:
        return links
    labels = subject if index is None or index is True else index
    return [links[0], *index_from(labels, operation.table)]


def _names(operation: Operation, subject: Operand) -> list[Link]:
    after = operation.table
    return [constant([*range(after.shape[1]), *levels(after)], len(after))]


def _dummies(operation: Operation, subject: Operand) -> list[Link]:
    before, given = pd.DataFrame(subject.table), arguments(operation)
    every = range(before.shape[1])
    if dimensions(subject.value) == 1:
        encoded = [0]
    elif given.get("columns") is None:
        heads = before.iloc[:0].set_axis(every, axis=1)
        encoded = heads.select_dtypes(["object", "string", "category"]).columns.tolist()
    else:
        encoded = columns_named(before, given["columns"])
    earlier = [at for at in every if at not in encoded]
    options = {name: given[name] for name in ("dummy_na", "drop_first") if name in given}
    for at in encoded:
        earlier += [at] * pd.get_dummies(before.iloc[:, at].drop_duplicates(), **options).shape[1]
    require(len(earlier) == operation.table.shape[1], "the number of columns")
    return kept(operation, subject, copies(earlier))


_OPERATIONS: dict[str, Callable[[Operation, Operand], list[Link]]] = by_name(
    {
        _in_place: "copy __copy__ __deepcopy__ rename_axis set_names set_flags add_prefix "
        "add_suffix values array to_numpy tolist to_list squeeze ravel flatten reshape "
        "tz_convert tz_localize to_period to_timestamp numpy.ravel numpy.squeeze numpy.copy",
        _listed: "builtins.list",
        _chosen: "drop pop filter get __delitem__",
        _chosen_across: "dropna sort_index sample take",
        _by_type: "select_dtypes",
        _renamed: "rename",
        _given_axis: "set_axis __setattr__",
        _set_index: "set_index",
        _reset_index: "reset_index",
        _moved_levels: "droplevel swaplevel reorder_levels",
        _index: "index",
        _level_values: "get_level_values",
        _as_table: "to_frame to_series",
        _names: "columns dtypes",
        _dummies: "pandas.get_dummies",
    }
)


@rule(*_OPERATIONS)
def columns(operation: Operation) -> list[Link] | None:
    if not operation.operands or not dimensions(operation.operands[0].value):
        return None
    found = _OPERATIONS[name_of(operation)](operation, operation.operands[0])
    return with_settings(operation, found)
