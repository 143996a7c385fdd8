"""The grid's row filters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.context import progress
from workbench.engine.expressions import Expression, ExpressionError
from workbench.engine.tables.cells import Mask
from workbench.engine.tables.column_errors import suggest_column
from workbench.engine.wording import time_texts
from workbench.widgets.core.requests import RequestError, correctable
from workbench.widgets.grid.formatting import cells_of, formatter, index_name
from workbench.widgets.grid.ordering import parse_label

_TRUTHS = {"true": 1, "false": 0}
_VALUES_AT_ONCE = 50_000


@dataclass(frozen=True)
class Filter:
    test: str
    """`is`, `is not`, `contains`, `is between`, `is empty`, `is not empty` or `expression`."""
    column: str = ""
    value: str = ""
    upper: str = ""

    def mask(self, frame: pd.DataFrame, names: list[str]) -> Mask:
        if self.test == "expression":
            return _evaluate(self.value, frame)
        column = _column(frame, names, self.column)
        empty = column.isna().to_numpy()
        if self.test in ("is empty", "is not empty"):
            return empty if self.test == "is empty" else ~empty
        if self.test == "contains":
            return _contains(column, self.value.casefold())
        # Other cells are compared as the text that the grid shows.
        column = column if column.dtype.kind in "iufbM" else _texts(column)
        if column.dtype.kind == "M" and isinstance(column.dtype, pd.ArrowDtype):
            column = pd.to_datetime(column.astype(object))
        if self.test in ("is", "is not"):
            # A date stands for its whole day.
            first, last = _read(self.value, column), _read_upper(self.value, column)
            equal = _truth(column == first if first == last else column.between(first, last))
            return equal if self.test == "is" else ~equal
        kept = ~empty
        if self.value.strip():
            kept &= _truth(column >= _read(self.value, column))
        if self.upper.strip():
            kept &= _truth(column <= _read_upper(self.upper, column))
        return kept


def _column(frame: pd.DataFrame, names: list[str], name: str) -> pd.Series:
    """Row labels count as a column too. Times go by `time` at any step, whatever their name."""
    if name in names:
        return frame.iloc[:, names.index(name)]
    index = frame.index
    levels = {str(each): at for at, each in enumerate(index.names) if each is not None}
    if index.nlevels == 1:
        levels |= {index_name(index): 0} | ({"time": 0} if index.dtype.kind == "M" else {})
    if name not in levels:
        raise RequestError(f"No column {name!r} here. {suggest_column(name, [*names, *levels])}")
    return pd.Series(index.get_level_values(levels[name]))


def _contains(column: pd.Series, part: str) -> Mask:
    """In the cell as the grid writes it, or in its plain text with every digit."""
    if isinstance(column.dtype, pd.StringDtype):
        return _holds(column.str.casefold(), part)
    cells = column.array
    codes, distinct = (slice(-1), cells) if column.dtype == object else cells.factorize()
    values, text = pd.Series(distinct, dtype=column.dtype), formatter(column, column.iloc[:0])
    # The last entry is for the empty cells, whose code is -1.
    found = np.zeros(len(values) + 1, bool)
    for start in range(0, len(values), _VALUES_AT_ONCE):
        progress(start / len(values))
        some = values.iloc[start : start + _VALUES_AT_ONCE]
        found[start : start + len(some)] = _shown_with(some, part, text)
    return found[codes] & column.notna().to_numpy()


def _shown_with(values: pd.Series, part: str, text: Callable[[Any], str | None]) -> Mask:
    """Few cells are left to `text`, which takes microseconds for each."""
    if isinstance(values.array, pd.arrays.DatetimeArray):
        return _holds(time_texts(values), part)
    found = _holds(_texts(values).str.casefold(), part) & (values.dtype.kind != "M")
    # The grid adds only commas to a whole number.
    unsure = ~found & (values.dtype.kind not in "iu" or "," in part)
    found[unsure] = [part in (text(value) or "").casefold() for value in cells_of(values[unsure])]
    return found


def _holds(texts: pd.Series, part: str) -> Mask:
    return _truth(texts.str.contains(part, regex=False))


def _texts(column: pd.Series) -> pd.Series:
    # `astype` would try to decode bytes.
    texts = column.map(str, na_action="ignore") if column.dtype == object else column
    return texts.astype("str")


def _evaluate(text: str, frame: pd.DataFrame) -> Mask:
    with correctable(ExpressionError):
        result = Expression(text).evaluate(frame)
    if result.dtype.kind != "b":
        raise RequestError("A filter must be true or false in each row, as in: price > 100")
    return _truth(result)


def _truth(answers: pd.Series) -> Mask:
    return answers.to_numpy(bool, na_value=False)


def _read_upper(text: str, column: pd.Series) -> Any:
    value = _read(text, column)
    whole_day = column.dtype.kind == "M" and ":" not in text
    return value + pd.DateOffset(days=1) - pd.Timedelta(1, "us") if whole_day else value


def _read(text: str, column: pd.Series) -> Any:
    if column.dtype.kind == "M":
        return parse_label(text, pd.DatetimeIndex(column.iloc[:0]))
    if column.dtype.kind not in "iufb":
        return text
    typed = text.strip().casefold().replace("−", "-")
    if typed in _TRUTHS:
        return _TRUTHS[typed]
    # Commas only as the grid writes them, since 12,5 may mean twelve and a half.
    groups = typed.partition(".")[0].split(",")
    plain = typed.replace(",", "") if all(len(group) == 3 for group in groups[1:]) else typed
    try:
        # An integer is not read through a float, which would round a large one.
        number = int(plain) if plain.lstrip("+-").isdigit() else float(plain)
    except ValueError:
        raise RequestError(f"{text!r} is not a number. Write one as 1234.5.") from None
    return np.float32(number) if column.dtype == np.float32 else number
