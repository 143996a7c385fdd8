"""A source that reads one sheet of a workbook."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from io import BytesIO
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, ClassVar

from workbench.io.csv.rows import as_dicts, header_among
from workbench.io.csv.split import SAMPLE_LINES, NumberedRows
from workbench.io.file_list import starts_like_workbook
from workbench.io.text import TableError
from workbench.records.sources.bulk import BulkCsvSource, noting

if TYPE_CHECKING:
    from workbench.io.csv.sheet import Sheet


class BulkExcelSource(BulkCsvSource):
    """A dict of strings for each row of a sheet, as if it had been saved as CSV.

    Numbers have a point and dates are ISO 8601, however the sheet shows them.

    Example:
        class Plants(BulkExcelSource):
            URL = "plants.xlsx"
            SHEET = "Operating"
    """

    SHEET: ClassVar[str | int | None] = None
    """Its name, or its position from 0. By default, the only one that holds a table."""

    def _rows(self, chunks: Iterator[bytes], url: str) -> Iterable[Any]:
        first = next(chunks, b"")
        if not starts_like_workbook(first):  # Text under a workbook's name.
            return super()._rows(chain([first], chunks), url)
        return self._sheet_rows(chain([first], chunks), url)

    def _sheet_rows(self, chunks: Iterator[bytes], url: str) -> Iterator[dict[str, str]]:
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
            yield from as_dicts(below, sample, not beyond, "keep", note, self.KEEP_TOTALS)
        except TableError as error:
            choices = [replace(c, label=as_rows_of_a_sheet(c.label)) for c in error.choices]
            error.reword(f"sheet {name!r}, {as_rows_of_a_sheet(error.cause)}", choices)
            raise


def _has_table(rows: list[list[str]]) -> bool:
    return sum(sum(map(bool, row)) > 1 for row in rows) > 1


def _numbered(sheet: "Sheet") -> NumberedRows:
    lines = iter(sheet.lines.tolist())
    for batch in sheet.cells.to_batches():
        columns = (column.fill_null("").to_pylist() for column in batch.columns)
        for row in zip(*columns, strict=True):
            yield next(lines), list(row)
