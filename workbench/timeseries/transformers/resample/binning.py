"""A resampling's plan: its output rows, and how each column's values lie over them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from workbench.engine import context
from workbench.engine.tables.cells import Mask
from workbench.engine.time.clock import DAY, MINUTE, SHORTEST_DAY, Clock, Ints, to_wall
from workbench.engine.time.durations import format_step
from workbench.engine.time.spacing import middle_spacing, step_within
from workbench.engine.time.time_step import Bins, TimeStep
from workbench.timeseries.scope import current_scope
from workbench.timeseries.size_limit import require_room
from workbench.timeseries.transformers.resample.periods import expiries
from workbench.timeseries.transformers.resample.pieces import Pieces, cut_pieces

_NAME = "ResampleTransformer"
_JITTER_RATIO = 150
"""Stamps are jittery if their only common step is seconds, and this far below their spacing."""


@dataclass(frozen=True)
class Pattern:
    """Columns that have their values in the same rows, and the same declared period."""

    positions: list[int]
    rows: Ints
    starts: Ints
    ends: Ints
    """When the value in each of `rows` runs out."""


class Binning:
    """Worked out from the stamps and from where values are missing, never from the values.

    `nan_spreads` has the positions of the columns whose aggregate is NaN if any of its values is.
    """

    def __init__(
        self,
        clock: Clock,
        freq: str,
        columns: Sequence[pd.Series],
        nan_spreads: Collection[int] = (),
    ) -> None:
        self._clock, self._step = clock, TimeStep.parse(freq)
        self.patterns = self._find_patterns(columns, nan_spreads)
        self.bins = self._lay_bins(len(columns))
        labels, edges = self.bins.labels, self.bins.edges
        self._same_rows = np.array_equal(labels, clock.instants) and labels[0] == edges[0]

    @cached_property
    def index(self) -> pd.DatetimeIndex:
        index = self._clock.index if self._same_rows else self._clock.index_at(self.bins.labels)
        return _with_freq(index, self._step)

    def pieces(self, pattern: Pattern, *, fill: bool) -> Pieces:
        return cut_pieces(pattern.rows, pattern.starts, pattern.ends, self.bins.edges, fill=fill)

    def counts(self, chosen: Mask) -> Ints:
        """How many of these rows lie in each bin."""
        return np.diff(np.append(0, chosen.cumsum())[self._first_rows])

    @cached_property
    def _first_rows(self) -> Ints:
        return self._clock.instants.searchsorted(self.bins.edges)

    def changes_nothing(self, pattern: Pattern) -> bool:
        """Whether every value keeps its row, and lasts for just that row's bin."""
        return self._same_rows and np.array_equal(pattern.ends, self.bins.edges[pattern.rows + 1])

    def _find_patterns(
        self, columns: Sequence[pd.Series], nan_spreads: Collection[int]
    ) -> list[Pattern]:
        scope = current_scope()
        declared = scope.periods if scope else {}
        spacing = self._frame_spacing()
        patterns: dict[tuple[bytes, str | None], Pattern] = {}
        for position, column in enumerate(columns):
            context.check_cancelled()
            present, period = pd.notna(column.array), declared.get(column.name)
            if position in nan_spreads and period is None and self._each_lasts_a_row(present):
                # The gaps will empty their bins by themselves, so such columns share one plan.
                present = np.ones_like(present)
            key = (np.packbits(present).tobytes(), period)
            if key not in patterns:
                rows = np.flatnonzero(present)
                try:
                    lasts = None if period is None else TimeStep.parse(period)
                except ValueError as error:
                    raise ValueError(
                        f"The source of {column.name!r} declares a bad period: {error}"
                    ) from None
                starts = self._clock.instants.take(rows)
                ends = expiries(self._clock, starts, spacing, lasts)
                patterns[key] = Pattern([], rows, starts, ends)
            patterns[key].positions.append(position)
        return list(patterns.values())

    def _each_lasts_a_row(self, present: Mask) -> bool:
        """True where the rows are even, the last has a value, and few values stand alone."""
        spacing = self._clock.even_spacing or SHORTEST_DAY
        if spacing >= SHORTEST_DAY or present.size == 2 or not present[-1]:
            return False
        beside = np.pad(present, 1)
        alone = (~beside[:-2] & ~beside[2:])[present]
        # It takes three in a row to fill the window from which a period is judged.
        return not (alone[0] or alone[-1] or (alone[:-2] & alone[1:-1] & alone[2:]).any())

    def _frame_spacing(self) -> int:
        instants, scope = self._clock.instants, current_scope()
        if scope and (finer := step_within(instants, (scope.end - scope.start).value)):
            return finer
        if self._clock.even_spacing:
            return self._clock.even_spacing
        if instants.size == 1:
            edges = self._step.bins(instants[0], instants[0], self._clock.zone).edges
            return int(edges[1] - edges[0])
        gaps = np.diff(instants)
        spacing, common = middle_spacing(instants) or 0, int(np.gcd.reduce(gaps))
        if common < MINUTE and spacing > _JITTER_RATIO * common:
            usual = round(spacing, -9) or spacing
            usual = round(usual / MINUTE) * MINUTE or usual
            odd = self._clock.index[np.argmax(gaps % usual != 0) + 1]
            raise ValueError(
                f"{_NAME}: the timestamps are too irregular. They lie about {format_step(usual)} "
                f"apart, but share no step longer than {format_step(common)}; see {odd}. "
                f"Round them first, as in df.set_axis(df.index.round('{format_step(usual)}'))."
            )
        return spacing

    def _lay_bins(self, width: int) -> Bins:
        first, last_row = self._clock.instants[[0, -1]].tolist()
        expiry = max((int(p.ends[-1]) for p in self.patterns if p.ends.size), default=last_row)
        end = self._run_end()
        last = max(last_row, min(expiry, end or expiry) - 1)

        step = DAY if self._step.rule else self._step.length
        if (count := (last - first) // step) > self._clock.instants.size:
            remedy = (
                f"The data runs from {self._clock.index[0]} to {self._clock.index[-1]}. "
                f"Use a coarser `freq` than {self._step.text!r}, or a shorter range."
            )
            require_room(count, width, step=_NAME, remedy=remedy)
        bins = self._step.bins(first, last, self._clock.zone)
        if end and bins.labels[-1] >= max(end, last_row + 1):  # A period's last day is its label.
            return Bins(bins.labels[:-1], bins.edges[:-1])
        return bins

    def _run_end(self) -> int | None:
        scope = current_scope()
        if scope is None or self._clock.zone is not None:
            return scope.end.value if scope else None
        return int(to_wall(np.array([scope.end.value]), scope.wall_clock)[0])


def _with_freq(index: pd.DatetimeIndex, step: TimeStep) -> pd.DatetimeIndex:
    """The index with pandas' `freq` set, unless a clock change makes its steps uneven."""
    try:
        return pd.DatetimeIndex(index, freq=step.rule or format_step(step.length), copy=False)
    except ValueError:
        return index
