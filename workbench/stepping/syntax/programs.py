"""Rewritten code, and copies of the user's functions that run it."""

import __future__

import ast
import inspect
import linecache
import warnings
from collections.abc import Callable
from copy import deepcopy
from dataclasses import dataclass
from functools import lru_cache, partial
from itertools import pairwise
from types import CodeType, FunctionType, MethodType
from typing import Any

from workbench.engine.params.code.syntax import definition_of, first_line, nested_code
from workbench.engine.params.code.usercode import is_user_file
from workbench.stepping.syntax.rewriter import Rewriter
from workbench.stepping.syntax.sites import Point, Site, SourceFile

_HOOKS = "<the recorder's hooks>"
"""A constant that each call has replaced by hooks of its own. A variable would show."""
_RENAMED = "<entered>"
_GENERATORS = inspect.CO_GENERATOR | inspect.CO_ASYNC_GENERATOR


@dataclass(frozen=True, eq=False)
class Program:
    """One function, script or cell."""

    sites: list[Site]
    statements: list[Site]
    code: CodeType | None = None
    """`None` for a cell that IPython compiles."""

    def bound_to(self, hooks: object) -> CodeType:
        assert self.code
        return _with_constants(self.code, lambda text: hooks if text == _HOOKS else text)

    def statement_at(self, point: Point) -> Site | None:
        around = (site for site in self.statements if site.start <= point <= site.end)
        return max(around, key=lambda site: site.start, default=None)


def script_program(file: SourceFile, flags: int = 0) -> Program:
    rewriter = Rewriter(file, partial(ast.Constant, _HOOKS))
    # Python's own check comes first, for its errors and warnings.
    compile(file.text, file.name, "exec", flags, dont_inherit=True)
    with warnings.catch_warnings(action="ignore"):
        tree = ast.Module(rewriter.module(ast.parse(file.text).body), [])
        code = compile(tree, file.name, "exec", flags, dont_inherit=True)
    return Program(rewriter.sites, rewriter.statements, code)


def function_in(callee: Any) -> FunctionType | None:
    """The user's function that runs when this is called."""
    kind = type(callee)
    if kind is FunctionType:
        return callee if is_user_file(callee.__code__.co_filename) else None
    if kind is MethodType or kind is partial:
        return function_in(callee.__func__ if kind is MethodType else callee.func)
    method = next((vars(base)["__call__"] for base in kind.__mro__ if "__call__" in vars(base)), 0)
    return function_in(method) if type(method) is FunctionType else None


def program_of(function: FunctionType) -> Program | None:
    """`None` for a generator, and where the text that was loaded can no longer be had."""
    code = function.__code__
    if code.co_flags & _GENERATORS:
        return None
    linecache.lazycache(code.co_filename, function.__globals__)
    return _program(code, code.co_filename, code.co_qualname)


def running(callee: Any, code: CodeType) -> Any:
    """A callable like `callee`, with the same variables, that runs this code instead."""
    kind = type(callee)
    if kind is MethodType:
        return MethodType(running(callee.__func__, code), callee.__self__)
    if kind is partial:
        return partial(running(callee.func, code), *callee.args, **callee.keywords)
    if kind is not FunctionType:
        return MethodType(running(function_in(callee), code), callee)
    cells = dict(zip(callee.__code__.co_freevars, callee.__closure__ or (), strict=True))
    closure = tuple(cells[name] for name in code.co_freevars)
    copy = FunctionType(code, callee.__globals__, callee.__name__, callee.__defaults__, closure)
    copy.__kwdefaults__, copy.__qualname__ = callee.__kwdefaults__, callee.__qualname__
    return copy


@lru_cache(1024)
def _program(code: CodeType, filename: str, qualified_name: str) -> Program | None:
    found = definition_of(code)
    if found is None or not _is_in_place(found, code):
        return None
    file = SourceFile(filename, "".join(linecache.getlines(filename)))
    rewriter = Rewriter(file, partial(ast.Constant, _HOOKS))
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = _enclosed(_rewritten(deepcopy(found), rewriter), code)
            flags = code.co_flags & __future__.annotations.compiler_flag
            module = compile(tree, filename, "exec", flags, dont_inherit=True)
    except (SyntaxError, RecursionError):  # Nested too deeply, once it has hooks.
        return None
    made = next(each for each in nested_code(module) if each.co_name == _RENAMED)
    if not set(made.co_freevars) <= set(code.co_freevars):
        return None
    prefix = made.co_qualname
    made = _with_constants(made, lambda text: text.replace(prefix, qualified_name))
    made = made.replace(co_name=code.co_name)
    return Program(rewriter.sites, rewriter.statements, made)


def _is_in_place(node: Any, code: CodeType) -> bool:
    """An edit may have moved a function, and its tracebacks must keep their lines."""
    placed = [each for each in ast.walk(node) if hasattr(each, "lineno")]
    lines = {line for each in placed for line in (each.lineno, each.end_lineno)}  # type: ignore[attr-defined]
    return first_line(node) == code.co_firstlineno and all(
        line in lines for *_, line in code.co_lines() if line
    )


def _rewritten(node: Any, rewriter: Rewriter) -> ast.stmt:
    """Defaults, annotations and decorators are left out: they have had their effect."""
    is_async = isinstance(node, ast.AsyncFunctionDef)
    made: Any = ast.parse(f"{'async ' * is_async}def f(): pass").body[0]
    made.name, made.args = _RENAMED, node.args
    node.args.defaults, node.args.kw_defaults = [], [None] * len(node.args.kwonlyargs)
    parameters = [each for each in ast.iter_child_nodes(node.args) if isinstance(each, ast.arg)]
    for parameter in parameters:
        parameter.annotation = None
    body = node.body
    if isinstance(node, ast.Lambda):
        body = [ast.copy_location(ast.Return(body), body)]
    made.body = rewriter.function(body, [parameter.arg for parameter in parameters])
    return ast.copy_location(made, node)


def _enclosed(function: ast.stmt, code: CodeType) -> ast.Module:
    """Inside a function that has its free variables, and a class that spells `__private` alike."""
    function.lineno = code.co_firstlineno
    path = code.co_qualname.split(".")
    classes = [name for name, after in pairwise(path) if after != "<locals>"]
    owner = next((name for name in reversed(classes) if name.isidentifier()), "")
    # Private names ignore these underscores, which keep the class from hiding the real one.
    tree: Any = ast.parse(f"def outer({', '.join(code.co_freevars)}):\n class _____{owner}: pass")
    (tree.body[0].body[0] if owner else tree.body[0]).body = [function]
    return tree


def _with_constants(code: CodeType, change: Callable[[str], Any]) -> CodeType:
    """With each text among its constants changed, and its qualified name, at any depth."""

    def changed(constant: Any) -> Any:
        if isinstance(constant, CodeType):
            return _with_constants(constant, change)
        return change(constant) if isinstance(constant, str) else constant

    constants = tuple(map(changed, code.co_consts))
    return code.replace(co_consts=constants, co_qualname=change(code.co_qualname))
