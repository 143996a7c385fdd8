"""Finding the header, units and totals of a table that need have no column of times."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import zip_longest

from workbench.io.csv.names import TOTAL, is_date
from workbench.io.csv.numbers import is_number, is_placeholder, is_unit
from workbench.io.text import Choice, TableError

_YEAR = re.compile(r"\s*(19|20)\d\d\s*")
_TOTAL_LABEL = re.compile(rf"{TOTAL.pattern}(?: ?\(.*\))?", re.IGNORECASE)
_NOTE_ROWS = 30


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
        for name, cells in zip(names, filled_columns(below[1:]), strict=False)
        if cells and all(map(is_value, cells))
    ]
    if (
        not (over_values and all(map(any, zip_longest(names, rows[line][:1]))))
        or any(map(is_value, names))
        or any(is_placeholder(name) or is_unit(name) for name in over_values)
    ):
        return line
    if len(over_values) > 1:
        return line + 1
    raise TableError(
        f"line {line} leaves columns unnamed and line {line + 1} has words above numbers, so "
        "either may be the header.",
        _either(rows, line + 1, line),
    )


def _either(rows: Mapping[int, list[str]], *lines: int) -> list[Choice]:
    return [
        Choice(f"line {line}: {', '.join(filter(None, rows[line][:3]))}", {"HEADER_LINE": line})
        for line in lines
    ]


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
        return not any(map(is_value, rows[line])) and any(
            is_value(cell) for row in below for cell in row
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
    is_names = not any(is_value(cell) and not _YEAR.fullmatch(cell) for cell in rows[start])
    set_apart = start - 1 not in rows or start - 1 in comments
    one_cell_each = all(reach[line] == 1 for line in titles) and reach[start] > 2
    if not titles or heads_values(start) or (is_names and (set_apart or one_cell_each)):
        return start
    raise TableError(
        f"line {titles[-1]} has {reach[titles[-1]]} filled fields and line {start} has "
        f"{reach[start]}, so either may be the header. Quote any cell that holds the separator.",
        _either(rows, start),
    )


def is_total(row: list[str]) -> bool:
    return bool(_TOTAL_LABEL.fullmatch(next(filter(str.strip, row), "").strip(" :*")))


def has_keys(rows: Sequence[list[str]]) -> bool:
    """Whether rows start with a number or a date, so that one labelled `Total` is not data."""
    keys = [row[0] for row in rows if not is_total(row)]
    return len(keys) > 1 and all(map(is_value, keys))


def is_units(row: list[str], below: Sequence[list[str]]) -> bool:
    """Whether the row under a header cannot be data, by what the rows below it hold."""
    if len(row) < 2 or any(map(is_value, row)):
        return False
    columns = filled_columns(below)
    if has_keys(below) and all(is_value(cell) for cells in columns for cell in cells):
        return True
    # Beside columns of text, a word may be data. So it takes units, over numbers, and nothing else.
    return all(is_unit(cell.strip()) for cell in row if cell.strip(" -–")) and any(
        cell.strip() and 2 * sum(map(is_value, cells)) > len(cells)
        for cell, cells in zip(row, columns, strict=False)
    )


def continues_header(header: list[str], row: list[str], below: Sequence[list[str]]) -> bool:
    """Whether the row has words above numbers, just where the header repeats a name."""
    counts, columns = Counter(header), filled_columns(below)
    repeats = [n for n, name in enumerate(header) if name.strip() and counts[name] > 1]
    return bool(repeats) and all(
        n < min(len(row), len(columns))
        and row[n].strip()
        and not (is_value(row[n]) or is_placeholder(row[n].strip()))
        and columns[n]
        and all(map(is_value, columns[n]))
        for n in repeats
    )


def filled_columns(rows: Sequence[list[str]]) -> list[list[str]]:
    data = (row for row in rows if not is_total(row))
    return [list(filter(str.strip, cells)) for cells in zip_longest(*data, fillvalue="")]


def is_value(cell: str) -> bool:
    return is_number(cell.strip()) or is_date(cell)


def _is_remark(row: list[str], reach: int) -> bool:
    labelled = row[0].startswith("# ") or row[0].rstrip().endswith(":")
    return reach == 1 or labelled or (reach == 2 and is_date(row[1]))
