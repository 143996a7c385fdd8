"""Tables that give the day in one place and the hour in another."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.engine.time.clock import localise
from workbench.io.csv.sheet import Positions, TextColumn, matches
from workbench.io.csv.table import FaultyRowsError
from workbench.io.text import Choice, TableError
from workbench.timeseries.sources.tables.clock.stamps import Place, Stamps
from workbench.timeseries.sources.tables.clock.zone_evidence import zones_changing_by

HOUR_NUMBER = r"(?:h|he|hr|hour)? ?(\d{1,3})(?:\.0|:00)? ?(?:[abx*]|dst)?"
HOUR_RANGE = r"\d\d? ?[-–] ?\d\d?[ab]?"
CLOCK_TIME = r"\d\d?:\d\d.*"


def are_compact_clocks(cells: TextColumn) -> bool:
    """Such as `0130` or `1300`. Some must be neither a small number nor a year."""
    distinct = pa.chunked_array([cells.unique().drop_null()])
    is_telling = matches(distinct, r"(?:0[1-9]|1[0-8])[0-5]\d").any()
    return bool(is_telling and matches(distinct, r"(?:[01]?\d|2[0-4])?[0-5]?\d").all())


def hour_numbers(cells: TextColumn, place: Place) -> Positions:
    if len(rows := np.flatnonzero(~matches(cells, HOUR_NUMBER))):
        cell = cells[rows[0]].as_py() or ""
        raise FaultyRowsError(f"{place(rows[0])}: {cell!r} is not an hour.").at(rows)
    digits = pc.struct_field(pc.extract_regex(cells, r"(?P<number>\d+)"), 0)
    return np.asarray(digits.cast(pa.int64()))


def periods_per_hour(numbers: Positions) -> int:
    highest = numbers.max()
    return 12 if highest >= 275 else 4 if highest >= 91 else 2 if 45 <= highest <= 50 else 1


def find_first_hour(numbers: Positions, place: Place) -> int:
    lowest, highest = int(numbers.min()), int(numbers.max())
    if lowest > 0 and highest < 24 and (lowest, highest) != (1, 23):
        raise TableError(
            f"{place(0)}: the hours run from {lowest} to {highest}, so a day could begin with 0 "
            "or with 1.",
            [Choice(f"Hour {n} begins at midnight", {"first_hour": n}) for n in (1, 0)],
        )
    return min(lowest, 1)


def add_periods(
    days: Stamps, slots: Positions, per_hour: int, zone: str, strands: Positions, place: Place
) -> Stamps:
    """Add hours or their parts, counted from 0, to their days. A strand is one file's series."""
    step = pd.Timedelta(hours=1) / per_hour
    values = (days.values + slots * step).as_unit("us").to_numpy(copy=True)
    absolute = np.zeros(len(slots), bool)
    outside = (slots < 0) | (slots >= 24 * per_hour)
    starts, ends = localise(days.values, zone), localise(days.values + pd.Timedelta(days=1), zone)
    counts = np.asarray((ends - starts) // step)
    odd = np.flatnonzero(counts != 24 * per_hour)
    for among in pd.Series(odd).groupby([days.values[odd], strands[odd]]).indices.values():
        rows = odd[among]
        if elapsed := _elapsed(slots[rows], counts[rows[0]], per_hour):
            midnight = starts[rows[0]].tz_convert(None)
            values[rows] = midnight + pd.TimedeltaIndex(np.array(elapsed) * step)
            absolute[rows], outside[rows] = True, False
    if len(rows := np.flatnonzero(outside)):
        day, slot = days.values[rows[0]], slots[rows[0]]
        zones = zones_changing_by(day, 1) if 0 <= slot < 25 * per_hour else []
        choices = [Choice(f"The day has 25 hours in {z}", {"timezone": z}) for z in zones]
        if slots.min() != 0 and not zones:
            choices.append(Choice("Find the first hour", {"first_hour": None}))
        raise FaultyRowsError(
            f"{place(rows[0])}: {day.date()} has no "
            f"{'hour' if per_hour == 1 else 'period'} {slot + 1} in {zone}, counting from 1.",
            choices,
        ).at([] if choices and zones else rows)
    length = f"{60 // per_hour}-minute periods" if per_hour > 1 else "hours"
    form = f"{days.form}, numbered {length}"
    return Stamps(pd.DatetimeIndex(values), absolute, form, days.label, are_starts=True)


def _elapsed(slots: Positions, count: int, per_hour: int) -> list[int] | None:
    """Periods since midnight on a day when clocks change; `None` to read them as clock times."""
    if len(slots) != count:
        counts_on = 24 * per_hour <= slots.max() < count and slots.min() >= 0
        return slots.tolist() if counts_on else None
    # A whole day needs only its order, be it numbered 1 2 3 4, 1 2 4, 1 2 2a 3 or 1 2 25 3.
    ordinary = np.diff(slots[slots < 24 * per_hour])
    if (ordinary >= 0).all():
        return list(range(count))
    if (ordinary <= 0).all():
        return list(range(count))[::-1]
    return slots.tolist() if sorted(slots) == list(range(count)) else None
