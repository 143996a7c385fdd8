"""A lambda given as text: checked when the step is made, compiled only when it runs."""

import ast
import hashlib
import linecache
import re
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

Code = str | Callable[[pd.DataFrame], Any]

_EXAMPLE = "Write it like 'lambda df: df.price > 0'."


def is_lambda_text(text: str) -> bool:
    """Whether it starts with the keyword. `lambda_1 * 2` starts with a column's name."""
    return bool(re.match(r"\s*lambda\b", text))


def is_function(code: object) -> bool:
    return is_lambda_text(code) if isinstance(code, str) else callable(code)


def as_function(code: Code) -> Callable[[pd.DataFrame], Any]:
    return compile_lambda_text(code) if isinstance(code, str) else code


def check_lambda_text(text: str) -> None:
    try:
        syntax = ast.parse(text.strip(), mode="eval")
    except SyntaxError as error:
        raise ValueError(f"The lambda text is not valid Python: {error.msg}. {_EXAMPLE}") from None
    except (RecursionError, MemoryError):
        raise ValueError("The lambda text nests too deeply for Python. Split it up.") from None
    if not isinstance(syntax.body, ast.Lambda):
        raise ValueError(f"The text must be one lambda and nothing else. {_EXAMPLE}")


def compile_lambda_text(text: str) -> Callable[[pd.DataFrame], Any]:
    """The function. This runs the user's code, since default arguments are worked out now."""
    source = text.strip()
    # Named after its content, so that one step's traceback never shows another's line.
    name = f"<lambda text {hashlib.sha256(source.encode()).hexdigest()[:8]}>"
    linecache.cache[name] = (len(source), None, f"{source}\n".splitlines(keepends=True), name)
    return eval(compile(source, name, "eval"), {"pd": pd, "np": np})
