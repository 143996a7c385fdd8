"""The names that a local table has, whatever its source keeps of them."""

from functools import lru_cache
from pathlib import Path

import pandas as pd

from workbench.engine.params.input_files import fingerprint_files
from workbench.io.text import TableError, read_utf8
from workbench.timeseries.sources.tables.csv import CsvSource
from workbench.timeseries.sources.tables.csv_reader import CsvReading, table_in
from workbench.timeseries.sources.tables.frame import FrameSource
from workbench.timeseries.sources.tables.parquet import ParquetSource, opened

_HEAD_BYTES = 1 << 20


def headers(source: CsvSource | ParquetSource | FrameSource) -> list[str]:
    """None if the table cannot be found, which the source's own error explains."""
    if isinstance(source, FrameSource):
        return _of_frame(source.df)
    return list(_of_file(source, fingerprint_files(source)))


def _of_frame(frame: pd.DataFrame) -> list[str]:
    levels = [name for name in frame.index.names if name is not None]
    return list(dict.fromkeys(map(str, [*levels, *frame.columns])))


@lru_cache(16)
def _of_file(source: CsvSource | ParquetSource, version: str) -> tuple[str, ...]:
    try:
        if isinstance(source, CsvSource):
            return tuple(_of_csv(source))
        with opened(source.path) as found:
            return tuple(name for name in found.schema.names if not name.startswith("__index_"))
    except (OSError, TableError):
        return ()


def _of_csv(source: CsvSource) -> list[str]:
    if source.hours_across:
        return list(CsvReading(source).table.columns)
    data = read_utf8(Path(source.file_path).expanduser(), source.encoding)
    # A table that is picked by its line may begin anywhere.
    end = -1 if source.header_line else data.find(b"\n", _HEAD_BYTES)
    return list(table_in(data[:end] if end > 0 else data, source)[1].columns)
