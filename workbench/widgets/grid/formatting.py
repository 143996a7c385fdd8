"""A column's cells in one format: in the kernel, since JavaScript would round a large integer."""

import math
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.html import html_table
from workbench.engine.wording import CELL_CHARACTERS, exact, is_empty, quoted

_SAMPLE = 2000
_MOST_DECIMALS = 7
_IDENTIFIER = 10**12
"""Numbers this large get no commas, and neither do those that could be years."""


def index_name(index: pd.Index) -> str:
    names = [str(name) for name in index.names if name is not None]
    # pandas' word for a header cell that was blank.
    names = [name for name in names if not name.startswith("Unnamed: ")]
    return " · ".join(names) or ("time" if isinstance(index, pd.DatetimeIndex) else "row")


def formatter(column: pd.Series, shown: pd.Series) -> Callable[[Any], str | None]:
    """One format for a column's cells, so that their digits line up."""
    if column.dtype.kind not in "iuf":
        return lambda value: exact(value, CELL_CHARACTERS)
    sample = column.iloc[:: max(1, len(column) // _SAMPLE)]
    numbers = np.concatenate([part.to_numpy(float, na_value=np.nan) for part in (sample, shown)])
    numbers = numbers[np.isfinite(numbers)]
    largest = float(np.abs(numbers).max(initial=0))
    decimals = _decimals(numbers)
    years = not decimals and ((numbers >= 1800) & (numbers <= 2200)).all()
    commas = "" if years or largest >= _IDENTIFIER else ","
    usual = f"{commas}.{decimals}f"
    smallest = 1e-4 if decimals == _MOST_DECIMALS else 0.5 * 10**-decimals

    def text(value: Any) -> str | None:
        if type(value) is float and smallest <= abs(value) < 1e15:
            return format(value, usual)
        if is_empty(value):
            return None
        if isinstance(value, int | np.integer) and (not decimals or abs(int(value)) >= _IDENTIFIER):
            return f"{value:{commas}d}"
        if not isinstance(value, float | np.floating | int | np.integer):
            return exact(value, CELL_CHARACTERS)
        size = abs(float(value))
        return format(value, ".4g" if 0 < size < smallest or size >= 1e15 else usual)

    return text


def cells_of(column: pd.Series) -> Iterable[Any]:
    """Python's own floats are the same numbers, and format in half the time."""
    cells: Iterable[Any] = column.tolist() if column.dtype == float else column.array
    return cells


def told_apart(new: Any, old: Any, text: Callable[[Any], str | None]) -> list[str | None]:
    """Both values, with more digits or with quotes where they would otherwise look alike."""
    pair = [text(new), text(old)]
    if pair[0] is None or pair[1] is None or pair[0].split() != pair[1].split():
        return pair
    return [quoted(value, CELL_CHARACTERS) for value in (new, old)]


def preview_html(frame: pd.DataFrame, rows: int = 5, columns: int = 8) -> str:
    """The top left corner of a frame, for a notebook with no kernel."""
    corner = frame.iloc[:rows, :columns]
    texts = [[exact(label) for label in corner.index]]
    texts += [list(map(formatter(column, column), column.array)) for _, column in corner.items()]
    more = ["…"] if frame.shape[1] > columns else []
    body = (
        [*("empty" if t is None else t for t in row), *more] for row in zip(*texts, strict=True)
    )
    return html_table([str(frame.index.name or ""), *map(str, corner.columns), *more], body)


def _decimals(numbers: np.ndarray) -> int:
    """As many as the numbers have, up to what gives a typical one five significant digits."""
    sizes = np.abs(numbers[(numbers != 0) & (np.abs(numbers) < 1e15)])
    if not len(sizes):
        return 0
    most = min(max(4 - math.floor(math.log10(np.median(sizes))), 2), _MOST_DECIMALS)
    fitting = (n for n in range(most) if (abs(sizes.round(n) - sizes) <= 1e-12 * sizes).all())
    return next(fitting, most)
