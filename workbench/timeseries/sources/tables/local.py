"""What the sources of local tables have in common."""

from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path
from types import SimpleNamespace
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, NamedTuple, TypeVar, cast

import pandas as pd
from pydantic import AfterValidator, BeforeValidator, Field

from workbench.engine import context
from workbench.engine.lookahead.timing import Known
from workbench.engine.params.component import Names, declared, one_or_many
from workbench.engine.params.input_files import fingerprint_files
from workbench.engine.params.parameters import is_builtin
from workbench.engine.tables.column_errors import MissingColumnError, list_names, suggest_column
from workbench.engine.time.time_step import TimeStep
from workbench.engine.wording import listed
from workbench.io.files.file_list import Location
from workbench.io.text import Choice, TableError
from workbench.timeseries.scope import Span, current_scope
from workbench.timeseries.silence import silenced
from workbench.timeseries.sources.base import DataSource
from workbench.timeseries.sources.tables.reading_result import Reading
from workbench.timeseries.time.dates import DateLike, resolve_range


def _check_period(period: str) -> str:
    try:
        TimeStep.parse(period)
    except ValueError:
        raise ValueError(
            f"{period!r} is not a length of time. Use one such as '1h', '1D', 'MS' or 'YS-OCT'."
        ) from None
    return period


def _as_given(value: Any) -> Any:
    return value if isinstance(value, str | Path) else one_or_many(value)


Named = TypeVar("Named", bound=Hashable)
Paths = Annotated[Location, BeforeValidator(_as_given)]
Periods = Mapping[str, Annotated[str, AfterValidator(_check_period)]]
Pass = Literal["first", "second"]
ColumnName = Annotated[str, Field(min_length=1)]

PATHS_HELP = "A file, a folder, a pattern such as 'exports/2024-*', or a list of them."
COLUMNS_HELP = "The columns to keep, in this order. Default: all."
PREFIX_HELP = "Names become `<prefix>_<name>`."
TIMEZONE_HELP = "The zone of timestamps for which the table states none. Default: UTC."
PERIODS_HELP = "How long one value of a column lasts, such as '1D', 'MS' or 'YS'."
OVERLAP_HELP = "What to do where two files differ about the same time."
REPEATED_HOUR_HELP = "Which pass of the autumn hour is listed first, or alone, if it is unclear."


_ADDED_TO = ("skip_lines", "missing_values", "text_columns")
"""Advice for these options adds to what they hold."""


def _option(annotation: Any, default: Any, description: str) -> tuple[Any, Any]:
    return annotation, Field(default=default, kw_only=True, description=description)


class NoSuchColumnError(TableError, MissingColumnError):
    """An option names a column that the table lacks."""


class _Kept(NamedTuple):
    key: tuple[str, str | None]
    """The files' sizes and modification times, and the zone that the warnings speak of."""
    reading: Reading
    warnings: list[str]


if TYPE_CHECKING:

    @declared
    class _WithSharedFields(DataSource):
        """Type checkers cannot read `_shared_fields`."""

        rename: Mapping[str, str] | None = Field(default=None, kw_only=True)
        series_column: Sequence[str] | None = Field(default=None, kw_only=True)
        stamps: Literal["start", "end"] | None = Field(default=None, kw_only=True)
        force_timezone: bool = Field(default=False, kw_only=True)
        always_24_hours: bool = Field(default=False, kw_only=True)
        known: Known = Field(default=None, kw_only=True)

else:
    _WithSharedFields = DataSource


