"""Asking the rules for an operation's links, so that one that fails gives no wrong answer."""

from collections.abc import Callable, Iterable
from functools import partial
from typing import TypeVar

from workbench.engine.links import Deferred, Link
from workbench.stepping.operation import Operation
from workbench.stepping.rules.tools.registry import NotCoveredError, rules_for
from workbench.stepping.rules.tools.repetition import quietly

T = TypeVar("T")

STRICT = False
"""Tests set this, so that a rule that fails raises where it would leave the links inferred."""


def links_of(operation: Operation) -> list[Link | Deferred] | None:
    """From `operation.table` to the tables of its operands; `None` where no rule knows."""
    for found in rules_for(operation):
        if (stated := attempt(partial(found, operation))) is not None:
            return [
                Deferred(link.columns, partial(_worked_out, link, operation))
                if isinstance(link, Deferred)
                else link
                for link in stated
            ]
    return None


def _worked_out(deferred: Deferred, operation: Operation) -> list[Link]:
    """It is too late to infer the step's links, so those that fail may read any cell."""
    if (links := attempt(lambda: deferred.links)) is not None:
        return links
    widths = [range(operand.table.shape[1]) for operand in operation.operands]
    return [
        Link(input, dict.fromkeys(deferred.columns, columns), None, exact=False)
        for input, columns in enumerate(widths)
    ]


def attempt(work: Callable[[], Iterable[T] | None]) -> list[T] | None:
    """`None` if the work fails."""
    try:
        with quietly():
            found = work()
            return None if found is None else list(found)
    except NotCoveredError:
        return None
    except Exception:
        # pandas takes more kinds of argument than any rule foresees, and "not known" is an answer.
        if STRICT:
            raise
        return None
