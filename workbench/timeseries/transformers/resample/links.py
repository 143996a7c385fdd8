"""The cells behind each bin of a resampled column."""

from collections.abc import Iterator
from functools import cached_property, partial

import numpy as np
import pandas as pd

from workbench.engine.links import Deferred, Link, Rows
from workbench.engine.links.rows import all_but
from workbench.engine.time.clock import Clock, Ints
from workbench.engine.time.gaps import time_inside
from workbench.engine.time.spacing import WINDOW
from workbench.engine.time.time_step import TimeStep
from workbench.engine.wording import count, lasting
from workbench.timeseries.transformers.link_tools import Frames, say_periods, words
from workbench.timeseries.transformers.resample.binning import Binning
from workbench.timeseries.transformers.resample.pieces import Aggregate, Pieces


class BinLinks:
    """A column's own bins are the frame's, less any after its last value runs out."""

    def __init__(self, frames: Frames, freq: str) -> None:
        self._frames, self._freq = frames, freq
        index, self._height = frames.before.index, len(frames.after)
        self._order = None if index.is_monotonic_increasing else index.argsort()
        self._clock = clock = Clock(index if self._order is None else index[self._order])
        last = max(clock.instants[-1], frames.after.index[-1].value)
        bins = TimeStep.parse(freq).bins(clock.instants[0], last, clock.zone)
        self._edges = bins.edges[: self._height + 1]
        self._same_rows = self._order is None and np.array_equal(self._edges[:-1], clock.instants)

    @cached_property
    def _bounds(self) -> Ints:
        if self._same_rows:
            return np.arange(self._height + 1)
        return self._clock.instants.searchsorted(self._edges)

    @property
    def rows(self) -> Rows:
        """The input rows whose times lie in each bin."""
        if self._same_rows:
            return Rows.same(self._height)
        return Rows.windows(self._bounds[:-1], self._bounds[1:], self._order)

    def of(
        self, position: int, column: pd.Series, how: Aggregate, *, fill: bool
    ) -> Iterator[Link | Deferred]:
        column = column if self._order is None else column.iloc[self._order]
        binning = Binning(self._clock, self._freq, [column])
        pattern = binning.patterns[0]
        link = partial(self._frames.link, {position: (position,)})
        if binning.changes_nothing(pattern):
            full = pattern.rows
            yield link(full, Rows.take(self._unsorted(full)))
        else:
            pieces = binning.pieces(pattern, fill=fill)
            full = pieces.bins
            yield from self._of_full_bins(position, pieces, how)
        empty = all_but(full, self._height)
        yield Deferred([position], partial(self._of_empty_bins, position, empty, binning), at=empty)
        yield Deferred(
            [position], partial(self._neighbours, position, pattern.rows), role="condition"
        )

    def _of_full_bins(self, position: int, pieces: Pieces, how: Aggregate) -> Iterator[Link]:
        link = partial(self._frames.link, {position: (position,)})
        firsts, sizes, lengths = pieces.firsts, pieces.counts, pieces.lengths
        starts = firsts + (sizes - 1) * (how == "last")
        stops = starts + (1 if how in ("first", "last") else sizes)
        rows = self._unsorted(pieces.rows)

        def bins(chosen: np.ndarray) -> tuple[Ints, Rows]:
            return pieces.bins[chosen], Rows.windows(starts[chosen], stops[chosen], rows)

        whole = np.minimum.reduceat(pieces.shares, firsts) == 1
        even = whole & (
            np.minimum.reduceat(lengths, firsts) == np.maximum.reduceat(lengths, firsts)
        )
        at = (sizes == 1) & whole
        yield link(pieces.bins[at], Rows.take(rows[firsts[at]]))
        at = (sizes == 1) & ~whole
        covers = " the {value} at {row}, whose period covers this one"
        if how == "sum":
            share = words("{:.4g}".format, pieces.shares[firsts[at]])
            yield link(*bins(at), "{share} of" + covers, share=share)
        else:
            yield link(*bins(at), "repeats" + covers)
        at = (sizes > 1) & even
        periods = words(say_periods, sizes[at], lengths[firsts[at]])
        yield link(*bins(at), how + " of {periods}", periods=periods)
        at = (sizes > 1) & ~even
        by_time = ", weighted by their time in this period" * (how in ("mean", "median"))
        split = ", each for its share in this period" * (how == "sum")
        values = words(partial(count, noun="value"), sizes[at])
        yield link(*bins(at), how + " of {number}" + by_time + split, number=values)

    def _of_empty_bins(self, position: int, empty: Ints, binning: Binning) -> Iterator[Link]:
        link = partial(self._frames.link, {position: (position,)})
        at, past = np.split(empty, [empty.searchsorted(binning.bins.labels.size)])
        name = str(self._frames.before.columns[position])
        yield link(past, None, "empty: no value of {name} lasts this long", name=name)
        if not at.size:
            return
        present, ends = binning.patterns[0].rows, binning.patterns[0].ends
        instants, start, end = self._clock.instants, self._edges[at], self._edges[at + 1]
        starts = instants[present]
        covered = time_inside((starts, ends), self._edges)[at]
        full = covered == end - start
        unrepeated = self._clock.index_at(starts[starts.searchsorted(start[full], "right") - 1])
        said = "empty: with fill='none', the value at {time} is not repeated"
        yield link(at[full], None, said, time=unrepeated)

        # An empty row within a coarser value's period is no loss.
        holes = all_but(present, instants.size)
        runs_out = np.append(instants[0], ends)[present.searchsorted(holes)]
        holes = holes[instants[holes] >= runs_out]
        # A row before the bin stands for it where none starts it.
        first = holes.searchsorted(instants.searchsorted(start, "right") - 1)
        last = holes.searchsorted(self._bounds[at + 1])
        some = ~full
        yield link(
            at[some],
            Rows.windows(first[some], last[some], self._unsorted(holes)),
            "empty: {cover} the {length} from {time}",
            cover=words(_say_cover, covered[some]),
            length=words(lasting, (end - start)[some]),
            time=self._clock.index_at(start[some]),
        )

    def _neighbours(self, position: int, present: Ints) -> Iterator[Link]:
        """A bin's rows, and those from which the periods of its values are judged."""
        counted = np.bincount(present + 1, minlength=len(self._clock.index) + 1)
        reached = counted.cumsum()[self._bounds]
        first = np.append(np.zeros(WINDOW + 1, np.intp), present)[reached[:-1]]
        beyond = np.full(WINDOW + 1, len(self._clock.index))
        end = np.append(present + 1, beyond)[reached[1:] + WINDOW]
        rows = Rows.windows(first, end, self._order)
        yield Link(0, {position: (position,)}, rows, "condition", harmless_ahead=True)

    def _unsorted(self, rows: Ints) -> Ints:
        return rows if self._order is None else self._order[rows]


def _say_cover(covered: int) -> str:
    return f"values cover only {lasting(covered)} of" if covered else "no value in"
