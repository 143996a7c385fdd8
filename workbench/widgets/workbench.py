"""`wb.show`: the header, the step rail and the panels, over one pipeline's latest trace."""

import threading
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, Any

import traitlets

from workbench.engine.actions import Action
from workbench.engine.cancel import Cancelled
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.recorder import Recorder
from workbench.engine.snapshots import MEMORY_BUDGET
from workbench.engine.summary import plan_html, plan_text, trace_html, trace_text
from workbench.engine.trace import Trace
from workbench.io.secrets import mask
from workbench.widgets import rail
from workbench.widgets.activity import Activity
from workbench.widgets.base import RequestError, View, printable
from workbench.widgets.code_line import frame_code
from workbench.widgets.figure import FigureView
from workbench.widgets.grid.formatting import preview_html
from workbench.widgets.panels import Panel, panels_for

if TYPE_CHECKING:
    from plotly.graph_objects import Figure


def show(
    pipeline: "Plannable | Plan | Trace | Figure",
    *,
    step: str | None = None,
    panel: str = "data",
    reuse: Trace | None = None,
    memory_budget: int = MEMORY_BUDGET,
    **arguments: Any,
) -> Any:
    """The widget for a pipeline or a trace, opened at `step` and `panel`.

    With run arguments, such as `start` and `end`, the pipeline is traced before this returns.
    Without them, nothing is fetched until Preview is pressed.
    A plotly figure is shown by itself, with the page's one copy of plotly.js.
    """
    if hasattr(pipeline, "to_plotly_json"):
        return FigureView(pipeline)
    trace, options = None, arguments
    if isinstance(pipeline, Trace):
        options = ({} if isinstance(pipeline.pipeline, Plan) else pipeline.arguments) | arguments
        reuse, pipeline = pipeline, pipeline.pipeline
        trace = None if arguments else reuse
    plan = trace.plan if trace else plan_of(pipeline, **options)
    names = [served.name for served in panels_for(plan)]
    if panel not in names:
        raise ValueError(f"There is no panel {panel!r}. Choose from {names}.")
    if step is not None:
        plan.step(step)
    # An option such as `cache` is no reason to fetch before there are dates.
    if arguments and (not plan.unready or any(a.name in arguments for a in plan.arguments)):
        trace = reuse = Recorder(plan, reuse, memory_budget, keeps_print=True).record()
    return Workbench(pipeline, options, plan, trace, step, panel, reuse, memory_budget)


