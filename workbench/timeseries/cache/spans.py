"""Arithmetic on half-open stretches of time."""

from bisect import bisect
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import itemgetter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.timeseries.scope import Span

Edges = NDArray[np.datetime64]
"""Many spans, as a row of start and end for each, in UTC."""


def merged(spans: Iterable[Span], bridging: pd.Timedelta = pd.Timedelta(0)) -> list[Span]:  # noqa: B008
    """In order, with those that are at most `bridging` apart made one."""
    result: list[Span] = []
    for start, end in sorted(span for span in spans if span[0] < span[1]):
        if result and start - result[-1][1] <= bridging:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return result


def within(spans: Iterable[Span], bounds: Span) -> list[Span]:
    return merged((max(start, bounds[0]), min(end, bounds[1])) for start, end in spans)


def gaps(spans: Iterable[Span], bounds: Span) -> list[Span]:
    """The parts of `bounds` that no span covers."""
    edges = [bounds[0], *(edge for span in within(spans, bounds) for edge in span), bounds[1]]
    return merged(zip(edges[::2], edges[1::2], strict=True))


def without(spans: Iterable[Span], removed: Sequence[Span]) -> list[Span]:
    removed, left = merged(removed), list[Span]()
    for span in spans:
        first = bisect(removed, span[0], key=itemgetter(1))
        left += gaps(removed[first : bisect(removed, span[1], key=itemgetter(0))], span)
    return left


def at_most(count: int, spans: Sequence[Span]) -> list[Span]:
    """The nearest neighbours made one, until no more than `count` are left."""
    distances = sorted(after[0] - before[1] for before, after in pairwise(spans))
    return merged(spans, distances[-count]) if len(spans) > count else list(spans)


def uncovered(stamps: pd.DatetimeIndex, steps: pd.TimedeltaIndex, span: Span) -> Edges:
    """Where values that each last their step leave a hole. The last may be empty."""
    times, lengths = stamps.tz_convert(None).to_numpy(), steps.to_numpy()
    (start, end), before = edges_of([span])[0], np.flatnonzero(np.diff(times) > lengths[:-1])
    leading = [[start, times[0]]] if times[0] - lengths[0] >= start else []
    inner = np.column_stack([times[before] + lengths[before], times[before + 1]])
    return np.vstack([*leading, inner, [times[-1] + lengths[-1], end]])


def edges_of(spans: Iterable[Span]) -> Edges:
    return np.array([edge.asm8 for span in spans for edge in span], "M8[ns]").reshape(-1, 2)


def spans_of(edges: Edges) -> list[Span]:
    starts, ends = (pd.DatetimeIndex(column, tz="UTC") for column in edges.T)
    return list(zip(starts, ends, strict=True))
