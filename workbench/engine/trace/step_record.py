"""One step of a trace: plain data about what happened."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import pandas as pd

from workbench.engine.context import Provenance, Report
from workbench.engine.links import INNER, Links, StatedLinks
from workbench.engine.links.inferred import inferred_links
from workbench.engine.links.joins import Join, join_of
from workbench.engine.links.paths import carried_from, columns_behind
from workbench.engine.outcomes.failure import Failure
from workbench.engine.outcomes.findings import Finding
from workbench.engine.outcomes.tallies import Tally
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.plan.captions import Caption, StepKind
from workbench.engine.snapshots import Snapshot
from workbench.engine.tables.copies import private_copy
from workbench.engine.trace.diff import Alignment, Diff, align, diff_frames
from workbench.engine.wording import count

if TYPE_CHECKING:
    from workbench.engine.trace.tree import Trace

Status = Literal["ok", "reused", "failed", "skipped"]


@dataclass(frozen=True)
class OnDemand:
    """The parts of a record that are worked out, or read from a file, when first asked for.

    None of them runs the step again.
    """

    links: "Callable[[StepRecord], StatedLinks | None] | None" = None
    findings: "Callable[[StepRecord], Sequence[Finding]] | None" = None
    tallies: Callable[[], Sequence[Tally]] | None = None
    marks: Callable[[], pd.DataFrame] | None = None
    details: Callable[[], Mapping[str, Sequence[tuple[str, str]]]] | None = None
    row: Callable[[int], Any] | None = None


@dataclass(eq=False, repr=False)
class StepRecord:
    """What one step read, made and said.

    It has a `name`, a `kind` such as "source" or "transform", the `seconds` that it took, and a
    `status`: "ok", "reused", "failed" with an `error`, or "skipped". `report` is all that it said,
    and `caption` how views present it.
    """

    name: str
    kind: StepKind
    snapshot: Snapshot | None = None
    """Holds its value, in memory or on disk."""
    inputs: tuple["StepRecord", ...] = ()
    """Earlier records, at any depth of the same run."""
    on_demand: OnDemand = field(default_factory=OnDemand)
    """Works out its links and findings when they are first read."""
    caption: Caption = field(default_factory=Caption)
    status: Status = "ok"
    seconds: float = 0.0
    error: Exception | None = None
    report: Report = field(default_factory=Report)
    user_code: bool = True
    """Whether it may have run your own code."""
    parent: "StepRecord | None" = None
    """The step in whose inner trace this one lies."""
    reuse_keys: tuple[str, ...] = ()
    """Stand for all that decided its value, so that a later trace can reuse it."""
    version: str = ""
    """Equal versions mean equal values."""

    @property
    def label(self) -> str:
        """What people call it."""
        return self.caption.title or self.name

    @property
    def group(self) -> str:
        """The heading that it is listed under."""
        return self.caption.group or f"{self.kind.title()}s"

    @property
    def path(self) -> str:
        """Its name after those of the steps around it, by which the whole trace finds it."""
        return self.name if self.parent is None else f"{self.parent.path} / {self.name}"

    @property
    def code(self) -> str | None:
        """For a step of plain code: its text, which starts at `line` of `file`."""
        return self.caption.code.text if self.caption.code else None

    @property
    def file(self) -> str | None:
        """The file of its code, for a step of plain code."""
        return self.caption.code.file if self.caption.code else None

    @property
    def line(self) -> int | None:
        """The first line of its code, for a step of plain code."""
        return self.caption.code.line if self.caption.code else None

    @property
    def timezone(self) -> str | None:
        """The zone in which a naive index in this step's frame is read."""
        return self.caption.timezone or (self.parent.timezone if self.parent else None)

    @property
    def succeeded(self) -> bool:
        """Whether it ran without an error, or was reused."""
        return self.status in ("ok", "reused")

    @property
    def failure(self) -> Failure | None:
        """Its error as plain data, with secrets masked."""
        return None if self.error is None else Failure.of(self.error)

    @property
    def provenance(self) -> list[Provenance]:
        """Where and when a source's rows were fetched."""
        return self.report.provenance

    def nest(self, inner: "Trace") -> "Trace":
        """Make `inner` this step's inner trace, with the steps that it has and will get."""
        self.report.inner_trace, inner.parent = inner, self
        for step in inner:
            step.parent = self
        return inner

    @property
    def value(self) -> Any:
        """What the step returned: a check's `ValidationResult`, an iterator's items as a list."""
        value = self.snapshot.returned if self.snapshot and self.succeeded else None
        return value.copy(deep=False) if isinstance(value, pd.DataFrame) else private_copy(value)

    @property
    def frame(self) -> pd.DataFrame | None:
        """The step's output, or the frame that a check looked at. Editing it changes no trace."""
        return self.table.copy(deep=False) if self.shape else None

    @property
    def table(self) -> pd.DataFrame:
        """`frame` without the copy, which is slow on a wide one; empty if there is none."""
        snapshot = self.shown_step.snapshot if self.succeeded else None
        table = snapshot.table if snapshot else None
        return pd.DataFrame() if table is None else table

    @property
    def shape(self) -> tuple[int, int] | None:
        """The numbers of rows and columns in its table, without loading it."""
        snapshot = self.shown_step.snapshot if self.succeeded else None
        return snapshot.shape if snapshot else None

    @property
    def columns(self) -> pd.Index:
        """Known without reading a table that has gone to disk."""
        snapshot = self.shown_step.snapshot if self.succeeded else None
        return snapshot.columns if snapshot else pd.Index([])

    @property
    def shown_step(self) -> "StepRecord":
        """The step that made `frame`."""
        return self.inputs[0] if self.kind == "check" and self.inputs else self

    @property
    def inspected(self) -> "StepRecord | None":
        """The step whose frame a view shows here: for a failed step, its input."""
        candidates = self.inputs if self.error else [self.shown_step] if self.succeeded else []
        return next((candidate for candidate in candidates if candidate.shape), None)

    @cached_property
    def links(self) -> Links:
        """Where its cells came from. They are inferred if the step does not say."""
        if self.kind == "check" or not self.shape:
            return Links()
        stated = self.on_demand.links(self) if self.on_demand.links else None
        if stated is not None and self.snapshot:
            self.snapshot.held_by(self, "links")
        return inferred_links(self) if stated is None else Links(stated)

    @property
    def is_source(self) -> bool:
        """Its data comes from outside the run, whatever steps it took to fetch it."""
        return not self.inputs and (self.kind == "source" or self._made_inside is None)

    @property
    def reads(self) -> list["StepRecord"]:
        """The records that its links can lead to, short of going inside a source."""
        inside = [] if self.is_source or self._made_inside is None else [self._made_inside]
        return [given.shown_step for given in self.inputs] + inside

    @property
    def _made_inside(self) -> "StepRecord | None":
        return self.report.inner_trace.result_step if self.report.inner_trace else None

    def linked(self, input: int) -> "StepRecord":
        """The record that a link's `input` stands for."""
        if input != INNER:
            return self.inputs[input].shown_step
        assert self._made_inside
        return self._made_inside

    @cached_property
    def join(self) -> Join | None:
        """For a join of two tables: the rows that found no partner, or several."""
        return join_of(self)

    @cached_property
    def baseline(self) -> "StepRecord | None":
        """The input that `diff` compares with: the first whose rows this step carries on."""
        given = [step.shown_step for step in self.inputs if step.shape]
        if len(given) > 1 and self.shape and self.kind not in ("join", "check"):
            return next((step for step in given if carried_from(self, step)), given[0])
        return given[0] if given else None

    @cached_property
    def alignment(self) -> Alignment | None:
        """Where its rows and columns were in the baseline."""
        return align(self.baseline, self) if self.baseline and self.shape else None

    @cached_property
    def diff(self) -> Diff | None:
        """Without a baseline everything counts as added. `None` if there is no frame."""
        if not self.shape:
            return None
        return diff_frames(
            self.baseline.table if self.baseline else None, self.table, self.alignment
        )

    @cached_property
    def column_origins(self) -> dict[Hashable, list[tuple[str, Hashable]] | None] | None:
        """The (step, column) pairs behind each column; `None` where the step does not say."""
        return columns_behind(self)

    @cached_property
    def reported_findings(self) -> list[Finding]:
        """Its own, and those of the steps inside it, whose `step` is then a path from here.

        `Trace.findings` adds where each was first seen.
        """
        checked = [] if self.verdict is None else self.verdict.findings
        inner = [
            replace(found, step=" / ".join(filter(None, [step.name, found.step])))
            for step in self.report.inner_trace or ()
            for found in step.reported_findings
        ]
        return [*inner, *self.report.findings, *checked, *self.noticed]

    @cached_property
    def noticed(self) -> Sequence[Finding]:
        """The findings that are worked out from its tables."""
        find = self.on_demand.findings
        return find(self) if find and self.succeeded else ()

    @property
    def verdict(self) -> ValidationResult | None:
        """A check's own result, for views to read without the cost of copying it."""
        held = self.snapshot if self.kind == "check" and self.succeeded else None
        return held.value if held and isinstance(held.value, ValidationResult) else None

    def row(self, label: int) -> Any:
        """One row exactly as it was fetched, where the step keeps more than its frame shows."""
        assert self.on_demand.row
        return private_copy(self.on_demand.row(label))

    @cached_property
    def tallies(self) -> list[Tally]:
        """The rates that it counted, such as of rejected rows."""
        return list(self.on_demand.tallies()) if self.on_demand.tallies else []

    @cached_property
    def marks(self) -> pd.DataFrame | None:
        """Every stretch that a check faults: `column`, `start`, `end`, `level` and `label`."""
        return self.on_demand.marks() if self.on_demand.marks else None

    @property
    def details(self) -> Mapping[str, Sequence[tuple[str, str]]]:
        """Titled lists of names and values, such as a schema or settings."""
        return self.on_demand.details() if self.on_demand.details else {}

    def outcome(self, *, with_diff: bool = True) -> str:
        """What came of the step, in words that are the same on every run."""
        if self.error:
            return str(self.failure)
        if not self.succeeded:
            return "not run"
        said = []
        if self.kind != "check" and self.shape:
            said.append(f"{self.shape[0]:,} × {self.shape[1]:,}")
            if with_diff and self.baseline and self.diff:
                said += [text for _, text in self.diff.highlights()]
        if self.report.rows_left_out is not None:
            said.append(count(self.report.rows_left_out, "row"))
        if self.reported_findings:
            said.append(count(len(self.reported_findings), "finding"))
        return ", ".join(said) or ("passed" if self.kind == "check" else "done")

    def __repr__(self) -> str:
        return f"<{self.name}: {self.status}, {self.outcome()}>"
