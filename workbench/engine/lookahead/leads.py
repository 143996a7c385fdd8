"""How far past its own time each row of a column has read, and how a step passes that on."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from workbench.engine.cells import Positions
from workbench.engine.diff import align
from workbench.engine.plan import RowLinks

Times = NDArray[np.float64]
"""Microseconds, which a float holds exactly. Minus infinity stands for reading nothing."""


class Cause(NamedTuple):
    step: str
    declared: bool


@dataclass(frozen=True, eq=False)
class Leads:
    """Columns with the same history share one of these, so it is worked out once."""

    overall: Times
    """Negative for a lagged column, which a later step may shift forward by that much."""
    by_cause: dict[Cause, Times] = field(default_factory=dict)


def combined(parts: Sequence[Leads], rows: int) -> Leads:
    """The furthest of each part, without the causes that no longer reach ahead."""
    if not parts:
        return Leads(np.full(rows, -np.inf))
    by_cause: dict[Cause, Times] = {}
    for part in parts:
        for cause, lead in part.by_cause.items():
            if (ahead := lead > 0).any():
                by_cause[cause] = np.maximum(
                    np.where(ahead, lead, -np.inf), by_cause.get(cause, -np.inf)
                )
    return Leads(reduce(np.maximum, (part.overall for part in parts)), by_cause)


class Timeline:
    """The rows of a step's input and output on one clock."""

    def __init__(self, before: pd.DataFrame, after: pd.DataFrame, zone: str | None) -> None:
        self.given, self.made = _on_one_clock(before.index, after.index, zone)
        self.order = np.argsort(self.given, kind="stable")
        self.sorted = self.given[self.order]
        self.same_rows = np.array_equal(self.given, self.made)
        spacings = align(before.iloc[:, :0], after.iloc[:, :0], (zone, zone)).spacings
        self._binned = spacings is not None and spacings[1] > spacings[0]

    def own_times(self, labels: Times) -> Times:
        """The latest time that is no look-ahead for each output row: for a bin, its last row's."""
        if not self._binned:
            return labels
        starts = np.unique(self.made)
        ends = np.append(starts, starts[-1] + np.diff(starts).max() * 1.05)
        following = ends[np.searchsorted(starts, labels, side="right")]
        last = np.searchsorted(self.sorted, following) - 1
        return np.where(last < 0, labels, np.maximum(labels, self.sorted[last]))

    @cached_property
    def own(self) -> Times:
        return self.own_times(self.made)

    @cached_property
    def own_rows(self) -> Positions:
        """The last input row that is not past each output row's own time, or -1."""
        last = np.searchsorted(self.sorted, self.own, side="right") - 1
        return np.where(last < 0, -1, self.order[last])

    def follow(self, leads: Leads, rows: Positions | None, cause: Cause) -> Leads:
        """The leads of an output that reads the input up to `rows`."""
        if rows is None and self.same_rows:
            return leads
        read = self.own_rows if rows is None else rows
        own = np.where(read < 0, np.inf, self.own)

        def moved(lead: Times) -> Times:
            latest = np.empty_like(lead)
            latest[self.order] = np.maximum.accumulate(lead[self.order] + self.sorted)
            return latest[read] - own

        overall = moved(leads.overall)
        by_cause = {earlier: moved(lead) for earlier, lead in leads.by_cause.items()}
        by_cause[cause] = np.where(self.given[read] > own, overall, -np.inf)
        return combined([Leads(overall, by_cause)], len(own))


def carry(
    leads: dict[Hashable, Leads], links: RowLinks, timeline: Timeline, step: str
) -> dict[Hashable, Leads]:
    """The leads after a step that states which rows it reads."""
    known: dict[Hashable, Leads] = {}
    carried = {}
    for name, read in links.items():
        distinct = {(leads[column], id(rows)): rows for column, rows in read if column in leads}
        if (key := tuple(distinct)) not in known:
            parts = [
                timeline.follow(earlier, rows, Cause(step, declared=True))
                for (earlier, _), rows in distinct.items()
            ]
            known[key] = parts[0] if len(parts) == 1 else combined(parts, len(timeline.made))
        carried[name] = known[key]
    return carried


def microseconds(index: pd.DatetimeIndex) -> Times:
    return index.as_unit("us").asi8.astype(np.float64)


def _on_one_clock(
    before: pd.DatetimeIndex, after: pd.DatetimeIndex, zone: str | None
) -> tuple[Times, Times]:
    if (before.tz is None) == (after.tz is None):
        return microseconds(before), microseconds(after)
    if before.tz is None:
        return _on_one_clock(after, before, zone)[::-1]
    # A naive index does not say whose wall clock it shows, so take the one that fits best.
    naive = microseconds(after)
    walls = [microseconds(before.tz_convert(z).tz_localize(None)) for z in (before.tz, zone, "UTC")]
    wall = min(walls, key=lambda times: abs(times[0] - naive[0]))
    return (naive if len(wall) == len(naive) and wall[0] != naive[0] else wall), naive
