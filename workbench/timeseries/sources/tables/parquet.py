"""A Parquet file, or a folder of them, as a source."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import pandas as pd
import pyarrow as pa
from pydantic import Field

from workbench.engine.params.component import Names, component
from workbench.engine.tables.adapter import editable
from workbench.io.files.file_list import (
    Location,
    each_path,
    files_under,
    is_pattern,
    list_files,
    matching,
)
from workbench.io.parquet_size import unpacked_size
from workbench.io.text import TableError
from workbench.timeseries.sources.tables import local
from workbench.timeseries.sources.tables.frame import DATETIME_COLUMN_HELP, TypedSource
from workbench.timeseries.sources.tables.local import fold
from workbench.timeseries.sources.tables.reading_result import Reading
from workbench.timeseries.time.zones import Zone

PARQUET_ENDINGS = (".parquet", ".parq", ".pq")
_HIDDEN = re.compile(r"[._]")


@component
class ParquetSource(TypedSource):
    """Read a time series from Parquet files: one, or a folder, a pattern or a list of them."""

    path: local.Paths = Field(description=local.PATHS_HELP)
    datetime_column: local.ColumnName | None = Field(default=None, description=DATETIME_COLUMN_HELP)
    columns: Names | None = Field(default=None, description=local.COLUMNS_HELP)
    prefix: str = Field(default="", description=local.PREFIX_HELP)
    timezone: Zone | None = Field(default=None, description=local.TIMEZONE_HELP)
    periods: local.Periods | None = Field(default=None, description=local.PERIODS_HELP)
    repeated_hour: local.Pass | None = Field(default=None, description=local.REPEATED_HOUR_HELP)
    overlap: Literal["error", "later"] = Field(
        default="error", kw_only=True, description=local.OVERLAP_HELP
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if not (paths := each_path(self.path)):
            raise ValueError("`path` is an empty list.")
        for path in paths:
            if not (path.exists() or (is_pattern(path) and matching(path))):
                raise FileNotFoundError(f"ParquetSource: there is no file or folder at {path}.")

    @property
    def _paths(self) -> Location:
        return self.path

    def _read(self, every_column: bool = False) -> Reading:
        from workbench.io.csv.split import check_shape
        from workbench.timeseries.sources.tables.assembly import RepeatedTimeError

        with opened(self.path) as found:
            names = found.schema.names if every_column else self._needed(found.schema)
            check_shape(found.count_rows(), len(names))
            held = 0
            for part in found.get_fragments():
                held = unpacked_size(part.path, part.metadata, columns=names, held=held)
            heights = {part.path: part.metadata.num_rows for part in found.get_fragments()}
            frame = _as_frame(found.to_table(names))
        if len(names) < len(found.schema) and self._is_long(frame):
            return self._read(every_column=True)
        try:
            reading = self._indexed(frame)
        except RepeatedTimeError as error:
            # Files with the same times may as well hold a zone or a meter each.
            is_long = any("series_column" in choice.options for choice in error.choices)
            if len(heights) < 2 or (is_long and self.overlap == "error"):
                raise
            reading = self._indexed(frame, heights)
        return replace(reading, details={**reading.details, "files": f"{len(found.files):,}"})

    def _is_long(self, frame: pd.DataFrame) -> bool:
        """Then the column that tells its series apart is needed too."""
        return bool(self.series_column) or self._split(frame)[0].has_duplicates

    def _needed(self, schema: pa.Schema) -> list[str]:
        """The columns to read. With a wrong name that is all of them, for the error to list."""

        wanted = {fold(name) for name in (*(self.columns or ()), self.datetime_column) if name}
        if not self.columns or not wanted <= set(map(fold, schema.names)):
            return schema.names
        return with_times(schema, lambda name: fold(name) in wanted)


def with_times(schema: pa.Schema, is_wanted: Callable[[str], bool]) -> list[str]:
    """The wanted columns, and all that may hold the time."""
    index = (schema.pandas_metadata or {}).get("index_columns", [])
    return [
        field.name
        for field in schema
        if is_wanted(field.name) or field.name in index or pa.types.is_temporal(field.type)
    ]


def _is_parquet(path: Path) -> bool:
    return path.suffix.lower() in PARQUET_ENDINGS


def _as_frame(table: pa.Table) -> pd.DataFrame:
    frame = editable(table.to_pandas())
    for name, cells in zip(table.column_names, table.columns, strict=True):
        if pa.types.is_integer(cells.type) and cells.null_count and name in frame:
            floats = frame[name]
            if floats.dtype.kind == "f" and (floats.abs() >= 2**53).any():  # As in a CSV file.
                frame[name] = pd.array(cells.cast(pa.string()), "str")
    return frame


@contextmanager
def opened(path: Location) -> Iterator[Any]:
    """The files as one Arrow dataset."""
    from pyarrow import dataset

    roots = each_path(path)
    files = list(dict.fromkeys(file for root in roots for file in _files(root)))
    options = {"format": "parquet"}
    if (root := _common_folder(roots)).is_dir():
        options |= {"partitioning": "hive", "partition_base_dir": str(root)}
    try:
        found = dataset.dataset(files, **options)
        # Arrow goes by the first file alone, and would drop columns that later ones add.
        schemas = [found.schema, *(part.physical_schema for part in found.get_fragments())]
        schema = pa.unify_schemas(schemas, promote_options="permissive")
        yield dataset.dataset(files, schema, **options)
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # The system's; a damaged page has no code.
            raise
        raise TableError(
            f"it cannot be read as one Parquet table ({error}). Replace or move that file."
        ) from None


def _common_folder(roots: list[Path]) -> Path:
    """Below it, `key=value` folders are columns. For one file, it is that file."""
    fixed = [next(p for p in (root, *root.parents) if not is_pattern(p)) for root in roots]
    return Path(os.path.commonpath([path.absolute() for path in fixed]))


def _files(root: Path) -> list[str]:
    root = root.absolute()
    if is_pattern(root):
        return [str(path) for path in list_files(root, _is_parquet)]
    if not root.is_dir():
        return [str(root)]
    found = sorted(files_under(root, _HIDDEN))
    files = [str(path) for path in found if _is_parquet(path) and path.is_file()]
    if not files:
        raise TableError("the folder holds no .parquet file. Correct its path.")
    return files
