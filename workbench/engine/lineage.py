"""Where a column came from, and what depends on it."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from workbench.engine.columns import MissingColumnError, list_names, suggest_column
from workbench.engine.diff import align, diff_frames
from workbench.engine.step_record import StepRecord
from workbench.engine.trace import Trace

Effect = Literal["source", "made", "changed", "passed", "unknown", "checked"]
"""`unknown`: the step does not say how it made the column, which may depend on any input."""

WHOLE_VALUE = object()
"""Stands in for the columns of a step whose value is not a frame."""

_Origins = list[tuple[str, Hashable]]
_Reached = dict[str, dict[Hashable, bool]]
"""By step and column: whether the link is certain."""


@dataclass(frozen=True)
class Use:
    """What one step did with one column."""

    column: Hashable
    effect: Effect
    certain: bool
    """False if the only link to the followed column is through a step that does not declare it."""


@dataclass
class Reach:
    """The steps on one side of a column, in the plan's order."""

    steps: dict[str, list[Use]] = field(default_factory=dict)
    edges: dict[tuple[str, str], bool] = field(default_factory=dict)
    """For each (input, step) on the way: whether it is certainly so."""

    def uses(self, *effects: Effect, certain: bool = True) -> list[tuple[str, Hashable]]:
        return [
            (step, use.column)
            for step, uses in self.steps.items()
            for use in uses
            if use.effect in effects and use.certain == certain
        ]


@dataclass(frozen=True)
class ColumnLineage:
    column: Hashable
    step: str
    upstream: Reach
    """Up to and including `step`."""
    downstream: Reach
    """All that reads these same values, so it starts after the step that last changed them."""
    not_run: list[str]
    """Steps that would have received it, but failed or were skipped."""


