"""Splitting delimited text into cells, which stay strings and remember their lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from workbench.io.text import TableError

MAX_CELLS = 200_000_000
MAX_COLUMNS = 20_000
"""A spreadsheet holds 16,384."""
MAX_LINE_CHARS = 16 << 20
"""A country's outline as text takes a few million."""

BLANKS = r"\s+"
# The comma comes last because it also turns up in the numbers of files that use the others.
_SEPARATORS = ("\t", ";", "|", ",")
_SAMPLE_LINES = 200
_SAMPLE_CHARS = 4 << 20
_BATCH_ROWS = 5_000
_FEW_SLICES = 32

Cells: TypeAlias = pa.ChunkedArray
"""One column of strings, in which an empty cell is null."""
Positions = NDArray[np.int64]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Grid:
    """Every row of a file, padded to one width."""

    cells: pa.Table
    lines: Positions
    """The line on which each row starts, counted from 1."""
    widths: Positions
    """How many fields each row had before padding."""

    def take(self, positions: Positions) -> pa.Table:
        """The rows at ascending positions, without a copy if they lie in a few stretches."""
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


def matches(cells: Cells, pattern: str) -> Mask:
    """Which cells the pattern matches whole, whatever their case and outer blanks."""
    return as_mask(pc.match_substring_regex(cells, rf"^\s*(?:{pattern})\s*$", ignore_case=True))


def is_match(cell: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, cell, re.IGNORECASE))


def as_mask(flags: pa.ChunkedArray) -> Mask:
    return np.asarray(pc.and_kleene(flags, flags.is_valid()), bool)


def trimmed(cells: Cells) -> Cells:
    cells = pc.utf8_trim_whitespace(cells)
    blank = pc.equal(cells, "")
    return pc.if_else(blank, None, cells) if pc.any(blank).as_py() else cells


def find_separator(data: bytes, key: str | None = None) -> str:
    """The separator that best splits the first lines.

    `key` is a pattern for a cell that each data row holds, such as a date.
    """
    sample = [line for line in first_lines(_lines(data)) if line.strip()]

    def score(separator: str) -> tuple[int, int]:
        rows = []
        lines_by_width: Counter[int] = Counter()
        reader, line = csv.reader(sample, delimiter=separator), 0
        with suppress(csv.Error):
            for row in reader:
                if len(row) > 1:
                    rows.append(row[:MAX_COLUMNS])
                    # By lines, or a mark inside a cell of several lines would outvote the rest.
                    lines_by_width[len(row)] += reader.line_num - line
                line = reader.line_num
        keyed = sum(any(is_match(cell.strip(), key) for cell in row) for row in rows[-10:] if key)
        return keyed, max(lines_by_width.values(), default=0)

    scores = {separator: score(separator) for separator in _SEPARATORS}
    best = max(scores, key=scores.__getitem__)
    if scores[best][1]:
        return best
    widths = {len(line.split()) for line in sample}
    return BLANKS if len(widths) == 1 and widths != {1} else ","


def read_grid(data: bytes, separator: str) -> Grid:
    """Split UTF-8 text. A separator of several characters is a regular expression."""
    return _read_rectangle(data, separator) or _read_ragged(data, separator)


def check_shape(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise TableError(
            f"{rows:,} rows of {columns:,} columns are past the limit of {MAX_COLUMNS:,} columns "
            f"and {MAX_CELLS:,} cells. Split the file."
        )


def check_line(length: int) -> None:
    if length > MAX_LINE_CHARS:
        raise TableError(
            f"a line is longer than the limit of {MAX_LINE_CHARS:,} characters. "
            "Check that the file is CSV."
        )


def first_lines(lines: Iterator[str]) -> list[str]:
    """Enough to settle the layout on: fewer if they are very long."""
    sample, size = [], 0
    for line in islice(lines, _SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARS:
            break
    return sample


def _lines(data: bytes) -> Iterator[str]:
    text = TextIOWrapper(BytesIO(data), encoding="utf-8", newline="")
    while line := text.readline(MAX_LINE_CHARS + 1):
        check_line(len(line))
        yield line


def _read_rectangle(data: bytes, separator: str) -> Grid | None:
    """The quick way, for text that has one row a line and the same width throughout."""
    from pyarrow import csv as arrow_csv

    quoted = b'"' in data
    if len(separator.encode()) > 1 or (quoted and f'{separator} "'.encode() in data):
        return None
    width = len(next(_records(data, separator), (0, []))[1])
    height = _count_newlines(data) + (not data.endswith(b"\n"))
    check_shape(height, width)
    names = [str(position) for position in range(width or 1)]
    try:
        cells = arrow_csv.read_csv(
            pa.BufferReader(data),
            arrow_csv.ReadOptions(column_names=names, use_threads=False),
            arrow_csv.ParseOptions(
                delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
            ),
            arrow_csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
                check_utf8=False,
            ),
        )
    except pa.ArrowInvalid:
        return None
    if len(cells) != height:
        return None
    return Grid(cells, np.arange(1, height + 1), np.broadcast_to(len(names), height))


def _count_newlines(data: bytes) -> int:
    # Several times quicker than `bytes.count`.
    blocks = np.array_split(np.frombuffer(data, np.uint8), 1 + len(data) // 2**18)
    return sum(int(np.count_nonzero(block == ord("\n"))) for block in blocks)


def _read_ragged(data: bytes, separator: str) -> Grid:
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
    return Grid(cells, np.array(lines, np.int64), np.array(widths, np.int64))


def _records(data: bytes, separator: str) -> Iterator[tuple[int, list[str]]]:
    if len(separator) > 1:
        for number, line in enumerate(_lines(data), start=1):
            cells = re.split(separator, line.strip())
            check_shape(1, len(cells))
            yield number, [cell.strip('"') for cell in cells]
        return
    number = 1
    consumed: list[str] = []

    def remembered() -> Iterator[str]:
        for line in _lines(data):
            consumed.append(line)
            yield line

    def split(lines: Iterable[str], strict: bool) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)

    try:
        for row in split(remembered(), strict=False):
            check_shape(1, len(row))
            if len(consumed) > 1:
                # A stray quote would swallow the rows below it without a trace.
                next(split(consumed, strict=True))
            yield number, row
            number += len(consumed)
            consumed.clear()
    except csv.Error as error:
        raise TableError(
            f"line {number} opens a quote that is not closed, or has an overlong cell ({error}). "
            "Correct that line."
        ) from None
