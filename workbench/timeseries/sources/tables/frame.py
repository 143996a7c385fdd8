"""A DataFrame in memory as a source."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import pyarrow as pa
from pydantic import Field
from pydantic.json_schema import SkipJsonSchema

from workbench.engine.params.component import Names, component
from workbench.engine.tables.column_errors import list_names
from workbench.io.text import TableError
from workbench.timeseries.sources.tables import local
from workbench.timeseries.time.zones import Zone

if TYPE_CHECKING:
    from workbench.timeseries.sources.tables.stamps import Stamps

DATETIME_COLUMN_HELP = "The column of timestamps. Default: the index, or the only such column."


class TypedSource(local.LocalSource):
    """A source whose table already has types, so that only its index is left to settle."""

    datetime_column: str | None
    columns: Sequence[str] | None
    timezone: str | None
    repeated_hour: local.Pass | None

    def _indexed(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, dict[str, str], None]:
        from workbench.timeseries.sources.tables.wall_clock import choose_zone, index_by_instant
        from workbench.timeseries.sources.tables.zone_labels import named_zone

        if frame.columns.has_duplicates:
            repeated = list_names(list(frame.columns[frame.columns.duplicated()]))
            raise TableError(f"more than one column is called {repeated}. Rename them.")
        times, frame = self._split(frame)
        if self.columns:
            names = [_find(name, list(frame.columns), "columns") for name in self.columns]
            frame = frame[names].set_axis(list(self.columns), axis=1)
        stamps = stamps_of(times)
        named = named_zone(f"{stamps.label} ; {times.name}")
        zone, why = choose_zone(stamps, self.timezone, named, _place, self._location)
        frame, _ = index_by_instant(frame, stamps, zone, self.repeated_hour, _place)
        place = "the index" if times.name is None else repr(times.name)
        return frame.rename_axis(times.name), {"time column": place, "time zone": why}, None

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
            found = [_find(wanted, list(frame.columns), "datetime_column")]
        else:
            found = [name for name, column in frame.items() if holds_times(column)]
        if len(found) != 1:
            raise TableError(
                f"it has no DatetimeIndex, and {len(found) or 'no'} columns of datetime values. "
                f"Set `datetime_column=` to one of {list_names(found or list(frame.columns))}."
            )
        return pd.Index(frame[found[0]]), frame.drop(columns=found)


@component
class FrameSource(TypedSource):
    """Use a DataFrame. It is held by reference, and each fetch takes a copy as it then is."""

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

    def _read(self) -> tuple[pd.DataFrame, dict[str, str], None]:
        return self._indexed(self.df)


def _place(row: int) -> str:
    return f"the row at position {row}"


def _find(name: str, available: list[Hashable], option: str) -> Hashable:
    from workbench.io.csv.layout import fold

    if name in available:
        return name
    alike = [column for column in available if fold(str(column)) == fold(name)]
    if len(alike) != 1:
        raise local.missing_column(name, available, option)
    return alike[0]


def holds_times(values: pd.Index | pd.Series) -> bool:
    kinds = {"datetime64", "datetime", "date", "period"}
    return values.dtype.kind == "M" or pd.api.types.infer_dtype(values) in kinds


def stamps_of(times: pd.Index) -> "Stamps":
    from workbench.timeseries.sources.tables.stamps import Stamps, parse_stamps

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
        # The remedies that follow the cause are options of CsvSource.
        cause = str(error).partition(". ")[0]
        raise TableError(f"{cause}. Convert the column with `pandas.to_datetime`.") from None
