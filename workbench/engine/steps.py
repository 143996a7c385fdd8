"""One step of a trace."""

from collections.abc import Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from workbench.engine.checks import ValidationResult
from workbench.engine.context import Provenance, Report
from workbench.engine.diff import Diff, diff_frames
from workbench.engine.findings import Finding
from workbench.engine.plan import Plan, Step, StepKind
from workbench.engine.sharing import private_copy
from workbench.engine.snapshots import Snapshots
from workbench.engine.tallies import Tally
from workbench.engine.wording import count
from workbench.io.secrets import mask

Status = Literal["ok", "reused", "failed", "skipped"]


@dataclass(eq=False, repr=False)
class TracedStep:
    definition: Step
    inputs: tuple["TracedStep", ...]
    snapshots: Snapshots
    status: Status = "skipped"
    seconds: float = 0.0
    error: Exception | None = None
    report: Report = field(default_factory=Report)
    reuse_keys: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def kind(self) -> StepKind:
        return self.definition.kind

    @property
    def timezone(self) -> str | None:
        """The zone in which a naive index in this step's frame is read."""
        return self.definition.timezone or self.snapshots.plan.timezone

    @property
    def succeeded(self) -> bool:
        return self.status in ("ok", "reused")

    @property
    def held(self) -> bool:
        """Whether the value is in memory, and so costs nothing to look at."""
        return self.succeeded and not self.snapshots.held[self.name].dropped

    @property
    def provenance(self) -> list[Provenance]:
        """Where and when a source's rows were fetched."""
        return self.report.provenance

    @property
    def value(self) -> Any:
        """What the step returned: a check's `ValidationResult`, an iterator's items as a list."""
        if not self.succeeded:
            return None
        value = self.snapshots.value(self.name)
        return value.copy(deep=False) if isinstance(value, pd.DataFrame) else private_copy(value)

    @property
    def frame(self) -> pd.DataFrame | None:
        """The step's output, or the frame that a check looked at. Editing it changes no trace."""
        if not self.succeeded:
            return None
        if self.shown_step is not self:
            return self.shown_step.frame
        if self.definition.to_frame:
            return self._converted.copy(deep=False)
        return self.value if self.snapshots.held[self.name].shape else None

    @property
    def shown_step(self) -> "TracedStep":
        """The step that made `frame`."""
        return self.inputs[0] if self.kind == "check" and self.inputs else self

    @property
    def inspected(self) -> "TracedStep | None":
        """The step whose frame a view shows here: for a failed step, its input."""
        candidates = self.inputs if self.error else [self.shown_step] if self.succeeded else []
        return next((candidate for candidate in candidates if candidate.shape), None)

    @property
    def shape(self) -> tuple[int, int] | None:
        if not self.succeeded:
            return None
        shown = self.shown_step
        if shown.definition.to_frame:
            return shown._converted.shape
        return self.snapshots.held[shown.name].shape

    @property
    def baseline(self) -> "TracedStep | None":
        """The step that `diff` compares with: the only input, or the first of a join's."""
        if (
            self.inputs
            and (len(self.inputs) == 1 or self.kind in ("join", "check"))
            and self.inputs[0].shape
        ):
            return self.inputs[0]
        return None

    @cached_property
    def diff(self) -> Diff | None:
        """Without a baseline everything counts as added. `None` if there is no frame."""
        after = self.frame
        if after is None:
            return None
        if self.baseline is None:
            return diff_frames(after.iloc[:0, :0], after)
        zones = (self.baseline.timezone, self.timezone)
        return diff_frames(self.baseline.frame, after, zones)

    @cached_property
    def column_origins(self) -> dict[Hashable, list[tuple[str, Hashable]] | None] | None:
        """The (step, column) pairs behind each column; `None` where the step does not say."""
        declare = self.definition.column_origins
        shown = [step.shown_step for step in self.inputs]
        if declare is None or not self.succeeded or not all(step.shape for step in shown):
            return None
        # The names outlive a dropped frame, which would have to be computed again.
        names = [
            (s._converted if s.definition.to_frame else self.snapshots.held[s.name]).columns
            for s in shown
        ]
        declared = declare([list(columns) for columns in names])
        if declared is None:
            return None
        return {
            column: None if origins is None else [(self.inputs[i].name, c) for i, c in origins]
            for column, origins in declared.items()
        }

    @cached_property
    def reported_findings(self) -> list[Finding]:
        """As the step gave them. `Trace.findings` adds where each was first seen."""
        checked = [] if self.verdict is None else self.verdict.findings
        return [*self.report.findings, *checked]

    @property
    def verdict(self) -> ValidationResult | None:
        """A check's own result, for views to read without the cost of copying it."""
        value = self.snapshots.held[self.name].value if self.succeeded else None
        return value if isinstance(value, ValidationResult) else None

    def detached(self) -> "TracedStep":
        """A source's value and report, without the rest of the trace that it keeps alive."""
        snapshots = Snapshots(Plan([self.definition]), self.snapshots.budget)
        snapshots.held[self.name] = self.snapshots.held[self.name]
        return replace(self, snapshots=snapshots)

    def row(self, label: int) -> Any:
        assert self.definition.to_row
        return private_copy(self.definition.to_row(self.snapshots.value(self.name), label))

    @cached_property
    def tallies(self) -> list[Tally]:
        count_up = self.definition.tallies
        return (
            list(count_up(self.snapshots.value(self.name))) if count_up and self.succeeded else []
        )

    @cached_property
    def marks(self) -> pd.DataFrame | None:
        """Every stretch that a check faults: `column`, `start`, `end`, `level` and `label`."""
        if self.definition.marks is None or not self.succeeded:
            return None
        inputs = [self.snapshots.value(step.name) for step in self.inputs]
        marking = replace(self.definition, function=self.definition.marks)
        return self.snapshots.call(marking, inputs).start()

    @cached_property
    def _converted(self) -> pd.DataFrame:
        assert self.definition.to_frame
        return self.definition.to_frame(self.snapshots.value(self.name))

    def outcome(self, *, with_diff: bool = True) -> str:
        """What came of the step, in words that are the same on every run."""
        if self.error:
            return mask(f"{type(self.error).__name__}: {self.error}")
        if not self.succeeded:
            return "not run"
        said = []
        if self.kind != "check" and self.shape:
            said.append(f"{self.shape[0]:,} × {self.shape[1]:,}")
            if with_diff and self.baseline and self.diff:
                said += [text for _, text in self.diff.highlights()]
        if self.reported_findings:
            said.append(count(len(self.reported_findings), "finding"))
        return ", ".join(said) or ("passed" if self.kind == "check" else "done")

    def __repr__(self) -> str:
        return f"<{self.name}: {self.status}, {self.outcome()}>"
