"""Which partitions of an upstream a partition of its reader is made from."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any

from workbench.assets.errors import PartitionError
from workbench.assets.partitions.base import PartitionConfig, PartitionWindow
from workbench.assets.partitions.listed import ListPartitionConfig
from workbench.assets.partitions.timed import (
    TimeGranularity,
    TimePartitionConfig,
    TimePartitionWindow,
)

_UNITS = list(TimeGranularity)
_WINTER_AND_SUMMER = ("2025-01-01T00", "2025-07-01T00")


@dataclass(frozen=True)
class Trailing:
    """The reader's last `periods` periods, which end `offset` periods before its own.

    For a daily reader, `Trailing(7)` is its day and the six before, and `Trailing(7, offset=1)`
    is the week up to the day before.
    """

    periods: int
    offset: int = 0

    def __post_init__(self) -> None:
        if {type(self.periods), type(self.offset)} != {int} or self.periods < 1 or self.offset < 0:
            raise PartitionError(
                f"A trailing window takes whole `periods` from 1 and an `offset` from 0: {self}."
            )


def overlapping(
    window: TimePartitionWindow, source: TimePartitionConfig, target: TimePartitionConfig
) -> TimePartitionWindow | None:
    """The target's partitions that share an instant with a window of the source's."""
    start, end = source.instants(window)
    if start == end:  # Clocks skip it.
        return None
    first, last = target.partition_of(start), target.partition_of(end - timedelta.resolution)
    return TimePartitionWindow(first.value, last.value, target.granularity)


def from_start(
    window: TimePartitionWindow | None, config: TimePartitionConfig
) -> TimePartitionWindow | None:
    """Without the partitions that precede the config's `start`."""
    if window is None or config.start is None or window.start >= config.start:
        return window
    if window.end < config.start:
        return None
    return TimePartitionWindow(config.start, window.end, window.granularity)


@dataclass(frozen=True)
class PartitionMapping:
    """Reads, staleness, the order of a backfill and previews all go by this."""

    reader: PartitionConfig | None
    upstream: PartitionConfig | None
    trailing: Trailing | None = None

    @cached_property
    def is_direct(self) -> bool:
        """Whether a partition reads just its namesake, or an upstream that has no partitions."""
        if self.upstream is None or self.reader is None:
            return self.upstream is None
        alike = self.reader is self.upstream or self.reader.divides_like(self.upstream)
        return alike and self.trailing is None

    @property
    def reads_all(self) -> bool:
        return self.reader is None and self.upstream is not None

    def window(
        self, own: PartitionWindow | None, stored: Collection[str | None] = ()
    ) -> PartitionWindow | None:
        """What `own` reads. An unpartitioned reader's spans the upstream's `stored` keys."""
        reader, upstream = self.reader, self.upstream
        if self.is_direct:
            return own if upstream else None
        if isinstance(upstream, ListPartitionConfig):
            return upstream.window(upstream.values[0], upstream.values[-1])
        assert isinstance(upstream, TimePartitionConfig)
        if reader is None:
            return _spanning(stored, upstream)
        if own is None:
            return None
        assert isinstance(reader, TimePartitionConfig)
        return from_start(overlapping(self._periods(own), reader, upstream), upstream)

    def _periods(self, own: PartitionWindow) -> TimePartitionWindow:
        """The reader's periods that `own` is made from."""
        assert isinstance(own, TimePartitionWindow)
        if not (trailing := self.trailing):
            return own
        unit = own.granularity
        first = unit.advance(own.start, 1 - trailing.offset - trailing.periods)
        return TimePartitionWindow(first, unit.advance(own.end, -trailing.offset), unit)

    def span_to_cut(self, own: PartitionWindow | None) -> tuple[datetime, datetime] | None:
        """The instants that `own` is made from, if they begin or end within a partition."""
        reader, upstream = self.reader, self.upstream
        if not (
            own
            and isinstance(reader, TimePartitionConfig)
            and isinstance(upstream, TimePartitionConfig)
            and reader.timezone != upstream.timezone
            and not _is_longer(upstream, reader)
        ):
            return None
        (start, end), read = reader.instants(self._periods(own)), self.window(own)
        if not isinstance(read, TimePartitionWindow):
            return None
        first, last = upstream.instants(read)
        return (start, end) if first < start or last > end else None

    def keys(self, key: str | None, stored: Collection[str | None] = ()) -> Sequence[str | None]:
        """The keys that the partition with this key needs. `None` is a table without any."""
        if self.is_direct:
            return [key if self.upstream else None]
        own = self.reader.partition(key).window if self.reader and key else None
        return self.needed(self.window(own, stored))

    def needed(self, window: PartitionWindow | None) -> Sequence[str | None]:
        """Of a window that is read. An hour that clocks skip need never have been written."""
        if window is None:
            return [None] if self.reads_all or self.is_direct else []
        config = self.upstream
        partitions: list[Any] = window.partitions
        if (
            self.is_direct
            or not isinstance(config, TimePartitionConfig)
            or config.timezone == "UTC"
        ):
            return [each.key for each in partitions]
        return [each.key for each in partitions if len(set(config.instants(each))) > 1]

    def problem(self, own: PartitionWindow | None = None) -> str | None:
        """Why the reader cannot read the upstream, in this window or else in usual ones."""
        reader, upstream = self.reader, self.upstream
        if self.trailing is None and (self.is_direct or self.reads_all):
            return None
        if not (
            isinstance(reader, TimePartitionConfig) and isinstance(upstream, TimePartitionConfig)
        ):
            if self.trailing:
                return "A trailing window needs both to be partitioned by time."
            return "Partition them alike, or leave the reader without partitions."
        if (
            self.trailing
            or reader.timezone == upstream.timezone
            or not _is_longer(upstream, reader)
        ):
            return None
        windows = [own] if own else [reader.partition_of(at).window for at in _WINTER_AND_SUMMER]
        if all(_lies_in_one(window, reader, upstream) for window in windows):
            return None
        return (
            f"Their bounds do not meet, so one {reader.granularity} can lie in two of its periods. "
            "Give both one `timezone`. Or give the reader `trailing=` of 1 for this upstream, to "
            "get each period that it overlaps."
        )


def _is_longer(config: TimePartitionConfig, other: TimePartitionConfig) -> bool:
    return _UNITS.index(config.granularity) > _UNITS.index(other.granularity)


def _lies_in_one(
    window: PartitionWindow, reader: TimePartitionConfig, upstream: TimePartitionConfig
) -> bool:
    """Whether the longer partitions that it overlaps are made of whole ones of the reader's."""
    assert isinstance(window, TimePartitionWindow)
    longer = overlapping(window, reader, upstream)
    parts = longer and overlapping(longer, upstream, reader)
    return not (longer and parts) or reader.instants(parts) == upstream.instants(longer)


def _spanning(
    stored: Collection[str | None], config: TimePartitionConfig
) -> PartitionWindow | None:
    length = len(config.key_of(_WINTER_AND_SUMMER[0]))
    if not (keys := [key for key in stored if key and len(key) == length]):
        return None
    first = min(keys) if config.start is None else config.key_of(config.start)
    return config.window(first, max(keys)) if first <= max(keys) else None
