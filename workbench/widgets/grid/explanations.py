"""What the strips under the grid say: why a cell holds its value, and where its row went."""

from typing import Any

import numpy as np

from workbench.engine.explain import explain_at, follow_at
from workbench.engine.explain.origins import describe_origins, places_of
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.engine.wording import count, exact, listed, place
from workbench.io.secrets import mask
from workbench.widgets.grid.row_sets import sides_of, table_name

_HOPS_SHOWN, _CONDITIONS_SHOWN = 40, 12


def describe_explanation(trace: Trace, step: str, column: int, row: int) -> dict[str, Any]:
    found = explain_at(trace, step, column, row)
    # Steps that left the cell alone would bury those that did not.
    hops = [(number, hop) for number, hop in enumerate(found.hops) if not hop.passed_on]
    return {
        "exact": found.exact,
        "more": found.more + max(0, len(hops) - _HOPS_SHOWN),
        "hops": [
            {
                "step": hop.path,
                "title": _title(trace[hop.path]),
                "column": None if hop.column is None else str(hop.column),
                "position": int(hop.rows[0]) if hop.cells == 1 else None,
                "rowSet": ["hop", step, column, row, number] if hop.cells > 1 else None,
                "when": place(hop.row) if hop.cells == 1 else count(hop.cells, "row"),
                "value": exact(hop.value, 200),
                "sentence": mask(hop.sentence),
                "exact": hop.exact,
                "depth": hop.depth,
                "isSource": trace[hop.path].is_source,
            }
            for number, hop in hops[:_HOPS_SHOWN]
        ],
    }


def describe_conditions(trace: Trace, step: str, column: int, row: int) -> dict[str, Any]:
    found = explain_at(trace, step, column, row).condition_cells
    return {
        "more": max(0, len(found) - _CONDITIONS_SHOWN),
        "conditions": [
            {
                "step": cells.step.path,
                "column": cells.name,
                "title": f"{cells.name} in {table_name(cells.step)}",
                "where": mask(describe_origins(cells, places_of(cells))),
                "rowSet": ["condition", step, column, row, number],
            }
            for number, cells in enumerate(found[:_CONDITIONS_SHOWN])
        ],
    }


def describe_row(step: StepRecord, row: int) -> dict[str, Any]:
    """The members of its group, or its two sides in a join."""
    behind = [(given, len(rows.behind(np.array([row])))) for given, rows in sides_of(step)]
    return {
        "label": place(step.table.index[row]),
        "behind": [
            {
                "text": f"{count(size, 'row')} of {table_name(given)}",
                "rowSet": ["behind", step.path, row, side],
            }
            for side, (given, size) in enumerate(behind)
            if size
        ],
    }


def describe_fate(trace: Trace, step: StepRecord, row: int) -> dict[str, Any]:
    """With a `step` to go to and the row as it is there, or as that step was given it."""
    fate = follow_at(trace, step.path, row)
    reply: dict[str, Any] = {"exact": fate.exact, "reason": fate.reason, "step": None}
    if fate.dropped_at:
        last = trace[fate.dropped_at]
        holder = next(given.path for given in last.reads if given.path in fate.positions)
        reply |= {"ending": "dropped", "text": last.label, "step": last.path}
    elif fate.rows:
        holder = list(fate.positions)[-1]
        text = mask(f"{listed(fate.rows, 3, place)} of {table_name(trace[holder])}")
        reply |= {"ending": "reached", "text": text, "step": holder}
    else:
        return reply
    return reply | {"rowSet": ["followed", step.path, row, holder]}


def _title(step: StepRecord) -> str:
    """After the asset or transformer that it is in."""
    around = step.parent
    while around and around.code:
        around = around.parent
    return f"{around.label} › {step.label}" if around else step.label
