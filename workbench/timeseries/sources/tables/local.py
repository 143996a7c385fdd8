"""What the sources of local tables have in common."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Annotated, Any, Literal, NamedTuple

import pandas as pd
from pydantic import AfterValidator, Field

from workbench.engine import context
from workbench.engine.params.input_files import fingerprint_files
from workbench.engine.params.parameters import is_builtin
from workbench.engine.tables.column_errors import MissingColumnError, list_names, suggest_column
from workbench.io.text import TableError
from workbench.timeseries.scope import Span, current_scope
from workbench.timeseries.silence import silenced
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.time.dates import DateLike, resolve_range
from workbench.timeseries.time.durations import parse_duration


def _check_period(period: str) -> str:
    if not re.fullmatch(r"([1-9]\d?)?[MQY][SE]", period):
        try:
            parse_duration(period)
        except ValueError:
            raise ValueError(
                f"{period!r} is not a length of time. Use one such as '1h', '1D', 'MS' or 'YS'."
            ) from None
    return period


Periods = Mapping[str, Annotated[str, AfterValidator(_check_period)]]
Pass = Literal["first", "second"]
ColumnName = Annotated[str, Field(min_length=1)]

COLUMNS_HELP = "The columns to keep, in this order. Default: all."
PREFIX_HELP = "Names become `<prefix>_<name>`."
TIMEZONE_HELP = "The zone of timestamps that have no UTC offset. Default: UTC."
PERIODS_HELP = "How long one value of a column lasts, such as '1D', 'MS' or 'YS'."
REPEATED_HOUR_HELP = "Which pass of the autumn hour is listed first, or alone, if it is unclear."


Table = tuple[pd.DataFrame, dict[str, str], pd.Series | pd.DataFrame | None]


class _Reading(NamedTuple):
    key: tuple[str, str | None]
    """The files' sizes and modification times, and the zone that the warnings speak of."""
    table: Table
    warnings: list[str]


class LocalSource(DataSource):
    """Reads a whole table, so that no value or error depends on the range, and then cuts it."""

    prefix: str
    periods: Periods | None

    _reads_files = True
    _last_reading: _Reading | None = None

    def fetch(self, start: DateLike, end: DateLike) -> pd.DataFrame:
        first, last = resolve_range(start, end, None)
        scope = current_scope()
        padded = bool(scope and scope.asked)
        with self._naming_errors():
            frame, details, lines = self._read_once() if padded else self._read()
            for name in self.periods or {}:
                if name not in frame.columns:
                    raise missing_column(name, list(frame.columns), "periods")
        span = (frame.index[0], frame.index[-1]) if len(frame) else None
        wanted = (frame.index >= first) & (frame.index < last)
        if padded:
            # Types are judged on the whole table, and the kept reading must not be edited.
            frame = frame.infer_objects()[wanted].copy()
        elif not wanted.all():
            frame = frame[wanted]
        frame = self._detached(frame.rename(columns=self._prefixed) if self.prefix else frame)
        if isinstance(lines, pd.DataFrame):
            lines = lines.rename(columns=self._prefixed)
        # A user's source may go on to change or move these cells, which then have no place here.
        table = frame.copy(deep=False) if context.recording() else None
        context.report_provenance(
            context.Provenance(self._location, details, lines, span, table=table)
        )
        return frame

    def column_periods(self) -> Mapping[str, str]:
        return {self._prefixed(name): period for name, period in (self.periods or {}).items()}

    def whole_table(self) -> pd.DataFrame:
        """Every row, as a padded fetch would give it, with no warnings."""
        with silenced(), self._naming_errors():
            frame = self._read_once()[0].infer_objects()
        return frame.rename(columns=self._prefixed) if self.prefix else frame

    def whole_span(self) -> Span | None:
        """The first and last timestamp of the whole table."""
        index = self._read_once()[0].index
        return (index[0], index[-1]) if len(index) else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_last_reading"}

    def _read_once(self) -> Table:
        """A backfill asks for hundreds of ranges, so the table is kept until its file changes."""
        if not (self._reads_files and is_builtin(self)):
            return self._read()
        scope, reading = current_scope(), self._last_reading
        key = (
            fingerprint_files(SimpleNamespace(path=self._location)),
            scope.timezone if scope else None,
        )
        if reading is None or reading.key != key:
            with silenced() as report:
                table = self._read()
            warnings = [event.message for event in report.messages]
            reading = self._last_reading = _Reading(key, table, warnings)
        for warning in reading.warnings:
            context.warn(warning)
        return reading.table

    @property
    def _location(self) -> str:
        raise NotImplementedError

    def _read(self) -> Table:
        """Every row in time order on a UTC index, facts about the reading, and cells' lines."""
        raise NotImplementedError

    def _detached(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A frame that shares nothing with what the user holds."""
        return frame

    def _prefixed(self, name: Any) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name

    @contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except (TableError, MissingColumnError) as error:
            error.args = (f"{self._location}: {error}",)
            raise


def missing_column(name: str, available: Sequence[Hashable], option: str) -> MissingColumnError:
    return MissingColumnError(
        f"there is no column {name!r}, only {list_names(available, 30) or 'timestamps'}. "
        f"{suggest_column(name, available)}Correct `{option}=`."
    )
