"""A CSV file as a source."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine import context
from workbench.engine.component import Names, component
from workbench.timeseries.dates import resolve_range
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.zones import Zone


@component
class CsvSource(DataSource):
    """Read a time series from a CSV file."""

    file_path: str | Path = Field(description="The file to read.")
    datetime_column: str | None = Field(default=None, description="The column of timestamps.")
    columns: Names | None = Field(default=None, description="Columns to keep. Default: all.")
    prefix: str = Field(default="", description="Names become `<prefix>_<name>`.")
    datetime_format: str | None = Field(default=None, description="Such as `%d/%m/%Y %H:%M`.")
    separator: str | None = Field(default=None, description="The character between cells.")
    timezone: Zone | None = Field(default=None, description="Zone of stamps without an offset.")
    periods: Mapping[str, str] | None = Field(default=None, description="How long a value lasts.")

    def __post_init__(self) -> None:
        if not Path(self.file_path).expanduser().is_file():
            raise FileNotFoundError(f"There is no file at {self.file_path}.")

    def fetch(self, start: pd.Timestamp, end: pd.Timestamp) -> pd.DataFrame:
        start, end = resolve_range(start, end, None)
        frame = pd.read_csv(self.file_path, sep=self.separator or ",")
        cells = frame.pop(self.datetime_column or frame.columns[0])
        naive = pd.Timestamp(cells.iloc[0]).tz is None
        index = pd.DatetimeIndex(pd.to_datetime(cells, format=self.datetime_format, utc=not naive))
        if naive:
            index = index.tz_localize(self.timezone or "UTC", ambiguous="infer").tz_convert("UTC")
        lines = pd.Series(np.arange(len(index)) + 2, index=index).sort_index()
        span = (index.min(), index.max())
        context.report_provenance(context.Provenance(str(self.file_path), {}, lines, span))
        frame = frame.set_axis(index).sort_index()[list(self.columns or frame.columns)]
        frame = frame[(frame.index >= start) & (frame.index < end)]
        return frame.rename(columns=self._prefixed)

    def column_periods(self) -> Mapping[str, str]:
        return {self._prefixed(name): period for name, period in (self.periods or {}).items()}

    def _prefixed(self, name: str) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name
