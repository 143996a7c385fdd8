"""The Look-ahead panel: the columns that depend on rows later than their own."""

from typing import Any

from workbench.engine.wording import lasting
from workbench.plots.families import fold
from workbench.widgets.panels.base import Panel

_ROWS_SHOWN = 200


class LookaheadPanel(Panel):
    name = "lookahead"
    title = "Look-ahead"
    needs = frozenset({"time_index"})

    def ask_found(self) -> dict[str, Any] | None:
        if (found := self.extras.lookaheads) is None:
            return None
        names = [str(each.column) for each in found]
        rows = []
        for family in fold(names, [(each.step, each.declared) for each in found]):
            worst = max(family.members, key=lambda member: found[member].reach)
            rows.append(
                {
                    "label": family.label,
                    "column": names[worst],
                    "step": found[worst].step,
                    "title": self.title_of(found[worst].step),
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
