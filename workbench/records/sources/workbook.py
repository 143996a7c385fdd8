"""A source that reads one sheet of a workbook."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from itertools import chain, islice, repeat, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

from workbench.io.csv.rows import as_dicts, header_among
from workbench.io.csv.split import SAMPLE_LINES, NumberedRows
from workbench.io.files.file_list import WORKBOOK_ENDINGS, starts_like_workbook
from workbench.io.text import TableError
from workbench.records.sources.bulk import BulkCsvSource, noting
from workbench.records.sources.fetched import Fetched, FetchedFromSheet, SheetPlace

if TYPE_CHECKING:
    from workbench.io.csv.sheet import Sheet


class BulkExcelSource(BulkCsvSource):
    """A dict of strings for each row of a sheet, as if it had been saved as CSV.

    Numbers have a point and dates are ISO 8601, however the sheet shows them.

    >>> class Plants(BulkExcelSource):
    ...     SOURCE_ID = "plants"
    ...     URL = "plants.xlsx"
    ...     SHEET = "Operating"
    """

    SHEET: ClassVar[str | int | None] = None
    """Its name, or its position from 0. By default, the only one that holds a table."""

    def _takes(self, path: Path) -> bool:
        return path.suffix.lower() in WORKBOOK_ENDINGS

    def rows_of(self, chunks: Iterator[bytes]) -> Iterator[Fetched]:
        for row in super().rows_of(chunks):
            raw, place = row.raw
            yield FetchedFromSheet(raw, row.source_url, row.fetched_at, place)

    def _rows(self, chunks: Iterator[bytes], url: str) -> Iterable[Any]:
        first = next(chunks, b"")
        if not starts_like_workbook(first):  # Text under a workbook's name.
            return zip(super()._rows(chain([first], chunks), url), repeat(None))
        return self._sheet_rows(chain([first], chunks), url)

    def _sheet_rows(
        self, chunks: Iterator[bytes], url: str
    ) -> Iterator[tuple[dict[str, str], SheetPlace]]:
        from workbench.io.workbook import as_rows_of_a_sheet, check_size, read_workbook

        data = BytesIO()
        for chunk in chunks:
            data.write(chunk)
            check_size(data.tell())
        name, sheet = read_workbook(data.getvalue(), self.SHEET, "SHEET", _has_table)
        log = noting(f"{url}, sheet {name!r}")

        def note(message: str) -> None:
            log(as_rows_of_a_sheet(message))

        first = self.HEADER_LINE or 1
        rows = (each for each in _numbered(sheet) if each[0] >= first and "".join(each[1]).strip())
        sample = dict(islice(rows, SAMPLE_LINES))
        beyond = list(islice(rows, 1))
        try:
            start = header_among(sample, self.HEADER_LINE, note)
            below = chain((each for each in sample.items() if each[0] >= start), beyond, rows)
            given, seen = tee(below)
            fields: dict[str, int] = {}
            for raw in as_dicts(given, sample, not beyond, "keep", note, self.KEEP_TOTALS):
                cells = list(raw.values())
                fields = fields or _named_fields(list(raw), sheet, start)
                line = next(n for n, row in seen if n > start and row[: len(cells)] == cells)
                yield {key: raw[key] for key in fields}, SheetPlace(name, line, fields)
        except TableError as error:
            choices = [replace(c, label=as_rows_of_a_sheet(c.label)) for c in error.choices]
            error.reword(f"sheet {name!r}, {as_rows_of_a_sheet(error.cause)}", choices)
            raise


def _has_table(rows: list[list[str]]) -> bool:
    return sum(sum(map(bool, row)) > 1 for row in rows) > 1


def _named_fields(names: list[str], sheet: "Sheet", header_line: int) -> dict[str, int]:
    """Each name's column, but for the margins and spacers that are empty from the header down."""
    table = sheet.cells.slice(header_line - sheet.lines[0])
    filled = (n for n in range(len(names)) if table.column(n).null_count < len(table))
    return {names[n]: sheet.first_field + n for n in filled}


def _numbered(sheet: "Sheet") -> NumberedRows:
    lines = iter(sheet.lines.tolist())
    for batch in sheet.cells.to_batches():
        columns = (column.fill_null("").to_pylist() for column in batch.columns)
        for row in zip(*columns, strict=True):
            yield next(lines), list(row)
