"""A traced run: the same steps as a real one, with every value kept and earlier work reused."""

from collections import Counter
from collections.abc import Iterable
from concurrent.futures import Executor
from dataclasses import replace
from typing import Any
from uuid import uuid4

import pandas as pd

from workbench.engine.attempt import Call, Outcome
from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.capture import capturing
from workbench.engine.cells import identical_frames
from workbench.engine.context import StepContext
from workbench.engine.events import Event, Listener
from workbench.engine.params.keys import fingerprint
from workbench.engine.plan import Plan, Plannable, Step, plan_of
from workbench.engine.runner import execute
from workbench.engine.snapshots import MEMORY_BUDGET, Snapshots
from workbench.engine.steps import TracedStep
from workbench.engine.trace import Trace
from workbench.io.secrets import mask


def trace(
    pipeline: Plannable | Plan,
    *,
    reuse: Trace | None = None,
    memory_budget: int = MEMORY_BUDGET,
    on_event: Listener | None = None,
    cancel: CancelToken | None = None,
    executor: Executor | None = None,
    **arguments: Any,
) -> Trace:
    """Run a pipeline, keeping each step's frame, and its error if it fails. Nothing is written.

    `arguments` are the pipeline's own, such as `start` and `end`. With `reuse`, only what an
    edit affects is fetched or computed again.
    """
    recorder = Recorder(plan_of(pipeline, **arguments), reuse, memory_budget)
    del reuse  # A failed step's traceback keeps this call's variables alive.
    recorded = recorder.record(on_event=on_event, cancel=cancel, executor=executor)
    recorded.pipeline, recorded.arguments = pipeline, arguments
    return recorded


class Recorder:
    def __init__(
        self,
        plan: Plan,
        earlier: Trace | None = None,
        memory_budget: int = MEMORY_BUDGET,
        *,
        keeps_print: bool = False,
    ) -> None:
        if earlier is not None and not isinstance(earlier, Trace):
            raise TypeError("`reuse` takes an earlier trace, such as `view.trace`.")
        self.plan, self.keeps_print = plan, keeps_print
        self.snapshots = Snapshots(plan, memory_budget)
        self.steps: dict[str, TracedStep] = {}
        for step in plan.steps:
            inputs = tuple(self.steps[name] for name in step.inputs)
            self.steps[step.name] = TracedStep(step, inputs, self.snapshots)
        self.readers = Counter(name for step in plan.steps for name in step.inputs)
        self.files: dict[str, str | None] = {}
        self.retried: dict[str, list[Event]] = {}
        usable = [step for step in earlier.steps if step.held] if earlier else []
        self.earlier_by_name = {step.name: step for step in usable}
        self.earlier_by_key = {key: step for step in usable for key in step.reuse_keys}

    def also_reuse(self, steps: Iterable[TracedStep]) -> None:
        spare = {key: step for step in steps for key in step.reuse_keys}
        self.earlier_by_key = spare | self.earlier_by_key

    def so_far(self) -> Trace:
        """The steps that have ended. The others are copies, which stay as not run."""
        steps = [step if step.succeeded else replace(step) for step in self.steps.values()]
        return Trace(self.plan, steps, unfinished=True)

    def record(
        self,
        *,
        on_event: Listener | None = None,
        cancel: CancelToken | None = None,
        executor: Executor | None = None,
    ) -> Trace:
        def listen(event: Event) -> None:
            if event.kind == "step_retrying" and event.step:
                self.retried.setdefault(event.step, []).append(event)
            if on_event:
                on_event(event)

        cancelled = False
        try:
            with capturing():
                execute(self.plan, self, on_event=listen, cancel=cancel, executor=executor)
        except Cancelled:
            cancelled = True
        finally:
            self.earlier_by_name, self.earlier_by_key = {}, {}
        return Trace(self.plan, list(self.steps.values()), cancelled=cancelled)

    def context(self, step: Step, listener: Listener, token: CancelToken) -> StepContext:
        return StepContext(step.name, listener, token, recording=True, keeps_print=self.keeps_print)

    def reuse(self, step: Step) -> bool:
        traced = self.steps[step.name]
        # Read before the step runs, so that a file edited during the fetch is read again.
        self.files[step.name] = step.input_files() if step.input_files else None
        traced.reuse_keys = self._keys(step)
        found = self.earlier_by_key.get(traced.reuse_keys[0]) if traced.reuse_keys else None
        if found is None:
            return False
        snapshot = found.snapshots.held[found.name]
        self.snapshots.add(step.name, snapshot.value, snapshot.version)
        traced.status = "reused"
        messages = [replace(event, step=step.name) for event in found.report.messages]
        traced.report = replace(found.report, messages=messages)
        self._release_inputs(step)
        return True

    def call(self, step: Step) -> Call:
        return self.snapshots.call(step, [self.snapshots.value(name) for name in step.inputs])

    def keep(self, step: Step, outcome: Outcome) -> None:
        traced = self.steps[step.name]
        traced.seconds, traced.error, traced.report = outcome.seconds, outcome.error, outcome.report
        traced.report.messages[:0] = self.retried.get(step.name, [])
        if printed := outcome.report.printed.getvalue().rstrip():
            traced.report.messages.append(Event("message", step.name, mask(printed)))
        if outcome.error:
            traced.status = "failed"
            return
        traced.status = "skipped" if outcome.report.skipped_because else "ok"
        if step.user_code:
            # A source may count its calls or open a session; that is not an edit by the user.
            traced.reuse_keys += self._keys(step)
        self.snapshots.add(step.name, outcome.value, self._version(traced, outcome.value))
        self._release_inputs(step)

    def _keys(self, step: Step) -> tuple[str, ...]:
        if step.reuse_key is None or (step.user_code and step.kind != "source"):
            return ()
        held = self.snapshots.held
        versions = [held[name].version for name in step.inputs]
        columns = [held[name].columns for name in step.columns_from]
        try:
            settings = step.reuse_key()
        except Exception:  # A user's settings may be unreadable, which only rules out reuse.
            return ()
        return (fingerprint([settings, self.files[step.name], versions, columns]),)

    def _version(self, traced: TracedStep, value: Any) -> str:
        if traced.reuse_keys and traced.kind != "source":
            return traced.reuse_keys[0]
        # User code that gives the same frame again leaves the steps after it reusable.
        if found := self.earlier_by_name.get(traced.name):
            before = found.snapshots.held[found.name]
            frames = isinstance(before.value, pd.DataFrame) and isinstance(value, pd.DataFrame)
            if frames and identical_frames(before.value, value):
                return before.version
        return uuid4().hex

    def _release_inputs(self, step: Step) -> None:
        self.readers.subtract(step.inputs)
        self.snapshots.trim(needed={name for name, left in self.readers.items() if left})
