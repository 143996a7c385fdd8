"""A file's rows as columns of strings, which remember their lines."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.io.csv import split
from workbench.io.csv.split import NumberedRows, check_shape, split_columns, split_lines, split_rows

_BATCH_ROWS = 5_000
_FEW_SLICES = 32
_LINE = re.compile(rb"[^\r\n]{0,%d}" % split.MAX_LINE_CHARS)

TextColumn: TypeAlias = pa.ChunkedArray
"""One column of strings, in which an empty cell is null."""
Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]
Floats = NDArray[np.float64]


class Sheet(NamedTuple):
    """Every row of a file, padded to one width."""

    cells: pa.Table
    lines: Positions
    """The line on which each row starts, counted from 1."""
    widths: Positions
    """How many fields each row had before padding."""
    first_field: int = 0
    """How many empty columns a workbook has to the left."""
    numbers: Floats | None = None
    """By column and row, what a workbook stores as numbers; NaN for other cells."""

    def take(self, positions: Positions) -> pa.Table:
        """The rows at ascending positions, without a copy if they lie in a few stretches."""
        if len(positions) and positions[-1] - positions[0] == len(positions) - 1:
            return self.cells.slice(positions[0], len(positions))
        starts = np.flatnonzero(np.diff(positions, prepend=-2) != 1)
        if not 0 < len(starts) <= _FEW_SLICES:
            return self.cells.take(positions)
        lengths = np.diff(starts, append=len(positions))
        return pa.concat_tables(map(self.cells.slice, positions[starts], lengths))

    def rows(self, positions: Positions) -> dict[int, list[str]]:
        """The trimmed cells of the rows at ascending positions."""
        columns = (column.to_pylist() for column in self.take(positions).columns)
        return {
            position: [(cell or "").strip() for cell in row[: self.widths[position]]]
            for position, *row in zip(positions.tolist(), *columns, strict=True)
        }


def matches(cells: TextColumn, pattern: str) -> Mask:
    """Which cells the pattern matches whole, whatever their case and outer blanks."""
    return as_mask(pc.match_substring_regex(cells, rf"^\s*(?:{pattern})\s*$", ignore_case=True))


def as_mask(flags: pa.ChunkedArray) -> Mask:
    return np.asarray(pc.and_kleene(flags, flags.is_valid()), bool)


def trimmed(cells: TextColumn) -> TextColumn:
    cells = pc.utf8_trim_whitespace(cells)
    blank = pc.equal(cells, "")
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


def read_sheet(data: bytes, separator: str) -> Sheet:
    """Split UTF-8 text. A separator of several characters is a regular expression."""
    return _read_rectangle(data, separator) or _read_ragged(data, separator)


def _read_rectangle(data: bytes, separator: str) -> Sheet | None:
    """The quick way, for text that has one row a line and the same width nearly throughout."""
    is_quoted = b'"' in data
    if len(separator.encode()) > 1 or (is_quoted and f'{separator} "'.encode() in data):
        return None
    # Titles lie above the table, and notes below it.
    middle = _LINE.match(data, data.rfind(b"\n", 0, len(data) // 2) + 1)
    assert middle
    line = middle[0].decode(errors="ignore")
    width = len(next(split_rows([line], separator, strict=False))[1])
    height = _count_newlines(data) + (not data.endswith(b"\n"))
    check_shape(height, width)
    uneven: dict[int, str] = {}

    def set_aside(row: Any) -> str:
        uneven[row.number - 1] = row.text
        return "skip" if len(uneven) <= _FEW_SLICES + height // 10 else "error"

    names = [str(position) for position in range(width or 1)]
    try:
        cells = split_columns(data, names, separator, verbatim=False, on_uneven=set_aside)
    except pa.ArrowInvalid:
        return None
    if len(cells) + len(uneven) != height:  # A quoted cell spans lines, or a line ends in `\r`.
        return None
    sheet = Sheet(cells, np.arange(1, height + 1), np.broadcast_to(len(names), height))
    return _with_rows(sheet, uneven, separator) if uneven else sheet


def _with_rows(sheet: Sheet, texts: dict[int, str], separator: str) -> Sheet:
    """With the rows that were set aside put back at their positions."""
    others = _read_ragged("\n".join(texts.values()).encode(), separator)
    check_shape(len(sheet.lines), others.cells.num_columns)
    is_other = np.zeros(len(sheet.lines), bool)
    is_other[list(texts)] = True
    cells = pa.concat_tables([sheet.cells, others.cells], promote_options="default")
    order = np.empty(len(is_other), np.int64)
    order[np.argsort(is_other, kind="stable")] = np.arange(len(order))
    return Sheet(
        cells.take(order), sheet.lines, np.append(sheet.widths[~is_other], others.widths)[order]
    )


def _count_newlines(data: bytes) -> int:
    # Several times quicker than `bytes.count`.
    blocks = np.array_split(np.frombuffer(data, np.uint8), 1 + len(data) // 2**18)
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _read_ragged(data: bytes, separator: str) -> Sheet:
    records = _records(data, separator)
    batches, lines, widths = [pa.table({"0": pa.array([], pa.string())})], [], []
    widest = 1
    while batch := list(islice(records, _BATCH_ROWS)):
        lines += [line for line, _ in batch]
        widths += [len(row) for _, row in batch]
        widest = max(widest, *widths[-len(batch) :])
        check_shape(len(lines), widest)
        padded = (row + [""] * (widest - len(row)) for _, row in batch)
        columns = (pa.array(column, pa.string()) for column in zip(*padded, strict=True))
        batches.append(pa.table({str(n): trimmed(column) for n, column in enumerate(columns)}))
    cells = pa.concat_tables(batches, promote_options="default")
    return Sheet(cells, np.array(lines, np.int64), np.array(widths, np.int64))


def _records(data: bytes, separator: str) -> NumberedRows:
    if len(separator) > 1:
        for number, line in enumerate(split_lines(data), start=1):
            cells = re.split(separator, line.strip())
            check_shape(1, len(cells))
            yield number, [cell.strip('"') for cell in cells]
        return
    consumed: list[str] = []

    def remembered() -> Iterator[str]:
        for line in split_lines(data):
            consumed.append(line)
            yield line

    for number, row in split_rows(remembered(), separator, spaced=True, strict=False):
        check_shape(1, len(row))
        if len(consumed) > 1:
            # A stray quote would swallow the rows below it without a trace.
            next(split_rows(consumed, separator, number, spaced=True))
        yield number, row
        consumed.clear()
