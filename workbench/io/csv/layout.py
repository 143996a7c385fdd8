"""Finding the table among a file's titles, units, totals and notes."""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest

import numpy as np
import pyarrow.compute as pc

from workbench.io.csv.numbers import is_number, is_placeholder, is_unit
from workbench.io.csv.sheet import Mask, Positions, Sheet, TextColumn, as_mask, matches, trimmed
from workbench.io.csv.split import is_match
from workbench.io.text import TableError

_TOTAL = re.compile(
    r"\W*(grand |sub-?)?(totals?|totale|totaal|sum|summe|suma|somme|gesamt|razem|ogółem|average"
    r"|avg|mean|median|mittelwert|durchschnitt|średnia|moyenne|min|max|minimum|maximum|count)\b",
    re.IGNORECASE,
)
_DATE = re.compile(r"\s*\d{1,4}[-./]\d{1,2}[-./]\d{1,4}")
_YEAR = re.compile(r"\s*(19|20)\d\d\s*")
_NOTE_ROWS = 30
"""The longest stretch of dated lines that is taken for a preamble or a footer."""


@dataclass(frozen=True)
class Table:
    """Named columns of raw strings."""

    columns: dict[str, TextColumn]
    lines: Positions
    header_line: int
    notes: dict[int, list[str]] = field(default_factory=dict)
    """The rows that were left out, by line. Empty rows are not listed."""

    def find(self, name: str) -> str | None:
        """The column with this name, or the only one that differs from it in case or blanks."""
        if name in self.columns:
            return name
        alike = [column for column in self.columns if fold(column) == fold(name)]
        return alike[0] if len(alike) == 1 else None


def fold(name: str) -> str:
    return " ".join(name.split()).casefold()


