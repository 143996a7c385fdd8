"""One reading of a CSV file: its table, then its stamps, then its values."""

import re
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd
import pyarrow.compute as pc

from workbench.engine import context
from workbench.io.csv.layout import Table, find_table, fold
from workbench.io.csv.numbers import ValueReader
from workbench.io.csv.sheet import read_sheet, trimmed
from workbench.io.csv.split import find_separator
from workbench.io.text import TableError, read_utf8
from workbench.timeseries.sources.tables import hours, time_columns
from workbench.timeseries.sources.tables.local import missing_column
from workbench.timeseries.sources.tables.stamps import (
    STAMP,
    Stamps,
    add_clock,
    parse_stamps,
    without_offsets,
)
from workbench.timeseries.sources.tables.time_columns import mostly, require_column
from workbench.timeseries.sources.tables.wall_clock import (
    choose_zone,
    index_by_instant,
    mend_offsets,
)
from workbench.timeseries.sources.tables.zone_labels import NamedZone, named_zone

if TYPE_CHECKING:
    from workbench.timeseries.sources.tables.csv import CsvSource


def table_in(data: bytes, source: "CsvSource") -> tuple[str, Table]:
    """The separator and the table of UTF-8 text."""
    separator = source.separator or find_separator(data, STAMP)
    sheet = read_sheet(data, separator)
    header_line = source.header_line or hours.find_hours_across(sheet, source.skip_lines)
    hint = time_columns.TIME_NAME
    if source.datetime_column:
        hint = f"^{re.escape(source.datetime_column.strip())}$"
    return separator, find_table(
        sheet, STAMP, header_hint=hint, header_line=header_line, skip_lines=source.skip_lines
    )


