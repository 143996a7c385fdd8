"""Where two traces part."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from difflib import SequenceMatcher
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.engine.links.matching import match_tables
from workbench.engine.links.paths import Carried
from workbench.engine.params.keys import fingerprint
from workbench.engine.tables.cells import Twins
from workbench.engine.tables.labels import match_labels
from workbench.engine.trace.diff import Diff, align_rows, diff_frames
from workbench.engine.trace.step_record import StepRecord

if TYPE_CHECKING:
    from workbench.engine.trace.tree import Trace


class Comparison(Mapping[str, Diff]):
    """For each step that has a frame on both sides: the diff from `other`'s to `trace`'s.

    Steps go by their names in `trace`, and a step inside another by its path.

    `only_here` and `only_there` name the steps that only `trace`, or only `other`, has.
    """

    def __init__(self, trace: "Trace", other: "Trace") -> None:
        self.trace, self.other = trace, other
        self.partners = paired_steps(trace, other)
        """For each step of `trace`, at any depth: the same step in `other`, if it has one."""
        taken = {there: here.name for here, there in self.partners.items()}
        self._names_there = [
            taken.get(step) or step.name + " (there)" * (step.name in trace) for step in other
        ]
        self.only_here = [step.name for step in trace if step not in self.partners]
        self.only_there = [name for name in self._names_there if name not in trace]
        self._diffs: dict[StepRecord, Diff] = {}
        self._twins: Twins = {}
        """Steps share the columns that they leave alone, which are then compared only once."""

    @cached_property
    def names(self) -> list[str]:
        """The steps of both. One that only `other` has comes after the step that it followed."""
        names, place = [step.name for step in self.trace], 0
        for name in self._names_there:
            if name not in self.trace:
                names.insert(place, name)
            place = names.index(name) + 1
        return names

    @cached_property
    def first_difference(self) -> str | None:
        """The name of the first step that differs, if any does."""
        return next(filter(self.differs, self.names), None)

    def differs(self, name: str) -> bool:
        """Whether this step differs between the two traces."""
        return bool(self.difference(name))

    def difference(self, name: str) -> str:
        """How the step differs, in a few words; empty if it does not."""
        if name in self.only_there:
            return "only there"
        here = self.trace[name]
        if (there := self.partners.get(here)) is None:
            return "only here"
        if _ending(here) != _ending(there):
            return f"{_ending(there)} there, {_ending(here)} here"
        if not here.succeeded:
            return "" if here.outcome() == there.outcome() else "another error"
        if (here.report.rows_left_out, there.report.rows_left_out) != (None, None):
            ours, theirs = (
                s.shape[0] if s.shape else s.report.rows_left_out for s in (here, there)
            )
            return "" if ours == theirs else "another number of rows"
        changes = self[name].highlights() if name in self else []
        said = [text for kind, text in changes if kind != "reordered"]
        if here.reported_findings != there.reported_findings:
            said.append("other findings")
        if name not in self and here.kind != "check" and _digest(here) != _digest(there):
            said.append("another value")
        return ", ".join(said)

    def __contains__(self, name: Any) -> bool:
        there = self.partners.get(self.trace[name]) if name in self.trace else None
        return bool(there and there.shape and self.trace[name].shape)

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, name: str) -> Diff:
        if name not in self:
            raise KeyError(
                f"{name} has no frame to compare: {self.difference(name) or 'none made'}"
            )
        step = self.trace[name]
        here, there = step.shown_step, self.partners[step].shown_step
        # A check shares the diff of the step that it looked at.
        key = here if self.partners.get(here) is there else step
        if key not in self._diffs:
            self._diffs[key] = self._diff(there, here)
        return self._diffs[key]

    def _diff(self, there: StepRecord, here: StepRecord) -> Diff:
        volatile = self.trace.overview.volatile_columns | self.other.overview.volatile_columns
        before, after = there.table, here.table
        if volatile:
            old, new = (np.flatnonzero(~step.columns.isin(volatile)) for step in (there, here))
            before, after = before.iloc[:, old], after.iloc[:, new]
        rows = match_tables(before, after, here.caption.key, (there.timezone, here.timezone))
        matched = Carried(rows, exact=False) if rows else None
        diff = diff_frames(before, after, align_rows(before, after, matched), self._twins)
        if not volatile:
            return diff
        # Views look positions up in the whole frames.
        alignment = replace(diff.alignment, columns=match_labels(there.columns, here.columns))
        return replace(diff, alignment=alignment, changed_columns=new[diff.changed_columns])

    def __repr__(self) -> str:
        if self.first_difference is None:
            return "No step differs."
        width = max(map(len, self.names))
        lines = (f"  {name:<{width}}  {self.difference(name) or 'same'}" for name in self.names)
        return "\n".join([f"The traces part at {self.first_difference}.", *lines])


def paired_steps(trace: "Trace", other: "Trace") -> dict[StepRecord, StepRecord]:
    """By what they are. Steps that are alike in every way pair first, then ever less alike ones."""
    pairs: dict[StepRecord, StepRecord] = {}
    for likeness in _LIKENESSES:
        taken = set(pairs.values())
        here, there = [s for s in trace if s not in pairs], [s for s in other if s not in taken]
        matcher = SequenceMatcher(None, [*map(likeness, here)], [*map(likeness, there)], False)
        for mine, theirs, size in matcher.get_matching_blocks():
            pairs.update(zip(here[mine : mine + size], there[theirs : theirs + size], strict=True))
    for step, partner in list(pairs.items()):
        if step.report.inner_trace and partner.report.inner_trace:
            pairs |= paired_steps(step.report.inner_trace, partner.report.inner_trace)
    return pairs


def _class_of(step: StepRecord) -> Hashable:
    """Its name without the number of a repeat."""
    name = step.name.rpartition("#")[0] if step.name.rpartition("#")[2].isdigit() else step.name
    return step.kind, name


def _definition(step: StepRecord) -> Hashable:
    inner = tuple(each.code for each in step.report.inner_trace or ())
    return step.code or _class_of(step), step.caption.settings, inner


def _new_columns(step: StepRecord) -> Hashable:
    given = step.inputs[0].columns if step.inputs else pd.Index([])
    new = np.flatnonzero(match_labels(given, step.columns) < 0)
    return _class_of(step), tuple(str(step.columns[at]) for at in new)


_LIKENESSES: tuple[Callable[[StepRecord], Hashable], ...] = (
    lambda step: (_definition(step), _new_columns(step)),
    _definition,
    _new_columns,
    _class_of,
    lambda step: (step.kind, step.line) if step.code else step,
)


def _ending(step: StepRecord) -> str:
    if not step.succeeded:
        return "failed" if step.error else "not run"
    return "ran" if step.verdict is None else "valid" if step.verdict.is_valid else "invalid"


def _digest(step: StepRecord) -> str:
    return fingerprint(step.snapshot and step.snapshot.value)
