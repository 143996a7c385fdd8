"""Making, from several answers, the frame that one request for the whole range would give."""

from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import pandas as pd

from workbench.engine.params.parameters import is_builtin
from workbench.engine.time.clock import to_wall
from workbench.engine.time.time_step import TimeStep
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.spans import merged, within, without
from workbench.timeseries.scope import RunScope, Span, cut
from workbench.timeseries.sources.base import DataSource

Claim = tuple[Span, Piece]


def claim(pieces: Sequence[Piece], bounds: Span | None = None) -> list[Claim]:
    """Which piece serves each stretch, in time order. The first one listed wins."""
    claims: list[Claim] = []
    taken: list[Span] = []
    for piece in pieces:
        offered = within(piece.covers, bounds) if bounds else piece.covers
        claims += [(span, piece) for span in without(offered, taken)]
        taken = merged([*taken, *offered])
    return sorted(claims, key=lambda claimed: claimed[0])


def rows_in(span: Span, piece: Piece) -> pd.DataFrame:
    frame = piece.frame
    if span == piece.asked:
        return frame
    if not frame.index.is_monotonic_increasing:
        return cut(frame, span, None)
    return frame.iloc[slice(*map(frame.index.searchsorted, span))]


def stitch(claims: Sequence[Claim], source: DataSource, scope: RunScope) -> pd.DataFrame | None:
    """`None` where the pieces leave the columns, their order or their types in doubt."""
    if claims and _first_says_it_all(claims):
        return claims[0][1].frame
    cuts = [(rows_in(span, piece), piece) for span, piece in claims]
    parts = [part for part, _ in cuts if not part.empty]
    wholes = [piece.frame for part, piece in cuts if not part.empty]
    if not parts:
        return pd.DataFrame()
    if not all(whole.index.is_monotonic_increasing and whole.columns.is_unique for whole in wholes):
        return None
    order = _column_order(wholes)
    if order is None:
        return None
    frame, fixed_types = pd.concat(parts, sort=False)[order], is_builtin(source)
    for name, column in frame.items():
        seen = (whole[name] for whole in wholes if name in whole)
        kind = _kind(column, fixed_types)
        if not any(
            other.dtype == column.dtype and _kind(other, fixed_types) == kind for other in seen
        ):
            return None
    seams = [piece.asked[0] for _, piece in claims[1:]]
    frame = _without_carried_values(frame, seams, period_zones(source, scope))
    freqs = {pd.DatetimeIndex(whole.index).freq for whole in wholes if len(whole) > 2}
    with suppress(ValueError):  # Rows are missing, so that no frequency fits.
        frame.index = pd.DatetimeIndex(frame.index, freq=freqs.pop() if len(freqs) == 1 else None)
    return frame


def _first_says_it_all(claims: Sequence[Claim]) -> bool:
    """Whether it answers the very range, and any holes asked for since came back as they were."""
    first = claims[0][1]
    return merged(span for span, _ in claims) == [first.asked] and all(
        piece is first or rows_in(span, piece).equals(rows_in(span, first))
        for span, piece in claims
    )


def _column_order(frames: Sequence[pd.DataFrame]) -> list[Hashable] | None:
    """The order that agrees with every frame's, if there is exactly one."""
    graph: TopologicalSorter[Hashable] = TopologicalSorter()
    for names in {tuple(frame.columns) for frame in frames}:
        graph.add(names[0])
        for before, after in pairwise(names):
            graph.add(after, before)
    try:
        graph.prepare()
    except CycleError:
        return None
    order: list[Hashable] = []
    while ready := graph.get_ready():
        if len(ready) > 1:
            return None
        order += ready
        graph.done(*ready)
    return order


def _kind(column: pd.Series, fixed_types: bool) -> Hashable:
    """What a source may go by when it leaves a column out, or infers its type."""
    if pd.isna(column.array[:1]).all() and column.isna().all():
        return "empty"
    if fixed_types:
        return None
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.nunique() == len(column.dtype.categories)
    if column.dtype.kind == "f":
        # The first few values mostly settle it.
        return all((part % 1 == 0).all() for part in (column.array[:8], column.array))
    return pd.api.types.infer_dtype(column, skipna=False)


def _without_carried_values(
    frame: pd.DataFrame, seams: Sequence[pd.Timestamp], periods: Mapping[str, tuple[str, str]]
) -> pd.DataFrame:
    """A source may repeat a running day's or year's value at the start of each answer."""
    emptied: list[pd.Timestamp] = []
    for name in (name for name in periods if name in frame):
        stamps = pd.DatetimeIndex(frame[name].dropna().index)
        labels = period_labels(stamps, *periods[name])
        carried = stamps[labels.duplicated() & stamps.isin(seams)]
        if len(carried):
            frame[name] = frame[name].mask(frame.index.isin(carried))
            emptied += list(carried)
    return frame[~(frame.index.isin(emptied) & frame.isna().all(axis=1))] if emptied else frame


def day_zone(source: DataSource, scope: RunScope) -> str:
    return scope.timezone or getattr(source, "cache_timezone", None) or "UTC"


def period_zones(source: DataSource, scope: RunScope) -> dict[str, tuple[str, str]]:
    """Days follow the pipeline's zone, and months and years the publisher's."""
    own = getattr(source, "cache_timezone", None)
    return {
        name: (period, own if own and TimeStep.parse(period).months else day_zone(source, scope))
        for name, period in getattr(source, "column_periods", dict)().items()
    }


def period_labels(stamps: pd.DatetimeIndex, period: str, zone: str) -> pd.Index:
    """Equal for the stamps that lie in one local day, year or other period."""
    return pd.Index(TimeStep.parse(period).around(to_wall(stamps.as_unit("ns").asi8, zone))[0])
