"""Whether a view is out of date, what it should run instead, and whether it may write."""

import re
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from types import FunctionType, ModuleType
from typing import Any

from workbench.engine.params.code.usercode import is_user_code
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import in_a_sentence
from workbench.io.ipython import current_shell
from workbench.io.secrets import mask
from workbench.widgets.core.requests import RequestError
from workbench.widgets.notebook import cells, modules
from workbench.widgets.notebook.definitions import Part, Survey, parts_of, replaced, traced
from workbench.widgets.notebook.ingredients import Ingredients
from workbench.widgets.notebook.subject import Subject

_NAMES_LISTED = 4


class OutOfDateError(RequestError, RuntimeError):
    """What would be written does not come from the notebook's present definitions."""


@dataclass(frozen=True)
class Reading:
    """The subject as it was when last looked at."""

    pipeline: Any
    digests: tuple[bytes, ...]
    """One for each value that was given."""
    obstacle: str | None = None
    """Why even this is not what the notebook now says, and what to do about it."""
    can_reload: bool = False
    survey: Survey | None = None


class Follower:
    """`reading` is the latest look, `taken` the one that was last run, and `shown` is on screen."""

    def __init__(
        self, subject: Subject, pipeline: Any, trace: Trace | None, on_change: Callable[[], None]
    ) -> None:
        self.subject, self._on_change = subject, on_change
        self._lock = threading.RLock()
        self.revision = 0
        """How often it has been found changed."""
        self._born = cells.Clock.ticks
        then = traced.get(trace) if trace and trace.pipeline is pipeline else None
        self._survey = then or Survey()
        self._ingredients = [Ingredients(given) for given in subject.given]
        self._imports = modules.Imports()
        self._parts: dict[str, Part] = {}
        self._bindings: dict[str, int] = {}
        self.reading = Reading(pipeline, ())
        self.reading = self.taken = self.shown = self._read()
        if then:
            self.taken = self.shown = Reading(pipeline, tuple(then.digests), survey=then)
        cells.listen(current_shell())
        cells.listeners.add(self)

    def close(self) -> None:
        cells.listeners.discard(self)

    def look(self) -> Reading:
        with self._lock:
            before, self.reading = self.reading, self._read()
            self.revision += before.digests != self.reading.digests
        self._on_change()
        return self.reading

    def showing(self, trace: Trace | None) -> None:
        """What was last taken is now on screen."""
        self.shown = self.taken
        survey, is_alone = self.shown.survey, not self.subject.given[1:]
        if trace and survey and is_alone and trace.pipeline is self.shown.pipeline:
            traced.setdefault(trace, survey)
        if self.subject.script and trace:
            with self._lock:
                self._imports.files_run = {step.file for step in trace.walk() if step.file}
                self.reading = self._read()

    def changed(self) -> list[str | None]:
        """The names of the values that differ from those on screen."""
        pairs = zip(self.subject.given, self.shown.digests, self.reading.digests, strict=True)
        return [given.name for given, then, now in pairs if then != now]

    def require_current(self) -> None:
        """The guard that every write passes."""
        if obstacle := self.look().obstacle:
            raise OutOfDateError(f"{obstacle} Nothing is written until then.")

    def reload(self) -> None:
        try:
            modules.reload(self._imports.modules, cells.variables())
        finally:
            for listener in list(cells.listeners):
                listener.cell_ran("reload")
            self.look()

    @contextmanager
    def running(self) -> Iterator[None]:
        """What the user's code does to its own counters and memos is no edit."""
        ticks, is_idle = cells.Clock.ticks, not cells.Clock.is_running
        before = self.reading if self._read_at == ticks else self.look()
        try:
            yield
        finally:
            if is_idle and ticks == cells.Clock.ticks and not self.subject.script:
                with self._lock:
                    self.reading = self._read()
                    if self.taken.digests == before.digests:
                        self.taken = self.reading
                    if self.shown.digests == before.digests:
                        self.shown = self.reading
            self._on_change()

    def cell_ran(self, source: str) -> None:
        if self._born == cells.Clock.ticks and cells.Clock.is_running:
            self.subject.forget_reused_names()
            self._parts = {}
            self._ingredients = [Ingredients(given) for given in self.subject.given]
        elif [each for each in self._ingredients if each.follow_cell()]:
            self.look()
            return
        if self._may_have_changed(source):
            self.look()

    def _may_have_changed(self, source: str) -> bool:
        """It may miss an edit by a roundabout way, so a run or a write always looks for itself."""
        held, words = cells.variables(), set(re.findall(r"\w+", source))
        if any(id(held.get(name)) != was for name, was in self._bindings.items()):
            return True
        if not words.isdisjoint(["environ", "reload"]):
            return True
        for name in words & held.keys():
            if issubclass(type(value := held[name]), FunctionType | type | ModuleType):
                if is_user_code(value):
                    return True
            elif name in self._bindings or self._survey.reaches(value):
                return True
        return bool(self.reading.can_reload or self._imports.edited() or self.subject.script)

    def _read(self) -> Reading:
        subject, self._read_at = self.subject, cells.Clock.ticks
        try:
            pipeline, obstacle = subject.latest(), None
        except (TypeError, LookupError, ValueError) as error:
            pipeline, obstacle = self.reading.pipeline, mask(str(error))
        # The registry may have a newer pipeline for a record's model.
        values = [each.value for each in subject.given] if subject.given[1:] else [pipeline]
        survey = self._survey = Survey(*values, earlier=self._survey)
        digests = [modules.read(subject.script)] if subject.script else survey.digests
        held = cells.variables()
        self._parts = parts_of(survey, self._parts)
        names = survey.names_read() | subject.roots() | self._parts.keys()
        names = names.union(*(each.parts for each in self._ingredients))
        self._bindings = {name: id(held.get(name)) for name in names}
        called = survey.modules.union(*(each.modules for each in self._ingredients))
        self._imports.look(subject.given[0].value, called)
        if edited := self._imports.edited():
            has = "has changed since it was" if len(edited) == 1 else "have changed since they were"
            obstacle = f"{_listed(edited)} {has} imported. Press Reload."
        elif file := self._imports.left_behind:
            obstacle = (
                f"{_listed([subject.name])} is from before `{file.name}` was reloaded. "
                "Run the cell that imports it again."
            )
        elif old := self._replaced():
            obstacle = obstacle or self._what_to_run_again(old)
        else:
            obstacle = obstacle or next(self._made_from_old(), None)
        return Reading(pipeline, tuple(digests), obstacle, bool(edited), survey)

    def _replaced(self) -> list[tuple[str, Any]]:
        """What it holds that the notebook has since defined otherwise, with its name."""
        survey = self._survey
        code = [(each.__qualname__.partition(".")[0], each) for each in replaced(survey)]
        parts = self._parts.items()
        return code + [(name, part.value) for name, part in parts if part.is_replaced(name, survey)]

    def _made_from_old(self) -> Iterator[str]:
        for each in self._ingredients:
            if names := each.replaced(self._survey):
                made = _listed([each.given.name])
                cell = f"the cell that defines {made}" if each.given.name else "this view's cell"
                yield f"{made} was made from the old {_listed(names)}. Run {cell} again."

    def _what_to_run_again(self, old: list[tuple[str, Any]]) -> str:
        sizes = {}
        for name, value in cells.public_variables().items():
            if self._survey.reaches(value) and type(value) is not FunctionType:
                inside = Survey(value, earlier=self._survey)
                if any(inside.reaches(each) for _, each in old):
                    sizes[name] = inside.size
        # What lies inside another must be made first.
        holders = [*sorted(sizes, key=sizes.__getitem__), self.subject.name]
        holders = [name for name in dict.fromkeys(holders) if name]
        steps = []
        if holders:
            cell = "cell that defines" if len(holders) == 1 else "cells that define"
            steps.append(f"the {cell} {_listed(holders)}")
        if not self.subject.name:
            steps.append("this view's cell")
        names = _listed(sorted({name for name, _ in old}))
        holder = _listed([self.subject.name])
        return f"{holder} still holds the old {names}. Run {', then '.join(steps)} again."

    def notice(self, *, can_run: bool) -> str | None:
        """Why what is on screen is out of date, if it is."""
        if self.reading.obstacle or not (changed := self.changed()):
            return self.reading.obstacle
        names: Sequence[str | None] = [script.name] if (script := self.subject.script) else changed
        has = "have" if len(names) > 1 else "has"
        remedy = "Preview runs the new one." if can_run else "Run this view's cell again."
        return f"{_listed(names)} {has} changed. {remedy}"


def _listed(names: Sequence[str | None]) -> str:
    quoted = [f"`{name}`" if name else "What is shown" for name in names]
    return in_a_sentence(quoted, _NAMES_LISTED)
