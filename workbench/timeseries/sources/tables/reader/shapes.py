"""Tables whose times are not in one column, turned into ones that have a date in each row."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from workbench.io.csv.layout import find_table
from workbench.io.csv.names import TOTAL
from workbench.io.csv.numbers import is_number
from workbench.io.csv.sheet import Positions, Sheet, TextColumn, matches, trimmed
from workbench.io.csv.split import is_match
from workbench.io.csv.table import Table
from workbench.io.text import Choice, TableError
from workbench.timeseries.sources.tables import time_columns
from workbench.timeseries.sources.tables.clock.hours import CLOCK_TIME, HOUR_NUMBER, HOUR_RANGE
from workbench.timeseries.sources.tables.clock.stamps import DAY, STAMP, WRITTEN_STAMP
from workbench.timeseries.sources.tables.clock.statements import title_days, words_of
from workbench.timeseries.sources.tables.local import require_name
from workbench.timeseries.sources.tables.time_columns import NoTimeAxisError, mostly

if TYPE_CHECKING:
    from workbench.timeseries.sources.tables.file_source import FileSource

_TITLE_ROWS = 60
_MOST_TITLE_CHARS = 2_000
_TIME_OF_DAY = f"{HOUR_NUMBER}|{HOUR_RANGE}|{CLOCK_TIME}"
_HOUR_HEADING = rf"(?i){HOUR_NUMBER}|(\d\d?)(?::\d\d){{0,2}}(?: ?[-–] ?\d\d?(?::\d\d){{0,2}})?"
_PART_NAMES = {
    "year": "year|yr|yy|yyyy|jahr|rok|année|annee|año|ano|anno|jaar|år",
    "month": "month|mon|mo|mm|monat|miesiąc|mois|mes|mês|mese|maand|måned|månad",
    "day": "day|dy|dd|day of month|tag|dzień|jour|día|dia|giorno|dag",
    "day of year": "doy|day of year",
    "hour": "hour|hr|hh|stunde|godzina|heure|hora|ora|uur",
    "minute": "minutes?|mi|mn|mm|min|minuta|minuto|minuut",
    "second": "seconds?|sec|ss",
}


@dataclass(frozen=True, eq=False, repr=False)
class Shape:
    """A table, with whatever its layout has already settled about its columns."""

    table: Table
    stamp_column: str | None = None
    time_column: str | None = None
    series_column: str | None = None
    first_hour: int | None = None
    note: str = ""
    """How it was turned. Empty if it is as it was written."""


def find_shape(sheet: Sheet, source: "FileSource") -> Shape:
    kind, line = _odd_header(sheet, source)
    hint = time_columns.TIME_NAME
    if source.datetime_column:
        hint = f"^{re.escape(source.datetime_column.strip())}$"
    # Without dates, a row of data is known by its year or its hour.
    key = {"parts": r"\d{1,4}(?:\.0)?", "hours": _TIME_OF_DAY}.get(kind, STAMP)
    table = find_table(
        sheet,
        key,
        header_hint=hint,
        header_line=line,
        skip_lines=source.skip_lines,
        is_chosen=bool(source.header_line),
    )
    if kind == "days across":
        return _days_down(table)
    if kind == "hours":
        return _on_one_day(table, source)
    if source.hours_across or (source.hours_across is None and hour_headings([*table.columns])):
        return _hours_down(table, source)
    return _joined(table, source, has_dates=kind != "parts")


def hour_headings(names: Sequence[str]) -> list[str]:
    """The names that are hours, if there are enough of them, in order, to make a day."""
    if len(names) < 23:
        return []
    found = [match for name in names if (match := re.fullmatch(_HOUR_HEADING, name))]
    hours = [int(match[1] or match[2]) for match in found]
    if len(set(hours)) < 23:
        return []
    # A day of ends may close with 00:00.
    steps = {(later - hour) % 24 for hour, later in pairwise(hours)}
    return [match[0] for match in found] if hours[0] <= 1 and steps <= {0, 1, 2} else []


def _odd_header(sheet: Sheet, source: "FileSource") -> tuple[str, int | None]:
    """The kind and line of a header that the dates in the rows below it do not lead to."""
    start = int(sheet.lines.searchsorted(source.header_line or 0))
    top = list(sheet.rows(np.arange(start, min(len(sheet.lines), start + 2))).values())
    if len(top) == 2 and _starts_plainly(*top) and not source.skip_lines:
        return "", source.header_line
    head = sheet.rows(np.arange(start, min(len(sheet.lines), start + _TITLE_ROWS)))
    rows = [
        (int(sheet.lines[position]), row)
        for position, row in head.items()
        if any(row) and sheet.lines[position] not in source.skip_lines
    ]
    for at, (line, row) in enumerate(rows[:1] if source.header_line else rows):
        if source.header_line not in (None, line):
            break
        if hour_headings(row):
            return "hours across", line
        undated = [cell for cell in row if not is_match(cell, WRITTEN_STAMP)]
        if len(undated) < len(row) and any(map(is_number, undated)):
            break
        below = [other for _, other in rows[at + 1 : at + 5] if not TOTAL.match(other[0])]
        if (
            below
            and any(map(is_number, chain(*below)))
            and source.datetime_format not in ("epoch", "excel")
        ):
            is_undated = not any(is_match(c, WRITTEN_STAMP) for other in below for c in other)
            kind = _kind_of_header(row, below[:2]) if is_undated else ""
            if kind and not any(is_match(cell, STAMP) for cell in rows[-1][1][:1]):
                return kind, line
    return "", source.header_line


def _starts_plainly(names: list[str], row: list[str]) -> bool:
    """Words, above a stamp and a number. Most files do, and are spared the search."""
    has_data = len(row) > 1 and is_match(row[0], STAMP) and is_number(row[-1])
    is_header = len(names) == len(row) and names[-1][:1].isalpha()
    return has_data and is_header and not hour_headings(names)


def _kind_of_header(row: list[str], below: list[list[str]]) -> str:
    def holds(n: int, pattern: str) -> bool:
        return any(n < len(other) and is_match(other[n], pattern) for other in below)

    days = [n for n, cell in enumerate(row) if is_match(cell, rf"(?:{DAY})(?: 0?0:00(?::00)?)?")]
    if days:
        has_numbers = any(is_number(cell) for other in below for cell in other[days[0] :])
        is_wide = len(days) > 1 or (time_columns.is_hour(row[0]) and holds(0, _TIME_OF_DAY))
        return "days across" if days[0] and has_numbers and is_wide else ""
    if any(map(is_number, row)):
        return ""
    parts = _parts(row)
    if "year" in parts and parts.keys() & {"month", "day of year"}:
        return "parts" if holds(row.index(parts["year"]), r"\d\d(\d\d)?(\.0)?") else ""
    has_hours = any(
        holds(n, _TIME_OF_DAY if time_columns.is_hour(name) else CLOCK_TIME)
        and not is_match(name, CLOCK_TIME)
        for n, name in enumerate(row[:2])
    )
    is_stamped = any(is_match(cell, STAMP) for other in below for cell in other[:2])
    return "hours" if has_hours and not is_stamped and sum(map(bool, row)) > 1 else ""


def _parts(names: Collection[str]) -> dict[str, str]:
    """The columns that are named as parts of a time. The first `mm` is the month."""
    found: dict[str, str] = {}
    for name in names:
        words = words_of(re.sub(r"\(.*?\)|\[.*?\]", "", name))
        free = (part for part in _PART_NAMES if part not in found)
        if part := next((part for part in free if re.fullmatch(_PART_NAMES[part], words)), None):
            found[part] = name
    return found


def _joined(table: Table, source: "FileSource", has_dates: bool) -> Shape:
    """Join a year, month and day, and an hour and minute, that have columns of their own."""
    has_minutes = any(name[:2].lower() in ("mi", "mm", "mn") for name in table.columns)
    parts = _parts(table.columns) if has_minutes or not has_dates else {}
    if has_dates and not {"hour", "minute"} <= parts.keys():
        return Shape(table)

    def text(part: str) -> TextColumn | str:
        if part not in parts:
            return "1" if part == "day" else "00"
        cells = pc.replace_substring_regex(trimmed(table.columns[parts[part]]), r"\.0$", "")
        return pc.utf8_lpad(cells, 2, "0")

    made: dict[str, TextColumn] = {}
    used = []
    if has_dates:
        day = time_columns.find_stamp_column(table)
        if not day or source.time_column or mostly(table.columns[day], r".*\d:\d\d.*|\d{9,}"):
            return Shape(table)
    elif "month" in parts:
        used = ["year", "month", "day"]
        years = pc.replace_substring_regex(text("year"), r"^(69|[7-9]\d)$", r"19\1")
        years = pc.replace_substring_regex(years, r"^(\d\d)$", r"20\1")
        made["date"] = pc.binary_join_element_wise(years, text("month"), text("day"), "-")
    else:
        used = ["year", "day of year"]
        ordinal = pc.binary_join_element_wise(text("year"), text("day of year"), " ").to_pandas()
        days = pd.to_datetime(ordinal, format="%Y %j", errors="coerce").dt.strftime("%Y-%m-%d")
        made["date"] = _column(days.fillna(ordinal))
    # `min` is as often a minimum.
    if (
        {"hour", "minute"} <= parts.keys()
        and mostly(text("minute"), r"[0-5]\d|60")
        and (words_of(parts["minute"]) != "min" or "max" not in map(words_of, table.columns))
    ):
        used += ["hour", "minute", "second"]
        made["time"] = pc.binary_join_element_wise(*map(text, used[-3:]), ":")
    if not made:
        return Shape(table)
    names = [parts[part] for part in used if part in parts]
    kept = {name: cells for name, cells in table.columns.items() if name not in names}
    made = {_unused(name, kept): cells for name, cells in made.items()}
    headings = table.headings | dict.fromkeys(made, " ; ".join(map(table.heading, names)))
    return Shape(
        replace(table, columns=made | kept, headings=headings),
        None if has_dates else next(iter(made)),
        [*made][-1] if "hour" in used else parts.get("hour"),
        note=f"times from {', '.join(map(repr, names))}",
    )


def _on_one_day(table: Table, source: "FileSource") -> Shape:
    """For hours in a column, under a title that gives their day."""
    hours = source.time_column and require_name(source.time_column, table.columns, "time_column")
    hours = hours or time_columns.find_time_column(table, "", days_repeat=True)
    name, day = _unused("date", table.columns), _day_of(table, source)
    columns = {name: _column([day] * len(table.lines)), **table.columns}
    # A day's own report begins with its first hour.
    first = 1 if hours and matches(table.columns[hours].slice(0, 1), "0?1").any() else None
    return Shape(replace(table, columns=columns), name, hours, None, first, f"one day, {day}")


def _day_of(table: Table, source: "FileSource") -> str:
    days = [str(source.day)] if source.day else title_days(table)
    if len(days) == 1:
        return days[0]
    # A date in the file's name, or the day on which it was made, is only worth offering.
    around = " ; ".join([Path(source._location).name, *chain(*table.notes.values())])
    nearby = re.findall(rf"(?i)(?<!\d)(?:{DAY})(?!\d)", around[:_MOST_TITLE_CHARS])
    offered = days or list(dict.fromkeys(nearby))
    dates = (
        pd.to_datetime(text, format="mixed", dayfirst=not text[:4].isdigit(), errors="coerce")
        for text in offered
    )
    raise (TableError if days else NoTimeAxisError)(
        f"the lines above line {table.header_line} do not name one day for its hours."
        + ("" if days else " Add it there, or give it as `day`."),
        (
            Choice(f"{found:%d %B %Y}", {"day": f"{found:%Y-%m-%d}"})
            for found in dates
            if pd.notna(found)
        ),
    )


def _hours_down(table: Table, source: "FileSource") -> Shape:
    if source.datetime_column:
        days: str | None = require_name(source.datetime_column, table.columns, "datetime_column")
    else:
        days = time_columns.find_stamp_column(table)
    if source.hours_across is None:
        if days and mostly(table.columns[days], r".*(?:[1-9]:\d\d|[12]0:\d\d).*|\d{9,}"):
            return Shape(table)
        raise TableError(
            f"line {table.header_line} has the hours of the day across its columns.",
            [
                Choice("Make a row of each hour", {"hours_across": True}),
                Choice("Keep them as columns", {"hours_across": False}),
            ],
        )
    hours = {name: re.sub(r"\.\d$", "", name) for name in table.columns}
    hours = {name: hour for name, hour in hours.items() if re.fullmatch(_HOUR_HEADING, hour)}
    if not hours:
        raise TableError(
            f"line {table.header_line} lists no hours.",
            [Choice("Read it as it stands", {"hours_across": None})],
        )
    if hours[last := [*hours][-1]].startswith(("00:00", "0:00")) and len(hours) > 1:
        hours[last] = "24:00"
    if not days:
        days = _unused("date", table.columns)
        cells = _column([_day_of(table, source)] * len(table.lines))
        table = replace(table, columns={days: cells, **table.columns})
    return _turned(table, hours, "hour", {"date": days})


def _days_down(table: Table) -> Shape:
    days = {name: name for name in table.columns if is_match(name, WRITTEN_STAMP)}
    rest = replace(table, columns={n: c for n, c in table.columns.items() if n not in days})
    hours = time_columns.find_time_column(rest, "", days_repeat=True)
    first = next(iter(rest.columns))
    if not hours and first.startswith("Unnamed") and mostly(rest.columns[first], _TIME_OF_DAY):
        hours = first
    return _turned(table, days, "date", {"hour": hours} if hours else {})


def _turned(table: Table, across: dict[str, str], role: str, down: dict[str, str]) -> Shape:
    """A row for each cell under the headings `across`, which are its `role`: its date or hour."""
    height, width = len(table.lines), len(across)
    values = pa.chunked_array(
        [chunk for name in across for chunk in trimmed(table.columns[name]).chunks], pa.string()
    )
    # Each day's hours stay together and in order. A short day leaves a cell empty.
    cells: Positions = np.arange(height * width)
    cells = cells.reshape(width, height).T.ravel() if role == "hour" else cells
    cells = cells[np.asarray(values.is_valid())[cells]]
    column, row = np.divmod(cells, max(height, 1))
    columns = {role: _column([*across.values()]).take(column), "value": values.take(cells)}
    columns |= {kind: table.columns[name].take(row) for kind, name in down.items()}
    if labels := _labels(table, {*across, *down.values()}, [*down.values()]):
        texts = (trimmed(table.columns[name]).fill_null("") for name in labels)
        columns["series"] = pc.binary_join_element_wise(*texts, " ").take(row)
    stored = [table.numbers[name] for name in across if name in table.numbers]
    turned = replace(
        table,
        columns=columns,
        lines=table.lines[row],
        fields={"value": np.array([table.fields[name] for name in across])[column]},
        headings={role: next(iter(across))} | {k: table.heading(n) for k, n in down.items()},
        numbers={"value": np.concatenate(stored)[cells]} if stored else {},
    )
    hours, series = ("hour" if "hour" in columns else None), ("series" if labels else None)
    return Shape(
        turned, "date", hours, series, note=f"{'days' if role == 'date' else 'hours'} across"
    )


def _labels(table: Table, taken: set[str], keys: list[str]) -> list[str]:
    """The columns that name each row's series: those of text, or else of numbers if need be."""
    others = [
        name
        for name, cells in table.columns.items()
        if name not in taken and trimmed(cells).null_count < len(cells) and not TOTAL.match(name)
    ]
    texts = [name for name in others if not mostly(table.columns[name], r"[-+\d.,' ]+")]
    rows = pd.DataFrame({name: table.columns[name].to_pandas() for name in [*keys, *texts]})
    is_hour = bool(keys) and mostly(table.columns[keys[0]], _TIME_OF_DAY)  # One hour may repeat.
    return others if rows.empty or rows.duplicated().sum() > is_hour * len(rows) // 20 else texts


def _column(cells: Sequence[str] | pd.Series) -> TextColumn:
    return pa.chunked_array([pa.array(np.asarray(cells, object), pa.string(), from_pandas=True)])


def _unused(name: str, taken: Collection[str]) -> str:
    return _unused(f"{name}_", taken) if name in taken else name
