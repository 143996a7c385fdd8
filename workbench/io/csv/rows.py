"""Reading delimited text as it arrives, into rows of raw strings."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from io import StringIO
from itertools import chain, islice
from typing import Literal

from workbench.io.csv.names import stacked_names, unique_names
from workbench.io.csv.record_layout import continues_header, find_header, is_units
from workbench.io.csv.split import (
    BLANKS,
    NumberedRows,
    check_line,
    check_shape,
    find_separator,
    first_lines,
    split_rows,
)
from workbench.io.csv.totals import OPENINGS, Totals
from workbench.io.streams import refuse_web_page
from workbench.io.text import Choice, TableError

ShortRows = Literal["error", "keep", "skip"]

_FOOTER_ROWS = 200


def csv_rows(
    chunks: Iterable[str],
    *,
    delimiter: str | None,
    header_line: int | None,
    short_rows: ShortRows,
    note: Callable[[str], None],
    keep_totals: bool = False,
) -> Iterator[dict[str, str]]:
    """The layout is settled on the first lines. `note` hears of each line that is left out."""
    lines: Iterator[str] = chain.from_iterable(_blocks(chunks))
    first = header_line or 1
    lines = islice(lines, first - 1, None)
    head = first_lines(lines)
    beyond = list(islice(lines, 1))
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
    start = header_among(sample, header_line, note)
    # Blanks after a separator belong to the cell, unless the header has them throughout.
    spaced = len(sample[start]) > 1 and all(name[:1] == " " for name in sample[start][1:])
    rows = split_rows(chain(head[start - first :], beyond, lines), delimiter, start, spaced=spaced)
    yield from as_dicts(rows, sample, not beyond, short_rows, note, keep_totals)


def header_among(
    sample: Mapping[int, list[str]], header_line: int | None, note: Callable[[str], None]
) -> int:
    """The header's line, given the first filled rows by line."""
    if header_line and header_line not in sample:
        raise TableError(
            f"line {header_line} is empty.", [Choice("Find the header", {"HEADER_LINE": None})]
        )
    if not sample:
        raise TableError("it is empty. Check the URL or the file.")
    start = header_line or find_header(sample)
    if start > min(sample):
        note(f"the header is on line {start}, and the lines above it are left out.")
    return start


def as_dicts(
    rows: NumberedRows,
    first_rows: Mapping[int, list[str]],
    whole: bool,
    short_rows: ShortRows,
    note: Callable[[str], None],
    keep_totals: bool,
) -> Iterator[dict[str, str]]:
    """`rows` start at the header. `whole` says that `first_rows` reach the end."""
    start, header = next(rows)
    stack = _header_rows(first_rows, start, header)
    last_heading = max(stack)
    sample = [row for line, row in first_rows.items() if line > last_heading]
    totals = Totals(sample, whole)
    width = len(header)
    while not any("".join(row[width - 1 : width]).strip() for row in (header, *sample)):
        width -= 1
    names = list(unique_names(stacked_names(stack, start, width)))
    # An empty cell too many may come from a stray separator that has shifted the others,
    # so it passes only where every row ends that way.
    widest = max(len(header), min(map(len, sample)) if len(sample) > 1 else 0)
    footer: dict[int, list[str]] = {}
    for line, row in rows:
        if not (row and (row[0].strip() or "".join(row).strip())):
            continue
        if line <= last_heading:
            note(f"line {line} is left out as the columns' units or further names.")
            continue
        suspect = row[0].lstrip(" *")[:3].lower() in OPENINGS and not keep_totals
        if suspect and totals.is_certain(row):
            note(f"line {line} is left out as a total. `KEEP_TOTALS = True` keeps it.")
            continue
        if len(row) != width and not _fits(line, row, width, widest, short_rows):
            note(f"line {line} is left out, since it has too few fields for a row.")
        elif suspect and totals.may_close(row) and len(footer) < _FOOTER_ROWS:
            footer[line] = row
        # Files that were joined end to end repeat their header.
        elif row != header or width == 1:
            if footer:
                yield from (dict(zip(names, held, strict=False)) for held in footer.values())
                footer = {}
            yield dict(zip(names, row))  # noqa: B905 (a keyword makes the call far slower)
    for line, row in footer.items():
        if totals.closes(row):
            note(f"line {line} is left out as a total. `KEEP_TOTALS = True` keeps it.")
        else:
            yield dict(zip(names, row, strict=False))


def _header_rows(
    rows: Mapping[int, list[str]], start: int, header: list[str]
) -> dict[int, list[str]]:
    """The header, with a row of group labels above it and a row of units or names below it."""
    stack = {start: header}
    if "".join(rows.get(start - 1, [])[1:]).strip() and len(rows[start - 1]) > 2:
        stack[start - 1] = rows[start - 1]
    lines = [line for line in rows if line > start]
    below = [rows[line] for line in lines]
    if below and (is_units(below[0], below[1:]) or continues_header(header, below[0], below[1:])):
        stack[lines[0]] = below[0]
    return {line: [cell.strip() for cell in row] for line, row in stack.items()}


def _fits(line: int, row: list[str], width: int, widest: int, short_rows: ShortRows) -> bool:
    """Whether to keep a row that has not the header's width."""
    if len(row) > widest or "".join(row[width:]).strip():
        raise TableError(
            f"line {line} has {len(row)} fields, but the header names {width}. Quote any "
            "cell that holds the separator.",
            [
                Choice("Find the delimiter", {"DELIMITER": None}),
                Choice("Find the header", {"HEADER_LINE": None}),
            ],
        )
    if len(row) > width:
        return True
    if short_rows == "error" and not row[0].startswith("# "):
        raise TableError(
            f"line {line} has {len(row)} of the header's {width} fields, so it may be cut short.",
            [
                Choice("Such lines are notes", {"SHORT_ROWS": "skip"}),
                Choice("Their last cells are just left off", {"SHORT_ROWS": "keep"}),
            ],
        )
    return short_rows == "keep" and not row[0].startswith("# ")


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