class Workbench(View):
    """`trace` is the latest trace, and `step` and `panel` are what is on screen."""

    _entry = traitlets.Unicode("workbench.js").tag(sync=True)
    _state = traitlets.Dict().tag(sync=True)
    _progress = traitlets.Any(None).tag(sync=True)
    _outcome = traitlets.Any(None).tag(sync=True)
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
        self._activity: Activity | None = None
        self.options = options
        """The run arguments given to `show`, including those that the header has no field for."""
        # Replies and a background run's end arrive on different threads.
        self._lock = threading.RLock()
        super().__init__()
        self.pipeline, self.panel = pipeline, panel
        self._reusable, self._memory_budget, self._run = reuse, memory_budget, 0
        self._present(plan, trace, step)

    def preview(self, *, refetch: bool = False, **arguments: Any) -> None:
        """Trace again in the background, as the buttons do. `wait` blocks until it is done."""
        kept = self.options | {argument.name: argument.value for argument in self.plan.arguments}
        self._require_no_write()
        self.pipeline = self.plan.latest() if self.plan.latest else self.pipeline
        fixed = isinstance(self.pipeline, Plan)
        plan = plan_of(self.pipeline, **({} if fixed else kept | arguments))
        if plan.unready:
            raise ValueError(plan.unready)
        with self._lock:
            # A refetch that this interrupts is still owed.
            running = self._activity
            refetch = refetch or bool(running and running.refetch and not running.token.cancelled)
            self.cancel()
            self._activity = activity = Activity(plan, refetch=refetch)
            reuse = None if refetch else self._reusable
            recorder = Recorder(plan, reuse, self._memory_budget, keeps_print=True)
            self._publish_progress(activity)
        activity.start(
            partial(self._record, recorder, activity), partial(self._publish_progress, activity)
        )

    def act(self, label: str, choice: str | None = None, **selection: Any) -> None:
        """Start one of the plan's actions in the background, as its button does once confirmed."""
        choices = self._action(label).choices
        work = partial(choices[choice or next(iter(choices))], **selection)
        with self._lock:
            self._require_no_write()
            self.cancel()
            self._activity = activity = Activity(self.plan, writes=True)
            self._outcome = None
            self._publish_progress(activity)
        activity.start(
            partial(self._perform, work, activity), partial(self._publish_progress, activity)
        )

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

    def cancel(self) -> None:
        if activity := self._activity:
            activity.token.cancel()

    def wait(self, timeout: float | None = None) -> Trace | None:
        """The latest trace, once any run in the background has ended."""
        if (activity := self._activity) and not activity.finished.wait(timeout):
            raise TimeoutError(f"The preview is still running after {timeout} s.")
        return self.trace

    def close(self) -> None:
        # Running the cell again closes the view, which is no reason to abandon a write.
        if (activity := self._activity) and not activity.writes:
            self.cancel()
        super().close()

    def answer(self, method: str, params: dict[str, Any]) -> Any:
        if method == "preview":
            return self._preview_typed(params["arguments"], params["refetch"])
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

    def _require_no_write(self) -> None:
        if (activity := self._activity) and activity.writes:
            raise RequestError("A run is writing. Wait for it, or press Cancel.")

    def _perform(self, work: Callable[..., object], activity: Activity) -> None:
        try:
            result = work(on_event=activity.listen, cancel=activity.token)
            ok, text = getattr(result, "ok", True), str(result)
        except Cancelled:
            ok, text = False, "Cancelled."
        except BaseException as error:  # No cell would show it.
            ok, text = (
                False,
                "\n".join([f"{type(error).__name__}: {error}", *getattr(error, "__notes__", ())]),
            )
        with self._lock, self.hold_sync():
            self._outcome = {"ok": ok, "text": printable(mask(text)[:5000])}
            self._activity = self._progress = None

    def _record(self, recorder: Recorder, activity: Activity) -> None:
        try:
            trace = recorder.record(on_event=activity.listen, cancel=activity.token)
            with self._lock:
                if self._activity is not activity:
                    return
                if trace.cancelled and self.trace and not self.trace.cancelled:
                    self._state = self._state | {"notice": "Cancelled; this is the earlier run"}
                else:
                    stay = self.trace is not None and self.trace.ok and trace.ok
                    self._present(recorder.plan, trace, self.step if stay else None)
        except BaseException as error:  # Such as `sys.exit` in a step; no cell would show it.
            self._state = self._state | {"error": f"The run stopped. {error!r}"}
        finally:
            with self._lock:
                if self._activity is activity:
                    self._activity = self._progress = None

    def _publish_progress(self, activity: Activity) -> None:
        with self._lock:
            if self._activity is activity:
                self._progress = activity.digest()

    def _present(self, plan: Plan, trace: Trace | None, step: str | None) -> None:
        self.plan, self.trace = plan, trace
        if trace:
            given = {argument.name: argument.value for argument in plan.arguments}
            trace.pipeline, trace.arguments = self.pipeline, self.options | given
            self._reusable = trace
        self._display(plan, trace, step)

    def _display(
        self, plan: Plan, trace: Trace | None, step: str | None, inside: str | None = None
    ) -> None:
        self._run += 1
        self._shown, self._inside = trace, inside
        self._panels: dict[str, Panel] = {kind.name: kind(plan, trace) for kind in panels_for(plan)}
        shown = step if step and step in plan.by_name else rail.first_step_to_show(plan, trace)
        with self.hold_sync():
            self.step = shown
            self.panel = self.panel if self.panel in self._panels else "data"
            self._state = {
                "run": self._run,
                "inside": inside and f"{self.plan.name} › {inside}",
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
