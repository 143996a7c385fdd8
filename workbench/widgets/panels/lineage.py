"""The Lineage panel: the graph of steps, and the way that one column takes through it."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import asdict
from typing import Any

from workbench.engine.trace.lineage import Lineage
from workbench.plots.graph.batch_nodes import batch_nodes
from workbench.plots.graph.figure import trace_layout
from workbench.plots.graph.layout import NODE_HEIGHT, svg_path
from workbench.plots.graph.selection import select
from workbench.plots.graph.words import dependents_sentence, lit_edges, notes, origin_sentence
from workbench.widgets.core.requests import printable
from workbench.widgets.panels.base import Panel


class LineagePanel(Panel):
    name = "lineage"
    title = "Lineage"

    _latest: tuple[set[str], Lineage] | None = None

    def ask_graph(
        self,
        width: float,
        height: float,
        collapsed: Sequence[str] = (),
        focus: list[str] | None = None,
        unfolded: Sequence[str] = (),
    ) -> dict[str, Any]:
        """Only the geometry: the browser already has each step's title and status."""
        part = select(
            self._lineage(unfolded).graph, set(collapsed), (focus[0], focus[1]) if focus else None
        )
        layout = trace_layout(self.run.whole, part, (width, height))
        return {
            "groups": list(part.members.items()),
            "boxes": [[name, asdict(box)] for name, box in batch_nodes(self.run.whole)[0].items()],
            "size": [layout.width, layout.height],
            "nodeSize": [layout.node_width, NODE_HEIGHT],
            "nodes": [[name, *corner] for name, corner in layout.nodes.items()],
            "edges": [[*edge, svg_path(route), *route[-1]] for edge, route in layout.edges.items()],
        }

    def ask_columns(self, unfolded: Sequence[str] = ()) -> list[str]:
        return list(_by_name_shown(self._lineage(unfolded).columns))

    def ask_follow(self, column: str, step: str, unfolded: Sequence[str] = ()) -> dict[str, Any]:
        """The column at the selected step, or at the nearest one that has it."""
        lineage = self._lineage(unfolded)
        label = _by_name_shown(lineage.columns)[column]
        found = lineage.follow(label, lineage.nearest_step(label, step))
        return {
            "notes": [[name, asdict(note)] for name, note in notes(found).items()],
            "edges": [[*edge, *how] for edge, how in lit_edges(found).items()],
            "upstream": origin_sentence(found, self.trace),
            "downstream": dependents_sentence(found, self.trace),
        }

    def _lineage(self, unfolded: Sequence[str]) -> Lineage:
        if (latest := self._latest) is None or latest[0] != set(unfolded):
            latest = self._latest = set(unfolded), Lineage(self.run.whole, set(unfolded))
        return latest[1]


def _by_name_shown(columns: Sequence[Hashable]) -> dict[str, Hashable]:
    """The name shown tells the column 1 from the column "1"."""
    spelled = Counter(map(str, columns))
    return {printable(str(c) if spelled[str(c)] == 1 else repr(c)): c for c in columns}
