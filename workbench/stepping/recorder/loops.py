"""One run of a loop or a comprehension, and when its recording stops."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat
from operator import length_hint
from typing import Any

from workbench.engine.outcomes.events import Event
from workbench.engine.plan.captions import Caption
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.wording import count
from workbench.stepping.graph.nodes import Recipe, Use
from workbench.stepping.graph.recording import Recording
from workbench.stepping.graph.scopes import Effort, Scope
from workbench.stepping.graph.step_names import title_of
from workbench.stepping.graph.tracker import Derived, Tracked
from workbench.stepping.operation import Call
from workbench.stepping.recorder.arguments import nodes_of
from workbench.stepping.syntax.sites import Site

MOST_IN_A_LOOP = Effort(steps=200, operations=1_000, cells=50_000_000)
"""With the loops and helpers inside it. Past any of these, its iterations are only counted."""
MOST_IN_A_READING_LOOP = Effort(steps=1_200, operations=6_000, cells=MOST_IN_A_LOOP.cells)
"""For one that reads a table from outside, as from each of a year's daily files."""
MOST_IDLE = 100
"""A loop or a helper that touches no table this many times in a row is no longer recorded."""


class Loop:
    def __init__(self, recording: Recording, site: Site, iterable: Any, around: Scope) -> None:
        self.recording, self.site, self.iterable = recording, site, iterable
        self._spent_before = recording.effort
        self.limit = recording.effort.plus(MOST_IN_A_LOOP)
        self.scope: Scope | None = None
        self.around = around
        self.outer: list[Tracked] = []
        """For a comprehension: what the statement around it had made."""
        self.items: list[Any] = []
        self.made: list[Tracked] = []
        self.recorded, self.is_cut = 0, False
        # It answers "not recorded" and counts how often, without a call into Python.
        self.counter = repeat(False, sys.maxsize)
        self._first = self._last = recording.effort.operations

    @property
    def has_worked(self) -> bool:
        return self.recording.effort.operations > self._first

    def goes_on(self) -> bool:
        """Whether the next iteration is recorded."""
        recording, operations = self.recording, self.recording.effort.operations
        if self.recorded:
            recording.idle[self.site] = (
                0 if operations > self._last else recording.idle[self.site] + 1
            )
        self._last = operations
        if self.recorded == 1 and any(step.provenance for step in self.opened().trace.walk()):
            self.limit = self._spent_before.plus(MOST_IN_A_READING_LOOP)
            self.opened().limit = Effort(*map(min, self.around.limit, self.limit))
        # Each run of the loop gets one look, since it may be given tables this time.
        is_idle = self.recorded and recording.idle[self.site] >= MOST_IDLE
        self.is_cut = bool(is_idle or recording.is_over or recording.is_full(self.opened()))
        self.recorded += not self.is_cut
        return not self.is_cut

    def recipe_of_item(self, values: Sequence[Any]) -> Recipe:
        """For the table that this iteration gives: a group, a row, a column, or who knows what."""
        site, read = self.site, nodes_of(self.iterable)
        chain = self.iterable.recipe if isinstance(self.iterable, Derived) else None
        method = site.subject.name if site.subject and site.subject.subject else ""
        if chain and chain.calls[0].name == "groupby" and len(values) > 1:
            name = tuple(values[:-1]) if values[2:] else values[0]
            return replace(chain, calls=(*chain.calls, Call("get_group", (name,))))
        if method in ("iterrows", "items") and len(read) == 1 and read[0].dimensions == 2:
            at = self.recorded - 1
            key = at if method == "iterrows" else (slice(None), at)
            return Recipe(site, Use(read[0]), (Call("iloc"), Call("__getitem__", (key,))))
        return Recipe(site, unseen=read)

    def opened(self) -> Scope:
        if self.scope is None or not self.scope.is_open:
            site = self.site
            name = f"for {', '.join(site.binds)}".strip() if site.subject else "while"
            self.scope = self.around.inner(StepRecord(name, "loop"), site.file, self.limit)
        return self.scope

    def close(self, result: StepRecord | None) -> StepRecord | None:
        record = self.scope.close(result) if self.scope and self.scope.is_open else None
        if self.scope and self.scope.record:
            total = self.recorded + self.is_cut + sys.maxsize - length_hint(self.counter)
            code, said = self.site.code, count(total, "iteration")
            self.scope.record.caption = Caption(title_of(code), settings=said, code=code)
            if record and self.is_cut:
                text = f"Of {said}, {self.recorded:,} were recorded, and the rest only counted."
                record.report.messages.append(Event("message", record.name, text, "warning"))
        return record
