"""What a function of the user's reads of its group or column, by its source alone."""

import ast
from collections.abc import Callable, Hashable, Sequence
from types import FunctionType
from typing import Any

import pandas as pd

from workbench.engine.links import Link, Rows
from workbench.engine.params.code.syntax import definition_of, nested_code
from workbench.stepping.operation import Call, Operation, UserFunction
from workbench.stepping.rules.along_rows import BY_POSITION, FILLING, WINDOWS, window_rows
from workbench.stepping.rules.tools.alignment import copies, kept
from workbench.stepping.rules.tools.arguments import arguments, is_across, named
from workbench.stepping.rules.tools.lanes import Lanes
from workbench.stepping.rules.tools.registry import NotCoveredError, rule
from workbench.stepping.rules.tools.summaries import WORDS
from workbench.stepping.syntax.field_reads import keys_read

_ALONG = {*BY_POSITION, *FILLING, *WINDOWS} - {"rank"}
_CELL_BY_CELL = (
    *("abs", "astype", "clip", "fillna", "isna", "notna", "round"),
    *("eq", "ne", "lt", "le", "gt", "ge", "add", "sub", "mul", "div"),
)
_OF_WHOLE_COLUMN = ("count", "max", "mean", "median", "min", "std", "sum", "var")
_OF_TEXT = ("contains", "len", "lower", "lstrip", "replace", "rstrip", "strip", "title", "upper")


def columns_read(function: Any, table: pd.DataFrame, given: Sequence[int]) -> tuple[int, ...]:
    """Those of the `given` columns that it names, or else all of them."""

    def key_of(attribute: str) -> Hashable | None:
        return None if hasattr(pd.DataFrame, attribute) else attribute

    known = isinstance(function, UserFunction) and len(given) > 1
    names = keys_read(function.function, 0, key_of=key_of) if known else None
    if not names or not all(name in table.columns for name in names) or table.columns.nlevels > 1:
        return tuple(given)
    return tuple(at for at in given if table.columns[at] in names)


def rows_read(
    function: UserFunction, lanes: Callable[[], Lanes], index: pd.Index
) -> Sequence[Rows | None] | None:
    """For one that goes along its group, such as `lambda s: s.shift().rolling(3).mean()`.

    To say that it reads the whole group would be to say that it looks ahead. So its rows are
    unknown unless they can be read off one expression. `None` is for any other function.
    """
    if not isinstance(own := function.function, FunctionType):
        return None
    if _ALONG.isdisjoint(name for code in nested_code(own.__code__) for name in code.co_names):
        return None
    try:
        return _Expression(own, lanes(), index).rows()
    except NotCoveredError:
        return [None]


@rule("apply")
def to_each_column(operation: Operation) -> list[Link] | None:
    """`df.apply(lambda column: column / column.sum())`, where the function is one expression."""
    subject, after = operation.subject, operation.table
    if subject is None or not isinstance(subject.value, pd.DataFrame):
        return None
    given, before = arguments(operation), subject.table
    function = given["func"].function if isinstance(given["func"], UserFunction) else None
    if not isinstance(function, FunctionType) or is_across(given) or set(given) - {"func", "axis"}:
        return None
    same_axes = after.index.equals(before.index) and after.columns.equals(before.columns)
    if not (same_axes and isinstance(operation.result, pd.DataFrame)):
        return None
    reads = _OfColumn(function, Lanes(len(before)), before.index).rows()
    own = copies(range(after.shape[1]))
    return [*kept(operation, subject, {}), *(Link(0, own, rows) for rows in reads)]


class _Expression:
    def __init__(self, function: FunctionType, lanes: Lanes, index: pd.Index) -> None:
        node = definition_of(function.__code__)
        body = node.body if isinstance(node, ast.Lambda) else None
        if isinstance(node, ast.FunctionDef):
            first = node.body[bool(ast.get_docstring(node))]
            body = first.value if isinstance(first, ast.Return) else None
        if node is None or body is None or not node.args.args:
            raise NotCoveredError
        self.function, self.parameter, self.body = function, node.args.args[0].arg, body
        self.lanes, self.index = lanes, index

    def rows(self) -> list[Rows]:
        return self.reads(self.body)

    def reads(self, node: ast.expr) -> list[Rows]:
        match node:
            case ast.Name(self.parameter):
                return [Rows.same(self.lanes.height)]
            case ast.Constant():
                return []
            case ast.UnaryOp(_, inner) | ast.Subscript(inner, ast.Constant(str())):
                return self.reads(inner)
            case ast.Attribute(ast.Name() as inner, name) if not hasattr(pd.DataFrame, name):
                return self.reads(inner)
            case ast.BinOp(left, _, right) | ast.Compare(left, [_], [right]):
                return self.reads(left) + self.reads(right)
            case ast.Call(ast.Attribute(ast.Call(ast.Attribute(inner, name)) as window, last)) if (
                name in WINDOWS and last in WORDS and not node.args and not node.keywords
            ):
                own = [window_rows(name, _given(window, name), self.lanes, self.index)]
            case ast.Call(ast.Attribute(inner, name), args, []) if name in _CELL_BY_CELL:
                return [rows for each in (inner, *args) for rows in self.reads(each)]
            case ast.Call(ast.Attribute(inner, name)) if name in BY_POSITION:
                own = [
                    read.rows for read in BY_POSITION[name](name, _given(node, name), self.lanes)
                ]
            case _:
                raise NotCoveredError
        return [rows.then(earlier) for earlier in self.reads(inner) for rows in own]


class _OfColumn(_Expression):
    def reads(self, node: ast.expr) -> list[Rows]:
        match node:
            case ast.Subscript() | ast.Attribute():  # Of a Series, these pick a row.
                raise NotCoveredError
            case ast.Call(ast.Attribute(ast.Name(self.parameter), name), [], []) if (
                name in _OF_WHOLE_COLUMN
            ):
                return [self.lanes.whole()]
            case ast.Call(ast.Attribute(ast.Attribute(inner, "str"), name)) if (
                name in _OF_TEXT and _has_literals(node.args, node.keywords)
            ):
                return self.reads(inner)
            case ast.Call(ast.Attribute(ast.Name(module), "to_numeric"), [inner], keywords) if (
                self.function.__globals__.get(module) is pd and _has_literals([], keywords)
            ):
                return self.reads(inner)
        return super().reads(node)


def _has_literals(args: list[ast.expr], keywords: list[ast.keyword]) -> bool:
    return all(isinstance(each, ast.Constant) for each in (*args, *(k.value for k in keywords)))


def _given(call: ast.Call, name: str) -> dict[str, Any]:
    """Only literals, since a variable may have changed since."""
    try:
        args = tuple(map(ast.literal_eval, call.args))
        kwargs = {str(each.arg): ast.literal_eval(each.value) for each in call.keywords}
    except ValueError:
        raise NotCoveredError from None
    given = named(Call(name, args, kwargs), getattr(pd.Series, name), method=True)
    if {"axis", "on", "step", "None"} & set(given):
        raise NotCoveredError
    return given
