"""Duplicate and unsorted timestamps."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.wording import count
from workbench.timeseries.validators.base import when
from workbench.timeseries.validators.outages import Timeline

_DUPLICATES_LISTED = 10


def check_order(timeline: Timeline, result: ValidationResult) -> None:
    index = timeline.clock.index
    result.info["duplicate_count"] = extra = len(index) - len(timeline.stamps)
    if extra:
        result.info["duplicates"] = listed = list(
            index[index.duplicated()].unique()[:_DUPLICATES_LISTED]
        )
        result.add_error(
            f"{count(extra, 'duplicate timestamp')}, the first at {when(listed[0])}",
            **_row_at(listed[0], timeline),
        )
        index = index.unique()
    backwards = np.flatnonzero(np.diff(index.asi8) < 0)
    result.info["unsorted_count"] = len(backwards)
    if backwards.size:
        first = index[backwards[0] + 1]
        result.add_error(
            f"{count(len(backwards), 'row')} out of time order, the first at {when(first)}",
            **_row_at(first, timeline),
        )


def _row_at(label: pd.Timestamp, timeline: Timeline) -> dict[str, Any]:
    end = label + pd.Timedelta(timeline.step.length) if timeline.step else None
    return {"start": label, "end": end}
