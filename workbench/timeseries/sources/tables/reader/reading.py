"""One reading of text tables or sheets: the place that decides what their times and values are."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import time
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine import context
from workbench.engine.wording import listed
from workbench.io.csv.numbers import ValueReader
from workbench.io.csv.sheet import Positions, trimmed
from workbench.io.csv.table import FaultyRowsError
from workbench.io.text import Choice, TableError
from workbench.io.workbook import as_rows_of_a_sheet
from workbench.timeseries.scope import current_scope
from workbench.timeseries.sources.tables import time_columns
from workbench.timeseries.sources.tables.assembly import (
    Assembly,
    Block,
    RepeatedTimeError,
    combined,
)
from workbench.timeseries.sources.tables.clock import hours, interval_ends
from workbench.timeseries.sources.tables.clock.stamps import Stamps, parse_stamps, without_offsets
from workbench.timeseries.sources.tables.clock.statements import flagged_rows
from workbench.timeseries.sources.tables.clock.wall_clock import mend_offsets
from workbench.timeseries.sources.tables.clock.zone_choice import ChosenZone, choose_zone
from workbench.timeseries.sources.tables.clock.zone_evidence import from_offsets
from workbench.timeseries.sources.tables.local import find_name, require_name
from workbench.timeseries.sources.tables.long_tables import Output
from workbench.timeseries.sources.tables.reader.parts import Part, joined, read_parts
from workbench.timeseries.sources.tables.reader.time_axis import TimeAxis, find_axis
from workbench.timeseries.sources.tables.reading_result import (
    Address,
    ReadFile,
    Reading,
    file_lines,
    file_of,
    line_of,
)

if TYPE_CHECKING:
    from workbench.timeseries.sources.tables.file_source import FileSource

_MANY_CELLS = 1_000_000


def read_files(source: "FileSource", paths: Sequence[Path]) -> tuple[Reading, list[Block]]:
    """The files as one table, and their rows as they were before any overlap was merged."""
    found = _read_files(source, paths)
    if found[0].frame.size > _MANY_CELLS:
        # Arrow would keep the memory of the cells' text, twice the file's size, for itself.
        pa.default_memory_pool().release_unused()
    return found


def _read_files(source: "FileSource", paths: Sequence[Path]) -> tuple[Reading, list[Block]]:
    parts = read_parts(source, paths)
    readings = table_readings(source, parts)
    blocks = [block for reading in readings for block in reading.read()]
    frame, addresses, _ = combined(
        source,
        [reading.assembly for reading in readings],
        blocks,
        lambda line: _place(parts, line),
    )
    frame.index.name = source.datetime_column or readings[0].axis.columns[0]
    read_by = {number: reading for reading in readings for number in reading.numbers}
    many = source._has_many_files
    files = [
        ReadFile(
            str(part.path) if many else source._location,
            part.sheet,
            _describe(part, source) | (read_by[number].details if number in read_by else {}),
        )
        for number, part in enumerate(parts)
    ]
    return Reading(frame, {"files": f"{len(parts):,}"} if many else {}, addresses, files), blocks


def table_readings(source: "FileSource", parts: Sequence[Part]) -> "list[TableReading]":
    """One for each kind of file. One with a header alone counts only if all are so."""
    kinds: dict[Hashable, list[int]] = {}
    for number in [n for n, part in enumerate(parts) if len(part.shape.table.lines)] or [0]:
        kinds.setdefault(parts[number].kind, []).append(number)
    return [TableReading(source, parts, numbers) for numbers in kinds.values()]


class TableReading:
    """Of the parts with these `numbers`, which are alike."""

    def __init__(self, source: "FileSource", parts: Sequence[Part], numbers: list[int]) -> None:
        self.source, self.parts, self.numbers = source, parts, numbers
        own = [parts[number] for number in numbers]
        self.first, self.table = own[0], joined(own)
        self.shape = replace(self.first.shape, table=self.table)
        self.files = np.repeat(numbers, [len(part.shape.table.lines) for part in own])
        self.lines = lines = file_lines(self.files, self.table.lines)
        # As a method it would make a cycle with the assembly, which would keep the file's text.
        self.place: Callable[[int], str] = lambda row: _place(parts, lines[row])
        self.details: dict[str, str] = {}

    def read(self) -> list[Block]:
        context.check_cancelled()
        axis, assembly = self.axis, self.assembly
        with self._offering_skips():
            self._refuse_bare_days()
            if assembly.slots is not None:
                with assembly.overruling():
                    assembly.stamps = self._with_hours()
            ends = self._ends(assembly.stamps)
            names = [name for name in self.table.columns if name not in axis.columns]
            outputs = assembly.outputs(names, [*names, *axis.columns[1:]])
            blocks = assembly.placed(outputs, self._typed(outputs), ends, flagged_rows(self.table))
        source = self.source
        self._state("time column", " + ".join(map(repr, axis.columns)), source.datetime_column)
        self._state("time format", assembly.stamps.form, source.datetime_format or source.day_first)
        return blocks

    @cached_property
    def axis(self) -> TimeAxis:
        with self._offering_skips():
            return find_axis(self.shape, self.first.preamble, self.files, self.source, self.place)

    @cached_property
    def assembly(self) -> Assembly:
        zone = choose_zone(self.axis.stamps, self.axis.zone, self.source, self.place)
        self.details["time zone"] = zone.why
        return self.assembly_in(zone, self._mended(self.axis.stamps))

    def assembly_in(self, zone: ChosenZone, stamps: Stamps) -> Assembly:
        axis, table = self.axis, self.table

        def cells() -> pd.DataFrame:
            names = (name for name in table.columns if name not in axis.columns)
            texts = {name: pd.array(trimmed(table.columns[name]), "str") for name in names}
            return pd.DataFrame(texts, pd.RangeIndex(len(table.lines)))

        slots = axis.hours
        if slots is not None and axis.parts_of_hour is not None:
            slots = slots * axis.parts_of_hour.max() + axis.parts_of_hour - 1
        series: list[Hashable] = [self.shape.series_column] if self.shape.series_column else []
        found = Assembly(
            self.source, stamps, zone, self.place, cells, self.files, slots, series, self.details
        )
        found.find_series()
        return found

    @contextmanager
    def _offering_skips(self) -> Iterator[None]:
        try:
            yield
        except FaultyRowsError as error:
            if isinstance(error, RepeatedTimeError) and (zone := self._zone_of_offsets()):
                mend = Choice(f"A few offsets are wrong for {zone}", {"timezone": zone})
                error.reword(error.cause, [mend, *error.choices])
            rows, error.rows = error.rows, error.rows[:0]
            raise error.leaving_out(
                np.unique(self.table.lines[rows]), len(np.unique(self.lines))
            ) from None

    def _state(self, topic: str, fact: object, option: object) -> None:
        self.details[topic] = _stated(fact, option)

    def _refuse_bare_days(self) -> None:
        """Where most days repeat, and neither hours nor series were found to tell rows apart."""
        assembly, days = self.assembly, self.axis.stamps.values
        if assembly.series or len(self.axis.columns) > 1 or not days.is_normalized:
            return
        repeats = pd.MultiIndex.from_arrays([self.files, days]).duplicated()
        if 2 * repeats.sum() > len(days):
            choices = [
                Choice(f"The hours are in {name!r}", {"time_column": name})
                for name, cells in assembly.long.cells.items()
                if cells.str.fullmatch(hours.HOUR_NUMBER, case=False).all()
                and not assembly.long.surplus([name])
                and repeats.mean() > 0.9
            ]
            raise time_columns.NoTimeAxisError(
                f"{self.place(int(repeats.argmax()))} repeats a day, as most rows do.",
                [*choices, *assembly.long.choices()],
            )

    def _with_hours(self) -> Stamps:
        source, axis, assembly = self.source, self.axis, self.assembly
        assert axis.hours is not None and assembly.slots is not None  # noqa: PT018
        first: int | None = (
            self.shape.first_hour if source.first_hour is None else source.first_hour
        )
        if first is None and (source.stamps or axis.edge) == "end" and axis.hours.min() > 0:
            first = 1
        if first is None:
            first = hours.find_first_hour(axis.hours, self.place)
        if axis.parts_of_hour is None:
            per_hour, slots = hours.periods_per_hour(axis.hours), assembly.slots - first
        else:
            per_hour = int(axis.parts_of_hour.max())
            slots = assembly.slots - first * per_hour
        stamps = hours.add_periods(
            axis.stamps, slots, per_hour, assembly.zone.name, assembly.strands, self.place
        )
        return replace(stamps, form=f"{stamps.form} from {first}")

    def _ends(self, stamps: Stamps) -> interval_ends.Ends | None:
        """The option comes first, then the header, then the title. A shape alone is no proof."""
        source, axis = self.source, self.axis
        if stamps.are_starts or not len(stamps.values):
            return None
        earliest, latest = int(stamps.values.asi8.argmin()), int(stamps.values.asi8.argmax())
        first, last = self._written_clock(earliest), self._written_clock(latest)
        if edge := source.stamps or axis.edge:
            if edge == "end":
                why = "set" if source.stamps else "the file says so"
                self.details["stamps"] = f"ends of intervals, moved to their starts ({why})"
        elif not self._begins_a_day(stamps, earliest):
            if not stamps.absolute[earliest]:
                first, last = (t - t.normalize() for t in stamps.values[[earliest, latest]])
                first = first or self._written_clock(earliest)  # It may be 24:00.
            if first is not None and last is not None:
                interval_ends.refuse_likely_ends(stamps.values, first, last, stamps.has_hour_24)
        are_dates = first is None and not axis.columns[1:]
        return interval_ends.ends_under(axis.heading, edge, are_dates)

    def _written_clock(self, row: int) -> pd.Timedelta | None:
        written = self.table.columns[self.axis.columns[-1]][row].as_py() or ""
        clock = re.search(r"(\d\d?):(\d\d)", written)
        return clock and pd.Timedelta(hours=int(clock[1]), minutes=int(clock[2]))

    def _begins_a_day(self, stamps: Stamps, row: int) -> bool:
        """Whether a stamp on another clock is a midnight of UTC, or of the user's own zone."""
        if stamps.has_hour_24 or not (stamps.absolute[row] or self.assembly.zone.name == "UTC"):
            return False
        scope, instant = current_scope(), stamps.values[row].tz_localize("UTC")
        zones = filter(None, ("UTC", self.source.timezone, scope and scope.timezone))
        return any(instant.tz_convert(zone).time() == time() for zone in zones)

    def _as_written(self) -> Stamps | None:
        """The clock times of stamps whose offsets put some of them on top of others."""
        stamps = self.axis.stamps
        if stamps.form != "ISO 8601" or not stamps.absolute.any() or stamps.values.is_unique:
            return None
        with suppress(TableError):
            return parse_stamps(without_offsets(self.table.columns[self.axis.columns[0]]), str)
        return None

    def _mended(self, stamps: Stamps) -> Stamps:
        zone = self.source.timezone
        if not (zone and (written := self._as_written())):
            return stamps
        return mend_offsets(stamps, written, zone, self.place, self.source._location)

    def _zone_of_offsets(self) -> str | None:
        if not (written := self._as_written()) or (
            not written.values.is_unique
            and written.values.duplicated().sum() >= self.axis.stamps.values.duplicated().sum()
        ):
            return None
        return from_offsets(self.axis.stamps.values, written.values, None).zone

    def _typed(self, outputs: Sequence[Output]) -> list[Block]:
        source, table = self.source, self.table
        taken = {
            str(name): (rows, str(own))
            for rows, columns in outputs
            for name, own in columns.items()
        }

        def cut(cells: Any, rows: Positions | None) -> Any:
            return cells if rows is None else cells.take(rows)

        def place(name: str, row: int) -> str:
            rows = taken[name][0]
            return self.place(row if rows is None else rows[row])

        # Columns that were not asked for can still show how the table writes its numbers.
        unasked = table.columns.keys() - {own for _, own in taken.values()} - {*self.axis.columns}
        every = {name: (None, name) for name in unasked} | taken
        # Each `take` would join a column's chunks again.
        parted = {own for rows, own in taken.values() if rows is not None}
        strings = table.columns | {
            own: pa.chunked_array([table.columns[own].combine_chunks()]) for own in parted
        }
        reader = ValueReader(
            {name: cut(strings[own], rows) for name, (rows, own) in every.items()},
            place,
            self.first.separator or "",
            source.decimal,
            source.thousands,
            source.missing_values,
            {
                n: cut(table.numbers[own], rows)
                for n, (rows, own) in every.items()
                if own in table.numbers
            },
        )
        known = list(dict.fromkeys([*table.columns, *map(str, self.assembly.available)]))
        as_text = {find_name(name, known) for name in source.text_columns}
        for name in source.text_columns if len(self.numbers) == len(self.parts) else ():
            require_name(name, known, "text_columns", source.text_columns)
        blocks = []
        for rows, columns in outputs:
            values, lines = {}, cut(self.lines, rows)
            addresses: dict[Hashable, Address] = {}
            for name, own in ((str(name), str(own)) for name, own in columns.items()):
                context.check_cancelled()
                is_text = as_text & {own, find_name(name, known)} - {None}
                values[name] = reader.text(name) if is_text else reader.values(name)
                fields = table.fields.get(own, 0)
                addresses[name] = Address(
                    lines, fields if isinstance(fields, int) else cut(fields, rows)
                )
            # The copy packs columns together, without which pandas warns about a wide frame.
            names = pd.Index(list(values), dtype="str")
            frame = pd.DataFrame(values, pd.RangeIndex(len(lines)), names, copy=len(values) > 50)
            blocks.append(Block(frame, addresses, lines))
        for topic, items in reader.facts.items():
            option = {"decimal": source.decimal, "thousands": source.thousands}.get(topic)
            self._state(topic, ", ".join(list(items)[:10]), option)
        return blocks


