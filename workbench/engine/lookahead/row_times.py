"""The time that each row of each step stands for, whether or not its index says."""

from collections.abc import Hashable, Sequence
from datetime import tzinfo
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from workbench.engine.links import Link, index_level
from workbench.engine.links.rows import Rows
from workbench.engine.tables.cells import Floats
from workbench.engine.time.clock import localise
from workbench.engine.time.spacing import spacing

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord

Zone = str | tzinfo
_TIME_INDEXES = (pd.DatetimeIndex, pd.PeriodIndex)


class RowTimes:
    """A row's time is its label, or else that of its earlier self. A bin's is its last row's.

    A table that is only looked up has none, and counts as always known.
    """

    def __init__(self, steps: Sequence["StepRecord"]) -> None:
        """`steps` come after those that they read."""
        self._steps = steps
        self._times: dict[StepRecord, pd.DatetimeIndex] = {}
        self._floats: dict[int, Floats] = {}
        self._carried: set[StepRecord] = set()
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

    def of(self, step: "StepRecord") -> Floats:
        """In microseconds of UTC, or of the wall clock if they are naive; -inf where unknown."""
        if step not in self:
            return np.full(len(step.table), -np.inf)
        if (key := id(self._times[step])) not in self._floats:
            self._floats[key] = microseconds(self._times[step])
        return self._floats[key]

    def starts(self, step: "StepRecord") -> Floats:
        """The same, but a bin's is its label, or else the time of its first row."""
        chain: list[Rows] = []
        last = step
        while (labels := self._own_labels(last)) is None and last in self._carried:
            link = last.links.carrying[0]
            given = last.linked(link.input)
            if not link.rows or given not in self or self.is_naive(given) != self.is_naive(step):
                break
            chain.append(link.rows)
            last = given
        found = self.of(last) if labels is None else microseconds(labels)
        for rows in reversed(chain):
            found = -rows.largest(np.where(found > -np.inf, -found, -np.inf))
            found[found == np.inf] = -np.inf
        return np.where(found > -np.inf, found, self.of(step))

    def _own_labels(self, step: "StepRecord") -> pd.DatetimeIndex | None:
        index = step.table.index
        if index.dtype == object and index.inferred_type == "date":
            return localise(pd.DatetimeIndex(index), self.zone(step))
        return self._labels.get(step)

    def zone(self, step: "StepRecord") -> tzinfo | None:
        return self._times[step].tz if step in self else None

    def is_naive(self, step: "StepRecord") -> bool:
        return self.zone(step) is None

    def wall_clocks(self, market: Zone) -> dict["StepRecord", Zone]:
        """The zone that naive times show, where an earlier or a later step has them with one."""
        found: dict[StepRecord, Zone] = {}
        pairs = [(s, s.linked(k.input)) for s in self._steps for k in _carrying(s)]
        for step, other in [*pairs, *((given, step) for step, given in reversed(pairs))]:
            if step in found or not (step in self and other in self and self.is_naive(step)):
                continue
            if not self.is_naive(other):
                zones = (step.timezone, market)
                found[step] = _best_zone(self._times[other], self._times[step], *zones)
            elif other in found:
                found[step] = found[other]
        return found

    def holders(self, step: "StepRecord") -> list[int]:
        """The levels of its index that are times, and the columns that hold its rows' own."""
        index = step.table.index
        levels = enumerate(map(index.get_level_values, range(index.nlevels)))
        found = [index_level(n) for n, level in levels if isinstance(level, _TIME_INDEXES)]
        if step in self and (step.is_source or step not in self._labels):
            for at in (at for at, dtype in enumerate(step.table.dtypes) if dtype.kind == "M"):
                times = pd.DatetimeIndex(step.table.iloc[:, at])
                found += [at] * np.array_equal(*_on_one_clock(times, self._times[step], None))
        return found

    def on_one_clock(self, given: "StepRecord", step: "StepRecord") -> tuple[Floats, Floats]:
        """The times of an input's rows and of the step's, in microseconds; -inf where unknown."""
        if given not in self or step not in self:
            return np.full(len(given.table), -np.inf), np.full(len(step.table), -np.inf)
        if self.is_naive(given) == self.is_naive(step):
            return self.of(given), self.of(step)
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
        elif step in self:
            self._carried.add(step)
        if by_column and step not in self and (found := _time_columns(step)):
            self._times[step] = max(found.values(), key=_orderliness)

    def _moved_column(self, step: "StepRecord") -> pd.DatetimeIndex | None:
        """The column that held the rows' times, if the step has put other times in its place."""
        link = next((k for k in step.links.carrying[:1] if k.rows and k.rows.is_same), None)
        if not link or (given := step.linked(link.input)) not in self or given in self._labels:
            return None
        before, after = _time_columns(given), _time_columns(step)
        own = microseconds(self._times[given])
        for name, new in after.items():
            old = before.get(name)
            if old is not None and np.array_equal(microseconds(old), own) and _is_moved(old, new):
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
        if link.rows.is_same and labels.dtype == earlier.dtype and labels.equals(earlier):
            return self._times[given]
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
        return as_index(microseconds(labels) + found.clip(min=0), labels)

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
        self._times[step] = as_index(found, clock)

    def _go_back(self, step: "StepRecord") -> None:
        """Rows that get their times later, as from text, had them all along."""
        for link in step.links.carrying[:1] if step in self else ():
            given, taken = step.linked(link.input), link.rows.taken if link.rows else None
            if given not in self and taken is not None:
                found = np.full(len(given.table) + 1, np.inf)
                np.minimum.at(found, taken, microseconds(self._times[step]))
                self._times[given] = as_index(found[:-1], self._times[step])


def _carrying(step: "StepRecord") -> list[Link]:
    return [] if step.is_source else step.links.carrying


def _labels(step: "StepRecord") -> pd.DatetimeIndex | None:
    index = step.table.index
    for level in map(index.get_level_values, range(index.nlevels)):
        if isinstance(level, _TIME_INDEXES):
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


def microseconds(times: pd.DatetimeIndex) -> Floats:
    """A float holds these exactly."""
    return np.where(times.isna(), -np.inf, times.as_unit("us").asi8)


def as_index(times: Floats, like: pd.DatetimeIndex) -> pd.DatetimeIndex:
    whole = np.where(np.isfinite(times), times, 0).astype(np.int64).view("M8[us]")
    index = pd.DatetimeIndex(whole).where(np.isfinite(times))
    return index if like.tz is None else index.tz_localize("UTC").tz_convert(like.tz)


def _on_one_clock(
    before: pd.DatetimeIndex, after: pd.DatetimeIndex, zone: str | None
) -> tuple[Floats, Floats]:
    if (before.tz is None) == (after.tz is None) or before.empty or after.empty:
        return microseconds(before), microseconds(after)
    if before.tz is None:
        return _on_one_clock(after, before, zone)[::-1]
    wall = before.tz_convert(_best_zone(before, after, zone)).tz_localize(None)
    return microseconds(wall), microseconds(after)


def _best_zone(aware: pd.DatetimeIndex, naive: pd.DatetimeIndex, *others: Zone | None) -> Zone:
    """A naive index does not say whose wall clock it shows, so take the one that fits best."""
    zones = list(filter(None, (aware.tz, *others, "UTC")))
    last, shown = aware.max(), naive.max()
    if last is pd.NaT or shown is pd.NaT:
        return zones[0]
    return min(zones, key=lambda zone: abs(last.tz_convert(zone).tz_localize(None) - shown))
