"""The text of a lambda, where that text alone gives the same function."""

import ast
import builtins
import dis
import linecache
from collections.abc import Iterator
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

import numpy as np
import pandas as pd

_PROVIDED = vars(builtins) | {"pd": pd, "np": np}


def lambda_source(function: FunctionType, where: str) -> str:
    code = function.__code__
    remedy = "Give it as text, such as 'lambda df: df.round(2)', or as an expression."
    if code.co_name != "<lambda>" or function.__defaults__ or function.__kwdefaults__:
        raise TypeError(f"{where}: only a lambda without default values can be saved. {remedy}")
    steps = list(_steps(code))
    seen = vars(builtins) | function.__globals__
    used = {name for operation, name in steps if operation == "LOAD_GLOBAL"}
    foreign = {
        name for name in used if name not in _PROVIDED or seen.get(name) is not _PROVIDED[name]
    }
    if needed := sorted({*foreign, *code.co_freevars}):
        raise TypeError(
            f"{where}: the lambda uses {', '.join(needed)}, which a file cannot hold. "
            "Write the values into it: it may use only pd, np and Python's built-ins."
        )
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
                # A line may hold several lambdas, and the file may have been edited since.
                compiled = compile(ast.Expression(node), "", "eval").co_consts
                if any(isinstance(c, CodeType) and list(_steps(c)) == steps for c in compiled):
                    typed = ast.get_source_segment(source, node)
                    return typed if typed and "\n" not in typed else ast.unparse(node)
    raise TypeError(f"{where}: the lambda's source cannot be found. {remedy}")


def _steps(code: CodeType) -> Iterator[tuple[str, Any]]:
    """What the code does, less the ways in which calls on an imported module are compiled."""
    yield "arguments", code.co_varnames
    for step in dis.get_instructions(code):
        if isinstance(step.argval, CodeType):
            yield from _steps(step.argval)
        elif step.opname not in ("PUSH_NULL", "EXTENDED_ARG"):
            value = repr(step.argval) if step.opcode in dis.hasconst else step.argval
            yield (
                step.opname.replace("METHOD", "ATTR"),
                None if step.opcode in dis.hasjrel else value,
            )
