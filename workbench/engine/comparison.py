"""Where two traces part."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from workbench.engine.diff import Diff, diff_frames
from workbench.engine.params.keys import fingerprint
from workbench.engine.rows import match_labels
from workbench.engine.steps import TracedStep
from workbench.engine.trace import Trace


def compare(trace: Trace, other: Trace) -> "Comparison":
    if not isinstance(other, Trace):
        raise TypeError(
            f"`compare` takes another trace, not {type(other).__name__}. "
            "Make one with `wb.trace(pipeline, ...)`."
        )
    return Comparison(trace, other)


class Comparison(Mapping[str, Diff]):
    """For each step that has a frame on both sides: the diff from `other`'s to `trace`'s."""

    def __init__(self, trace: Trace, other: Trace) -> None:
        self.trace, self.other = trace, other
        self.only_here = [step.name for step in trace if step.name not in other]
        self.only_there = [step.name for step in other if step.name not in trace]
        self._diffs: dict[str, Diff] = {}

    @cached_property
    def names(self) -> list[str]:
        """The steps of both. One that only `other` has comes after the step that it followed."""
        names, place = [step.name for step in self.trace], 0
        for step in self.other:
            if step.name not in self.trace:
                names.insert(place, step.name)
            place = names.index(step.name) + 1
        return names

    @cached_property
    def first_difference(self) -> str | None:
        return next(filter(self.differs, self.names), None)

    def differs(self, name: str) -> bool:
        return bool(self.difference(name))

    def difference(self, name: str) -> str:
        """How the step differs, in a few words; empty if it does not."""
        if name in self.only_here or name in self.only_there:
            return "only here" if name in self.only_here else "only there"
        here, there = self.trace[name], self.other[name]
        if _ending(here) != _ending(there):
            return f"{_ending(there)} there, {_ending(here)} here"
        if not here.succeeded:
            return "" if here.outcome() == there.outcome() else "another error"
        said = [text for _, text in self[name].highlights()] if name in self else []
        if here.reported_findings != there.reported_findings:
            said.append("other findings")
        if name not in self and here.kind != "check" and _digest(here) != _digest(there):
            said.append("another value")
        return ", ".join(said)

    def __contains__(self, name: Any) -> bool:
        return all(name in side and side[name].shape for side in (self.trace, self.other))

    def __iter__(self) -> Iterator[str]:
        return (name for name in self.names if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __getitem__(self, name: str) -> Diff:
        if name not in self:
            raise KeyError(
                f"{name} has no frame to compare: {self.difference(name) or 'none made'}"
            )
        if name not in self._diffs:
            here, there = self.trace[name].shown_step, self.other[name].shown_step
            is_check_of_same_step = here.name == there.name != name
            self._diffs[name] = (
                self[here.name] if is_check_of_same_step else self._diff(there, here)
            )
        return self._diffs[name]

    def _diff(self, there: TracedStep, here: TracedStep) -> Diff:
        before, after = there.frame, here.frame
        assert before is not None
        assert after is not None
        zones = (there.timezone, here.timezone)
        volatile = self.trace.plan.volatile_columns | self.other.plan.volatile_columns
        if not volatile:
            return diff_frames(before, after, zones)
        old, new = (np.flatnonzero(~frame.columns.isin(volatile)) for frame in (before, after))
        diff = diff_frames(before.iloc[:, old], after.iloc[:, new], zones)
        # Views look positions up in the whole frames.
        alignment = replace(diff.alignment, columns=match_labels(before.columns, after.columns))
        return replace(diff, alignment=alignment, changed_columns=new[diff.changed_columns])

    def __repr__(self) -> str:
        if self.first_difference is None:
            return "No step differs."
        width = max(map(len, self.names))
        lines = (f"  {name:<{width}}  {self.difference(name) or 'same'}" for name in self.names)
        return "\n".join([f"The traces part at {self.first_difference}.", *lines])


def _ending(step: TracedStep) -> str:
    if not step.succeeded:
        return "failed" if step.error else "not run"
    return "ran" if step.verdict is None else "valid" if step.verdict.is_valid else "invalid"


def _digest(step: TracedStep) -> str:
    return fingerprint(step.snapshots.value(step.name))
