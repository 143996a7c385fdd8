"""Finding the table among a file's titles, units, totals and notes."""

import re
from collections.abc import Collection, Sequence

import numpy as np
import pyarrow.compute as pc

from workbench.io.csv.names import TOTAL, is_date, stacked_names, unique_names
from workbench.io.csv.numbers import is_number
from workbench.io.csv.sheet import Mask, Positions, Sheet, TextColumn, as_mask, matches, trimmed
from workbench.io.csv.split import is_match
from workbench.io.csv.table import FaultyRowsError, Table
from workbench.io.text import Choice, TableError

_MOST_TABLES = 10
_LONGEST_HEADING = 500
_NOTE_ROWS = 30
"""The longest stretch of dated lines that is taken for a preamble or a footer."""


def find_table(
    sheet: Sheet,
    key: str,
    *,
    header_hint: str,
    header_line: int | None = None,
    skip_lines: Collection[int] = (),
    is_chosen: bool = True,
) -> Table:
    """The file's one table, or the one under `header_line` if that `is_chosen` among several.

    `key` is a pattern for a cell that data rows hold and headers do not, such as a date.
    `header_hint` is a pattern for a name that makes a row more likely to be the header.
    A row that holds numbers is never left out of a table unless it is labelled as a total.
    """
    keyed, filled = _classify(sheet, key)
    if skip_lines:
        filled &= ~np.isin(sheet.lines, list(skip_lines))
    above = sheet.lines < (header_line or 0)
    keyed &= filled & (sheet.lines > (header_line or 0))
    used = np.flatnonzero(filled & ~above)
    if not len(used) or (header_line and sheet.lines[used[0]] != header_line):
        raise TableError(
            f"line {header_line} is empty." if header_line else "the file is empty.",
            [Choice("Find the header", {"header_line": None})] if header_line else [],
        )
    if not keyed.any():
        # With no key to go by, the header is the first row that is as wide as most.
        widths = sheet.widths[used]
        first = 0 if header_line else int((widths >= np.median(widths)).argmax())
        keyed[used[first + 1 :]] = True
    runs = [run for run in _runs(used, keyed) if keyed[run[0]]]
    rows = sheet.rows(np.union1d(np.flatnonzero(filled & ~keyed), [run[0] for run in runs] or used))

    headers = _headers(sheet, rows, used, runs, key, header_hint, bool(header_line))
    if len(headers) > 1 and not (header_line and is_chosen):
        raise TableError(
            f"the file holds {len(headers)} tables.",
            (
                Choice(
                    f"line {sheet.lines[at]}: {', '.join(filter(None, rows[at][:3]))}",
                    {"header_line": int(sheet.lines[at])},
                )
                for at in headers[:_MOST_TABLES]
            ),
        )
    header = headers[0]
    body = used[used > header]
    if len(headers) > 1:
        body = body[body < headers[1]]
    notes = _notes(sheet, rows, header, body, keyed, key)
    notes |= {position: row for position, row in rows.items() if position < header}
    filled[list(notes)] = False
    body = body[filled[body]]
    columns = _columns(sheet, rows[header], body)
    stack = _header_rows(notes, header, body[0] if len(body) else header + 1, rows[header])
    names = list(unique_names(stacked_names(stack, header, len(columns))))
    stored = [] if sheet.numbers is None else list(sheet.numbers[:, body])
    named = dict(zip(names, columns, strict=True))
    if sheet.numbers is not None:  # A sheet has empty columns as margins and spacers.
        named = {
            name: cells
            for name, cells in named.items()
            if cells.null_count < len(cells) or not name.startswith("Unnamed: ")
        } or named
    return Table(
        named,
        sheet.lines[body],
        int(sheet.lines[header]),
        {int(sheet.lines[position]): notes[position] for position in sorted(notes)},
        fields={name: sheet.first_field + n for n, name in enumerate(names)},
        headings={name: _heading(stack, header, n) for n, name in enumerate(names)},
        numbers=dict(zip(names, stored, strict=False)),
    )


def _heading(stack: dict[int, list[str]], header: int, field: int) -> str:
    """Without the cells of comments, or of lines such as `End use,Heating` above the header."""
    is_named = any(stack[header][field : field + 1])
    return " ; ".join(
        row[field][:_LONGEST_HEADING]
        for position, row in stack.items()
        if field < len(row)
        and (position == header or not row[0].startswith("#"))
        and (position >= header or not is_named or sum(map(bool, row)) > 2)
    )


def _header_rows(
    notes: dict[int, list[str]], header: int, data: int, names: list[str]
) -> dict[int, list[str]]:
    """The header, the rows down to the data, and those that touch it above and are not titles."""

    def is_heading(row: list[str]) -> bool:
        return any(row[1:]) and not any(map(is_date, row))

    top = header
    while top - 1 in notes and is_heading(notes[top - 1]):
        top -= 1
    rows = notes | {header: names}
    return {position: rows[position] for position in range(top, data) if position in rows}


