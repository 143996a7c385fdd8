"""Which of Python's syntax an expression may use. Whatever is not named here is refused."""

import ast
import math
import operator
from collections.abc import Callable, Iterable, Mapping
from difflib import get_close_matches
from functools import partial
from typing import Any

from workbench.engine.expressions import operators
from workbench.engine.expressions.errors import ExpressionError
from workbench.engine.expressions.source import BACKTICKS, MAX_DEPTH, TOO_DEEP, Source
from workbench.engine.expressions.tree import Constant, Name, Node, Operation, evaluate
from workbench.engine.expressions.vocabulary import (
    FUNCTIONS,
    METHODS,
    PROPERTIES,
    WINDOW_STATISTICS,
    WINDOWS,
    Method,
)
from workbench.engine.wording import count

NAMED_NUMBERS = {"inf": math.inf, "Inf": math.inf}

_UNARY: dict[type[ast.unaryop], Callable[[Any], Any]] = {
    ast.Not: operators.negate,
    ast.Invert: operators.negate,
    ast.USub: lambda value: -operators.numeric(value),
    ast.UAdd: operators.numeric,
}
_REMEDIES: dict[type[ast.AST], str] = {
    ast.BinOp: "The operators are + - * / // % and, for a power, **.",
    ast.Compare: "Compare with `==`, or test for empty cells with `.isna()`.",
    ast.IfExp: "Write `x.where(condition, otherwise)`.",
    ast.Subscript: f"Write a column's name by itself. {BACKTICKS}",
    ast.List: "A list of constants can follow `in`, as in `hour in [7, 8]`.",
    ast.Tuple: "Write decimals with a point, and a list after `in`, as in `hour in [7, 8]`.",
}


def read(text: str) -> Node:
    source = Source(text)
    syntax = source.parse()
    _check_depth(syntax)
    return _Reader(source).read(syntax)


def _check_depth(syntax: ast.expr) -> None:
    level: list[ast.AST] = [syntax]
    # A name's node has one more below it.
    for _ in range(MAX_DEPTH + 2):
        level = [child for node in level for child in ast.iter_child_nodes(node)]
    if level:
        raise ExpressionError(TOO_DEEP)


