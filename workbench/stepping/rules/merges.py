"""`merge`, `join` and `merge_asof`: which row of each side makes each row of the result."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows, Sentence
from workbench.engine.links.paths import column_name, column_values
from workbench.stepping.operation import Operand, Operation
from workbench.stepping.rules.tools.alignment import (
    Columns,
    is_labelled,
    levels,
    only,
    renumbered,
    taken,
    with_settings,
)
from workbench.stepping.rules.tools.arguments import arguments, columns_named, listed, plain
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.repetition import ROW, numbered, positions_in
from workbench.stepping.rules.tools.verification import MismatchError, require, verified

MERGES = ("merge", "join", "pandas.merge", "pandas.merge_ordered")

_FOUND_IN = Sentence("says which sides have {values}")


@dataclass(frozen=True)
class Side:
    operand: Operand
    keys: list[int]
    """Columns and index levels, in the order in which they pair up with the other side's."""

    @property
    def names(self) -> list[str]:
        return [str(column_name(self.operand.table, key)) for key in self.keys]

    @cached_property
    def key_table(self) -> pd.DataFrame:
        table = self.operand.table
        keys = (column_values(table, key) for key in self.keys)
        return pd.DataFrame({at: pd.Series(k, copy=False) for at, k in enumerate(keys)}, copy=False)


def sides_of(operation: Operation) -> tuple[Side, Side, dict[str, Any]]:
    """With the other arguments, as `pandas.merge` or `pandas.merge_asof` takes them."""
    given = arguments(operation)
    left, right = operation.subject or given.pop("left"), given.pop("right", given.get("other"))
    if not all(isinstance(side, Operand) and is_labelled(side.value) for side in (left, right)):
        raise NotCoveredError
    if operation.call.name == "join":
        how, on = given.get("how", "left"), given.get("on")
        given = {"how": how, "sort": given.get("sort", False), "validate": given.get("validate")}
        if how != "cross":
            given |= {"left_on": on, "left_index": on is None, "right_index": True}
    if operation.call.name == "pandas.merge_ordered":
        if any(given.pop(name, None) for name in ("left_by", "right_by", "fill_method")):
            raise NotCoveredError
        given = {"how": "outer", "sort": True} | given
    before, other = left.table, right.table
    named = any(given.get(name) is not None for name in ("on", "left_on", "right_on"))
    if not (named or given.get("left_index") or given.get("how") == "cross"):
        given["on"] = before.columns.intersection(other.columns).tolist()
    keys = [_keys(table, given, side) for table, side in ((before, "left"), (other, "right"))]
    if given.get("left_index") and given.get("right_index") and len(keys[0]) + len(keys[1]) > 2:
        shared = [name for name in before.index.names if name in other.index.names]
        keys = [columns_named(table.iloc[:0, :0], shared) for table in (before, other)]
    if len(keys[0]) != len(keys[1]):
        raise NotCoveredError
    return Side(left, keys[0]), Side(right, keys[1]), given


def _keys(table: pd.DataFrame, given: dict[str, Any], side: str) -> list[int]:
    def named(parameter: str) -> list[int]:
        names = given.get(parameter)
        names = given.get(f"{side}_{parameter}") if names is None else names
        if isinstance(names, Operand) and not isinstance(names.value, str | list):
            raise NotCoveredError
        return columns_named(table, list(names) if isinstance(names, tuple) else listed(names))

    return (levels(table) if given.get(f"{side}_index") else named("on")) + named("by")


@rule(*MERGES, "pandas.merge_asof")
def merge(operation: Operation) -> list[Link]:
    left, right, given = sides_of(operation)
    after, is_asof = operation.table, operation.call.name == "pandas.merge_asof"
    options = {k: v for k, v in given.items() if k not in ("indicator", "validate", "suffixes")}
    slim = (_slim(left, f"{ROW}left"), _slim(right, f"{ROW}right"))
    again = (pd.merge_asof if is_asof else pd.merge)(*slim, **plain(options))
    rows = [Rows.take(positions_in(again[f"{ROW}{side}"]).ravel()) for side in ("left", "right")]
    sides = list(zip((left, right), rows, strict=True))

    columns, key_links = _columns(left, right, rows, given)
    reasons = _reasons(left, right, "asof" if is_asof else given.get("how", "inner"))
    links = [
        verified(Link(side.operand.input, read, own, carries=True, dropped=reason), operation)
        for (side, own), read, reason in zip(sides, columns, reasons, strict=True)
    ]
    links += [verified(link, operation) for link in key_links]
    chose = [Link(side.operand.input, {None: side.keys}, own, "condition") for side, own in sides]
    width = len({column for link in links for column in link.columns})
    if given.get("indicator"):
        links += [Link(k.input, {width: k.columns[None]}, k.rows, says=_FOUND_IN) for k in chose]
    require(width + bool(given.get("indicator")) == after.shape[1], "the number of columns")
    on_columns = min(left.keys + right.keys, default=0) >= 0
    links += [renumbered(after)] if on_columns else _labels(operation, sides)
    return with_settings(operation, links + chose * bool(left.keys))


