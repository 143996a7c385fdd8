"""The text of a user's function or class, checked against the code that is running."""

import ast
import io
import linecache
import re
import textwrap
import tokenize
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from types import FunctionType
from typing import Any

from workbench.engine.params.code.syntax import code_steps, first_line, nested_code
from workbench.engine.params.equality import same_value
from workbench.engine.params.secrecy import named
from workbench.export.code.layout import Brackets, Node, quote
from workbench.export.code.values import CodeError
from workbench.io.secrets import mask
from workbench.stepping.syntax.secret_literals import named_values
from workbench.timeseries.yaml.lambda_source import typed_lambda

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_FORMAT_FIELD = re.compile(r"\{[^{}]*\}|%s")


def definition_text(name: str, functions: Sequence[FunctionType]) -> str:
    """The statement that defines `name` and holds these functions, with its decorators."""
    code = functions[0].__code__
    lines = linecache.getlines(code.co_filename, functions[0].__globals__)
    with suppress(SyntaxError):
        for node in _definitions("".join(lines)).get(name, ()):
            first = first_line(node)
            if first <= code.co_firstlineno <= (node.end_lineno or first):
                typed = "".join(lines[first - 1 : node.end_lineno])
                # Dedenting also changes a string that runs over several lines.
                for text in (
                    textwrap.dedent(typed) if node.col_offset else typed,
                    ast.unparse(node),
                ):
                    if _compiles_to(text, functions):
                        return _without_secrets(text.rstrip(), name)
    raise CodeError(
        f"the source of {name} cannot be found, or has changed since it was run. "
        "Run it again, or move it to a module that can be imported."
    )


@lru_cache(4)
def _definitions(source: str) -> dict[str, list[Any]]:
    """By name. A file may define hundreds of assets, and is parsed once for them all."""
    found: dict[str, list[Any]] = {}
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, _DEFINITIONS):
            found.setdefault(node.name, []).append(node)
    return found


def lambda_text(function: FunctionType) -> str:
    text = typed_lambda(function)
    if text is None:
        raise CodeError(
            "the lambda's source cannot be found. "
            "Give it as text, such as 'lambda df: df.round(2)', or as an expression."
        )
    if function.__defaults__ or function.__kwdefaults__:
        # `k=k` in a loop: the variable has moved on since, and the default has not.
        node: Any = ast.parse(text, mode="eval").body
        by_name = function.__kwdefaults__ or {}
        node.args.defaults = [_literal(value) for value in function.__defaults__ or ()]
        node.args.kw_defaults = [
            _literal(by_name[one.arg]) if one.arg in by_name else None
            for one in node.args.kwonlyargs
        ]
        text = ast.unparse(node)
    return _without_secrets(_requoted(text), "the lambda")


def lambda_node(text: str) -> Node:
    """With the brackets at which ruff would break it, for the usual kinds of body."""
    body: Any = ast.parse(text, mode="eval").body.body  # type: ignore[attr-defined]

    def typed(node: ast.AST) -> str:
        return ast.get_source_segment(text, node) or ""

    if not text.endswith(typed(body)):
        return text
    head = text.removesuffix(typed(body))
    if isinstance(body, ast.Call) and re.fullmatch(r"[\w.]+", typed(body.func)):
        given: list[ast.expr | ast.keyword] = [*body.args, *body.keywords]
        entries = tuple(("", typed(one)) for one in sorted(given, key=lambda one: one.col_offset))
        return Brackets(f"{head}{typed(body.func)}(", entries, ")", on_one_line=text)
    return Brackets(f"{head}(", (("", typed(body)),), ")", commas=False, on_one_line=text)


def _literal(value: Any) -> ast.expr:
    with suppress(ValueError, SyntaxError):
        if same_value(ast.literal_eval(repr(value)), value):
            return ast.parse(repr(value), mode="eval").body
    raise CodeError(
        f"the lambda has a {type(value).__name__} as a default value. Write the value into it."
    )


def _requoted(line: str) -> str:
    for token in reversed(list(tokenize.generate_tokens(io.StringIO(line).readline))):
        # Since Python 3.12, the strings inside an f-string are tokens too.
        if token.type == tokenize.STRING and token.string[0] == "'" and 'f"' not in line:
            start, end = token.start[1], token.end[1]
            line = line[:start] + quote(ast.literal_eval(token.string)) + line[end:]
    return line


def _compiles_to(text: str, functions: Sequence[FunctionType]) -> bool:
    try:
        compiled = [code_steps(code) for code in nested_code(compile(text, "", "exec"))]
    except SyntaxError:
        return False
    return all(code_steps(function.__code__) in compiled for function in functions)


def _without_secrets(text: str, subject: str) -> str:
    tree = ast.parse(text)
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    comments = [token.string for token in tokens if token.type == tokenize.COMMENT]
    texts = [_FORMAT_FIELD.sub("", one) for one in (*comments, *map(_text_of, ast.walk(tree)))]
    if any(mask(one) != one for one in texts) or any(
        named(name).hides(_text_of(value)) for name, value in named_values(tree)
    ):
        raise CodeError(
            f"the source of {subject} holds a key or a password. Read it from os.environ there."
        )
    return text


def _text_of(node: ast.AST | None) -> str:
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
