"""Cells that sum up several rows: which column each reads, and what to say of it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.links import Deferred, Link, Rows, Sentence
from workbench.engine.links.paths import column_values
from workbench.engine.tables.cells import Positions, compare_arrays
from workbench.engine.tables.labels import match_labels
from workbench.stepping.operation import Call, Operation, UserFunction
from workbench.stepping.rules.tools.alignment import levels, only
from workbench.stepping.rules.tools.arguments import leaves
from workbench.stepping.rules.tools.registry import NotCoveredError
from workbench.stepping.rules.tools.user_functions import is_self_contained

WORDS = {
    **{name: f"the {name}" for name in ("sum", "mean", "median", "mode", "quantile")},
    "all": "whether all are true",
    "any": "whether any is true",
    "argmax": "the position of the largest",
    "argmin": "the position of the smallest",
    "autocorr": "the autocorrelation",
    "average": "the average",
    "corr": "the correlation",
    "count": "the number of values",
    "count_nonzero": "the number of values other than zero",
    "cov": "the covariance",
    "describe": "a summary",
    "first": "the first value",
    "idxmax": "the label of the largest",
    "idxmin": "the label of the smallest",
    "kurt": "the kurtosis",
    "kurtosis": "the kurtosis",
    "last": "the last value",
    "list": "a list",
    "max": "the largest",
    "min": "the smallest",
    "nunique": "the number of distinct values",
    "ohlc": "the first, largest, smallest or last",
    "percentile": "the percentile",
    "prod": "the product",
    "product": "the product",
    "ptp": "the range",
    "sem": "the standard error",
    "size": "the size",
    "skew": "the skew",
    "std": "the standard deviation",
    "unique": "the distinct values",
    "var": "the variance",
}
AGGREGATING = ("agg", "aggregate")
_WINNING = ("first", "last", "min", "max", "idxmin", "idxmax")


class Summary(NamedTuple):
    """How one output column is made."""

    read: tuple[int, ...]
    function: Any
    """A name, a callable, or a list of those where it is not known which."""


def name_of_function(function: Any) -> str:
    """Empty for a function of the user's, whatever that is called."""
    name = function if isinstance(function, str) else getattr(function, "__name__", "")
    return {"amin": "min", "amax": "max"}.get(name, name.removeprefix("nan"))


def sentence_of(function: Any) -> Sentence:
    name = name_of_function(function)
    if name == "size":
        return Sentence("the size of a group of {rows}")
    joint = "in" if name in ("all", "any", "count", "count_nonzero", "nunique", "unique") else "of"
    start = f"{WORDS[name]} {joint}" if name in WORDS else "{code}, over"
    return Sentence(start + " {rows} of {column}")


def function_of(call: Call) -> Any:
    """What the last call of a chain applies: its argument, or itself by name."""
    if call.name not in (*AGGREGATING, "apply", "transform"):
        return call.name
    return call.args[0] if call.args else call.kwargs.get("func", call.kwargs.get("arg"))


def is_known(function: Any) -> bool:
    """Whether it reads nothing but the cells that it is given."""
    parts = (each.aggfunc if isinstance(each, pd.NamedAgg) else each for each in leaves(function))
    return all(map(is_self_contained, parts))


def summaries_of(
    call: Call, before: pd.DataFrame, values: Sequence[int], names: pd.Index, *, is_series: bool
) -> list[Summary]:
    """For each of the output columns with these names. `values` are the columns worked on."""
    function = function_of(call)
    if function is None:
        stated = [kept for name, kept in call.kwargs.items() if not name.startswith("engine")]
        if len(stated) != len(names):
            raise NotCoveredError
        return [
            Summary(tuple(values), each) if is_series else _named(each, before) for each in stated
        ]
    if is_series:
        return [Summary(tuple(values), _one_of(function, name)) for name in names]
    depth = before.columns.nlevels
    own = names.droplevel(list(range(depth, names.nlevels))) if names.nlevels > depth else names
    if isinstance(function, dict):
        values = range(before.shape[1])
    among = before.columns[list(values)]
    if names.nlevels < depth or not (among.is_unique or own is names):
        raise NotCoveredError
    found = among.get_indexer(own) if among.is_unique else match_labels(among, own)
    if (found < 0).any():
        raise NotCoveredError
    return [
        Summary(
            (values[at],),
            _one_of(
                function[column] if isinstance(function, dict) else function,
                name if own is names else name[-1],
            ),
        )
        for at, column, name in zip(found, own, names, strict=True)
    ]


