"""The draft of a pipeline that exists already."""

from workbench.authoring.draft import Draft, DraftError


def draft_of(pipeline: object) -> Draft:
    """Raises `DraftError` if forms cannot hold all of it."""
    packages = {kind.__module__.rpartition(".")[0] for kind in type(pipeline).__mro__}
    if "workbench.timeseries" in packages:
        from workbench.authoring.timeseries import TimeSeriesDraft

        return TimeSeriesDraft.of(pipeline)  # type: ignore[arg-type]
    if "workbench.records" in packages:
        from workbench.authoring.records import resume_records

        return resume_records(pipeline)
    raise DraftError(
        "Forms edit a DataPipeline or a record pipeline, not a "
        f"{type(pipeline).__name__}. For an asset, pass the pipeline that it wraps."
    )
