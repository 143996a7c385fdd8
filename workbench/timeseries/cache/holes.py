"""Where one column has no values, although the rows are there."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from workbench.engine.time.spacing import steps_between
from workbench.engine.time.time_step import TimeStep
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.spans import uncovered, within
from workbench.timeseries.cache.stitching import period_labels, period_zones
from workbench.timeseries.scope import RunScope, Span
from workbench.timeseries.sources.base import DataSource

_INSTANT = pd.Timedelta(1, "us")
_HALF_A_DAY = pd.Timedelta(hours=12)


def column_holes(
    source: DataSource, frame: pd.DataFrame, pieces: Sequence[Piece], scope: RunScope
) -> list[Span]:
    """The holes in a frame made of `pieces`. Each column is judged by its own step."""
    if frame.empty:
        return []
    ours = isinstance(source, DataSource)
    absent = [name for name in source._expected_columns() if name not in frame] if ours else []
    full = frozenset.intersection(*(piece.full_columns for piece in pieces))
    frame = frame.loc[:, ~frame.columns.isin(full)]
    if frame.empty and not absent:
        return []
    if not (frame.index.is_monotonic_increasing and frame.index.is_unique):
        # Where a timestamp has several rows, a value in any of them counts.
        frame = frame.groupby(level=0).first()
    filled = source._accounted_for(frame) if ours else frame.notna()
    filled = filled.assign(**dict.fromkeys(absent, False))
    periods, span = period_zones(source, scope), (scope.start, scope.end)
    rows, holes = pd.DatetimeIndex(frame.index), set()
    for name, column in filled.items():
        if (present := column.to_numpy()).all():
            continue
        if isinstance(name, str) and name in periods:
            found = _empty_periods(rows[present], rows, *periods[name], span)
        else:
            found = _empty_steps(rows[present], rows, span)
        holes.update(within(found, span))
    return sorted(holes)


def _empty_steps(stamps: pd.DatetimeIndex, rows: pd.DatetimeIndex, span: Span) -> Iterable[Span]:
    if stamps.empty:
        return [span]
    if len(stamps) > 2:
        return uncovered(stamps, steps_between(stamps), span)
    # Too few to show a step of their own.
    return uncovered(stamps, steps_between(rows)[rows.get_indexer(stamps)], span)


def _empty_periods(
    stamps: pd.DatetimeIndex, rows: pd.DatetimeIndex, period: str, zone: str, span: Span
) -> Iterable[Span]:
    """The days, years or other declared periods that begin in the range and have no value."""
    if TimeStep.parse(period).length > _HALF_A_DAY.value:
        # Two instants a day meet every period, and are far fewer than the rows.
        rows = pd.date_range(*span, freq=_HALF_A_DAY, inclusive="left")
        rows = rows.insert(len(rows), span[1] - _INSTANT)
    known = period_labels(stamps.insert(0, span[0] - _INSTANT), period, zone)
    empty = ~period_labels(rows, period, zone).isin(known)
    edges = np.flatnonzero(np.diff(empty, prepend=False, append=False))
    yield from zip(rows[edges[::2]], rows[edges[1::2] - 1] + _INSTANT, strict=True)
