"""A DataFrame in memory as a source."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from workbench.engine.params.component import Names, component
from workbench.engine.tables.column_errors import list_names
from workbench.io.text import Choice, TableError
from workbench.timeseries.sources.tables import local
from workbench.timeseries.sources.tables.reading_result import Address, Reading, file_lines, file_of
from workbench.timeseries.time.zones import Zone

if TYPE_CHECKING:
    from workbench.timeseries.sources.tables.clock.stamps import Stamps

DATETIME_COLUMN_HELP = "The column of timestamps. Default: the index, or the only such column."


class TypedSource(local.LocalSource):
    """A source whose table already has types, so that only its index is left to settle."""

    def _indexed(self, frame: pd.DataFrame, files: Mapping[str, int] | None = None) -> Reading:
        """`files` gives each file's number of rows, where they may overlap."""
        from workbench.timeseries.sources.tables.assembly import Assembly, Block, combined
        from workbench.timeseries.sources.tables.clock.interval_ends import ends_under
        from workbench.timeseries.sources.tables.clock.statements import edge_named
        from workbench.timeseries.sources.tables.clock.zone_choice import choose_zone
        from workbench.timeseries.sources.tables.clock.zone_labels import named_zone

        if frame.columns.has_duplicates:
            repeated = list_names(list(frame.columns[frame.columns.duplicated()]))
            raise TableError(f"more than one column is called {repeated}. Rename them.")
        times, frame = self._split(frame)
        stamps, heading = stamps_of(times), str(times.name)
        zone = choose_zone(stamps, named_zone(f"{stamps.label} ; {heading}"), self, _place)
        place = "the index" if times.name is None else repr(times.name)
        details = {"time column": place, "time zone": zone.why}
        names, heights = zip(*(files or {"": len(frame)}).items(), strict=True)
        owners = np.repeat(np.arange(len(names)), heights)
        assembly = Assembly(self, stamps, zone, _place, lambda: frame, owners, details=details)
        assembly.find_series()
        outputs = assembly.outputs(list(frame.columns), list(frame.columns))
        blocks = []
        for rows, columns in outputs:
            own = frame[list(columns.values())] if assembly.series or self.columns else frame
            own = own.set_axis(list(columns), axis=1) if own is not frame else own
            block = Block(own if rows is None else own.take(rows), {})
            if files:
                held = owners if rows is None else owners[rows]
                lines = file_lines(held, np.ones_like(held))
                block = Block(block.frame, dict.fromkeys(own, Address(lines, 0)), lines)
            blocks.append(block)
        is_start = stamps.are_starts or isinstance(times, pd.PeriodIndex)
        edge = None if is_start else self.stamps or edge_named(heading)
        if ends := ends_under(heading, edge, are_dates=True):
            details["stamps"] = "ends of intervals, moved to their starts"
        blocks = assembly.placed(outputs, blocks, ends)
        frame = combined(self, [assembly], blocks, lambda line: names[file_of(line)]).frame
        return Reading(frame.rename_axis(times.name), details)

    def _split(self, frame: pd.DataFrame) -> tuple[pd.Index, pd.DataFrame]:
        """The timestamps, and the other columns."""
        wanted = self.datetime_column
        if wanted in (None, frame.index.name) and wanted not in frame.columns:
            is_flat = frame.index.nlevels == 1
            if is_flat and (wanted or holds_times(frame.index)):
                return frame.index, frame
        levels = [name for name in frame.index.names if name is not None and name not in frame]
        frame = frame.reset_index(levels) if levels else frame
        if wanted:
            found = [local.require_name(wanted, list(frame.columns), "datetime_column")]
        else:
            found = [name for name, column in frame.items() if holds_times(column)]
        if len(found) != 1:
            usable = found or _written_times(frame)
            raise TableError(
                f"it has no DatetimeIndex, and {len(found) or 'no'} columns of datetime values."
                + ("" if usable else " Make one with `pandas.to_datetime`."),
                (
                    Choice(f"The time is in {name!r}", {"datetime_column": name})
                    for name in usable[:10]
                    if isinstance(name, str)
                ),
            )
        return pd.Index(frame[found[0]]), frame.drop(columns=found)


@component
class FrameSource(TypedSource):
    """Use a DataFrame. It is held by reference, and each fetch takes a copy as it then is.

    >>> FrameSource(wb.demo.market(), columns="price").fetch("2024-03-01", "2024-03-01").shape
    (96, 1)
    """

    df: SkipJsonSchema[pd.DataFrame] = Field(description="The table.")
    datetime_column: local.ColumnName | None = Field(default=None, description=DATETIME_COLUMN_HELP)
    columns: Names | None = Field(default=None, description=local.COLUMNS_HELP)
    prefix: str = Field(default="", description=local.PREFIX_HELP)
    timezone: Zone | None = Field(default=None, description=local.TIMEZONE_HELP)
    periods: local.Periods | None = Field(default=None, description=local.PERIODS_HELP)
    repeated_hour: local.Pass | None = Field(default=None, description=local.REPEATED_HOUR_HELP)

    _reads_files = False

    def _detached(self, frame: pd.DataFrame) -> pd.DataFrame:
        # Copy-on-write alone would let `.array[0] = ...` reach the user's frame.
        frame = frame.copy()
        frame.index, frame.columns = frame.index.copy(deep=True), frame.columns.copy(deep=True)
        return frame

    @property
    def _location(self) -> str:
        return "a DataFrame in memory"

    def _read(self) -> Reading:
        return self._indexed(self.df)


def _place(row: int) -> str:
    return f"the row at position {row}"


def _written_times(frame: pd.DataFrame) -> list[Hashable]:
    """The columns of text or numbers that start with timestamps."""
    found = []
    for name, column in frame.head().items():
        with suppress(TableError):
            stamps_of(pd.Index(column))
            found.append(name)
    return found


def holds_times(values: pd.Index | pd.Series) -> bool:
    kinds = {"datetime64", "datetime", "date", "period"}
    return values.dtype.kind == "M" or pd.api.types.infer_dtype(values) in kinds


def stamps_of(times: pd.Index) -> "Stamps":
    from workbench.timeseries.sources.tables.clock.stamps import Stamps, parse_stamps

    if times.hasnans:
        raise TableError(f"{_place(int(times.isna().argmax()))} has no timestamp. Drop that row.")
    if isinstance(times, pd.PeriodIndex):
        times = times.to_timestamp()
    if times.dtype.kind == "M":
        index = pd.DatetimeIndex(times, freq=None)
        naive = index if index.tz is None else index.tz_convert(None)
        return Stamps(naive, np.full(len(index), index.tz is not None))
    try:
        return parse_stamps(pa.chunked_array([pa.array(times.astype(str), pa.string())]), _place)
    except TableError as error:
        raise TableError(f"{error.cause} Convert the column with `pandas.to_datetime`.") from None
