"""Whether a pipeline's output is older than its cadence allows."""

import os
from datetime import UTC, datetime

import pandas as pd

from workbench.records.define.registry import PipelineLike, resolve
from workbench.records.runs.job import output_path
from workbench.records.store.dataset import read_manifest

_PERIODS = {
    "hourly": "h",
    "daily": "D",
    "weekly": "W",
    "monthly": "M",
    "quarterly": "Q",
    "yearly": "Y",
    "annual": "Y",
}


def is_due(
    pipeline: PipelineLike,
    output: str | os.PathLike[str] | None = None,
    *,
    now: datetime | None = None,
) -> bool:
    """True unless this version has run in the current hour, day, week... of its cadence, in UTC."""
    found = resolve(pipeline)
    if (unit := _PERIODS.get((found.cadence or "").lower())) is None:
        raise ValueError(
            f"{found.DOMAIN_ID} has the cadence {found.cadence!r}, which does not say when it is "
            f"due. Use one of {', '.join(_PERIODS)}."
        )
    if not (path := output_path(found, output)).exists():
        return True
    last = read_manifest(path)
    versions = (found.SCHEMA.declared_version(), found.PIPELINE_VERSION)
    ran, today = (
        pd.Period(moment.astimezone(UTC).replace(tzinfo=None), unit)
        for moment in (last.ingested_at, now or datetime.now(UTC))
    )
    return bool(ran < today) or (last.schema_version, last.pipeline_version) != versions
