"""Where async steps run: on the loop of a caller that awaits the run, else on a private one."""

import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from workbench.engine.cancel import CancelToken
from workbench.engine.context import check_cancelled, current

if TYPE_CHECKING:
    from asyncio import AbstractEventLoop

T = TypeVar("T")

WAKE_SECONDS = 0.2
"""A waiting thread misses a Ctrl-C that the system hands to another, until it next wakes."""

_LOOP_THREAD = "workbench-async-steps"
_UNWINDING_SECONDS = 5
_CALLERS_LOOP: ContextVar["AbstractEventLoop | None"] = ContextVar("workbench_loop", default=None)
_starting_loop = threading.Lock()


def on_step_loop() -> bool:
    """Whether blocking this thread would freeze the loop on which async steps run."""
    import asyncio

    if threading.current_thread().name == _LOOP_THREAD:
        return True
    try:
        return asyncio.get_running_loop() is _CALLERS_LOOP.get()
    except RuntimeError:
        return False


def wait_for(awaitable: Awaitable[T]) -> T:
    """Block until the awaitable is done, or the calling step is cancelled."""
    import asyncio

    if on_step_loop():
        raise RuntimeError(
            "An async step cannot block on a pipeline that has async steps. "
            "Call it through `await asyncio.to_thread(...)`."
        )
    with _starting_loop:
        loop = _CALLERS_LOOP.get() or _private_loop()
    abandoned, unwound, step = CancelToken(), threading.Event(), current()

    async def resolve() -> T:
        own = asyncio.current_task()
        assert own
        abandoned.future.add_done_callback(lambda _: loop.call_soon_threadsafe(own.cancel))
        try:
            return await awaitable
        finally:
            unwound.set()

    try:
        task = asyncio.run_coroutine_threadsafe(resolve(), loop)
        awaited: list[Future[Any]] = [task, step.token.future] if step else [task]
        while not wait(awaited, WAKE_SECONDS, FIRST_COMPLETED).done:
            pass
    except KeyboardInterrupt:
        # Through a token, since Ctrl-C may come before `task` is assigned. The cancellation must
        # have arrived before the caller goes on to start another run.
        abandoned.cancel()
        unwound.wait(_UNWINDING_SECONDS)
        raise
    task.cancel()
    check_cancelled()
    return task.result()


async def off_loop(work: Callable[[CancelToken], T]) -> T:
    """Await a blocking run. Its async steps use this loop, and cancelling the task stops it."""
    import asyncio

    token, loop = CancelToken(), asyncio.get_running_loop()
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def drive() -> None:
        _CALLERS_LOOP.set(loop)
        try:
            outcome.set_result(work(token))
        except BaseException as error:
            outcome.set_exception(error)

    # Not the loop's own pool: runs could fill it while their steps wait for a thread of it.
    threading.Thread(target=copy_context().run, args=(drive,), daemon=True).start()
    ended = asyncio.wrap_future(outcome)
    try:
        await asyncio.wait([ended])
    except asyncio.CancelledError:
        token.cancel()
        await asyncio.wait([ended])
        ended.exception()
        raise
    return ended.result()


@cache
def _private_loop() -> "AbstractEventLoop":
    """A loop of our own, since Jupyter's is busy running the cell that waits for us."""
    import asyncio

    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, name=_LOOP_THREAD, daemon=True).start()
    return loop
