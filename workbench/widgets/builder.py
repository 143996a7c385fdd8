"""The workbench with an editable rail: each edit is a draft, traced in the background."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import sleep
from typing import TYPE_CHECKING, Any

import traitlets

from workbench.authoring.draft import Draft, DraftError
from workbench.authoring.forms import placed
from workbench.authoring.history import History, Version
from workbench.authoring.resuming import draft_of
from workbench.engine.cancel import Cancelled, CancelToken
from workbench.engine.context import StepContext
from workbench.engine.events import Event, Listener
from workbench.engine.plan import Plan, Plannable, Step, plan_of
from workbench.engine.recorder import Recorder
from workbench.engine.steps import TracedStep
from workbench.engine.trace import Trace
from workbench.widgets import outline
from workbench.widgets.activity import Activity
from workbench.widgets.base import RequestError, printable
from workbench.widgets.edits import Edits
from workbench.widgets.panels import Panel
from workbench.widgets.panels.code import CodePanel
from workbench.widgets.welcome import Welcome
from workbench.widgets.workbench import Workbench

if TYPE_CHECKING:
    from workbench.authoring.starting import Start

BLANK = Plan(
    [Step("Source", "source", list)],
    name="New pipeline",
    unready="Choose a file or a URL to start from.",
)
_SECONDS_TO_SEND = 0.05
"""The checks wait this long, since the thread that sends the frames needs the interpreter too."""
_FETCHES_KEPT = 12
"""So that Undo, or switching a source back on, fetches nothing again."""


class Builder(Workbench):
    """`pipeline` is what it has built, `dag` the same as an asset, and `code` its Python."""

    _editing = traitlets.Any(None).tag(sync=True)
    item = traitlets.Unicode().tag(sync=True)

    def __init__(self, draft: Draft | None, *opening: Any) -> None:
        self.history = History(Version(draft))
        self.welcome = Welcome(self)
        self._edits = Edits(self)
        self._on = False
        self._fetches: dict[str, TracedStep] = {}
        self._dates_guessed = False
        self._trouble: dict[str, Any] | None = None
        # The version that `pipeline` was built from, and the draft of the plan on screen.
        self._built, self._planned = self.history.current, draft
        self.attempt: Trace | None = None
        """The latest trace, even if it failed and an earlier one is on screen."""
        super().__init__(*opening)

    @property
    def draft(self) -> Draft:
        if self.history.current.draft is None:
            raise DraftError("Nothing has been built yet. Choose a file or a URL first.")
        return self.history.current.draft

    @property
    def dag(self) -> Plannable | None:
        return self.draft.dag()

    @property
    def code(self) -> str:
        return CodePanel.script(self.draft, self.run_arguments()).text

    def run_arguments(self) -> dict[str, Any]:
        return self._arguments(self.plan)

    def edit(self, on: bool = True) -> None:
        """Show or hide the forms, as the Edit button does."""
        with self._lock:
            if on and self.history.untouched and self._planned and not self._built.start:
                # A cell may have changed the pipeline since it was shown.
                self._resume(self._latest())
            self._on = on
            self.panel = "data" if self.panel == "code" else self.panel
            self._display(self.plan, self.trace, self.step)

    def begin(self, start: "Start | None") -> None:
        """Start afresh from a file's draft; with `None`, from the choice of a file."""
        draft = self.welcome.completed(start.draft) if start else None
        self._go(Version(draft, start))

    def change(self, draft: Draft, item: str = "") -> None:
        """Make this the current draft, select one of its items, and preview it."""
        self._go(replace(self.history.current, draft=draft, item=item))

    def in_background(self, work: Callable[..., object]) -> None:
        self._start(Activity(self.plan), work)

    def undo(self) -> None:
        self._move(-1)

    def redo(self) -> None:
        self._move(1)

    def answer(self, method: str, params: dict[str, Any]) -> Any:
        name, _, request = method.partition(".")
        try:
            if name in ("edit", "welcome"):
                part = self._edits if name == "edit" else self.welcome
                return getattr(part, f"ask_{request}")(**params)
            return super().answer(method, params)
        except DraftError as error:
            raise RequestError(str(error)) from None

    def preview(self, *, refetch: bool = False, **arguments: Any) -> None:
        with self._lock:
            super().preview(refetch=refetch, **arguments)
            self._dates_guessed = False

    def _resume(self, pipeline: Any) -> None:
        draft = draft_of(pipeline)
        self.history, self.pipeline = History(Version(draft)), pipeline
        self._built, self._planned = self.history.current, draft

    def _go(self, version: Version) -> None:
        with self._lock:
            self._require_no_write()
            self.history.push(version)
            self._rebuild(version.item)

    def _move(self, by: int) -> None:
        with self._lock:
            self._require_no_write()
            if self.history.can_move(by):
                self._rebuild(self.history.move(by))

    def _rebuild(self, item: str) -> None:
        version = self.history.current
        with self.hold_sync():
            self.item, self._trouble = item, None
            if version.start is not self._built.start or version.draft is None:
                self._abandon()
                self.options = dict(version.start.arguments) if version.start else {}
                self.pipeline, self._built, self.pinned = BLANK, replace(version, draft=None), None
                self._present(BLANK, None, None)
            if version.draft is not None:
                activity = Activity(self.plan)
                self._start(activity, partial(self._follow, version, activity))
            self._publish()

    def _follow(
        self, version: Version, activity: Activity, on_event: Listener, cancel: CancelToken
    ) -> None:
        assert version.draft is not None
        try:
            with StepContext("", on_event, cancel, recording=True).active():
                draft = version.draft.refreshed(self._built.draft or version.draft)
            with self._lock:
                if self._superseded(cancel):
                    return None
                self.history.amend(draft)
                pipeline = draft.pipeline()
                plan = self._dated_plan(pipeline)
                self.pipeline, self._built = pipeline, self.history.current
                if plan.unready:
                    return self._present(plan, None, self._step_to_show())
            self._record_edit(plan, activity, on_event)
            draft.dag()
        except Cancelled:
            raise
        except Exception as error:  # Whatever a user's component raises belongs beside its form.
            with self._lock:
                if not self._superseded(cancel):
                    self._blame(self.item, error)

    def _dated_plan(self, pipeline: Plannable) -> Plan:
        plan = plan_of(pipeline, **self.run_arguments())
        guesses = {a.name: a.suggested for a in plan.arguments if a.kind == "date" and not a.value}
        self._dates_guessed |= bool(guesses)
        return plan_of(pipeline, **self.run_arguments() | guesses) if guesses else plan

    def _record_edit(self, plan: Plan, activity: Activity, on_event: Listener) -> None:
        activity.plan, token, recorder = plan, activity.token, self._recorder(plan)

        def listen(event: Event) -> None:
            on_event(event)
            step = recorder.steps.get(event.step or "")
            if step and event.kind == "step_finished":
                with self._lock:
                    self._keep_fetch(step)
            elif step and event.kind == "step_started":
                self._paint_early(recorder, token)

        trace = recorder.record(on_event=listen, cancel=token)
        suggested = [s.report.suggested_arguments for s in trace if s.report.suggested_arguments]
        with self._lock:
            if self._superseded(token):
                return
            again = self._dates_guessed and bool(suggested)
            if again:
                self._dates_guessed = False
                plan = plan_of(self.pipeline, **self._arguments(plan) | dict(suggested[0]))
            else:
                self._conclude(trace)
        if again:
            self._record_edit(plan, activity, on_event)

    def _paint_early(self, recorder: Recorder, token: CancelToken) -> None:
        """Show the new frames as soon as only checks are left."""
        made = [step for step in recorder.steps.values() if step.kind != "check"]
        fresh = all(s.succeeded for s in made) and any(s.status == "ok" for s in made)
        with self._lock:
            if not fresh or self.plan is recorder.plan or self._superseded(token):
                return
            self._present(recorder.plan, recorder.so_far(), self._step_to_show())
        sleep(_SECONDS_TO_SEND)

    def _conclude(self, trace: Trace) -> None:
        assert self._built.draft is not None
        failed = next((step for step in trace if step.error), None)
        items = {step: item for item, step in self._built.draft.steps().items()}
        if self.plan is trace.plan:
            self._present(trace.plan, trace, self.step)
        elif not (failed and self.trace and not any(step.error for step in self.trace)):
            self._present(trace.plan, trace, None if failed else self._step_to_show())
        if failed and failed.error:
            self.attempt = trace
            self._blame(items.get(failed.name, self.item), failed.error)

    def _step_to_show(self) -> str | None:
        items = {item.id: item for stage in self.draft.items.values() for item in stage}
        if self.item not in items:
            return None
        return self.draft.steps().get(self.item) or self.draft.shown_with(items[self.item])

    def _blame(self, item: str, error: Exception) -> None:
        values = {each.id: each.value for stage in self.draft.items.values() for each in stage}
        found = placed(error, type(values.get(item)))
        self._trouble = {
            "item": item if item in values else None,
            "message": printable(str(found)[:2000]),
            "problems": {name: printable(why[:2000]) for name, why in found.problems.items()},
        }
        self._publish()

    def _keep_fetch(self, step: TracedStep) -> None:
        if step.kind == "source" and step.held and step.reuse_keys and not step.inputs:
            self._fetches.pop(step.reuse_keys[0], None)
            kept = [*self._fetches.items(), (step.reuse_keys[0], step.detached())]
            self._fetches = dict(kept[-_FETCHES_KEPT:])

    def _latest(self) -> Plannable | Plan:
        edited = self._built.start or not self.history.untouched
        return self.pipeline if edited else super()._latest()

    def _recorder(self, plan: Plan, *, refetch: bool = False) -> Recorder:
        recorder = super()._recorder(plan, refetch=refetch)
        if refetch:
            self._fetches = {}
        elif not self.history.untouched:
            for step in self._reusable or ():
                self._keep_fetch(step)
        recorder.also_reuse(self._fetches.values())
        return recorder

    def _present(self, plan: Plan, trace: Trace | None, step: str | None) -> None:
        self._planned, self.attempt = self._built.draft, trace
        if self._built is self.history.current and trace and trace.ok:
            self._trouble = None
        super()._present(plan, trace, step)

    def _make_panels(self, plan: Plan, trace: Trace | None) -> list[Panel]:
        if self._on and trace is self.trace:
            self._extras.remedies = self._edits.remedy_labels
        return [*super()._make_panels(plan, trace), CodePanel(plan, trace, self._extras, self)]

    def _display(self, *shown: Any, **where: Any) -> None:
        with self.hold_sync():
            super()._display(*shown, **where)
            self._publish()

    def is_previewed(self) -> bool:
        """Whether what is on screen comes from the current draft."""
        return self._planned is self.history.current.draft

    def _publish(self) -> None:
        version = self.history.current
        state: dict[str, Any] = {"on": self._on}
        if self._on:
            steps = self._planned.steps() if self._planned else {}
            plan = Plan([]) if self.plan is BLANK else self.plan
            state |= {
                "canUndo": self.history.can_move(-1),
                "canRedo": self.history.can_move(1),
                "form": self.welcome.form,
                "trouble": self._trouble,
                "lastGood": bool(self._trouble and self.trace and not self.is_previewed()),
                "notes": [printable(note) for note in version.start.notes] if version.start else [],
                "groups": version.draft and outline.groups(version.draft, steps, plan, self.trace),
            }
        self._editing = state