def _classify(sheet: Sheet, key: str) -> tuple[Mask, Mask]:
    """Which rows hold a key, and which hold anything."""
    keyed, filled = np.zeros((2, len(sheet.lines)), bool)
    sample = np.unique(np.linspace(0, len(keyed), 5, endpoint=False, dtype=int))[: len(keyed)]
    examples = {
        column: cell
        for row in sheet.rows(sample).values()
        for column, cell in enumerate(row)
        if is_match(cell, key)
    }
    if examples:
        # Nearly every row is settled without a pattern: by a cell as long as a key that is known,
        # and that starts with a digit. A wrong guess keeps a row, which is the safe side.
        column, example = min(examples.items())
        cells = sheet.cells.column(column)
        is_digit = pc.and_(pc.greater_equal(cells, "0"), pc.less(cells, ":"))
        keyed = as_mask(pc.and_(pc.equal(pc.binary_length(cells), len(example)), is_digit))
        if (~keyed).sum() > _NOTE_ROWS:
            keyed |= matches(cells, key)
    rest = np.flatnonzero(~keyed)
    for cells in sheet.take(rest).columns:
        filled[rest] |= as_mask(trimmed(cells).is_valid())
        if filled[rest].all():
            break
    for position, row in sheet.rows(np.flatnonzero(filled)).items():
        keyed[position] = any(is_match(cell, key) for cell in row)
    return keyed, filled | keyed


def _runs(used: Positions, keyed: Mask) -> list[Positions]:
    return np.split(used, np.flatnonzero(np.diff(keyed[used])) + 1)


def _headers(
    sheet: Sheet,
    rows: dict[int, list[str]],
    used: Positions,
    runs: Sequence[Positions],
    key: str,
    hint: str,
    first_is_given: bool,
) -> list[int]:
    """The position of each table's header."""
    found = [int(used[0])] if first_is_given or not runs else []
    previous = -1
    for run in runs:
        first = rows[run[0]]
        between = used[np.searchsorted(used, previous, "right") : np.searchsorted(used, run[0])]
        is_first, previous = previous < 0, run[-1]
        if first_is_given and is_first:
            continue
        header = _best_header({n: rows[n] for n in between.tolist()}, first, key, hint)
        if found:
            row = rows[header or 0]
            is_names = sum(map(bool, row)) > 1 and not any(map(is_number, row))
            if is_names and row != rows[found[-1]] and _has_values(first, key):
                found.append(header or 0)
        elif run is not runs[-1] and _is_preamble(sheet, run, header, key):
            continue
        elif header is None:
            raise TableError(
                f"line {sheet.lines[run[0]]} holds data, but no header is above it. "
                "Add a line of column names."
            )
        else:
            found.append(header)
    return found


def _best_header(rows: dict[int, list[str]], data: list[str], key: str, hint: str) -> int | None:
    values = [n for n, cell in enumerate(data) if cell and not is_match(cell, key)]
    # The first row of the block of lines that touches the data.
    block = max((position for position in rows if position - 1 not in rows), default=0)

    def merit(position: int) -> tuple[int, ...]:
        row = rows[position]
        return (
            sum(bool(row[n]) for n in values if n < len(row)),
            any(re.search(hint, cell, re.IGNORECASE) for cell in row),
            position >= block,
            sum(bool(cell) and not is_number(cell) for cell in row),
        )

    return max(rows, key=merit, default=None)


def _is_preamble(sheet: Sheet, run: Positions, header: int | None, key: str) -> bool:
    """Whether these keyed rows are lines such as `Exported;2024-02-01`."""
    if len(run) > _NOTE_ROWS:
        return False
    return all(
        not _has_values(row, key) or (header is None and not is_match(row[0], key))
        for row in sheet.rows(run).values()
    )


def _has_values(row: list[str], key: str) -> bool:
    return any(is_number(cell) and not is_match(cell, key) for cell in row)


def _notes(
    sheet: Sheet, rows: dict[int, list[str]], header: int, body: Positions, keyed: Mask, key: str
) -> dict[int, list[str]]:
    """The rows below the header that are not data."""
    data = body[keyed[body]]
    if not len(data):
        return {}
    first = rows[data[0]]
    others = {position: rows[position] for position in body[~keyed[body]].tolist()}
    column = next((n for n, cell in enumerate(first) if is_match(cell, key)), None)
    last = data[-1]
    if column is not None:
        # A footer may hold a date too, but not in the column where data rows have theirs.
        ends_well = is_match(sheet.cells[column][last].as_py() or "", key)
        footer = {} if ends_well else sheet.rows(data[-_NOTE_ROWS:])
        for position, row in reversed(footer.items()):
            last = position
            if column < len(row) and is_match(row[column], key):
                break
            others[position] = row

    def is_note(position: int, row: list[str]) -> bool:
        cells = [cell for cell in row if cell]
        if row == rows[header] or TOTAL.match(cells[0]):
            return True
        # The second test catches a last row that broke off in the middle of its key.
        if _has_values(row, key) or re.fullmatch(r"\d[\d\WT]*", cells[0]):
            return False
        outside = not data[0] < position < last
        is_remark = len(cells) == 1 or _has_values(first, key)
        return cells[0].startswith("# ") or position < data[0] or (outside and is_remark)

    return {position: row for position, row in others.items() if is_note(position, row)}


def _columns(sheet: Sheet, header: list[str], body: Positions) -> list[TextColumn]:
    columns: list[TextColumn] = sheet.take(body).columns
    while len(columns) > 1 and not any(header[len(columns) - 1 :]):
        rows = body[np.flatnonzero(trimmed(columns[-1]).is_valid())]
        if len(rows) and len(columns) <= len(header):
            break
        if len(rows):
            raise FaultyRowsError(
                f"line {sheet.lines[rows[0]]} has {sheet.widths[rows[0]]} fields, but the header "
                f"has {len(header)}. Quote any cell that holds the separator, such as a decimal "
                "comma.",
                [
                    Choice("Find the separator", {"separator": None}),
                    Choice("Find the header", {"header_line": None}),
                ],
            ).leaving_out(sheet.lines[rows], len(body))
        columns.pop()
    return columns
