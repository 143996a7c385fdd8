"""A real run of assets: each task is a step for the engine, and values travel through storage."""

import logging
import threading
import traceback
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, Any
from uuid import uuid4

from workbench.assets.events import Event, EventType, Handler
from workbench.assets.execution.freshness.recipe import Recipes
from workbench.assets.execution.jobs.job import Done, Job
from workbench.assets.execution.jobs.one_pass import share_passes
from workbench.assets.execution.reporter import Reporter, Sink, describe, worded
from workbench.assets.execution.results import (
    Execution,
    ExecutionStatus,
    OperationResult,
    Skip,
)
from workbench.assets.execution.runs.under_way import AssetWrite
from workbench.assets.execution.tracing.journal import Journal
from workbench.assets.execution.tracing.witness import Witness
from workbench.engine import context
from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.outcomes import events
from workbench.engine.outcomes.failure import traceback_of
from workbench.engine.outcomes.writes import begin
from workbench.engine.plan import Display, Plan, Step
from workbench.engine.plan.captions import Caption
from workbench.engine.run.attempt import Call, Outcome
from workbench.engine.run.event_loop import on_step_loop
from workbench.engine.run.scheduler import Scheduler
from workbench.journal.layout import Level

if TYPE_CHECKING:
    from workbench.assets.execution.workers.calls import Workers

WORKERS = 4
Metadata = Mapping[str, Any] | None

_LOGGER = logging.getLogger("workbench")
_asset_step = partial(Step, concurrent=True, caption=Caption(), display=Display())


@dataclass(eq=False)
class Task:
    """One job's place in a run."""

    name: str
    job: Job
    partition: str | None = None
    """Set where one run covers an asset's partitions one by one."""
    needs: Sequence["Task"] = ()
    idle_because: str | None = field(default=None, init=False)
    execution: Execution = field(init=False)
    value: Any = None

    def __post_init__(self) -> None:
        asset = self.job.asset
        self.execution = Execution(asset.id, asset.key, self.name)

    def leave_idle(self, reason: str) -> None:
        self.idle_because = self.execution.skipped_because = reason
        self.execution.status = ExecutionStatus.SKIPPED

    @property
    def label(self) -> str:
        return self.name if self.partition is None else f"{self.name} [{self.partition}]"


@dataclass(frozen=True)
class Options:
    executor: Any = None
    on_event: Handler | None = None
    cancel: CancelToken | None = None
    metadata: Metadata = None
    allow_incomplete: bool = False
    max_workers: int = WORKERS
    fail_fast: bool = False
    listener: events.Listener | None = None
    """Takes the engine's events, as a view needs them."""
    direct: bool = False
    """The caller takes the value, or raises the error itself."""
    record: Level = "failures"


