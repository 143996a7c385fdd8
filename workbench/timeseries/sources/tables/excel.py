"""Workbooks as a source."""

from pathlib import Path

from pydantic import Field

from workbench.engine.params.component import Integer, component
from workbench.io.files.file_list import WORKBOOK_ENDINGS
from workbench.timeseries.sources.tables.file_source import FileSource


@component
class ExcelSource(FileSource):
    """Read a time series from a sheet of .xlsx, .xls or .ods workbooks, as from a CSV file.

    >>> wb.demo.market().head().tz_convert(None).to_excel("load_2024.xlsx", sheet_name="Hourly")
    >>> source = ExcelSource("load_2024.xlsx", sheet="Hourly", timezone="UTC")
    """

    sheet: str | Integer | None = Field(
        default=None,
        kw_only=True,
        description="Its name, or its position from 0. Default: the only one with times.",
    )

    def _takes(self, path: Path) -> bool:
        return path.suffix.lower() in WORKBOOK_ENDINGS

    def _why_not(self, path: Path) -> str:
        return f"should end in one of {', '.join(WORKBOOK_ENDINGS)}. Read text with CsvSource."
