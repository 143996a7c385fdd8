"""One call of one step."""

import inspect
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, wait
from dataclasses import dataclass
from functools import cache
from time import perf_counter
from typing import TYPE_CHECKING, Any

from workbench.engine.context import Report, StepContext, check_cancelled

if TYPE_CHECKING:
    import asyncio

_LOOP_THREAD = "workbench-async-steps"
_starting_loop = threading.Lock()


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
                value = _wait_for(value, context)
            return Outcome(call.finish(value), None, perf_counter() - began, context.report)
        except Exception as error:
            return Outcome(None, error, perf_counter() - began, context.report)


def _wait_for(awaitable: Awaitable[Any], context: StepContext) -> Any:
    import asyncio

    if threading.current_thread().name == _LOOP_THREAD:
        raise RuntimeError(
            "An async step cannot block on a pipeline that has async steps. "
            "Call it through `await asyncio.to_thread(...)`."
        )

    async def resolve() -> Any:
        return await awaitable

    with _starting_loop:
        loop = _private_loop()
    task = asyncio.run_coroutine_threadsafe(resolve(), loop)
    try:
        wait([task, context.token.future], return_when=FIRST_COMPLETED)
    finally:
        task.cancel()
    check_cancelled()
    return task.result()


@cache
def _private_loop() -> "asyncio.AbstractEventLoop":
    """A loop of our own, since Jupyter's is busy running the cell that waits for us."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_LOOP_THREAD, daemon=True).start()
    return loop
