"""From stamps as a table has them to a sorted UTC index, across both clock changes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from workbench.engine import context
from workbench.io.csv.sheet import Mask, Positions
from workbench.io.text import TableError
from workbench.timeseries.scope import current_scope
from workbench.timeseries.sources.tables.local import Pass
from workbench.timeseries.sources.tables.stamps import Place, Stamps
from workbench.timeseries.sources.tables.zone_labels import NamedZone

_FEW = 0.1
"""The largest share of rows whose offsets can be a slip, and not the file's own convention."""


def choose_zone(
    stamps: Stamps, timezone: str | None, named: NamedZone | None, place: Place, source: str
) -> tuple[str, str]:
    """The zone in which to read naive stamps, and a few words on why."""
    if stamps.absolute.all():
        return "UTC", "given by each stamp"
    row = int(stamps.absolute.argmin())
    if timezone:
        if named and named.contradicts(timezone, stamps.values[row]):
            context.warn(
                f"{source} says that its times are in {named.text}, but they were read in "
                f"{timezone}, as `timezone=` asks. If the data is right, use {named.zone!r}."
            )
        return timezone, f"{timezone} (set)"
    if named and named.zone != "UTC":
        raise TableError(
            f"{place(row)} has no UTC offset, and the times are said to be in {named.text}. "
            f"Name their zone, as in `timezone={named.zone or 'Europe/Warsaw'!r}`."
        )
    if named:
        return "UTC", f"UTC (the data says {named.text})"
    if stamps.absolute.any():
        raise TableError(
            f"{place(row)} has no UTC offset, unlike {place(int(stamps.absolute.argmax()))}. "
            "Set `timezone=` for the stamps without one."
        )
    scope = current_scope()
    if scope and scope.timezone not in {None, "UTC", "Etc/UTC"}:
        context.warn(
            f"The timestamps of {source} have no UTC offset and were read as UTC, although the "
            f"pipeline runs in {scope.timezone}. Set `timezone={scope.timezone!r}` on the source "
            "if they are local times, or `timezone='UTC'` to confirm."
        )
    return "UTC", "UTC (assumed)"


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


def index_by_instant(
    frame: pd.DataFrame, stamps: Stamps, zone: str, repeated_hour: Pass | None, place: Place
) -> tuple[pd.DataFrame, Positions]:
    """The frame in time order on a UTC index, and where each of its rows was before."""
    index = stamps.values.tz_localize("UTC")
    if zone != "UTC":
        local = _localise(stamps, zone, repeated_hour, place)
        index = index.where(stamps.absolute, local)
    rows = np.arange(len(index))
    if index.hasnans:
        _require_blank(frame, rows[index.isna()], stamps, zone, place)
        rows = rows[index.notna()]
    if not index.is_monotonic_increasing or index.hasnans:
        rows = rows[index[rows].argsort(kind="stable")]
        frame, index = frame.take(rows), index[rows]
    if len(repeats := np.flatnonzero(np.diff(index.asi8) == 0)):
        first = repeats[0]
        raise TableError(
            f"{place(rows[first])} and {place(rows[first + 1])} are both for "
            f"{index[first].tz_convert(zone)}. Keep one row for each instant, or, if these are "
            "local times, set `timezone=` to their zone."
        )
    return frame.set_axis(index), rows


def _require_blank(
    frame: pd.DataFrame, skipped: Positions, stamps: Stamps, zone: str, place: Place
) -> None:
    """Exports pad the hour that does not exist with rows that have labels but no values."""
    rows = frame.take(skipped)
    numbers = rows.select_dtypes("number")
    filled = (numbers if numbers.shape[1] else rows).notna().any(axis=1).to_numpy()
    if filled.any():
        row = skipped[filled.argmax()]
        raise TableError(
            f"{place(row)} has values for {stamps.values[row]}, a time that the clocks skip in "
            f"{zone}. Check `timezone=`: times that stay on UTC+1 all year are 'Etc/GMT-1'."
        )


def _localise(
    stamps: Stamps, zone: str, repeated_hour: Pass | None, place: Place
) -> pd.DatetimeIndex:
    """UTC instants, with NaT for skipped times."""
    wall = stamps.values
    early, late = (
        wall.tz_localize(zone, ambiguous=np.full(len(wall), is_first), nonexistent="NaT")
        for is_first in (True, False)
    )
    repeated = np.flatnonzero((early.asi8 != late.asi8) & ~stamps.absolute)
    second = np.zeros(len(wall), bool)
    for positions in pd.Series(repeated).groupby(wall[repeated].normalize()).indices.values():
        rows = repeated[positions]
        passes = _second_passes(wall, rows)
        if passes is None and repeated_hour is None:
            raise TableError(
                f"{place(rows[0])}: {wall[rows[0]]} happens twice in {zone}, and the rows do not "
                "show which is meant. Set `repeated_hour='first'` (summer time) or `'second'` to "
                "say which pass is listed first, or alone."
            )
        if passes is None:
            passes = wall[rows].duplicated() ^ (repeated_hour == "second")
        second[rows] = passes
    return early.where(~second, late).tz_convert("UTC")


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
