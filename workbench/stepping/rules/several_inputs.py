"""Tables that are stacked or laid side by side, and cells that are looked up in another."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Link, Rows, Sentence, index_level
from workbench.stepping.operation import Operand, Operation
from workbench.stepping.rules.columns import columns_by_name
from workbench.stepping.rules.tools.alignment import (
    Columns,
    by_label,
    by_position,
    constant,
    copies,
    dimensions,
    is_labelled,
    kept,
    labels_from,
    levels,
    renumbered,
    taken,
    with_settings,
)
from workbench.stepping.rules.tools.arguments import arguments, is_across
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.verification import require, verified

_NO_COLUMN = Sentence("empty: {input} has no such column")
_LOOKED_UP = Sentence("looked up in {input}, at {row}", "empty: {input} has no value for its key")


@rule("pandas.concat", "numpy.concatenate", "numpy.column_stack", "numpy.hstack", "numpy.vstack")
def concat(operation: Operation) -> list[Link] | None:
    call = operation.call
    if call.name == "pandas.concat":
        given = arguments(operation)
    else:
        objs, axis, *_ = *(call.args or (None,)), call.kwargs.get("axis", 0)
        wide = call.name == "numpy.hstack" and dimensions(operation.result) == 2
        given = {"objs": objs, "axis": 1 if wide or call.name == "numpy.column_stack" else axis}
    parts = _parts(given)
    if call.name == "numpy.vstack" and any(dimensions(part.value) < 2 for part in parts):
        return None
    if is_across(given):
        return with_settings(operation, _side_by_side(operation, parts))
    return with_settings(operation, _stacked(operation, parts, given.get("ignore_index", False)))


def _parts(given: dict[str, Any]) -> list[Operand]:
    parts = given["objs"]
    if isinstance(parts, dict):
        parts = [parts[key] for key in given.get("keys") or parts]
    if not isinstance(parts, list | tuple):
        raise NotCoveredError
    parts = [part for part in parts if part is not None]
    if not all(isinstance(part, Operand) and dimensions(part.value) for part in parts):
        raise NotCoveredError
    return parts


def _stacked(operation: Operation, parts: list[Operand], fresh: bool) -> list[Link]:
    after, links, start = operation.table, [], 0
    require(sum(len(part.table) for part in parts) == len(after), "the number of rows")
    by_name = isinstance(operation.result, pd.DataFrame)
    depths = {part.table.index.nlevels for part in parts if len(part.table)}
    added = after.index.nlevels - max(depths, default=1)
    labelled = is_labelled(operation.result) and not fresh and len(depths) == 1
    for part in parts:
        before = part.table
        if by_name and isinstance(part.value, pd.Series) and part.value.name is None:
            before = before.set_axis([0], axis=1)
        earlier = columns_by_name(before, after) if by_name else np.arange(after.shape[1])
        read = copies(earlier)
        if labelled and len(before):
            read |= {old - added: (old,) for old in levels(before)}
        rows = Rows.same(len(before)).placed(np.arange(len(before)) + start, len(after))
        # Each part is checked against its own stretch, so that many parts cost no more than one.
        stretch = replace(operation, result=after.iloc[start : start + len(before)])
        verified(Link(part.input, copies(earlier), Rows.same(len(before))), stretch)
        links.append(Link(part.input, read, rows, carries=True))
        if lacking := np.flatnonzero(earlier < 0).tolist():
            links.append(Link(part.input, dict.fromkeys(lacking, ()), rows, says=_NO_COLUMN))
        start += len(before)
    if not labelled:
        return [*links, renumbered(after)]
    return [*links, constant(map(index_level, range(added)), len(after))]


def _side_by_side(operation: Operation, parts: list[Operand]) -> list[Link]:
    after, links, sides, start = operation.table, [], [], 0
    labelled = is_labelled(operation.result)
    for part in parts:
        height, width = part.table.shape
        rows = (
            by_label(part.table.index, after.index) if labelled else by_position(height, len(after))
        )
        read: Columns = {start + old: (old,) for old in range(width)}
        links.append(verified(Link(part.input, read, rows, carries=True), operation))
        sides.append((part, rows))
        start += width
    require(start == after.shape[1], "the number of columns")
    return links + (labels_from(operation, sides) if labelled else [renumbered(after)])


def lookup_of(operation: Operation) -> Any:
    """What `map` was given to look cells up in."""
    given = arguments(operation)
    return given.get("func", given.get("arg", given.get("mapper")))


@rule("map")
def looked_up(operation: Operation) -> list[Link] | None:
    subject, lookup = operation.subject, lookup_of(operation)
    if subject is None or not (isinstance(lookup, Operand) and isinstance(lookup.value, pd.Series)):
        return None
    keys = pd.Index(subject.value)
    rows = by_label(lookup.table.index.to_flat_index(), keys.to_flat_index())
    if arguments(operation).get("na_action") == "ignore":
        rows = Rows.take(np.where(keys.to_flat_index().isna(), -1, taken(rows)))
    return [
        *kept(operation, subject, {}),
        verified(Link(lookup.input, {0: (0,)}, rows, says=_LOOKED_UP), operation),
        Link(0, {0: range(subject.table.shape[1])}, Rows.same(len(keys)), "condition"),
        Link(lookup.input, {0: levels(lookup.table)}, rows, "condition"),
    ]
