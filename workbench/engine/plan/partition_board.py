"""What is stored for each partition of each step, as a view needs to know it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple, Protocol

from workbench.engine.outcomes.writes import Write

PartitionStatus = Literal["missing", "fresh", "stale", "failed"]
CellStatus = PartitionStatus | Literal["skipped"]
"""A skipped partition is a missing one that the last run chose not to write."""


@dataclass(frozen=True)
class PartitionState:
    status: PartitionStatus
    rows: int | None = None
    written_at: datetime | None = None
    reason: str = ""
    """Why it is stale or failed, or why the last run did not write it."""


class BoardRow(NamedTuple):
    statuses: Sequence[CellStatus]
    """One for each key, or just one for a step without partitions."""
    is_partitioned: bool
    rows_stored: int | None
    tally: Mapping[str, int]
    """Of its own partitions, which may be longer or shorter than the keys'."""


class Cell(NamedTuple):
    """All that is known of one partition of one step."""

    status: CellStatus
    state: PartitionState
    key: str | None
    """Its own, where the step has other partitions than the grid's columns."""


class PartitionBoard(Protocol):
    """Reads only. A key is a partition's text, such as `2024-01-31`."""

    def default_range(self, shown: Sequence[str] | None = None) -> tuple[str, str] | None:
        """The first and last key worth showing; `None` if nothing is partitioned.

        The range that is `shown` stays, if nothing worth showing lies outside it.
        """

    def previewed(self) -> tuple[str, str] | None:
        """The first and last key of the plan's own window."""

    def keys(self, first: str, last: str) -> Sequence[str]:
        """In order, with both ends. Text that is not a key, or too many, is a `ValueError`."""

    def rows(self, keys: Sequence[str]) -> Mapping[str, BoardRow]:
        """By step name."""

    def cell(self, step: str, key: str | None) -> Cell: ...

    def preview_arguments(self, first: str, last: str) -> Mapping[str, Any]:
        """The run arguments, as text, that cover the range."""

    def writes(self) -> Sequence[Write]:
        """The runs of this process that are writing where these steps are stored."""
