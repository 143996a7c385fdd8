"""What is noted of each step, whether or not its data is kept."""

import traceback
from collections.abc import Iterable, Sequence
from dataclasses import asdict
from typing import Any

from workbench.engine.outcomes.events import Event
from workbench.engine.outcomes.failure import Failure
from workbench.engine.outcomes.findings import Finding
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.wording import count

Noted = dict[str, Any]
"""The fields of an `Entry`. A run may have very many, so no model is made of them."""

_MOST_LINES, _LONGEST_LINE, _LONGEST_TRACEBACK = 100, 2000, 20_000


def entry_of(step: StepRecord) -> Noted:
    inner = step.report.inner_trace
    messages = [*(inner.log if inner else ()), *step.report.messages]
    rows = step.shape[0] if step.shape and step.kind != "check" else step.report.rows_left_out
    return {
        "name": step.name,
        "kind": step.kind,
        "status": "ok" if step.succeeded else step.status,
        "seconds": step.seconds,
        "rows": rows,
        "reads": [given.name for given in step.inputs],
        "skipped_because": step.report.skipped_because,
        **remarks(step.reported_findings, messages),
        **(failure_of(step.error) if step.error else {}),
    }


def remarks(findings: Sequence[Finding], messages: Sequence[Event]) -> Noted:
    worst = sorted(findings, key=lambda found: found.level != "error")[:_MOST_LINES]
    noted = [
        (found.level, _cut(found.message), None if found.column is None else str(found.column))
        for found in worst
    ]
    log = [(event.level, _cut(event.message)) for event in messages[-_MOST_LINES:]]
    for left, noun in (
        (len(messages) - len(log), "earlier line"),
        (len(findings) - len(worst), "finding"),
    ):
        log[:0] = [("info", f"Left out: {count(left, noun)}.")] if left else []
    return {"findings": noted, "log": log}


def failure_of(error: Exception) -> Noted:
    failure = asdict(Failure.of(error))
    return {
        "failure": failure | {"message": _cut(failure["message"], _LONGEST_TRACEBACK)},
        "traceback": _last_lines(traceback.format_exception(error)),
    }


def _cut(text: str, longest: int = _LONGEST_LINE) -> str:
    """Between words, since half of a secret would no longer be masked."""
    return text if len(text) <= longest else f"{text[:longest].rpartition(' ')[0]} …"


def _last_lines(parts: Iterable[str]) -> str:
    text = "".join(_cut(part, _LONGEST_TRACEBACK // 2) for part in parts).rstrip()
    return (
        text if len(text) <= _LONGEST_TRACEBACK else text[-_LONGEST_TRACEBACK:].partition("\n")[2]
    )
