"""How much memory a Parquet file's values take. A few kB can stand for any amount."""

from collections.abc import Collection, Iterator
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.io.observers import observer
from workbench.io.text import TableError

MAX_UNPACKED_BYTES = 4 << 30
"""For what is read at once. Ten years of quarter-hours in 300 columns take 0.8 GiB."""

_VALUE_BYTES = 8
_DELTA_BATCH_ROWS = 64


def unpacked_size(
    file: Any,
    metadata: Any,
    *,
    group: int | None = None,
    columns: Collection[str] | None = None,
    held: int = 0,
) -> int:
    """The bytes of the file or of one row group, plus `held`. Past the limit it is an error.

    `file` is a path or an open file, and `metadata` its footer.
    The size is an estimate, to within a few times.
    """
    for number in range(metadata.num_row_groups) if group is None else [group]:
        for size in _sizes(file, metadata, number, columns):
            held += size
            if held > MAX_UNPACKED_BYTES:
                raise TableError(
                    f"its Parquet data unpacks past the limit of {MAX_UNPACKED_BYTES >> 30} GiB "
                    "read at once. Split it, or leave out its largest columns."
                )
    return held


def _sizes(file: Any, metadata: Any, group: int, columns: Collection[str] | None) -> Iterator[int]:
    """What the footer tells comes first, since it bounds the cost of finding the rest."""
    import pyarrow.parquet as pq

    paths = (metadata.schema.column(n).path for n in range(metadata.num_columns))
    positions = [
        position
        for position, path in enumerate(paths)
        if columns is None or path in columns or path.split(".")[0] in columns
    ]
    # A row group's `column` ends the process on a damaged footer. Starting to read only raises.
    next(pq.ParquetFile(file, metadata=metadata).reader.iter_batches(0, [group], positions), None)
    repeating, row_group = [], metadata.row_group(group)
    for position in positions:
        chunk = row_group.column(position)
        width = max(metadata.schema.column(position).length or 0, _VALUE_BYTES)
        yield max(chunk.total_uncompressed_size, chunk.num_values * width)
        # Text is stored once however often it is repeated, whole or as a prefix.
        repeats = any("DICTIONARY" in name or "DELTA_BYTE" in name for name in chunk.encodings)
        if chunk.physical_type == "BYTE_ARRAY" and repeats:
            repeating.append((position, any("DELTA" in name for name in chunk.encodings)))
    for position, is_delta in repeating:
        yield from _text_sizes(file, metadata, group, position, is_delta)


def _text_sizes(
    file: Any, metadata: Any, group: int, position: int, is_delta: bool
) -> Iterator[int]:
    import pyarrow.parquet as pq

    # Arrow cannot read delta-coded text as a dictionary, so that is taken a little at a time.
    as_dictionary, rows = (None, _DELTA_BATCH_ROWS) if is_delta else ([position], 1 << 16)
    parquet = pq.ParquetFile(file, metadata=metadata, read_dictionary=as_dictionary)
    for batch in parquet.reader.iter_batches(rows, [group], [position], use_threads=False):
        observer().pause(0)
        yield _text_bytes(batch.column(0))


def _text_bytes(values: pa.Array) -> int:
    if isinstance(values, pa.ExtensionArray):
        return _text_bytes(values.storage)
    if pa.types.is_dictionary(values.type):
        return pc.sum(pc.binary_length(values.dictionary).take(values.indices)).as_py() or 0
    if pa.types.is_struct(values.type):
        return sum(map(_text_bytes, values.flatten()))
    return _text_bytes(values.values) if pa.types.is_nested(values.type) else values.nbytes
