"""The sample of a CSV file by columns, where the source's reader would take each line as it is."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from workbench.io.csv.record_layout import is_total
from workbench.io.csv.split import SAMPLE_LINES, split_columns
from workbench.io.csv.totals import OPENINGS

_HEADER_WITHIN = 1 << 16


@dataclass(frozen=True)
class ColumnRows(Sequence[Any]):
    """Rows that become dicts only when they are asked for."""

    table: pa.Table

    def __len__(self) -> int:
        return len(self.table)

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return self.table[position].to_pylist()
        return {name: self.table[name][position].as_py() for name in self.table.column_names}

    def __iter__(self) -> Iterator[Any]:
        return iter(self.table.to_pylist())


def plain_rows(
    texts: Iterable[str], first_rows: list[dict[str, str]], most_rows: int, most_characters: int
) -> tuple[ColumnRows, bool] | None:
    """The rows, and whether they are all. `None` wherever the reader might give others.

    `first_rows` are the reader's own, which show the layout.
    """
    text, whole = _beginning(texts, most_rows + SAMPLE_LINES, most_characters)
    names = list(first_rows[0])
    opening = r'[" ]*([\t;|,])[" ]*'.join(map(re.escape, names[:2]))
    header = re.search(rf'^[" ]*{opening}.*\n', text[:_HEADER_WITHIN], re.MULTILINE)
    if not (header and names[1:]):
        return None
    body = text[header.end() : None if whole else text.rfind("\n")].rstrip("\r\n").encode()
    try:
        cells = split_columns(body, names, header[1], verbatim=True)
    except pa.ArrowInvalid:
        return None
    table = pa.table([column.fill_null("") for column in cells.columns], names)
    is_same = table[: len(first_rows)].to_pylist() == first_rows
    if not is_same or _has_stray_quotes(body, header[1]) or _has_other_lines(table):
        return None
    return ColumnRows(table[:most_rows]), whole and len(table) <= most_rows


def _beginning(texts: Iterable[str], most_lines: int, most_characters: int) -> tuple[str, bool]:
    taken, lines, size = list[str](), 0, 0
    for text in texts:
        if lines > most_lines or size > most_characters:
            return "".join(taken), False
        taken.append(text)
        lines, size = lines + text.count("\n"), size + len(text)
    return "".join(taken), True


def _has_stray_quotes(body: bytes, separator: str) -> bool:
    """Arrow passes over those that the reader refuses."""
    cell = f'("([^"]|"")*"|[^"{separator}\n][^{separator}\n]*)?'
    rows = f"^{cell}(([{separator}]|\r?\n){cell})*$"
    return b'"' in body and not pc.match_substring_regex(pa.scalar(body), rows).as_py()


def _has_other_lines(table: pa.Table) -> bool:
    """Empty rows, totals, or the header again."""
    leading = pc.utf8_ltrim(table[0], " *")
    opening = pc.utf8_lower(pc.utf8_slice_codeunits(leading, 0, 3))
    header = table.column_names[0]
    suspects = table.filter(pc.is_in(opening, pa.array([*OPENINGS, header[:3].lower()])))
    return any(
        not row[0].strip() or row[0].strip() == header or is_total(list(row))
        for row in zip(*suspects.to_pydict().values(), strict=True)
    )
