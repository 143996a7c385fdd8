"""CSV text that reads back as the values that were written, given each column's type."""

import json
import re
from codecs import BOM_UTF8
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from itertools import zip_longest
from pathlib import PurePath
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from pydantic import AnyUrl, BaseModel

from workbench.assets.data.schemas import conform
from workbench.assets.data.tables import Rows, as_rows, column_cells, column_names, require_table
from workbench.assets.errors import RepresentationError
from workbench.io.csv_split import split_columns, split_lines, split_rows
from workbench.io.layout import unique_names
from workbench.io.text import TableError

_NEEDS_QUOTES = re.compile(r'[",\r\n]|^$')
# Text that a spreadsheet would run gets an apostrophe, as does such text that already has one.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def _moment(text: str) -> datetime:
    return pd.Timestamp(text) if re.search(r"\.\d{7}", text) else datetime.fromisoformat(text)


def _seconds(span: timedelta) -> str:
    micro = (span.days * 86_400 + span.seconds) * 10**6 + span.microseconds
    return f"{Decimal(micro * 1000 + getattr(span, 'nanoseconds', 0)).scaleb(-9).normalize():f}"


def _span(seconds: str) -> timedelta:
    nano = int(Decimal(seconds).scaleb(9))
    return pd.Timedelta(nano) if nano % 1000 else timedelta(microseconds=nano // 1000)


# A subclass comes before its base.
_SCALARS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "str": (str, str, str),
    "bool": (bool, str, "True".__eq__),
    "int": (int, str, int),
    "float": (float, repr, float),
    "decimal": (Decimal, str, Decimal),
    "datetime": (datetime, lambda value: value.isoformat(), _moment),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "duration": (timedelta, _seconds, _span),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "uuid": (UUID, str, UUID),
}


def dumps(table: Any, schema: type[BaseModel] | None) -> tuple[bytes, dict[str, str]]:
    require_table(table)
    names = column_names(table) or list(schema.model_fields if schema else ())
    rows, types, columns = as_rows(table), {}, []
    if rows and not names:
        raise RepresentationError("CSV cannot hold rows without columns. Return [] for no data.")
    for name in names:
        cells = [_plain(cell) for cell in column_cells(rows, name)]
        kinds = {_kind(cell, name) for cell in cells if cell is not None}
        kind = types[str(name)] = kinds.pop() if len(kinds) == 1 else "json"
        columns.append([_field(str(name), "str"), *(_field(cell, kind, name) for cell in cells)])
    return "".join(",".join(line) + "\r\n" for line in zip(*columns, strict=True)).encode(), types


def loads(content: bytes, types: dict[str, str]) -> Rows:
    if not types:
        return []
    # Arrow drops one mark, and a name may start with another.
    texts = split_columns(BOM_UTF8 + content, list(types), ",", verbatim=True).slice(1)
    columns = [[_cell(text, types[n]) for text in texts[n].to_pylist()] for n in types]
    return [dict(zip(types, row, strict=True)) for row in zip(*columns, strict=True)]


def loads_foreign(content: bytes, schema: type[BaseModel] | None) -> Rows:
    """A file made elsewhere is text, unless a schema types it."""
    lines = split_lines(content.removeprefix(BOM_UTF8))
    numbered = (each for each in split_rows(lines, ",") if each[1])
    names, rows = list(unique_names(next(numbered, (1, []))[1])), []
    if not names:
        raise TableError("The CSV file is empty. Delete it, or write it again.")
    for line, cells in numbered:
        if any(cells[len(names) :]):
            raise TableError(f"Line {line} of the CSV file has more cells than its header names.")
        rows.append({name: cell or None for name, cell in zip_longest(names, cells[: len(names)])})
    return conform(schema, rows, strict=False, warn=lambda message: None) if schema else rows


def _plain(cell: Any) -> Any:
    if isinstance(cell, Enum):
        return _plain(cell.value)
    if isinstance(cell, np.datetime64 | np.timedelta64):
        cell = pd.Series([cell])[0]
    elif isinstance(cell, np.generic | np.ndarray):
        return cell.tolist()
    elif isinstance(cell, PurePath | AnyUrl):
        return str(cell)
    return None if cell is pd.NA or cell is pd.NaT else cell


def _kind(cell: Any, column: str) -> str:
    for name, (kind, _, _) in _SCALARS.items():
        if isinstance(cell, kind):
            return name
    if isinstance(cell, dict | list | tuple | set):
        return "json"
    raise RepresentationError(
        f"CSV cannot hold the {type(cell).__name__} in the column {column!r}. Convert it, or "
        "declare the column as `str` in a schema."
    )


def _field(cell: Any, kind: str, column: str = "") -> str:
    if cell is None:
        return ""
    if kind == "json":
        text = json.dumps(_tagged(cell, column), ensure_ascii=False)
    else:
        text = _SCALARS[kind][1](cell)
    if kind == "str" and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cell(text: str | None, kind: str) -> Any:
    if text is None:
        return None
    if kind == "json":
        return json.loads(text, object_hook=_untagged)
    if kind == "str" and _FORMULA.match(text):
        return text.removeprefix("'")
    return _SCALARS[kind][2](text)


def _tagged(cell: Any, column: str) -> Any:
    """What JSON has no type for is written as, say, `{"$date": "2026-01-31"}`."""
    cell = _plain(cell)
    if cell is None or isinstance(cell, str | int | float):
        return cell
    if isinstance(cell, dict):
        if all(isinstance(name, str) and not name.startswith("$") for name in cell):
            return {name: _tagged(item, column) for name, item in cell.items()}
        return {"$dict": _tagged(list(cell.items()), column)}
    if (kind := _kind(cell, column)) == "json":
        return [_tagged(item, column) for item in cell]
    return {f"${kind}": _SCALARS[kind][1](cell)}


def _untagged(mapping: dict[str, Any]) -> Any:
    tag = next(iter(mapping), "")
    if tag == "$dict":
        return {tuple(name) if isinstance(name, list) else name: v for name, v in mapping[tag]}
    return _SCALARS[tag[1:]][2](mapping[tag]) if tag.startswith("$") else mapping
