"""A first look at a table's time axis, which leaves its values unread."""

import re
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.io.csv.layout import Table
from workbench.io.csv.sheet import TextColumn
from workbench.io.csv.split import check_shape
from workbench.io.text import TableError, read_utf8
from workbench.timeseries.sources.tables import time_columns
from workbench.timeseries.sources.tables.csv import CsvSource
from workbench.timeseries.sources.tables.csv_reader import CsvReading
from workbench.timeseries.sources.tables.frame import holds_times, stamps_of
from workbench.timeseries.sources.tables.hours import hour_headings
from workbench.timeseries.sources.tables.parquet import opened
from workbench.timeseries.sources.tables.stamps import (
    WRITTEN_STAMP,
    Stamps,
    parse_stamps,
    without_offsets,
)
from workbench.timeseries.sources.tables.time_columns import NoTimeAxisError, mostly
from workbench.timeseries.sources.tables.zone_evidence import (
    ZoneEvidence,
    from_offsets,
    from_wall_clock,
)
from workbench.timeseries.sources.tables.zone_labels import NamedZone, named_zone

_SAMPLE_ROWS = 2_000
_SAMPLE_BYTES = 1 << 16


@dataclass(frozen=True)
class Survey:
    times: pd.DatetimeIndex
    """Each row's time on the clock of `zone`, or else of UTC."""
    zone: ZoneEvidence
    repeats: int
    """How many rows have the stamp of an earlier one."""
    width: int
    options: dict[str, Any] = field(default_factory=dict)
    """What the source must be told in order to read the table in this way."""
    note: str = ""


def survey_csv(source: CsvSource) -> Survey:
    """Raises `NoTimeAxisError` for a table of another kind, and `TableError` for a faulty one."""
    try:
        reading = CsvReading(source)
    except TableError as error:
        if _lacks_dates(Path(source.file_path).expanduser()):
            raise NoTimeAxisError(str(error)) from None
        raise
    table = reading.table
    try:
        stamps, numbered = reading.written_stamps()
    except TableError:
        # A column that is only named like time, such as `hours_worked` or `from`.
        cells = table.columns[reading.stamp_column]
        leads = reading.stamp_column == next(iter(table.columns)) and mostly(cells, r".*\d{4}.*")
        is_dated = time_columns.find_stamp_column(table) or leads
        if is_dated and 10 * cells.null_count <= len(cells):
            raise
        raise NoTimeAxisError("it has no column with a timestamp in each row.") from None
    cells = None if reading.time_column else table.columns[reading.stamp_column]
    named = reading.named_zone(stamps) or named_zone(reading.stamp_column)
    found = _survey(stamps, cells, named, len(table.columns))
    if numbered and reading.time_column:
        slots = [stamps.values, table.columns[reading.time_column].to_pandas()]
        return replace(found, repeats=int(pd.MultiIndex.from_arrays(slots).duplicated().sum()))
    return found


def _lacks_dates(path: Path) -> bool:
    """Whether a file that cannot be read as it is shows no sign of a time axis."""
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


def survey_parquet(path: str | Path) -> Survey:
    with opened(path) as found:
        index = (found.schema.pandas_metadata or {}).get("index_columns", [])
        names = [
            column.name
            for column in found.schema
            if column.name in index
            or pa.types.is_temporal(column.type)
            or time_columns.is_time(column.name)
        ]
        check_shape(found.count_rows(), len(names))
        frame = found.to_table(names).to_pandas()
    return replace(survey_frame(frame), width=len(found.schema))


def survey_frame(frame: pd.DataFrame) -> Survey:
    times, options = _time_axis(frame)
    stamps = stamps_of(times)
    named = named_zone(f"{stamps.label} ; {times.name}")
    cells = None if holds_times(times) else _as_cells(times)
    if zone := getattr(times, "tz", None):
        index = pd.DatetimeIndex(times)
        evidence = from_offsets(stamps.values, index.tz_localize(None), None)
        if (key := getattr(zone, "key", "UTC")) not in {"UTC", None}:
            evidence = ZoneEvidence(key)
        found = Survey(_on_clock(stamps, evidence), evidence, _repeats(stamps), frame.shape[1])
    else:
        found = _survey(stamps, cells, named, frame.shape[1])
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
    stamps: Stamps, cells: TextColumn | None, named: NamedZone | None, width: int
) -> Survey:
    repeats = _repeats(stamps)
    if stamps.absolute.all():
        evidence = from_offsets(*_with_clock_times(stamps, cells), named)
        # With its zone, the source can mend offsets that put rows on top of others.
        is_needed = repeats > 0
    else:
        evidence, is_needed = from_wall_clock(stamps.values[~stamps.absolute], named), True
    options = {"timezone": evidence.zone} if evidence.zone and is_needed else {}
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


def _repeats(stamps: Stamps) -> int:
    return int(stamps.values.duplicated().sum())
