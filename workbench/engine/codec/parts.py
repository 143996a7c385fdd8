"""An encoder's arrays as Parquet files, each of which holds arrays of one length."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping

import pyarrow as pa
import pyarrow.parquet as pq

_PART_BYTES = 4 << 20
"""Arrays are written together until they take this much, since each file has a fixed cost."""
_REMEMBERED_BYTES = 32 << 20


def packed(arrays: Mapping[str, pa.Array]) -> Iterator[tuple[list[str], bytes]]:
    """Each file's keys and content."""
    by_length: dict[int, dict[str, pa.Array]] = defaultdict(dict)
    for key, array in arrays.items():
        by_length[len(array)][key] = array
    for columns in by_length.values():
        sink = pa.BufferOutputStream()
        # Row numbers and times mostly rise evenly, so that their differences take no room.
        rising = [key for key, array in columns.items() if array.type == pa.int64()]
        pq.write_table(
            pa.table(columns),
            sink,
            compression="zstd",
            write_statistics=False,
            use_dictionary=[key for key in columns if pa.types.is_dictionary(columns[key].type)],
            column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
        )
        yield list(columns), sink.getvalue().to_pybytes()


class Parts:
    """Arrays by key, in numbered files that are written as they fill and read on demand."""

    def __init__(
        self,
        write: Callable[[int, bytes], object] | None = None,
        read: Callable[[int], bytes] | None = None,
    ) -> None:
        self._write, self._read = write, read
        self.keys: list[list[str]] = []
        """Those in each file."""
        self._numbers: dict[str, int] = {}
        self._waiting: dict[str, pa.Array] = {}
        self._waiting_bytes = 0
        self._latest: dict[int, pa.Table] = {}
        self._lock = threading.Lock()

    def list_file(self, keys: list[str]) -> None:
        self._numbers |= dict.fromkeys(keys, len(self.keys))
        self.keys.append(keys)

    def __contains__(self, key: object) -> bool:
        return key in self._numbers or key in self._waiting

    def __setitem__(self, key: str, array: pa.Array) -> None:
        self._waiting[key] = array
        self._waiting_bytes += array.nbytes
        if self._waiting_bytes >= _PART_BYTES:
            self.flush()

    def flush(self) -> None:
        waiting, self._waiting, self._waiting_bytes = self._waiting, {}, 0
        assert self._write
        for keys, content in packed(waiting):
            self._write(len(self.keys), content)
            self.list_file(keys)

    def __getitem__(self, key: str) -> pa.ChunkedArray:
        number, latest = self._numbers[key], self._latest
        assert self._read
        with self._lock:
            if (table := latest.get(number)) is None:
                table = pq.ParquetFile(pa.BufferReader(self._read(number))).read(use_threads=False)
                latest[number] = table
                while (
                    sum(each.get_total_buffer_size() for each in latest.values())
                    > _REMEMBERED_BYTES
                    or len(latest) > 64
                ):
                    del latest[next(iter(latest))]
        return table[key]
