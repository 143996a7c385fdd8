"""Plans and traces as text and as static HTML. Neither holds a time, so both can be tested."""

from collections.abc import Sequence
from html import escape
from typing import TYPE_CHECKING

from workbench.engine.html import html_table
from workbench.engine.outcomes.events import Event
from workbench.engine.outcomes.findings import Finding
from workbench.engine.plan.captions import Overview
from workbench.engine.wording import count, first_lines

if TYPE_CHECKING:
    from workbench.engine.plan import Plan
    from workbench.engine.trace.step_record import StepRecord
    from workbench.engine.trace.tree import Trace

_FINDINGS_SHOWN = 10


def plan_text(plan: "Plan") -> str:
    steps = (f"  {step.caption.settings or step.name}" for step in plan.steps)
    return "\n".join(
        [f"{_heading(plan.overview)}: {count(len(plan.steps), 'step')}, not run", *steps]
    )


def plan_html(plan: "Plan") -> str:
    rows = ((step.name, step.caption.settings) for step in plan.steps)
    heading = f"<p><b>{escape(_heading(plan.overview))}</b>: not run</p>"
    return heading + html_table(["Step", "Settings"], rows)


def trace_text(trace: "Trace", *, with_diffs: bool = True) -> str:
    steps = trace.steps
    width = max((len(step.name) for step in steps), default=0)
    lines = [f"{_heading(trace.overview)}: {_verdict(trace)}"]
    lines += [
        f"  {_mark(step)} {step.name:<{width}}  {step.outcome(with_diff=with_diffs)}"
        for step in steps
    ]
    return "\n".join(lines + [f"  {line}" for line in _finding_lines(steps)])


def trace_html(trace: "Trace", *, with_diffs: bool = True) -> str:
    steps = trace.steps
    rows = ((_mark(step), step.name, step.outcome(with_diff=with_diffs)) for step in steps)
    findings = "".join(f"<li>{escape(line)}</li>" for line in _finding_lines(steps))
    return (
        f"<p><b>{escape(_heading(trace.overview))}</b>: {escape(_verdict(trace))}</p>"
        + html_table(["", "Step", "Outcome"], rows)
        + (f'<ul class="tex2jax_ignore mathjax_ignore">{findings}</ul>' if findings else "")
    )


def _heading(run: Overview) -> str:
    given = [f"{a.name}={a.value}" for a in run.arguments if a.value is not None]
    facts = ", ".join(filter(None, [*given, run.timezone]))
    return f"{run.name} ({facts})" if facts else run.name


def _verdict(trace: "Trace") -> str:
    steps, cancelled = trace.steps, trace.cancelled
    if failed := [step.name for step in steps if step.error]:
        return f"failed at {', '.join(failed)}"
    findings = sum(len(step.reported_findings) for step in steps)
    return (
        "cancelled" if cancelled else f"{count(len(steps), 'step')}, {count(findings, 'finding')}"
    )


def _mark(step: "StepRecord") -> str:
    if not step.succeeded:
        return "✕" if step.error else "–"
    return "!" if step.reported_findings or _warnings(step) else "✓"


def _warnings(step: "StepRecord") -> list[Event]:
    return [event for event in step.report.messages if event.level != "info"]


def _finding_lines(steps: Sequence["StepRecord"]) -> list[str]:
    findings: list[Finding | Event] = []
    for step in steps:
        findings += [*step.reported_findings, *_warnings(step)]
    findings.sort(key=lambda finding: finding.level != "error")
    return first_lines([f"{found.level}: {found.message}" for found in findings], _FINDINGS_SHOWN)
