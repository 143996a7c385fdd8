"""What the validators of time series share: reading a frame, and naming places in it."""

from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench.checks.validator import MARK_COLUMNS
from workbench.checks.validator import Validator as Validator
from workbench.engine import context
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.tables.cells import plain_columns
from workbench.engine.time.clock import Clock
from workbench.engine.wording import count, place
from workbench.timeseries.scope import current_scope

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
    """Names and arrays of the columns at these positions, without a copy. A name may repeat."""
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


def join_marks(parts: Iterable[tuple[Hashable, Mapping[str, Any]]]) -> pd.DataFrame:
    """One frame of marks from pairs of a column and its stretches.

    `start` and `end` are indexes; `level` and `label` are one text for all, or one for each.
    """
    marked = [(name, marks) for name, marks in parts if len(marks["start"])]
    if not marked:
        return pd.DataFrame(columns=MARK_COLUMNS)
    counts = [len(marks["start"]) for _, marks in marked]
    names = np.fromiter((name for name, _ in marked), object)
    joined = {"column": names.repeat(counts)}
    for side in ("start", "end"):
        first, *others = (marks[side] for _, marks in marked)
        joined[side] = first.append(others)
    for text in ("level", "label"):
        joined[text] = np.concatenate(
            [np.full(len(marks["start"]), marks[text], object) for _, marks in marked]
        )
    return pd.DataFrame(joined)


def when(label: Any) -> str:
    """`12 Mar 2024 07:00`. On the market's clock; UTC is named where there is none."""
    scope = current_scope()
    in_utc = isinstance(label, pd.Timestamp) and str(label.tz) == "UTC"
    return place(label, scope.timezone if scope and in_utc else None)
