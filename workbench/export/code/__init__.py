"""Pipelines as Python source."""

from typing import Any

import workbench.assets as il
from workbench.export.code.assets import write_dag
from workbench.export.code.script import CodeError, Script
from workbench.export.code.timeseries import write_pipeline
from workbench.timeseries.pipeline import DataPipeline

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
        write_dag(script, pipeline, _write)
    else:
        _write(script, pipeline, "pipeline")
    if script.problems:
        raise CodeError("\n- ".join(["Not all of it can be written as code.", *script.problems]))
    return script.text


def _write(script: Script, pipeline: Any, name: str) -> None:
    if isinstance(pipeline, DataPipeline):
        return write_pipeline(script, pipeline, name)
    packages = {kind.__module__.partition(".")[0] for kind in type(pipeline).__mro__}
    if "epftoolbox2" in packages:
        raise CodeError(
            "An epftoolbox2 pipeline is made of that package's components. Save it as YAML, and "
            "give `to_code` what `workbench.timeseries.DataPipeline.load` makes of the file."
        )
    # Only here, since the other forms need not load that of records.
    from workbench import records
    from workbench.export.code.records import write_record_pipeline

    kind = pipeline if isinstance(pipeline, type) else type(pipeline)
    if not issubclass(kind, records.EskerPipeline | records.EskerModel):
        raise TypeError(f"Expected a pipeline, an asset or a DAG, not a {type(pipeline).__name__}.")
    return write_record_pipeline(script, pipeline, name)