def find_table(
    sheet: Sheet,
    key: str,
    *,
    header_hint: str,
    header_line: int | None = None,
    skip_lines: Collection[int] = (),
) -> Table:
    """The file's one table, or the one under `header_line`.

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
            f"line {header_line} is empty. Correct `header_line=`."
            if header_line
            else "the file is empty."
        )
    if not keyed.any():
        keyed[used[1:]] = True
    runs = [run for run in _runs(used, keyed) if keyed[run[0]]]
    rows = sheet.rows(np.union1d(np.flatnonzero(filled & ~keyed), [run[0] for run in runs] or used))

    headers = _headers(sheet, rows, used, runs, key, header_hint, bool(header_line))
    if len(headers) > 1 and not header_line:
        listed = "; ".join(
            f"line {sheet.lines[header]}: {', '.join(filter(None, rows[header][:3]))}"
            for header in headers[:10]
        )
        raise TableError(
            f"the file holds {len(headers)} tables ({listed}). "
            f"Choose one, as in `header_line={sheet.lines[headers[0]]}`."
        )
    header = headers[0]
    body = used[used > header]
    if len(headers) > 1:
        body = body[body < headers[1]]
    notes = _notes(sheet, rows, header, body, keyed, key)
    notes |= {position: row for position, row in rows.items() if position < header}
    filled[list(notes)] = False
    body = body[filled[body]]
    return Table(
        _name_columns(sheet, rows[header], body),
        sheet.lines[body],
        int(sheet.lines[header]),
        {int(sheet.lines[position]): notes[position] for position in sorted(notes)},
    )


def find_header(rows: Mapping[int, list[str]]) -> int:
    """The header's line in a table that need have no key, given its first filled rows by line.

    It is the first row unless that may be a title, or only labels groups of columns.
    """
    line = _first_wide_row(rows)
    below = [row for later, row in rows.items() if later > line]
    if line + 1 not in rows or all(map(str.strip, rows[line][1 : len(below[0])])):
        return line
    names = [cell.strip() for cell in below[0]]
    over_values = [
        name
        for name, cells in zip(names, _filled_columns(below[1:]), strict=False)
        if cells and all(map(_is_value, cells))
    ]
    if (
        not (over_values and all(names))
        or any(map(_is_value, names))
        or any(is_placeholder(name) or is_unit(name) for name in over_values)
    ):
        return line
    if len(over_values) > 1 and len(set(names)) == len(names):
        return line + 1
    raise TableError(
        f"line {line} leaves columns unnamed and line {line + 1} has words above numbers, so "
        "either may be the header. Set `HEADER_LINE`."
    )


def _first_wide_row(rows: Mapping[int, list[str]]) -> int:
    lines = list(rows)
    comments = [line for line in lines if rows[line][0].startswith("#")]
    reach = {line: max(n for n, cell in enumerate(rows[line], 1) if cell.strip()) for line in lines}
    counts = Counter(reach[line] for line in lines if line not in comments)
    usual = max(counts, key=lambda width: (counts[width], width), default=1)
    wide = [line for line in lines if reach[line] >= usual]
    if not wide or max(counts, default=1) == 1:
        return next((line for line in lines if not rows[line][0].startswith("# ")), lines[0])

    def heads_values(line: int) -> bool:
        below = [rows[later] for later in lines if later > line][:_NOTE_ROWS]
        return not any(map(_is_value, rows[line])) and any(
            _is_value(cell) for row in below for cell in row
        )

    # Above a table, `Exported;2024-02-01` or `# Prices, daily` can be as wide as the table is.
    start = next(
        (
            line
            for line in lines[1:_NOTE_ROWS]
            if line in wide
            and (line - 1 not in rows or line - 1 in comments)
            and all(_is_remark(rows[above], reach[above]) for above in lines if above < line)
            and heads_values(line)
        ),
        None,
    )
    if start:
        return start
    start = wide[0]
    if usual == 1:  # The last columns are mostly empty, or there is only one.
        start = next(line for line in lines if reach[line] > 1)
        if len(rows[lines[0]]) == 1 and start - lines[0] > 2:
            return lines[0]
    titles = [line for line in lines if line < start]
    is_names = not any(_is_value(cell) and not _YEAR.fullmatch(cell) for cell in rows[start])
    set_apart = start - 1 not in rows or start - 1 in comments
    one_cell_each = all(reach[line] == 1 for line in titles) and reach[start] > 2
    if not titles or heads_values(start) or (is_names and (set_apart or one_cell_each)):
        return start
    raise TableError(
        f"line {titles[-1]} has {reach[titles[-1]]} filled fields and line {start} has "
        f"{reach[start]}, so either may be the header. Quote any cell that holds the separator, "
        "or set `HEADER_LINE` or `DELIMITER`."
    )


def is_total(row: list[str]) -> bool:
    return bool(_TOTAL.fullmatch(row[0].strip(" :")))


def has_keys(rows: Sequence[list[str]]) -> bool:
    """Whether rows start with a number or a date, so that one labelled `Total` is not data."""
    keys = [row[0] for row in rows if not is_total(row)]
    return len(keys) > 1 and all(map(_is_value, keys))


def is_units(row: list[str], below: Sequence[list[str]]) -> bool:
    """Whether the row under a header cannot be data, by what the rows below it hold."""
    if len(row) < 2 or any(map(_is_value, row)):
        return False
    columns = _filled_columns(below)
    if has_keys(below) and all(_is_value(cell) for cells in columns for cell in cells):
        return True
    # Beside columns of text, a word may be data. So it takes units, over numbers, and nothing else.
    return all(is_unit(cell.strip()) for cell in row if cell.strip(" -–")) and any(
        cell.strip() and 2 * sum(map(_is_value, cells)) > len(cells)
        for cell, cells in zip(row, columns, strict=False)
    )


def _filled_columns(rows: Sequence[list[str]]) -> list[list[str]]:
    data = (row for row in rows if not is_total(row))
    return [list(filter(str.strip, cells)) for cells in zip_longest(*data, fillvalue="")]


def _is_value(cell: str) -> bool:
    return is_number(cell.strip()) or bool(_DATE.match(cell))


def _is_remark(row: list[str], reach: int) -> bool:
    labelled = row[0].startswith("# ") or row[0].rstrip().endswith(":")
    return reach == 1 or labelled or (reach == 2 and bool(_DATE.match(row[1])))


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
        keyed = as_mask(pc.equal(pc.binary_length(cells), len(example)))
        keyed &= as_mask(pc.and_(pc.greater_equal(cells, "0"), pc.less(cells, ":")))
        if (~keyed).sum() > _NOTE_ROWS:
            keyed |= matches(cells, key)
    rest = np.flatnonzero(~keyed)
    for cells in sheet.take(rest).columns:
        filled[rest] |= as_mask(trimmed(cells).is_valid())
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
                "Add a line of column names, or point to it with `header_line=`."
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
        for position, row in reversed(sheet.rows(data[-_NOTE_ROWS:]).items()):
            last = position
            if column < len(row) and is_match(row[column], key):
                break
            others[position] = row

    def is_note(position: int, row: list[str]) -> bool:
        cells = [cell for cell in row if cell]
        if row == rows[header] or _TOTAL.match(cells[0]):
            return True
        # The second test catches a last row that broke off in the middle of its key.
        if _has_values(row, key) or re.fullmatch(r"\d[\d\WT]*", cells[0]):
            return False
        outside = not data[0] < position < last
        is_remark = len(cells) == 1 or _has_values(first, key)
        return cells[0].startswith("# ") or position < data[0] or (outside and is_remark)

    return {position: row for position, row in others.items() if is_note(position, row)}


def _name_columns(sheet: Sheet, header: list[str], body: Positions) -> dict[str, TextColumn]:
    columns = sheet.take(body).columns
    while len(columns) > 1 and not any(header[len(columns) - 1 :]):
        filled = np.flatnonzero(trimmed(columns[-1]).is_valid())
        if len(filled) and len(columns) <= len(header):
            break
        if len(filled):
            row = body[filled[0]]
            raise TableError(
                f"line {sheet.lines[row]} has {sheet.widths[row]} fields, but the header has "
                f"{len(header)}. Quote any cell that holds the separator, such as a decimal "
                "comma, or set `separator=` or `header_line=`."
            )
        columns.pop()
    return dict(zip(unique_names(header), columns, strict=False))


def unique_names(header: list[str]) -> Iterator[str]:
    """Names as pandas gives them: `Unnamed: 0` for none, and `.1` after a repeat."""
    taken = set(header)
    repeats: dict[str, int] = {}
    for position, cell in enumerate(header):
        name = base = cell or f"Unnamed: {position}"
        while base in repeats and name in taken:
            repeats[base] += 1
            name = f"{base}.{repeats[base]}"
        repeats.setdefault(base, 0)
        taken.add(name)
        yield name
