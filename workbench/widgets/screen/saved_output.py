"""What a saved notebook shows of a run, with no kernel and no widget."""

import re
from pathlib import PurePath

from workbench.engine.html import html_table
from workbench.engine.trace.summary import trace_html
from workbench.engine.trace.tree import Trace
from workbench.widgets.grid.formatting import preview_html
from workbench.widgets.panels.base import describe_failure


def run_html(trace: Trace, step: str) -> str:
    """Its steps, the lines that failed, and the first rows at `step`."""
    failures = (describe_failure(each.failure) for each in trace.walk())
    last = (failure["lines"][-1] for failure in failures if failure and failure["lines"])
    lines = dict.fromkeys((_lasting(line["place"]), line["code"]) for line in last)
    frame = trace[step].frame if step in trace else None
    volatile = list(trace.overview.volatile_columns)
    return (
        trace_html(trace, with_diffs=False)
        + (html_table(["Failed at", "Line"], lines) if lines else "")
        + ("" if frame is None else preview_html(frame.loc[:, ~frame.columns.isin(volatile)]))
    )


def _lasting(place: str) -> str:
    """Without a file's folder or a cell's number, which differ from one run to the next."""
    return re.sub(r" In\[\d+\]", "", PurePath(place).name)
