"""Choosing the few points of a long series that draw the same picture."""

import numpy as np

from workbench.engine.tables.cells import Positions
from workbench.engine.time.clock import Ints
from workbench.plots.timed_frame import Window


def pixel_of(times: Ints, window: Window, width: int) -> Positions:
    return np.floor((times - window[0]) / (window[1] - window[0]) * width).astype(np.intp)


def around(times: Ints, window: Window) -> slice:
    """The rows in the window and one on each side, so that a line runs to the edges."""
    first, stop = np.searchsorted(times, window)
    return slice(max(first - 1, 0), stop + 1)


def extremes(times: Ints, values: np.ndarray, window: Window, width: int) -> Positions:
    """The lowest and highest value at each pixel, and the two ends. No value may be NaN."""
    if len(times) <= 2 * width:
        return np.arange(len(times))
    start, end = window
    edges = np.searchsorted(times, [end - (end - start) * n // width for n in range(width + 1)])
    firsts = np.union1d(0, edges[edges < len(times)])
    sizes = np.diff(firsts, append=len(times))
    kept = [np.array([0, len(times) - 1])]
    for extreme in (np.minimum, np.maximum):
        hits = np.flatnonzero(values == extreme.reduceat(values, firsts).repeat(sizes))
        kept.append(hits[np.searchsorted(hits, firsts)])
    return np.unique(np.concatenate(kept))


def one_per_pixel(starts: Ints, ends: Ints, window: Window, width: int) -> Positions:
    """Of sorted stretches that touch the window, the longest that starts at each pixel."""
    visible = np.flatnonzero((ends > window[0]) & (starts < window[1]))
    pixels = pixel_of(np.maximum(starts[visible], window[0]), window, width)
    ranked = np.lexsort((starts[visible] - ends[visible], pixels))
    return visible[ranked[np.diff(pixels[ranked], prepend=-1) > 0]]