def _named(stated: Any, before: pd.DataFrame) -> Summary:
    is_named = isinstance(stated, pd.NamedAgg)
    column, function = (stated.column, stated.aggfunc) if is_named else stated
    return Summary(tuple(before.columns.get_indexer_for([column]).tolist()), function)


def _one_of(function: Any, label: Any) -> Any:
    if not isinstance(function, list | tuple):
        return function
    return label if isinstance(label, str) and label in function else list(function)


def summary_links(
    operation: Operation,
    summaries: Iterable[tuple[int, Summary]],
    members: Rows,
    groups: Rows | None = None,
) -> list[Link | Deferred]:
    """Each output row sums up one of `members`: the one at its own place, or as `groups` says."""
    rows = members if groups is None else groups.then(members)
    before, found = operation.operands[0].table, list[Link | Deferred]()
    alike: dict[tuple[str, bool], dict[int | None, Sequence[int]]] = defaultdict(dict)
    for column, (read, function) in summaries:
        name = name_of_function(function)
        if name in _WINNING and len(read) == 1:
            make = partial(_with_winners, operation, column, read[0], name, members, groups)
            found.append(Deferred([column], make))
            continue
        alike[name, is_known([function, operation.call.args, dict(operation.call.kwargs)])][
            column
        ] = read
        if any(isinstance(each, UserFunction) or _reads_labels(each) for each in leaves(function)):
            found.append(Link(0, {column: levels(before)}, rows, "condition"))
    return [
        Link(0, read, rows, exact=exact, says=sentence_of(name))
        for (name, exact), read in alike.items()
    ] + found


def _reads_labels(function: Any) -> bool:
    return name_of_function(function).startswith("idx")


def _with_winners(
    operation: Operation, column: int, old: int, name: str, members: Rows, groups: Rows | None
) -> Iterator[Link]:
    """One cell is the value, and the others only let it win."""
    before, made = operation.operands[0].table, column_values(operation.table, column)
    group_of = np.arange(len(made)) if groups is None else groups.taken
    assert group_of is not None
    rows = members if groups is None else groups.then(members)
    rivals = pd.Series(column_values(before, old), copy=False)
    best = np.append(winners(rivals, members, name), -1)[group_of]
    won = best >= 0
    read = levels(before) if name.startswith("idx") else [old]
    cells = before.index.to_flat_index().array if name.startswith("idx") else rivals.array
    won[won] = compare_arrays(cells.take(best[won]), made[won]) == 0
    sizes = np.asarray(members.stops) - np.asarray(members.starts)
    if won.any():
        facts = {"among": sizes[group_of[won]], "name": str(before.columns[old])}
        says = Sentence(WORDS[name] + " of {name} among {among}, at {row}", facts=facts)
        yield Link(0, {column: read}, only(Rows.take(best), won), says=says)
        yield Link(0, {column: (old,)}, only(rows, won), "condition")
    if not won.all() or not len(won):
        yield Link(0, {column: sorted({old, *read})}, only(rows, ~won), says=sentence_of(name))


def winners(cells: pd.Series, members: Rows, name: str) -> Positions:
    """For each of these groups, which follow each other along their `order`, a row or -1."""
    starts, stops, order = members.starts, members.stops, members.order
    assert starts is not None
    assert stops is not None
    if not len(starts):
        return starts
    rows = np.arange(starts[0], stops[-1]) if order is None else order[starts[0] : stops[-1]]
    cells, codes = cells.take(rows), np.repeat(np.arange(len(starts)), stops - starts)
    fit = cells.notna().to_numpy()
    if name not in ("first", "last"):
        cells, codes_left = cells[fit], codes[fit]
        best = cells.groupby(codes_left, sort=False).transform(name[-3:])
        fit = fit.copy()
        fit[fit.copy()] = np.asarray(cells.array == best.array, bool)
    # Where a group is written several times, the last write stays.
    step = 1 if name == "last" else -1
    found = np.full(len(starts), -1)
    found[codes[fit][::step]] = rows[fit][::step]
    return found
