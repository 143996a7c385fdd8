"""Handing a job to another process. The engine still schedules; a thread waits for each."""

import os
import pickle
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any
from uuid import uuid4

from cloudpickle import dumps

from workbench.assets.errors import RunnerError
from workbench.assets.execution.jobs.job import Done, Job
from workbench.assets.execution.reporter import Sink
from workbench.assets.execution.tracing.journal import Testimony, testifying
from workbench.assets.execution.tracing.witness import Witness
from workbench.assets.execution.workers.channels import Connection, DaskChannel, FolderChannel
from workbench.assets.execution.workers.packing import is_dask_client, pack
from workbench.engine import context
from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.outcomes.events import Event
from workbench.engine.outcomes.failure import Failure, traceback_of
from workbench.errors import WorkbenchError
from workbench.journal.layout import Level

_POLL_SECONDS = 0.2
_FEWEST_CALLS = 8


class WorkerError(WorkbenchError):
    """The text of a worker's traceback, which pickling drops."""


class Workers:
    def __init__(
        self, executor: Any, jobs: Iterable[Job], metadata: dict[str, Any], sink: Sink
    ) -> None:
        self.packed, self.sink = pack(jobs, metadata, executor), sink
        self.channel: DaskChannel | FolderChannel
        self.executor: Executor
        if is_dask_client(executor):
            self.executor, self.channel = executor.get_executor(pure=False), DaskChannel(executor)
            # Twice the threads, so that none idles while its next call is on the way.
            self.capacity = max(_FEWEST_CALLS, 2 * sum(executor.nthreads().values()))
        else:
            self.executor, self.channel = executor, FolderChannel()
            self.capacity = getattr(executor, "_max_workers", None) or os.cpu_count() or 1

    def perform(self, job: Job, name: str, level: Level, hear: Callable[[Testimony], None]) -> Done:
        """Have a worker do it, on behalf of the calling step."""
        step, call, seen, read = context.current(), uuid4().hex, 0, 0
        assert step

        def take(news: list[bytes]) -> None:
            nonlocal seen
            for number, item in map(pickle.loads, news):
                # Dask runs a killed worker's call again, which then numbers its news afresh.
                if number == seen:
                    seen += 1
                    _pass_on(item, step, self.sink)

        self.channel.received(call, 0)
        work = dumps((self.packed[job.asset.id], job.window, job.only_if_changed, name, level))
        future = self.executor.submit(materialize, work, call, self.channel.worker_end)
        future.add_done_callback(lambda _, channel=self.channel: channel.forget(call))  # type: ignore[misc]
        awaited: list[Future[Any]] = [future, step.token.future]
        while not wait(awaited, _POLL_SECONDS, FIRST_COMPLETED).done:
            with suppress(FileNotFoundError):  # The call has just ended.
                take(news := self.channel.received(call, read))
                read += len(news)
        if step.token.cancelled:
            future.cancel()
            raise Cancelled
        news, testimonies, done, failure = pickle.loads(future.result())
        take(news)
        for testimony in testimonies:
            hear(testimony)
        if failure:
            error, text = failure
            raise error from WorkerError(text)
        return done


def _pass_on(item: Any, step: context.StepContext, sink: Sink) -> None:
    if not isinstance(item, Event):
        sink.send(item)
    elif item.kind == "message":
        context.log(item.message, item.level)
    else:
        step.listener(item)


def materialize(work: bytes, call: str, connect: Callable[[], Connection]) -> bytes:
    """A worker's side of one call. Dask's dashboard shows this function's name."""
    news: list[bytes] = []
    testimonies: list[Testimony] = []  # They may be large, and so travel only with the result.
    token, ended, sending = CancelToken(), threading.Event(), threading.Lock()
    send, run_has_stopped = connect()  # On the thread that the executor gave the call.

    def relay(item: Any) -> None:
        with sending:
            news.append(dumps((len(news), item)))

    def gate() -> AbstractContextManager[None]:
        if run_has_stopped():
            raise Cancelled
        return nullcontext()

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
        gate()
        with context.StepContext(call, relay, token).active():
            packed, window, only_if_changed, name, level = pickle.loads(work)
            shared, metadata = _unpacked(packed)
            job: Job = replace(shared, window=window, only_if_changed=only_if_changed)
            witness = Witness(job, metadata, Sink(relay, bus=False), name, level)
            with testifying(witness, testimonies.append):
                done = job.perform(witness, gate)._replace(value=None)
        return dumps((news, testimonies, done, None))
    except Cancelled:
        return dumps((news, [], None, (RunnerError("The run was cancelled."), "")))
    except Exception as error:
        return dumps((news, testimonies, None, (_portable(error), traceback_of(error))))
    finally:
        ended.set()
        watcher.join()


@lru_cache(maxsize=8)
def _unpacked(packed: bytes) -> Any:
    """A run's partitions share one asset, with its open clients and parsed files, as on threads."""
    return pickle.loads(packed)


def _portable(error: Exception) -> Exception:
    try:
        pickle.loads(dumps(error))
    except Exception:
        return RunnerError(str(Failure.of(error)))
    return error
