"""The kernel's half of a panel."""

import linecache
from typing import Any, ClassVar

import pandas as pd

from workbench.engine.context import Provenance
from workbench.engine.outcomes.failure import Failure
from workbench.engine.outcomes.findings import Finding
from workbench.engine.plan import Plan
from workbench.engine.plan.captions import Capability
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import stretch
from workbench.export.source_excerpts import cell_title
from workbench.io.secrets import mask
from workbench.stepping.syntax.sites import Point, SourceFile
from workbench.widgets.core.requests import RequestError
from workbench.widgets.grid.row_sets import table_name
from workbench.widgets.shown_run import ShownRun

_RATES_SHOWN, _CAUSES_SHOWN = 300, 3


class Panel:
    """Made anew for each trace, so whatever it caches goes with that trace."""

    name: ClassVar[str]
    title: ClassVar[str]
    needs: ClassVar[frozenset[Capability]] = frozenset()
    """What a run must have to show, for this panel to appear."""
    needs_plan: ClassVar[bool] = False
    """It acts on the live pipeline, which a loaded trace lacks."""
    per_pipeline: ClassVar[bool] = False
    """At a step of a wrapped pipeline, it is about that pipeline alone."""
    commands: ClassVar[tuple[str, ...]] = ()
    """The requests that change something. Cancel may drop any other at any moment."""

    def __init__(self, run: ShownRun) -> None:
        self.run = run

    @property
    def plan(self) -> Plan:
        return self.run.plan

    @property
    def trace(self) -> Trace:
        if not self.run.has_run:
            raise RequestError("Nothing has run yet. Press Preview.")
        return self.run.trace

    def step(self, path: str) -> StepRecord:
        return self.run.whole[path]

    def answer(self, request: str, params: dict[str, Any]) -> Any:
        """A request `x` is answered by the method `ask_x`."""
        return getattr(self, f"ask_{request}")(**params)

    def first_paint(self, step: str) -> Any:
        """What to show at once, while the kernel may still be busy with other cells."""
        return None

    def title_of(self, step: str) -> str:
        found = self.run.whole.get(step) or self.run.trace.get(step)
        return found.label if found else step

    def whose_frame(self, step: StepRecord) -> str:
        if step.inspected is None or step.inspected is step:
            return ""
        role = "the input that it was given" if step.error else "the frame that it checked"
        return f"This is {role}, from {table_name(step.inspected)}."

    def why_no_frame(self, step: StepRecord) -> str:
        if step.report.rows_left_out is not None:
            return 'This step\'s table was not kept. A run with `record="all"` keeps every one.'
        if step.status != "skipped":
            return "" if step.error or step.inspected else "This step's value is not a table."
        if step.report.skipped_because:
            return mask(step.report.skipped_because)
        if self.trace.unfinished:
            return "Still running."
        if self.trace.ok:
            return "Not run, because a step that it needs was not run."
        failed = ", ".join(other.label for other in self.trace.steps if other.error)
        cause = "the run was cancelled" if self.trace.cancelled else f"{failed} failed"
        return f"Not run, because {cause}."

    def why_no_rows(self, step: StepRecord) -> str:
        """Nothing, unless the step's frame has none."""
        causes = []
        for first in first_without_rows(step):
            said = [finding.message for finding in first.reported_findings]
            had_rows = any(given.shape and given.shape[0] for given in first.reads)
            causes += said[:1] or [f"{first.label} {'left' if had_rows else 'gave'} none."]
        return mask(" ".join(["No rows.", *causes[:_CAUSES_SHOWN]])) if causes else ""

    def describe_tallies(self, step: StepRecord) -> list[dict[str, Any]]:
        return [
            {
                "title": tally.title,
                "whenEmpty": tally.when_empty,
                "more": len(tally.rates) > _RATES_SHOWN,
                "rates": [
                    [rate.label, rate.count, rate.total, rate.note]
                    for rate in tally.rates[:_RATES_SHOWN]
                ],
            }
            for tally in step.tallies
        ]

    def describe_finding(self, finding: Finding, step: StepRecord) -> dict[str, Any]:
        number = next(n for n, each in enumerate(step.reported_findings) if each is finding)
        if (found := self.run.located.get((step, number))) is None:
            found = self.run.located[step, number] = self.run.whole.locate(finding, step)
        finder = self.step(found.step or step.path)
        remedies = self.run.remedies(found) if self.run.remedies else ()
        return {
            "remedies": list(remedies),
            "reporter": step.path,
            "number": number,
            "rowSet": None if finding.rows is None else ["finding", step.path, number],
            "level": found.level,
            "message": found.message,
            "column": None if found.column is None else str(found.column),
            **describe_stretch(found.start, found.end, finder.timezone),
            "step": finder.path,
            "rejected": bool(finder.report.row_errors) and found.level == "error",
            "check": finder.label,
            "firstSeen": self.title_of(found.first_seen or finder.path),
        }


def first_without_rows(step: StepRecord) -> list[StepRecord]:
    """For an empty frame: the steps behind it that were the first to have no rows."""

    def is_empty(each: StepRecord) -> bool:
        return bool(each.shape and not each.shape[0])

    due = [step.inspected] if step.inspected and is_empty(step.inspected) else []
    seen, firsts = set(due), []
    for each in due:
        before = [given for given in (*each.reads, *each.inputs) if is_empty(given)]
        # A source says why itself, better than the statements inside it do.
        if not before or (each.kind == "source" and each.reported_findings):
            firsts.append(each)
        else:
            due += [given for given in dict.fromkeys(before) if given not in seen]
            seen.update(before)
    return firsts


def describe_failure(failure: Failure | None) -> dict[str, Any] | None:
    if failure is None:
        return None
    return {
        "type": failure.type,
        "message": "\n".join([failure.message, *failure.notes[:-1]])[:5000],
        "lines": [describe_line(*line) for line in failure.lines[-3:]],
    }


def describe_line(filename: str, line: int | None, code: str | None) -> dict[str, str]:
    # Only the code around a text shows that it is a password, and a notebook may be saved with it.
    source = SourceFile(filename, "".join(linecache.getlines(filename)))
    text = linecache.getline(filename, line or 0).rstrip()
    if line and text and mask(text.strip()) == mask(code or ""):
        code = source.code(Point(line, 0), Point(line, len(text.encode()))).text.strip()
    return {"place": f"{cell_title(filename) or filename}, line {line}", "code": mask(code or "")}


def describe_provenance(found: Provenance) -> dict[str, Any]:
    return {
        "location": str(found.location),
        "fetchedAt": found.fetched_at.timestamp(),
        "details": [[name, str(value)] for name, value in found.details.items()],
    }


def describe_stretch(start: Any, end: Any, zone: str | None = None) -> dict[str, Any]:
    """Times that have a zone are put on this one's clock. Either end may be `None`."""
    start, end = (
        label.tz_convert(zone) if isinstance(label, pd.Timestamp) and label.tz and zone else label
        for label in (start, end)
    )
    return {
        "where": stretch(start, end),
        "start": None if start is None else str(start),
        "end": None if end is None else str(end),
    }
