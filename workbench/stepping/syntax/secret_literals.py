"""The texts in a source file that the code around them shows to be secrets."""

import ast
import warnings
from collections import defaultdict
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from workbench.io.secrets import MASK
from workbench.io.secrets.names import names_secret


class Cover(NamedTuple):
    """Stands in for these bytes of one line."""

    start: int
    stop: int
    text: bytes


@lru_cache(16)
def covers_in(source: str) -> dict[int, list[Cover]]:
    """By line number, from right to left. With them the source parses, and no line moves."""
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source)
    except (SyntaxError, RecursionError):
        return {}
    lines, found = source.encode().split(b"\n"), defaultdict[int, set[Cover]](set)
    for text in (each for name, value in named_values(tree) for each in _secrets(name, value)):
        first, last = text.lineno, text.end_lineno or text.lineno
        quote = '"' if first == last else '"""'
        for line in range(first, last + 1):
            start = text.col_offset if line == first else 0
            stop = text.end_col_offset if line == last else None
            cover = (quote + MASK) * (line == first) + quote * (line == last)
            found[line].add(Cover(start, stop or len(lines[line - 1]), cover.encode()))
    return {line: sorted(covers, reverse=True) for line, covers in found.items()}


def named_values(tree: ast.AST) -> Iterator[tuple[str, ast.AST | None]]:
    """Assignments, keyword arguments, default values and dict entries, the outermost first."""
    for name, value in (pair for node in ast.walk(tree) for pair in _named(node)):
        yield name, value
        if isinstance(value, ast.Call) and _name(value.func).endswith("Field"):
            defaults = [one.value for one in value.keywords if one.arg == "default"]
            yield from ((name, default) for default in (*value.args, *defaults))


def _named(node: ast.AST) -> Iterator[tuple[str, ast.AST | None]]:
    match node:
        case ast.Assign(targets, value):
            for target in targets:
                if isinstance(target, ast.Tuple) and isinstance(value, ast.Tuple):
                    yield from zip(map(_name, target.elts), value.elts, strict=False)
                yield _name(target), value
        case ast.AnnAssign(target, _, given):
            yield _name(target), given
        case ast.keyword(str(name), value):
            yield name, value
        case ast.Dict(keys, values):
            yield from zip(map(_name, keys), values, strict=True)
        case ast.Call(function, [key, value]):
            if _name(function) in ("get", "getenv", "setdefault", "putenv", "add_header"):
                yield _name(key), value
        case ast.arguments():
            positional = reversed([*node.posonlyargs, *node.args])
            yield from zip((a.arg for a in positional), reversed(node.defaults), strict=False)
            yield from zip((a.arg for a in node.kwonlyargs), node.kw_defaults, strict=True)


def _name(node: ast.AST | None) -> str:
    match node:
        case ast.Name(name) | ast.Attribute(_, name) | ast.Constant(str(name)):
            return name
        case ast.Subscript(_, ast.Constant(str(name))):
            return name
    return ""


def _secrets(name: str, value: ast.AST | None) -> Iterator[ast.Constant]:
    match value:
        case ast.Constant(str(text) | bytes(text)) if text and names_secret(name, text):
            yield value
        case ast.BoolOp(_, parts):
            yield from (found for part in parts for found in _secrets(name, part))
        case ast.BinOp(one, ast.Add(), other) | ast.IfExp(_, one, other):
            yield from (*_secrets(name, one), *_secrets(name, other))
        case ast.Tuple([_, password]) | ast.Call(_, [_, password]) if name.endswith("auth"):
            yield from _secrets(name, password)
