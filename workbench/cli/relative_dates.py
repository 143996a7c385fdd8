"""Windows such as `yesterday` or `today_d-7..yesterday`, for a line of cron."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

_WORD = re.compile(r"(?P<yesterday>yesterday)|today(?:_d(?P<days>[+-]\d{1,5}))?", re.IGNORECASE)


def now() -> datetime:
    return datetime.now(UTC)


def _day(text: str, zone: str, moment: datetime) -> date | None:
    if not (word := _WORD.fullmatch(text.strip())):
        return None
    days = -1 if word["yesterday"] else int(word["days"] or 0)
    return moment.astimezone(ZoneInfo(zone)).date() + timedelta(days)


def absolute_days(text: str) -> str:
    """With each such word as its date in UTC."""
    moment = now()
    return "..".join(str(_day(end, "UTC", moment) or end) for end in text.split(".."))


def absolute_window(text: str, partitioning: Any) -> str:
    """A day stands for all its hours, or for the month or year that it lies in."""
    from workbench.assets.partitions import TimePartitionConfig

    if not isinstance(partitioning, TimePartitionConfig):
        return text
    first, dots, last = text.partition("..")
    keys, moment = [], now()
    for end, clock in ((first, time.min), (last if dots else first, time(23))):
        day = _day(end, partitioning.timezone, moment)
        keys.append(partitioning.key_of(datetime.combine(day, clock)) if day else end)
    return "..".join(keys)
