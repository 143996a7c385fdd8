"""A workbench whose preview follows the current draft of a history, in the background."""

from dataclasses import dataclass, replace
from functools import partial
from time import sleep
from typing import Any

import traitlets

from workbench.authoring.draft import Draft, DraftError, Start
from workbench.authoring.forms import placed
from workbench.authoring.history import History, Version
from workbench.authoring.resuming import draft_of
from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext
from workbench.engine.outcomes.events import Event, Listener
from workbench.engine.plan import Plan, Plannable, Step, plan_of
from workbench.engine.run.tracer import Tracer
from workbench.engine.trace.tree import Trace
from workbench.widgets.builder.fetches import Fetches, SharingTracer
from workbench.widgets.core.activity import Activity
from workbench.widgets.workbench import Opening, Workbench

BLANK = Plan(
    [Step("Source", "source", list)],
    name="New pipeline",
    unready="Choose a file or a URL to start from.",
)
_SECONDS_TO_SEND = 0.05
"""The checks wait this long, since the thread that sends the frames needs the interpreter too."""


@dataclass(frozen=True)
class Trouble:
    """Why the current draft does not work."""

    item: str | None
    error: DraftError


@dataclass(frozen=True)
class _Run:
    version: Version
    arguments: dict[str, Any]
    activity: Activity
    shows_failure: bool
    """In place of the last good preview."""


