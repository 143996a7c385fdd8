"""The line on which each row that `read_csv` gave starts, without parsing the cells again."""

import csv
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Mask, Positions

_LINE_FEED = ord("\n")
_SPOT_CHECKS = 20


def lines_of(data: bytes, table: pd.DataFrame, given: Mapping[str, Any]) -> Positions | None:
    """`None` unless the file has just as many records as the table has rows, with its texts."""
    limit, skipped = given.get("nrows"), given.get("skiprows")
    if not (
        skipped is None or pd.api.types.is_list_like(skipped) or pd.api.types.is_integer(skipped)
    ):
        return None
    if given.get("lineterminator") not in (None, "\n") or given.get("dialect"):
        return None
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    data = data if data.endswith(b"\n") else data + b"\n"
    text, separator = np.frombuffer(data, np.uint8), given.get("delimiter") or given["sep"] or ""
    ends = np.flatnonzero(text == _LINE_FEED)
    quoted = _inside_quotes(data, ends, separator, given)
    if limit is not None and (quoted is None or given.get("on_bad_lines", "error") != "error"):
        return None
    last_lines = np.arange(len(ends)) if quoted is None else np.flatnonzero(~quoted)
    lines = np.append(0, last_lines + 1)[:-1]
    starts, stops = np.append(0, ends + 1)[lines], ends[last_lines]

    wanted = ~_says_nothing(data, starts, stops, separator, given)
    if pd.api.types.is_list_like(skipped):
        wanted &= ~np.isin(np.arange(len(lines)), list(skipped or ()))
    else:
        wanted[: skipped or 0] = False
    wanted[len(wanted) - given.get("skipfooter", 0) :] = False
    rows = np.flatnonzero(wanted)[_header_rows(given) :][:limit]
    if len(rows) != len(table):
        return None
    spots = np.linspace(0, len(rows) - 1, min(len(rows), _SPOT_CHECKS)).astype(np.intp)
    records = (data[starts[row] : stops[row]].decode() for row in rows[spots])
    return lines[rows] + 1 if _hold_their_texts(records, table.iloc[spots], given) else None


def _inside_quotes(
    data: bytes, ends: Positions, separator: str, given: Mapping[str, Any]
) -> Mask | None:
    """Which line ends lie inside a cell; `None` if a stray quote hides that."""
    quote = (given.get("quotechar") or '"').encode()
    if given.get("quoting") == csv.QUOTE_NONE or quote not in data:
        return np.zeros(len(ends), bool)
    text = np.frombuffer(data, np.uint8)
    quotes = np.flatnonzero(text == quote[0])
    may_precede = b"\n" + quote + separator.encode() + b" " * bool(given.get("skipinitialspace"))
    if len(quotes) % 2 or not np.isin(text[quotes[::2] - 1], list(may_precede)).all():
        return None
    return quotes.searchsorted(ends) % 2 == 1


def _says_nothing(
    data: bytes, starts: Positions, stops: Positions, separator: str, given: Mapping[str, Any]
) -> Mask:
    """Blank lines and comments."""
    text = np.frombuffer(data, np.uint8)
    first, last = text[starts], text[stops - 1]
    found = first == (given.get("comment") or "\0").encode()[0]
    if given.get("skip_blank_lines", True):
        blanks = b" \t".replace(separator.encode(), b"") if len(separator) == 1 else b" \t"
        found |= starts == stops
        for at in np.flatnonzero(np.isin(first, list(blanks)) & np.isin(last, list(blanks))):
            found[at] |= not data[starts[at] : stops[at]].strip(blanks)
    return found


def _header_rows(given: Mapping[str, Any]) -> int:
    header = given.get("header", "infer")
    if isinstance(header, str):
        return int(given.get("names") is None)
    return 0 if header is None else int(np.max(header)) + 1


def _hold_their_texts(records: Iterable[str], rows: pd.DataFrame, given: Mapping[str, Any]) -> bool:
    if given.get("converters"):
        return True
    marks = str.maketrans(
        "", "", "\r\n" + (given.get("quotechar") or '"') + (given.get("escapechar") or "")
    )
    texts = pd.DataFrame(rows).select_dtypes(["str", "object"]).to_numpy(object).tolist()
    return all(
        cell.translate(marks) in record
        for record, cells in zip((each.translate(marks) for each in records), texts, strict=True)
        for cell in cells
        if isinstance(cell, str)
    )
