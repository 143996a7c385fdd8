"""Operations in which a cell reads earlier or later cells of its own column."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Deferred, Link, Rows, Sentence
from workbench.engine.links.link import Role
from workbench.engine.links.paths import column_values
from workbench.engine.wording import count
from workbench.stepping.operation import Call, Operand, Operation
from workbench.stepping.rules.tools.alignment import (
    Columns,
    copies,
    dimensions,
    is_labelled,
    kept,
    levels,
    only,
    settings_of,
    taken,
    with_settings,
)
from workbench.stepping.rules.tools.arguments import arguments, columns_named, is_across, plain
from workbench.stepping.rules.tools.group_keys import EMPTY_KEY, Chain, Key, own_key
from workbench.stepping.rules.tools.lanes import Lanes
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.repetition import positions_in, row_numbers
from workbench.stepping.rules.tools.summaries import (
    AGGREGATING,
    WORDS,
    is_known,
    name_of_function,
    summaries_of,
)
from workbench.stepping.rules.tools.verification import require, same_cells, verified

_Links = Sequence[Link | Deferred]
WINDOWS = ("rolling", "expanding", "ewm")
_RUNNING = {"cumsum": "sum", "cumprod": "prod", "cummin": "min", "cummax": "max"}
BETWEEN_TWO = ("linear", "time", "index", "values", "nearest", "zero", "slinear")
"""The other ways to interpolate fit a curve to more of the column."""


@dataclass(frozen=True)
class Read:
    """Rows that each cell reads in its own column."""

    rows: Rows
    says: Sentence | None = None
    role: Role = "value"
    is_copy: bool = False
    of_index: bool = False
    """It reads their labels instead."""


def _shifted(name: str, given: Mapping[str, Any], lanes: Lanes) -> list[Read]:
    periods = given.get("periods", 1)
    if given.get("freq") is not None or not pd.api.types.is_number(periods):
        raise NotCoveredError
    rows = lanes.shifted(int(periods))
    away = f"{count(abs(int(periods)), 'row')} {'later' if periods < 0 else 'earlier'}"
    if name == "shift":
        beyond = taken(rows) < 0
        said = Sentence(f"taken from {{column}} at {{row}}, {away}")
        edge = Sentence(f"filled in: no row is {away}", f"empty: no row is {away}")
        return [Read(only(rows, ~beyond), said, is_copy=True), Read(only(rows, beyond), edge)]
    change = "the change" if name == "diff" else "the relative change"
    said = Sentence(f"{change} from {away}: {{values}}", f"empty: {{column}} has no pair {away}")
    return [Read(rows, said), Read(Rows.same(lanes.height))]


def _running(name: str, _: Mapping[str, Any], lanes: Lanes) -> list[Read]:
    said = WORDS[_RUNNING[name]] + " so far, of {rows} of {column}"
    return [Read(lanes.so_far(), Sentence(said, "empty: {hole}"))]


def _ranked(name: str, _: Mapping[str, Any], lanes: Lanes) -> list[Read]:
    what = "rank" if name == "rank" else "quantile bin"
    return [Read(lanes.whole(), Sentence(f"its {what} among {{rows}} of {{column}}"))]


def _rolled_round(_: str, given: Mapping[str, Any], lanes: Lanes) -> list[Read]:
    return [Read(Rows.take(np.roll(lanes.slots, given["shift"])), is_copy=True)]


def _differences(_: str, given: Mapping[str, Any], lanes: Lanes) -> list[Read]:
    """`numpy.diff` is shorter than its input."""
    if {"prepend", "append"} & set(given):
        raise NotCoveredError
    order = given.get("n", 1)
    starts = lanes.slots[: max(lanes.height - order, 0)]
    return [Read(Rows.windows(starts, starts + order + 1), Sentence("the change within {values}"))]


BY_POSITION: dict[str, Callable[[str, Mapping[str, Any], Lanes], list[Read]]] = {
    **dict.fromkeys(("shift", "diff", "pct_change"), _shifted),
    **dict.fromkeys(_RUNNING, _running),
    "rank": _ranked,
}
"""What these read does not depend on the cells."""
_FUNCTIONS = {
    **{f"numpy.{nan}{name}": _running for nan in ("", "nan") for name in ("cumsum", "cumprod")},
    "numpy.roll": _rolled_round,
    "numpy.diff": _differences,
    "pandas.qcut": _ranked,
}


def _filled(name: str, given: Mapping[str, Any], lanes: Lanes, cells: Any, made: Any) -> list[Read]:
    empty = np.asarray(pd.isna(cells))
    filled, own = empty & ~np.asarray(pd.isna(made)), Rows.same(lanes.height)
    earlier, later = lanes.neighbours(~empty)
    both_ways = name == "interpolate" or given.get("limit_area") is not None
    gap = lanes.windows(
        earlier if both_ways or name == "ffill" else lanes.slots,
        (later if both_ways or name == "bfill" else lanes.slots) + 1,
    )
    # pandas empties a cell whose row is in no group.
    lost = lanes.by_row(lanes.stops == 0)
    reads = [
        Read(only(own, ~filled & ~lost), is_copy=True),
        Read(only(gap, empty), None, "condition"),
    ]
    if name != "ffill":
        reads.append(Read(lanes.shifted(-1), None, "possible"))
    if name != "interpolate":
        source = lanes.take(earlier if name == "ffill" else later)
        said = Sentence("filled from {column} at {row}")
        return [*reads, Read(only(source, filled), said, is_copy=True)]
    method = given.get("method", "linear")
    said = Sentence("interpolated from {values}")
    sides = [lanes.take(earlier), lanes.take(later)] if method in BETWEEN_TWO else [lanes.whole()]
    reads += [Read(only(side, filled), said) for side in sides]
    spaced = gap if method in BETWEEN_TWO else lanes.whole()
    return reads + [Read(only(spaced, filled), None, "condition", of_index=True)] * (
        method != "linear"
    )


def _links(operation: Operation, reads: Sequence[Read], columns: Columns) -> Iterator[Link]:
    for read in reads:
        if read.rows.at is None or len(read.rows.at):
            labels = dict.fromkeys(columns, levels(operation.operands[0].table))
            link = Link(
                0, labels if read.of_index else columns, read.rows, read.role, says=read.says
            )
            yield verified(link, operation) if read.is_copy else link


def _across(operation: Operation, reads: Sequence[Read], values: Sequence[int]) -> _Links:
    """The same reads along each row, where they go from column to column."""
    first, height = operation.operands[0], len(operation.table)
    require(len(values) == first.table.shape[1], "the number of columns")
    columns: Columns = {
        new: sorted({old for read in reads for old in read.rows.behind(np.array([new])).tolist()})
        for new in range(operation.table.shape[1])
    }
    return with_settings(
        operation, [*kept(operation, first, {}), Link(0, columns, Rows.same(height))]
    )


@rule(*_FUNCTIONS, "cumsum", "cumprod")
def along_an_array(operation: Operation) -> _Links | None:
    first, name = operation.operands[0], operation.call.name
    if (operation.subject and is_labelled(first.value)) or operation.part:
        return None
    call = operation.call
    given = dict(call.kwargs) | dict(zip(["axis"], call.args or (), strict=False))
    given = given if operation.subject else arguments(operation)
    if not operation.subject and first is not given.get("x", given.get("a")):
        return None
    ndim, axis = dimensions(first.value), plain(given.get("axis"))
    if axis is None and ndim == 2:
        axis = -1 if name == "numpy.diff" else 0 if dimensions(operation.result) == 2 else None
        if axis is None or name == "numpy.roll":
            return None
    if not ndim or "out" in given or isinstance(axis, tuple):
        return None
    across, (height, width) = ndim == 2 and axis != 0, first.table.shape
    read = _FUNCTIONS.get(name, _running)
    short = name.rpartition(".")[2].removeprefix("nan")
    reads = read(short, plain(given), Lanes(width if across else height))
    if across:
        return _across(operation, reads, range(width))
    links = list(_links(operation, reads, copies(range(width))))
    rows = None if name != "numpy.diff" else Rows.take(np.arange(height)[given.get("n", 1) :])
    return with_settings(operation, [*kept(operation, first, {}, rows), *links])


@rule("builtins.accumulate", "numpy.accumulate")
def accumulated(operation: Operation) -> _Links | None:
    """Such as `np.maximum.accumulate`."""
    ufunc, first = getattr(operation.function, "__self__", None), operation.operands[0]
    is_plain = isinstance(ufunc, np.ufunc) and "(vectorized)" not in ufunc.__name__
    if not is_plain or operation.call.args != (first,) or operation.call.kwargs:
        return None
    every, rows = copies(range(first.table.shape[1])), Lanes(len(first.table)).so_far()
    return [*kept(operation, first, {}), Link(0, every, rows)]


FILLING = ("ffill", "bfill", "interpolate")


@rule(*BY_POSITION, *FILLING, *(f"{name}.*" for name in WINDOWS), "groupby.*")
def along_the_rows(operation: Operation) -> _Links | None:
    chain = Chain(operation)
    call, before, after = chain.calls[0], chain.before, operation.table
    if call.name in WINDOWS:
        return _in_windows(chain)
    if (
        chain.grouped
        and call.name == "transform"
        and isinstance(named := (call.args or [0])[0], str)
    ):
        call = Call(named, (call.args or ())[1:], call.kwargs)
    if len(chain.calls) > 1 or call.name not in (*BY_POSITION, *FILLING):
        return None
    given = plain(chain.given(call))
    if given.get("freq") is not None and not chain.grouped and not is_across(given):
        return _by_time(chain, call.name, given)
    if is_across(given):
        if call.name in FILLING or after.shape != before.shape:
            return None
        reads = BY_POSITION[call.name](call.name, given, Lanes(before.shape[1]))
        return _across(operation, reads, chain.columns)
    if not after.index.equals(before.index):
        return None
    lanes = Lanes(len(before), chain.groups if chain.grouped else None)
    made = summaries_of(call, before, chain.values, after.columns, is_series=chain.is_series)
    columns: Columns = {new: summary.read for new, summary in enumerate(made)}
    links: list[Link | Deferred] = [
        *kept(operation, chain.subject, {}),
        *chain.outside_groups(list(columns)),
    ]
    if call.name in FILLING:
        make = partial(_filled_column, chain, call.name, given, lanes)
        links += [Deferred([new], partial(make, new, old[0])) for new, old in columns.items()]
        return links + settings_of(operation, links + chain.conditions([], Rows.same(len(after))))
    reads = BY_POSITION[call.name](call.name, given, lanes)
    links += _links(operation, reads, columns)
    links += _keys_read(chain, list(columns), reads)
    return links + settings_of(operation, links)


def _keys_read(chain: Chain, columns: list[int | None], reads: Sequence[Read]) -> list[Link]:
    """The keys of a cell's own row, and of those that it reads, put them in one lane."""
    rows = [read.rows for read in reads if read.role == "value" and not read.rows.is_same]
    return chain.conditions(columns, Rows.same(len(chain.before)), *rows)


