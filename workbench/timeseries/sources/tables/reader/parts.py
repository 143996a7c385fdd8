"""Each file's table as raw strings, and those of files that are alike joined into one."""

import re
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from workbench.engine import context
from workbench.io import workbook
from workbench.io.csv.numbers import is_number
from workbench.io.csv.sheet import read_sheet
from workbench.io.csv.split import check_shape, find_separator, is_match
from workbench.io.csv.table import Table
from workbench.io.files.file_list import is_workbook
from workbench.io.streams import refuse_web_page
from workbench.io.text import Choice, TableError, read_utf8
from workbench.timeseries.sources.tables.clock.hours import CLOCK_TIME
from workbench.timeseries.sources.tables.clock.stamps import STAMP
from workbench.timeseries.sources.tables.clock.statements import Preamble, read_preamble
from workbench.timeseries.sources.tables.reader.shapes import Shape, find_shape
from workbench.timeseries.sources.tables.time_columns import is_time

if TYPE_CHECKING:
    from workbench.timeseries.sources.tables.file_source import FileSource

_ODD_BLANKS = dict.fromkeys("\u00a0\u2007\u2009\u202f", " ") | dict.fromkeys("\u200b\ufeff", "")
_DATE_FORM = re.compile(r"(?:(\d{4})|\d\d?)([-./])\d\d?\2\d")
_BATCH_BYTES = 16 << 20


class Part(NamedTuple):
    path: Path
    shape: Shape
    preamble: Preamble
    separator: str | None
    sheet: str | None
    date_form: tuple[bool, str] | None
    """Whether its first date starts with the year, and its mark."""

    @property
    def kind(self) -> Hashable:
        """Parts of one kind are read as one table, so that any of them can settle a question."""
        shape = self.shape
        layout = tuple(shape.table.columns), tuple(shape.table.headings.values()), shape.first_hour
        return layout, self.preamble, self.separator, self.date_form


def read_parts(source: "FileSource", paths: Sequence[Path]) -> list[Part]:
    return list(_Reader(source, paths).parts())


class _Reader:
    def __init__(self, source: "FileSource", paths: Sequence[Path]) -> None:
        self.source, self.paths = source, paths

    def parts(self) -> Iterator[Part]:
        """Finding a layout takes longer than reading a small file, so like files share it."""
        model, head = None, b""
        batch: dict[Path, bytes] = {}
        size = 0
        for path in self.paths:
            context.check_cancelled()
            data = self._bytes(path)
            is_alike = model and head and data.startswith(head) and len(data) < _BATCH_BYTES
            if model and batch and not (is_alike and size < _BATCH_BYTES):
                yield from self._like(model, head, batch)
                batch, size = {}, 0
            if is_alike:
                batch[path] = data
                size += len(data)
            else:
                yield (model := self._part(path, data))
                head = self._head(model, data) if self.paths[1:] else b""
        if model and batch:
            yield from self._like(model, head, batch)

    def _bytes(self, path: Path) -> bytes:
        try:
            if is_workbook(path):
                workbook.check_size(path.stat().st_size)
                return path.read_bytes()
            data = read_utf8(path, self.source.encoding)
        except TableError as error:
            raise self._named(error, path) from None
        for blank, plain in () if data.isascii() else _ODD_BLANKS.items():
            data = data.replace(blank.encode(), plain.encode())
        return data

    def _part(self, path: Path, data: bytes) -> Part:
        source, separator, sheet = self.source, None, None
        try:
            if is_workbook(path):
                wanted = getattr(source, "sheet", None)
                sheet, cells = workbook.read_workbook(data, wanted, "sheet", _has_times)
            else:
                refuse_web_page(data[:200].decode(errors="ignore"), "a table")
                separator = source.separator or find_separator(data, STAMP)
                cells = read_sheet(data, separator)
            shape = find_shape(cells, source)
            if separator == "\t" and not source.separator:
                _refuse_lined_up(shape.table)
        except TableError as error:
            raise self._named(error, path, sheet) from None
        table = shape.table
        first = (cells[0].as_py() or "" for cells in table.columns.values() if len(cells))
        form = _date_form(" ".join(first))
        return Part(path, shape, read_preamble(table), separator, sheet, form)

    def _named(self, error: TableError, path: Path, sheet: str | None = None) -> TableError:
        cause, choices = error.cause, error.choices
        if sheet is not None:
            cause = f"sheet {sheet!r}, {workbook.as_rows_of_a_sheet(cause)}"
            choices = [replace(c, label=workbook.as_rows_of_a_sheet(c.label)) for c in choices]
        error.reword(f"{path.name}: {cause}" if self.paths[1:] else cause, choices)
        return error

    def _head(self, part: Part, data: bytes) -> bytes:
        """The text above the first row of a plain table, which a like file starts with too."""
        table = part.shape.table
        if (
            part.sheet is not None
            or part.shape.note
            or self.source.skip_lines
            or not len(table.lines)
        ):
            return b""
        *above, rest = data.split(b"\n", table.lines[0] - 1)
        return data[: len(data) - len(rest)] if len(above) == table.lines[0] - 1 else b""

    def _like(self, model: Part, head: bytes, batch: dict[Path, bytes]) -> Iterator[Part]:
        bodies = [data[len(head) :].rstrip(b"\r\n") + b"\n" for data in batch.values()]
        counts = [body.count(b"\n") for body in bodies]
        first = model.shape.table.lines[0]
        try:
            shape = find_shape(
                read_sheet(head + b"".join(bodies), model.separator or ""), self.source
            )
        except TableError:
            shape = None
        # Each line must be one row. If not, each file is read alone, for its own notes or error.
        if not (
            shape
            and list(shape.table.columns) == list(model.shape.table.columns)
            and np.array_equal(shape.table.lines, np.arange(sum(counts)) + first)
        ):
            yield from (self._part(path, data) for path, data in batch.items())
            return
        whole, start, preamble = shape.table, 0, read_preamble(shape.table)
        for path, body, count in zip(batch, bodies, counts, strict=True):
            columns = {name: cells.slice(start, count) for name, cells in whole.columns.items()}
            own = Shape(replace(whole, columns=columns, lines=whole.lines[:count]))
            form = _date_form(body[: body.index(b"\n")].decode())
            yield Part(path, own, preamble, model.separator, None, form)
            start += count


