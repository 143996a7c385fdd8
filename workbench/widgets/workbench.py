"""The header, the step rail and the panels, over one pipeline's latest trace."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any, cast

import traitlets

from workbench.engine.cancel import CancelToken
from workbench.engine.context import check_cancelled
from workbench.engine.outcomes.events import Listener
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.plan.actions import Action
from workbench.engine.run.tracer import Tracer
from workbench.engine.snapshots import MEMORY_BUDGET
from workbench.engine.trace.summary import plan_html, plan_text, trace_text
from workbench.engine.trace.tree import Trace
from workbench.past_runs import PastRun, Runs
from workbench.widgets.core.activity import Activity
from workbench.widgets.core.background import BackgroundView
from workbench.widgets.core.bundle import bundle
from workbench.widgets.core.requests import RequestKind, correctable
from workbench.widgets.core.task import point_of_no_return
from workbench.widgets.core.view import View
from workbench.widgets.core.write_watch import WriteWatch
from workbench.widgets.notebook.follower import Follower, OutOfDateError, Reading
from workbench.widgets.notebook.subject import Given, Subject
from workbench.widgets.panels import PANELS, Panel
from workbench.widgets.past_runs import RunsView, opened_from_a_cell
from workbench.widgets.screen import rail
from workbench.widgets.screen.code_line import frame_code
from workbench.widgets.screen.saved_output import run_html
from workbench.widgets.screen.screen import Screen
from workbench.widgets.shown_run import NO_PLAN, ShownRun

_COMMANDS = {"preview", "act", "pin"} | {f"{p.name}.{x}" for p in PANELS for x in p.commands}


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
    subject: Subject | None = None


class Workbench(BackgroundView):
    """`trace` is the latest trace, and `step` and `panel` are what is on screen.

    `pinned` is the trace that it is compared with, if there is one.
    """

    _bundle = traitlets.Bytes(bundle("workbench.js", "*-panel.js")).tag(sync=True)
    _state = traitlets.Dict().tag(sync=True)
    _writes = traitlets.Any(None).tag(sync=True)
    _staleness = traitlets.Any(None).tag(sync=True)
    step = traitlets.Unicode().tag(sync=True)
    panel = traitlets.Unicode().tag(sync=True)

    _screen: Screen
    _acting_on: Reading
    """The definitions that the screen's plan was made from."""

    def __init__(self, opening: Opening) -> None:
        self.trace: Trace | None = None
        self.pinned: Trace | None = None
        self._comparing, self._is_succeeded = True, False
        self._run = 0
        self.options = opening.options
        """The run arguments given to `show`, including those that the header has no field for."""
        super().__init__()
        self.pipeline, self.panel = opening.pipeline, opening.panel
        self._reusable, self._memory_budget = opening.reuse, opening.memory_budget
        subject = opening.subject or Subject([Given(opening.pipeline)])
        self._follower = Follower(subject, opening.pipeline, opening.trace, self._publish_staleness)
        self._present(opening.plan, opening.trace, opening.step)
        self._write_watch = WriteWatch(
            lambda: self._screen.run.plan.partitions if self.comm else None,
            partial(setattr, self, "_writes"),
        )

    @property
    def out_of_date(self) -> str | None:
        """Why the run on screen is not that of the notebook's present definitions, if it is not."""
        self._follower.look()
        return self._staleness and self._staleness["text"]

    def close(self) -> None:
        if follower := getattr(self, "_follower", None):
            follower.close()
        super().close()

    def preview(self, *, refetch: bool = False, **arguments: Any) -> None:
        """Trace again, as the buttons do: in the background until `wait`, but for plain code."""
        reading = self._follower.look()
        plan = NO_PLAN if self.plan is NO_PLAN else self._plan_anew(reading.pipeline, arguments)
        gone = _argument_names(self.plan) - _argument_names(plan)
        has_new_fields = _argument_names(plan) - _argument_names(self.plan)
        if plan.unready and not has_new_fields:
            raise ValueError(plan.unready)
        with self._lock, point_of_no_return():
            self._require_no_write()
            self.pipeline, self._follower.taken = reading.pipeline, reading
            self.options = {name: held for name, held in self.options.items() if name not in gone}
            if plan.unready:
                self._abandon()
                self._present(plan, None, self.step)
                return
            activity = self._next_preview(plan, refetch)
            recorder = self._recorder(plan, refetch=activity.purpose == "refetch")
        self._start(activity, partial(self._record, recorder, activity))

    def act(self, label: str, choice: str | None = None, **selection: Any) -> None:
        """Start one of the plan's actions in the background, as its button does once confirmed."""
        choices = self._action(label).choices
        work = partial(choices[choice or next(iter(choices))], **selection)
        check_cancelled()
        self._start(Activity(self._screen.run.plan, "write"), work)

    def pin(self, trace: Trace | None, *, comparing: bool = True) -> None:
        """Mark what differs from this trace, instead of what each step did. `None` unpins."""
        with self._lock, point_of_no_return():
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
        # The run on screen can be read even if the new definitions make no plan. A write says why.
        with suppress(TypeError, ValueError):
            self._follow_plan()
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
            "look": lambda: self.out_of_date,
            "reload": self._reload,
            "describe": self._describe,
            "act": lambda label, choice, selection: self.act(label, choice, **selection),
        }
        return handlers[method](**params) if method in handlers else super().answer(method, params)

    def _kind_of(self, method: str) -> RequestKind:
        if method == "reload" or (method == "preview" and self.plan.form == "code"):
            return "in place"
        return "command" if method in _COMMANDS else super()._kind_of(method)

    def succeed(self, earlier: Sequence[View]) -> None:
        """A pin passes to the view of the same variable or name. Namesakes go in order."""
        views = [view for view in earlier if isinstance(view, Workbench)]
        alike = [view for view in views if view._identity() == self._identity()]
        if before := next((view for view in alike if not view._is_succeeded), None):
            before._is_succeeded = True
            if before.pinned and not self.pinned:
                self.pin(before.pinned, comparing=before._comparing)

    def summary(self) -> str:
        # Diffs wait until after the first paint, so they stay out of what is displayed with it.
        return trace_text(self.trace, with_diffs=False) if self.trace else plan_text(self.plan)

    def static_html(self) -> str:
        return run_html(self.trace, self.step) if self.trace else plan_html(self.plan)

    def _latest(self) -> Plannable | Plan:
        """The pipeline as it is now defined, which the next run on screen is taken to be of."""
        self._follower.taken = self._follower.look()
        return cast(Plannable | Plan, self._follower.taken.pipeline)

    def _plan_anew(self, pipeline: Plannable | Plan, given: dict[str, Any]) -> Plan:
        """With the header's arguments, but for those that an edit has done away with."""
        if isinstance(pipeline, Plan):
            return pipeline
        arguments = self._arguments(self.plan) | given
        if pipeline is not self._follower.shown.pipeline and self.plan.arguments:
            gone = _argument_names(self.plan) - _argument_names(plan_of(pipeline))
            arguments = {name: value for name, value in arguments.items() if name not in gone}
        return plan_of(pipeline, **arguments)

    def _identity(self) -> tuple[str | None, ...]:
        about = self._screen.run.whole.overview
        return about.form, self._follower.subject.name or about.name

    def _has_own_edits(self) -> bool:
        """Whether its pipeline is no longer the one that it was shown from."""
        return False

    def _publish_staleness(self) -> None:
        reading = self._follower.reading
        text = self._follower.notice(can_run=self.plan is not NO_PLAN)
        self._staleness = text and {
            "text": text,
            "blocked": bool(reading.obstacle),
            "canReload": reading.can_reload,
        }

    def _reload(self) -> None:
        self._require_no_write()
        self._follower.reload()

    def _require_current(self) -> None:
        """Every write passes here: the plan's actions, its test cases, and a fixture of a run."""
        self._follower.require_current()
        if self._has_own_edits() and self._follower.changed():
            raise OutOfDateError(f"{self._staleness['text']} Nothing is written until then.")
        self._follow_plan()

    def _follow_plan(self) -> None:
        """Buttons that write use the present definitions, even before they are previewed."""
        with self._lock:
            now, then = self._follower.reading, self._acting_on
            is_new = now.pipeline is not then.pipeline or now.digests != then.digests
            if is_new and self.plan.actions and not self._has_own_edits():
                self._screen.act_on(self._plan_anew(now.pipeline, {}))
                self._acting_on = now

    def _perform(self, work: Callable[..., object], activity: Activity) -> None:
        def followed(**options: Any) -> object:
            with self._follower.running():
                return work(**options)

        super()._perform(followed, activity)

    def _arguments(self, plan: Plan) -> dict[str, Any]:
        return self.options | {argument.name: argument.value for argument in plan.arguments}

    def _next_preview(self, plan: Plan, refetch: bool) -> Activity:
        """A refetch that it interrupts is still owed."""
        running = self._activity
        owed = running and running.purpose == "refetch" and not running.token.cancelled
        return Activity(plan, "refetch" if refetch or owed else "preview")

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
        with correctable(TypeError, ValueError):
            values = {
                name: (_whole_number(name, text) if kinds[name] == "integer" else text)
                if text.strip()
                else None
                for name, text in arguments.items()
            }
            self.preview(refetch=refetch, **values)

    def _action(self, label: str) -> Action:
        self._require_current()
        return {action.label: action for action in self._screen.run.plan.actions}[label]

    def _describe(self, label: str, selection: dict[str, Any]) -> dict[str, Any]:
        action = self._action(label)
        with correctable(ValueError):
            said = {"text": action.describe(**selection), "choices": list(action.choices)}
        # The page asks again as it is confirmed, and goes on only if the answer is the same.
        return said | {"definitions": self._follower.revision}

    def _record(
        self, recorder: Tracer, activity: Activity, on_event: Listener, cancel: CancelToken
    ) -> None:
        # Given a token, the tracer would move the steps to a thread of its own.
        trace = recorder.record(on_event=on_event, cancel=None if activity.in_place else cancel)
        with self._lock:
            if self._superseded(cancel):
                return
            if trace.cancelled and self.trace and not self.trace.cancelled:
                self._state = self._state | {"notice": "Cancelled; this is the earlier run"}
            else:
                stay = self.trace is not None and self.trace.ok and trace.ok
                self._present(recorder.plan, trace, self.step if stay else None)

    def _present(self, plan: Plan, trace: Trace | None, step: str | None) -> None:
        if self.trace and not (trace and trace.budget is self.trace.budget):
            self.trace.budget.retire()
        self.plan, self.trace = plan, trace
        if trace and plan is not NO_PLAN:
            trace.pipeline, trace.arguments = self.pipeline, self._arguments(plan)
            self._reusable = trace
        self._follower.showing(trace)
        with self.hold_sync():
            self._display(plan, trace, step)
            self._publish_staleness()
        # The finished run follows, and the page is busy painting this one.
        if not (trace and trace.unfinished):
            self._renew_static_output()

    def _more_panels(self, run: ShownRun) -> list[Panel]:
        return []

    def _display(self, plan: Plan, trace: Trace | None, step: str | None) -> None:
        run, self._acting_on = ShownRun.of(plan, trace, self._require_current), self._follower.shown
        run.open_past_run = lambda past: opened_from_a_cell(view_of_runs(past))
        pinned, comparison = None if trace is self.pinned else self.pinned, None
        # Pinning shows the same trace again, and what was found in it still holds.
        if self._run and trace is self._screen.run.whole:
            run.lookaheads, comparison = self._screen.run.lookaheads, self._screen.comparison
        if comparison is None or comparison.other is not pinned:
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


def view_of_runs(shown: Runs | PastRun) -> RunsView:
    return RunsView(shown, _at_failure)


def _at_failure(trace: Trace) -> Workbench:
    """At the failure itself: the row, or the deepest step that has the error."""
    failed = next((step for step in trace.walk() if step.error), None)
    panel = "rows" if failed and failed.report.row_errors else "data"
    return Workbench(
        Opening(NO_PLAN, NO_PLAN, trace, step=failed.path if failed else None, panel=panel)
    )


def _argument_names(plan: Plan) -> set[str]:
    return {argument.name for argument in plan.arguments}


def _whole_number(name: str, text: str) -> int:
    if not (digits := text.strip().replace(",", "")).isdecimal():
        raise ValueError(f"`{name}` is a whole number, or empty for all; not {text!r}.")
    return int(digits)
