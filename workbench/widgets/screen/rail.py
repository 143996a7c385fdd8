"""What the header and the step rail show."""

from collections.abc import Iterator
from typing import Any

from workbench.engine.context import progress
from workbench.engine.plan.captions import Argument
from workbench.engine.trace.comparison import Comparison
from workbench.engine.trace.step_graph import unfolded_at_first
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count
from workbench.widgets.shown_run import NO_PLAN, ShownRun


def header(run: ShownRun) -> dict[str, Any]:
    trace, actions, about = run.whole, run.plan.actions, run.whole.overview
    fetches = [found.fetched_at.timestamp() for step in trace for found in step.provenance]
    return {
        "name": about.name,
        "form": about.form,
        "timezone": about.timezone,
        "canRun": run.plan is not NO_PLAN,
        "arguments": [
            {"name": argument.name, "kind": argument.kind, "text": _argument_text(argument)}
            for argument in about.arguments
        ],
        "actions": [action.label for action in actions if not action.needs_selection],
        "selectionActions": [action.label for action in actions if action.needs_selection],
        "fetchedAt": min(fetches, default=None),
        "unfolded": unfolded_at_first(trace),
        "unfinished": trace.unfinished,
        "notice": "Cancelled" if trace.cancelled else None,
    }


def entries(run: ShownRun) -> list[dict[str, Any]]:
    """Each step, and then those inside it. What takes a diff is left to `badges`."""
    steps = run.whole.steps
    if all(step.caption.group for step in steps):
        # The order in which a graph's steps run would break its groups into pieces.
        places = {name: n for n, name in enumerate(dict.fromkeys(s.caption.group for s in steps))}
        steps = sorted(steps, key=lambda step: places[step.caption.group])
    in_code = is_plain_code(run.whole)
    found = (e for s in steps for e in _listed(run, s, "Steps" if in_code else s.group, ""))
    return [entry | {"order": order} for order, entry in enumerate(found)]


def _listed(run: ShownRun, step: StepRecord, group: str, within: str) -> Iterator[dict[str, Any]]:
    inner = step.report.inner_trace
    ended = run.has_run and (step.succeeded or not run.whole.unfinished)
    yield _planned(step) | {"group": group, "within": within} | (_traced(step) if ended else {})
    for each in inner or ():
        yield from _listed(
            run, each, group, step.path if inner and inner.overview.capabilities else within
        )


def is_plain_code(trace: Trace) -> bool:
    return any(step.code for step in trace)


def badges(step: StepRecord) -> list[tuple[str, str]]:
    if step.kind == "output":
        return [("output", "output")]
    return (step.diff.highlights() if step.diff else []) or [("none", "no change")]


def differences(comparison: Comparison, step: str) -> list[tuple[str, str]]:
    """In place of `badges`, while a pinned run is what steps are compared with."""
    if comparison.trace[step] not in comparison.partners:
        return [("added", "not in the pinned run")]
    if not comparison.differs(step):
        pair = comparison.trace[step], comparison.partners[comparison.trace[step]]
        is_whole = all(each.report.rows_left_out is None for each in pair)
        return [("none", "as pinned" if is_whole else "not compared")]
    diff = comparison.get(step)
    return (diff.highlights() if diff else []) or [("changed", "differs")]


def first_difference(comparison: Comparison) -> dict[str, Any]:
    name = None
    for done, each in enumerate(comparison.names):
        progress(done / len(comparison.names))
        if comparison.differs(each):
            name = each
            break
    step = comparison.trace.get(name) if name else None
    title = step.label if step else name
    return {"step": step and step.path, "title": title, "gone": list(comparison.only_there)}


def first_step_to_show(trace: Trace) -> str:
    """A failure if there is one, a source that found nothing, or else the furthest frame.

    In plain code, it is the very statement that failed, or else the first with a finding.
    """
    in_code = is_plain_code(trace)
    steps = list(trace.walk()) if in_code else trace.steps
    failed = [step for step in steps if step.error]
    empty = [step for step in steps if step.report.suggested_arguments]
    faulted = [step for step in steps if in_code and step.reported_findings]
    made = [step for step in reversed(trace.steps) if step.shape and step.kind != "check"]
    made.sort(key=lambda step: step.kind == "output")
    return (*failed, *empty, *faulted, *made, trace.steps[0])[0].path


def _argument_text(argument: Argument) -> str:
    value = argument.suggested if argument.value is None else argument.value
    return "" if value is None else str(value)


def _planned(step: StepRecord) -> dict[str, Any]:
    inner, code = step.report.inner_trace, step.caption.code
    return {
        "name": step.path,
        "parent": step.parent and step.parent.path,
        "inside": len(inner.steps) if inner else 0,
        "title": step.label,
        "settings": step.caption.settings,
        "code": code and [code.file, code.line, code.character, code.end_line, code.end_character],
        "kind": step.kind,
        "status": "pending",
    }


def _traced(step: StepRecord) -> dict[str, Any]:
    findings = step.reported_findings
    levels = {finding.level for finding in findings} | {e.level for e in step.report.messages}
    warnings = sum(event.level != "info" for event in step.report.messages)
    said = [step.failure.type] if step.failure else step.outcome(with_diff=False).split(", ")
    said += [count(warnings, "warning")] if warnings else []
    return {
        "status": step.status,
        "compared": bool(step.kind != "check" and step.shape and any(s.shape for s in step.inputs)),
        "failure": step.outcome()[:500] if step.error else None,
        "seconds": step.seconds,
        "level": next((level for level in ("error", "warning") if level in levels), None),
        "outcome": " · ".join(said),
    }
