"""Tables that give the day in one place and the hour in another."""

import re
from collections.abc import Collection
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.io.csv.layout import Table
from workbench.io.csv.sheet import Positions, Sheet, TextColumn, matches, trimmed
from workbench.io.text import TableError
from workbench.timeseries.sources.tables.stamps import STAMP, Place, Stamps
from workbench.timeseries.time.zones import local_midnight

HOUR_NUMBER = r"(?:h|he|hour)? ?(\d{1,3})(?:\.0|:00)? ?[abx*]?"
CLOCK_TIME = r"\d\d?:\d\d.*"
_HOUR_HEADING = re.compile(rf"{HOUR_NUMBER}|(\d\d?)(?::\d\d)?(?: ?- ?\d\d?(?::\d\d)?)?", re.I)
_TITLE_ROWS = 30


def add_hour_numbers(
    days: Stamps, cells: TextColumn, first_hour: int | None, zone: str, place: Place
) -> Stamps:
    """Add numbered hours, half-hours or quarter-hours to their days."""
    if not (valid := matches(cells, HOUR_NUMBER)).all():
        row = int(valid.argmin())
        raise TableError(f"{place(row)}: {cells[row].as_py() or ''!r} is not an hour. Correct it.")
    digits = pc.struct_field(pc.extract_regex(cells, r"(?P<number>\d+)"), 0)
    numbers = digits.cast(pa.int64()).to_numpy()
    lowest, highest = int(numbers.min()), int(numbers.max())
    per_hour = 4 if highest >= 91 else 2 if 45 <= highest <= 50 else 1
    if first_hour is None:
        if lowest > 0 and highest < 24 and (lowest, highest) != (1, 23):
            raise TableError(
                f"{place(0)}: the hours run from {lowest} to {highest}, so a day could begin "
                "with 0 or with 1. Set `first_hour=0` or `first_hour=1`."
            )
        first_hour = min(lowest, 1)
    slots, step = numbers - first_hour, pd.Timedelta(hours=1) / per_hour
    values = (days.values + slots * step).as_unit("us").to_numpy(copy=True)
    absolute = np.zeros(len(slots), bool)
    outside = (slots < 0) | (slots >= 24 * per_hour)
    for day, rows in pd.Series(slots).groupby(days.values).indices.items():
        start, end = (local_midnight(day + pd.Timedelta(days=n), zone) for n in (0, 1))
        count = (end - start) // step
        if count != 24 * per_hour and (elapsed := _elapsed(slots[rows], count, per_hour)):
            values[rows] = start.tz_convert(None) + pd.TimedeltaIndex(np.array(elapsed) * step)
            absolute[rows], outside[rows] = True, False
    if outside.any():
        row = int(outside.argmax())
        raise TableError(
            f"{place(row)}: {days.values[row].date()} has no hour {numbers[row]} in {zone}. "
            "Set `timezone=` to the zone of the data, or `first_hour=`."
        )
    length = f"{60 // per_hour}-minute periods" if per_hour > 1 else "hours"
    form = f"{days.form}, {length} numbered from {first_hour}"
    return Stamps(pd.DatetimeIndex(values), absolute, form, days.label)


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


def hour_headings(names: list[str]) -> list[str]:
    """The names that are hours, if there are enough of them, in order, to make a day."""
    found = [match for name in names if (match := _HOUR_HEADING.fullmatch(name))]
    hours = [int(match[1] or match[2]) for match in found]
    is_day = len(set(hours)) >= 23 and hours[0] <= 1 and set(np.diff(hours)) <= {0, 1, 2}
    return [match[0] for match in found] if is_day else []


def find_hours_across(sheet: Sheet, skip_lines: Collection[int]) -> int | None:
    """The line of a header that lists the hours of a day."""
    for position, row in sheet.rows(np.arange(min(len(sheet.lines), _TITLE_ROWS))).items():
        if sheet.lines[position] not in skip_lines and hour_headings(row):
            return int(sheet.lines[position])
        if len(row) > 23 and sum(map(bool, row)) > 23:
            break
    return None


def hours_down(table: Table, day_column: str | None, day: str) -> tuple[Table, pd.DataFrame]:
    """Turn a table with an hour in each column into one with `date`, `hour` and the values.

    Its rows are days, series of one day, or both. So each series has its own lines, which are
    given too, with 0 for a day that lacks it.
    """
    headings = [
        name for name in table.columns if _HOUR_HEADING.fullmatch(re.sub(r"\.\d$", "", name))
    ]
    wide = pd.DataFrame({name: trimmed(cells).to_pandas() for name, cells in table.columns.items()})
    if not headings:
        raise TableError(f"line {table.header_line} lists no hours. Leave out `hours_across=`.")
    days = wide.pop(day_column) if day_column else pd.Series(day or _title_day(table), wide.index)
    labels = wide.drop(columns=headings).dropna(axis=1, how="all").fillna("")
    names = labels.agg(" ".join, axis=1) if labels.shape[1] else pd.Series("value", wide.index)
    keys = pd.MultiIndex.from_arrays([days, names])
    if len(bad := np.flatnonzero(keys.duplicated() | days.isna())):
        raise TableError(
            f"line {table.lines[bad[0]]} has no day, or repeats the day and name of a row above "
            "it. Correct it, or leave it out with `skip_lines=`."
        )
    long = wide[headings].set_axis(keys).stack().unstack(1, sort=False)
    order = pd.MultiIndex.from_product([days.unique(), headings])
    # A day shorter than the header leaves its last cells empty.
    long = long.reindex(order, columns=names.unique()).dropna(how="all")
    lines = pd.Series(table.lines, keys).unstack(sort=False).reindex(long.index.get_level_values(0))
    hours = long.index.get_level_values(1).str.replace(r"\.\d$", "", regex=True)
    columns = {"date": long.index.get_level_values(0), "hour": hours, **dict(long.items())}
    texts = {
        name: pa.chunked_array([pa.array(cells, pa.string(), from_pandas=True)])
        for name, cells in columns.items()
    }
    turned = replace(table, columns=texts, lines=lines.min(axis=1).to_numpy(np.int64))
    return turned, lines.fillna(0).astype(np.int64)


def _title_day(table: Table) -> str:
    titles = (row for line, row in table.notes.items() if line < table.header_line)
    days = {cell for row in titles for cell in row if re.fullmatch(STAMP, cell, re.IGNORECASE)}
    if len(days) != 1:
        raise TableError(
            f"the lines above line {table.header_line} do not name one day for its hours. "
            "Set it, as in `day='2024-01-31'`."
        )
    return days.pop()
