"""Operations in which a cell reads the cells that lie at its own place, or in its own row."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Deferred, Link, Rows
from workbench.engine.tables.cells import Positions, varies
from workbench.stepping.operation import Operand, Operation, UserFunction
from workbench.stepping.rules.choosing_rows import key_columns, rivals
from workbench.stepping.rules.columns import columns_by_name
from workbench.stepping.rules.tools.alignment import (
    Columns,
    constant,
    copies,
    dimensions,
    is_labelled,
    kept,
    labels_from,
    levels,
    lined_up,
    only,
    renumbered,
    whole,
)
from workbench.stepping.rules.tools.arguments import (
    arguments,
    columns_named,
    is_across,
    leaves,
    operands_in,
)
from workbench.stepping.rules.tools.expression_reads import expression_links, statements_of
from workbench.stepping.rules.tools.registry import NotCoveredError, by_name, name_of, rule
from workbench.stepping.rules.tools.repetition import positions_in, row_numbers
from workbench.stepping.rules.tools.user_functions import is_self_contained
from workbench.stepping.syntax.field_reads import keys_read

_Links = Sequence[Link | Deferred]

_ARITHMETIC = ["add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "divmod"]
_COMPARISONS = ["eq", "ne", "lt", "le", "gt", "ge"]
OPERATORS = (
    *(
        f"__{side}{name}__"
        for name in (*_ARITHMETIC, "and", "or", "xor", "lshift", "rshift")
        for side in ("", "r", "i")
    ),
    *(f"__{name}__" for name in (*_COMPARISONS, "neg", "pos", "abs", "invert")),
    *(side + name for name in (*_ARITHMETIC, "div") for side in ("", "r")),
    *_COMPARISONS,
    "multiply",
    "subtract",
    "divide",
    "ufunc",
)
_OF_TIMES = (
    "year quarter month day hour minute second microsecond dayofweek day_of_week weekday "
    "dayofyear day_of_year days_in_month daysinmonth is_month_start is_month_end is_quarter_start "
    "is_quarter_end is_year_start is_year_end is_leap_year date time days seconds total_seconds "
    "day_name month_name strftime normalize floor ceil as_unit isocalendar start_time end_time "
    "to_pydatetime"
)
_PARSERS = (pd.to_numeric, pd.to_datetime, pd.to_timedelta)
_OF_ALL_ROWS = ("codes", "factorize", "pandas.factorize")
_NOT_BY_ROW = ("extractall", "categories", "ordered", "tz", "freq", "unit")


def _lined_up(operation: Operation) -> _Links:
    """Every operand lies under the result."""
    after, result, call = operation.table, operation.result, operation.call
    passed = [operation.subject, *(call.args or ()), *call.kwargs.values()]
    operands = [operand for operand in passed if isinstance(operand, Operand)]
    given = arguments(operation) if operation.subject and is_labelled(result) else {}
    reshapes = getattr(operation.function, "signature", None) or isinstance(result, list | tuple)
    if reshapes or len(operands) < len(operation.operands) or {"where", "out"} & set(call.kwargs):
        raise NotCoveredError
    across = dimensions(result) == 2 and given.get("axis") not in (0, "index")
    along = [o for o in operands if dimensions(o.value) > across]
    labelled = [o for o in along if is_labelled(o.value) and is_labelled(result)]
    joined = _joined(labelled, after.index, given.get("level"))
    if given.get("level") is not None and not joined:
        raise NotCoveredError
    links = []
    for operand in operands:
        index = operand.table.index if operand in joined else after.index
        for link in lined_up(operand, index, after.columns, across=across, labels=bool(labelled)):
            carries = operand is next(iter(labelled or along), None)
            links.append(replace(link, rows=joined.get(operand, link.rows), carries=carries))
    listed = (each for each in passed if isinstance(each, list | tuple | range) and not across)
    if any(len(each) == len(after) and varies(pd.DataFrame({0: each})) for each in listed):
        links.append(replace(constant(range(after.shape[1]), len(after)), by_place=True))
    if joined:
        return links + labels_from(operation, joined.items())
    return links + [renumbered(after)] * (not labelled)


def _joined(sides: list[Operand], index: pd.Index, level: Any) -> dict[Operand, Rows]:
    """The rows of two sides whose labels differ, and may repeat."""
    if len(sides) != 2 or sides[0].table.index.equals(sides[1].table.index):
        return {}
    left, right = (row_numbers(side.table.index) for side in sides)
    for how in ("outer", "left"):
        aligned = left.align(right, join=how, level=level)
        if aligned[0].index.equals(index):
            return {
                side: Rows.take(positions_in(k)) for side, k in zip(sides, aligned, strict=True)
            }
    raise NotCoveredError


def _own(operation: Operation, *, exact: bool = True) -> list[Link]:
    """A cell reads its earlier self, and the whole of any other operand."""
    first, after = operation.operands[0], operation.table
    every, width = range(after.shape[1]), first.table.shape[1]
    if len(first.table) != len(after) or (
        dimensions(first.value) and not dimensions(operation.result)
    ):
        raise NotCoveredError
    paired = dimensions(first.value) == 2 == dimensions(operation.result)
    if paired and width != len(every):
        raise NotCoveredError
    read: Columns = copies(every) if paired else dict.fromkeys(every, range(width))
    cells = Link(first.input, read, Rows.same(len(after)), exact=exact)
    links = kept(operation, first, read) if exact else [*kept(operation, first, {}), cells]
    return links + [whole(other, every, len(after)) for other in operation.operands[1:]]


def _converted(operation: Operation) -> _Links:
    if len(operation.operands) > 1 or operation.operands[0].table.shape != (1, 1):
        raise NotCoveredError
    return [Link(0, {0: (0,)}, Rows.same(1)), renumbered(operation.table)]


def _accessor(operation: Operation) -> _Links:
    call = operation.call
    others = call.kwargs.get("others", call.args[0] if call.args else None)
    if len(operation.calls) != 2 or call.name in _NOT_BY_ROW:
        raise NotCoveredError
    if call.name in _OF_ALL_ROWS:
        return _coded(operation)
    used = leaves([call.args, dict(call.kwargs)])
    links = _own(operation, exact=all(map(is_self_contained, used)))
    if call.name not in ("cat", "repeat"):
        return links
    links, after = [link for link in links if link.input == 0], operation.table
    for other in operands_in(others):
        names = other.table.columns
        for link in lined_up(other, after.index, names, labels=is_labelled(operation.result)):
            links.append(replace(link, columns={0: range(len(names))}))
    return links


def _coded(operation: Operation) -> _Links:
    """A category's number depends on which other values there are."""
    if operation.part:
        raise NotCoveredError
    return [*_own(operation), whole(operation.operands[0], [0], len(operation.table), "condition")]