class _Reader:
    def __init__(self, source: Source) -> None:
        self._source = source

    def read(self, node: ast.expr) -> Node:
        match node:
            case ast.Constant(value=None | int() | float() | str() as value):
                return Constant(operators.bounded(value))
            case ast.Name(id=identifier):
                return Name(self._source.name(identifier))
            case ast.UnaryOp(op=sign, operand=operand):
                return self._operation(node, _UNARY[type(sign)], [self.read(operand)])
            case ast.BinOp(left=left, op=sign, right=right) if type(sign) in operators.ARITHMETIC:
                apply = partial(operators.calculate, operators.ARITHMETIC[type(sign)])
                return self._operation(node, apply, [self.read(left), self.read(right)])
            case ast.BoolOp(op=word, values=parts):
                both = operator.and_ if isinstance(word, ast.And) else operator.or_
                apply = partial(operators.connect, both)
                return self._operation(node, apply, map(self.read, parts))
            case ast.Compare(ops=signs) if not {ast.Is, ast.IsNot} & set(map(type, signs)):
                apply = partial(operators.compare, [type(sign) for sign in signs])
                sides = list(map(self._value_or_list, [node.left, *node.comparators]))
                for at, relation in enumerate(signs, start=1):
                    fixed = any(isinstance(side, Constant) for side in sides[at - 1 : at + 1])
                    if isinstance(relation, ast.In | ast.NotIn) and not fixed:
                        # `a in b` looks for each of a's values in every row of b.
                        sides[at] = Operation("", lambda b: b, (sides[at],), row_wise=False)
                return self._operation(node, apply, sides)
            case ast.Call(func=ast.Name(id=identifier)):
                return self._function(node, self._source.name(identifier))
            case ast.Call(func=ast.Attribute() as called):
                return self._call(node, called)
            case ast.Attribute():
                return self._property(node)
        remedy = "Use columns, constants, operators and the listed functions and methods."
        raise self._refusal(node, _REMEDIES.get(type(node), remedy))

    def _value_or_list(self, node: ast.expr) -> Node:
        if not isinstance(node, ast.List | ast.Tuple):
            return self.read(node)
        values = []
        for item in map(self.read, node.elts):
            if isinstance(item, Constant):
                values.append(item.value)
            elif isinstance(item, Name) and item.name in NAMED_NUMBERS:
                values.append(NAMED_NUMBERS[item.name])
            else:
                raise self._refusal(node, "A list holds only constants. Put text in quotes.")
        return Constant(tuple(values))

    def _operation(
        self, node: ast.expr, apply: Callable[..., Any], operands: Iterable[Node]
    ) -> Node:
        operation = Operation(self._source.quote(node), apply, tuple(operands))
        if all(isinstance(operand, Constant) for operand in operation.operands):
            # So that `-1` can be a setting, and `9**9**9` is refused before any frame is at hand.
            return Constant(evaluate(operation, {}))
        return operation

    def _function(self, node: ast.Call, name: str) -> Node:
        if name not in FUNCTIONS:
            remedy = f"Write it as a method: `x.{name}()`." if name in METHODS else None
            raise self._refusal(node, remedy or _offer(name, FUNCTIONS, "function"))
        function = FUNCTIONS[name]
        # One argument more would be numpy's `out`, and overwrite a column.
        if node.keywords or len(node.args) != function.nin:
            raise self._refusal(node, f"Give `{name}` {count(function.nin, 'unnamed argument')}.")
        return self._operation(
            node,
            lambda *values: function(*map(operators.numeric, values)),
            map(self.read, node.args),
        )

    def _property(self, node: ast.Attribute) -> Node:
        owner, name = self._member(node)
        if name in PROPERTIES:
            return self._method(node, self.read(owner), name, PROPERTIES[name], {})
        if name in METHODS:
            raise self._refusal(node, f"Call it with brackets: `.{name}()`.")
        if name.startswith("dt.") or f"dt.{name}" in PROPERTIES:
            raise self._refusal(node, _offer(name, PROPERTIES, "part of a time"))
        raise self._refusal(node, f"An expression reads columns, not attributes. {BACKTICKS}")

    def _call(self, node: ast.Call, called: ast.Attribute) -> Node:
        owner, name = self._member(called)
        match owner:
            case ast.Call(func=ast.Attribute(attr=kind, value=column)) if kind in WINDOWS:
                arguments = self._arguments(owner, kind, WINDOWS[kind])
                target = self._method(owner, self.read(column), kind, WINDOWS[kind], arguments)
                offered = WINDOW_STATISTICS
            case ast.Name(id="np" | "numpy" | "math") if name in FUNCTIONS:
                raise self._refusal(node, f"Write `{name}(...)` by itself.")
            case _:
                target, offered = self.read(owner), METHODS
        if name in WINDOWS:
            raise self._refusal(node, "Follow the window with a statistic, such as `.mean()`.")
        if name not in offered:
            raise self._refusal(node, _offer(name, offered, "method"))
        method = offered[name]
        return self._method(node, target, name, method, self._arguments(node, name, method))

    def _member(self, node: ast.Attribute) -> tuple[ast.expr, str]:
        name = self._source.name(node.attr)
        if isinstance(node.value, ast.Attribute) and node.value.attr in ("str", "dt"):
            return node.value.value, f"{node.value.attr}.{name}"
        return node.value, name

    def _method(
        self, node: ast.expr, target: Node, name: str, method: Method, arguments: Mapping[str, Node]
    ) -> Node:
        if isinstance(target, Constant):
            raise self._refusal(node, "Call a method on a column, not on a constant.")
        quoted = self._source.quote(node)
        return Operation(quoted, method.apply, (target,), name, arguments, method.row_wise)

    def _arguments(self, node: ast.Call, name: str, method: Method) -> dict[str, Node]:
        given = dict(zip(list(method.parameters)[: method.positional], node.args, strict=False))
        given |= {str(keyword.arg): keyword.value for keyword in node.keywords}
        if len(given) < len(node.args) + len(node.keywords) or given.keys() - method.parameters:
            takes = ", ".join(f"`{parameter}=`" for parameter in method.parameters)
            raise self._refusal(node, f"`{name}` takes {takes or 'no arguments'}.")
        arguments = {}
        for parameter, written in given.items():
            if (setting := method.parameters[parameter]) is None:
                arguments[parameter] = self.read(written)
                continue
            arguments[parameter] = value = self._value_or_list(written)
            if isinstance(value, Name) and value.name in NAMED_NUMBERS:
                arguments[parameter] = value = Constant(NAMED_NUMBERS[value.name])
            if not (isinstance(value, Constant) and setting.accepts(value.value)):
                raise self._refusal(node, f"`{parameter}` must be {setting.wanted}.")
        return arguments

    def _refusal(self, node: ast.expr, remedy: str) -> ExpressionError:
        return ExpressionError(f"{self._source.quote(node)} is not allowed. {remedy}")


def _offer(name: str, offered: Mapping[str, Any], kind: str) -> str:
    near = get_close_matches(name, offered, n=1)
    hint = f"Did you mean `{near[0]}`? " if near else ""
    return (
        f"`{name}` is not a {kind} of expressions. {hint}Choose from: {', '.join(sorted(offered))}."
    )
