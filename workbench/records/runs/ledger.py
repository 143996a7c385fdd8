"""What a run counts as rows stream past: its batches and its repeated keys."""

from array import array
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from uuid import UUID

import numpy as np

from workbench.records.runs.batches import Stretch
from workbench.records.store.manifest import LineageBatch
from workbench.records.store.output_files import SHARE_FETCH_TIME

MAX_BATCHES = 1_000_000
"""Their lineage must fit in a Parquet footer."""


@dataclass(slots=True)
class _Batch:
    source_url: str
    fetched_at: datetime
    first_row: int
    rejected_count: int = 0
    bounds: "array[int]" = field(default_factory=lambda: array("q"))
    """The start and end of each range of stored rows."""

    def add(self, start: int, stop: int) -> None:
        if self.bounds and self.bounds[-1] == start:
            self.bounds[-1] = stop
        else:
            self.bounds.extend((start, stop))


class Ledger:
    def __init__(self) -> None:
        self.record_count = self.rejected_count = 0
        self._batches: dict[UUID, _Batch] = {}
        # Eight bytes a row. Among ten million keys, two share a hash in one run of 370,000.
        self._key_hashes = array("q")

    def add_stored(self, stretches: Iterable[Stretch], keys: Sequence[str]) -> None:
        self.record_count += len(keys)
        self._key_hashes.frombytes(np.fromiter(map(hash, keys), np.int64, len(keys)).tobytes())
        for stretch in stretches:
            batch, rows = self._batch(stretch), stretch.rows
            if rows[-1] - rows[0] + 1 == len(rows):
                batch.add(rows[0], rows[-1] + 1)
            else:
                for row in rows:
                    batch.add(row, row + 1)

    def add_rejected(self, stretches: Iterable[Stretch]) -> None:
        for stretch in stretches:
            self.rejected_count += len(stretch.rows)
            self._batch(stretch).rejected_count += len(stretch.rows)

    def repeated_key_count(self) -> int:
        hashes = np.frombuffer(self._key_hashes, np.int64)
        hashes.sort()
        return int(np.count_nonzero(hashes[1:] == hashes[:-1]))

    def batches(self) -> tuple[LineageBatch, ...]:
        """In the order of their first rows."""
        return tuple(
            LineageBatch(
                lineage_id=identity,
                source_url=batch.source_url,
                fetched_at=batch.fetched_at,
                record_count=sum(batch.bounds[1::2]) - sum(batch.bounds[::2]),
                rejected_count=batch.rejected_count,
                positions=tuple(zip(batch.bounds[::2], batch.bounds[1::2], strict=True)),
            )
            for identity, batch in sorted(self._batches.items(), key=lambda item: item[1].first_row)
        )

    def _batch(self, stretch: Stretch) -> _Batch:
        if not (batch := self._batches.get(stretch.lineage_id)):
            if len(self._batches) == MAX_BATCHES:
                raise ValueError(
                    f"A run holds at most {MAX_BATCHES:,} lineage batches. {SHARE_FETCH_TIME}."
                )
            batch = _Batch(stretch.source_url, stretch.fetched_at, stretch.rows[0])
            self._batches[stretch.lineage_id] = batch
        batch.first_row = min(batch.first_row, stretch.rows[0])
        return batch
