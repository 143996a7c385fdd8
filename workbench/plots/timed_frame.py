"""A step's rows on one axis of instants, which runs forward through both clock changes."""

from collections.abc import Hashable
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Mask, address, plain_columns
from workbench.engine.tables.column_names import distinct_names
from workbench.engine.time.clock import (
    DAY,
    HOUR,
    SHORTEST_MONTH,
    Ints,
    first_instants,
    midnights,
    to_index,
    to_wall,
)
from workbench.engine.time.gaps import find_gaps, true_runs
from workbench.engine.time.spacing import middle_spacing, resolution, spacing
from workbench.engine.trace.step_graph import pipeline_around
from workbench.engine.trace.step_record import StepRecord
from workbench.engine.trace.tree import Trace
from workbench.plots.figures import NothingToPlotError
from workbench.timeseries.time.dates import DateLike, resolve_bound

_LATEST = pd.Timestamp.max.value - 48 * HOUR
"""In any zone, nanoseconds can still count this."""
Window = tuple[int, int]
"""Nanoseconds since 1970 in UTC, with the end excluded."""
Gaps = tuple[Ints, Ints]
"""Their starts and their ends, as instants."""


class Coverage(NamedTuple):
    gaps: Gaps
    coarser_step: pd.Timedelta | None
    """The column's own spacing, where that is well above the index's."""