def _slim(side: Side, name: str) -> pd.DataFrame:
    columns = sorted({key for key in side.keys if key >= 0})
    return numbered(pd.DataFrame(side.operand.table).iloc[:, columns], name)


def _columns(
    left: Side, right: Side, rows: list[Rows], given: dict[str, Any]
) -> tuple[list[Columns], list[Link]]:
    """Left's columns come first. A key that both sides share is there once, from either."""
    before, other = left.operand.table, right.operand.table
    pairs = list(zip(left.keys, right.keys, strict=True))
    alike = [(a, b) for a, b in pairs if column_name(before, a) == column_name(other, b)]
    shared = [(a, b) for a, b in alike if b >= 0 and (a >= 0 or not given.get("left_index"))]
    gone, own_columns = {b for _, b in shared}, list(range(before.shape[1]))
    # A level of the left index becomes a column where the right side has it as one.
    for level, theirs in shared:
        if level < 0:
            own_columns.insert(pairs.index((level, theirs)), level)
    stay = [old for old in range(other.shape[1]) if old not in gone]
    places = [
        {old: new for new, old in enumerate(own_columns)},
        {old: new for new, old in enumerate(stay, len(own_columns))},
    ]
    # A key column is also filled from the other side where that side's key is its index.
    filled = [
        shared
        + [
            (a, b) for a, b in pairs if b < 0 <= a and (given.get("right_index") or (a, b) in alike)
        ],
        [(b, a) for a, b in pairs if a < 0 <= b and given.get("left_index")],
    ]
    inputs, links = (left.operand.input, right.operand.input), []
    for at in (0, 1):
        lacking = taken(rows[at]) < 0
        for own, theirs in filled[at] if lacking.any() else ():
            column = places[at].pop(own)
            links.append(Link(inputs[at], {column: (own,)}, only(rows[at], ~lacking)))
            links.append(Link(inputs[1 - at], {column: (theirs,)}, only(rows[1 - at], lacking)))
    return [{new: (old,) for old, new in place.items()} for place in places], links


def _reasons(left: Side, right: Side, how: str) -> Iterator[Sentence]:
    for side, other in ((left, right), (right, left)):
        if how.endswith("anti") or how == "asof" or not side.keys:
            yield Sentence(_OTHER_REASONS.get(how, "{other} has no rows"))
            continue
        names = other.names if min(other.keys) >= 0 or min(side.keys) < 0 else side.names
        facts: dict[str, Any] = {f"name{at}": name for at, name in enumerate(names)}
        facts |= {f"key{at}": keys.array for at, keys in side.key_table.items()}
        keys = " with ".join(f"{{name{at}}} {{key{at}}}" for at in range(len(names)))
        yield Sentence(f"no {keys} in {{other}}", facts=facts)


_OTHER_REASONS = {
    "asof": "it is not the nearest to any row of {other}",
    "left_anti": "only the left rows without a partner are kept",
    "right_anti": "only the right rows without a partner are kept",
}


def _labels(operation: Operation, sides: list[tuple[Side, Rows]]) -> Iterator[Link]:
    """Which side's labels or keys become the index varies, so each is held to the output."""
    after = operation.table
    for level in levels(after):
        lacking = np.ones(len(after), bool)
        candidates = [
            (side, rows, old) for side, rows in sides for old in levels(side.operand.table)
        ]
        candidates += [(side, rows, old) for side, rows in sides for old in side.keys if old >= 0]
        for side, rows, old in candidates:
            if (chosen := lacking & (taken(rows) >= 0)).any():
                link = Link(side.operand.input, {level: (old,)}, only(rows, chosen))
                try:
                    yield verified(link, operation)
                except MismatchError:
                    continue
                lacking &= ~chosen
        if lacking.any():
            yield replace(renumbered(after, lacking), columns={level: ()})
