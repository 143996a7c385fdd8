"""What the header and the step rail show."""

from datetime import date, datetime
from typing import Any

from workbench.engine.comparison import Comparison
from workbench.engine.plan import Argument, Plan, Step
from workbench.engine.step_record import StepRecord
from workbench.engine.trace import Trace
from workbench.engine.wording import count


def header(plan: Plan, trace: Trace | None) -> dict[str, Any]:
    steps = trace.steps if trace else []
    fetches = [found.fetched_at.timestamp() for step in steps for found in step.provenance]
    return {
        "name": plan.name,
        "form": plan.form,
        "timezone": plan.timezone,
        "arguments": [
            {"name": argument.name, "kind": argument.kind, "text": _argument_text(argument)}
            for argument in plan.arguments
        ],
        "actions": [action.label for action in plan.actions if not action.needs_selection],
        "selectionActions": [action.label for action in plan.actions if action.needs_selection],
        "capabilities": sorted(plan.capabilities),
        "fetchedAt": min(fetches, default=None),
        "unfinished": bool(trace and trace.unfinished),
        "notice": "Cancelled" if trace and trace.cancelled else None,
    }


def entries(plan: Plan, trace: Trace | None) -> list[dict[str, Any]]:
    """Only what is free to know; `badges` has what takes a diff."""
    ended = {s.name: s for s in trace or () if s.succeeded or not (trace and trace.unfinished)}
    listed = [_planned(s) | (_traced(ended[s.name]) if s.name in ended else {}) for s in plan.steps]
    # The order in which a graph's steps run would break its groups into pieces.
    places = {group: n for n, group in enumerate(dict.fromkeys(each["group"] for each in listed))}
    return sorted(listed, key=lambda entry: places[entry["group"]])


def badges(step: StepRecord) -> list[tuple[str, str]]:
    return (step.diff.highlights() if step.diff else []) or [("none", "no change")]


def differences(comparison: Comparison, step: str) -> list[tuple[str, str]]:
    """In place of `badges`, while a pinned run is what steps are compared with."""
    if step in comparison.only_here:
        return [("added", "not in the pinned run")]
    if not comparison.differs(step):
        return [("none", "as pinned")]
    diff = comparison.get(step)
    return (diff.highlights() if diff else []) or [("changed", "differs")]


def first_difference(comparison: Comparison, plan: Plan) -> dict[str, Any]:
    name = comparison.first_difference
    step = plan.by_name.get(name) if name else None
    title = step.label if step else name
    return {"step": step and step.name, "title": title, "gone": list(comparison.only_there)}


def first_step_to_show(plan: Plan, trace: Trace | None) -> str:
    """A failure if there is one, a source that found nothing, or else the furthest frame."""
    steps = trace.steps if trace else []
    failed = [step for step in steps if step.error]
    empty = [step for step in steps if step.report.suggested_arguments]
    reached = [step for step in reversed(steps) if step.shape and step.kind != "check"]
    return next((step.name for step in (*failed, *empty, *reached)), plan.steps[0].name)


def _argument_text(argument: Argument) -> str:
    value = argument.suggested if argument.value is None else argument.value
    if isinstance(value, datetime):
        return value.isoformat(" ")
    return value.isoformat() if isinstance(value, date) else "" if value is None else str(value)


def _planned(step: Step) -> dict[str, Any]:
    return {
        "name": step.name,
        "title": step.label,
        "group": step.group or f"{step.kind.title()}s",
        "settings": step.settings,
        "isCheck": step.kind == "check",
        "wraps": step.subplan is not None,
        "status": "pending",
    }


def _traced(step: StepRecord) -> dict[str, Any]:
    findings = step.reported_findings
    levels = {finding.level for finding in findings} | {e.level for e in step.report.messages}
    warnings = sum(event.level != "info" for event in step.report.messages)
    said = [type(step.error).__name__] if step.error else step.outcome(with_diff=False).split(", ")
    said += [count(warnings, "warning")] if warnings else []
    return {
        "status": step.status,
        "compared": bool(step.kind != "check" and step.shape and step.baseline),
        "failure": step.outcome()[:500] if step.error else None,
        "seconds": step.seconds,
        "level": next((level for level in ("error", "warning") if level in levels), None),
        "outcome": " · ".join(said),
    }
