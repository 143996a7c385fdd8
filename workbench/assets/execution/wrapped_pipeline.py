"""A time-indexed frame as a table whose shape is the same in every partition."""

from typing import Any

import numpy as np
import pandas as pd

from workbench.assets.errors import AssetError
from workbench.assets.partitions import TimePartitionConfig
from workbench.engine.wall_bounds import wall_bound

_LARGEST_EXACT_FLOAT = 2**53


def as_table(
    frame: pd.DataFrame,
    wall_clock: str | None,
    window: Any,
    partitioning: TimePartitionConfig,
    time_column: str,
) -> pd.DataFrame:
    """The partition column, the time, and then the frame's own columns."""
    _require_columns(frame, partitioning.column, time_column)
    partitions = list(window)
    ends = [pd.Timestamp(partitioning.instants(partition)[1]) for partition in partitions]
    if frame.index.tz is None:
        ends = [wall_bound(end, wall_clock) for end in ends]
    if frame.index.nanosecond.any():
        raise AssetError("The timestamps are finer than microseconds. Round or resample them.")
    times = frame.index.as_unit("us")
    owners = pd.DatetimeIndex(ends).as_unit("us").asi8.searchsorted(times.asi8, "right")
    inside = owners < len(partitions)
    cells = pd.Series([partitioning.column_value(partition) for partition in partitions])
    if cells.dtype == object:
        cells = cells.astype("date32[pyarrow]")  # Unlike objects, it keeps its type with no rows.
    leading = {partitioning.column: cells.array[owners[inside]], time_column: times[inside]}
    values = frame[inside].reset_index(drop=True)
    steady = {name: kind for name, column in values.items() if (kind := _steady_type(column))}
    return pd.concat([pd.DataFrame(leading), values.astype(steady)], axis=1)


def _steady_type(column: pd.Series) -> str | None:
    """The type that a column needs on a day with a gap, where it has another on a full day."""
    if not isinstance(column.dtype, np.dtype):
        return None
    if column.dtype.kind in "iu":
        if ((column > _LARGEST_EXACT_FLOAT) | (column < -_LARGEST_EXACT_FLOAT)).any():
            raise AssetError(
                f"{column.name!r} holds integers too large for float64, which a gap would make of "
                "them. Give the column the type Int64 or str in its source."
            )
        return "float64"
    if column.dtype.kind not in "bO":
        return None
    held = pd.api.types.infer_dtype(column.dropna()) if column.notna().any() else "boolean"
    return {"boolean": "boolean", "string": "str"}.get(held)


def _require_columns(frame: pd.DataFrame, partition_column: str, time_column: str) -> None:
    if not len(frame.columns):
        raise AssetError(
            "No source has rows in or near this partition, so its columns are unknown. "
            "Check the sources, or choose another range."
        )
    if time_column in (*frame.columns, partition_column):
        raise AssetError(f"The name {time_column!r} is taken. Choose another `time_column`.")
    if partition_column in frame.columns:
        raise AssetError(
            f"The pipeline has a column {partition_column!r} of its own. "
            "Give `partitioning` another `column`."
        )
