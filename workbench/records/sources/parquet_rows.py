"""The rows of a Parquet file as plain JSON data, so that any of them can be a fixture."""

from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Any

import pyarrow as pa

from workbench.io.observers import observer
from workbench.io.parquet_size import unpacked_size
from workbench.io.text import TableError

MAX_ROW_BYTES = 64 << 20
"""On average over a row group."""
_BATCH_ROWS = 1000


def parquet_rows(content: Path | Iterator[bytes]) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet as pq

    # The index of a Parquet file is at its end, so no row can be read before all has arrived.
    with content.open("rb") if isinstance(content, Path) else TemporaryFile() as file:
        if not isinstance(content, Path):
            file.writelines(content)
        try:
            parquet = pq.ParquetFile(file)
            for group in range(parquet.num_row_groups):
                for batch in parquet.iter_batches(_batch_rows(file, parquet, group), [group]):
                    observer().pause(0)
                    yield from map(_plain, batch.to_pylist())
        except TableError:
            raise
        # Arrow raises OSError for a damaged page, and Python's own for a value that it cannot hold.
        except (pa.ArrowException, OSError, ValueError, OverflowError) as error:
            raise TableError(
                f"it is not a whole Parquet file ({error}). Fetch or write it again."
            ) from None


def _batch_rows(file: IO[bytes], parquet: Any, group: int) -> int:
    size = unpacked_size(file, parquet.metadata, group=group)
    row_bytes = size // max(parquet.metadata.row_group(group).num_rows, 1)
    if row_bytes > MAX_ROW_BYTES:
        raise TableError(
            f"its rows unpack past the limit of {MAX_ROW_BYTES >> 20} MiB each. Split them."
        )
    return min(_BATCH_ROWS, MAX_ROW_BYTES // max(row_bytes, 1))


def _plain(value: Any) -> Any:
    match value:
        case None | str() | int() | float():
            return value
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list() | tuple():
            return [_plain(item) for item in value]
        case date() | time():
            return value.isoformat()
        case timedelta():
            return value.total_seconds()
        case Decimal():
            return f"{value:f}"
        case bytes():
            return value.hex()
    return str(value)
