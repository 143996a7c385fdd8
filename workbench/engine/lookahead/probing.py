"""Measuring how far an opaque step reads, by running it on changed values."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from workbench.engine import context
from workbench.engine.attempt import Outcome, attempt
from workbench.engine.cancel import CancelToken
from workbench.engine.cells import identical_frames
from workbench.engine.lookahead.changes import (
    Mask,
    changed,
    differing,
    plain_cuts,
    planted_gaps,
)
from workbench.engine.lookahead.leads import Cause, Leads, Timeline, Times, combined, microseconds
from workbench.engine.steps import TracedStep
from workbench.io.secrets import mask

_NARROWING_CUTS = 100
"""Per step and cause: enough to place each column of a profile of quarter-hours."""
_RARE = 0.005
"""A declared reach on fewer of the rows than this, such as a made-up hour, is kept by row."""


class UnprobedError(Exception):
    """The message completes "… was not probed: "."""


@dataclass(eq=False)
class _Scene:
    """An input, with the step's output for it."""

    given: pd.DataFrame
    made: pd.DataFrame
    cuts: list[float]


@dataclass
class _Search:
    """Probes that change each cell whose time in `times` is at or after a cut."""

    times: list[Times]
    first_moved: dict[tuple[_Scene, float], Times] = field(default_factory=dict)
    """For each probe and output column: the time of the first row that changed."""


