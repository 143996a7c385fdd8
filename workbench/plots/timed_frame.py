"""A step's rows on one axis of instants, which runs forward through both clock changes."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Mask
from workbench.engine.tables.column_names import distinct_names
from workbench.engine.time.clock import (
    HOUR,
    SHORTEST_MONTH,
    Ints,
    localise,
    midnights,
    to_index,
    to_wall,
)
from workbench.engine.time.gaps import find_gaps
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


class TimedFrame:
    def __init__(self, trace: Trace, step: StepRecord) -> None:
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
        self._gaps: dict[bytes, tuple[Ints, Ints]] = {}

    @cached_property
    def names(self) -> list[str]:
        return distinct_names(self.frame.columns)

    def to_instants(self, clock: Ints) -> Ints:
        return localise(to_index(clock, None), self.zone).asi8 if self.naive else clock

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

    def gaps(self, column: int, present: Mask | None = None) -> tuple[Ints, Ints]:
        """As instants. Columns with the same empty cells get the very same answer."""
        if present is None:
            present = ~pd.isna(self.frame.iloc[:, column].array)[self.order]
        pattern = np.packbits(present).tobytes()
        if pattern not in self._gaps:
            times = self._distinct(present)
            found = self._monthly_gaps(times) or find_gaps(
                times, self._clock_extent, self.row_length
            )
            starts, ends = map(self.to_instants, found)
            # A gap in the made-up spring hour takes no real time, but must still show.
            self._gaps[pattern] = starts, np.where(ends > starts, ends, starts + self.row_length)
        return self._gaps[pattern]

    def coarser_step(self, column: int) -> pd.Timedelta | None:
        """The column's own spacing, where that is well above the index's."""
        present = ~pd.isna(self.frame.iloc[:, column].array)[self.order]
        own = 0 if present.all() else resolution(self._distinct(present), self.row_length)
        return pd.Timedelta(own) if own >= 1.5 * self.row_length else None

    def _distinct(self, present: Mask) -> Ints:
        times = self.clock[present]
        return times[np.diff(times, prepend=times[:1] - 1) > 0] if self._has_repeats else times

    @cached_property
    def _has_repeats(self) -> bool:
        return not np.diff(self.clock).all()

    def _monthly_gaps(self, times: Ints) -> tuple[Ints, Ints] | None:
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
