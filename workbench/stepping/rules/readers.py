"""Where the table that `read_csv` or another reader gave came from."""

from io import BytesIO, StringIO
from os import PathLike, fspath
from typing import Any

import pandas as pd

from workbench.engine.context import Provenance
from workbench.io.secrets import mask, mask_url
from workbench.io.streams import local_path
from workbench.io.text import COMPRESSED_ENDINGS, read_utf8
from workbench.stepping.operation import Operation
from workbench.stepping.rules.csv_lines import lines_of
from workbench.stepping.rules.tools.arguments import arguments, plain

_DELIMITED = ("pandas.read_csv", "pandas.read_table", "pandas.read_fwf")
_HEAD_BYTES = 16 << 20
"""With `nrows`, a file may be far larger than what was read of it."""


def is_reader(operation: Operation) -> bool:
    name = operation.calls[0].name.rpartition(".")[2]
    return operation.subject is None and name.startswith(("read_", "scan_"))


def location_of(operation: Operation) -> Provenance:
    call = operation.calls[0]
    source = _source(operation)
    if "sql" in call.name:
        given = arguments(operation) if call.name.startswith("pandas.") else {}
        database, query = given.get("con"), given.get("sql", given.get("table_name", source))
        where = mask_url(database) if isinstance(database, str) else "a database"
        return Provenance(where, {"query": mask(query)} if isinstance(query, str) else {})
    source = source if isinstance(source, str | PathLike) else getattr(source, "name", None)
    if not isinstance(source, str | PathLike):
        return Provenance("data in memory")
    path = local_path(fspath(source))
    sheet = call.kwargs.get("sheet_name")
    details = {"sheet": sheet} if isinstance(sheet, str) else {}
    return Provenance(mask_url(str(path.absolute()) if path else fspath(source)), details)


def lines_read(operation: Operation) -> pd.Series | None:
    """The line of each row of a CSV file. Nothing is downloaded again."""
    name, table = operation.calls[0].name, operation.result
    if name not in _DELIMITED or not isinstance(table, pd.DataFrame):
        return None
    given = plain(arguments(operation))
    given.setdefault("sep", "\t" if name == "pandas.read_table" else ",")
    data = _text(_source(operation), given)
    lines = None if data is None else lines_of(data, table, given)
    return None if lines is None else pd.Series(lines, table.index, name="line")


def _source(operation: Operation) -> Any:
    call = operation.calls[0]
    if call.args or not call.name.startswith("pandas."):
        return plain(next(iter(call.args or call.kwargs.values()), None))
    names = ("filepath_or_buffer", "path_or_buf", "path_or_buffer", "path", "io")
    return plain(next((call.kwargs[name] for name in names if name in call.kwargs), None))


def _text(source: Any, given: dict[str, Any]) -> bytes | None:
    partly, encoding = given.get("nrows") is not None, given.get("encoding")
    if isinstance(source, StringIO | BytesIO) and not source.closed and not partly:
        held = source.getvalue()
        return (held if isinstance(held, str) else held.decode(encoding or "utf-8")).encode()
    path = local_path(fspath(source)) if isinstance(source, str | PathLike) else None
    # A pipe or a device would not give the same text twice.
    if path is None or not path.is_file():
        return None
    if not partly or path.stat().st_size <= _HEAD_BYTES:
        return read_utf8(path, encoding)
    if path.suffix.lower() in COMPRESSED_ENDINGS:
        return None
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES).decode(encoding or "utf-8-sig", "replace")
    return head[: head.rfind("\n") + 1].encode()
