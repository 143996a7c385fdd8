"""Where a column came from, and what depends on it."""

from collections.abc import Collection, Hashable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

from workbench.engine.links.paths import cells_behind
from workbench.engine.tables.column_errors import MissingColumnError, list_names, suggest_column
from workbench.engine.trace.diff import align, diff_frames
from workbench.engine.trace.step_graph import StepGraph
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace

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
    """The steps on one side of a column, in the order in which they ran."""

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
    """Follows columns through a graph of steps, and remembers the comparisons that this takes."""

    def __init__(self, trace: Trace, unfolded: Collection[str] = ()) -> None:
        self.graph = graph = StepGraph(trace, unfolded)
        self._names = {path: _columns_of(step) for path, step in graph.steps.items()}
        """For each step's columns: the record that holds it, and its position there."""
        # A loop has no table of its own, but later steps read the frames that it left behind.
        for reader in trace.walk():
            for given in reader.inputs:
                holder = graph.standing_for(given) if given not in graph.paths else None
                if holder and given.shape and holder != graph.standing_for(reader):
                    self._names[holder] = _columns_of(given) | self._names[holder]
        self._untouched: dict[tuple[StepRecord, StepRecord], set[Hashable]] = {}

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
        start = len(names) if step is None else names.index(self._path(step))
        return names[next((at for at in holders if at >= start), holders[-1])]

    def follow(self, column: Hashable, step: str | None = None) -> ColumnLineage:
        """The column as it is at `step`, or at the last step that has it."""
        name = self.nearest_step(column) if step is None else self._path(step)
        if column not in self._names[name]:
            raise MissingColumnError(
                f"{name} has no column {column!r}. "
                f"Leave out `step`, or choose {self.nearest_step(column, name)!r}, which has it."
            )
        downstream, not_run = self._downstream(self._last_written(name, column), column)
        return ColumnLineage(column, name, self._upstream(name, column), downstream, not_run)

    def _path(self, step: str) -> str:
        return self.graph.standing_for(self.graph.trace[step].shown_step) or step

    def _upstream(self, name: str, column: Hashable) -> Reach:
        reach = Reach()
        reached: _Reached = {name: {column: True}}
        for step in reversed(self.graph.steps):
            if step not in reached:
                continue
            uses, links = [], list[tuple[str, Hashable, bool]]()
            for wanted, certain in reached[step].items():
                effect, origins = self._origins(step, wanted)
                uses.append(Use(wanted, effect, certain))
                links += [(*origin, certain) for origin in origins]
            if any(use.effect == "unknown" for use in uses):
                links += [(s, c, False) for s in self.graph.inputs[step] for c in self._names[s]]
            for earlier, origin, certain in links:
                _note(reached.setdefault(earlier, {}), origin, certain)
                _note(reach.edges, (earlier, step), certain)
            reach.steps[step] = uses
        reach.steps = dict(reversed(reach.steps.items()))
        return reach

    def _last_written(self, name: str, column: Hashable) -> str:
        while True:
            effect, origins = self._origins(name, column)
            if effect != "passed" or len(origins) > 1:
                return name
            name = origins[0][0]

    def _downstream(self, name: str, column: Hashable) -> tuple[Reach, list[str]]:
        reach, not_run = Reach(), dict[str, None]()
        reached: _Reached = {name: {column: True}}
        for path, step in self.graph.steps.items():
            inputs = [earlier for earlier in self.graph.inputs[path] if earlier in reached]
            if not step.succeeded:
                if inputs or any(earlier in not_run for earlier in self.graph.inputs[path]):
                    not_run[path] = None
            elif inputs and (uses := self._uses(path, inputs, reached, reach)):
                reach.steps[path] = uses
                reached[path] = (
                    {WHOLE_VALUE: any(use.certain for use in uses)}
                    if step.kind == "check"
                    else {use.column: use.certain for use in uses}
                )
        return reach, list(not_run)

    def _uses(self, path: str, inputs: list[str], reached: _Reached, reach: Reach) -> list[Use]:
        """What a step did with the columns reached so far. Adds the edges to `reach`."""
        uses, step = [], self.graph.steps[path]
        checked = step.verdict.checked_columns if step.verdict is not None else None
        for column in self._names[path] if checked is None else dict.fromkeys(checked):
            effect: Effect
            if checked is None:
                effect, origins = self._origins(path, column)
            else:
                effect, origins = "checked", [(earlier, column) for earlier in inputs]
            links = [(s, reached[s][c]) for s, c in origins if c in reached.get(s, ())]
            if effect == "unknown":
                links = [(earlier, False) for earlier in inputs]
            for earlier, certain in links:
                _note(reach.edges, (earlier, path), certain)
            if links:
                effect = "checked" if step.kind == "check" else effect
                uses.append(Use(column, effect, any(certain for _, certain in links)))
        return uses

    def _origins(self, path: str, column: Hashable) -> tuple[Effect, _Origins]:
        inputs = self.graph.inputs[path]
        if not inputs:
            return "source", []
        linked = self._linked(path, column)
        if linked is None:
            same = [(earlier, column) for earlier in inputs if self._passes(path, earlier, column)]
            return ("passed", same) if same else ("unknown", [])
        if all(origin != column for _, origin in linked):
            return "made", linked
        if len(linked) == 1 and self._passes(path, linked[0][0], column):
            return "passed", linked
        return "changed", linked

    def _linked(self, path: str, column: Hashable) -> _Origins | None:
        """The columns that its links lead to; `None` if they do not say."""
        step, (record, position) = self.graph.steps[path], self._names[path][column]
        if column is WHOLE_VALUE or record.links.inferred:
            return None
        found: list[tuple[StepRecord, int] | None]
        if self.graph.is_unfolded(step):
            links = [link for link in step.links.of(position) if link.role != "possible"]
            found = [(step.linked(k.input), at) for k in links for at in k.columns[position]]
            found += [] if links else [None]
        else:
            found = list(cells_behind(record, position, step))
        if None in found:
            return None
        named = [
            (self.graph.standing_for(given), given.columns[at])
            for given, at in filter(None, found)
            if at >= 0
        ]
        known = [(s, c) for s, c in named if s and c in self._names[s]]
        return list(dict.fromkeys(known)) if len(known) == len(named) else None

    def _passes(self, path: str, earlier: str, column: Hashable) -> bool:
        if column is WHOLE_VALUE or column not in self._names[earlier]:
            return False
        key = self._names[earlier][column][0], self._names[path][column][0]
        if key not in self._untouched:
            self._untouched[key] = _untouched_columns(*key)
        return column in self._untouched[key]


def _columns_of(step: StepRecord) -> dict[Hashable, tuple[StepRecord, int]]:
    if not step.succeeded:
        return {}
    names = [WHOLE_VALUE] if step.kind == "check" or not step.shape else step.columns
    return {name: (step, position) for position, name in enumerate(names)}


def _untouched_columns(earlier: StepRecord, step: StepRecord) -> set[Hashable]:
    if step.baseline is earlier:
        diff = step.diff
    else:
        diff = diff_frames(earlier.table, step.table, align(earlier, step))
    assert diff
    # Gaining the other inputs' rows is what a join is, and exact links show a row merely dropped.
    lines_up = step.kind == "join" and not step.links.inferred
    if (
        (diff.rows_removed and diff.inferred)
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
    return set(step.columns) - touched - set(() if lines_up else diff.retyped)


def _note(found: dict[Any, bool], key: Hashable, certain: bool) -> None:
    """One certain way is enough."""
    found[key] = certain or found.get(key, False)
