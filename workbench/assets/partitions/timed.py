"""Partitions by hour, day, month or year, as a wall clock in one time zone shows them."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, tzinfo
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from workbench.assets.errors import PartitionError
from workbench.assets.partitions.base import (
    MAX_WINDOW_LENGTH,
    Partition,
    PartitionConfig,
    PartitionWindow,
)

Moment = date | datetime | str


class TimeGranularity(StrEnum):
    """The length of a partition. Its methods take a date, a time or ISO text.

    >>> TimeGranularity.MONTH.format(TimeGranularity.MONTH.advance("2026-01-31", 1))
    '2026-02'
    """

    HOUR = "hour"
    DAY = "day"
    MONTH = "month"
    YEAR = "year"

    def format(self, value: Moment) -> str:  # type: ignore[override]
        """The key of the period that holds `value`."""
        return TimePartition(value, self).key

    def parse(self, key: str) -> date:
        """The start of the period with this key."""
        partition = TimePartition.from_key(key)
        if partition.granularity is not self:
            raise PartitionError(f"{key!r} is not one {self}, such as {self.format(_EXAMPLE)}.")
        return partition.value

    def truncate(self, value: Moment) -> date:
        """The start of the period that holds `value`."""
        return self.advance(value, 0)

    def advance(self, value: Moment, periods: int) -> date:
        """The start of the period that many after the one that holds `value`."""
        return _period(_number(value, self) + periods, self)

    def bounds(self, value: Moment) -> tuple[date, date]:
        """The start of the period that holds `value`, and of the next."""
        return self.truncate(value), self.advance(value, 1)

    def periods_between(self, start: Moment, end: Moment) -> int:
        """How far `advance` goes from the period of `start` to that of `end`."""
        return _number(end, self) - _number(start, self)


HOUR, DAY, MONTH, YEAR = TimeGranularity
_KEY = re.compile(r"\d{4}(-\d\d(-\d\d(T\d\d)?)?)?", re.ASCII)
_KEY_LENGTHS = {HOUR: 13, DAY: 10, MONTH: 7, YEAR: 4}
_EXAMPLE = "2026-01-31T09"
_OUT_OF_RANGE = "A partition must start and end in the years 1 to 9999. Check the dates and counts."


@dataclass(frozen=True, order=True, init=False)
class TimePartition(Partition):
    """One period of a `granularity`, such as a day. Its `value` is its start."""

    value: date
    granularity: TimeGranularity

    def __init__(self, value: Moment, granularity: TimeGranularity | str = DAY) -> None:
        granularity = TimeGranularity(granularity)
        object.__setattr__(self, "granularity", granularity)
        object.__setattr__(self, "value", granularity.truncate(value))

    @classmethod
    def from_key(cls, key: str) -> "TimePartition":
        """The partition of a key such as `2026-01`, whose form gives the granularity."""
        if not _KEY.fullmatch(key):
            raise PartitionError(
                f"{key!r} is not a partition key, such as 2026, 2026-01, 2026-01-31 or {_EXAMPLE}."
            )
        return cls(key, next(unit for unit, size in _KEY_LENGTHS.items() if size == len(key)))

    @cached_property
    def key(self) -> str:
        return self.value.isoformat()[: _KEY_LENGTHS[self.granularity]]

    @property
    def bounds(self) -> tuple[date, date]:
        """On the wall clock, with the end excluded."""
        return self.granularity.bounds(self.value)

    @property
    def window(self) -> "TimePartitionWindow":
        return TimePartitionWindow(self.value, self.value, self.granularity)


@dataclass(frozen=True, init=False)
class TimePartitionWindow(PartitionWindow):
    """The periods of a `granularity` from `start` to `end`, with both ends.

    >>> len(TimePartitionWindow("2024-02-01", "2024-02-29"))
    29
    """

    start: date
    end: date
    granularity: TimeGranularity

    def __init__(
        self, start: Moment, end: Moment, granularity: TimeGranularity | str = DAY
    ) -> None:
        first, last = TimePartition(start, granularity), TimePartition(end, granularity)
        object.__setattr__(self, "start", first.value)
        object.__setattr__(self, "end", last.value)
        object.__setattr__(self, "granularity", first.granularity)
        if first > last:
            raise PartitionError(f"The window starts at {first}, after its end {last}. Swap them.")
        if len(self) > MAX_WINDOW_LENGTH:
            raise PartitionError(
                f"{self} holds {len(self):,} partitions; the limit is {MAX_WINDOW_LENGTH:,}. "
                "Check the years, or split the window."
            )

    @classmethod
    def lookback(
        cls,
        now: Moment,
        lookback: int,
        offset: int = 1,
        granularity: TimeGranularity | str = DAY,
        start: Moment | None = None,
    ) -> "TimePartitionWindow | None":
        """`lookback` periods, the last of them `offset` before `now`, and none before `start`."""
        if lookback < 1 or offset < 0:
            raise PartitionError("`lookback` must be at least 1, and `offset` at least 0.")
        unit = TimeGranularity(granularity)
        last = _number(now, unit) - offset
        first = last - lookback + 1
        if start is not None:
            first = max(first, _number(start, unit))
        return cls(_period(first, unit), _period(last, unit), unit) if first <= last else None

    @property
    def bounds(self) -> tuple[date, date]:
        """Its start, and the start of the period after it."""
        return self.start, self._at(len(self)).value

    def __len__(self) -> int:
        return self._length

    @cached_property
    def _length(self) -> int:
        return self.granularity.periods_between(self.start, self.end) + 1

    def _at(self, position: int) -> TimePartition:
        return TimePartition(self.granularity.advance(self.start, position), self.granularity)


@dataclass(frozen=True, kw_only=True)
class TimePartitionConfig(PartitionConfig):
    """A partition for each period of a `granularity`, by default a day, on the clock of `timezone`.

    `column` holds each row's period, and `start` is the first period that has data.

    >>> TimePartitionConfig(column="day", granularity="month").partition_of("2024-02-10").key
    '2024-02'
    """

    kind = "time"
    granularity: TimeGranularity = DAY
    start: date | None = None
    timezone: str = "UTC"

    if TYPE_CHECKING:

        def __init__(
            self,
            *,
            column: str,
            allow_window: bool = False,
            granularity: TimeGranularity | str = DAY,
            start: date | str | None = None,
            timezone: str = "UTC",
        ) -> None: ...

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "granularity", TimeGranularity(self.granularity))
        try:
            ZoneInfo(self.timezone)
        except (KeyError, ValueError, TypeError, OSError):
            raise PartitionError(
                f"{self.timezone!r} is not a time zone. Use a name such as 'Europe/Berlin'."
            ) from None
        if self.start is not None:
            object.__setattr__(self, "start", self.partition_of(self.start).value)

    def partition(self, key: str) -> TimePartition:
        return TimePartition(self.granularity.parse(key), self.granularity)

    def window(self, start_key: str, end_key: str) -> TimePartitionWindow:
        first, last = self.partition(start_key), self.partition(end_key)
        return TimePartitionWindow(first.value, last.value, self.granularity)

    def partition_of(self, value: Any) -> TimePartition:
        """Where a moment falls. One without a zone is taken to be in this config's."""
        return TimePartition(_wall_clock(value, self.timezone), self.granularity)

    def key_of(self, value: Any) -> str:
        if self.granularity is DAY and type(value) is date:
            return value.isoformat()
        return self.partition_of(value).key

    def instants(self, window: TimePartition | TimePartitionWindow) -> tuple[datetime, datetime]:
        """The bounds in UTC. The hour that clocks repeat lasts two; the one they skip is empty."""
        zone = ZoneInfo(self.timezone)
        start, end = (_wall_clock(bound).replace(tzinfo=zone) for bound in window.bounds)
        return _instant(start), _instant(end)

    def divides_like(self, other: PartitionConfig) -> bool:
        return isinstance(other, TimePartitionConfig) and other.describe() == self.describe()

    def describe(self) -> str:
        return f"by {self.granularity} in {self.timezone}"

    def _misfit(self, window: PartitionWindow) -> str | None:
        if not isinstance(window, TimePartitionWindow):
            return f"{window} is a {type(window).__name__}"
        if window.granularity is not self.granularity:
            return f"{window} is by {window.granularity}"
        if self.start is not None and window.start < self.start:
            return f"{window.first} is before its start, {self.key_of(self.start)}"
        return None


