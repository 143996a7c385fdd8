"""The Details panel: a step's schema, settings, error and messages."""

from typing import Any

from workbench.engine.plan.captions import Capability
from workbench.io.secrets import mask
from workbench.widgets.panels.base import Panel, describe_failure

_MESSAGES_SHOWN = 100


class DetailsPanel(Panel):
    name = "details"
    title = "Details"
    needs = frozenset({Capability.DETAILS})

    def ask_step(self, step: str) -> dict[str, Any]:
        traced = self.step(step)
        messages = traced.report.messages[:_MESSAGES_SHOWN]
        sections = dict(traced.details)
        if (frame := traced.frame) is not None and not sections.get("Schema"):
            types = [(str(name), str(dtype)) for name, dtype in frame.dtypes.iloc[:500].items()]
            sections = {"Schema, as previewed": types} | sections
        return {
            "sections": [
                [title, [[mask(str(part)) for part in pair] for pair in pairs]]
                for title, pairs in sections.items()
            ],
            "error": describe_failure(traced.failure),
            "log": [[event.level, event.message] for event in messages],
        }