class Lineage:
    """Follows the columns of one trace, and remembers the comparisons that this takes."""

    def __init__(self, trace: Trace) -> None:
        self.trace = trace
        self._names = {step.name: dict.fromkeys(_column_names(step)) for step in trace.steps}
        self._untouched: dict[tuple[str, str], set[Hashable]] = {}

    @cached_property
    def columns(self) -> list[Hashable]:
        """Those of every step, in the order in which they appear."""
        found = dict.fromkeys(column for names in self._names.values() for column in names)
        return [column for column in found if column is not WHOLE_VALUE]

    def nearest_step(self, column: Hashable, step: str | None = None) -> str:
        """The first step from `step` on that has the column, or else the last that does."""
        names = list(self._names)
        holders = [at for at, name in enumerate(names) if column in self._names[name]]
        if not holders:
            raise MissingColumnError(
                f"No step has a column {column!r}. {suggest_column(column, self.columns)}"
                f"The trace has {list_names(self.columns) or 'no columns'}."
            )
        start = len(names) if step is None else names.index(self.trace[step].shown_step.name)
        return names[next((at for at in holders if at >= start), holders[-1])]

    def follow(self, column: Hashable, step: str | None = None) -> ColumnLineage:
        """The column as it is at `step`, or at the last step that has it."""
        name = self.nearest_step(column) if step is None else self.trace[step].shown_step.name
        if column not in self._names[name]:
            raise MissingColumnError(
                f"{name} has no column {column!r}. "
                f"Leave out `step`, or choose {self.nearest_step(column, name)!r}, which has it."
            )
        downstream, not_run = self._downstream(self._last_written(name, column), column)
        return ColumnLineage(column, name, self._upstream(name, column), downstream, not_run)

    def _upstream(self, name: str, column: Hashable) -> Reach:
        reach = Reach()
        reached: _Reached = {name: {column: True}}
        for step in reversed(self.trace.steps):
            if step.name not in reached:
                continue
            uses, links = [], list[tuple[str, Hashable, bool]]()
            for wanted, certain in reached[step.name].items():
                effect, origins = self._origins(step, wanted)
                uses.append(Use(wanted, effect, certain))
                links += [(*origin, certain) for origin in origins]
            if any(use.effect == "unknown" for use in uses):
                links += [(s.name, c, False) for s in step.inputs for c in self._names[s.name]]
            for earlier, origin, certain in links:
                _note(reached.setdefault(earlier, {}), origin, certain)
                _note(reach.edges, (earlier, step.name), certain)
            reach.steps[step.name] = uses
        reach.steps = dict(reversed(reach.steps.items()))
        return reach

    def _last_written(self, name: str, column: Hashable) -> str:
        while True:
            effect, origins = self._origins(self.trace[name], column)
            if effect != "passed" or len(origins) > 1:
                return name
            name = origins[0][0]

    def _downstream(self, name: str, column: Hashable) -> tuple[Reach, list[str]]:
        reach, not_run = Reach(), dict[str, None]()
        reached: _Reached = {name: {column: True}}
        for step in self.trace.steps:
            inputs = [earlier.name for earlier in step.inputs if earlier.name in reached]
            if not step.succeeded:
                if inputs or any(earlier.name in not_run for earlier in step.inputs):
                    not_run[step.name] = None
            elif inputs and (uses := self._uses(step, inputs, reached, reach)):
                reach.steps[step.name] = uses
                reached[step.name] = (
                    {WHOLE_VALUE: any(use.certain for use in uses)}
                    if step.kind == "check"
                    else {use.column: use.certain for use in uses}
                )
        return reach, list(not_run)

    def _uses(
        self, step: StepRecord, inputs: list[str], reached: _Reached, reach: Reach
    ) -> list[Use]:
        """What a step did with the columns reached so far. Adds the edges to `reach`."""
        uses = []
        checked = step.verdict.checked_columns if step.verdict is not None else None
        for column in self._names[step.name] if checked is None else dict.fromkeys(checked):
            effect: Effect
            if checked is None:
                effect, origins = self._origins(step, column)
            else:
                effect, origins = "checked", [(earlier, column) for earlier in inputs]
            links = [(s, reached[s][c]) for s, c in origins if c in reached.get(s, ())]
            if effect == "unknown":
                links = [(earlier, False) for earlier in inputs]
            for earlier, certain in links:
                _note(reach.edges, (earlier, step.name), certain)
            if links:
                effect = "checked" if step.kind == "check" else effect
                uses.append(Use(column, effect, any(certain for _, certain in links)))
        return uses

    def _origins(self, step: StepRecord, column: Hashable) -> tuple[Effect, _Origins]:
        if not step.inputs:
            return "source", []
        declared = (step.column_origins or {}).get(column)
        if declared is None or any(c not in self._names[s] for s, c in declared):
            same = [(s.name, column) for s in step.inputs if self._passes(step, s, column)]
            return ("passed", same) if same else ("unknown", [])
        if all(origin != column for _, origin in declared):
            return "made", declared
        if len(declared) == 1 and self._passes(step, self.trace[declared[0][0]], column):
            return "passed", declared
        return "changed", declared

    def _passes(self, step: StepRecord, earlier: StepRecord, column: Hashable) -> bool:
        if column is WHOLE_VALUE or column not in self._names[earlier.name]:
            return False
        key = (earlier.name, step.name)
        if key not in self._untouched:
            self._untouched[key] = _untouched_columns(earlier, step)
        return column in self._untouched[key]


def _column_names(step: StepRecord) -> Iterable[Hashable]:
    if not step.succeeded:
        return ()
    if step.kind == "check" or not step.shape:
        return (WHOLE_VALUE,)
    return step.columns


def _untouched_columns(earlier: StepRecord, step: StepRecord) -> set[Hashable]:
    if step.baseline is earlier:
        diff = step.diff
    else:
        diff = diff_frames(earlier.table, step.table, align(earlier, step))
    assert diff
    # Gaining the other inputs' rows is what a join is; any other change of rows alters a column.
    lines_up = step.kind == "join" and step.column_origins is not None
    if (
        diff.rows_removed
        or not diff.matched
        or diff.grouped
        or ((diff.rows_added or diff.regridded) and not lines_up)
    ):
        return set()
    touched = {
        *diff.added_columns,
        *diff.changed,
        *diff.filled,
        *diff.emptied,
        *diff.renamed.values(),
    }
    return set(_column_names(step)) - touched - set(() if lines_up else diff.retyped)


def _note(found: dict[Any, bool], key: Hashable, certain: bool) -> None:
    """One certain way is enough."""
    found[key] = certain or found.get(key, False)
