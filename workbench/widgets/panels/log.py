"""The Log panel: what each step said, raised and found."""

from typing import Any

from workbench.engine.trace.step_record import StepRecord
from workbench.widgets.panels.base import Panel

_ENTRIES_PER_STEP = 100
_CHARACTERS_PER_MESSAGE = 20_000


class LogPanel(Panel):
    name = "log"
    title = "Log"

    def ask_entries(self) -> list[dict[str, Any]]:
        return [
            {"step": step.path, "title": step.label} | entry
            for step in self.trace.walk()
            for entry in self._entries(step)
        ]

    def _entries(self, step: StepRecord) -> list[dict[str, Any]]:
        messages = step.report.messages
        own = (found for found in step.reported_findings if not found.step)
        findings = sorted(own, key=lambda finding: finding.level != "error")
        if step.parent and not (messages or findings or step.error):
            return []
        entries: list[dict[str, Any]] = [
            {"level": event.level, "message": event.message[:_CHARACTERS_PER_MESSAGE]}
            for event in messages[:_ENTRIES_PER_STEP]
        ]
        entries += _rest(len(messages), "messages", "log")
        entries += [self.describe_finding(found, step) for found in findings[:_ENTRIES_PER_STEP]]
        entries += _rest(len(findings), "findings", "findings")
        return [*entries, {"level": "error" if step.error else "info", "message": _ending(step)}]


def _rest(total: int, noun: str, attribute: str) -> list[dict[str, Any]]:
    hidden = total - _ENTRIES_PER_STEP
    text = f"{hidden:,} more {noun} are in view.trace.{attribute}."
    return [{"level": "warning", "message": text}] if hidden > 0 else []


def _ending(step: StepRecord) -> str:
    if step.error:
        return step.outcome()[:_CHARACTERS_PER_MESSAGE]
    if not step.succeeded:
        return "Not run."
    done = "Reused" if step.status == "reused" else f"Ran in {max(step.seconds * 1000, 1):,.0f} ms"
    return f"{done}: {step.outcome(with_diff=False)}."