class LivePreview(Workbench):
    """A view that previews each edit of a draft.

    `history` holds the drafts for Undo, `trouble` says why the latest has no preview, and `item` is
    the selected one.
    """

    item = traitlets.Unicode().tag(sync=True)

    def __init__(self, draft: Draft | None, opening: Opening) -> None:
        self.history = History(Version(draft))
        self.trouble: Trouble | None = None
        self.attempt: Trace | None = None
        """The latest trace, even if it failed and an earlier one is on screen."""
        self._fetches = Fetches()
        self._dates_guessed = False
        self._left_at: dict[Start | None, dict[str, Any]] = {}
        # The version that `pipeline` was built from, and the draft of the plan on screen.
        self._built, self._planned = self.history.current, draft
        super().__init__(opening)

    @property
    def draft(self) -> Draft:
        """The pipeline as its forms now stand."""
        if self.history.current.draft is None:
            raise DraftError("Nothing has been built yet. Choose a file or a URL first.")
        return self.history.current.draft

    def run_arguments(self) -> dict[str, Any]:
        """Those of the preview under way, or else of the one on screen."""
        running = self._activity
        return self._arguments(running.plan if running else self.plan)

    def is_previewed(self) -> bool:
        """Whether what is on screen comes from the current draft."""
        return self._planned is self.history.current.draft

    def _publish(self) -> None:
        """Called whenever the history or the trouble has changed."""

    def _preview_draft(self, refetch: bool, arguments: dict[str, Any]) -> None:
        self._require_no_write()
        self._take_redefinition()
        arguments = self.run_arguments() | arguments
        plan = BLANK if self.pipeline is BLANK else plan_of(self.pipeline, **arguments)
        if plan.unready and self._built is self.history.current:
            raise ValueError(plan.unready)
        self._dates_guessed = False
        if refetch:
            self._abandon()
            self._fetches.forget()
        self._launch(plan, arguments, refetch=refetch, shows_failure=True)

    def _has_own_edits(self) -> bool:
        return not self.history.untouched

    def _take_redefinition(self) -> None:
        """A cell that has changed the pipeline counts as the next edit, so Undo leads back."""
        if self._follower.look().digests == self._follower.taken.digests:
            return
        draft = draft_of(self._follower.reading.pipeline)
        self.pipeline, version = self._latest(), Version(draft, self.history.current.start)
        if self.history.untouched:
            self.history = History(version)
        else:
            self.history.push(version)
        self._built, self.item, self.trouble = version, "", None

    def _follow(self, item: str) -> None:
        """Select an item, and start on the preview of the current version."""
        version = self.history.current
        with self.hold_sync():
            self.item, self.trouble = item, None
            if version.start is not self._built.start or not (version.draft and self._built.draft):
                self._clear_for(version)
            if version.draft:
                running = self._activity
                self._launch(running.plan if running else self.plan, self.run_arguments())
            self._publish()

    def _clear_for(self, version: Version) -> None:
        if self._built.draft:
            self._left_at[self._built.start] = self.run_arguments()
        self._abandon()
        start, is_new = version.start, version.start not in self._left_at
        self._dates_guessed = bool(start and start.dates_guessed and is_new)
        self.options = self._left_at.get(start, dict(start.arguments) if start else {})
        self.pipeline, self._built, self.pinned = BLANK, replace(version, draft=None), None
        self._present(BLANK, None, None)

    def _launch(
        self,
        plan: Plan,
        arguments: dict[str, Any],
        *,
        refetch: bool = False,
        shows_failure: bool = False,
    ) -> None:
        activity = self._next_preview(plan, refetch)
        self._fetches.hand_over(activity.token)
        run = _Run(self.history.current, arguments, activity, shows_failure)
        self._start(activity, partial(self._build, run))

    def _build(self, run: _Run, on_event: Listener, cancel: CancelToken) -> None:
        draft, suspect = run.version.draft, run.version.item
        assert draft is not None
        try:
            if run.version.edited_from:
                with StepContext("", on_event, cancel, recording=True).active():
                    draft = draft.refreshed(run.version.edited_from)
            with self._lock:
                if self._superseded(cancel):
                    return None
                self.history.settle(draft)
                pipeline = draft.pipeline()
                plan = self._dated_plan(pipeline, run.arguments)
                self.pipeline, self._built = pipeline, self.history.current
                if plan.unready:
                    return self._present(plan, None, self._step_to_show())
            self._trace(plan, run, on_event)
            suspect = next((item.id for item in draft.items.get("asset", ())), suspect)
            draft.dag(self.attempt)
        except Exception as error:  # Whatever a user's component raises belongs beside its form.
            with self._lock:
                if not self._superseded(cancel):
                    self._blame(suspect, error)

    def _dated_plan(self, pipeline: Plannable, arguments: dict[str, Any]) -> Plan:
        plan = plan_of(pipeline, **arguments)
        guesses = {a.name: a.suggested for a in plan.arguments if a.kind == "date" and not a.value}
        self._dates_guessed |= bool(guesses)
        return plan_of(pipeline, **arguments | guesses) if guesses else plan

    def _trace(self, plan: Plan, run: _Run, on_event: Listener) -> None:
        run.activity.plan, token = plan, run.activity.token
        recorder = self._recorder(plan, refetch=run.activity.purpose == "refetch")

        def listen(event: Event) -> None:
            on_event(event)
            if event.kind == "step_started":
                self._paint_early(recorder, token)

        trace = recorder.record(on_event=listen, cancel=token)
        suggested = [s.report.suggested_arguments for s in trace if s.report.suggested_arguments]
        with self._lock:
            if self._superseded(token):
                return None
            if not (self._dates_guessed and suggested):
                self._dates_guessed &= not trace.ok
                return self._conclude(plan, trace, run)
            self._dates_guessed = False
            plan = plan_of(self.pipeline, **self._arguments(plan) | dict(suggested[0]))
        return self._trace(plan, run, on_event)

    def _paint_early(self, recorder: Tracer, token: CancelToken) -> None:
        """Show the new frames as soon as only checks are left."""
        made = [step for step in recorder.trace if step.kind != "check"]
        fresh = all(s.succeeded for s in made) and any(s.status == "ok" for s in made)
        with self._lock:
            if not fresh or self.plan is recorder.plan or self._superseded(token):
                return
            self._present(recorder.plan, recorder.so_far(), self._step_to_show())
        sleep(_SECONDS_TO_SEND)

    def _conclude(self, plan: Plan, trace: Trace, run: _Run) -> None:
        failed = next((step for step in trace if step.error), None)
        was_good = self.trace is not None and not any(step.error for step in self.trace)
        if self.plan is plan:
            self._present(plan, trace, self.step)
        elif trace.cancelled and self.trace and not self.trace.cancelled:
            self._state = self._state | {"notice": "Cancelled; this is the earlier run"}
        elif not failed:
            stays = run.shows_failure and was_good
            self._present(plan, trace, self.step if stays else self._step_to_show())
        elif run.shows_failure or not was_good:
            self._present(plan, trace, None)
        if failed and failed.error:
            items = {step: item for item, step in self.draft.steps().items()}
            self.attempt = trace
            self._blame(items.get(failed.name, run.version.item), failed.error)

    def _step_to_show(self) -> str | None:
        item = self.draft.by_id().get(self.item)
        return (self.draft.steps().get(item.id) or self.draft.shown_with(item)) if item else None

    def _blame(self, item_id: str, error: Exception) -> None:
        item = self.draft.by_id().get(item_id)
        self.trouble = Trouble(item.id if item else None, placed(error, type(item and item.value)))
        with self.hold_sync():
            # A file that cannot be read yet opens at the form that can mend it.
            if item and not (self.item or self.history.current.item):
                self.item = item.id
            self._publish()

    def _recorder(self, plan: Plan, *, refetch: bool = False) -> Tracer:
        earlier = self._earlier(plan, refetch)
        if self.history.untouched:
            self._fetches.forget()
        for step in earlier or ():
            self._fetches.keep(step)
        return SharingTracer(plan, earlier, self._memory_budget, self._fetches)

    def _present(self, plan: Plan, trace: Trace | None, step: str | None) -> None:
        self._planned, self.attempt = self._built.draft, trace
        if self._built is self.history.current and trace and trace.ok:
            self.trouble = None
        super()._present(plan, trace, step)
