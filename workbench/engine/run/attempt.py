"""One call of one step."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from workbench.engine.context import Report, StepContext, check_cancelled
from workbench.engine.run.event_loop import wait_for


@dataclass(frozen=True)
class Outcome:
    value: Any
    error: Exception | None
    seconds: float
    report: Report


@dataclass(frozen=True)
class Call:
    """A step's function with its arguments, and what to do with its value on the same thread."""

    start: Callable[[], Any]
    finish: Callable[[Any], Any]


def attempt(call: Call, context: StepContext) -> Outcome:
    began = perf_counter()
    with context.active():
        try:
            check_cancelled()
            value = call.start()
            if inspect.isawaitable(value):
                value = wait_for(value)
            return Outcome(call.finish(value), None, perf_counter() - began, context.report)
        except Exception as error:
            return Outcome(None, error, perf_counter() - began, context.report)


def watched(items: Iterator[Any]) -> Iterator[Any]:
    """The same items, stopping if the run is cancelled."""
    for item in items:
        check_cancelled()
        yield item
