"""A first look at a table's time axis, which leaves its values unread."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.io.csv.sheet import TextColumn
from workbench.io.csv.split import check_shape
from workbench.io.csv.table import Table
from workbench.io.files.file_list import Location, is_workbook
from workbench.io.text import TableError, read_utf8
from workbench.timeseries.sources.tables import time_columns
from workbench.timeseries.sources.tables.assembly import Assembly
from workbench.timeseries.sources.tables.clock.stamps import (
    WRITTEN_STAMP,
    Stamps,
    parse_stamps,
    without_offsets,
)
from workbench.timeseries.sources.tables.clock.zone_choice import ChosenZone
from workbench.timeseries.sources.tables.clock.zone_evidence import (
    ZoneEvidence,
    from_offsets,
    from_wall_clock,
)
from workbench.timeseries.sources.tables.clock.zone_labels import NamedZone, named_zone
from workbench.timeseries.sources.tables.file_source import FileSource
from workbench.timeseries.sources.tables.frame import FrameSource, holds_times, stamps_of
from workbench.timeseries.sources.tables.parquet import opened, with_times
from workbench.timeseries.sources.tables.reader.reading import TableReading, table_readings
from workbench.timeseries.sources.tables.reader.shapes import hour_headings
from workbench.timeseries.sources.tables.reader.time_axis import stamp_column
from workbench.timeseries.sources.tables.time_columns import NoTimeAxisError, mostly

_SAMPLE_ROWS = 2_000
_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class Survey:
    times: pd.DatetimeIndex
    """Each row's time on the clock of `zone`, or else of UTC."""
    zone: ZoneEvidence
    repeats: int
    """How many rows have the stamp of an earlier one of their series."""
    width: int
    options: dict[str, Any] = field(default_factory=dict)
    """What the source must be told in order to read the table in this way."""
    note: str = ""


def survey_csv(source: FileSource) -> Survey:
    """Raises `NoTimeAxisError` for a table of another kind, and `TableError` for a faulty one."""
    with source.advising():
        try:
            readings = table_readings(source, source.parts())
        except TableError as error:
            if _lacks_dates(source.files()[0]):
                raise NoTimeAxisError(error.cause, error.choices) from None
            raise
        first, *others = map(_survey_table, readings)
    return replace(first, times=first.times.append([each.times for each in others]))


def _survey_table(reading: TableReading) -> Survey:
    table, name = reading.table, stamp_column(reading.shape, reading.source)
    cells = table.columns[name]
    try:
        axis = reading.axis
    except TableError:
        # A column that is only named like time, such as `hours_worked` or `from`.
        leads = name == next(iter(table.columns)) and mostly(cells, r".*\d{4}.*")
        is_dated = time_columns.find_stamp_column(table) or leads
        if is_dated and 10 * cells.null_count <= len(cells):
            raise
        raise NoTimeAxisError("it has no column with a timestamp in each row.") from None
    named = axis.zone if axis.zone and axis.zone.is_stated else named_zone(axis.heading)
    assembly = reading.assembly_in(ChosenZone("UTC", ""), axis.stamps)
    found = _survey(assembly, None if axis.columns[1:] else cells, named, len(table.columns))
    if (reading.source.stamps or axis.edge) == "end" and not found.times.is_normalized:
        return replace(found, times=found.times - pd.Timedelta(seconds=1))
    return found


def _lacks_dates(path: Path) -> bool:
    """Whether a file that cannot be read as it is shows no sign of a time axis."""
    if is_workbook(path):
        return False
    try:
        # Digits are the same in every encoding, but for the zero bytes of UTF-16.
        text = read_utf8(path, "latin-1")[:_SAMPLE_BYTES].decode(errors="ignore").replace("\0", "")
    except (OSError, TableError):
        return False
    lines = [line for line in text.splitlines() if line.strip()]
    if any(hour_headings(re.split(r" *[,;|\t] *", line)) for line in lines[:30]):
        return False
    dated = rf"(?:.*\W)?(?:{WRITTEN_STAMP}|1\d{{9}})(?:\W.*)?"
    return not mostly(pa.chunked_array([lines[-100:]], pa.string()), dated)


def survey_parquet(path: Location) -> Survey:
    with opened(path) as found:
        names = with_times(found.schema, time_columns.is_time)
        check_shape(found.count_rows(), len(names))
        survey = survey_frame(found.to_table(names).to_pandas())
        if survey.repeats:  # Another column may tell its series apart.
            names += [
                c.name
                for c in found.schema
                if c.name not in names and not pa.types.is_floating(c.type)
            ]
            check_shape(found.count_rows(), len(names))
            survey = survey_frame(found.to_table(names).to_pandas())
    return replace(survey, width=len(found.schema))


