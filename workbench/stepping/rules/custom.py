"""Rules that users state for functions of their own."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeVar

import pandas as pd

from workbench.engine.links import Deferred, Link, StatedLinks
from workbench.stepping.operation import Call, Operation, UserFunction
from workbench.stepping.rules.tools.registry import rule, set_rule, users_rule
from workbench.stepping.rules.tools.verification import require, verified

R = TypeVar("R", bound=Callable[[Operation], StatedLinks | None])


def rule_for(function: Callable[..., Any]) -> Callable[[R], R]:
    """State where the cells of a function's result come from. A call of it is then one step.

    The rule gets the recorded `Operation` and gives links from its `table` to the tables of its
    `operands`, or `None` where it does not know. It must not call the function. The columns of
    a link that `carries` are checked against the result, and if they differ, links are inferred.

    >>> def every_other(table):
    ...     return table.iloc[::2]
    >>> @rule_for(every_other)
    ... def every_other_links(operation):
    ...     before, after = operation.operands[0].table, operation.table
    ...     return [carried(before, after, Rows.take(range(0, len(before), 2)))]
    """
    if not callable(function):
        raise TypeError(
            f"rule_for got a {type(function).__name__}. "
            "Give it the function that the rule is for: `@rule_for(my_function)`."
        )

    def register(stated_by: R) -> R:
        def checked(operation: Operation) -> StatedLinks | None:
            stated = stated_by(operation)
            return None if stated is None else [_checked(link, operation) for link in stated]

        set_rule(function, checked)
        return stated_by

    return register


@rule("pipe")
def piped(operation: Operation) -> StatedLinks | None:
    function, *args = operation.call.args or (None,)
    if not (isinstance(function, UserFunction) and (stated := users_rule(function.function))):
        return None
    call = Call("pipe", (operation.subject, *args), operation.call.kwargs)
    return stated(replace(operation, subject=None, calls=(call,), function=function.function))


def _checked(link: Link | Deferred, operation: Operation) -> Link | Deferred:
    if isinstance(link, Deferred):
        return Deferred(link.columns, lambda: [_fitting(made, operation) for made in link.links])
    return _fitting(link, operation)


def _fitting(link: Link, operation: Operation) -> Link:
    require(0 <= link.input < len(operation.operands), "its inputs")
    before, after = operation.operands[link.input].table, operation.table
    require(_within(link.columns, before, after), "its columns")
    require(link.rows is None or link.rows.height == len(after), "the number of rows")
    is_copy = link.carries and link.rows is not None and not link.rows.gathers
    return verified(link, operation) if is_copy else link


def _within(columns: Mapping[int | None, Any], before: pd.DataFrame, after: pd.DataFrame) -> bool:
    return all(
        (new or 0) < max(after.shape[1], 1) and max(read, default=-1) < before.shape[1]
        for new, read in columns.items()
    )
