"""A frame as CSV, Parquet or clipboard text."""

import json
import re
from io import BytesIO
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.context import progress
from workbench.engine.tables.column_names import distinct_names
from workbench.errors import WorkbenchError

MOST_CELLS = {"clipboard": 500_000, "csv": 20_000_000, "parquet": 100_000_000}
"""What a browser tab takes in one piece, and the kernel writes within about half a minute."""

_CELLS_AT_ONCE = 100_000
"""As many as `to_csv` itself formats at a time."""
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
_NUMBER = re.compile(r"[+-]?\d+([.,]\d+)?")


class ExportError(WorkbenchError, ValueError):
    """The frame is too large for the format, or holds what the format cannot."""


def require_room(rows: int, columns: int, form: str) -> None:
    if rows * columns > MOST_CELLS[form]:
        raise ExportError(
            f"That is {rows * columns:,} cells, and the limit is {MOST_CELLS[form]:,}. "
            "Narrow the rows or columns, or use Copy code and save the frame from a cell."
        )


def csv_bytes(frame: pd.DataFrame) -> bytes:
    size, parts = _CELLS_AT_ONCE // max(frame.shape[1], 1) or 1, []
    for start in range(0, max(len(frame), 1), size):
        progress(start / max(len(frame), 1))
        part = _without_formulas(frame.iloc[start : start + size])
        parts.append(part.to_csv(header=not start, lineterminator="\r\n"))
    # Excel reads UTF-8 only after a byte order mark; pandas skips it.
    return "".join(parts).encode("utf-8-sig", "replace")


def clipboard_text(frame: pd.DataFrame) -> str:
    """One cell by itself; several with their labels, separated by tabs as spreadsheets expect."""
    if frame.size == 1 and pd.isna(frame.iloc[0, 0]) is True:
        return ""
    labelled = frame.size > 1
    options = {"sep": "\t", "header": labelled, "index": labelled, "lineterminator": "\r\n"}
    return _without_formulas(frame).to_csv(**options).removesuffix("\r\n")


def parquet_bytes(frame: pd.DataFrame) -> bytes:
    import pyarrow as pa

    buffer = BytesIO()
    named = frame.set_axis(distinct_names(frame.columns), axis=1)
    named.attrs = {}
    for position, dtype in enumerate(frame.dtypes):
        if isinstance(dtype, pd.SparseDtype):
            named.isetitem(position, frame.iloc[:, position].array.to_dense())
    try:
        named.to_parquet(buffer)
    except (pa.ArrowException, OverflowError, TypeError) as error:
        raise ExportError(
            f"Parquet needs one type in each column. {error.args[-1]}. Download CSV instead."
        ) from None
    return buffer.getvalue()


def _without_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """An apostrophe keeps a spreadsheet from running text such as `=1+1`."""
    safe = frame.copy(deep=False)
    for position, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            cells = [_as_text(_flat(cell)) for cell in frame.iloc[:, position].tolist()]
            safe.isetitem(position, pd.Series(cells, dtype=object).array)
    for axis in ("index", "columns"):
        labels = getattr(safe, axis)
        labels = labels.map(_as_text) if labels.dtype.kind in "OU" else labels
        setattr(safe, axis, labels.set_names([_as_text(name) for name in labels.names]))
    return safe


def _flat(cell: Any) -> Any:
    if not isinstance(cell, list | dict | np.ndarray):
        return cell
    try:
        return json.dumps(cell, ensure_ascii=False, default=_plain)
    except (TypeError, ValueError):  # JSON has no form for a tuple as a key, or for a cycle.
        return str(cell)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else str(value)


def _as_text(value: Any) -> Any:
    if isinstance(value, tuple):
        return tuple(map(_as_text, value))
    runs = isinstance(value, str) and _FORMULA.match(value) and not _NUMBER.fullmatch(value)
    return f"'{value}" if runs else value
