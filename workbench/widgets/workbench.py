"""The header, the step rail and the panels, over one pipeline's latest trace."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import traitlets

from workbench.engine.cancel import CancelToken
from workbench.engine.outcomes.events import Listener
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.plan.actions import Action
from workbench.engine.run.tracer import Tracer
from workbench.engine.snapshots import MEMORY_BUDGET
from workbench.engine.trace.summary import plan_html, plan_text, trace_html, trace_text
from workbench.engine.trace.tree import Trace
from workbench.widgets import rail
from workbench.widgets.activity import Activity
from workbench.widgets.background import BackgroundView
from workbench.widgets.base import RequestError, View
from workbench.widgets.code_line import frame_code
from workbench.widgets.grid.formatting import preview_html
from workbench.widgets.panels import Panel
from workbench.widgets.screen import Screen
from workbench.widgets.shown_run import NO_PLAN, ShownRun
from workbench.widgets.write_watch import WriteWatch


@dataclass(frozen=True)
class Opening:
    """What a workbench starts with: the arguments of `show`, worked out."""

    pipeline: Plannable | Plan
    plan: Plan
    trace: Trace | None = None
    options: dict[str, Any] = field(default_factory=dict)
    step: str | None = None
    panel: str = "data"
    reuse: Trace | None = None
    memory_budget: int = MEMORY_BUDGET


class Workbench(BackgroundView):
    """`trace` is the latest trace, and `step` and `panel` are what is on screen."""

    _entry = traitlets.Unicode("workbench.js").tag(sync=True)
    _state = traitlets.Dict().tag(sync=True)
    _writes = traitlets.Any(None).tag(sync=True)
    step = traitlets.Unicode().tag(sync=True)
    panel = traitlets.Unicode().tag(sync=True)

    _screen: Screen

    def __init__(self, opening: Opening) -> None:
        self.pinned: Trace | None = None
        self._comparing = True
        self._run = 0
        self.options = opening.options
        """The run arguments given to `show`, including those that the header has no field for."""
        super().__init__()
        self.pipeline, self.panel = opening.pipeline, opening.panel
        self._reusable, self._memory_budget = opening.reuse, opening.memory_budget
        self._present(opening.plan, opening.trace, opening.step)
        self._write_watch = WriteWatch(
            lambda: self.plan.partitions if self.comm else None, partial(setattr, self, "_writes")
        )

    def preview(self, *, refetch: bool = False, **arguments: Any) -> None:
        """Trace again in the background, as the buttons do. `wait` blocks until it is done."""
        self.pipeline = self._latest()
        fixed = isinstance(self.pipeline, Plan)
        plan = plan_of(self.pipeline, **({} if fixed else self._arguments(self.plan) | arguments))
        if plan.unready:
            raise ValueError(plan.unready)
        with self._lock:
            # A refetch that this interrupts is still owed.
            running = self._activity
            if running and running.purpose == "refetch" and not running.token.cancelled:
                refetch = True
            activity = Activity(plan, "refetch" if refetch else "preview")
            self._start(activity, partial(self._record, self._recorder(plan, refetch=refetch)))

    def act(self, label: str, choice: str | None = None, **selection: Any) -> None:
        """Start one of the plan's actions in the background, as its button does once confirmed."""
        choices = self._action(label).choices
        work = partial(choices[choice or next(iter(choices))], **selection)
        self._start(Activity(self.plan, "write"), work)

    def pin(self, trace: Trace | None, *, comparing: bool = True) -> None:
        """Mark what differs from this trace, instead of what each step did. `None` unpins."""
        with self._lock:
            self.pinned, self._comparing = trace, comparing
            self._display(self.plan, self.trace, self.step)

    def wait(self, timeout: float | None = None) -> Trace | None:
        """The latest trace, once any run in the background has ended."""
        # One run may start the next, as reading a file starts its preview.
        while activity := self._running():
            if not activity.finished.wait(timeout):
                raise TimeoutError(f"The preview is still running after {timeout} s.")
        return self.trace

    def answer(self, method: str, params: dict[str, Any]) -> Any:
        """A request that names a `run` is about that one, and is dropped once another shows."""
        with self._lock:
            screen, current = self._screen, self._run
        if params.pop("run", current) != current:
            return {"stale": True}
        name, _, request = method.partition(".")
        within = params.pop("within", None)
        if request:
            return screen.panel(name, within or None).answer(request, params)
        handlers: dict[str, Callable[..., Any]] = {
            "badges": screen.badges,
            "comparison": screen.first_difference,
            "source": screen.source,
            "code": partial(self._frame_code, screen),
            "preview": self._preview_typed,
            "cancel": self.cancel if self._running() else self._write_watch.cancel,
            "pin": self._toggle_pin,
            "describe": self._describe,
            "act": lambda label, choice, selection: self.act(label, choice, **selection),
        }
        return handlers[method](**params) if method in handlers else super().answer(method, params)

    def succeed(self, earlier: Sequence[View]) -> None:
        """Without Preview, running the cell again is how a run is made to compare with a pin."""
        if self.plan is NO_PLAN and self.trace and not self.pinned:
            pins = (view.pinned for view in earlier if isinstance(view, Workbench) and view.pinned)
            name = self.trace.overview.name
            if pinned := next((pin for pin in pins if pin.overview.name == name), None):
                self.pin(pinned)

    def summary(self) -> str:
        # Diffs wait until after the first paint, so they stay out of what is displayed with it.
        return trace_text(self.trace, with_diffs=False) if self.trace else plan_text(self.plan)

    def static_html(self) -> str:
        if self.trace is None:
            return plan_html(self.plan)
        frame = self.trace[self.step].frame if self.step in self.trace else None
        volatile = list(self.trace.overview.volatile_columns)
        rows = "" if frame is None else preview_html(frame.loc[:, ~frame.columns.isin(volatile)])
        return trace_html(self.trace, with_diffs=False) + rows

    def _latest(self) -> Plannable | Plan:
        return self.plan.latest() if self.plan.latest else self.pipeline

    def _arguments(self, plan: Plan) -> dict[str, Any]:
        return self.options | {argument.name: argument.value for argument in plan.arguments}

    def _recorder(self, plan: Plan, *, refetch: bool = False) -> Tracer:
        return Tracer(plan, self._earlier(plan, refetch), self._memory_budget, keeps_print=True)

    def _earlier(self, plan: Plan, refetch: bool) -> Trace | None:
        """What a preview may reuse. A refetch takes nothing from a trace, nor from a cache."""
        if not refetch:
            return self._reusable
        for step in plan.steps:
            if step.cache:
                step.cache.renew()
        return None

    def _frame_code(self, screen: Screen, step: str) -> dict[str, Any]:
        trace = screen.run.whole
        shown = trace[step].inspected or trace[step]
        return frame_code(self, trace, shown.path, can_run=self.plan is not NO_PLAN)

    def _toggle_pin(self, pinned: bool, comparing: bool = True) -> None:
        self.pin((self.pinned or self.trace) if pinned else None, comparing=comparing)

    def _preview_typed(self, arguments: dict[str, str], refetch: bool) -> None:
        kinds = {argument.name: argument.kind for argument in self.plan.arguments}
        try:
            values = {
                name: (_whole_number(name, text) if kinds[name] == "integer" else text)
                if text.strip()
                else None
                for name, text in arguments.items()
            }
            self.preview(refetch=refetch, **values)
        except (TypeError, ValueError) as error:
            raise RequestError(str(error)) from None

    def _action(self, label: str) -> Action:
        return {action.label: action for action in self.plan.actions}[label]

    def _describe(self, label: str, selection: dict[str, Any]) -> dict[str, Any]:
        action = self._action(label)
        try:
            return {"text": action.describe(**selection), "choices": list(action.choices)}
        except ValueError as error:
            raise RequestError(str(error)) from None

    def _record(self, recorder: Tracer, on_event: Listener, cancel: CancelToken) -> None:
        trace = recorder.record(on_event=on_event, cancel=cancel)
        with self._lock:
            if self._superseded(cancel):
                return
            if trace.cancelled and self.trace and not self.trace.cancelled:
                self._state = self._state | {"notice": "Cancelled; this is the earlier run"}
            else:
                stay = self.trace is not None and self.trace.ok and trace.ok
                self._present(recorder.plan, trace, self.step if stay else None)

    def _present(self, plan: Plan, trace: Trace | None, step: str | None) -> None:
        self.plan, self.trace = plan, trace
        if trace and plan is not NO_PLAN:
            trace.pipeline, trace.arguments = self.pipeline, self._arguments(plan)
            self._reusable = trace
        self._display(plan, trace, step)

    def _more_panels(self, run: ShownRun) -> list[Panel]:
        return []

    def _display(self, plan: Plan, trace: Trace | None, step: str | None) -> None:
        run = ShownRun.of(plan, trace)
        # Pinning shows the same trace again, and what was found in it still holds.
        if self._run and trace is self._screen.run.whole:
            run.lookaheads = self._screen.run.lookaheads
        pinned = None if trace is self.pinned else self.pinned
        comparison = trace.compare(pinned) if trace and pinned else None
        run.comparison = comparison if self._comparing else None
        self._screen = Screen(run, comparison, self._more_panels(run))
        self._run += 1
        shown = step if step and step in run.whole else rail.first_step_to_show(run.whole)
        state: dict[str, Any] = self._screen.state(shown) | {
            "run": self._run,
            "pinned": self.pinned and ("this run" if self.pinned is trace else "another run"),
        }
        with self.hold_sync():
            self.step, self._state = shown, state
            if all(tab["name"] != self.panel for tab in state["panels"]):
                self.panel = "data"


def _whole_number(name: str, text: str) -> int:
    if not (digits := text.strip().replace(",", "")).isdecimal():
        raise ValueError(f"`{name}` is a whole number, or empty for all; not {text!r}.")
    return int(digits)
