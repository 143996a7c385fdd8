"""A time-series pipeline as code."""

from workbench.export.code.parameters import Parameter
from workbench.export.code.script import Call, CodeError, Script, Spread
from workbench.timeseries.pipeline import STAGE_NAMES, DataPipeline


def write_pipeline(script: Script, pipeline: DataPipeline, name: str = "pipeline") -> None:
    """Add the code that binds `name`."""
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
            steps = top.written(list(value))
            given[setting] = Spread(steps) if len(steps) > 1 else steps
        elif setting not in STAGE_NAMES and value != getattr(blank, setting):
            given |= top.arguments(blank, {setting: value})
    call = Call(function, **given)
    script.assign(name, Spread(call) if len(given) > 1 else call)
