"""Pipelines as Python source."""

from typing import Any

from workbench.export.code.script import CodeError, Script
from workbench.export.code.timeseries import write_pipeline

__all__ = ["CodeError", "to_code"]


def to_code(pipeline: Any) -> str:
    """Python source that binds `pipeline` to an equal one."""
    script = Script()
    write_pipeline(script, pipeline)
    return script.text
