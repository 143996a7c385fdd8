"""The names that a local table has, whatever its source keeps of them."""

from functools import lru_cache

import pandas as pd

from workbench.engine.params.input_files import fingerprint_files
from workbench.io.text import TableError
from workbench.timeseries.sources.tables.file_source import FileSource
from workbench.timeseries.sources.tables.frame import FrameSource
from workbench.timeseries.sources.tables.parquet import ParquetSource, opened


def headers(source: FileSource | ParquetSource | FrameSource) -> list[str]:
    """None if the table cannot be found, which the source's own error explains."""
    if isinstance(source, FrameSource):
        return _of_frame(source.df)
    return list(_of_file(source, fingerprint_files(source)))


def _of_frame(frame: pd.DataFrame) -> list[str]:
    levels = [name for name in frame.index.names if name is not None]
    return list(dict.fromkeys(map(str, [*levels, *frame.columns])))


@lru_cache(16)
def _of_file(source: FileSource | ParquetSource, version: str) -> tuple[str, ...]:
    try:
        if isinstance(source, FileSource):
            return tuple(_of_files(source))
        with opened(source.path) as found:
            return tuple(name for name in found.schema.names if not name.startswith("__index_"))
    except (OSError, TableError):
        return ()


def _of_files(source: FileSource) -> list[str]:
    """With a turned table's series, since those are what its columns become."""
    names: dict[str, None] = {}
    for shape in (part.shape for part in source.parts()):
        columns = shape.table.columns
        names |= dict.fromkeys(columns)
        if shape.series_column:
            del names["value"], names[shape.series_column]
            names |= dict.fromkeys(columns[shape.series_column].unique().to_pylist())
    return list(names)
