"""The Lineage panel: the graph of steps, and the way that one column takes through it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import asdict
from functools import cached_property
from typing import Any

from workbench.engine.lineage import Lineage
from workbench.plots.batch_nodes import batch_nodes
from workbench.plots.graph_layout import NODE_HEIGHT, svg_path
from workbench.plots.graph_selection import select
from workbench.plots.lineage_graph import plan_layout
from workbench.plots.lineage_words import dependents_sentence, lit_edges, notes, origin_sentence
from workbench.widgets.base import printable
from workbench.widgets.panels.base import Panel


class LineagePanel(Panel):
    name = "lineage"
    title = "Lineage"

    def ask_graph(
        self,
        width: float,
        height: float,
        collapsed: Sequence[str] = (),
        focus: list[str] | None = None,
    ) -> dict[str, Any]:
        """Only the geometry: the browser already has each step's title and status."""
        part = select(self.plan, set(collapsed), (focus[0], focus[1]) if focus else None)
        layout = plan_layout(self.plan, self._trace, (width, height), part)
        return {
            "groups": list(part.members.items()),
            "boxes": [[name, asdict(box)] for name, box in batch_nodes(self._trace)[0].items()],
            "size": [layout.width, layout.height],
            "nodeSize": [layout.node_width, NODE_HEIGHT],
            "nodes": [[name, *corner] for name, corner in layout.nodes.items()],
            "edges": [[*edge, svg_path(route), *route[-1]] for edge, route in layout.edges.items()],
        }

    def ask_columns(self) -> list[str]:
        return list(self._columns)

    def ask_follow(self, column: str, step: str) -> dict[str, Any]:
        """The column at the selected step, or at the nearest one that has it."""
        label = self._columns[column]
        found = self._lineage.follow(label, self._lineage.nearest_step(label, step))
        return {
            "notes": [[name, asdict(note)] for name, note in notes(found).items()],
            "edges": [[*edge, *how] for edge, how in lit_edges(found).items()],
            "upstream": origin_sentence(found, self.plan),
            "downstream": dependents_sentence(found, self.plan),
        }

    @cached_property
    def _lineage(self) -> Lineage:
        return Lineage(self.trace)

    @cached_property
    def _columns(self) -> dict[str, Hashable]:
        """By the name shown, which tells the column 1 from the column "1"."""
        columns = self._lineage.columns
        spelled = Counter(map(str, columns))
        return {printable(str(c) if spelled[str(c)] == 1 else repr(c)): c for c in columns}
