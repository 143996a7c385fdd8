"""Recording plain pandas code as it runs, once, so that a trace can step into it."""

from workbench.stepping.calling import call, call_for_column
from workbench.stepping.cells import trace_of
from workbench.stepping.operation import Operation
from workbench.stepping.pipelines import as_pipeline
from workbench.stepping.rules.custom import rule_for

__all__ = ["Operation", "as_pipeline", "call", "call_for_column", "rule_for", "trace_of"]
