"""From the times on a wall clock to instants, across both clock changes."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.engine import context
from workbench.io.csv.sheet import Mask, Positions
from workbench.io.text import Choice, TableError
from workbench.timeseries.sources.tables.clock.stamps import Place, Stamps
from workbench.timeseries.sources.tables.clock.zone_evidence import is_repeated, is_skipped
from workbench.timeseries.sources.tables.clock.zone_labels import winter_zone
from workbench.timeseries.sources.tables.local import Pass

_FEW = 0.1
"""The largest share of rows whose offsets can be a slip, and not the file's own convention."""
_MOMENT = pd.Timedelta(seconds=1)


class WallClock(NamedTuple):
    """The clock of one zone, and what a table shows or is told of its changes."""

    zone: str
    strands: Positions
    """Rows of one file and one series share a number. Their order tells the repeated hour."""
    place: Place
    filled: Callable[[], Mask]
    """Which rows have values."""
    repeated_hour: Pass | None
    always_24_hours: bool
    flagged: Mask | None = None

    def instants(self, stamps: Stamps, are_ends: bool) -> pd.DatetimeIndex:
        """In UTC, with NaT for the rows of a skipped hour."""
        written = stamps.values.tz_localize("UTC")
        if self.zone == "UTC":
            return written
        # An interval that ends as the clocks change may be labelled by the old clock or the new.
        by_old_clock = are_ends and self._faults(stamps, _MOMENT) <= self._faults(
            stamps, 0 * _MOMENT
        )
        shift = _MOMENT * int(by_old_clock)
        local = self._localise(stamps.values - shift, stamps) + shift
        return written.where(stamps.absolute, local.as_unit(written.unit))

    def _faults(self, stamps: Stamps, shift: pd.Timedelta) -> int:
        wall = stamps.values - shift
        doubled = pd.MultiIndex.from_arrays([self.strands, wall]).duplicated()
        impossible = is_skipped(wall, self.zone) & self.filled()
        return int((impossible | (doubled & ~is_repeated(wall, self.zone))).sum())

    def _localise(self, wall: pd.DatetimeIndex, stamps: Stamps) -> pd.DatetimeIndex:
        early, late = (
            wall.tz_localize(self.zone, ambiguous=np.full(len(wall), first), nonexistent="NaT")
            for first in (True, False)
        )
        # Exports pad the hour that does not exist with rows that have labels but no values.
        skipped = early.isna() & ~stamps.absolute
        if skipped.any() and not self.always_24_hours and (wrong := skipped & self.filled()).any():
            raise self._impossible(stamps, int(wrong.argmax()))
        repeated = (early.asi8 != late.asi8) & ~stamps.absolute
        second = np.zeros(len(wall), bool)
        if repeated.any():
            order = self.strands.argsort(kind="stable")
            in_order, strands = wall[order], self.strands[order]
            among = np.flatnonzero(repeated[order])
            nights = pd.Series(among).groupby([strands[among], in_order[among].normalize()])
            for positions in (among[each] for each in nights.indices.values()):
                first, stop = strands.searchsorted(strands[positions[0]] + np.arange(2))
                rows = order[positions]
                passes = self._by_flags(wall, rows, repeated)
                if passes is None:
                    passes = _second_passes(in_order[first:stop], positions - first)
                second[rows] = self._as_told(stamps, rows) if passes is None else passes
        return early.where(~second, late).tz_convert("UTC")

    def _by_flags(self, wall: pd.DatetimeIndex, rows: Positions, repeated: Mask) -> Mask | None:
        if self.flagged is None or not self.flagged.any():
            return None
        # A flag that other hours have too means summer time. If not, it means the extra hour.
        passes = self.flagged[rows] ^ (self.flagged & ~repeated).any()
        return passes if wall[rows][passes].is_unique and wall[rows][~passes].is_unique else None

    def _as_told(self, stamps: Stamps, rows: Positions) -> Mask:
        if self.repeated_hour is None and not self.always_24_hours:
            raise TableError(
                f"{self.place(rows[0])}: {stamps.values[rows[0]]} happens twice in {self.zone}, "
                "and the rows do not show which is meant.",
                [
                    Choice("Summer time is listed first, or alone", {"repeated_hour": "first"}),
                    Choice("Winter time is", {"repeated_hour": "second"}),
                ],
            )
        return np.asarray(stamps.values[rows].duplicated() ^ (self.repeated_hour == "second"))

    def _impossible(self, stamps: Stamps, row: int) -> TableError:
        fixed = winter_zone(self.zone, stamps.values[row].year)
        choices = [Choice("Local times, with 24 hours on every day", {"always_24_hours": True})]
        if fixed and ":" not in fixed:
            choices.append(Choice("Winter time all year", {"timezone": fixed}))
        return TableError(
            f"{self.place(row)} has values for {stamps.values[row]}, a time that the clocks skip "
            f"in {self.zone}.",
            choices,
        )


def mend_offsets(stamps: Stamps, written: Stamps, zone: str, place: Place, source: str) -> Stamps:
    """Read the few rows of a local-time file whose offsets put them on top of other rows.

    `written` is the same stamps without their offsets. Nothing changes unless those clock times
    put the whole file in strict order.
    """
    local = written.values.tz_localize(zone, ambiguous="NaT", nonexistent="NaT").tz_convert(None)
    wrong = local.notna() & (local != stamps.values) & ~written.absolute
    mended = stamps.values.where(~wrong, local)
    in_order = mended.is_monotonic_increasing or mended.is_monotonic_decreasing
    if wrong.mean() > _FEW or not in_order or not mended.is_unique:
        return stamps
    context.warn(
        f"{source}: {wrong.sum():,} timestamps, from {place(int(wrong.argmax()))} on, have a UTC "
        f"offset that {zone} did not use then, and that puts them on top of other rows. "
        f"They were read as local times in {zone}."
    )
    return replace(stamps, values=mended, form=f"{stamps.form}, {wrong.sum():,} offsets corrected")


def _second_passes(wall: pd.DatetimeIndex, rows: Positions) -> Mask | None:
    """Which of one night's repeated times are in winter time, if the order of rows tells."""
    if rows[-1] - rows[0] != len(rows) - 1:
        return None
    around = wall[max(rows[0] - 1, 0) : rows[-1] + 2]
    steps = around[1:] - around[:-1]
    edges = [step for step in (steps[:1], steps[-1:]) if len(step)]
    near = [step[0] for step in edges if abs(step[0]) < pd.Timedelta(hours=12)]
    newest_first = sum(near, pd.Timedelta(0)) < pd.Timedelta(0)
    order = slice(None, None, -1 if newest_first else 1)
    times = wall[rows][order]
    went_back = np.diff(times.asi8, prepend=times.asi8[0] - 1) <= 0
    if went_back.sum() == 1:
        return (went_back.cumsum() > 0)[order]
    return times.duplicated()[order] if 2 * times.nunique() == len(times) else None
