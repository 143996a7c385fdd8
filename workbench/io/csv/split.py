"""Splitting CSV into strings: row by row as it arrives, or all at once into columns."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from importlib.util import find_spec, module_from_spec
from io import BytesIO, TextIOWrapper
from itertools import islice
from typing import Any

import pyarrow as pa

from workbench.io.text import TableError

MAX_CELLS = 200_000_000
"""Ten years of quarter-hours in 300 columns are 105 million."""
MAX_COLUMNS = 20_000
"""A spreadsheet holds 16,384."""
MAX_LINE_CHARS = 16 << 20
"""A country's outline as text takes a few million."""

BLANKS = r"\s+"
# The comma comes last because it also turns up in the numbers of files that use the others.
_SEPARATORS = ("\t", ";", "|", ",")
SAMPLE_LINES = 200
_SAMPLE_CHARS = 4 << 20

NumberedRows = Iterator[tuple[int, list[str]]]


def split_rows(
    lines: Iterable[str],
    separator: str,
    first: int = 1,
    *,
    spaced: bool = False,
    strict: bool = True,
) -> NumberedRows:
    """Each row, after the line on which it starts. `spaced` drops the blanks after a separator."""
    reader = _parser().reader(lines, delimiter=separator, skipinitialspace=spaced, strict=strict)
    line = first
    try:
        for row in reader:
            yield line, row
            line = first + reader.line_num
    except _parser().Error as error:
        raise TableError(
            f"line {line} opens a quote that is not closed where its cell ends, or has an "
            f"overlong cell ({error}). Close it, and double any quote inside the cell."
        ) from None


def split_columns(
    data: bytes,
    names: list[str],
    separator: str,
    *,
    verbatim: bool,
    on_uneven: Callable[[Any], str] | None = None,
) -> pa.Table:
    """The quick way, for rows of one width. An empty cell is null. Raises `ArrowInvalid`.

    With `verbatim`, a cell of `""` stays text, and a row may have any length.
    `on_uneven` is Arrow's handler of a row of another width.
    """
    from pyarrow import csv as arrow_csv

    is_quoted = b'"' in data
    block_size = min(len(data) + 8, 2**30) if verbatim else None
    return arrow_csv.read_csv(
        pa.BufferReader(data),
        arrow_csv.ReadOptions(column_names=names, use_threads=False, block_size=block_size),
        arrow_csv.ParseOptions(
            delimiter=separator,
            quote_char='"' if is_quoted else False,
            newlines_in_values=is_quoted,
            ignore_empty_lines=False,
            invalid_row_handler=on_uneven,
        ),
        arrow_csv.ConvertOptions(
            column_types=dict.fromkeys(names, pa.string()),
            null_values=[""],
            strings_can_be_null=True,
            quoted_strings_can_be_null=not verbatim,
            check_utf8=verbatim,
        ),
    )


def split_lines(data: bytes) -> Iterator[str]:
    text = TextIOWrapper(BytesIO(data), encoding="utf-8", newline="")
    while line := text.readline(MAX_LINE_CHARS + 1):
        check_line(len(line))
        yield line


def first_lines(lines: Iterator[str]) -> list[str]:
    """Enough to settle the layout on: fewer if they are very long."""
    sample, size = [], 0
    for line in islice(lines, SAMPLE_LINES):
        sample.append(line)
        size += len(line)
        if size > _SAMPLE_CHARS:
            break
    return sample


def find_separator(data: bytes, key: str | None = None) -> str:
    """The separator that best splits the first lines.

    `key` is a pattern for a cell that each data row holds, such as a date.
    """
    sample = [line for line in first_lines(split_lines(data)) if line.strip()]

    def score(separator: str) -> tuple[int, int]:
        rows = []
        lines_by_width: Counter[int] = Counter()
        with suppress(TableError):
            for _, row in split_rows(sample, separator, strict=False):
                if len(row) > 1:
                    rows.append(row[:MAX_COLUMNS])
                    # By lines, or a mark inside a cell of several lines would outvote the rest.
                    lines_by_width[len(row)] += len(separator.join(row).splitlines())
        keyed = sum(any(is_match(cell.strip(), key) for cell in row) for row in rows[-10:] if key)
        return keyed, max(lines_by_width.values(), default=0)

    text = "".join(sample)
    present = [mark for mark in _SEPARATORS if mark in text]
    if len(present) == 1 and '"' not in text:
        return present[0]
    scores = {mark: found for mark in present if (found := score(mark))[1]}
    if scores:
        return max(scores, key=scores.__getitem__)
    widths = {len(line.split()) for line in sample}
    return BLANKS if len(widths) == 1 and widths != {1} else ","


def is_match(cell: str, pattern: str) -> bool:
    return bool(re.fullmatch(pattern, cell, re.IGNORECASE))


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


@cache
def _parser() -> Any:
    """A copy of the module behind `csv`, whose limit on a cell holds for the whole process."""
    spec = find_spec(csv.reader.__module__)
    assert spec is not None and spec.loader is not None  # noqa: PT018
    module = module_from_spec(spec)
    spec.loader.exec_module(module)
    module.field_size_limit(MAX_LINE_CHARS)
    return module
