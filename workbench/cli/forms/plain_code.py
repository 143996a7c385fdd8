"""`workbench run` for a script or a notebook that defines no pipeline."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

from workbench.cli.forms.assets import defines_assets
from workbench.cli.forms.reporting import ReportFile, raise_failure, trace_and_report
from workbench.cli.printing import say

if TYPE_CHECKING:
    from workbench.journal.layout import Level

_DEFINES_PIPELINE = re.compile(
    rb"^\s*from workbench import [^#\n]*\brecords\b|\b(?:wb|workbench)\.records\b|\bDataPipeline\b",
    re.MULTILINE,
)
_USES_TABLES = re.compile(rb"^\s*(?:import|from) [^#\n]*\b(?:pandas|polars)\b", re.MULTILINE)


def is_plain_code(target: str, *, reported: bool) -> bool:
    """Judged by the text, so that the file is run only once.

    A file that names neither kind may import a record pipeline, of whose run there is no report.
    """
    file = Path(target).expanduser()
    if file.suffix != ".py" or not file.is_file():
        return file.suffix == ".ipynb"
    text = file.read_bytes()
    if defines_assets(target) or _DEFINES_PIPELINE.search(text):
        return False
    return reported or bool(_USES_TABLES.search(text))


def run_plain_code(target: str, report: ReportFile | None, level: "Level") -> None:
    """Print its steps and findings. Its error, if any, is raised after that."""
    from workbench.engine.plan import plan_of
    from workbench.journal.recorder import Recorder
    from workbench.stepping import as_pipeline
    from workbench.stepping.ways_in.trace import trace

    code = as_pipeline(target, (), {})
    assert code
    with Recorder(target, "code", level) as recorder:
        traced = trace_and_report(plan_of(code), report) if report else trace(code)
        recorder.add_trace(traced)
        say(repr(traced))
        raise_failure(traced)