def survey_frame(frame: pd.DataFrame) -> Survey:
    times, options = _time_axis(frame)
    stamps = stamps_of(times)
    named = named_zone(f"{stamps.label} ; {times.name}")
    cells = None if holds_times(times) else _as_cells(times)
    levels = [name for name in frame.index.names if name is not None and name not in frame]

    def others() -> pd.DataFrame:
        every = frame.reset_index(levels) if levels else frame
        return every.loc[:, (every.columns != times.name) & ~every.columns.duplicated()]

    files, utc = np.zeros(len(frame), np.int64), ChosenZone("UTC", "")
    assembly = Assembly(FrameSource(frame), stamps, utc, str, others, files)
    assembly.find_series()
    found = _survey(assembly, cells, named, frame.shape[1])
    if zone := getattr(times, "tz", None):
        evidence = from_offsets(stamps.values, pd.DatetimeIndex(times).tz_localize(None), None)
        if (key := getattr(zone, "key", "UTC")) not in {"UTC", None}:
            evidence = ZoneEvidence(key)
        found = replace(found, times=_on_clock(stamps, evidence), zone=evidence)
    note = f"Column {times.name!r} is taken as the time axis." if options else ""
    return replace(found, options=options | found.options, note=note)


def _time_axis(frame: pd.DataFrame) -> tuple[pd.Index, dict[str, Any]]:
    """The timestamps, and the option that names them where a source would not find them."""
    if frame.index.nlevels == 1 and holds_times(frame.index):
        return frame.index, {}
    levels = [name for name in frame.index.names if name is not None]
    columns = {name: frame.index.get_level_values(name) for name in levels}
    columns |= {name: pd.Index(column) for name, column in frame.items()}
    typed = [name for name, values in columns.items() if holds_times(values)]
    if len(typed) == 1:
        return columns[typed[0]], {}
    named = [name for name in typed or columns if isinstance(name, str) and name]
    heads = {name: _as_cells(columns[name][:100]) for name in named}
    if not heads or not (name := time_columns.find_stamp_column(Table(heads, np.arange(0), 0))):
        raise NoTimeAxisError("it has no DatetimeIndex, and no column of timestamps.")
    return columns[name], {"datetime_column": name}


def _as_cells(values: pd.Index) -> TextColumn:
    return pa.chunked_array([pa.array(values.astype(str), pa.string(), from_pandas=True)])


def _survey(
    assembly: Assembly, cells: TextColumn | None, named: NamedZone | None, width: int
) -> Survey:
    stamps = assembly.stamps
    slots = [] if assembly.slots is None else [assembly.slots]
    again = pd.MultiIndex.from_arrays([assembly.strands, stamps.values, *slots]).duplicated()
    repeats = int(again.sum())
    if stamps.absolute.all():
        evidence = from_offsets(*_with_clock_times(stamps, cells), named)
        # With its zone, the source can mend offsets that put rows on top of others.
        is_needed = repeats > 0
    else:
        # One row for each time, whatever the series and files, and one more where a series repeats.
        one_clock = (again | ~stamps.values.duplicated()) & ~stamps.absolute
        wall = stamps.values[~stamps.absolute if slots else one_clock]
        evidence, is_needed = from_wall_clock(wall, named), True
    options: dict[str, Any] = {"timezone": evidence.zone} if evidence.zone and is_needed else {}
    return Survey(_on_clock(stamps, evidence), evidence, repeats, width, options)


def _with_clock_times(
    stamps: Stamps, cells: TextColumn | None
) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
    """A sample of the instants, and the same rows as written without their offsets."""
    rows = np.arange(0, len(stamps.values), 1 + len(stamps.values) // _SAMPLE_ROWS)
    instants = stamps.values[rows]
    if cells is not None:
        with suppress(TableError):
            return instants, parse_stamps(without_offsets(cells.take(rows)), str).values
    return instants, instants


def _on_clock(stamps: Stamps, evidence: ZoneEvidence) -> pd.DatetimeIndex:
    if not (evidence.zone and stamps.absolute.any()):
        return stamps.values
    local = stamps.values.tz_localize("UTC").tz_convert(evidence.zone).tz_localize(None)
    return local.where(stamps.absolute, stamps.values)
