"""An explanation as the strip under the grid shows it."""

from typing import Any

from workbench.engine.explain import explain_at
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
                "step": hop.step,
                "title": _title(trace, hop.step, hop.inside),
                "inside": hop.inside,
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


def _title(trace: Trace, step: str, inside: str | None) -> str:
    owner = trace[inside].report.inner_trace if inside else trace
    title = owner.plan.step(step).label
    return f"{inside} › {title}" if inside else title