class LocalSource(_WithSharedFields):
    """Reads a whole table, so that no value or error depends on the range, and then cuts it."""

    _shared_fields: ClassVar[Mapping[str, Any]] = {
        "rename": _option(
            Mapping[str, ColumnName] | None, None, "A new name for each of some columns."
        ),
        "series_column": _option(
            Names | None, None, "In a long table, the column that names each row's zone or meter."
        ),
        "stamps": _option(
            Literal["start", "end"] | None, None, "Which end of its interval a timestamp marks."
        ),
        "force_timezone": _option(bool, False, "Use `timezone` even if the table states another."),
        "always_24_hours": _option(
            bool, False, "Local times, made to have 24 hours on the days when clocks change."
        ),
        **DataSource._shared_fields,
    }

    datetime_column: str | None
    columns: Sequence[str] | None
    prefix: str
    timezone: str | None
    periods: Periods | None
    repeated_hour: Pass | None

    _reads_files = True
    _last_reading: _Kept | None = None

    def __post_init__(self) -> None:
        if self.force_timezone and not self.timezone:
            raise ValueError("`force_timezone` needs a `timezone`.")

    def fetch(self, start: DateLike, end: DateLike) -> pd.DataFrame:
        first, last = resolve_range(start, end, None)
        scope = current_scope()
        padded = bool(scope and scope.asked)
        is_kept = padded or self._has_many_files
        reading = self._read_once((first, last)) if is_kept else self._named_reading()
        frame = reading.frame
        wanted = (frame.index >= first) & (frame.index < last)
        if is_kept:
            # Types are judged on the whole table, and the kept reading must not be edited.
            frame = frame.infer_objects()[wanted].copy()
        elif not wanted.all():
            frame = frame[wanted]
        frame = self._detached(frame)
        for found in reading.provenance(self._location, frame, wanted):
            context.report_provenance(found)
        return frame

    def column_periods(self) -> Mapping[str, str]:
        return {self._prefixed(name): period for name, period in (self.periods or {}).items()}

    def whole_table(self) -> pd.DataFrame:
        """Every row, as a padded fetch would give it, with no warnings."""
        with silenced():
            return self._read_once().frame.infer_objects()

    def whole_span(self) -> Span | None:
        """The first and last timestamp of the whole table."""
        index = self._read_once().frame.index
        return (index[0], index[-1]) if len(index) else None

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_last_")}

    def _read_once(self, span: Span | None = None) -> Reading:
        """A backfill asks for hundreds of ranges, so the table is kept until its files change.

        Rows outside `span` may be left out.
        """
        if not (self._reads_files and is_builtin(self)):
            return self._named_reading()
        scope, kept = current_scope(), self._last_reading
        version = fingerprint_files(SimpleNamespace(path=self._paths))
        key = (version, scope.timezone if scope else None)
        if kept is None or kept.key != key:
            with silenced() as report:
                reading = self._named_reading()
            warnings = [event.message for event in report.messages]
            kept = self._last_reading = _Kept(key, reading, warnings)
        for warning in kept.warnings:
            context.warn(warning)
        return kept.reading

    def _named_reading(self) -> Reading:
        with self._naming_errors():
            return self._named(self._read())

    def _naming_errors(self) -> AbstractContextManager[None]:
        return self.advising(f"{self._location}: ")

    def _named(self, reading: Reading) -> Reading:
        if not (self.rename or self.prefix or self.periods):
            return reading
        names = self._renamed(list(reading.frame.columns))
        for name in self.periods or {}:
            if name not in names.values():
                raise missing_column(name, list(names.values()), "periods", self.periods)
        return reading.renamed({old: self._prefixed(new) for old, new in names.items()})

    def _renamed(self, columns: list[Hashable]) -> dict[Hashable, Hashable]:
        names = {name: name for name in columns}
        for old, new in (self.rename or {}).items():
            names[require_name(old, columns, "rename", self.rename)] = new
        if len(twice := pd.Index(names.values())[pd.Index(names.values()).duplicated()]):
            rest = {old: new for old, new in (self.rename or {}).items() if new not in twice}
            raise TableError(
                f"two columns would be called {twice[0]!r}. Choose another name.",
                [Choice("Keep their own names", {"rename": rest or None})],
            )
        return names

    @contextmanager
    def advising(self, place: str = "") -> Iterator[None]:
        """Leave in an error only the advice that this source can take and has not yet taken."""
        try:
            yield
        except TableError as error:
            error.reword(place + error.cause, filter(None, map(self._still_open, error.choices)))
            raise

    def _still_open(self, choice: Choice) -> Choice | None:
        options = {}
        for name, value in choice.options.items():
            if not hasattr(self, name):
                return None
            held = getattr(self, name)
            if name in _ADDED_TO and isinstance(value, list):
                value = list(dict.fromkeys([*held, *value]))
            if value not in (held, list(held) if isinstance(held, tuple) else held):
                options[name] = value
        return replace(choice, options=options) if options else None

    @property
    def _paths(self) -> Location:
        raise NotImplementedError

    @property
    def _location(self) -> str:
        if isinstance(self._paths, str | Path):
            return str(self._paths)
        return listed(self._paths, 1)

    @property
    def _has_many_files(self) -> bool:
        return False

    def _read(self) -> Reading:
        """Every row in time order on a UTC index."""
        raise NotImplementedError

    def _detached(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A frame that shares nothing with what the user holds."""
        return frame

    def _prefixed(self, name: Any) -> str:
        return f"{self.prefix}_{name}" if self.prefix else name


def fold(name: str) -> str:
    return " ".join(name.split()).casefold()


def find_name(name: str, available: Collection[Named]) -> Named | None:
    """The column with this name, or the only one that differs from it in case or blanks."""
    if name in available:
        return cast(Named, name)
    alike = [column for column in available if fold(str(column)) == fold(name)]
    return alike[0] if len(alike) == 1 else None


def require_name(name: str, available: Collection[Named], option: str, held: Any = None) -> Named:
    if (found := find_name(name, available)) is None:
        raise missing_column(name, list(available), option, held)
    return found


def missing_column(
    name: str, available: Sequence[Hashable], option: str, held: Any = None
) -> NoSuchColumnError:
    """`held` is the option's value, if that is a list or a dict in which `name` stands."""

    def using(new: str | None) -> Any:
        if isinstance(held, Mapping):
            items = ((new if key == name else key, value) for key, value in held.items())
            return {key: value for key, value in items if key is not None} or None
        if held is None:
            return new
        names = [each for each in (new if old == name else old for old in held) if each is not None]
        return tuple(names) if option in _ADDED_TO else names or None

    free = {str(each).casefold(): str(each) for each in available if each not in (held or ())}
    near = [free[each] for each in get_close_matches(name.casefold(), free, n=1)]
    choices = [Choice(f"Use {new!r}", {option: using(new)}) for new in near]
    return NoSuchColumnError(
        f"there is no column {name!r}, only {list_names(available, 30) or 'timestamps'}. "
        f"{suggest_column(name, available)}".strip(),
        [*choices, Choice(f"Do without {name!r}", {option: using(None)})],
    )
