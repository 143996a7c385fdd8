"""What a builder's sources have fetched, or are fetching, so that no edit asks for it again."""

from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import replace
from threading import Lock
from typing import Unpack
from weakref import ref

from workbench.engine.cancel import CancelToken
from workbench.engine.outcomes.events import Event, Listener
from workbench.engine.plan import Plan
from workbench.engine.run.scheduler import RunOptions
from workbench.engine.run.tracer import Tracer
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace

_KEPT = 12
_ENDINGS = ("step_finished", "step_failed", "step_skipped")


class Fetches:
    def __init__(self) -> None:
        self.running: SharingTracer | None = None
        self._kept: dict[str, StepRecord] = {}
        self._lock = Lock()

    def kept(self) -> list[StepRecord]:
        with self._lock:
            return list(self._kept.values())

    def keep(self, step: StepRecord) -> None:
        if _is_fetch(step) and step.succeeded:
            with self._lock:
                self._kept.pop(step.reuse_keys[0], None)
                kept = [*self._kept.items(), (step.reuse_keys[0], replace(step))]
                self._kept = dict(kept[-_KEPT:])

    def forget(self) -> None:
        with self._lock:
            self._kept = {}

    def hand_over(self, heir: CancelToken) -> None:
        """Let the requests under way outlive their run, for the run that `heir` belongs to."""
        if (running := self.running) and running.under_way:
            running.answer_to(heir)


class SharingTracer(Tracer):
    """It leaves its fetches in `fetches`, and waits for those that were handed over to it."""

    def __init__(self, plan: Plan, earlier: Trace | None, budget: int, fetches: Fetches) -> None:
        super().__init__(plan, earlier, budget, keeps_print=True)
        self.fetches, self.token = fetches, CancelToken()
        self.owner: CancelToken | None = None
        self.under_way: dict[str, Future[None]] = {}
        """By reuse key."""
        self.relay: Listener | None = None

    def answer_to(self, owner: CancelToken) -> None:
        # A future never lets go of its callbacks, so this one must not keep the trace alive.
        self.owner, this = owner, ref(self)

        def cancel(cancelled: Future[None]) -> None:
            if (tracer := this()) and tracer.owner and tracer.owner.future is cancelled:
                tracer.token.cancel()

        owner.future.add_done_callback(cancel)

    def record(self, **options: Unpack[RunOptions]) -> Trace:
        on_event, own = options.get("on_event"), options.get("cancel") or CancelToken()
        self.answer_to(own)
        if (earlier := self.fetches.running) and earlier.owner is own:
            self._wait_for(earlier, on_event)
        if not own.cancelled:
            self.fetches.running = self
        self.also_reuse(self.fetches.kept())

        def listen(event: Event) -> None:
            step = self.trace.get(event.step or "")
            if step and _is_fetch(step):
                self._note(step, event)
                if self.relay:
                    self.relay(event)
            if self.owner is not own and not self.under_way:
                self.token.cancel()
            if on_event:
                on_event(event)

        try:
            return super().record(**options | {"on_event": listen, "cancel": self.token})
        finally:
            if self.fetches.running is self:
                self.fetches.running = None

    def _note(self, step: StepRecord, event: Event) -> None:
        if event.kind == "step_started":
            self.under_way.setdefault(step.reuse_keys[0], Future())
        elif event.kind in _ENDINGS:
            self.fetches.keep(step)
            if ended := self.under_way.pop(step.reuse_keys[0], None):
                ended.set_result(None)

    def _wait_for(self, earlier: "SharingTracer", on_event: Listener | None) -> None:
        awaited = {}
        for step in self.plan.steps:
            keys = self._keys(step) if step.kind == "source" and not step.needs else ()
            if keys and (ended := earlier.under_way.get(keys[0])):
                awaited[step.name] = ended
        if on_event:
            earlier.relay = lambda event: on_event(event) if event.step in awaited else None
            for name in awaited:
                on_event(Event("step_started", name))
        for ended in awaited.values():
            wait([ended, self.token.future], return_when=FIRST_COMPLETED)
        if earlier.owner is self.owner:
            earlier.token.cancel()


def _is_fetch(step: StepRecord) -> bool:
    return step.kind == "source" and bool(step.reuse_keys) and not step.inputs
