"""The time that each row of each step stands for, whether or not its index says."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench.engine.links import Link
from workbench.engine.links.rows import Floats
from workbench.engine.tables.spacing import spacing

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord


class RowTimes:
    """A row's time is its label, or else that of its earlier self. A bin's is its last row's.

    A table that is only looked up has none, and counts as always known.
    """

    def __init__(self, steps: Sequence["StepRecord"]) -> None:
        """`steps` come after those that they read."""
        self._times: dict[StepRecord, pd.DatetimeIndex] = {}
        self._labels = {step: found for step in steps if (found := _labels(step)) is not None}
        for by_column in (False, True):
            for step in steps:
                self._go_on(step, by_column)
            for step in reversed(steps):
                self._go_back(step)
        for step in steps:
            if step not in self:
                self._from_links(step, [link for link in step.links if link.role == "value"])

    def __contains__(self, step: "StepRecord") -> bool:
        return step in self._times

    def on_one_clock(self, given: "StepRecord", step: "StepRecord") -> tuple[Floats, Floats]:
        """The times of an input's rows and of the step's, in microseconds; -inf where unknown."""
        if given not in self or step not in self:
            return np.full(len(given.table), -np.inf), np.full(len(step.table), -np.inf)
        return _on_one_clock(self._times[given], self._times[step], step.timezone)

    def moves(self, step: "StepRecord") -> bool:
        """Whether it gives some of the rows that it carries on an earlier time."""
        for link in step.links.carrying[:1]:
            before, own = self.on_one_clock(step.linked(link.input), step)
            return bool(link.rows and (link.rows.largest(before) > own).any())
        return False

    def _go_on(self, step: "StepRecord", by_column: bool) -> None:
        if step in self:
            return
        if step in self._labels:
            self._times[step] = self._with_bins(step, self._labels[step])
            return
        self._from_links(step, step.links.carrying)
        if (moved := self._moved_column(step)) is not None:
            self._times[step] = moved
        if by_column and step not in self and (found := _time_columns(step)):
            self._times[step] = max(found.values(), key=_orderliness)

    def _moved_column(self, step: "StepRecord") -> pd.DatetimeIndex | None:
        """The column that held the rows' times, if the step has put other times in its place."""
        link = next((k for k in step.links.carrying[:1] if k.rows and k.rows.is_same), None)
        if not link or (given := step.linked(link.input)) not in self or given in self._labels:
            return None
        before, after = _time_columns(given), _time_columns(step)
        own = _microseconds(self._times[given])
        for name, new in after.items():
            old = before.get(name)
            if old is not None and np.array_equal(_microseconds(old), own) and _is_moved(old, new):
                return new
        return None

    def _with_bins(self, step: "StepRecord", labels: pd.DatetimeIndex) -> pd.DatetimeIndex:
        link = next((k for k in step.links.carrying if step.linked(k.input) in self), None)
        if link is None or link.rows is None:
            return labels
        given = step.linked(link.input)
        earlier = self._labels.get(given, self._times[given])
        if earlier is self._times[given] and not link.rows.gathers:
            return labels
        old, new = spacing(earlier), spacing(labels)
        if old and new and new < 0.9 * old:
            return labels
        starts, own = _on_one_clock(earlier, labels, step.timezone)
        lengths = np.nan_to_num((self._times[given] - earlier) / pd.Timedelta(1, "us"))
        # A bin that gets another label is as long as it was, and a new one as long as most.
        if link.rows.gathers:
            found = link.rows.largest(starts + lengths) - np.where(own > -np.inf, own, np.inf)
        else:
            found = link.rows.largest(lengths)
        known = np.isfinite(found)
        found = np.where(known, found, np.median(found[known]) if known.any() else 0)
        return _as_index(_microseconds(labels) + found.clip(min=0), labels)

    def _from_links(self, step: "StepRecord", links: Sequence[Link]) -> None:
        """The first carried input's time, where a row has one; or else the latest that it reads."""
        timed = [(link, step.linked(link.input)) for link in links]
        timed = [(link, given) for link, given in timed if link.rows and given in self]
        if not timed:
            return
        clock, found = self._times[timed[0][1]], np.full(len(step.table), -np.inf)
        for link, given in timed:
            assert link.rows
            read = link.rows.largest(_on_one_clock(self._times[given], clock, step.timezone)[0])
            found = np.where(link.carries & (found > -np.inf), found, np.maximum(found, read))
        self._times[step] = _as_index(found, clock)

    def _go_back(self, step: "StepRecord") -> None:
        """Rows that get their times later, as from text, had them all along."""
        for link in step.links.carrying[:1] if step in self else ():
            given, taken = step.linked(link.input), link.rows.taken if link.rows else None
            if given not in self and taken is not None:
                found = np.full(len(given.table) + 1, np.inf)
                np.minimum.at(found, taken, _microseconds(self._times[step]))
                self._times[given] = _as_index(found[:-1], self._times[step])


def _labels(step: "StepRecord") -> pd.DatetimeIndex | None:
    index = step.table.index
    for level in map(index.get_level_values, range(index.nlevels)):
        if isinstance(level, pd.DatetimeIndex | pd.PeriodIndex):
            return level if isinstance(level, pd.DatetimeIndex) else level.to_timestamp()
    return None


def _time_columns(step: "StepRecord") -> dict[Hashable, pd.DatetimeIndex]:
    table = step.table
    places = (at for at, dtype in enumerate(table.dtypes) if dtype.kind == "M")
    return {table.columns[at]: pd.DatetimeIndex(table.iloc[:, at]) for at in places}


def _is_moved(old: pd.DatetimeIndex, new: pd.DatetimeIndex) -> bool:
    """Times that are put in bins, cut to their dates or given a zone stand for what they did."""
    if (old.tz is None) != (new.tz is None) or not (old != new)[old.notna()].all():
        return False
    is_dated = new.is_normalized and new.equals(old.normalize())
    return old.nunique() == new.nunique() and not is_dated


def _orderliness(times: pd.DatetimeIndex) -> float:
    """Rows mostly go by their own time, and not by a date of birth. 1 if they always do."""
    turns = np.sign(np.diff(times.dropna().asi8))
    return float(abs(turns.sum()) / max(1, np.count_nonzero(turns)))


def _microseconds(times: pd.DatetimeIndex) -> Floats:
    """A float holds these exactly."""
    return np.where(times.isna(), -np.inf, times.as_unit("us").asi8)


def _as_index(times: Floats, like: pd.DatetimeIndex) -> pd.DatetimeIndex:
    whole = np.where(np.isfinite(times), times, 0).astype(np.int64).view("M8[us]")
    index = pd.DatetimeIndex(whole).where(np.isfinite(times))
    return index if like.tz is None else index.tz_localize("UTC").tz_convert(like.tz)


def _on_one_clock(
    before: pd.DatetimeIndex, after: pd.DatetimeIndex, zone: str | None
) -> tuple[Floats, Floats]:
    if (before.tz is None) == (after.tz is None) or before.empty or after.empty:
        return _microseconds(before), _microseconds(after)
    if before.tz is None:
        return _on_one_clock(after, before, zone)[::-1]
    # A naive index does not say whose wall clock it shows, so take the one that fits best.
    naive = _microseconds(after)
    zones = (before.tz, zone, "UTC")
    walls = [_microseconds(before.tz_convert(each).tz_localize(None)) for each in zones]
    return min(walls, key=lambda times: abs(times.max() - naive.max())), naive
