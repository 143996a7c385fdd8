"""The workbench with an editable rail: its commands, and what the browser is told of the draft."""

from collections.abc import Callable, Mapping
from html import escape
from typing import Any

import traitlets

from workbench.authoring.draft import Draft, DraftError, Start
from workbench.authoring.history import History, Version
from workbench.authoring.resuming import draft_of
from workbench.engine.plan import Plan, Plannable, plan_of
from workbench.engine.trace.tree import Trace
from workbench.io.secrets import mask
from workbench.widgets.builder import outline
from workbench.widgets.builder.edits import Edits
from workbench.widgets.builder.live_preview import BLANK, LivePreview
from workbench.widgets.builder.welcome import Welcome
from workbench.widgets.core.activity import Activity
from workbench.widgets.core.requests import RequestKind, correctable
from workbench.widgets.core.task import point_of_no_return
from workbench.widgets.panels import Panel
from workbench.widgets.panels.code import CodePanel
from workbench.widgets.shown_run import ShownRun
from workbench.widgets.workbench import Opening

_READS_FILES = ("edit.columns", "edit.first_lines", "welcome.files")


class Builder(LivePreview):
    """`pipeline` is what it has built, `dag` the same as an asset, and `code` its Python.

    `welcome` is its first screen, where a file is chosen.
    """

    _editing = traitlets.Any(None).tag(sync=True)

    def __init__(self, draft: Draft | None, opening: Opening) -> None:
        self.welcome = Welcome(self)
        self._edits = Edits(self)
        self._on = False
        self._run_settings: Mapping[str, Any] = {}
        self._decided: set[str] = set()
        super().__init__(draft, opening)

    @property
    def dag(self) -> Plannable | None:
        """What it has built, as assets."""
        return self.draft.dag()

    @property
    def code(self) -> str:
        """The Python that makes what it has built."""
        return CodePanel.script(self.draft, self.run_arguments()).text

    def edit(self, on: bool = True) -> None:
        """Show or hide the forms, as the Edit button does."""
        with self._lock:
            if on and self.history.untouched and self._planned:
                # A cell may have changed the pipeline since it was shown.
                self.pipeline = self._latest()
                self.history = History(Version(draft_of(self.pipeline)))
                self._built, self._planned = self.history.current, self.draft
            if on and self._planned:
                items = {step: item for item, step in self._planned.steps().items()}
                self.item = items.get(self.step, self.item)
            self._on = on
            self.panel = "data" if self.panel == "code" else self.panel
            self._display(self.plan, self.trace, self.step)

    def preview(self, *, refetch: bool = False, **arguments: Any) -> None:
        with self._lock:
            for name, value in self._run_settings.items():
                if arguments.get(name, value) != value:
                    raise ValueError(f"`{name}` is the asset's. Change it in the asset's form.")
            if self.history.current.draft and (self._on or not self.history.untouched):
                self._preview_draft(refetch, arguments)
            else:
                super().preview(refetch=refetch, **arguments)

    def begin(self, start: Start | None) -> None:
        """Start afresh from a file's draft; with `None`, from the choice of a file."""
        self.welcome.unopened, self.panel = None, "data"
        self._go(Version(self.welcome.completed(start.draft) if start else None, start))

    def change(self, draft: Draft, item: str = "", dates: dict[str, str] | None = None) -> None:
        """Make this the current draft, select one of its items, and preview it over `dates`."""
        with self._lock:
            if dates:
                with correctable(TypeError, ValueError):
                    plan_of(
                        draft.pipeline(), **{name: text or None for name, text in dates.items()}
                    )
            self._go(self.history.current.edited(draft, item))
            if dates:
                self._preview_typed(dates, refetch=False)

    def publish(self) -> None:
        """Tell the browser of a change to the first screen."""
        with self._lock:
            self._publish()

    def summary(self) -> str:
        return self.welcome.unopened["message"] if self.welcome.unopened else super().summary()

    def static_html(self) -> str:
        return escape(self.summary()) if self.welcome.unopened else super().static_html()

    def in_background(self, work: Callable[..., object]) -> None:
        """Do this work without blocking the kernel."""
        self._start(Activity(self.plan), work)

    def undo(self) -> None:
        """Take back the last edit."""
        self._move(-1)

    def redo(self) -> None:
        """Make the edit that was last undone again."""
        self._move(1)

    def answer(self, method: str, params: dict[str, Any]) -> Any:
        name, _, request = method.partition(".")
        with correctable(DraftError):
            if name not in ("welcome", "edit"):
                return super().answer(method, params)
            ask = getattr(self.welcome if name == "welcome" else self._edits, f"ask_{request}")
            if name == "welcome" or method in _READS_FILES:
                return ask(**params)
            # A follow-up must not replace the draft under an edit.
            with self._lock, point_of_no_return():
                return ask(**params)

    def _kind_of(self, method: str) -> RequestKind:
        # Even a form, or the code, must come after the edits that were made before it.
        if method.partition(".")[0] in ("edit", "welcome", "code") and method not in _READS_FILES:
            return "command"
        return super()._kind_of(method)

    def _go(self, version: Version) -> None:
        with self._lock:
            self._require_no_write()
            self.history.push(version)
            self._follow(version.item)

    def _move(self, by: int) -> None:
        with self._lock:
            self._require_no_write()
            if self.history.can_move(by):
                self.welcome.unopened = None
                self._follow(self.history.move(by))

    def _dated_plan(self, pipeline: Plannable, arguments: dict[str, Any]) -> Plan:
        """With what the draft decides of the run, in place of what an earlier one did."""
        self._run_settings = settings = self.draft.run_settings()
        self._decided |= settings.keys()
        freed = {name: self.options.get(name) for name in self._decided & arguments.keys()}
        return super()._dated_plan(pipeline, arguments | freed | dict(settings))

    def _more_panels(self, run: ShownRun) -> list[Panel]:
        if self._on:
            run.remedies = self._edits.remedy_labels
        return [CodePanel(run, self)]

    def _display(self, plan: Plan, trace: Trace | None, step: str | None) -> None:
        with self.hold_sync():
            super()._display(plan, trace, step)
            self._publish()

    def _publish(self) -> None:
        draft = self.history.current.draft
        state: dict[str, Any] = {"on": self._on}
        if self._on:
            steps = self._planned.steps() if self._planned else {}
            plan = Plan([]) if self.plan is BLANK else self.plan
            state |= {
                "canUndo": self.history.can_move(-1),
                "canRedo": self.history.can_move(1),
                "form": self.welcome.form,
                "unopened": self.welcome.unopened,
                "trouble": self.trouble and outline.trouble(self.trouble.item, self.trouble.error),
                "choices": [mask(each.label) for each in self.trouble.error.choices]
                if self.trouble
                else [],
                "lastGood": bool(self.trouble and self.trace and not self.is_previewed()),
                "notes": list(draft.notes) if draft else [],
                "groups": draft and outline.groups(draft, steps, plan, self.trace),
            }
        self._editing = state
