"""What the sources of text tables and of workbooks have in common: all but their endings."""

import re
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from pydantic import Field

from workbench.engine.params.component import Integer, Names, OneOrMany, declared
from workbench.engine.params.parameters import is_builtin
from workbench.io.files.file_list import Location, list_files
from workbench.io.text import Choice
from workbench.timeseries.scope import Span
from workbench.timeseries.sources.tables import local
from workbench.timeseries.sources.tables.reading_result import Reading
from workbench.timeseries.time.zones import Zone

if TYPE_CHECKING:
    from workbench.timeseries.sources.tables.reader.file_index import FileIndex
    from workbench.timeseries.sources.tables.reader.parts import Part


@declared
class FileSource(local.LocalSource):
    """Reads one file, or many, by the same rules of layout."""

    file_path: local.Paths = Field(description=local.PATHS_HELP)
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
    skip_lines: OneOrMany[Integer] = Field(
        default=(), validate_default=True, description="Lines to leave out, counted from 1."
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
        default=None, description="The day of a table that has hours and no column of days."
    )
    overlap: Literal["error", "later"] = Field(default="error", description=local.OVERLAP_HELP)

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            files = self.files()
        except FileNotFoundError as error:
            raise FileNotFoundError(f"{type(self).__name__}: {error}") from None
        if not files:
            raise ValueError("`file_path` is an empty list.")
        if wrong := next((path for path in files if not self._takes(path)), None):
            raise ValueError(f"{wrong.name} {self._why_not(wrong)}")
        if self.decimal and self.decimal == self.thousands:
            raise ValueError("`decimal` and `thousands` cannot be the same mark.")
        self._check_text_options()

    def files(self) -> list[Path]:
        """The files that it would read now, the earlier before the later."""
        return list_files(self.file_path, self._takes)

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

    def _takes(self, path: Path) -> bool:
        raise NotImplementedError

    def _why_not(self, path: Path) -> str:
        raise NotImplementedError

    @property
    def _paths(self) -> Location:
        return self.file_path

    @property
    def _has_many_files(self) -> bool:
        one = self.file_path
        return not (isinstance(one, str | Path) and Path(one).expanduser().is_file())

    def _still_open(self, choice: Choice) -> Choice | None:
        # They would hold for every file.
        if choice.options.keys() & {"skip_lines", "day"} and len(self.files()) > 1:
            return None
        return super()._still_open(choice)

    def parts(self) -> "list[Part]":
        """Each file's table, as text."""
        from workbench.timeseries.sources.tables.reader.parts import read_parts

        return read_parts(self, self.files())

    def whole_span(self) -> Span | None:
        if not (self._has_many_files and is_builtin(self)):
            return super().whole_span()
        with self._naming_errors():
            return self._index().span(self)

    def _read_once(self, span: Span | None = None) -> Reading:
        if not (self._has_many_files and is_builtin(self)):
            return super()._read_once()
        with self._naming_errors():
            return self._named(self._index().reading(self, span))

    def _index(self) -> "FileIndex":
        from workbench.timeseries.sources.tables.reader.file_index import FileIndex

        index: FileIndex = vars(self).setdefault("_last_index", FileIndex())
        return index

    def _read(self) -> Reading:
        from workbench.timeseries.sources.tables.reader.reading import read_files

        return read_files(self, self.files())[0]
