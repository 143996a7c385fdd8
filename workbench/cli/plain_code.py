"""`workbench run` for a script or a notebook that defines no pipeline."""

import re
from pathlib import Path

from workbench.cli.assets import defines_assets
from workbench.cli.printing import say
from workbench.cli.reporting import trace_and_report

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


def run_plain_code(target: str, report: str | None) -> None:
    """Print its steps and findings. Its error, if any, is raised after that."""
    from workbench.engine.plan import plan_of
    from workbench.engine.run.tracer import trace
    from workbench.stepping import as_pipeline

    code = as_pipeline(target, (), {})
    assert code
    traced = trace_and_report(plan_of(code), report) if report else trace(code)
    say(repr(traced))
    for step in traced:
        if step.error:
            raise step.error
