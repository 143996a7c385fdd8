"""Which rule gives the links of which operation."""

from collections.abc import Callable
from typing import TypeVar

from workbench.engine.links import StatedLinks
from workbench.stepping.operation import Operation

Rule = Callable[[Operation], StatedLinks | None]
"""It gives `None` for a use that it does not cover, whose links are then inferred."""

R = TypeVar("R", bound=Rule)

RULES: dict[str, Rule] = {}


def rule(*names: str) -> Callable[[R], R]:
    """For the operations so named: `merge`, `loc.__getitem__`, `pandas.concat`, or `groupby.*`."""

    def register(function: R) -> R:
        RULES.update(dict.fromkeys(names, function))
        return function

    return register


def rule_for(operation: Operation) -> Rule | None:
    name = ".".join(call.name for call in operation.calls)
    return RULES.get(name) or RULES.get(f"{name.partition('.')[0]}.*")
