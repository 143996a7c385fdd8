"""The envelope around each raw row."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple


@dataclass(frozen=True, slots=True, init=False)
class Fetched:
    """Rows with the same `source_url` and `fetched_at` form one lineage batch."""

    raw: Any
    """What `transform` is given, usually a dict."""
    source_url: str
    fetched_at: datetime

    def __init__(self, raw: Any, source_url: str, fetched_at: datetime) -> None:
        # A frozen dataclass's own `__init__` looks each slot up by name, once for every row.
        _set_raw(self, raw)
        _set_source_url(self, source_url)
        _set_fetched_at(self, fetched_at)


_set_raw = vars(Fetched)["raw"].__set__
_set_source_url = vars(Fetched)["source_url"].__set__
_set_fetched_at = vars(Fetched)["fetched_at"].__set__


class SheetPlace(NamedTuple):
    sheet: str
    line: int
    fields: Mapping[str, int]
    """The column of each key, counted from 0."""


@dataclass(frozen=True)
class FetchedFromSheet(Fetched):
    """A row of a workbook, with the place at which an explanation ends."""

    place: SheetPlace | None = None
