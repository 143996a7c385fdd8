"""A source's cache, as a view needs to know it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol

import pandas as pd


@dataclass(frozen=True)
class HeldSpan:
    start: pd.Timestamp
    end: pd.Timestamp
    """In UTC, like `start`, and excluded."""
    rows: int
    empty_cells: int
    fetched_at: datetime


class SpanCache(Protocol):
    def location(self) -> str: ...

    def spans(self) -> Sequence[HeldSpan]:
        """In time order, whatever range was asked for. It fetches and writes nothing."""

    def expire(self, start: pd.Timestamp, end: pd.Timestamp) -> None:
        """Have the next run ask for this stretch again."""

    def renew(self) -> None:
        """Have this plan's run ask for its whole range. If that fails, what is held stays."""