def _cut(operation: Operation) -> _Links:
    given, first, height = arguments(operation), operation.operands[0], len(operation.table)
    if given["x"] is not first or operation.part:
        raise NotCoveredError
    bins = given["bins"].value if isinstance(given["bins"], Operand) else given["bins"]
    return _own(operation) + [whole(first, [0], height)] * pd.api.types.is_integer(bins)


def _is_in(operation: Operation) -> _Links:
    first, *others = operation.operands
    if not others:
        return _own(operation)
    if len(others) > 1 or first.table.shape[1] > 1 or others[0].table.shape[1] > 1:
        if dimensions(first.value) == 2 and any(is_labelled(o.value) for o in others):
            raise NotCoveredError
        return _own(operation)
    # A value that is there is found in certain rows. One that is not was compared with all.
    cells, among = first.table.iloc[:, 0], others[0].table.iloc[:, 0]
    codes, values = pd.factorize(among, use_na_sentinel=False)
    found = pd.Index(values).get_indexer(cells)
    there = (found >= 0) & operation.table.iloc[:, 0].to_numpy(bool)
    matches = Rows.take(found).then(Rows.groups(codes, len(values)))
    everything = Rows.all(len(cells), len(among))
    return [
        *(link for link in _own(operation) if link.input == 0),
        Link(1, {0: (0,)}, only(matches, there)),
        Link(1, {0: (0,)}, only(everything, ~there)),
    ]


def _duplicated(operation: Operation) -> _Links:
    first, given = operation.operands[0], arguments(operation)
    keys, keep = key_columns(first, given.get("subset")), given.get("keep", "first")
    height = len(first.table)
    others = rivals(keys, keep, np.arange(height), height, 0)
    twins = Deferred([0], partial(_twins, first.table, keys, keep))
    return [*kept(operation, first, {}), twins, others]


def key_codes(keys: pd.DataFrame) -> Positions:
    """The same number for rows with the same keys, empty ones included."""
    keys = keys.set_axis(range(keys.shape[1]), axis=1).reset_index(drop=True)
    return positions_in(keys.groupby(list(keys), sort=False, dropna=False).ngroup())


def _twins(table: pd.DataFrame, keys: list[int], keep: Any) -> Iterator[Link]:
    codes = key_codes(pd.DataFrame(table).iloc[:, keys])
    order = np.argsort(codes, kind="stable")
    own = np.argsort(order)
    starts = own if keep == "last" else codes[order].searchsorted(codes)
    stops = own + 1 if keep == "first" else codes[order].searchsorted(codes, side="right")
    yield Link(0, {0: keys}, Rows.windows(starts, stops, order))