def _refuse_lined_up(table: Table) -> None:
    """Tabs that line columns up by eye leave names above nothing, and values under no name."""
    kinds = {
        (name.startswith("Unnamed: "), cells.null_count == len(cells))
        for name, cells in list(table.columns.items())[1:]
    }
    if {(True, False), (False, True)} <= kinds:
        raise TableError(
            f"line {table.header_line} has names above empty columns, and none above some values.",
            [
                Choice("Several tabs are one separator", {"separator": r"\t+"}),
                Choice("Each tab starts a column", {"separator": "\t"}),
            ],
        )


def _date_form(row: str) -> tuple[bool, str] | None:
    return (bool(found[1]), found[2]) if (found := _DATE_FORM.search(row)) else None


def _has_times(rows: list[list[str]]) -> bool:
    """Whether a sheet's first rows have numbers beside times, or under a name for time."""
    numeric = [row for row in rows if any(map(is_number, row))]
    timed = sum(any(is_match(cell, f"{STAMP}|{CLOCK_TIME}") for cell in row) for row in numeric)
    is_named = any(is_time(row[0]) and sum(map(bool, row)) > 2 for row in rows)
    return 2 * timed > len(numeric) or (is_named and len(numeric) > 1)


def joined(parts: Sequence[Part]) -> Table:
    """One table of the rows of like parts."""
    tables = [part.shape.table for part in parts]
    if len(tables) == 1:
        return tables[0]
    first, heights = tables[0], [len(table.lines) for table in tables]
    check_shape(sum(heights), len(first.columns))

    def fields(name: str) -> int | np.ndarray:
        each = [table.fields[name] for table in tables]
        if all(isinstance(own, int) and own == each[0] for own in each):
            return each[0]
        return np.concatenate(list(map(np.broadcast_to, each, heights)))

    def cells(name: str) -> pa.ChunkedArray:
        chunks = [chunk for table in tables for chunk in table.columns[name].chunks]
        return pa.table([pa.chunked_array(chunks, pa.string())], [""]).combine_chunks()[0]

    return replace(
        first,
        columns={name: cells(name) for name in first.columns},
        lines=np.concatenate([table.lines for table in tables]),
        fields={name: fields(name) for name in first.fields},
        numbers={n: np.concatenate([table.numbers[n] for table in tables]) for n in first.numbers},
    )
