"""A CSV file as a source."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path
from typing import Annotated, Literal

import pyarrow as pa
from pydantic import BeforeValidator, Field

from workbench.engine.params.component import Integer, Names, component, one_or_many
from workbench.io.text import COMPRESSED_ENDINGS
from workbench.timeseries.sources.tables import local
from workbench.timeseries.time.zones import Zone

_ENDINGS = (".csv", ".tsv", ".txt")
_MANY_CELLS = 1_000_000


def is_text_table(path: Path) -> bool:
    unpacked = path.with_suffix("") if path.suffix.lower() in COMPRESSED_ENDINGS else path
    return unpacked.suffix.lower() in _ENDINGS


@component
class CsvSource(local.LocalSource):
    """Read a time series from a CSV file. An option left unset is worked out from the file."""

    file_path: str | Path = Field(description="The file, which may be compressed.")
    datetime_column: local.ColumnName | None = Field(
        default=None, description="The column of timestamps, or of days."
    )
    columns: Names | None = Field(default=None, description=local.COLUMNS_HELP)
    prefix: str = Field(default="", description=local.PREFIX_HELP)
    datetime_format: str | None = Field(
        default=None, description="A pattern such as '%d/%m/%Y %H:%M', or 'epoch' or 'excel'."
    )
    separator: str | None = Field(default=None, description="The character between cells.")
    timezone: Zone | None = Field(default=None, description=local.TIMEZONE_HELP)
    periods: local.Periods | None = Field(default=None, description=local.PERIODS_HELP)
    encoding: str | None = Field(default=None, description="Such as 'cp1250'. Default: UTF-8.")
    header_line: Integer | None = Field(
        default=None, ge=1, description="The line of column names, counted from 1."
    )
    skip_lines: Annotated[Sequence[Integer], BeforeValidator(one_or_many)] = Field(
        default=(), description="Lines to leave out, counted from 1."
    )
    decimal: Literal[".", ","] | None = Field(default=None, description="The decimal mark.")
    thousands: Literal[".", ",", " ", "'", ""] | None = Field(
        default=None, description="The mark between groups of digits; '' for none."
    )
    missing_values: Names = Field(default=(), description="More words that mean 'no value'.")
    text_columns: Names = Field(default=(), description="Columns to keep as text.")
    day_first: bool | None = Field(default=None, description="Whether 01/02/2024 is in February.")
    time_column: local.ColumnName | None = Field(
        default=None, description="The column of hours or clock times that goes with the days."
    )
    first_hour: Literal[0, 1] | None = Field(
        default=None, description="The number of the hour that begins at midnight."
    )
    repeated_hour: local.Pass | None = Field(default=None, description=local.REPEATED_HOUR_HELP)
    hours_across: bool | None = Field(
        default=None, description="Whether each column is one hour of the day."
    )
    day: date | None = Field(
        default=None, description="The day of a table with hours across and no column of days."
    )

    def __post_init__(self) -> None:
        path = Path(self.file_path).expanduser()
        if not path.is_file():
            raise FileNotFoundError(f"CsvSource: there is no file at {self.file_path}.")
        if not is_text_table(path):
            raise ValueError(
                f"{path.name} should end in one of {', '.join(_ENDINGS)}, which may be followed "
                f"by one of {', '.join(COMPRESSED_ENDINGS)}."
            )
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` cannot be the same mark.")
        self._check_text_options()

    def _check_text_options(self) -> None:
        pattern = self.datetime_format
        if pattern and "%" not in pattern and pattern not in {"epoch", "excel", "ISO8601", "mixed"}:
            raise ValueError(f"`datetime_format` {pattern!r} is not a pattern like '%d/%m/%Y'.")
        try:
            "a".encode(self.encoding or "utf-8")
        except LookupError:
            raise ValueError(f"`encoding` {self.encoding!r} is unknown. Try 'cp1252'.") from None
        if self.separator is None:
            return
        try:
            unusable = self.separator in '"\r\n' or (
                len(self.separator) > 1 and re.fullmatch(self.separator, "")
            )
        except re.error:
            unusable = True
        if unusable:
            raise ValueError(
                f"`separator` {self.separator!r} cannot split a line. "
                "Use one character, such as ';', or a regular expression."
            )

    @property
    def _location(self) -> str:
        return str(self.file_path)

    def _read(self) -> local.Table:
        from workbench.timeseries.sources.tables.csv_reader import CsvReading

        table = CsvReading(self).read()
        if table[0].size > _MANY_CELLS:
            # Arrow would keep the memory of the cells' text, twice the file's size, for itself.
            pa.default_memory_pool().release_unused()
        return table
