"""A time-series pipeline as code."""

from workbench.export.code.script import Call, Script, Spread
from workbench.timeseries.pipeline import DataPipeline

_STAGES = ("sources", "source_validators", "transformers", "validators")


def write_pipeline(script: Script, pipeline: DataPipeline) -> None:
    """Add the code that binds `pipeline`."""
    blank = DataPipeline()
    given = {
        name: Spread(value) if name in _STAGES else value
        for name in ("name", "timezone", *_STAGES, "on_invalid")
        if (value := getattr(pipeline, name)) != getattr(blank, name)
    }
    package = script.need("workbench.timeseries", alias="ts")
    script.assign("pipeline", Call(f"{package}.DataPipeline", **given))