def _mapped(operation: Operation) -> _Links:
    """`map` and `apply`. A Series to look cells up in has a rule of its own."""
    first, given = operation.operands[0], arguments(operation)
    function = given.get("func", given.get("arg", given.get("mapper")))
    function = function.value if isinstance(function, Operand) else function
    is_function = callable(function) or isinstance(function, UserFunction)
    applies = operation.call.name != "map"
    # `transform` gives a function the whole column if it fails on a cell.
    if operation.call.name == "transform" and not isinstance(function, np.ufunc):
        raise NotCoveredError
    if not (is_function or (isinstance(function, dict) and not applies)):
        raise NotCoveredError
    # A frame among the further arguments is read in ways that are not known.
    extra = any(dimensions(other.value) for other in operation.operands[1:])
    exact = is_self_contained(function) and not extra
    if not applies or isinstance(function, np.ufunc) or function in _PARSERS:
        return _own(operation, exact=exact)
    if dimensions(first.value) == 1 and given.get("by_row") is not False:
        return _own(operation, exact=exact)
    after, every = operation.table, range(operation.table.shape[1])
    if not is_across(given) or not after.index.equals(first.table.index):
        raise NotCoveredError
    read: Columns = dict.fromkeys(
        every, _columns_read(function, first.table, bool(given.get("raw")))
    )
    others = (whole(other, every, len(after)) for other in operation.operands[1:])
    cells = Link(0, read, Rows.same(len(after)), exact=exact)
    return [*kept(operation, first, {}), cells, *others]


_LABEL = object()


def _columns_read(function: Any, table: pd.DataFrame, raw: bool) -> list[int]:
    def key_of(attribute: str) -> Hashable | None:
        if attribute == "name":
            return _LABEL
        return None if hasattr(pd.Series, attribute) else attribute

    known = isinstance(function, UserFunction) and not raw
    keys = keys_read(function.function, 0, key_of=key_of) if known else None
    if keys is None:
        return list(range(table.shape[1]))
    named = sorted(set(columns_named(table, [k for k in keys if k in table.columns])))
    return named + levels(table) * (_LABEL in keys)


def _evaluated(operation: Operation) -> _Links:
    first, after = operation.operands[0], operation.table
    if not (is_labelled(operation.result) and after.index.equals(first.table.index)):
        raise NotCoveredError
    statements = statements_of(arguments(operation)["expr"])
    made: dict[Hashable, list[Link]] = {}
    for target, text in statements:
        made[target] = expression_links(text, operation, 0, made)
    if None in made:
        if dimensions(operation.result) != 1:
            raise NotCoveredError
        return [*kept(operation, first, {}), *made[None]]
    earlier, links = columns_by_name(first.table, after), []
    for name, found in made.items():
        columns = columns_named(after, [name])
        earlier[columns] = -1
        links += [replace(k, columns=dict.fromkeys(columns, k.columns[0])) for k in found]
    return [*kept(operation, first, copies(earlier)), *links]


def _blank(operation: Operation) -> _Links:
    first, after = operation.operands[0], operation.table
    if len(operation.operands) > 1 or first.table.shape != after.shape:
        raise NotCoveredError
    return [*kept(operation, first, {}), constant(range(after.shape[1]), len(after))]


_OPERATIONS: dict[str, Callable[[Operation], _Links]] = by_name(
    {
        _lined_up: " ".join(OPERATORS) + " clip between numpy.clip numpy.isclose",
        _own: "astype round __round__ abs isna isnull notna notnull replace convert_dtypes "
        "infer_objects pandas.isna pandas.isnull pandas.notna pandas.notnull pandas.to_datetime "
        "pandas.to_numeric pandas.to_timedelta numpy.round numpy.around numpy.nan_to_num "
        f"numpy.digitize numpy.real numpy.imag builtins.abs builtins.round {_OF_TIMES}",
        _converted: "item builtins.float builtins.int builtins.bool builtins.str numpy.float64",
        _accessor: "str.* dt.* cat.*",
        _coded: " ".join(_OF_ALL_ROWS),
        _cut: "pandas.cut",
        _is_in: "isin numpy.isin",
        _duplicated: "duplicated",
        _mapped: "map apply transform",
        _evaluated: "eval",
        _blank: "numpy.zeros_like numpy.ones_like numpy.full_like",
    }
)


@rule(*_OPERATIONS)
def cell_by_cell(operation: Operation) -> _Links | None:
    if not operation.operands:
        return None
    if operation.subject is None:
        data = next(iter((*(operation.call.args or ()), *operation.call.kwargs.values())), None)
        links = _OPERATIONS.get(name_of(operation), _lined_up)
        return links(operation) if links is _lined_up or data is operation.operands[0] else None
    return _OPERATIONS.get(name_of(operation), _accessor)(operation)
