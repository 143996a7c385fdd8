"""`workbench run --report`."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench.cli.forms.assets import defines_assets, load_dag, resolved_window
from workbench.cli.printing import say
from workbench.cli.relative_dates import absolute_days

if TYPE_CHECKING:
    from workbench.engine.plan import Plan
    from workbench.engine.trace.tree import Trace
    from workbench.journal.layout import Level
    from workbench.journal.recorder import Launch


@dataclass(frozen=True)
class ReportFile:
    path: str
    samples: int

    def check(self) -> None:
        """Call this before anything is fetched."""
        from workbench.export.report import report_path

        report_path(self.path)

    def write(self, traced: "Trace") -> None:
        from workbench.export.report import report

        report(traced, self.path, samples=self.samples)
        say(f"report: {self.path}")


def report_preview(target: str, window: str | None, dates: str | None, report: ReportFile) -> None:
    """Trace a DAG of assets or all of a record pipeline."""
    from workbench.cli.targets import find_one

    if window is not None or defines_assets(target):
        dag = load_dag(target)
        plan = dag._plan_(preview=True, window=resolved_window(dag, window))
    else:
        days = dates and absolute_days(dates)
        plan = find_one(target).pipeline._plan_(preview=True, limit=None, dates=days)
    raise_failure(trace_and_report(plan, report))


def trace_and_report(plan: "Plan", report: ReportFile) -> "Trace":
    from workbench.engine.run.tracer import Tracer

    report.check()
    traced = Tracer(plan).record()
    for event in traced.log:
        if event.level != "info":
            say(f"warning: {event.message}", err=True)
    report.write(traced)
    return traced


def raise_failure(traced: "Trace") -> None:
    for step in traced:
        if step.error:
            raise step.error
    if traced.cancelled:
        raise KeyboardInterrupt


@contextmanager
def reported(launch: "Launch", report: ReportFile | None, level: "Level") -> Iterator["Level"]:
    """Gives the level to run at. A report needs every table, which the record then lets go of."""
    from workbench.past_runs import PastRun

    if report is None:
        yield level
        return
    report.check()
    try:
        yield "all"
    finally:
        for recorder in launch.records[-1:]:
            if recorder.folder is None:
                say("There is no report, since the run could not be recorded.", err=True)
                continue
            try:
                report.write(PastRun(recorder.folder).trace)
            finally:
                recorder.lower_level(level)