class Run:
    def __init__(self, tasks: Sequence[Task], window: Any, options: Options) -> None:
        self.tasks = {task.label: task for task in tasks if not task.idle_because}
        self.options, self.window = options, window
        self.metadata = {"run_id": str(uuid4()), **(options.metadata or {})}
        self.sink = Sink(options.on_event)
        self.workers: Workers | None = None
        self.settled = 0
        writes = any(task.job.writes for task in tasks)
        self.journal = Journal(tasks, window, options.record) if writes else None
        self.commits: dict[int, threading.Lock] = defaultdict(threading.Lock)
        """By thread, a lock that it holds while it commits."""

    def perform(self) -> None:
        """Fill in each task's execution. A failure or a cancel token's stop raises nothing."""
        with self.journal.open() if self.journal else nullcontext():
            self._perform()

    def _perform(self) -> None:
        if on_step_loop():
            raise RuntimeError(
                "A blocking call would freeze the loop that this async asset runs on. "
                "Await `run_async`, `materialize_async` or `asyncio.to_thread(...)` instead."
            )
        recipes = Recipes()
        for task in self.tasks.values():
            job = task.job
            recipe = recipes.of(job.asset) if job.destinations or job.asset.destinations else None
            job.recipe = recipe if job.writes else None
            job.allow_incomplete = self.options.allow_incomplete
        threads, count = self._choose_executor()
        share_passes(task.job for task in self.tasks.values() if not self.workers)
        plan = Plan([self._step(task) for task in self.tasks.values()], name="this run")
        self._emit(EventType.RUN_STARTED)
        for task in self.tasks.values():
            self._tell(task, EventType.OPERATION_QUEUED)
        outer, ended = context.current(), False
        cancel = self.options.cancel or (outer.token if outer else None)
        withdraw = None
        if any(task.job.writes for task in self.tasks.values()):
            cancel = cancel or CancelToken()  # With a token, no step runs on the caller's thread.
            withdraw = begin(AssetWrite(self.tasks.values(), self.window, cancel))
        try:
            Scheduler(
                plan,
                self,
                on_event=self._follow,
                cancel=cancel,
                executor=threads,
                workers=count,
                fail_fast=self.options.fail_fast,
            ).run()
            ended = True
        except Cancelled:
            context.check_cancelled()
        finally:
            if self.workers:
                self.workers.channel.close(cancel=not ended)
            # A commit that had begun must not land after the caller has started a newer run.
            for commit in self.commits.copy().values():
                with commit:
                    pass
            if withdraw:
                withdraw()
            recipes.note_run()
            failed = any(task.execution.error for task in self.tasks.values())
            self._emit(EventType.RUN_COMPLETED if ended and not failed else EventType.RUN_FAILED)

    def _emit(self, kind: EventType) -> None:
        if self.sink.heard:
            facts = {"window": self.window and str(self.window), "message": worded(kind)}
            self.sink.send(Event(kind, metadata=self.metadata | facts))

    def _choose_executor(self) -> tuple[Executor | None, int]:
        executor = self.options.executor
        if executor is None:
            return None, self.options.max_workers
        if isinstance(executor, ThreadPoolExecutor):
            return executor, executor._max_workers
        # Only here, since cloudpickle is slow to import.
        from workbench.assets.execution.workers.calls import Workers

        jobs = (task.job for task in self.tasks.values())
        self.workers = Workers(executor, jobs, self.metadata, self.sink)
        return None, self.workers.capacity

    def _step(self, task: Task) -> Step:
        return _asset_step(
            task.label,
            "asset",
            partial(self._carry_out, task),
            after=tuple(needed.label for needed in task.needs if not needed.idle_because),
            retry=task.job.retry,
        )

    def _carry_out(self, task: Task) -> Any:
        try:
            done = self._attempt(task)
            for quarantine in done.quarantines:
                quarantine.keep()
            if done.withheld:
                task.execution.withheld = done.withheld
                if len(done.withheld) == len(task.job.keys):
                    raise Skip(next(iter(done.withheld.values())))
            return done.value if self.options.direct else None
        except Skip as skip:
            return note_skip(skip)

    def _attempt(self, task: Task) -> Done:
        job, journal = task.job, self.journal
        if journal is None:
            return job.perform(self._reporter(task), self._committing)
        kept = task.name, journal.level_now
        if self.workers:
            return self.workers.perform(job, *kept, partial(journal.seen.__setitem__, task))
        witness = journal.seen[task] = Witness(job, self.metadata, self.sink, *kept)
        with witness.stepping():
            return job.perform(witness, self._committing)

    @contextmanager
    def _committing(self) -> Iterator[None]:
        with self.commits[threading.get_ident()]:
            context.check_cancelled()
            yield

    def _tell(self, task: Task, kind: EventType, message: str = "", **facts: Any) -> None:
        if self.sink.heard:
            self._reporter(task).emit(kind, message, **facts)

    def _reporter(self, task: Task) -> Reporter:
        return Reporter(task.job.asset, task.job.window, self.metadata, self.sink)

    def _follow(self, event: events.Event) -> None:
        listener = self.options.listener
        if event.step is None:
            if listener:
                listener(event)
            return
        task = self.tasks[event.step]
        self._advance(task, event)
        if listener:
            listener(replace(event, step=task.name, partition=task.partition))
            if event.kind in ("step_finished", "step_failed", "step_skipped"):
                self.settled += 1
                done = f"{self.settled:,} of {len(self.tasks):,}"
                listener(
                    events.Event("progress", None, done, fraction=self.settled / len(self.tasks))
                )

    def _advance(self, task: Task, event: events.Event) -> None:
        execution, emit = task.execution, partial(self._tell, task)
        if event.kind == "step_started":
            execution.status = ExecutionStatus.RUNNING
            if execution.start_time is None:
                execution.start_time = event.time
                emit(EventType.OPERATION_STARTED, attempt=1)
        elif event.kind == "step_retrying":
            execution.attempt += 1
            _LOGGER.warning("%s: %s", task.label, event.message)
            emit(EventType.OPERATION_RETRIED, event.message, attempt=execution.attempt)
        elif event.kind == "step_skipped" and not event.message:
            execution.status = ExecutionStatus.CANCELED
            emit(EventType.OPERATION_CANCELED)

    # What follows is the engine's `Store`.

    def context(
        self, step: Step, listener: events.Listener, token: CancelToken
    ) -> context.StepContext:
        return context.StepContext(step.name, listener, token)

    def reuse(self, step: Step) -> bool:
        return False

    def call(self, step: Step) -> Call:
        return step.function

    def keep(self, step: Step, outcome: Outcome) -> None:
        task, error = self.tasks[step.name], outcome.error
        execution, emit = task.execution, partial(self._tell, task)
        execution.end_time, execution.result = datetime.now(UTC), OperationResult(error)
        execution.failure = self.journal.add(task, outcome) if self.journal else None
        if error is None:
            task.value, reason = outcome.value, outcome.report.skipped_because
            execution.status = ExecutionStatus.SKIPPED if reason else ExecutionStatus.COMPLETED
            execution.skipped_because = reason
            return emit(EventType.OPERATION_COMPLETED, reason or "", attempt=execution.attempt)
        execution.status, execution.error = ExecutionStatus.FAILED, describe(error)
        execution.traceback = traceback_of(error)
        if not self.options.direct:
            _LOGGER.error("%s failed: %s", task.label, execution.error, extra={"task": task})
            # The frames' variables would keep every failed partition's data alive.
            traceback.clear_frames(error.__traceback__)
        task.job.record_failure(execution.error)
        facts = {"error": execution.error, "traceback": execution.traceback}
        return emit(EventType.OPERATION_FAILED, attempt=execution.attempt, **facts)


def note_skip(skip: Skip) -> None:
    if step := context.current():
        step.report.skipped_because = skip.reason
