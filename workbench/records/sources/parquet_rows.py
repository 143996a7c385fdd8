"""The rows of a Parquet file as plain JSON data, so that any of them can be a fixture."""

from collections.abc import Iterator
from datetime import date, time, timedelta
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import pyarrow as pa

from workbench.io.reporting import observer
from workbench.io.text import TableError

_BATCH_ROWS = 1000


def parquet_rows(content: Path | Iterator[bytes]) -> Iterator[dict[str, Any]]:
    import pyarrow.parquet as pq

    # The index of a Parquet file is at its end, so no row can be read before all has arrived.
    with content.open("rb") if isinstance(content, Path) else TemporaryFile() as file:
        if not isinstance(content, Path):
            file.writelines(content)
        try:
            for batch in pq.ParquetFile(file).iter_batches(_BATCH_ROWS):
                observer().pause(0)
                yield from map(_plain, batch.to_pylist())
        except pa.ArrowException as error:
            raise TableError(f"it is not a whole Parquet file ({error}).") from None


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
