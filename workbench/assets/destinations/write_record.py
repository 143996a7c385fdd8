"""What is known about the write that a partition holds."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from random import Random
from time import time_ns
from typing import Any, Self

from workbench.assets.errors import DestinationError

FORMAT_VERSION = 2

EVERY_PARTITION = "*"
"""In `upstreams`, stands for whichever partitions were read."""

_TIMES = ("written_at", "started_at", "changed_at")
_IDS = Random()


def _new_id() -> str:
    # `uuid4` gives up the GIL at every write. Forks draw alike, hence the time and the process.
    return f"{_IDS.getrandbits(128) ^ time_ns() ^ (os.getpid() << 64):032x}"


@dataclass(frozen=True, kw_only=True)
class WriteRecord:
    """One write of one partition, and what it was made from. All of it is stored as JSON.

    It has the `run_id` of the run, the time `written_at` and the number of `rows`.
    """

    write_id: str | None = field(default_factory=_new_id)
    """`None` if the partition has never been written."""
    run_id: str | None = None
    written_at: datetime | None = field(default_factory=lambda: datetime.now(UTC))
    rows: int = 0
    started_at: datetime | None = None
    """When its run began to read its inputs."""

    content: str | None = None
    """A digest of the data."""
    changed_at: datetime | None = None
    """When that content was first written, if an earlier write had it too."""
    former_writes: Mapping[str, str] = field(default_factory=dict)
    """The content of earlier writes whose readers know them only by id."""

    recipe: Mapping[str, str] | None = None
    """The digests of the asset's `code` and `settings`. Format 1 has none."""
    first_recipe: Mapping[str, str] | None = None
    """The partition's earliest recipe, with the time `at` which it was used."""
    wiring: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The locations of the upstreams that filled each parameter."""
    upstreams: Mapping[str, Mapping[str, str | None]] = field(default_factory=dict)
    """By location and then by key, each partition read: its content, or `None` if missing."""
    sources: Sequence[Mapping[str, Any]] = ()
    """What each source of a wrapped pipeline gave."""
    files: str | None = None
    """A digest of the sizes and times of the input files whose rows only a run can read."""
    opened: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By path, the `stamp` and `content` of each file that the asset's own function read."""
    lacks: str | None = None
    """A required upstream that was missing, here or further up."""
    unfinished: str | None = None
    """A source that may have had more to give later."""

    failure: str | None = None
    """Why the latest attempt failed, if it came after this write."""
    withheld: str | None = None
    """Why the latest attempt wrote nothing, if it came after this write."""

    def holds(self, read: str | None) -> bool:
        """Whether this write has the content that a reader noted in its `upstreams`."""
        return read is not None and self.former_writes.get(read, read) in (
            self.content,
            self.write_id,
        )

    def to_dict(self) -> dict[str, Any]:
        """The record as JSON values, with the format's version."""
        times = {name: when.isoformat() for name in _TIMES if (when := getattr(self, name))}
        return {"version": FORMAT_VERSION, **vars(self), **times}

    @classmethod
    def from_dict(cls, stored: Mapping[str, Any]) -> Self:
        """The record that `to_dict` gave. A newer format is refused."""
        require_known_version(stored)
        values = {name: stored[name] for name in cls.__dataclass_fields__ if name in stored}
        values |= {
            name: datetime.fromisoformat(when) for name in _TIMES if (when := values.get(name))
        }
        if stored["version"] == 1:
            values["upstreams"] = {
                place: ids if isinstance(ids, Mapping) else {EVERY_PARTITION: ids}
                for place, ids in stored["upstream_writes"].items()
            }
        values["sources"] = tuple(values.get("sources", ()))
        return cls(**values)


Records = dict[str | None, WriteRecord]

NEVER_WRITTEN = WriteRecord(write_id=None, written_at=None)


def require_known_version(stored: Mapping[str, Any]) -> None:
    if stored.get("version") not in range(1, FORMAT_VERSION + 1):
        raise DestinationError(
            f"The stored data has format version {stored.get('version')}, and this release reads "
            f"versions up to {FORMAT_VERSION}. Upgrade Workbench."
        )
