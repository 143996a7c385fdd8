"""`workbench run --report`."""

from typing import TYPE_CHECKING

from workbench.cli.assets import defines_assets, load_dag
from workbench.cli.printing import say

if TYPE_CHECKING:
    from workbench.engine.plan import Plan
    from workbench.engine.trace.tree import Trace


def report_preview(target: str, window: str | None, path: str) -> None:
    """Trace a DAG of assets or all of a record pipeline."""
    from workbench.cli.targets import find_one

    if window is not None or defines_assets(target):
        plan = load_dag(target)._plan_(preview=True, window=window)
    else:
        plan = find_one(target).pipeline._plan_(preview=True, limit=None)
    trace_and_report(plan, path)


def trace_and_report(plan: "Plan", path: str) -> "Trace":
    """A step's error is raised once the report is written."""
    from workbench.engine.run.tracer import trace
    from workbench.export.report import report, report_path

    report_path(path)  # Refused before anything is fetched.
    traced = trace(plan)
    for event in traced.log:
        if event.level != "info":
            say(f"warning: {event.message}", err=True)
    report(traced, path)
    say(f"report: {path}")
    for step in traced:
        if step.error:
            raise step.error
    if traced.cancelled:
        raise KeyboardInterrupt
    return traced
