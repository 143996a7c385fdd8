"""The Details panel: a step's schema, settings, error and messages."""

from typing import Any

from workbench.io.secrets import mask
from workbench.widgets.panels.base import Panel, describe_error

_MESSAGES_SHOWN = 100


class DetailsPanel(Panel):
    name = "details"
    title = "Details"
    needs = frozenset({"details"})

    def ask_step(self, step: str) -> dict[str, Any]:
        describe = self.plan.step(step).details
        traced = self._trace[step] if self._trace else None
        messages = traced.report.messages[:_MESSAGES_SHOWN] if traced else []
        sections = dict(describe() if describe else {})
        if traced and (frame := traced.frame) is not None and not sections.get("Schema"):
            types = [(str(name), str(dtype)) for name, dtype in frame.dtypes.iloc[:500].items()]
            sections = {"Schema, as previewed": types} | sections
        return {
            "sections": [
                [title, [[mask(str(part)) for part in pair] for pair in pairs]]
                for title, pairs in sections.items()
            ],
            "error": describe_error(traced.error) if traced and traced.error else None,
            "log": [[event.level, event.message] for event in messages],
        }
