"""Pipelines as Python source."""

from typing import Any

import workbench.assets as il
from workbench.export.code.assets import write_dag
from workbench.export.code.pipelines import write_pipeline
from workbench.export.code.script import CodeError, Script

__all__ = ["CodeError", "to_code"]


def to_code(pipeline: Any) -> str:
    """Python source that binds `pipeline` to an equal one, or `dag` for assets.

    Defaults are left out, and secrets are read from the environment. Raises `CodeError`, which
    names each part that cannot be written and says what to do about it.

    >>> "CalendarSource(" in to_code(ts.DataPipeline([ts.CalendarSource("PL")]))
    True
    """
    script = Script()
    if isinstance(pipeline, il.Asset | type(il.Asset)):
        pipeline = il.DAG(pipeline)
    if isinstance(pipeline, il.DAG):
        write_dag(script, pipeline)
    else:
        write_pipeline(script, pipeline)
    if script.problems:
        raise CodeError("\n- ".join(["Not all of it can be written as code.", *script.problems]))
    return script.text
