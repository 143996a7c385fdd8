"""A Parquet file, or a folder of them, as a source."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic import Field

from workbench.engine.lookahead.timing import Known
from workbench.engine.params.component import Names, component
from workbench.engine.tables.adapter import editable
from workbench.io.parquet_size import unpacked_size
from workbench.io.text import TableError
from workbench.timeseries.sources.base import KNOWN_HELP
from workbench.timeseries.sources.tables import local
from workbench.timeseries.sources.tables.frame import DATETIME_COLUMN_HELP, TypedSource
from workbench.timeseries.sources.tables.reading_result import Reading
from workbench.timeseries.time.zones import Zone

PARQUET_ENDINGS = (".parquet", ".parq", ".pq")


@component
class ParquetSource(TypedSource):
    """Read a time series from a Parquet file, or from all of those under a folder."""

    path: str | Path = Field(description="The file or folder.")
    datetime_column: local.ColumnName | None = Field(default=None, description=DATETIME_COLUMN_HELP)
    columns: Names | None = Field(default=None, description=local.COLUMNS_HELP)
    prefix: str = Field(default="", description=local.PREFIX_HELP)
    timezone: Zone | None = Field(default=None, description=local.TIMEZONE_HELP)
    periods: local.Periods | None = Field(default=None, description=local.PERIODS_HELP)
    repeated_hour: local.Pass | None = Field(default=None, description=local.REPEATED_HOUR_HELP)
    known: Known = Field(default=None, kw_only=True, description=KNOWN_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        if not Path(self.path).expanduser().exists():
            raise FileNotFoundError(f"ParquetSource: there is no file or folder at {self.path}.")

    @property
    def _location(self) -> str:
        return str(self.path)

    def _read(self, every_column: bool = False) -> Reading:
        from workbench.io.csv.split import check_shape

        with opened(self.path) as found:
            names = found.schema.names if every_column else self._needed(found.schema)
            check_shape(found.count_rows(), len(names))
            held = 0
            for part in found.get_fragments():
                held = unpacked_size(part.path, part.metadata, columns=names, held=held)
            frame = editable(found.to_table(names).to_pandas())
        if len(names) < len(found.schema) and self._is_long(frame):
            return self._read(every_column=True)
        reading = self._indexed(frame)
        return replace(reading, details={**reading.details, "files": f"{len(found.files):,}"})

    def _is_long(self, frame: pd.DataFrame) -> bool:
        """Then the column that tells its series apart is needed too."""
        return bool(self.series_column) or self._split(frame)[0].has_duplicates

    def _needed(self, schema: pa.Schema) -> list[str]:
        """The columns to read. With a wrong name that is all of them, for the error to list."""
        from workbench.io.csv.table import fold

        wanted = {fold(name) for name in (*(self.columns or ()), self.datetime_column) if name}
        if not self.columns or not wanted <= set(map(fold, schema.names)):
            return schema.names
        index = (schema.pandas_metadata or {}).get("index_columns", [])
        return [
            field.name
            for field in schema
            if fold(field.name) in wanted or field.name in index or pa.types.is_temporal(field.type)
        ]


@contextmanager
def opened(path: str | Path) -> Iterator[Any]:
    """The file, or those under the folder, as one Arrow dataset."""
    from pyarrow import dataset

    root = Path(path).expanduser()
    files = _files(root)
    options = {"format": "parquet"}
    if root.is_dir():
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


def _files(root: Path) -> list[str]:
    if not root.is_dir():
        return [str(root)]
    files = [
        str(path)
        for path in sorted(root.rglob("*"))
        if path.suffix.lower() in PARQUET_ENDINGS
        and path.is_file()
        and not any(part.startswith((".", "_")) for part in path.relative_to(root).parts)
    ]
    if not files:
        raise TableError("the folder holds no .parquet file. Correct its path.")
    return files
