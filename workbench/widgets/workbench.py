"""The header, the step rail and the panels, over one pipeline's latest trace."""

from dataclasses import replace
from functools import partial
from typing import Any

import traitlets

from workbench.engine.actions import Action
from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext
from workbench.engine.events import Event, Listener
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.recorder import Recorder
from workbench.engine.summary import plan_html, plan_text, trace_html, trace_text
from workbench.engine.trace import Trace
from workbench.widgets import rail
from workbench.widgets.activity import Activity
from workbench.widgets.background import BackgroundView
from workbench.widgets.base import RequestError
from workbench.widgets.code_line import frame_code
from workbench.widgets.grid.formatting import preview_html
from workbench.widgets.panels import Extras, Panel, panels_for


class Workbench(BackgroundView):
    """`trace` is the latest trace, and `step` and `panel` are what is on screen."""

    _entry = traitlets.Unicode("workbench.js").tag(sync=True)
    _state = traitlets.Dict().tag(sync=True)
    step = traitlets.Unicode().tag(sync=True)
    panel = traitlets.Unicode().tag(sync=True)

    def __init__(
        self,
        pipeline: Plannable | Plan,
        options: dict[str, Any],
        plan: Plan,
        trace: Trace | None,
        step: str | None,
        panel: str,
        reuse: Trace | None,
        memory_budget: int,
    ) -> None:
        self.pinned: Trace | None = None
        self._comparing = True
        self._shown: Trace | None = None
        self._extras = Extras()
        self.options = options
        """The run arguments given to `show`, including those that the header has no field for."""
        super().__init__()
        self.pipeline, self.panel = pipeline, panel
        self._reusable, self._memory_budget, self._run = reuse, memory_budget, 0
        self._present(plan, trace, step)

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
            refetch = refetch or bool(running and running.refetch and not running.token.cancelled)
            recorder = self._recorder(plan, refetch=refetch)
            self._start(Activity(plan, refetch=refetch), partial(self._record, recorder))

    def act(self, label: str, choice: str | None = None, **selection: Any) -> None:
        """Start one of the plan's actions in the background, as its button does once confirmed."""
        choices = self._action(label).choices
        work = partial(choices[choice or next(iter(choices))], **selection)
        self._start(Activity(self.plan, writes=True), work)

    def pin(self, trace: Trace | None, *, comparing: bool = True) -> None:
        """Mark what differs from this trace, instead of what each step did. `None` unpins."""
        with self._lock:
            self.pinned, self._comparing = trace, comparing
            self._display(self.plan, self.trace, self.step)

    def find_lookahead(self) -> None:
        """Probe the trace on screen in the background, as the button does."""
        with self._lock:
            trace, extras = self._shown, self._extras
            if trace is None or self._activity:
                raise RequestError("Wait for a preview to finish first.")

        def probe(on_event: Listener, cancel: CancelToken) -> str:
            def relay(event: Event) -> None:
                on_event(replace(event, step=None))

            with StepContext("Look-ahead", relay, cancel, recording=True).active():
                extras.lookaheads = trace.lookahead()
            return ""

        self._start(Activity(trace.plan, probes=True), probe)

    def open_step(self, step: str | None) -> None:
        """Show the steps of the pipeline that this step wraps; with `None`, go back."""
        with self._lock:
            if step is None:
                return self._display(self.plan, self.trace, self._inside)
            inner = self.trace[step].report.inner_trace if self.trace else None
            subplan = self.plan.step(step).subplan
            if subplan is None:
                raise RequestError(f"{step} wraps no pipeline.")
            return self._display(inner.plan if inner else subplan(), inner, None, inside=step)

    def wait(self, timeout: float | None = None) -> Trace | None:
        """The latest trace, once any run in the background has ended."""
        # One run may start the next, as reading a file starts its preview.
        while activity := self._running():
            if not activity.finished.wait(timeout):
                raise TimeoutError(f"The preview is still running after {timeout} s.")
        return self.trace

    def answer(self, method: str, params: dict[str, Any]) -> Any:
        if method == "preview":
            return self._preview_typed(params["arguments"], params["refetch"])
        if method == "pin":
            pinned = (self.pinned or self.trace) if params["pinned"] else None
            return self.pin(pinned, comparing=params.get("comparing", True))
        if method == "lookahead":
            return self.find_lookahead()
        if method == "open":
            return self.open_step(params["step"])
        if method == "describe":
            return self._describe(self._action(params["label"]), params["selection"])
        if method == "act":
            return self.act(params["label"], params["choice"], **params["selection"])
        if method == "cancel":
            return self.cancel()
        with self._lock:
            trace, panels, current = self._shown, self._panels, self._run
        if params.pop("run", current) != current:
            return {"stale": True}
        if method == "comparison" and self._comparison is not None:
            return rail.first_difference(self._comparison, self.plan)
        if method == "badges" and self._extras.against and self._comparison is not None:
            return rail.differences(self._comparison, params["step"])
        if method == "badges" and trace:
            return rail.badges(trace[params["step"]])
        if method == "code" and trace and self.trace:
            shown = trace[params["step"]].inspected or trace[params["step"]]
            return frame_code(self, self.trace, shown.name, self._inside)
        name, _, request = method.partition(".")
        return panels[name].answer(request, params) if request else super().answer(method, params)

    def summary(self) -> str:
        # Diffs wait until after the first paint, so they stay out of what is displayed with it.
        return trace_text(self.trace, with_diffs=False) if self.trace else plan_text(self.plan)

    def static_html(self) -> str:
        if self.trace is None:
            return plan_html(self.plan)
        frame = self.trace[self.step].frame if self.step in self.trace else None
        volatile = list(self.plan.volatile_columns)
        rows = "" if frame is None else preview_html(frame.loc[:, ~frame.columns.isin(volatile)])
        return trace_html(self.trace, with_diffs=False) + rows

    def _latest(self) -> Plannable | Plan:
        return self.plan.latest() if self.plan.latest else self.pipeline

    def _arguments(self, plan: Plan) -> dict[str, Any]:
        return self.options | {argument.name: argument.value for argument in plan.arguments}

    def _recorder(self, plan: Plan, *, refetch: bool = False) -> Recorder:
        reuse = None if refetch else self._reusable
        return Recorder(plan, reuse, self._memory_budget, keeps_print=True)

    def _preview_typed(self, texts: dict[str, str], refetch: bool) -> None:
        kinds = {argument.name: argument.kind for argument in self.plan.arguments}
        try:
            values = {
                name: (_whole_number(name, text) if kinds[name] == "integer" else text)
                if text.strip()
                else None
                for name, text in texts.items()
            }
            self.preview(refetch=refetch, **values)
        except (TypeError, ValueError) as error:
            raise RequestError(str(error)) from None

    def _action(self, label: str) -> Action:
        return {action.label: action for action in self.plan.actions}[label]

    def _describe(self, action: Action, selection: dict[str, Any]) -> dict[str, Any]:
        try:
            return {"text": action.describe(**selection), "choices": list(action.choices)}
        except ValueError as error:
            raise RequestError(str(error)) from None

    def _record(self, recorder: Recorder, on_event: Listener, cancel: CancelToken) -> None:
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
        if trace:
            trace.pipeline, trace.arguments = self.pipeline, self._arguments(plan)
            self._reusable = trace
        self._display(plan, trace, step)

    def _make_panels(self, plan: Plan, trace: Trace | None) -> list[Panel]:
        return [kind(plan, trace, self._extras) for kind in panels_for(plan)]

    def _display(
        self, plan: Plan, trace: Trace | None, step: str | None, inside: str | None = None
    ) -> None:
        self._run += 1
        # Pinning shows the same trace again, and what was found in it still holds.
        found = self._extras.lookaheads if trace is self._shown else None
        self._shown, self._inside = trace, inside
        pinned = None if inside or trace is self.pinned else self.pinned
        self._comparison = trace.compare(pinned) if trace and pinned else None
        self._extras = Extras(pinned if self._comparing else None, found)
        self._panels = {panel.name: panel for panel in self._make_panels(plan, trace)}
        shown = step if step and step in plan.by_name else rail.first_step_to_show(plan, trace)
        with self.hold_sync():
            self.step = shown
            self.panel = self.panel if self.panel in self._panels else "data"
            self._state = {
                "run": self._run,
                "inside": inside and f"{self.plan.name} › {inside}",
                "pinned": self.pinned and ("this run" if self.pinned is trace else "another run"),
                "comparing": self._extras.against is not None,
                "traced": trace is not None,
                **rail.header(plan, trace),
                "steps": rail.entries(plan, trace),
                "panels": [
                    {"name": name, "title": panel.title} for name, panel in self._panels.items()
                ],
                "firstPaint": {"step": shown, "data": self._panels["data"].first_paint(shown)},
            }


def _whole_number(name: str, text: str) -> int:
    if not (digits := text.strip().replace(",", "")).isdecimal():
        raise ValueError(f"`{name}` is a whole number, or empty for all; not {text!r}.")
    return int(digits)
