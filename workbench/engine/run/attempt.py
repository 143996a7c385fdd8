"""One call of one step."""

import inspect
from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any, NamedTuple

from workbench.engine.context import Report, StepContext, check_cancelled
from workbench.engine.run.event_loop import wait_for


class Outcome(NamedTuple):
    value: Any
    error: Exception | None
    seconds: float
    report: Report


Call = Callable[[], Any]
"""A step's function with its arguments, and what its store does with the value on that thread."""


def attempt(call: Call, context: StepContext) -> Outcome:
    began = perf_counter()
    with context.active():
        try:
            check_cancelled()
            return Outcome(call(), None, perf_counter() - began, context.report)
        except Exception as error:
            return Outcome(None, error, perf_counter() - began, context.report)


def awaited(value: Any) -> Any:
    return wait_for(value) if inspect.isawaitable(value) else value


def watched(items: Iterator[Any]) -> Iterator[Any]:
    """The same items, stopping if the run is cancelled."""
    for item in items:
        check_cancelled()
        yield item
