"""The Look-ahead panel: the columns that depend on rows later than their own."""

from concurrent.futures import wait
from typing import Any

from workbench.engine.plan.captions import Capability
from workbench.engine.wording import lasting
from workbench.plots.families import fold
from workbench.widgets.panels.base import Panel, in_background

_ROWS_SHOWN = 200


class LookaheadPanel(Panel):
    name = "lookahead"
    title = "Look-ahead"
    needs = frozenset({Capability.TIME_INDEX})
    per_pipeline = True

    def ask_found(self, patience: float | None = None) -> dict[str, Any]:
        trace, known = self.trace, self.run.lookaheads
        if trace not in known:
            known[trace] = in_background(trace.lookahead)
        if not wait([known[trace]], patience).done:
            return {"pending": True}
        found = known[trace].result()
        names = [str(each.column) for each in found]
        rows = []
        for family in fold(names, [(each.step, each.declared) for each in found]):
            worst = max(family.members, key=lambda member: found[member].reach)
            rows.append(
                {
                    "label": family.label,
                    "column": names[worst],
                    "step": trace[found[worst].step].path,
                    "title": trace[found[worst].step].label,
                    "line": found[worst].line,
                    "reach": lasting(found[worst].reach.value),
                    "declared": found[worst].declared,
                }
            )
        rows.sort(key=lambda row: bool(row["declared"]))
        return {
            "summary": found.summary,
            "rows": rows[:_ROWS_SHOWN],
            "more": max(0, len(rows) - _ROWS_SHOWN),
            "unprobed": [[self.title_of(n), why] for n, why in found.unprobed.items()],
        }
