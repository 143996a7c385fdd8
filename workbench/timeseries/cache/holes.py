"""Where one column has no values, although the rows are there."""

from collections.abc import Iterable, Sequence

import numpy as np
import pandas as pd

from workbench.engine.time.gaps import true_runs
from workbench.engine.time.spacing import steps_between
from workbench.engine.time.time_step import TimeStep
from workbench.timeseries.cache import settling
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.spans import Edges, edges_of, uncovered
from workbench.timeseries.cache.stitching import Claim, period_labels, period_zones
from workbench.timeseries.scope import RunScope, Span
from workbench.timeseries.sources.base import DataSource

_INSTANT = pd.Timedelta(1, "us")
_HALF_A_DAY = pd.Timedelta(hours=12)
_LONG_HOLE = pd.Timedelta(days=31)
"""A column that is empty for longer was hardly published then, and is asked for this seldom."""
_RETRIES = 3
"""After these, an old hole is asked for once a day: many are never filled."""


def column_holes(
    source: DataSource, frame: pd.DataFrame, pieces: Sequence[Piece], scope: RunScope
) -> Edges:
    """The holes in a frame made of `pieces`. Each column is judged by its own step."""
    holes = [edges_of([])]
    if frame.empty:
        return holes[0]
    ours = isinstance(source, DataSource)
    absent = [name for name in source._expected_columns() if name not in frame] if ours else []
    full = frozenset.intersection(*(piece.full_columns for piece in pieces))
    frame = frame.loc[:, ~frame.columns.isin(full)]
    if frame.empty and not absent:
        return holes[0]
    if not (frame.index.is_monotonic_increasing and frame.index.is_unique):
        # Where a timestamp has several rows, a value in any of them counts.
        frame = frame.groupby(level=0).first()
    filled = source._accounted_for(frame) if ours else frame.notna()
    filled = filled.assign(**dict.fromkeys(absent, False))
    periods, span = period_zones(source, scope), scope.span
    rows = pd.DatetimeIndex(frame.index)
    for name, column in filled.items():
        if (present := column.to_numpy()).all():
            continue
        if isinstance(name, str) and name in periods:
            holes.append(edges_of(_empty_periods(rows[present], rows, *periods[name], span)))
        else:
            holes.append(_empty_steps(rows[present], rows, span))
    inside: Edges = np.vstack(holes).clip(*edges_of([span])[0])
    return inside[inside[:, 0] < inside[:, 1]]


def holes_due(holes: Edges, served: Sequence[Claim]) -> Edges:
    """The parts to ask for again: the young first, then those asked for longest ago."""
    now, spans = settling.now(), edges_of(span for span, _ in served)
    # A row for each pair of a hole and a claim that overlap.
    firsts = spans[:, 1].searchsorted(holes[:, 0], "right")
    counts = spans[:, 0].searchsorted(holes[:, 1]) - firsts
    at = np.arange(counts.sum()) + np.repeat(firsts + counts - counts.cumsum(), counts)
    (start, end), young = holes.repeat(counts, axis=0).T, (now - settling.STILL_ARRIVING).asm8
    age = pd.to_timedelta([now - piece.fetched_at for _, piece in served]).to_numpy()[at]
    pause = np.array([piece.retries >= _RETRIES for _, piece in served], "m8[D]")[at]
    waits = age < np.where(end - start > _LONG_HOLE, _LONG_HOLE.asm8, pause)
    start, end = np.maximum(start, spans[at, 0]), np.minimum(end, spans[at, 1])
    start = np.where(waits, np.maximum(start, young), start)
    due: Edges = np.column_stack([start, end])[np.lexsort((end, start, -age, end <= young))]
    return due[due[:, 0] < due[:, 1]]


def _empty_steps(stamps: pd.DatetimeIndex, rows: pd.DatetimeIndex, span: Span) -> Edges:
    if stamps.empty:
        return edges_of([span])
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
    starts, stops = true_runs(~period_labels(rows, period, zone).isin(known))
    return zip(rows[starts], rows[stops - 1] + _INSTANT, strict=True)
