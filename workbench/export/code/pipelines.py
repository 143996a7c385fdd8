"""A pipeline of either form as code."""

from typing import Any

from workbench.export.code.parameters import Parameter
from workbench.export.code.script import Call, CodeError, Script
from workbench.timeseries.pipeline import STAGE_NAMES, DataPipeline


def write_pipeline(script: Script, pipeline: Any, name: str = "pipeline") -> None:
    """Add the code that binds `name`."""
    if isinstance(pipeline, DataPipeline):
        return _write_series(script, pipeline, name)
    packages = {kind.__module__.partition(".")[0] for kind in type(pipeline).__mro__}
    if "epftoolbox2" in packages:
        raise CodeError(
            "An epftoolbox2 pipeline is made of that package's components. Save it as YAML, and "
            "give `to_code` what `workbench.timeseries.DataPipeline.load` makes of the file."
        )
    # Only here, since the other forms need not load that of records.
    from workbench.export.code.records import write_record_pipeline

    return write_record_pipeline(script, pipeline, name)


def _write_series(script: Script, pipeline: DataPipeline, name: str) -> None:
    kind, blank = type(pipeline), DataPipeline()
    try:
        if kind.__init__ is not DataPipeline.__init__:
            raise CodeError(
                "the arguments of its own `__init__` are unknown. "
                "Put its components in a plain DataPipeline."
            )
        function = script.refer(kind)
    except CodeError as error:
        script.assign(name, script.unwritten(kind.__name__, str(error)))
        return
    top, given = Parameter(script), {}
    for setting in ("name", "timezone", *STAGE_NAMES, "on_invalid"):
        value = getattr(pipeline, setting)
        if setting in STAGE_NAMES and value:
            given[setting] = script.spread(top.written(list(value)))
        elif setting not in STAGE_NAMES and value != getattr(blank, setting):
            given |= top.arguments(blank, {setting: value})
    script.assign(name, script.spread(Call(function, **given)))
