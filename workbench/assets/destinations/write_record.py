"""What is known about the write that a partition holds."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any, Self
from uuid import uuid4

from workbench.assets.errors import DestinationError

FORMAT_VERSION = 1


@dataclass(frozen=True, kw_only=True)
class WriteRecord:
    write_id: str | None = field(default_factory=lambda: uuid4().hex)
    """`None` if the partition has only ever failed."""
    run_id: str | None = None
    written_at: datetime | None = field(default_factory=lambda: datetime.now(UTC))
    rows: int = 0
    upstream_writes: Mapping[str, Any] = field(default_factory=dict)
    """The writes that it was computed from. Stored as JSON."""
    failure: str | None = None
    """Why the latest attempt failed, if it came after this write."""

    def to_dict(self) -> dict[str, Any]:
        when = self.written_at and self.written_at.isoformat()
        return {"version": FORMAT_VERSION, **vars(self), "written_at": when}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        require_known_version(stored)
        values = {name: stored[name] for name in cls.__dataclass_fields__}
        values["written_at"] = stored["written_at"] and datetime.fromisoformat(stored["written_at"])
        return cls(**values)


Records = dict[str | None, WriteRecord]


def failed(record: WriteRecord | None, reason: str) -> WriteRecord:
    return replace(record or WriteRecord(write_id=None, written_at=None), failure=reason)


def require_known_version(stored: Mapping[str, Any]) -> None:
    if stored.get("version") != FORMAT_VERSION:
        raise DestinationError(
            f"The stored data has format version {stored.get('version')}, and this release reads "
            f"version {FORMAT_VERSION}. Upgrade Workbench."
        )
