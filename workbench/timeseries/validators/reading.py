"""Reading a frame for a check: its timestamps, and one column at a time without a copy."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import pandas as pd

from workbench.engine import context
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.tables.cells import plain_columns
from workbench.engine.time.clock import Clock
from workbench.engine.wording import count

NO_DATA = "There is no data to check."


def read_clock(df: pd.DataFrame, result: ValidationResult) -> Clock | None:
    """The calendar of the rows that have a timestamp. Whatever prevents it goes on `result`."""
    if df.empty:
        result.add_warning(NO_DATA)
        return None
    if not isinstance(df.index, pd.DatetimeIndex):
        result.add_error(
            f"The index holds {df.index.dtype} values, not timestamps. Index the frame by time."
        )
        return None
    stamps = df.index.dropna()
    if blank := len(df) - len(stamps):
        result.add_error(f"{count(blank, 'row')} without a timestamp")
    if stamps.empty:
        return None
    first, last = stamps.min().year, stamps.max().year
    if first < 1700 or last > 2200:
        result.add_error(f"Timestamps run from the year {first} to {last}, outside 1700 to 2200")
        return None
    return Clock(stamps)


def columns_at(df: pd.DataFrame, positions: Iterable[int]) -> Iterator[tuple[Hashable, Any]]:
    """Names and arrays of the columns at these positions. A name may be held by more than one."""
    names, plain = df.columns.tolist(), plain_columns(df)
    for at in positions:
        context.check_cancelled()
        yield names[at], df.iloc[:, at].array if plain[at] is None else plain[at]


def positions_named(df: pd.DataFrame, names: Iterable[Hashable]) -> list[int]:
    """Where these columns are, in the order given. Absent names are left out."""
    places: dict[Hashable, list[int]] = {}
    for position, name in enumerate(df.columns.tolist()):
        places.setdefault(name, []).append(position)
    return [position for name in names for position in places.get(name, ())]
