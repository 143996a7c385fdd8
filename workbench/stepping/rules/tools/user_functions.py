"""Whether a function that pandas calls for each row or cell reads nothing but what it is given."""

import builtins
import dis
from collections.abc import Iterator
from functools import partial
from itertools import islice, pairwise
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.params.code.syntax import closure_of, global_names, nested_code, syntax_of
from workbench.engine.params.code.usercode import is_user_class, is_user_code
from workbench.stepping.operation import Operand, UserFunction

_DATA = (pd.DataFrame, pd.Series, pd.Index, np.ndarray, np.number, Iterator)
_MUTATORS = ("add", "append", "extend", "insert", "pop", "remove", "setdefault", "update")
_MOST_ITEMS = 100
"""A large container is a lookup table, whose first items show what it holds."""


def is_self_contained(function: Any) -> bool:
    """Not if it can reach a table, or a number from one, or keeps state from call to call."""
    pending, seen = [function], {}
    while pending:
        value = pending.pop()
        if id(value) in seen or isinstance(value, Operand):
            continue
        seen[id(value)] = value
        if isinstance(value, _DATA) or (isinstance(value, FunctionType) and _keeps_state(value)):
            return False
        pending += _reached_from(value)
    return True


def _reached_from(value: Any) -> list[Any]:
    if isinstance(value, UserFunction):
        return [value.function]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, dict | list | tuple | set | frozenset):
        return list(islice(value.values() if isinstance(value, dict) else value, _MOST_ITEMS))
    if isinstance(value, FunctionType):
        return _variables_of(value) if is_user_code(value) else [vars(value).get("__wrapped__")]
    if isinstance(value, type | ModuleType):
        is_users = is_user_code(value)
        return [v for k, v in vars(value).items() if k[:2] != "__" or k == "__call__"] * is_users
    if is_user_class(type(value)):
        return [type(value), object.__getstate__(value)]
    if type(value).__module__.startswith(("pandas.core.indexing", "pandas.core.groupby")):
        return [value.obj]
    if not callable(value):
        return []
    return [
        getattr(value, name, None) for name in ("__self__", "__func__", "__wrapped__", "pyfunc")
    ]


def _outer_variables(function: FunctionType) -> dict[str, Any]:
    """One that has been deleted since may have been anything, so it counts as an array."""
    code, gone = function.__code__, np.empty(0)
    names = global_names(code)
    found = {k: function.__globals__.get(k, vars(builtins).get(k, gone)) for k in names}
    return found | dict.fromkeys(code.co_freevars, gone) | closure_of(function)


def _variables_of(function: FunctionType) -> list[Any]:
    return [*_outer_variables(function).values(), function.__defaults__, function.__kwdefaults__]


def _keeps_state(function: FunctionType) -> bool:
    """A counter or a log, which it writes and never reads, decides nothing."""
    if not is_user_code(function):
        return False
    code, outer = function.__code__, _outer_variables(function)
    read = outer.keys() - syntax_of(code, function.__globals__).written_only
    holders = {name for name in read if isinstance(outer[name], dict | list | set)}
    steps = [step for each in nested_code(code) for step in dis.get_instructions(each)]
    return any(
        step.opname == "STORE_ATTR"
        or (step.opname == "STORE_SUBSCR" and bool(holders))
        or (step.opname in ("STORE_GLOBAL", "STORE_DEREF") and step.argval in read)
        or (step.argrepr in holders and following.argval in _MUTATORS)
        for step, following in pairwise(steps)
    )
