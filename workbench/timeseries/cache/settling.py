"""Which stretches of an answer are final, so that they need never be asked for again."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from datetime import timedelta

import pandas as pd

from workbench.engine.time.spacing import steps_between
from workbench.engine.time.time_step import TimeStep
from workbench.timeseries.cache.piece import Piece
from workbench.timeseries.cache.spans import gaps, spans_of, uncovered, within
from workbench.timeseries.scope import Span
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.time.zones import local_midnight

STILL_ARRIVING = pd.Timedelta(days=14)
"""A column that stops more recently than this is late; one that stopped earlier has ended."""
_REVISED_FOR = timedelta(days=2)


def now() -> pd.Timestamp:
    return pd.Timestamp.now("UTC")


def revised_from(moment: pd.Timestamp, zone: str) -> pd.Timestamp:
    """Where the days begin that publishers still correct at `moment`."""
    return local_midnight(moment.tz_convert(zone).date() - _REVISED_FOR, zone)


def settled(source: DataSource, piece: Piece, others: Sequence[Piece], zone: str) -> list[Span]:
    """`others` are the source's other answers, which show what this one should have had."""
    stamps = _stamps(piece.frame)
    if len(stamps) in (0, 2):  # Two rows cannot tell a step from a hole.
        return []
    start, end = piece.asked
    limits = [end, revised_from(now(), zone), *_late_columns(source, piece, others)]
    if piece.settled_until is not None:
        limits.append(piece.settled_until)
    if len(stamps) > 1:
        steps = steps_between(stamps)
    elif spaced := [known for other in others if len(known := _stamps(other.frame)) > 2]:
        steps = steps_between(spaced[0])[-1:]
    else:
        return within([piece.asked], (start, min(limits)))
    return gaps(spans_of(uncovered(stamps, steps, piece.asked)), (start, min(limits)))


def _stamps(frame: pd.DataFrame | pd.Series) -> pd.DatetimeIndex:
    return pd.DatetimeIndex(frame.index).unique().sort_values()


def _late_columns(
    source: DataSource, piece: Piece, others: Sequence[Piece]
) -> Iterator[pd.Timestamp]:
    """One step after the last value of each column that may be going to continue."""
    recent, end = now() - STILL_ARRIVING, piece.asked[1]
    if end <= recent:
        return
    periods: Mapping[str, str] = getattr(source, "column_periods", dict)()
    reached: dict[Hashable, pd.Timestamp] = {}
    # A column that is late enough is absent from this answer, and shows only in an earlier one.
    for frame in (known.frame for known in (piece, *others) if known.asked[1] > recent):
        for name, column in frame[frame.index < end].items():
            stamps = _stamps(column.dropna())
            if stamps.empty or stamps[-1] < recent:
                continue
            if isinstance(name, str) and name in periods:
                step = TimeStep.parse(periods[name])
                after = stamps[-1] + (step.rule or pd.Timedelta(step.length))
            else:
                spaced = stamps if len(stamps) > 1 else _stamps(frame)
                after = stamps[-1] + steps_between(spaced)[-1] if len(spaced) > 1 else end
            reached[name] = max(after, reached.get(name, after))
    yield from reached.values()
