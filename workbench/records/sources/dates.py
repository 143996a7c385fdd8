"""A source that is asked for one stretch of time, such as a partition's."""

import datetime as dt
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any, Self
from urllib.parse import quote

from workbench.records.sources.base import EskerSource

_PLACEHOLDER = re.compile(r"\{(date|last_date|next_date|start|end)(?::([^{}]*%[^{}]*))?\}")
_DAY = dt.timedelta(days=1)


@dataclass(frozen=True)
class Dates:
    """What a dated source finds in `self.dates`: from `start` up to, but without, `end`.

    >>> dates = Dates.parse("2024-02-01..2024-02-29")
    >>> str(dates.date), str(dates.last_date), str(dates.next_date)
    ('2024-02-01', '2024-02-29', '2024-03-01')
    """

    start: dt.datetime
    end: dt.datetime

    @classmethod
    def parse(cls, given: str | dt.date) -> Self:
        """A UTC day, `FIRST..LAST`, or two ISO times with offsets as `START/END`."""
        text = str(given)
        try:
            if "/" in text:
                start, end = map(dt.datetime.fromisoformat, text.split("/"))
            else:
                first, _, last = text.partition("..")
                days = dt.date.fromisoformat(first), dt.date.fromisoformat(last or first) + _DAY
                start, end = (dt.datetime.combine(day, dt.time(), dt.UTC) for day in days)
            if start.tzinfo and end.tzinfo and (start < end or (start == end and "/" in text)):
                return cls(start, end)
        except (ValueError, OverflowError):
            pass
        raise ValueError(
            f"`dates` is a day, as in '2024-01-31', or FIRST..LAST in that order; not {text!r}."
        )

    @property
    def date(self) -> dt.date:
        """The first day."""
        return self.start.date()

    @property
    def last_date(self) -> dt.date:
        """The last day that is included."""
        return max(self.date, (self.end - dt.timedelta.resolution).date())

    @property
    def next_date(self) -> dt.date:
        """The day after the last."""
        return self.last_date + _DAY


def yesterday() -> str:
    return str(dt.datetime.now(dt.UTC).date() - _DAY)


def takes_dates(source: type[EskerSource]) -> bool:
    if source.DATED is not None:
        return source.DATED
    # A source with code of its own may fill its URL itself.
    hooks = (getattr(source, name) for name in ("__init__", "fetch_all", "fetch_shards"))
    is_ours = all(getattr(hook, "__module__", __name__).startswith("workbench.") for hook in hooks)
    return is_ours and bool(_placeholders(source))


def for_dates(source: type[EskerSource], given: str | dt.date | None) -> type[EskerSource]:
    """The source with its `dates` set, and filled into its `URL` and `BODY`."""
    name = source.__name__
    if not takes_dates(source):
        if given is None:
            return source
        raise ValueError(
            f"{name} takes no dates. Put `{{date}}` in its URL, or set `DATED = True` and read "
            "`self.dates`."
        )
    if given is None:
        raise ValueError(
            f"{name} is read for a date. Pass `dates='2024-01-31'`, or load it day by day with "
            "`assets.from_pipeline`."
        )
    dates, used = Dates.parse(given), _placeholders(source)
    is_one_day = dates.date == dates.last_date and dates.end - dates.start > _DAY / 2
    if set(used) == {("date", "")} and not is_one_day:
        raise ValueError(
            f"{name} asks for one `{{date}}`, but {given} is not one day. Use days, or ask with "
            "`{date}` and `{last_date}`, or with `{start}` and `{end}`."
        )

    def fill(text: str, spell: Callable[[str], str] = str) -> str:
        def value(found: re.Match[str]) -> str:
            moment = getattr(dates, found[1])
            return spell(format(moment, found[2]) if found[2] else moment.isoformat())

        return _PLACEHOLDER.sub(value, text)

    members: dict[str, Any] = {"__module__": source.__module__, "dates": dates, "DATED": False}
    if used:
        members["URL"] = with_texts(
            getattr(source, "URL", ""), lambda url: fill(url, quote if "://" in url else str)
        )
        members["BODY"] = with_texts(getattr(source, "BODY", None), fill)
        members["SOURCE_ID"] = source.SOURCE_ID  # All days share a name and a rate limit.
    if dates.start == dates.end:  # The hour that clocks skip.
        members["fetch_shards"] = lambda self: ()
    return type(name, (source,), members)


def _placeholders(source: type[EskerSource]) -> list[tuple[str, str]]:
    texts: list[str] = []
    with_texts([getattr(source, name, None) for name in ("URL", "BODY")], texts.append)
    return [found for text in texts for found in _PLACEHOLDER.findall(text)]


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, Mapping):
        return {name: with_texts(member, change) for name, member in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(item, change) for item in value]
    return change(str(value)) if isinstance(value, str | PurePath) else value
