"""Which rule gives the links of which operation, and which finders look for its mistakes."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeVar

import pandas as pd

from workbench.engine.links import StatedLinks
from workbench.engine.outcomes.findings import Finding
from workbench.stepping.operation import Operation

Rule = Callable[[Operation], StatedLinks | None]
"""It gives `None` for a use that it does not cover. The next rule of that name is then asked."""
Finder = Callable[[Operation], Iterable[Finding]]
"""It must be cheap where nothing is wrong, since the `repr` of a trace asks for findings."""

T = TypeVar("T")
F = TypeVar("F", bound=Callable[[Operation], Any])

_RULES: dict[str, list[Rule]] = defaultdict(list)
_FINDERS: dict[str, list[Finder]] = defaultdict(list)
_USERS_RULES: list[tuple[Callable[..., Any], Rule]] = []


class NotCoveredError(Exception):
    """For a rule's helpers to raise where the rule itself would give `None`."""


def rule(*names: str) -> Callable[[F], F]:
    """For the operations so named: `merge`, `loc.__getitem__`, `pandas.concat`, or `groupby.*`.

    `ufunc` names every ufunc of numpy and scipy, and `*` every operation.
    """
    return _registrar(_RULES, names)


def finder(*names: str) -> Callable[[F], F]:
    """For the silent mistakes of these operations, which are named as for `rule`."""
    return _registrar(_FINDERS, names)


def by_name(family: Mapping[T, str]) -> dict[str, T]:
    """A family's table, which lists the names of the operations that each function serves."""
    return {name: function for function, names in family.items() for name in names.split()}


def set_rule(function: Callable[..., Any], stated: Rule) -> None:
    _USERS_RULES[:] = [pair for pair in _USERS_RULES if pair[0] is not function]
    _USERS_RULES.append((function, stated))


def users_rule(function: Any) -> Rule | None:
    """The recorder makes one step of a function that has one, and does not step into it."""
    return next((stated for known, stated in _USERS_RULES if known is function), None)


def rules_for(operation: Operation) -> list[Rule]:
    if stated := users_rule(operation.function):
        return [stated]
    return [found for name in _names(operation) for found in _RULES.get(name, ())]


def finders_for(operation: Operation) -> list[Finder]:
    return [found for name in _names(operation) for found in _FINDERS.get(name, ())]


def name_of(operation: Operation) -> str:
    return ".".join(call.name for call in operation.calls)


def _registrar(table: dict[str, list[Any]], names: Iterable[str]) -> Callable[[F], F]:
    def register(function: F) -> F:
        for name in names:
            table[name].append(function)
        return function

    return register


def _names(operation: Operation) -> list[str]:
    if _is_overridden(operation):
        return []
    chained = [f"{operation.calls[0].name}.*"] if operation.subject else []
    ufunc = ["ufunc"] if type(operation.function).__name__ == "ufunc" else []
    return [name_of(operation), *chained, *ufunc, "*"]


def _is_overridden(operation: Operation) -> bool:
    """A subclass's own `merge` may do anything."""
    value = operation.subject and operation.subject.value
    if not isinstance(value, pd.DataFrame | pd.Series):
        return False
    name = operation.calls[0].name
    owner = next((cls for cls in type(value).__mro__ if name in vars(cls)), pd.DataFrame)
    return owner.__module__.partition(".")[0] != "pandas"
