"""CSV text that reads back as the values that were written, given each column's type."""

import json
import re
from codecs import BOM_UTF8
from itertools import zip_longest
from typing import Any

from pydantic import BaseModel

from workbench.assets.data.schemas import conform
from workbench.assets.data.tables import (
    Rows,
    column_cells,
    column_names,
    flat,
    require_columns,
)
from workbench.assets.destinations.formats.typed_text import (
    SCALARS,
    kind_of,
    plain_cell,
    tagged,
    untagged,
)
from workbench.io.csv.names import unique_names
from workbench.io.csv.split import split_columns, split_lines, split_rows
from workbench.io.text import TableError

_NEEDS_QUOTES = re.compile(r'[",\r\n]|^$')
# Text that a spreadsheet would run gets an apostrophe, as does such text that already has one.
_FORMULA = re.compile(r"'*(\s*[=+\-@]|[\t\r])")
_NUMBER = re.compile(r"-\d+(\.\d+)?")


def dumps(table: Any, schema: type[BaseModel] | None) -> tuple[bytes, dict[str, str]]:
    require_columns(table)
    names = column_names(table) or list(schema.model_fields if schema else ())
    table, types, columns = table if isinstance(table, list) else flat(table), {}, []
    for name in names:
        cells = list(map(plain_cell, column_cells(table, name))) if len(table) else []
        samples = dict(zip(map(type, cells), cells, strict=True)).values()
        kinds = {kind_of(cell, name) for cell in samples if cell is not None}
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


def _field(cell: Any, kind: str, column: str = "") -> str:
    if cell is None:
        return ""
    if kind == "json":
        text = json.dumps(tagged(cell, column), ensure_ascii=False)
    else:
        text = SCALARS[kind][1](cell)
    if kind == "str" and _FORMULA.match(text) and not _NUMBER.fullmatch(text):
        text = f"'{text}"
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def _cell(text: str | None, kind: str) -> Any:
    if text is None:
        return None
    if kind == "json":
        return json.loads(text, object_hook=untagged)
    if kind == "str" and _FORMULA.match(text):
        return text.removeprefix("'")
    return SCALARS[kind][2](text)
