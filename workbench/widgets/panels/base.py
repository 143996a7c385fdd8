"""The kernel's half of a panel."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import pandas as pd
from IPython import get_ipython

from workbench.engine.findings import Finding
from workbench.engine.params.usercode import user_frames
from workbench.engine.plan import Plan
from workbench.engine.rows import label_like
from workbench.engine.step_record import StepRecord
from workbench.engine.trace import Trace
from workbench.engine.wording import stretch
from workbench.io.secrets import mask
from workbench.widgets.base import RequestError

_RATES_SHOWN = 300


@dataclass
class Extras:
    """What the user has asked for besides the trace, which several panels show."""

    against: Trace | None = None
    """The pinned trace, while cells are marked against it."""
    lookaheads: Any = None
    remedies: Callable[[Finding], Sequence[str]] | None = None
    """While the pipeline is being edited: the labels of the edits that would answer a finding."""


class Panel:
    """Made anew for each trace, so whatever it caches goes with that trace."""

    name: ClassVar[str]
    title: ClassVar[str]
    needs: ClassVar[frozenset[str]] = frozenset()
    """The capabilities that a plan must declare for this panel to appear."""

    def __init__(self, plan: Plan, trace: Trace | None, extras: Extras) -> None:
        self.plan, self._trace, self.extras = plan, trace, extras

    @property
    def trace(self) -> Trace:
        if self._trace is None:
            raise RequestError("Nothing has run yet. Press Preview.")
        return self._trace

    def answer(self, request: str, params: dict[str, Any]) -> Any:
        """A request `x` is answered by the method `ask_x`."""
        return getattr(self, f"ask_{request}")(**params)

    def first_paint(self, step: str) -> Any:
        """What to show at once, while the kernel may still be busy with other cells."""
        return None

    def title_of(self, step: str) -> str:
        return self.plan.by_name[step].label

    def whose_frame(self, step: StepRecord) -> str:
        if step.inspected is None or step.inspected is step:
            return ""
        role = "the input that it was given" if step.error else "the frame that it checked"
        return f"This is {role}, from {self.title_of(step.inspected.name)}."

    def why_no_frame(self, step: StepRecord) -> str:
        if step.status != "skipped":
            return "" if step.error or step.inspected else "This step's value is not a table."
        if step.report.skipped_because:
            return mask(step.report.skipped_because)
        if self.trace.unfinished:
            return "Still running."
        if self.trace.ok:
            return "Not run, because a step that it needs was not run."
        failed = ", ".join(self.title_of(other.name) for other in self.trace.steps if other.error)
        cause = "the run was cancelled" if self.trace.cancelled else f"{failed} failed"
        return f"Not run, because {cause}."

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
        found = self.trace.locate(finding, step)
        start, end = (_on_market_clock(time, step.timezone) for time in (found.start, found.end))
        remedies = self.extras.remedies(found) if self.extras.remedies else ()
        return {
            "remedies": list(remedies),
            "number": step.reported_findings.index(finding) if remedies else None,
            "level": found.level,
            "message": found.message,
            "column": None if found.column is None else str(found.column),
            "where": stretch(start, end),
            "start": None if start is None else str(start),
            "end": None if end is None else str(end),
            "step": step.name,
            "rejected": bool(step.report.row_errors) and found.level == "error",
            "check": self.title_of(step.name),
            "firstSeen": self.title_of(found.first_seen or step.name),
        }


def describe_error(error: Exception) -> dict[str, Any]:
    return {
        "type": type(error).__name__,
        "message": (mask("\n".join([str(error), *getattr(error, "__notes__", [])[:-1]]))[:5000]),
        "lines": [describe_line(f.filename, f.lineno, f.line) for f in user_frames(error)[-3:]],
    }


def describe_line(filename: str, line: int | None, code: str | None) -> dict[str, str]:
    shell = get_ipython()
    cell = shell.compile.format_code_name(filename) if shell else None
    return {
        "place": f"{' '.join(cell) if cell else filename}, line {line}",
        "code": mask(code or ""),
    }


def _on_market_clock(label: Any, zone: str | None) -> Any:
    if isinstance(label, pd.Timestamp) and label.tz is not None and zone:
        return label_like(label, pd.DatetimeIndex([], tz=zone), zone)
    return label
