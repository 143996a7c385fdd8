"""Recording plain pandas code as it runs, once, so that a trace can step into it."""

from workbench.stepping.operation import Operation
from workbench.stepping.rules.custom import rule_for
from workbench.stepping.ways_in.functions import call, call_for_column
from workbench.stepping.ways_in.notebook_cells import trace_of
from workbench.stepping.ways_in.pipelines import as_pipeline

__all__ = ["Operation", "as_pipeline", "call", "call_for_column", "rule_for", "trace_of"]
