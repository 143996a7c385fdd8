"""Cutting what is read to the reader's own period, where two zones' partitions do not meet."""

from datetime import UTC, datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd

from workbench.assets.data.tables import as_frame, flat, is_table, like, plain, row_count, take
from workbench.assets.errors import PartitionError
from workbench.assets.execution.readings import Reading
from workbench.assets.partitions import PartitionWindow, TimePartitionConfig
from workbench.engine.time.clock import localise

_LONGEST_DATE = len("2026-01-31")


def cut(reading: Reading, own: PartitionWindow | None, data: Any) -> tuple[Any, list[int] | None]:
    """The rows in the reader's period, and their positions unless that is all of them."""
    if not ((span := reading.mapping.span_to_cut(own)) and row_count(data)):
        return data, None
    upstream, (start, end) = reading.upstream, span
    config = reading.mapping.upstream
    assert isinstance(config, TimePartitionConfig)
    column = (upstream._wrapped and upstream._wrapped.time_column) or config.column
    frame = as_frame(data) if is_table(data) else None
    cells = None if frame is None else flat(frame).get(column)
    placed = [] if cells is None else _instants(cells, config.timezone)
    inside = [(times >= start) & (times < end) for times in placed]
    if not placed:
        cause = f"its column {column!r} does not hold a time of day for each row"
    elif column != config.column and len(placed) > 1:
        cause = f"the times in its column {column!r} have no zone"
    elif not np.array_equal(inside[0], inside[-1]):
        cause = f"a time in its column {column!r} has no zone, and came twice when clocks changed"
    elif column == config.column and all(_starts_one(t, config) for t in placed[0]):
        cause = f"its column {column!r} holds only the start of each {config.granularity}"
    else:
        rows = np.flatnonzero(inside[0]).tolist()
        return like(data, take(plain(data), rows)), rows
    raise PartitionError(
        f"{own} needs only a part of some partitions of {upstream.qualified_key!r}, which is "
        f"partitioned {config.describe()}, but {cause}. Give both assets one `timezone`, or "
        "partition the upstream by a column of each row's own time, with its zone."
    )


def _starts_one(time: pd.Timestamp, config: TimePartitionConfig) -> bool:
    """Such a time may only name its partition, as that of a day's sum does."""
    return bool(time == config.instants(config.partition_of(time))[0])


def _instants(cells: pd.Series, zone: str) -> list[pd.DatetimeIndex]:
    """Nothing for dates. Times without a zone give two: as the earlier and as the later."""
    if cells.isna().any():
        return []
    if isinstance(cells.dtype, np.dtype | pd.DatetimeTZDtype) and cells.dtype.kind == "M":
        if (times := pd.DatetimeIndex(cells)).tz:
            return [times]
        return [localise(times, zone, latest=latest) for latest in (False, True)]
    moments, local = [_moment(cell) for cell in cells.tolist()], ZoneInfo(zone)
    if None in moments:
        return []
    folds = (0,) if all(moment.tzinfo for moment in moments) else (0, 1)
    return [
        pd.to_datetime(
            [
                (m if m.tzinfo else m.replace(tzinfo=local, fold=fold)).astimezone(UTC)
                for m in moments
            ]
        )
        for fold in folds
    ]


def _moment(cell: Any) -> Any:
    if isinstance(cell, str) and len(cell.strip()) > _LONGEST_DATE:
        return datetime.fromisoformat(cell.strip())
    if isinstance(cell, pd.Timestamp):
        return cell.to_pydatetime(warn=False)
    return cell if isinstance(cell, datetime) else None
