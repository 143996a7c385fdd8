"""Arithmetic on half-open stretches of time."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd

from workbench.timeseries.scope import Span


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
    return [left for span in spans for left in gaps(removed, span)]


def at_most(count: int, spans: Sequence[Span]) -> list[Span]:
    """The nearest neighbours made one, until no more than `count` are left."""
    distances = sorted(after[0] - before[1] for before, after in pairwise(spans))
    return merged(spans, distances[-count]) if len(spans) > count else list(spans)


def uncovered(stamps: pd.DatetimeIndex, steps: pd.TimedeltaIndex, span: Span) -> Iterator[Span]:
    """Where values that each last their step leave a hole. The last may be empty."""
    if stamps[0] - steps[0] >= span[0]:
        yield span[0], stamps[0]
    before = np.flatnonzero(np.diff(stamps.tz_convert(None).to_numpy()) > steps.to_numpy()[:-1])
    yield from zip(stamps[before] + steps[before], stamps[before + 1], strict=True)
    yield stamps[-1] + steps[-1], span[1]
