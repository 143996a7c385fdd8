"""Reading a recorded call's arguments by name."""

import inspect
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import lru_cache
from typing import Any

import pandas as pd

from workbench.engine.links import index_level
from workbench.stepping.operation import Call, Operand, Operation
from workbench.stepping.rules.tools.registry import NotCoveredError

_signature = lru_cache(512)(inspect.signature)


def arguments(operation: Operation) -> dict[str, Any]:
    """Those that its first call was given, by name. `Operand`s stay as they are."""
    call, subject = operation.calls[0], operation.subject
    if subject is None:
        assert operation.function is not None
        return named(call, operation.function)
    return named(call, getattr(type(subject.value), call.name), method=True)


def named(call: Call, function: Callable[..., Any], *, method: bool = False) -> dict[str, Any]:
    """For any call of a chain: `named(call, Rolling.mean, method=True)`. Defaults are left out."""
    if not call.args:
        return dict(call.kwargs)
    found: dict[str, Any] = {}
    parameters = list(_signature(function).parameters.values())[method:]
    for at, parameter in enumerate(parameters[: len(call.args)]):
        if parameter.kind is parameter.VAR_POSITIONAL:
            found[parameter.name] = call.args[at:]
            break
        found[parameter.name] = call.args[at]
    return found | dict(call.kwargs)


def leaves(argument: Any) -> Iterator[Any]:
    """All that it holds, through lists, tuples, slices and the values of dicts."""
    if isinstance(argument, slice):
        argument = argument.start, argument.stop, argument.step
    if type(argument) in (list, tuple, dict):
        for item in argument.values() if isinstance(argument, dict) else argument:
            yield from leaves(item)
    else:
        yield argument


def operands_in(argument: Any) -> list[Operand]:
    return [leaf for leaf in leaves(argument) if isinstance(leaf, Operand)]


def plain(argument: Any, instead: Mapping[Operand, Any] | None = None) -> Any:
    """As pandas got it: each `Operand` gives way to its value, or to its entry in `instead`."""
    if isinstance(argument, Operand):
        return instead[argument] if instead and argument in instead else argument.value
    if isinstance(argument, slice):
        return slice(*plain((argument.start, argument.stop, argument.step), instead))
    if type(argument) is dict:
        return {key: plain(item, instead) for key, item in argument.items()}
    if type(argument) in (list, tuple):
        return type(argument)(plain(item, instead) for item in argument)
    return argument


def listed(argument: Any) -> list[Any]:
    """One label or several, as a list. A tuple is one label."""
    if argument is None or isinstance(argument, list):
        return argument or []
    value = plain(argument)
    several = pd.api.types.is_list_like(value) and not isinstance(value, tuple)
    return list(value) if several else [value]


def is_across(given: Mapping[str, Any]) -> bool:
    """Whether these arguments say `axis=1`."""
    return given.get("axis") in (1, "columns")


def columns_named(table: pd.DataFrame, names: Any) -> list[int]:
    """The positions of the columns so named, or else of the index levels, as links give them."""
    return [at for name in listed(names) for at in _column_named(table, plain(name))]


def _column_named(table: pd.DataFrame, name: Any) -> list[int]:
    if isinstance(name, Hashable) and name in table.columns:
        found = table.columns.get_loc(name)
        return [found] if isinstance(found, int) else pd.RangeIndex(table.shape[1])[found].tolist()
    if isinstance(name, Hashable) and name in table.index.names:
        return [index_level(table.index.names.index(name))]
    raise NotCoveredError
