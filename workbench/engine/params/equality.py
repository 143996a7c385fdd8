"""Whether two values, or two components, are the same."""

import ast
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.params.parameters import is_builtin, parameters
from workbench.engine.params.walk import Walk
from workbench.io.files.paths import each_path, in_full, is_path_name


def same_value(one: Any, other: Any) -> bool:
    """Unlike `==`, it has one answer for frames, and compares functions by what they do."""
    if one is other or type(one).__name__ != type(other).__name__:
        return one is other
    if type(one) is dict:
        # Entry by entry, since the two may share a large frame.
        pairs = map(same_value, one.values(), other.values())
        return same_value(list(one), list(other)) and all(pairs)
    return Walk("equality").digest(one) == Walk("equality").digest(other)


def same_component(one: object, other: object) -> bool:
    """A class that was defined again, as by running its cell twice, counts as the same class."""
    mine, theirs = map(_compared, (one, other))
    return same_value(type(one), type(other)) and same_value(mine, theirs)


def _compared(component: object) -> dict[str, Any]:
    """Saving a pipeline respells its paths and its lambdas, and must leave it equal."""
    values = dict(sorted(parameters(component).items()))
    if is_builtin(component) and getattr(component, "holds_user_code", False):
        values = _with_functions(values)
    return values | {
        name: each_path(values[name], in_full) for name in filter(is_path_name, values)
    }


def _with_functions(value: Any) -> Any:
    """Making a lambda that has no default values runs none of it."""
    if isinstance(value, dict):
        return {name: _with_functions(each) for name, each in value.items()}
    with suppress(SyntaxError, ValueError):
        match ast.parse(value.strip(), mode="eval").body if isinstance(value, str) else None:
            case ast.Lambda(ast.arguments(defaults=[], kw_defaults=[])):
                return eval(value.strip(), {"pd": pd, "np": np})
    return value
