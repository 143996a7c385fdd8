"""Calling pandas again, on copies that carry row numbers along."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Positions
from workbench.stepping.operation import Call, Operand, Operation, UserFunction
from workbench.stepping.rules.tools.arguments import arguments, leaves, plain
from workbench.stepping.rules.tools.registry import NotCoveredError

ROW = "__workbench_row__"
"""The name of the column that `numbered` adds."""

_COMPUTING = ("pandas", "numpy", "scipy")
_PURE_BUILTINS = (abs, all, any, bool, float, int, len, list, max, min, object, set, str, sum)
_CONVERSIONS = ("to_frame", "to_numpy", "to_period", "to_series", "to_timestamp")
_NEVER = ("sample", "plot", "hist", "boxplot", "save", "savetxt", "savez", "tofile", "dump")


def repeat(
    operation: Operation,
    instead: Mapping[Operand, Any] | None = None,
    calls: Sequence[Call] | None = None,
) -> Any:
    """What the operation, or these `calls` on its subject, give with some operands replaced.

    A writer, a random draw or a function of the user's raises `NotCoveredError`.
    """
    calls = calls or operation.calls
    _require_harmless(operation, calls)
    given = {operand: _copy(operand.value) for operand in operation.operands} | dict(instead or {})
    found: Any = given[operation.subject] if operation.subject else None
    with quietly():
        for at, call in enumerate(calls):
            is_function = at == 0 and operation.subject is None
            found = operation.function if is_function else getattr(found, call.name)
            if call.args is not None:
                kwargs = {k: v for k, v in call.kwargs.items() if k not in ("inplace", "out")}
                found = found(*plain(call.args, given), **plain(kwargs, given))
    return found


def changed_call(operation: Operation, *without: str, **changes: Any) -> Call:
    """Its first call, with some arguments left out or changed, for `repeat`."""
    kept = {name: value for name, value in arguments(operation).items() if name not in without}
    return Call(operation.calls[0].name, (), kept | changes)


@contextmanager
def quietly() -> Iterator[None]:
    """The user has had each warning once already."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        yield


def row_numbers(index: pd.Index) -> pd.Series:
    """Each label's position, for an operation that goes by labels alone."""
    return pd.Series(np.arange(len(index)), index, name=ROW, copy=False)


def numbered(table: pd.DataFrame, name: str = ROW) -> pd.DataFrame:
    """With each row's position in one more column, the last."""
    table = pd.DataFrame(table).copy(deep=False)
    table.insert(table.shape[1], name, np.arange(len(table)))
    return table


def positions_in(numbers: Any) -> Positions:
    """Row numbers that came through an operation. One that is empty there is -1."""
    found = np.asarray(numbers)
    if found.dtype.kind not in "iu":
        found = np.where(pd.isna(found), -1, found)
    return found.astype(np.intp, copy=False)


def _copy(value: Any) -> Any:
    if isinstance(value, pd.DataFrame | pd.Series):
        # A subclass's constructor is the user's code.
        return (pd.DataFrame if value.ndim == 2 else pd.Series)(value).copy(deep=False)
    return value.copy() if isinstance(value, np.ndarray | list) else value


def _require_harmless(operation: Operation, calls: Sequence[Call]) -> None:
    used = [leaf for call in calls for leaf in leaves([call.args, dict(call.kwargs)])]
    if not all(map(_only_computes, [operation.function, *used])):
        raise NotCoveredError
    for call in calls:
        name = call.name.rpartition(".")[2]
        writes = name.startswith("to_") and operation.subject and name not in _CONVERSIONS
        if writes or name in _NEVER or name.startswith("read_"):
            raise NotCoveredError


def _only_computes(argument: Any) -> bool:
    if isinstance(argument, pd.NamedAgg):
        return _only_computes(argument.aggfunc)
    if isinstance(argument, UserFunction | Iterator | np.random.Generator | np.random.RandomState):
        return False
    if not callable(argument) or any(argument is known for known in _PURE_BUILTINS):
        return True
    if isinstance(argument, np.ufunc):
        return "(vectorized)" not in argument.__name__
    module = getattr(argument, "__module__", None) or ""
    wraps = isinstance(argument, np.vectorize) or hasattr(argument, "__self__")
    return module.partition(".")[0] in _COMPUTING and "random" not in module and not wraps
