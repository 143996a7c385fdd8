"""An explanation as the strip under the grid shows it."""

from typing import Any

from workbench.engine.explain import Hop, explain_at
from workbench.engine.explain.explanation import place
from workbench.engine.trace import Trace
from workbench.io.secrets import mask
from workbench.widgets.grid.formatting import exact

_HOPS_SHOWN = 40


def describe_explanation(trace: Trace, step: str, column: int, row: int) -> dict[str, Any]:
    found = explain_at(trace, step, column, row)
    # Steps that left the cell alone would bury those that did not.
    hops = [hop for hop in found.hops if not hop.passed_on]
    return {
        "exact": found.exact,
        "more": found.more + max(0, len(hops) - _HOPS_SHOWN),
        "hops": [
            {
                "step": _path(hop),
                "title": trace[_path(hop)].label,
                "column": None if hop.column is None else str(hop.column),
                "start": None if hop.row is None or hop.position is None else str(hop.row),
                "when": "" if hop.row is None else place(hop.row),
                "value": exact(hop.value, 200),
                "sentence": mask(hop.sentence),
                "exact": hop.exact,
                "depth": hop.depth,
            }
            for hop in hops[:_HOPS_SHOWN]
        ],
    }


def _path(hop: Hop) -> str:
    return f"{hop.inside} / {hop.step}" if hop.inside else hop.step