def _filled_column(
    chain: Chain, name: str, given: Mapping[str, Any], lanes: Lanes, new: int, old: int
) -> list[Link]:
    operation = chain.operation
    cells, made = column_values(chain.before, old), column_values(operation.table, new)
    reads = _filled(name, given, lanes, cells, made)
    return [*_links(operation, reads, {new: (old,)}), *_keys_read(chain, [new], reads)]


def _by_time(chain: Chain, name: str, given: Mapping[str, Any]) -> _Links:
    """With `freq`, `shift` moves the labels and leaves the cells where they are."""
    operation, before = chain.operation, chain.before
    every, same = copies(chain.columns), Rows.same(len(before))
    if before.shape != operation.table.shape:
        raise NotCoveredError
    if name == "shift":
        moved = Sentence("the label {value}, moved by {code}")
        labels: Columns = {level: (level,) for level in levels(before)}
        links = [verified(Link(0, every, same, carries=True), operation)]
        return with_settings(operation, [*links, Link(0, labels, same, says=moved)])
    if not before.index.is_unique:
        raise NotCoveredError
    moved_numbers = row_numbers(before.index).shift(given.get("periods", 1), given["freq"])
    rows = Rows.take(
        positions_in(moved_numbers[~moved_numbers.index.duplicated()].reindex(before.index))
    )
    reads = [Read(rows, Sentence("the relative change: {values}")), Read(same)]
    reads += [Read(each, None, "condition", of_index=True) for each in (rows, same)]
    links = [*kept(operation, chain.subject, {}), *_links(operation, reads, every)]
    return with_settings(operation, links)


