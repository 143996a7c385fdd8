"""Cells as text. This happens in the kernel, since JavaScript would round a large integer."""

import json
import math
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.html import html_table
from workbench.engine.wording import is_empty

CELL_CHARACTERS = 200
DETAIL_CHARACTERS = 5000
_SAMPLE = 2000
_MOST_DECIMALS = 7
_IDENTIFIER = 10**12
"""Numbers this large get no commas, and neither do those that could be years."""

_NESTED_ITEMS, _NESTED_DEPTH = 50, 6


def exact(value: Any, limit: int = DETAIL_CHARACTERS) -> str | None:
    """Every digit of a value, or `None` for an empty cell."""
    if is_empty(value):
        return None
    if isinstance(value, pd.Timestamp):
        return time_text(value)
    text = value if isinstance(value, str) else _nested(value, _NESTED_DEPTH, limit)
    return text if len(text) <= limit else text[:limit] + "…"


def _nested(value: Any, depth: int, limit: int) -> str:
    """Lists and dicts as JSON would write them, stopping soon after `limit` characters."""
    if isinstance(value, str):
        return json.dumps(value[:limit], ensure_ascii=False)
    if not isinstance(value, list | tuple | dict | set | np.ndarray) or not np.iterable(value):
        return time_text(value) if isinstance(value, pd.Timestamp) else str(value)
    parts: list[str] = []
    for item in islice(value, _NESTED_ITEMS if depth else 0):
        if (room := limit - sum(map(len, parts))) <= 0:
            break
        pair = (item, value[item]) if isinstance(value, dict) else (item,)
        parts.append(": ".join(_nested(part, depth - 1, room) for part in pair))
    inside = ", ".join(parts + ["…"] * (len(parts) < len(value)))
    return f"{{{inside}}}" if isinstance(value, dict | set) else f"[{inside}]"


def index_name(index: pd.Index) -> str:
    names = [str(name) for name in index.names if name is not None]
    # pandas' word for a header cell that was blank.
    names = [name for name in names if not name.startswith("Unnamed: ")]
    return " · ".join(names) or ("time" if isinstance(index, pd.DatetimeIndex) else "row")


def time_text(time: pd.Timestamp) -> str:
    """The offset tells the two passes of the repeated autumn hour apart."""
    whole_minute = not (time.second or time.microsecond or time.nanosecond)
    clock = time.tz_localize(None).isoformat(" ", "minutes" if whole_minute else "auto")
    offset = time.strftime("%z")
    return f"{clock} {offset[:3]}:{offset[3:5]}" if offset else clock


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

    def text(value: Any) -> str | None:
        if is_empty(value):
            return None
        if isinstance(value, int | np.integer) and (not decimals or abs(int(value)) >= _IDENTIFIER):
            return f"{value:{commas}d}"
        if not isinstance(value, float | np.floating | int | np.integer):
            return exact(value, CELL_CHARACTERS)
        size = abs(float(value))
        hidden = 0 < size < (1e-4 if decimals == _MOST_DECIMALS else 0.5 * 10**-decimals)
        return f"{value:.4g}" if hidden or size >= 1e15 else f"{value:{commas}.{decimals}f}"

    return text


def told_apart(new: Any, old: Any, text: Callable[[Any], str | None]) -> list[str | None]:
    """Both values, with more digits or with quotes where they would otherwise look alike."""
    pair = [text(new), text(old)]
    if pair[0] is None or pair[1] is None or pair[0].split() != pair[1].split():
        return pair
    return [_nested(value, _NESTED_DEPTH, CELL_CHARACTERS) for value in (new, old)]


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
    return next((n for n in range(most) if np.allclose(sizes.round(n), sizes, 1e-12, 0)), most)