class TimedFrame:
    def __init__(self, trace: Trace, step: StepRecord, earlier: "TimedFrame | None" = None) -> None:
        """Steps share the columns that they leave alone, so what an `earlier` one found is kept."""
        self.trace, frame = trace, step.frame
        if frame is None:
            raise NothingToPlotError(f"{step.name} has no frame to plot.")
        if frame.empty:
            raise NothingToPlotError(f"The frame of {step.name} is empty.")
        if not isinstance(frame.index, pd.DatetimeIndex) or frame.index.isna().all():
            raise NothingToPlotError(f"The frame of {step.name} is not indexed by time.")
        self.step, self.frame, self.span = step, frame, pipeline_around(trace, step).overview.span
        self.zone: str = step.timezone or str(frame.index.tz or "UTC")
        """The market's, in which every label is written."""
        self.naive = frame.index.tz is None
        stamps = frame.index.as_unit("ns")
        self.order: Any = slice(None)
        if stamps.hasnans or not stamps.is_monotonic_increasing:
            self.order = np.argsort(stamps.asi8, kind="stable")[stamps.isna().sum() :]
        self.clock: Ints = stamps.asi8[self.order]
        """On the index's own clock: a naive index has 24 hours in every day."""
        self.instants = self.to_instants(self.clock)
        usual = spacing(frame.index[self.order])
        self.row_length = usual.value if usual else middle_spacing(np.unique(self.clock)) or HOUR
        self._by_pattern: dict[bytes, Coverage] = {}
        self._by_address: dict[Hashable, Coverage] = {}
        if earlier and (known := earlier._by_address) and self._has_axis_of(earlier):
            self._by_address = {key: known[key] for key in self._addresses if key in known}

    def _has_axis_of(self, other: "TimedFrame") -> bool:
        settings = [(each.zone, each.span, each.naive) for each in (self, other)]
        return settings[0] == settings[1] and bool(self.frame.index.equals(other.frame.index))

    @cached_property
    def _values(self) -> list[Any]:
        return plain_columns(self.frame)

    @cached_property
    def _addresses(self) -> list[Hashable]:
        """A column that numpy does not hold gets one that no other frame has."""
        return [address(values) or object() for values in self._values]

    @cached_property
    def names(self) -> list[str]:
        return distinct_names(self.frame.columns)

    def to_instants(self, clock: Ints) -> Ints:
        return first_instants(clock, self.zone) if self.naive else clock

    def instants_of(self, labels: Any) -> Ints:
        """For labels like the index's, such as a check's marks."""
        index = pd.DatetimeIndex(labels).as_unit("ns")
        return self.to_instants(index.asi8) if index.tz is None else index.asi8

    @cached_property
    def _clock_extent(self) -> Window:
        """The rows and the run's range together, so that data missing at either end shows."""
        first, last = int(self.clock[0]), min(int(self.clock[-1]) + self.row_length, _LATEST)
        if self.span is None:
            return first, last
        bounds = [time.tz_convert(self.zone) for time in self.span]
        start, end = (time.tz_localize(None) if self.naive else time for time in bounds)
        return min(first, start.value), max(last, end.value)

    @cached_property
    def extent(self) -> Window:
        start, end = self.to_instants(np.array(self._clock_extent)).tolist()
        return start, max(end, start + self.row_length)

    def window(self, start: DateLike | None = None, end: DateLike | None = None) -> Window:
        """Dates are read as `run` reads them."""
        first = self.extent[0] if start is None else resolve_bound(start, "start", self.zone).value
        last = self.extent[1] if end is None else resolve_bound(end, "end", self.zone).value
        if last <= first:
            raise ValueError("`end` must come after `start`, and both must overlap the data.")
        return first, last

    def numbers(self, column: int) -> np.ndarray:
        return self.frame.iloc[:, column].to_numpy(float, na_value=np.nan)[self.order]

    def coverage(self, column: int) -> Coverage:
        if (key := self._addresses[column]) not in self._by_address:
            values = self._values[column]
            values = self.frame.iloc[:, column].array if values is None else values
            self._by_address[key] = self.coverage_of(~pd.isna(values)[self.order])
        return self._by_address[key]

    def coverage_of(self, present: Mask) -> Coverage:
        """Columns with the same empty cells get the very same answer."""
        if (pattern := np.packbits(present).tobytes()) not in self._by_pattern:
            self._by_pattern[pattern] = self._find(present)
        return self._by_pattern[pattern]

    def _find(self, present: Mask) -> Coverage:
        length = self.row_length
        if present[:2].all() and self._is_grid:
            # It starts as fine as a whole grid, so its gaps are just its runs of empty cells.
            starts, ends = (self.clock[0] + rows * length for rows in true_runs(~present))
            return Coverage((starts, ends), None)
        times = self._distinct(present)
        found = self._monthly_gaps(times) or find_gaps(times, self._clock_extent, length)
        starts, ends = map(self.to_instants, found)
        # A gap in the made-up spring hour takes no real time, but must still show.
        gaps = starts, np.where(ends > starts, ends, starts + length)
        own = 0 if present.all() else resolution(times, length)
        return Coverage(gaps, pd.Timedelta(own) if own >= 1.5 * length else None)

    @cached_property
    def _is_grid(self) -> bool:
        clock, length = self.clock, self.row_length
        is_even = not self.naive and length < DAY and bool((np.diff(clock) == length).all())
        return is_even and self.extent == (clock[0], clock[-1] + length)

    def _distinct(self, present: Mask) -> Ints:
        times = self.clock[present]
        return times[np.diff(times, prepend=times[:1] - 1) > 0] if self._has_repeats else times

    @cached_property
    def _has_repeats(self) -> bool:
        return not np.diff(self.clock).all()

    def _monthly_gaps(self, times: Ints) -> Gaps | None:
        """Counted in calendar months, where each value stands for the month of its stamp."""
        if (
            len(times) < 3
            or times[1] - times[0] < SHORTEST_MONTH
            or np.diff(times).min() < SHORTEST_MONTH
        ):
            return None
        zone = None if self.naive else self.zone
        bounds = (
            [bound.value for bound in self.span]
            if self.span and not self.naive
            else self._clock_extent
        )
        wall = to_index(to_wall(np.append(times, bounds), zone), None)
        if not (wall[:-2].is_month_start.all() or wall[:-2].is_month_end.all()):
            return None
        months = wall.to_numpy().astype("M8[M]").astype(np.int64)
        first, stop = (months[-2:] + ~wall[-2:].is_month_start).tolist()
        extent = min(first, months[0]), max(stop, months[-3] + 1)
        days = (part.astype("M8[M]").astype("M8[D]") for part in find_gaps(months[:-2], extent, 1))
        starts, ends = (midnights(part.view(np.int64), zone) for part in days)
        return starts, ends

    def local(self, instant: int) -> pd.Timestamp:
        return pd.Timestamp(int(instant), tz="UTC").tz_convert(self.zone)


def step_to_plot(trace: Trace, name: str | None) -> StepRecord:
    """The named step, or else the last one with a frame. A failed step gives its input."""
    if not isinstance(trace, Trace):
        raise TypeError("A plot needs a trace. Make one with `wb.trace(pipeline, ...)`.")
    if name is None:
        made = [step for step in trace.steps if step.shape and step.kind != "check"]
        return made[-1] if made else trace.steps[0]
    return trace[name].inspected or trace[name]
