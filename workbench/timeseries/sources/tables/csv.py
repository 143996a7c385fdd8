"""CSV files as a source."""

from pathlib import Path

from workbench.engine.params.component import component
from workbench.io.files.file_list import is_workbook
from workbench.io.text import COMPRESSED_ENDINGS
from workbench.timeseries.sources.tables.file_source import FileSource

_ENDINGS = (".csv", ".tsv", ".txt")


def is_text_table(path: Path) -> bool:
    """By its ending. One that is named `.xls` is looked into."""
    if (ending := path.suffix.lower()) == ".xls":
        return path.expanduser().is_file() and not is_workbook(path)
    return (
        path.with_suffix("").suffix.lower() if ending in COMPRESSED_ENDINGS else ending
    ) in _ENDINGS


@component
class CsvSource(FileSource):
    """Read a time series from CSV files. An option left unset is worked out from the file.

    >>> source = CsvSource(wb.demo.market_csv(), columns="price")
    >>> source.fetch("2024-03-01", "2024-03-01").shape
    (96, 1)
    """

    def _takes(self, path: Path) -> bool:
        return is_text_table(path)

    def _why_not(self, path: Path) -> str:
        if is_workbook(path):
            return "is a workbook. Read it with ExcelSource."
        return (
            f"should end in one of {', '.join(_ENDINGS)}, which may be followed "
            f"by one of {', '.join(COMPRESSED_ENDINGS)}."
        )