def _place(parts: Sequence[Part], address: int) -> str:
    part, line = parts[file_of(address)], line_of(address)
    where = f"line {line}" if part.sheet is None else f"sheet {part.sheet!r}, row {line}"
    if len(parts) == 1:
        return where
    is_unique = sum(other.path.name == part.path.name for other in parts) == 1
    return f"{part.path.name if is_unique else part.path}, {where}"


def _stated(fact: object, option: object) -> str:
    return f"{fact} ({'detected' if option is None else 'set'})"


def _describe(part: Part, source: "FileSource") -> dict[str, str]:
    table, header = part.shape.table, f"line {part.shape.table.header_line}"
    if part.sheet is None:
        details = {
            "encoding": f"{source.encoding} (set)" if source.encoding else "UTF-8",
            "separator": _stated(repr(part.separator), source.separator),
        }
    else:
        details = {"sheet": _stated(repr(part.sheet), getattr(source, "sheet", None))}
        header = as_rows_of_a_sheet(header)
    details["header"] = _stated(header, source.header_line)
    if left_out := sorted({*table.notes, *source.skip_lines}):
        topic = "lines left out" if part.sheet is None else "rows left out"
        details[topic] = listed(left_out, 10)
    return details | ({"layout": part.shape.note} if part.shape.note else {})
