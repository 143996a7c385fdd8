"""What a function's code says and reads, apart from its layout and where it was typed."""

import __future__

import ast
import dis
import linecache
import re
import warnings
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, pairwise
from types import CodeType, FunctionType
from typing import Any, Literal

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda

_ADDING = frozenset({"append", "appendleft", "extend", "add", "update", "put", "set"})
_WITHOUT_EFFECT = ("PUSH_NULL", "EXTENDED_ARG", "NOP")
_TESTS = ("CONTAINS_OP", "TO_BOOL", "UNARY_NOT", "POP_JUMP")
_QUERYING = frozenset({"query", "eval", "sql", "execute"})
_IN_QUERY = re.compile(r"(?:@|\b(?:from|join)\s+)(\w+)", re.IGNORECASE)
_READING_ENVIRONMENT = frozenset({"environ", "getenv", "expandvars"})
_UNREAD_FIELDS = frozenset({"ctx", "kind", "type_comment", "returns"})


@dataclass(frozen=True)
class Syntax:
    """A function's code as plain values."""

    tokens: tuple[Any, ...]
    """Texts for the structure, and a pair of a name and a value for each literal."""
    globals: tuple[str, ...]
    written_only: frozenset[str] = frozenset()
    """Names that it only adds to, such as a counter or a log. Their values decide nothing."""
    paths: tuple[tuple[str, ...], ...] | None = None
    """Each dotted name in it, or `None` without its source."""
    imports: tuple[tuple[str, str], ...] = ()
    """The module of each import inside it, and the name taken from that, if any."""
    variables: tuple[str, ...] = ()
    """The environment variables that it names."""
    looks_up: Literal["", "given", "built"] = ""
    """Whether it also reads one by a name that it is given, or that it puts together."""


def syntax_of(code: CodeType, scope: dict[str, Any], *, by_source: bool = True) -> Syntax:
    """From the syntax tree where the source can be had, and else from the bytecode."""
    linecache.lazycache(code.co_filename, scope)
    return _syntax(code, code.co_filename, by_source)


@lru_cache(8192)
def _syntax(code: CodeType, _filename: str, by_source: bool) -> Syntax:
    names = tuple(sorted(global_names(code) | _named_in_queries(code)))
    node = definition_of(code) if by_source else None
    if node is None:
        reads = any(_READING_ENVIRONMENT & set(each.co_names) for each in nested_code(code))
        return Syntax(code_steps(code), names, looks_up="given" if reads else "")
    body = node.body if isinstance(node.body, list) else [node.body]
    nodes = [each for statement in body for each in ast.walk(statement)]
    # Decorators and defaults are left out: they count by what they gave.
    arguments = code.co_argcount, code.co_posonlyargcount, code.co_kwonlyargcount
    listed = [each.arg for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)]
    head = f"{type(node).__name__}{arguments}{listed}{node.args.vararg is None}"
    keys = list(_environment_keys(nodes))
    return Syntax(
        (head, *_tokens(node.body, "")),
        names,
        _written_only(nodes),
        _paths(nodes),
        tuple((module, name or "") for module, name, _ in imports_in(nodes)),
        tuple(sorted({str(key.value) for key in keys if isinstance(key, ast.Constant)})),
        _looks_up(keys, nodes),
    )


