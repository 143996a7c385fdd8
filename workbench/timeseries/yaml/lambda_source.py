"""The text of a lambda, where that text alone gives the same function."""

import ast
import builtins
import linecache
from types import FunctionType

import numpy as np
import pandas as pd

from workbench.engine.params.code.syntax import definition_of, global_names

_PROVIDED = vars(builtins) | {"pd": pd, "np": np}


def lambda_source(function: FunctionType, where: str) -> str:
    code = function.__code__
    remedy = "Give it as text, such as 'lambda df: df.round(2)', or as an expression."
    if code.co_name != "<lambda>" or function.__defaults__ or function.__kwdefaults__:
        raise TypeError(f"{where}: only a lambda without default values can be saved. {remedy}")
    seen = vars(builtins) | function.__globals__
    used = global_names(code)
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
    if (node := definition_of(code)) is None:
        return None
    typed = ast.get_source_segment(source, node)
    return typed if typed and "\n" not in typed else ast.unparse(node)
