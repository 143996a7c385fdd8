"""Operations that sum up whole columns or whole rows, without a group-by."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Deferred, Link, Rows, Sentence
from workbench.stepping.operation import Operation, UserFunction
from workbench.stepping.rules.columns import columns_by_name
from workbench.stepping.rules.tools.alignment import (
    Columns,
    dimensions,
    is_labelled,
    kept,
    levels,
    renumbered,
    whole,
)
from workbench.stepping.rules.tools.arguments import arguments, plain
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.summaries import (
    AGGREGATING,
    WORDS,
    Summary,
    function_of,
    is_known,
    name_of_function,
    sentence_of,
    summary_links,
)

_Links = list[Link | Deferred]
_METHODS = sorted({*WORDS, *AGGREGATING, "apply"} - {"first", "last", "list", "size", "unique"})
_OF_NUMPY = "sum prod mean median std var min max argmin argmax quantile percentile"
_FUNCTIONS = (
    *(f"numpy.{nan}{name}" for nan in ("", "nan") for name in _OF_NUMPY.split()),
    *(
        f"numpy.{name}"
        for name in ("all", "any", "amin", "amax", "average", "count_nonzero", "ptp")
    ),
    *(f"builtins.{name}" for name in ("all", "any", "min", "max", "sum")),
)
_PROPERTIES = ("is_unique", "hasnans", "is_monotonic_increasing", "is_monotonic_decreasing")


@rule(*_METHODS, *_FUNCTIONS, *_PROPERTIES)
def reductions(operation: Operation) -> _Links | None:
    first, *others = operation.operands
    call, after = operation.call, operation.table
    name = call.name.rpartition(".")[2]
    function = function_of(call) if operation.subject else name
    given = _arguments(operation)
    ndim = dimensions(first.value)
    if not ndim or operation.part is not None or {"out", "where", "key"} & set(given):
        return None
    if operation.subject is None and (not call.args or call.args[0] is not first):
        return None
    if (name == "apply" and ndim == 1) or (call.name.startswith("builtins") and ndim == 2):
        return None
    axis = plain(given.get("axis", 0 if operation.subject and is_labelled(first.value) else None))
    if ndim == 2 and axis in (1, -1, "columns"):
        return None if others or name == "apply" else _of_each_row(operation, function, given)
    if name in ("apply", *AGGREGATING) and len(after) > 1 and after.index.equals(first.table.index):
        return None
    if ndim == 1 or axis is None:
        links = _of_all(operation, function)
    elif name in ("corr", "cov"):
        links = [*_of_each_pair(operation, name)]
    else:
        links = [*_of_each_column(operation, function)]
    if not is_known([call.args, dict(call.kwargs)]):
        links = [replace(k, exact=False) if isinstance(k, Link) else k for k in links]
    every = range(after.shape[1])
    return [*links, renumbered(after), *(whole(other, every, len(after)) for other in others)]


def _arguments(operation: Operation) -> dict[str, Any]:
    call, subject = operation.call, operation.subject
    if call.args is None or call.name.startswith("builtins"):
        return dict(call.kwargs)
    if subject is None or is_labelled(subject.value):
        return arguments(operation)
    # The methods of an array have no signature to read, and take the axis first.
    return dict(zip(["axis"], call.args, strict=False)) | dict(call.kwargs)


def _of_all(operation: Operation, function: Any) -> _Links:
    before, after = operation.operands[0].table, operation.table
    summary = Summary(tuple(range(before.shape[1])), function)
    summaries = [(at, summary) for at in range(after.shape[1])]
    members, one = Rows.windows([0], [len(before)]), Rows.take(np.zeros(len(after), np.intp))
    return summary_links(operation, summaries, members, one)


def _column_positions(operation: Operation, names: pd.Index) -> list[int]:
    """Of the columns with these names. An array's are all there, in their order."""
    before = operation.operands[0].table
    if not is_labelled(operation.result):
        found = np.arange(len(names)) - (len(names) != before.shape[1])
    elif names.nlevels == before.columns.nlevels:
        found = columns_by_name(before, pd.DataFrame(columns=names))
    else:
        raise NotCoveredError
    # Of columns with one name, those that were left out cannot be told from the others.
    if (found < 0).any() or not (before.columns.is_unique or len(names) == before.shape[1]):
        raise NotCoveredError
    return [int(at) for at in found]


def _of_each_column(operation: Operation, function: Any) -> Iterator[Link]:
    before, after = operation.operands[0].table, operation.table
    if function is None:
        raise NotCoveredError
    name = name_of_function(function)
    by_label = name.startswith("idx") or isinstance(function, UserFunction | list | dict)
    everything = Rows.all(len(after), len(before))
    if by_label:
        read: Columns = dict.fromkeys(range(after.shape[1]), levels(before))
        yield Link(0, read, everything, "value" if name.startswith("idx") else "condition")
    if dimensions(operation.result) == 2:
        olds = _column_positions(operation, after.columns)
        columns: Columns = {new: (old,) for new, old in enumerate(olds)}
        yield Link(0, columns, everything, says=sentence_of(function))
    elif dimensions(operation.result) == 1:
        one = Rows.all(1, len(before))
        for new, old in enumerate(_column_positions(operation, after.index)):
            own = function[after.index[new]] if isinstance(function, dict) else function
            yield Link(0, {0: (old,)}, one.placed([new], len(after)), says=sentence_of(own))
    else:
        raise NotCoveredError


def _of_each_pair(operation: Operation, name: str) -> Iterator[Link]:
    before, after = operation.operands[0].table, operation.table
    olds, one = _column_positions(operation, after.columns), Rows.all(1, len(before))
    says = Sentence(WORDS[name] + " of {values}")
    columns: Columns = {new: (old,) for new, old in enumerate(olds)}
    yield Link(0, columns, Rows.all(len(after), len(before)), says=says)
    for row, old in enumerate(olds):
        others: Columns = {new: (old,) for new in columns if new != row}
        yield Link(0, others, one.placed([row], len(after)))


def _of_each_row(operation: Operation, function: Any, given: dict[str, Any]) -> _Links:
    first, after = operation.operands[0], operation.table
    before, name = first.table, name_of_function(function)
    several = pd.api.types.is_list_like(plain(given.get("q")))
    if len(after) != len(before) or several or not dimensions(operation.result):
        raise NotCoveredError
    read = list(range(before.shape[1]))
    for option, kinds in (("numeric_only", "biufc"), ("bool_only", "b")):
        read = [at for at in read if not given.get(option) or before.dtypes.iloc[at].kind in kinds]
    says = Sentence(WORDS[name] + " of {values}") if name in WORDS else None
    columns: Columns = dict.fromkeys(range(after.shape[1]), read)
    link = Link(0, columns, Rows.same(len(after)), exact=is_known(function), says=says)
    return [*kept(operation, first, {}), link]