def _wall_clock(value: Any, timezone: str | None = None) -> datetime:
    """The naive time in `timezone`, or without one, in the value's own zone."""
    moment = value
    if isinstance(value, str):
        text = value.strip()
        text += {4: "-01-01", 7: "-01"}.get(len(text), "")
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            moment = None
    # pandas' NaT is a datetime that differs from itself.
    if not isinstance(moment, date) or moment != moment:
        raise PartitionError(f"{value!r} is not a date, a time or ISO text such as '2026-01-31'.")
    if not isinstance(moment, datetime):
        return datetime(moment.year, moment.month, moment.day)
    if moment.tzinfo is not None and timezone is not None:
        moment = _converted(moment, ZoneInfo(timezone))
    return moment.replace(tzinfo=None)


def _instant(moment: datetime) -> datetime:
    """In UTC. Every time that clocks skip stands for the instant at which they jump."""
    late, early = _converted(moment, UTC), _converted(moment.replace(fold=1), UTC)
    if early >= late:
        return late
    offset, second = late.astimezone(moment.tzinfo).utcoffset(), timedelta(seconds=1)

    def has_jumped(seconds: int) -> bool:
        return (early + seconds * second).astimezone(moment.tzinfo).utcoffset() == offset

    return early + bisect_left(range((late - early) // second), True, key=has_jumped) * second


def _converted(moment: datetime, zone: tzinfo) -> datetime:
    try:
        return moment.astimezone(zone)
    except OverflowError:
        raise PartitionError(_OUT_OF_RANGE) from None


def _number(value: Moment, unit: TimeGranularity) -> int:
    """Periods are numbered consecutively, which makes calendar arithmetic plain addition."""
    if unit is DAY and type(value) is date:
        return value.toordinal()
    moment = _wall_clock(value, "UTC" if unit is HOUR else None)
    if unit is HOUR:
        return moment.toordinal() * 24 + moment.hour
    if unit is DAY:
        return moment.toordinal()
    return moment.year * 12 + moment.month - 1 if unit is MONTH else moment.year


def _period(number: int, unit: TimeGranularity) -> date:
    try:
        if unit is HOUR:
            return datetime.fromordinal(number // 24) + timedelta(hours=number % 24)
        if unit is DAY:
            return date.fromordinal(number)
        return date(number // 12, number % 12 + 1, 1) if unit is MONTH else date(number, 1, 1)
    except (ValueError, OverflowError):
        raise PartitionError(_OUT_OF_RANGE) from None