def window_rows(name: str, given: Mapping[str, Any], lanes: Lanes, times: Any) -> Rows:
    if given.get("method", "single") != "single":
        raise NotCoveredError
    return lanes.rolling(given, times) if name == "rolling" else lanes.so_far()


def _in_windows(chain: Chain) -> _Links | None:
    operation, before, after = chain.operation, chain.before, chain.operation.table
    window, last = chain.calls[0], chain.calls[-1]
    if len(chain.calls) != 2 or last.name not in (*WORDS, *AGGREGATING, "apply", "rank"):
        return None
    given, lanes = chain.given(window), Lanes(len(before), chain.groups if chain.grouped else None)
    on = given.get("on")
    clock = own_key(chain.subject, -1 if on is None else columns_named(before, on)[0])
    rows = window_rows(window.name, plain(given), lanes, clock.cells)
    own = lanes.by_slot(lanes.slots)[lanes.stops > 0]
    own = own[:: plain(given.get("step")) or 1]
    if len(own) != len(after) or isinstance(on, Operand):
        return None
    carried = Rows.take(own) if chain.grouped or len(own) < len(before) else Rows.same(len(own))
    rows = carried.then(rows)
    copied = {clock.column} if on is not None else set()
    if not chain.options.get("as_index", True):
        copied |= {key.column for key in chain.keys if key.operand is chain.subject}
    names = {
        before.columns[at]: at for at in copied if at >= 0 and dimensions(operation.result) == 2
    }
    passed: Columns = {
        new: (names[name],) for new, name in enumerate(after.columns) if name in names
    }
    made = [new for new in range(after.shape[1]) if new not in passed]
    found = summaries_of(last, before, chain.values, after.columns[made], is_series=chain.is_series)
    carrying = Link(0, passed, carried, carries=True, dropped=EMPTY_KEY if chain.grouped else None)
    links = [verified(carrying, operation), *_labels(chain, carried, clock)]
    exact = is_known([last.args, dict(last.kwargs)])
    for new, (read, function) in zip(made, found, strict=True):
        says = _over_a_window(window.name, name_of_function(function))
        links.append(Link(0, {new: read}, rows, exact=exact, says=says))
    links += chain.conditions(made, carried, rows)
    if window.name == "rolling" and not pd.api.types.is_integer(plain(given["window"])):
        links += [clock.link(made, each, "condition") for each in (carried, rows)]
    others = [given.get("times"), *(last.args or ())[:1], last.kwargs.get("other")]
    for other in others if last.name in ("corr", "cov") else others[:1]:
        if isinstance(other, Operand):
            if other.table.shape != (len(before), 1) or (
                other is not others[0] and not other.table.index.equals(before.index)
            ):
                return None
            links.append(Link(other.input, dict.fromkeys(made, (0,)), rows))
    return with_settings(operation, links)


def _over_a_window(window: str, name: str) -> Sentence:
    start = f"{WORDS[name]} of" if name in WORDS else "{code}, over"
    start = start.replace("the ", "the weighted ", window == "ewm")
    span = " {rows} of {column}"
    return Sentence(start + span + ", from {row} to {last}", "empty: too few values in" + span)


def _labels(chain: Chain, rows: Rows, clock: Key) -> Iterator[Link]:
    """A window in groups puts the keys before the labels, or before its `on` column."""
    after = chain.operation.table
    if not chain.grouped:
        require(after.index.equals(chain.before.index[taken(rows)]), "its labels")
        return
    own = [own_key(chain.subject, level) for level in levels(chain.before)]
    for keys in (chain.keys + own, [*chain.keys, clock], own):
        if len(keys) == after.index.nlevels and all(
            same_cells(key.cells.take(taken(rows)), column_values(after, level))
            for key, level in zip(keys, levels(after), strict=True)
        ):
            yield from (key.link([at], rows) for key, at in zip(keys, levels(after), strict=True))
            return
    raise NotCoveredError
