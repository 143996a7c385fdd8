"""Handing a step's work to another process. The engine still schedules; a thread waits for each."""

import os
import pickle
import sys
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import suppress
from typing import Any
from uuid import uuid4

from workbench.assets.errors import RunnerError
from workbench.assets.execution.workers.channels import (
    Channel,
    DaskChannel,
    FolderChannel,
    WorkerEnd,
)
from workbench.engine import context
from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.outcomes.events import Event
from workbench.engine.outcomes.failure import Failure, traceback_of
from workbench.errors import WorkbenchError

Relay = Callable[[Any], None]
Work = Callable[[Relay, Callable[[], None]], Any]
"""Called with a way to send news to the run, and a check that raises if the run has stopped."""

_POLL_SECONDS = 0.2
_FEWEST_CALLS = 8


class WorkerError(WorkbenchError):
    """The text of a worker's traceback, which pickling drops."""


class Parcel:
    """News that may be large, and so travels only with the call's result."""


def is_dask_client(executor: object) -> bool:
    dask = sys.modules.get("distributed")
    return dask is not None and isinstance(executor, dask.Client)


def dumps(value: object) -> bytes:
    """Unlike plain pickle, this carries what a notebook or a script defines."""
    import cloudpickle

    return bytes(cloudpickle.dumps(value))


class Workers:
    def __init__(self, executor: Any) -> None:
        self.channel: Channel
        self.executor: Executor
        if is_dask_client(executor):
            self.executor, self.channel = executor.get_executor(pure=False), DaskChannel(executor)
            # Twice the threads, so that none idles while its next call is on the way.
            self.capacity = max(_FEWEST_CALLS, 2 * sum(executor.nthreads().values()))
        else:
            self.executor, self.channel = executor, FolderChannel()
            self.capacity = getattr(executor, "_max_workers", None) or os.cpu_count() or 1

    def call(self, work: Work, relay: Relay) -> Any:
        """Run `work` on a worker, on behalf of the calling step."""
        step, call, seen, read = context.current(), uuid4().hex, 0, 0
        assert step

        def take(news: list[bytes]) -> None:
            nonlocal seen
            for number, item in map(pickle.loads, news):
                # Dask runs a killed worker's call again, which then numbers its news afresh.
                if number == seen:
                    seen += 1
                    _pass_on(item, step, relay)

        self.channel.received(call, 0)
        future = self.executor.submit(materialize, dumps(work), call, self.channel.worker_end)
        future.add_done_callback(lambda _, channel=self.channel: channel.forget(call))  # type: ignore[misc]
        awaited: list[Future[Any]] = [future, step.token.future]
        while not wait(awaited, _POLL_SECONDS, FIRST_COMPLETED).done:
            with suppress(FileNotFoundError):  # The call has just ended.
                take(news := self.channel.received(call, read))
                read += len(news)
        if step.token.cancelled:
            future.cancel()
            raise Cancelled
        news, parcels, value, failure = pickle.loads(future.result())
        take(news)
        for parcel in parcels:
            relay(parcel)
        if failure:
            error, text = failure
            raise error from WorkerError(text)
        return value


def _pass_on(item: Any, step: context.StepContext, relay: Relay) -> None:
    if not isinstance(item, Event):
        relay(item)
    elif item.kind == "message":
        context.log(item.message, item.level)
    else:
        step.listener(item)


def materialize(work: bytes, call: str, end: WorkerEnd) -> bytes:
    """A worker's side of one call. Dask's dashboard shows this function's name."""
    news: list[bytes] = []
    parcels: list[Parcel] = []
    token, ended, sending = CancelToken(), threading.Event(), threading.Lock()
    send, run_has_stopped = end.connect()

    def relay(item: Any) -> None:
        if isinstance(item, Parcel):
            return parcels.append(item)
        with sending:
            return news.append(dumps((len(news), item)))

    def confirm() -> None:
        if run_has_stopped():
            raise Cancelled

    def watch() -> None:
        sent = 0
        while not ended.wait(_POLL_SECONDS):
            for item in news[sent:]:
                send(call, item)
                sent += 1
            if run_has_stopped():
                token.cancel()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        confirm()
        with context.StepContext(call, relay, token).active():
            return dumps((news, parcels, pickle.loads(work)(relay, confirm), None))
    except Cancelled:
        return dumps((news, [], None, (RunnerError("The run was cancelled."), "")))
    except Exception as error:
        return dumps((news, parcels, None, (_portable(error), traceback_of(error))))
    finally:
        ended.set()
        watcher.join()


def _portable(error: Exception) -> Exception:
    try:
        pickle.loads(dumps(error))
    except Exception:
        return RunnerError(str(Failure.of(error)))
    return error