def nested_code(code: CodeType) -> Iterator[CodeType]:
    """This code, and that of the functions, classes and comprehensions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from nested_code(constant)


def closure_of(function: FunctionType) -> dict[str, Any]:
    """The variables of the functions around it, but for those that have no value now."""
    found = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        with suppress(ValueError):
            found[name] = cell.cell_contents
    return found


def global_names(code: CodeType) -> frozenset[str]:
    """The global and built-in names that the code loads."""
    return _operands(code, "LOAD_GLOBAL", "LOAD_NAME")


def _named_in_queries(code: CodeType) -> set[str]:
    """The variables that pandas finds by `@name` in a query, and DuckDB by `from name`."""
    if _QUERYING.isdisjoint(name for each in nested_code(code) for name in each.co_names):
        return set()
    steps = (step for step in code_steps(code) if isinstance(step, tuple))
    return {name for _, text in steps for name in _IN_QUERY.findall(str(text))}


def assigned_attributes(code: CodeType) -> frozenset[str]:
    """The attributes that the code sets, on any object."""
    return _operands(code, "STORE_ATTR")


def rebound_names(code: CodeType) -> frozenset[str]:
    """The outer variables that the code both reads and assigns."""
    assigned = _operands(code, "STORE_GLOBAL", "STORE_DEREF")
    return assigned & _operands(code, "LOAD_GLOBAL", "LOAD_DEREF")


@lru_cache(4096)
def tested_names(code: CodeType) -> frozenset[str]:
    """The outer variables whose content it tests, as with `in`, `not` or `setdefault`."""
    return frozenset(
        step.argval
        for step, following in pairwise(_instructions(code))
        if step.opname.endswith(("_GLOBAL", "_DEREF"))
        and (following.opname.startswith(_TESTS) or following.argval == "setdefault")
    )


@lru_cache(8192)
def _operands(code: CodeType, *operations: str) -> frozenset[str]:
    return frozenset(step.argval for step in _instructions(code) if step.opname in operations)


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    steps = (step for each in nested_code(code) for step in dis.get_instructions(each))
    return (step for step in steps if step.opname != "EXTENDED_ARG")


def code_steps(code: CodeType) -> tuple[Any, ...]:
    """What the code does. A cell and a module compile calls on an imported module differently."""
    kept = [step for step in dis.get_instructions(code) if step.opname not in _WITHOUT_EFFECT]
    offsets = [step.offset for step in kept]
    steps: list[Any] = [f"{code.co_varnames}{code.co_argcount}"]
    for step in kept:
        value = step.argval
        if step.opcode in dis.hasconst:
            value = code.co_consts[step.arg or 0]
            if isinstance(value, CodeType):
                steps += code_steps(value)
            else:
                # By repr, since 1, 1.0 and True are equal.
                steps.append(("", value if isinstance(value, str | frozenset) else repr(value)))
            continue
        if step.opcode in dis.hasjrel:
            value = bisect_left(offsets, value)
        steps.append(f"{step.opname.replace('METHOD', 'ATTR')} {value}")
    return tuple(steps)


def definition_of(code: CodeType) -> Definition | None:
    """The `def` or `lambda` that compiles to this code. A file edited since may hold none."""
    flags = code.co_flags & __future__.annotations.compiler_flag
    text = "".join(linecache.getlines(code.co_filename))
    found = _definitions(text, flags).get(code.co_name, {})
    # Its own line first: a file may hold a thousand functions of one name.
    for compiled, node in chain(found.get(code.co_firstlineno, ()), *found.values()):
        if compiled == code or code_steps(compiled) == code_steps(code):
            return node
    return None


@lru_cache(64)
def _definitions(text: str, flags: int) -> dict[str, dict[int, list[tuple[CodeType, Definition]]]]:
    """By name and first line."""
    flags |= ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(text)
            module = compile(tree, "", "exec", flags, dont_inherit=True)
    except (SyntaxError, ValueError):
        return {}
    by_line: dict[tuple[str, int], list[Definition]] = {}
    for node in ast.walk(tree):
        if isinstance(node, Definition):
            name = getattr(node, "name", "<lambda>")
            by_line.setdefault((name, first_line(node)), []).append(node)
    found: dict[str, dict[int, list[tuple[CodeType, Definition]]]] = {}
    for code in nested_code(module):
        nodes = by_line.get((code.co_name, code.co_firstlineno), [])
        if len(nodes) > 1:
            nodes = [node for node in nodes if _holds(node, code)]
        if nodes:
            lines = found.setdefault(code.co_name, {})
            lines.setdefault(code.co_firstlineno, []).append((code, nodes[-1]))
    return found


def first_line(node: ast.stmt | ast.expr) -> int:
    """Its decorators count."""
    return min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))


def _holds(node: Definition, code: CodeType) -> bool:
    body: Any = node.body if isinstance(node, ast.Lambda) else node
    start, end = (body.lineno, body.col_offset), (body.end_lineno, body.end_col_offset)
    return any(
        start <= (line, column) and (last_line, last_column) <= end
        for line, last_line, column, last_column in code.co_positions()
        if column is not None and last_column
    )


def _tokens(node: Any, name: str) -> Iterator[Any]:
    """Unlike `ast.dump`, the same on every Python. `name` is what a literal here is called."""
    if isinstance(node, list):
        for each in node:
            if not _says_nothing(each):
                yield from _tokens(each, name)
    elif isinstance(node, ast.Constant):
        yield name, node.value
    elif isinstance(node, ast.AST):
        yield f"({type(node).__name__}"
        for field, value in sorted(ast.iter_fields(node)):
            if field in _UNREAD_FIELDS or value is None or value == []:
                continue
            yield field
            if isinstance(node, ast.JoinedStr):
                value = [part for part in value if getattr(part, "value", None) != ""]
            if isinstance(node, ast.Dict) and field == "values":
                for key, item in zip(node.keys, value, strict=True):
                    yield from _tokens(item, str(key.value) if type(key) is ast.Constant else "")
            else:
                yield from _tokens(value, _label(node) if field == "value" else "")
        yield ")"
    else:
        yield repr(node)


def _says_nothing(node: Any) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


def _label(node: ast.AST) -> str:
    match node:
        case (
            ast.AnnAssign(ast.Name(name))
            | ast.keyword(arg=str(name))
            | ast.Assign([ast.Name(name) | ast.Attribute(attr=name)])
        ):
            return name
    return ""


def _written_only(nodes: list[ast.AST]) -> frozenset[str]:
    uses = Counter(node.id for node in nodes if isinstance(node, ast.Name))
    for node in nodes:
        match node:
            case ast.Expr(ast.Call(ast.Attribute(ast.Name(name), method))) if method in _ADDING:
                uses[name] -= 1
            case ast.AugAssign(ast.Name(name)):
                uses[name] -= 1
            case ast.Subscript(ast.Name(name), ctx=ast.Store()):
                uses[name] -= 1
    return frozenset(name for name, count in uses.items() if not count)


def _paths(nodes: list[ast.AST]) -> tuple[tuple[str, ...], ...]:
    inner = {id(node.value) for node in nodes if isinstance(node, ast.Attribute)}
    paths = set()
    for node in nodes:
        path: tuple[str, ...] = ()
        root = node
        while isinstance(root, ast.Attribute):
            path, root = (root.attr, *path), root.value
        if isinstance(root, ast.Name) and id(node) not in inner:
            paths.add((root.id, *path))
    return tuple(sorted(paths))


def imports_in(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, str | None, str | None]]:
    """The module of each import among these, the name taken from it, and its alias."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from ((each.name, None, each.asname) for each in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            yield from ((module, each.name, each.asname) for each in node.names)


def _looks_up(keys: list[ast.expr], nodes: list[ast.AST]) -> Literal["", "given", "built"]:
    if {type(key) for key in keys} - {ast.Constant, ast.Name, ast.Attribute, ast.Subscript}:
        return "built"
    # Any use but by a literal name counts: `expandvars(path)`, `url.format(**os.environ)`.
    uses = sum(getattr(n, "attr", getattr(n, "id", "")) in _READING_ENVIRONMENT for n in nodes)
    return "given" if uses > sum(isinstance(key, ast.Constant) for key in keys) else ""


def _environment_keys(nodes: list[ast.AST]) -> Iterator[ast.expr]:
    for node in nodes:
        match node:
            case ast.Subscript(by, name) | ast.Call(by, [name, *_]) if ast.unparse(by).endswith(
                ("environ", "environ.get", "getenv")
            ):
                yield name