class Prober:
    def __init__(
        self,
        step: TracedStep,
        leads: dict[Hashable, Leads],
        timeline: Timeline,
        tick: Callable[[], None],
    ) -> None:
        self.step, self.timeline, self.tick = step, timeline, tick
        before, after = step.inputs[0].frame, step.frame
        assert before is not None
        assert after is not None
        self.before, self.after = before, after
        self.leads = leads
        self.problem: str | None = None
        """Why some probes gave no answer. What the others found still holds."""
        shared = set(self.before.columns) & set(self.after.columns)
        self.passed_on = shared if timeline.same_rows else set()
        """The columns that every run so far has left as they were."""

    def measure(self) -> dict[Hashable, Leads]:
        """The leads of the step's output."""
        try:
            return self._measure(self._scenes())
        finally:
            # A step that keeps what it fitted, such as a scaler, must end on the real values.
            self._attempt(self.before, CancelToken())

    def _measure(self, scenes: list[_Scene]) -> dict[Hashable, Leads]:
        given, rows = self.timeline.given, len(self.after)
        inputs = [self.leads[name] for name in self.before.columns]
        # A lagged cell is changed only once what it copies lies past the cut.
        own = {leads: given + np.minimum(leads.overall, 0) for leads in set(inputs)}
        reaches = {
            Cause(self.step.name, False): self._reaches(_Search([own[i] for i in inputs]), scenes)
        }
        rare: list[tuple[Cause, float, list[Mask]]] = []
        for cause in dict.fromkeys(cause for leads in inputs for cause in leads.by_cause):
            if self.passed_on.issuperset(self.after.columns):
                break
            ahead = {leads: leads.by_cause.get(cause, given - np.inf) for leads in own}
            times = {leads: given + lead for leads, lead in ahead.items()}
            search = _Search([times[leads] for leads in inputs])
            furthest = max(inputs, key=lambda leads: ahead[leads].max())
            cut = float(times[furthest][ahead[furthest].argmax()])
            if cause.declared and all((lead > 0).mean() < _RARE for lead in ahead.values()):
                rare.append((cause, cut, self._moved_rows(search, scenes[0], cut)))
            else:
                scenes[0].cuts.append(cut)
                reaches[cause] = self._reaches(search, scenes[:1])

        measured = {}
        for at, name in enumerate(self.after.columns):
            if name in self.passed_on:
                measured[name] = self.leads[name]
                continue
            found = {cause: np.full(rows, reach[at]) for cause, reach in reaches.items()}
            for cause, cut, moved in rare:
                found[cause] = np.where(moved[at], cut - self.timeline.own, -np.inf)
            # No row can read past the last one.
            left = self.timeline.sorted[-1] - self.timeline.own
            found = {cause: np.minimum(lead, left) for cause, lead in found.items()}
            parts = [Leads(lead, {cause: lead}) for cause, lead in found.items()]
            measured[name] = combined(parts, rows)
        return measured

    def _scenes(self) -> list[_Scene]:
        if len(self.before) < 3:
            raise UnprobedError("its input has fewer than 3 rows.")
        if not (self.before.columns.is_unique and self.after.columns.is_unique):
            raise UnprobedError("two of its columns have the same name.")
        self._require_same_output()
        scenes = [_Scene(self.before, self.after, plain_cuts(self.before, self.timeline))]
        for frame, cut in planted_gaps(self.before, self.timeline):
            try:
                scenes.append(_Scene(frame, self._run(frame), [cut]))
            except UnprobedError as error:
                self.problem = f"with a gap planted in its input, {error}"
        return scenes

    def _require_same_output(self) -> None:
        again = self._run(self.before)
        if not identical_frames(self.after, again) and (
            again.shape != self.after.shape or any(map(np.any, self._compare(self.after, again)))
        ):
            raise UnprobedError("it gives another result for the same input. Seed any randomness.")

    def _reaches(self, search: _Search, scenes: list[_Scene]) -> Times:
        """For each output column: the longest time from a changed row to the cut behind it."""
        for scene in scenes:
            for cut in scene.cuts:
                self._first_moved(search, scene, cut)
        limit = len(search.first_moved) + _NARROWING_CUTS
        for at, name in enumerate(self.after.columns):
            if name not in self.passed_on:
                self._narrow(search, at, limit)
        return np.max([cut - first for (_, cut), first in search.first_moved.items()], axis=0)

    def _narrow(self, search: _Search, at: int, limit: int) -> None:
        """Move the cut later for as long as the row that reads furthest still changes."""
        (scene, cut), first = max(search.first_moved.items(), key=lambda p: p[0][1] - p[1][at])
        if first[at] >= cut:
            return
        times = self.timeline.sorted
        low, high, stride = int(np.searchsorted(times, cut)), len(times), 1
        while high - low > 1:
            middle = min(low + stride, (low + high) // 2)
            later = float(times[middle])
            if len(search.first_moved) >= limit and (scene, later) not in search.first_moved:
                return
            if self._first_moved(search, scene, later)[at] <= first[at]:
                low, stride = middle, stride * 2
            else:
                high = middle

    def _first_moved(self, search: _Search, scene: _Scene, cut: float) -> Times:
        if (scene, cut) not in search.first_moved:
            own = self.timeline.own
            if scene.made is not self.after and not scene.made.index.equals(self.after.index):
                own = self.timeline.own_times(microseconds(scene.made.index))
            moved = self._moved_rows(search, scene, cut)
            firsts = [own.min(initial=np.inf, where=rows) for rows in moved]
            search.first_moved[scene, cut] = np.array(firsts)
        return search.first_moved[scene, cut]

    def _moved_rows(self, search: _Search, scene: _Scene, cut: float) -> list[Mask]:
        cells = [times >= cut for times in search.times]
        moved = [np.zeros(len(scene.made), bool) for _ in self.after.columns]
        # Both ways, since a maximum, a minimum or a threshold responds to only one.
        for sign in (1, -1):
            try:
                made = self._run_changed(scene, cells, sign)
            except UnprobedError as error:
                self.problem = f"on changed values, {error}"
                continue
            for rows, differs in zip(moved, self._compare(scene.made, made), strict=True):
                rows |= differs
        return moved

    def _run_changed(self, scene: _Scene, cells: list[Mask], sign: int) -> pd.DataFrame:
        try:
            return self._run(changed(scene.given, cells, sign, bold=True))
        except UnprobedError as error:
            # Values that the column already holds may still show a leak, though not every one.
            self.problem = f"on changed values, {error}"
            return self._run(changed(scene.given, cells, sign, bold=False))

    def _compare(self, old: pd.DataFrame, new: pd.DataFrame) -> list[Mask]:
        """For each output column: the rows of `old` that `new` lacks or has changed."""
        lost = np.zeros(len(old), bool)
        if not new.index.equals(old.index):
            if not new.index.is_unique:
                new = new[~new.index.duplicated()]
            lost = ~old.index.isin(new.index)
            new = new.reindex(old.index)
        # A column such as a one-hot flag may come and go with the values.
        return [
            lost | differing(old[name], new[name])
            if name in old and name in new and name not in self.passed_on
            else lost
            for name in self.after.columns
        ]

    def _attempt(self, frame: pd.DataFrame, token: CancelToken) -> Outcome:
        quiet = context.StepContext(self.step.name, lambda event: None, token, recording=True)
        return attempt(self.step.snapshots.call(self.step.definition, [frame]), quiet)

    def _run(self, frame: pd.DataFrame) -> pd.DataFrame:
        self.tick()
        outer = context.current()
        outcome = self._attempt(frame, outer.token if outer else CancelToken())
        context.check_cancelled()
        if error := outcome.error:
            raise UnprobedError(mask(f"it raised {type(error).__name__}: {error}"))
        made = outcome.value
        if not isinstance(getattr(made, "index", None), pd.DatetimeIndex):
            raise UnprobedError("it gave no frame with timestamps as its index.")
        same_rows = made.index.equals(self.after.index)
        self.passed_on = {
            name
            for name in self.passed_on
            if same_rows and name in made and made[name].array.equals(frame[name].array)
        }
        return made