class CsvReading:
    def __init__(self, source: "CsvSource") -> None:
        self.source = source
        self.details: dict[str, str] = {}
        path = Path(source.file_path).expanduser()
        self.separator, self.table = table_in(read_utf8(path, source.encoding), source)
        self.lines_by_cell: pd.DataFrame | None = None
        self._describe_table()
        self.stamp_column, self.time_column = self._find_time_columns()

    def read(self) -> tuple[pd.DataFrame, dict[str, str], pd.Series | pd.DataFrame]:
        context.check_cancelled()
        stamps, zone = self._read_stamps()
        frame = self._read_values()
        frame, rows = index_by_instant(frame, stamps, zone, self.source.repeated_hour, self._place)
        if dropped := len(self.table.lines) - len(rows):
            self.details["empty rows in skipped hours"] = f"{dropped} left out"
        frame.index.name = self.source.datetime_column or self.stamp_column
        lines, by_cell = (
            pd.Series(self.table.lines[rows], frame.index, name="line"),
            self.lines_by_cell,
        )
        if by_cell is None or by_cell.shape[1] == 1:
            return frame, self.details, lines
        own = {name: by_cell.get(self.table.find(name)) for name in frame.columns}
        found = {
            name: lines if cells is None else cells.to_numpy()[rows] for name, cells in own.items()
        }
        return frame, self.details, pd.DataFrame(found, frame.index)

    def _place(self, row: int) -> str:
        return f"line {self.table.lines[row]}"

    def _state(self, topic: str, fact: object, option: object) -> None:
        self.details[topic] = f"{fact} ({'detected' if option is None else 'set'})"

    def _describe_table(self) -> None:
        source, table = self.source, self.table
        self.details["encoding"] = f"{source.encoding} (set)" if source.encoding else "UTF-8"
        self._state("separator", repr(self.separator), source.separator)
        self._state("header", f"line {table.header_line}", source.header_line)
        if left_out := sorted({*table.notes, *source.skip_lines}):
            more = f" and {len(left_out) - 10:,} more" if len(left_out) > 10 else ""
            self.details["lines left out"] = ", ".join(map(str, left_out[:10])) + more

    def _find_time_columns(self) -> tuple[str, str | None]:
        source, table = self.source, self.table
        if source.datetime_column:
            name: str | None = require_column(table, source.datetime_column, "datetime_column")
        else:
            name = time_columns.find_stamp_column(table)
        if source.hours_across:
            self.table, self.lines_by_cell = hours.hours_down(table, name, str(source.day or ""))
            return "date", "hour"
        is_timed = name and mostly(table.columns[name], r".*\d:\d\d.*|\d{9,}")
        if source.hours_across is None and not is_timed and hours.hour_headings([*table.columns]):
            raise TableError(
                f"line {table.header_line} has the hours of the day across its columns. Set "
                "`hours_across=True` to make a row of each, or `False` to keep them as columns."
            )
        time = source.time_column and require_column(table, source.time_column, "time_column")
        return name or time_columns.guess_stamp_column(table), time

    def written_stamps(self) -> tuple[Stamps, bool]:
        """The stamps before a zone is chosen, and whether hour numbers are still to be added."""
        source = self.source
        cells = self.table.columns[self.stamp_column]
        stamps = parse_stamps(cells, self._place, source.datetime_format, source.day_first)
        whole_days = stamps.values.is_normalized and not stamps.absolute.any()
        if self.time_column and not whole_days:
            raise TableError(
                f"column {self.stamp_column!r} holds more than days, so no hours can be added to "
                "it. Leave out `time_column=`, or correct `datetime_column=`."
            )
        if whole_days and not self.time_column:
            days_repeat = not stamps.values.is_unique
            if days_repeat or not source.datetime_column:
                self.time_column = time_columns.find_time_column(
                    self.table, self.stamp_column, days_repeat
                )
            if not self.time_column and 2 * stamps.values.nunique() < len(cells):
                raise time_columns.NoTimeAxisError(
                    f"{self._place(int(stamps.values.duplicated().argmax()))} repeats a day, as "
                    "most rows do. Name the column of hours with `time_column=`, or keep one row "
                    "for each day."
                )
        if source.timezone and stamps.form == "ISO 8601" and stamps.absolute.any():
            stamps = self._mended(stamps, source.timezone)
        if self.time_column and len(cells):
            return self._add_clock_times(stamps, self.time_column)
        return stamps, False

    def _read_stamps(self) -> tuple[Stamps, str]:
        source = self.source
        stamps, numbered = self.written_stamps()
        zone, self.details["time zone"] = choose_zone(
            stamps, source.timezone, self.named_zone(stamps), self._place, str(source.file_path)
        )
        if self.time_column and numbered:
            numbers = self.table.columns[self.time_column]
            stamps = hours.add_hour_numbers(stamps, numbers, source.first_hour, zone, self._place)
        names = " + ".join(map(repr, filter(None, (self.stamp_column, self.time_column))))
        self._state("time column", names, source.datetime_column)
        self._state("time format", stamps.form, source.datetime_format or source.day_first)
        return stamps, zone

    def _mended(self, stamps: Stamps, zone: str) -> Stamps:
        if stamps.values.is_unique:
            return stamps
        written = parse_stamps(without_offsets(self.table.columns[self.stamp_column]), self._place)
        return mend_offsets(stamps, written, zone, self._place, str(self.source.file_path))

    def _add_clock_times(self, days: Stamps, name: str) -> tuple[Stamps, bool]:
        """The stamps, and whether the column holds hour numbers, which have to await the zone."""
        cells = written = trimmed(self.table.columns[name])
        counts_hours = time_columns.is_end(name) or self.source.first_hour is not None
        if mostly(cells, time_columns.HOUR_RANGE):
            cells = pc.replace_substring_regex(cells, r"^(\d+).*", r"\1:00")
        elif not mostly(cells, hours.CLOCK_TIME) or (counts_hours and mostly(cells, r"\d+:00")):
            return days, True
        stamps = add_clock(days, cells)
        if stamps.values.hasnans:
            row = int(stamps.values.isna().argmax())
            raise TableError(
                f"{self._place(row)}: {written[row].as_py() or ''!r} is not a time of day. "
                "Correct it, or set `time_column=`."
            )
        return stamps, False

    def named_zone(self, stamps: Stamps) -> NamedZone | None:
        if stamps.absolute.all():
            return None
        around = [cell for row in self.table.notes.values() for cell in row]
        for name, cells in self.table.columns.items():
            if len(cells) and re.fullmatch(r"tz|time[ _]?zone|zeitzone", fold(name)):
                around.append(cells[0].as_py() or "")
        header = f"{stamps.label} ; {self.stamp_column} ; {self.time_column or ''}"
        return named_zone(header, " ; ".join(around))

    def _read_values(self) -> pd.DataFrame:
        source, table = self.source, self.table
        columns = {
            name: cells
            for name, cells in table.columns.items()
            if name not in {self.stamp_column, self.time_column}
        }
        reader = ValueReader(
            columns,
            table.lines,
            self.separator,
            source.decimal,
            source.thousands,
            source.missing_values,
        )
        as_text = {require_column(table, name, "text_columns") for name in source.text_columns}
        values = {}
        for wanted in source.columns or columns:
            context.check_cancelled()
            name = table.find(wanted)
            if name is None or name == self.stamp_column:
                raise missing_column(wanted, list(columns), "columns")
            if name == self.time_column:
                reader.columns = {**columns, name: table.columns[name]}
            values[wanted] = reader.text(name) if name in as_text else reader.values(name)
        for topic, items in reader.facts.items():
            option = {"decimal": source.decimal, "thousands": source.thousands}.get(topic)
            self._state(topic, ", ".join(list(items)[:10]), option)
        # The copy packs columns together, without which pandas warns about a wide frame.
        return pd.DataFrame(
            values,
            index=pd.RangeIndex(len(table.lines)),
            columns=pd.Index(list(values), dtype="str"),
            copy=len(values) > 50,
        )
