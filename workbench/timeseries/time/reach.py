"""How far from a row, in time, a transformer looks."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal, Self

import pandas as pd

from workbench.engine.time.durations import LONGEST, parse_duration

Direction = Literal["back", "forward"]

CLOCK_CHANGE = pd.Timedelta(hours=2)
"""The most by which a span on the wall clock outlasts its nominal length."""


@dataclass(frozen=True, init=False)
class Reach:
    """The elapsed time before and after an output row from which its input may come.

    `rows` is a number of rows on each side, past that time. A step that counts rows also defines
    `needs_more`, since only the data shows how long they are.
    """

    back: pd.Timedelta
    """How long before the row."""
    forward: pd.Timedelta
    """How long after the row."""
    rows: tuple[int, int] = (0, 0)
    unbounded_because: str | None = None
    """Why no amount of history is enough, if none is."""

    def __init__(
        self,
        back: timedelta | str = timedelta(0),
        forward: timedelta | str = timedelta(0),
        *,
        rows: tuple[int, int] = (0, 0),
    ) -> None:
        object.__setattr__(self, "rows", rows)
        object.__setattr__(self, "back", as_length(back))
        object.__setattr__(self, "forward", as_length(forward))

    @classmethod
    def unbounded(cls, because: str) -> Self:
        """`because` completes an error message, as in "it has no `limit`"."""
        reach = cls()
        object.__setattr__(reach, "unbounded_because", because)
        return reach

    def __add__(self, other: "Reach") -> "Reach":
        rows = self.rows[0] + other.rows[0], self.rows[1] + other.rows[1]
        return Reach(self.back + other.back, self.forward + other.forward, rows=rows)

    def timed(self, row_length: pd.Timedelta) -> "Reach":
        """With its rows counted as time, up to a century of them."""
        back, forward = (pd.Timedelta(min(n * row_length.value, LONGEST)) for n in self.rows)
        return Reach(self.back + back, self.forward + forward)


def as_length(given: timedelta | str) -> pd.Timedelta:
    if isinstance(given, str):
        return pd.Timedelta(parse_duration(given))
    if not isinstance(given, timedelta) or given < timedelta(0):
        raise ValueError(f"{given!r} is not a length of time. Write it like '6h' or '7D'.")
    return pd.Timedelta(given)


OWN_DAY = Reach(pd.Timedelta(days=1) + CLOCK_CHANGE, pd.Timedelta(days=1) + CLOCK_CHANGE)
"""Anywhere in the row's local day."""


def sides_short_of(
    stamps: pd.Index, start: pd.Timestamp, end: pd.Timestamp, *, before: int, after: int
) -> set[Direction]:
    """The sides on which a stretch of time has too few stamps around it."""
    short: dict[Direction, bool] = {
        "back": (stamps < start).sum() < before,
        "forward": (stamps >= end).sum() < after,
    }
    return {side for side, is_short in short.items() if is_short}
