"""A debugger for data pipelines, inside JupyterLab."""

import sys

from workbench.lazy_exports import lazy_exports

# `typing` would take most of this import's time. Without `bool`, Jedi skips the block.
TYPE_CHECKING: bool = False
if TYPE_CHECKING:
    from typing import Any

    from workbench import assets as assets
    from workbench import checks as checks
    from workbench import demo as demo
    from workbench import plots as plots
    from workbench import records as records
    from workbench import timeseries as timeseries
    from workbench.engine.cancel import CancelToken as CancelToken
    from workbench.engine.params.component import component as component
    from workbench.engine.trace.loader import load as load
    from workbench.engine.trace.tree import Trace as Trace
    from workbench.errors import WorkbenchError as WorkbenchError
    from workbench.export.code import to_code as to_code
    from workbench.export.fixtures import check_fixture as check_fixture
    from workbench.export.fixtures import fixture as fixture
    from workbench.export.report import report as report
    from workbench.past_runs import runs as runs
    from workbench.stepping.ways_in.trace import trace as trace
    from workbench.widgets.opening import build as build
    from workbench.widgets.opening import show as show
else:
    # Hidden from type checkers, which would otherwise take any misspelt name for one of ours.
    __getattr__, __dir__ = lazy_exports(__name__)

# A record pipeline is a class, so its type is a metaclass.
_PIPELINE_TYPES = [
    ("workbench.timeseries.pipeline", "DataPipeline"),
    ("workbench.assets.graph.dag", "DAG"),
    ("workbench.records.define.model", "ModelType"),
    ("workbench.records.pipelines", "PipelineType"),
    ("workbench.past_runs.listing", "Runs"),
    ("workbench.past_runs.past_run", "PastRun"),
]

__all__ = [
    "CancelToken",
    "Trace",
    "WorkbenchError",
    "build",
    "check_fixture",
    "component",
    "fixture",
    "load",
    "report",
    "runs",
    "show",
    "to_code",
    "trace",
]


def _display_pipeline(pipeline: object) -> None:
    from workbench.widgets.opening import show

    try:
        view = show(pipeline)
    except (LookupError, TypeError, ValueError):
        # Such as a model that no pipeline uses. This tells IPython to show the repr.
        raise NotImplementedError from None
    view._ipython_display_()


def load_ipython_extension(shell: "Any") -> None:
    """Add the magics, and make a bare pipeline open the widget. A terminal keeps the text form."""
    from workbench.widgets import magics

    magics.register(shell)
    if hasattr(shell, "kernel"):
        formatter = shell.display_formatter.ipython_display_formatter
        for module, name in _PIPELINE_TYPES:
            formatter.for_type_by_name(module, name, _display_pipeline)


# Not `io.ipython.current_shell`, whose module imports `typing`.
if "IPython" in sys.modules and (_shell := sys.modules["IPython"].get_ipython()):
    load_ipython_extension(_shell)
