"""The text of a lambda, where that text alone gives the same function."""

import ast
import builtins
import linecache
from contextlib import suppress
from types import CodeType, FunctionType

import numpy as np
import pandas as pd

from workbench.timeseries.sameness import code_steps

_PROVIDED = vars(builtins) | {"pd": pd, "np": np}


def lambda_source(function: FunctionType, where: str) -> str:
    code = function.__code__
    remedy = "Give it as text, such as 'lambda df: df.round(2)', or as an expression."
    if code.co_name != "<lambda>" or function.__defaults__ or function.__kwdefaults__:
        raise TypeError(f"{where}: only a lambda without default values can be saved. {remedy}")
    seen = vars(builtins) | function.__globals__
    used = {name for operation, name in code_steps(code) if operation == "LOAD_GLOBAL"}
    foreign = {
        name for name in used if name not in _PROVIDED or seen.get(name) is not _PROVIDED[name]
    }
    if needed := sorted({*foreign, *code.co_freevars}):
        raise TypeError(
            f"{where}: the lambda uses {', '.join(needed)}, which a file cannot hold. "
            "Write the values into it: it may use only pd, np and Python's built-ins."
        )
    if text := typed_lambda(function):
        return text
    raise TypeError(f"{where}: the lambda's source cannot be found. {remedy}")


def typed_lambda(function: FunctionType) -> str | None:
    """The lambda's text, on one line."""
    code = function.__code__
    source = "".join(linecache.getlines(code.co_filename, function.__globals__))
    with suppress(SyntaxError):
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
                # A line may hold several lambdas, and the file may have been edited since.
                compiled = compile(ast.Expression(node), "", "eval").co_consts
                if any(
                    isinstance(c, CodeType) and code_steps(c) == code_steps(code) for c in compiled
                ):
                    typed = ast.get_source_segment(source, node)
                    return typed if typed and "\n" not in typed else ast.unparse(node)
    return None
