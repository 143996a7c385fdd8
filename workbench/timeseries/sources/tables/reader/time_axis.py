"""What a text table shows of its times, gathered in one pass before anything is decided."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.io.csv.sheet import Positions, TextColumn, trimmed
from workbench.io.csv.table import FaultyRowsError, Table
from workbench.io.text import Choice, TableError
from workbench.timeseries.sources.tables import time_columns
from workbench.timeseries.sources.tables.clock import hours, statements
from workbench.timeseries.sources.tables.clock.stamps import (
    WRITTEN_STAMP,
    Place,
    Stamps,
    add_clock,
    parse_stamps,
    past_midnight,
)
from workbench.timeseries.sources.tables.clock.statements import Edge, Preamble
from workbench.timeseries.sources.tables.clock.zone_labels import NamedZone
from workbench.timeseries.sources.tables.local import require_name
from workbench.timeseries.sources.tables.reader.shapes import Shape
from workbench.timeseries.sources.tables.time_columns import mostly

if TYPE_CHECKING:
    from workbench.timeseries.sources.tables.file_source import FileSource

_FORMATS = (
    *(
        f"{day}{clock}"
        for day in ("%y/%m/%d", "%y-%m-%d", "%y.%m.%d", "%d%m%Y", "%m%d%Y")
        for clock in ("", " %H:%M", " %H:%M:%S")
    ),
    *(
        f"{day} {clock}"
        for day in ("%d.%m.%Y", "%Y-%m-%d")
        for clock in ("%H.%M", "%H.%M.%S", "%H")
    ),
    *(f"%Y年%m月%d日{clock}" for clock in ("", " %H:%M", " %H:%M:%S")),
    *("%H:%M %d.%m.%Y", "%H:%M %d/%m/%Y", "%H:%M %m/%d/%Y", "%H:%M %Y-%m-%d"),
    *("%d%b%Y:%H:%M:%S", "%d/%b/%Y:%H:%M:%S %z", "%Y-%m-%d-%H", "%Y-%m-%d-%H-%M", "%Y-%j"),
    *("%m/%Y", "%m.%Y", "%b-%y", "excel"),
)
"""Forms that are never assumed, and are offered where they fit."""
_SAMPLE_ROWS = 50
_LEADING_COLUMNS = 3


class TimeAxis(NamedTuple):
    columns: list[str]
    """That of the stamps or days, then any of hours and of their parts."""
    stamps: Stamps
    hours: Positions | None
    """Numbers that are still to be added to the days, once the zone is known."""
    parts_of_hour: Positions | None
    heading: str
    zone: NamedZone | None
    edge: Edge | None
    """Which end of an interval the header, or else the title, says that a stamp marks."""


def stamp_column(shape: Shape, source: "FileSource") -> str:
    table = shape.table
    if shape.stamp_column:
        return shape.stamp_column
    if source.datetime_column:
        return require_name(source.datetime_column, table.columns, "datetime_column")
    try:
        return time_columns.find_stamp_column(table) or time_columns.guess_stamp_column(table)
    except time_columns.NoTimeAxisError as error:
        ways = [
            Choice(way.label, {"datetime_column": name, **way.options})
            for name, cells in list(table.columns.items())[:_LEADING_COLUMNS]
            if not cells.null_count
            for way in _other_ways(table, name, cells, [])
        ]
        error.reword(error.cause, [*ways, *error.choices])
        raise


def find_axis(
    shape: Shape, preamble: Preamble, files: Positions, source: "FileSource", place: Place
) -> TimeAxis:
    table, name = shape.table, stamp_column(shape, source)
    time = shape.time_column
    if source.time_column and not time:
        time = require_name(source.time_column, table.columns, "time_column")
    cells = table.columns[name]
    if 2 * cells.null_count > len(cells) and (
        time or time_columns.find_time_column(table, name, True)
    ):
        cells = pc.fill_null_forward(cells)  # The day is written once, above or beside its hours.
    stamps = _parsed(table, name, cells, source, place)
    whole_days = stamps.values.is_normalized and not stamps.absolute.any()
    if time and not whole_days:
        raise TableError(
            f"column {name!r} holds more than days, so no hours can be added to it.",
            [Choice("Use it alone", {"time_column": None})],
        )
    if whole_days and not time:
        days_repeat = pd.MultiIndex.from_arrays([files, stamps.values]).has_duplicates
        if days_repeat or not source.datetime_column:
            time = time_columns.find_time_column(table, name, days_repeat)
    columns = [name, time] if time else [name]
    edge = statements.edge_named(table.heading(columns[-1])) or preamble.edge
    numbers = parts = None
    if time and len(cells):
        clocks = trimmed(table.columns[time])
        counts = (source.stamps or edge) == "end" or source.first_hour is not None
        if mostly(clocks, hours.HOUR_RANGE):
            starts = pc.replace_substring_regex(clocks, r"^(\d+).*", r"\1:00")
            stamps = replace(_with_clock(stamps, starts, clocks, place), are_starts=True)
        elif mostly(clocks, hours.CLOCK_TIME) and not (counts and _counts_hours(clocks)):
            stamps = _with_clock(stamps, clocks, clocks, place)
        elif hours.are_compact_clocks(clocks):
            spelled = pc.replace_substring_regex(pc.utf8_lpad(clocks, 4, "0"), r"^\d\d", r"\0:")
            stamps = _with_clock(stamps, spelled, clocks, place)
        else:
            numbers = hours.hour_numbers(clocks, place)
        others = (other for other in table.columns if other not in columns)
        if numbers is not None and (
            part := next((n for n in others if time_columns.is_part_of_hour(table, n)), None)
        ):
            columns.append(part)
            parts = hours.hour_numbers(table.columns[part], place)
        elif counts and source.first_hour is None and numbers is not None and _is_dial(numbers):
            # No hour of a day ends at 0, so these are clock times.
            stamps = _with_clock(stamps, _on_the_hour(numbers), clocks, place)
            numbers = None
    stamps = past_midnight(stamps)
    heading = " ; ".join([stamps.label, *map(table.heading, columns)])
    zone = None
    if not stamps.absolute.all():
        if numbers is None and not source.force_timezone:
            stamps = statements.with_row_offsets(table, stamps, heading)
        zone = statements.zone_of(table, heading, preamble)
    return TimeAxis(columns, stamps, numbers, parts, heading, zone, edge)


def _counts_hours(clocks: TextColumn) -> bool:
    """`01:00` to `24:00`, or to `25:00`, which number the hours of a day."""
    distinct = [cell or "" for cell in clocks.unique().to_pylist()]
    is_whole = all(re.fullmatch(hours.HOUR_NUMBER, cell, re.IGNORECASE) for cell in distinct)
    return is_whole and len(distinct) >= 23 and not any(re.match("0?0:", cell) for cell in distinct)


def _is_dial(numbers: Positions) -> bool:
    return bool(numbers.min() == 0 and numbers.max() < 24)


def _on_the_hour(numbers: Positions) -> TextColumn:
    return pc.binary_join_element_wise(pa.chunked_array([numbers]).cast(pa.string()), "00", ":")


def _with_clock(days: Stamps, clocks: TextColumn, written: TextColumn, place: Place) -> Stamps:
    stamps = add_clock(days, clocks)
    if len(rows := np.flatnonzero(stamps.values.isna())):
        raise FaultyRowsError(
            f"{place(rows[0])}: {written[rows[0]].as_py() or ''!r} is not a time of day.",
            [Choice("Find the column of hours", {"time_column": None})],
        ).at(rows)
    return stamps


def _parsed(
    table: Table, name: str, cells: TextColumn, source: "FileSource", place: Place
) -> Stamps:
    try:
        return parse_stamps(cells, place, source.datetime_format, source.day_first)
    except TableError as error:
        # A header such as `Date (MM/DD/YYYY)` settles what the dates themselves leave open.
        order = re.search(r"(dd|tt|jj)\Wmm\W[yja]|mm\Wdd\Wy", table.heading(name), re.IGNORECASE)
        if order and source.day_first is None and not source.datetime_format:
            return parse_stamps(cells, place, None, bool(order[1]))
        choices = list(_other_ways(table, name, cells, getattr(error, "rows", [])[:1]))
        is_unknown = not choices and len(getattr(error, "rows", [])) == len(cells)
        hint = " An unusual form needs a `datetime_format` pattern." if is_unknown else ""
        error.reword(error.cause + hint, choices)
        raise


def _other_ways(table: Table, name: str, cells: TextColumn, faulty: Any) -> Iterator[Choice]:
    """The options under which a sample of the column, with its faulty cell, does read."""
    rows = np.linspace(0, len(cells) - 1, _SAMPLE_ROWS).astype(np.int64)
    sample = cells.take(pa.array(np.concatenate([faulty, rows]).astype(np.int64)))
    ways: list[tuple[str | None, bool | None]] = [(None, order) for order in (None, True, False)]
    ways += [(form, None) for form in _FORMATS]
    if re.search("epoch|unix|time", name, re.IGNORECASE):
        ways.append(("epoch", None))
    readings: dict[tuple[pd.Timestamp, ...], dict[str, object]] = {}
    for form, day_first in ways:
        with suppress(TableError, ValueError, OverflowError):
            values = parse_stamps(sample, str, form, day_first).values
            if 1950 <= values[0].year <= 2100:
                readings.setdefault(
                    tuple(values), {"datetime_format": form, "day_first": day_first}
                )
    # The example is a cell on which they differ.
    row = max(range(len(sample)), key=lambda n: len({times[n] for times in readings}))
    for times, options in readings.items():
        shown = f"{times[row]:%d %B %Y %H:%M}".removesuffix(" 00:00").lstrip("0")
        yield Choice(f"{sample[row].as_py().strip()} is {shown}", options)
    for other, column in table.columns.items():
        if other != name and mostly(column, WRITTEN_STAMP) and not column.null_count:
            yield Choice(f"The time is in {other!r}", {"datetime_column": other})
