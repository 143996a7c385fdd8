"""Telling which columns of a text table hold the time."""

import re

from workbench.engine.tables.column_errors import list_names
from workbench.io.csv.layout import Table
from workbench.io.csv.sheet import TextColumn, matches
from workbench.io.text import TableError
from workbench.timeseries.sources.tables.hours import CLOCK_TIME, HOUR_NUMBER
from workbench.timeseries.sources.tables.local import missing_column
from workbench.timeseries.sources.tables.stamps import STAMP, WRITTEN_STAMP


def _words(words: str) -> str:
    return rf"(?<![^\W_])(?:{words})(?![^\W_])"


_HOUR_WORDS = (
    r"hours?|hr|he|time|period|interval|quarter|stunde|uhrzeit|zeit|godzina|godz|czas|hora|periodo"
    r"|heure|ora|uur|tijd|hodina|timme|hour ?ending|settlement ?period|delivery ?hour"
)
TIME_NAME = _words(
    rf"{_HOUR_WORDS}|date|datetime|timestamp|ts|epoch|unix|day|month|year|mtu|utc|datum|data|doba"
    r"|fecha|start|from"
)
HOUR_RANGE = r"\d\d? ?[-–] ?\d\d?"
_END_NAME = _words(r"end|ending|ende|to|until|bis|do|fin|hour ?ending")
_RECORD_NAME = _words(r"created|updated|modified|issued?|published|publication|exported|run")


class NoTimeAxisError(TableError):
    """The table has no timestamps, or has them only as one field of many rows."""


def require_column(table: Table, name: str, option: str) -> str:
    if found := table.find(name):
        return found
    raise missing_column(name, list(table.columns), option)


def mostly(cells: TextColumn, pattern: str) -> bool:
    head = cells.slice(0, 100)
    return 2 * int(matches(head, pattern).sum()) > len(head) - head.null_count


def is_end(name: str) -> bool:
    return _says(name, _END_NAME)


def is_time(name: str) -> bool:
    return _says(name, TIME_NAME)


def find_stamp_column(table: Table) -> str | None:
    """The first column of stamps, passing over ends of intervals and times of publication."""
    if named := table.find("datetime"):
        return named
    first = next(iter(table.columns))
    candidates = [
        name
        for name, cells in table.columns.items()
        if mostly(cells, WRITTEN_STAMP)
        or (mostly(cells, STAMP) and (name == first or _says(name, TIME_NAME)))
    ]

    def demerit(name: str) -> tuple[bool, ...]:
        head = table.columns[name].slice(0, 100)
        has_clock = mostly(head, r".*\d:\d\d.*")
        return (
            _says(name, _RECORD_NAME),
            is_end(name),
            not (mostly(head, WRITTEN_STAMP) or _says(name, TIME_NAME)),
            len(head.unique()) < len(head) and not (has_clock and len(head.unique()) > 1),
            not (has_clock and _says(name, _words("utc|gmt"))),
        )

    return min(candidates, key=demerit, default=None)


def guess_stamp_column(table: Table) -> str:
    """Where no column looks like stamps: the one that is named like them, to try or to blame."""
    for name in table.columns:
        if _says(name, TIME_NAME):
            return name
    if not len(table.lines):
        return next(iter(table.columns))
    raise NoTimeAxisError(
        f"no column under line {table.header_line} holds timestamps; it has "
        f"{list_names(list(table.columns))}. Set `datetime_column=` and `datetime_format=`, "
        "or `separator=` or `header_line=` if those names look wrong."
    )


def find_time_column(table: Table, day_column: str, days_repeat: bool) -> str | None:
    """The column that gives the time of day, for a table whose stamps are whole days."""
    others = {name: cells for name, cells in table.columns.items() if name != day_column}
    clocks = [name for name, cells in others.items() if mostly(cells, CLOCK_TIME)]
    if not days_repeat:
        # Beside distinct days a clock time is usually a value, such as the time of sunrise.
        return next((name for name in clocks if re.fullmatch(_HOUR_WORDS, name, re.I)), None)
    numbered = [
        name
        for name, cells in others.items()
        if _says(name, _words(_HOUR_WORDS)) and mostly(cells, f"{HOUR_NUMBER}|{HOUR_RANGE}")
    ]
    candidates = [name for name in clocks if not is_end(name)] + numbered
    return max(candidates, key=lambda name: len(others[name].unique()) > 1, default=None)


def _says(name: str, pattern: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(re.search(pattern, spaced, re.IGNORECASE))
