"""Reading delimited text as it arrives, into rows of raw strings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from io import StringIO
from itertools import chain, islice
from typing import Literal

from workbench.io.csv.layout import find_header, has_keys, is_total, is_units, unique_names
from workbench.io.csv.split import (
    BLANKS,
    NumberedRows,
    check_line,
    check_shape,
    find_separator,
    first_lines,
    split_rows,
)
from workbench.io.streams import refuse_web_page
from workbench.io.text import TableError

ShortRows = Literal["error", "keep", "skip"]


def csv_rows(
    chunks: Iterable[str],
    *,
    delimiter: str | None,
    header_line: int | None,
    short_rows: ShortRows,
    note: Callable[[str], None],
) -> Iterator[dict[str, str]]:
    """The layout is settled on the first lines. `note` hears of each line that is left out."""
    lines: Iterator[str] = chain.from_iterable(_blocks(chunks))
    first = header_line or 1
    lines = islice(lines, first - 1, None)
    head = first_lines(lines)
    refuse_web_page("".join(head), "CSV")
    if head and head[0].startswith("```"):
        raise TableError(f"line {first} is a Markdown fence. Remove it, and the one at the end.")
    if not delimiter:
        delimiter = find_separator("".join(head).encode(errors="replace"))
        delimiter = "," if delimiter == BLANKS else delimiter

    # Leniently, since the head may end inside a cell.
    sample = {}
    for line, row in split_rows(head, delimiter, first, strict=False):
        check_shape(1, len(row))
        if "".join(row).strip():
            sample[line] = row
    if header_line and header_line not in sample:
        raise TableError(f"line {header_line} is empty. Correct `HEADER_LINE`.")
    if not sample:
        raise TableError("it is empty. Check the URL or the file.")
    start = header_line or find_header(sample)
    if start > min(sample):
        note(f"the header is on line {start}, and the lines above it are left out.")
    # Blanks after a separator belong to the cell, unless the header has them throughout.
    spaced = len(sample[start]) > 1 and all(name[:1] == " " for name in sample[start][1:])
    rows = split_rows(chain(head[start - first :], lines), delimiter, start, spaced=spaced)
    header = next(rows)[1]
    below = {line: row for line, row in sample.items() if line > start}
    yield from _as_dicts(rows, header, below, short_rows, note)


def _as_dicts(
    rows: NumberedRows,
    header: list[str],
    below: Mapping[int, list[str]],
    short_rows: ShortRows,
    note: Callable[[str], None],
) -> Iterator[dict[str, str]]:
    sample = list(below.values())
    units_line = min(below) if below and is_units(sample[0], sample[1:]) else None
    keyed = has_keys(sample[1:] if units_line else sample)
    width = len(header)
    while not any("".join(row[width - 1 : width]).strip() for row in (header, *sample)):
        width -= 1
    names = list(unique_names([name.strip() for name in header[:width]]))
    # An empty cell too many may come from a stray separator that has shifted the others,
    # so it passes only where every row ends that way.
    widest = max(len(header), min(map(len, sample)) if len(sample) > 1 else 0)
    for line, row in rows:
        if not (row and (row[0].strip() or "".join(row).strip())):
            continue
        if keyed and row[0][:1].isalpha() and is_total(row):
            note(f"line {line} is left out as a total.")
            continue
        if line == units_line:
            note(f"line {line} is left out as the columns' units.")
            continue
        if len(row) != width:
            if len(row) > widest or "".join(row[width:]).strip():
                raise TableError(
                    f"line {line} has {len(row)} fields, but the header names {width}. Quote any "
                    "cell that holds the separator, or set `DELIMITER` or `HEADER_LINE`."
                )
            if len(row) < width:
                if short_rows == "skip" or row[0].startswith("# "):
                    note(f"line {line} is left out, since it has too few fields for a row.")
                    continue
                if short_rows == "error":
                    raise TableError(
                        f"line {line} has {len(row)} of the header's {width} fields, so it may be "
                        'cut short. Correct it, or set `SHORT_ROWS = "skip"` if such lines are '
                        'notes, or `"keep"` if their last cells are just left off.'
                    )
        # Files that were joined end to end repeat their header.
        if row != header or width == 1:
            yield dict(zip(names, row))  # noqa: B905 (a keyword makes the call far slower)


def _blocks(chunks: Iterable[str]) -> Iterator[StringIO]:
    """Whole lines, many at a time."""
    pending: list[str] = []
    size = 0
    for chunk in chunks:
        # A carriage return at the very end may have its line feed in the next chunk.
        end = max(chunk.rfind("\n"), chunk.rfind("\r", 0, -1)) + 1
        if end:
            yield StringIO("".join([*pending, chunk[:end]]), newline="")
            pending, size = [], 0
        pending.append(chunk[end:])
        size += len(chunk) - end
        check_line(size)
    yield StringIO("".join(pending), newline="")
