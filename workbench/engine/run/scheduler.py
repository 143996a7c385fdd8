"""The one scheduling loop: order, concurrency, retries, cancellation and events."""

from collections.abc import Callable
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import copy_context
from dataclasses import dataclass
from functools import partial
from heapq import heappop, heappush
from queue import Empty, SimpleQueue
from time import monotonic
from typing import Any, Protocol, TypedDict

from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.context import StepContext
from workbench.engine.outcomes.events import Event, Listener
from workbench.engine.outcomes.failure import Failure
from workbench.engine.plan import Plan, Step
from workbench.engine.run.attempt import Call, Outcome, attempt
from workbench.engine.run.event_loop import WAKE_SECONDS

THREADS = 8
"""Steps that run at once. They mostly wait on the network, so this need not match the cores."""


class Store(Protocol):
    """What happens to values: a run passes them on and lets go, and a trace keeps them."""

    def context(self, step: Step, listener: Listener, token: CancelToken) -> StepContext: ...

    def reuse(self, step: Step) -> bool:
        """Take the step's value from an earlier run, if it still holds."""

    def call(self, step: Step) -> Call: ...

    def keep(self, step: Step, outcome: Outcome) -> None:
        """Take a step's last outcome. Raising here ends the run."""


class RunOptions(TypedDict, total=False):
    on_event: Listener | None
    cancel: CancelToken | None
    executor: Executor | None


@dataclass
class Scheduler:
    plan: Plan
    store: Store
    on_event: Listener | None = None
    cancel: CancelToken | None = None
    executor: Executor | None = None
    workers: int = THREADS
    fail_fast: bool = False
    """The steps under way at a failure finish, and no other starts."""

    def __post_init__(self) -> None:
        plan, self.halted = self.plan, False
        if plan.unready:
            raise ValueError(plan.unready)
        self.threads = self.executor or ThreadPoolExecutor(self.workers, "workbench")
        # A token of its own, so that a failure can stop other steps without touching the caller's.
        self.token = token = CancelToken()
        if self.cancel:
            self.cancel.future.add_done_callback(lambda _: token.cancel())
        self.position = {step.name: index for index, step in enumerate(plan.steps)}
        self.ready: dict[bool, list[int]] = {True: [], False: []}
        self.readers: dict[str, list[int]] = {name: [] for name in self.position}
        """For each step that has not settled, the positions of those that need it."""
        self.unsettled_needs = [0] * len(plan.steps)
        for index, step in enumerate(plan.steps):
            for name in step.needs:
                self.readers[name].append(index)
                self.unsettled_needs[index] += 1
            if not self.unsettled_needs[index]:
                self.make_ready(index)
        self.held_back: set[int] = set()
        self.retries: list[tuple[float, int]] = []
        self.running: dict[Future[Outcome], Step] = {}
        self.ended = ended = SimpleQueue[None]()
        # Not the future itself, which would keep its step's value for as long as it is queued.
        self.wake: Callable[[Future[Any]], None] = lambda _: ended.put(None)
        token.future.add_done_callback(self.wake)
        self.attempts = dict.fromkeys(self.position, 0)

    def run(self) -> None:
        """Run each step whose needs succeeded. Raises `Cancelled` if `cancel` stops it."""
        self.emit(Event("run_started"))
        try:
            while self.readers:
                if self.token.cancelled:
                    raise Cancelled
                if step := self.next_step():
                    self.start(step)
                else:
                    self.wait()
        except BaseException:
            self.token.cancel()
            for future in self.running:
                future.cancel()
            for name in self.readers:
                self.emit(Event("step_skipped", name))
            raise
        finally:
            if self.executor is None:
                self.threads.shutdown(wait=False, cancel_futures=True)
            self.emit(Event("run_finished"))

    def emit(self, event: Event) -> None:
        if self.on_event:
            self.on_event(event)

    def emit_from_step(self, event: Event) -> None:
        # A step that ignores cancellation runs on, but nobody is listening any more.
        if not self.token.cancelled:
            self.emit(event)

    def make_ready(self, index: int) -> None:
        heappush(self.ready[self.plan.steps[index].concurrent], index)

    def next_step(self) -> Step | None:
        while self.retries and self.retries[0][0] <= monotonic():
            self.make_ready(heappop(self.retries)[1])
        threaded = isinstance(self.threads, ThreadPoolExecutor)
        if self.ready[True] and (len(self.running) < self.workers or not threaded):
            return self.plan.steps[heappop(self.ready[True])]
        if self.ready[False] and all(step.concurrent for step in self.running.values()):
            return self.plan.steps[heappop(self.ready[False])]
        return None

    def start(self, step: Step) -> None:
        halted = self.halted and not self.attempts[step.name]
        if halted or self.position[step.name] in self.held_back:
            self.settle(step, False, Event("step_skipped", step.name))
        elif self.store.reuse(step):
            self.settle(step, True, Event("step_reused", step.name))
        else:
            self.attempts[step.name] += 1
            self.emit(Event("step_started", step.name))
            context = self.store.context(step, self.emit_from_step, self.token)
            work: Callable[[], Any] = partial(attempt, self.store.call(step), context)
            alone = not (self.running or self.ready[True] or self.ready[False])
            # On the caller's thread, Ctrl-C, `breakpoint()` and thread-bound connections work.
            if not (self.cancel or self.executor) and (alone or not step.concurrent):
                self.finish(step, work())
            else:
                self.running[future := self.threads.submit(copy_context().run, work)] = step
                future.add_done_callback(self.wake)

    def wait(self) -> None:
        timeout = max(0, self.retries[0][0] - monotonic()) if self.retries else WAKE_SECONDS
        with suppress(Empty):
            self.ended.get(timeout=min(timeout, WAKE_SECONDS))
        for future in [future for future in self.running if future.done()]:
            self.finish(self.running.pop(future), future.result())

    def finish(self, step: Step, outcome: Outcome) -> None:
        error = outcome.error
        if error is None:
            self.store.keep(step, outcome)
            if reason := outcome.report.skipped_because:
                # It chose not to run, which holds back none of its readers.
                return self.settle(step, True, Event("step_skipped", step.name, reason))
            return self.settle(step, True, Event("step_finished", step.name))
        reason = str(Failure.of(error))
        delay = step.retry(self.attempts[step.name], error) if step.retry else None
        if delay is not None:
            heappush(self.retries, (monotonic() + delay, self.position[step.name]))
            message = f"{reason} Trying again in {delay:g} s."
            return self.emit(Event("step_retrying", step.name, message, "warning"))
        self.halted = self.fail_fast
        name_step(error, step, self.plan)
        self.settle(step, False, Event("step_failed", step.name, reason, "error"))
        return self.store.keep(step, outcome)

    def settle(self, step: Step, succeeded: bool, event: Event) -> None:
        for index in self.readers.pop(step.name):
            self.unsettled_needs[index] -= 1
            if not succeeded:
                self.held_back.add(index)
            if not self.unsettled_needs[index]:
                self.make_ready(index)
        self.emit(event)


def name_step(error: Exception, step: Step, plan: Plan) -> None:
    """Note where an error arose, once per plan: a lazy value fails inside the step reading it."""
    ending = f" of {plan.name}."
    if not any(note.endswith(ending) for note in getattr(error, "__notes__", ())):
        error.add_note(f"Raised in step {step.name!r}{ending}")
