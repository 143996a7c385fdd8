"""What is stored for each partition of each step, as a view needs to know it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, Protocol

PartitionStatus = Literal["missing", "fresh", "stale", "failed"]


@dataclass(frozen=True)
class PartitionState:
    status: PartitionStatus
    rows: int | None = None
    written_at: datetime | None = None
    reason: str = ""
    """Why it is stale or failed, or why the last run did not write it."""


class PartitionBoard(Protocol):
    """Reads only. A key is a partition's text, such as `2024-01-31`."""

    def default_range(self) -> tuple[str, str] | None:
        """The first and last key worth showing; `None` if nothing is partitioned."""

    def keys(self, first: str, last: str) -> Sequence[str]:
        """In order, with both ends. Text that is not a key is a `ValueError`."""

    def states(
        self, keys: Sequence[str]
    ) -> Mapping[str, Sequence[PartitionState] | PartitionState]:
        """By step name: a state for each key, or one for a step without partitions."""

    def preview_arguments(self, first: str, last: str) -> Mapping[str, Any]:
        """Run arguments, as text, for as much of the range as one run can cover."""
