"""Which cells the text given to `query` or `eval` reads."""

import ast
import re
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Literal

from workbench.engine.links import Link, Rows
from workbench.stepping.operation import Operand, Operation
from workbench.stepping.rules.tools.alignment import constant, dimensions, levels, lined_up, whole
from workbench.stepping.rules.tools.arguments import columns_named, leaves, operands_in
from workbench.stepping.rules.tools.registry import NotCoveredError
from workbench.stepping.rules.tools.user_functions import is_self_contained

Reach = Literal["row", "all", "unknown"]

_TOKEN = re.compile(r"""("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|`((?:``|[^`])*)`|(@\w+)""")
_TARGET = re.compile(r"\s*(?:`([^`]*)`|(\w+))\s*=(?!=)")
_SPELLED = "_spelled_"
_ACCESSORS = ("str", "dt")
_BY_ROW = ("abs", "between", "fillna", "isin", "isna", "isnull", "notna", "notnull", "round")
_REDUCTIONS = ("count", "max", "mean", "median", "min", "quantile", "std", "sum", "unique", "var")


def statements_of(text: str) -> list[tuple[str | None, str]]:
    """Each line's target, if it assigns, and its expression."""
    found = [(_TARGET.match(line), line) for line in text.splitlines() if line.strip()]
    return [(at[1] or at[2], line[at.end() :]) if at else (None, line) for at, line in found]


def expression_links(
    text: str,
    operation: Operation,
    column: int | None,
    assigned: Mapping[Hashable, list[Link]] | None = None,
) -> list[Link]:
    """To `column`, for each row of the subject. `assigned` has the links of earlier lines."""
    subject = operation.operands[0]
    table, height = subject.table, len(subject.table)
    links = []
    for name, reach in dict.fromkeys(_names(_parsed(text), "row")):
        rows = Rows.same(height) if reach == "row" else Rows.all(height, height)
        if name.startswith("@"):
            found = _variable(operation, name[1:], reach, column)
        elif assigned and name in assigned:
            found = [replace(k, rows=rows.then(k.rows)) for k in assigned[name] if k.rows]
        else:
            is_index = name == "index" and name not in table.columns
            read = levels(table) if is_index else columns_named(table, [name])
            found = [Link(0, {column: read}, rows)]
        links += [replace(link, exact=link.exact and reach != "unknown") for link in found]
    return links or [replace(constant([], height), columns={column: ()})]


def _variable(operation: Operation, name: str, reach: Reach, column: int | None) -> list[Link]:
    value: Any = operation.scope.get(name)
    table = operation.operands[0].table
    if name not in operation.scope or not all(map(is_self_contained, leaves(value))):
        return [Link(0, {column: ()}, Rows.same(len(table)), exact=False)]
    by_row = isinstance(value, Operand) and dimensions(value.value) == 1 and reach == "row"
    if by_row and not isinstance(value.value, list):
        found = lined_up(value, table.index, table.columns[:1])
        return [replace(link, columns={column: link.columns[0]}) for link in found]
    return [whole(operand, [column], len(table)) for operand in operands_in(value)]


def _parsed(text: str) -> ast.AST:
    def spelled(match: re.Match[str]) -> str:
        name = match[3] or (match[2] or "").replace("``", "`")
        return match[1] or f" {_SPELLED}{name.encode().hex()}"

    # pandas gives `&` and `|` the low precedence of `and` and `or`, which `in` depends on.
    python = re.sub(r"[&|]", " and ", _TOKEN.sub(spelled, text))
    try:
        return ast.parse(f"({python}\n)", mode="eval")
    except SyntaxError:
        raise NotCoveredError from None


def _names(node: ast.AST, reach: Reach) -> Iterator[tuple[str, Reach]]:
    """Each column or `@variable`, with how many of its rows one row of the result reads."""
    wider: Reach = "all" if reach == "row" else reach
    match node:
        case ast.Name(name) if name not in ("inf", "Inf"):
            spelled = name.removeprefix(_SPELLED)
            yield (name if spelled == name else bytes.fromhex(spelled).decode()), reach
        case ast.Attribute(ast.Attribute(value, accessor), _) if accessor in _ACCESSORS:
            yield from _names(value, reach)
        case ast.Attribute(value, name) if name in (*_BY_ROW, *_ACCESSORS):
            yield from _names(value, reach)
        case ast.Attribute(value, name):
            yield from _names(value, wider if name in _REDUCTIONS else "unknown")
        case ast.Subscript(value, key) if getattr(value, "attr", None) not in _ACCESSORS:
            yield from (*_names(value, "unknown"), *_names(key, "unknown"))
        case ast.Call(function, args, keywords):
            is_math = isinstance(function, ast.Name) and not function.id.startswith(_SPELLED)
            yield from () if is_math else _names(function, reach)
            for argument in (*args, *keywords):
                yield from _names(
                    argument, wider if getattr(function, "attr", "") == "isin" else reach
                )
        case ast.Compare(left, operators, others):
            yield from _names(left, reach)
            for operator, other in zip(operators, others, strict=True):
                yield from _names(
                    other, wider if isinstance(operator, ast.In | ast.NotIn) else reach
                )
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _names(child, reach)
