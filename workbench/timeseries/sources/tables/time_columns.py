"""Telling which columns of a text table hold the time."""

import re

from workbench.engine.tables.column_errors import list_names
from workbench.io.csv.sheet import TextColumn
from workbench.io.csv.table import Table
from workbench.io.text import Choice, TableError
from workbench.timeseries.sources.tables.clock.hours import (
    CLOCK_TIME,
    HOUR_NUMBER,
    HOUR_RANGE,
    are_compact_clocks,
)
from workbench.timeseries.sources.tables.clock.stamps import STAMP, WRITTEN_STAMP
from workbench.timeseries.sources.tables.clock.statements import edge_named, words_of
from workbench.timeseries.sources.tables.clock.zone_labels import named_zone
from workbench.timeseries.sources.tables.local import find_name


def _words(words: str) -> str:
    return rf"(?<![^\W_])(?:{words})(?![^\W_])"


_HOUR_WORDS = (
    r"hours?|hr|he|time|period|interval|quarter|stunde|uhrzeit|zeit|godzina|godz|czas|hora|periodo"
    r"|heures?|ora|uur|tijd|hodina|timme|hour ?ending|settlement ?period|delivery ?hour"
)
TIME_NAME = _words(
    rf"{_HOUR_WORDS}|date|datetime|timestamp|ts|epoch|unix|day|month|year|mtu|utc|datum|data|doba"
    r"|fecha|start|from"
)
_RECORD_NAME = _words(r"created|updated|modified|issued?|published|publication|exported|run")


class NoTimeAxisError(TableError):
    """The table has no timestamps, or has them only as one field of many rows."""


def mostly(cells: TextColumn, pattern: str) -> bool:
    # Arrow would compile the pattern again for every column.
    head = [cell.strip() for cell in cells.slice(0, 100).to_pylist() if cell is not None]
    return 2 * sum(map(bool, map(re.compile(pattern, re.IGNORECASE).fullmatch, head))) > len(head)


def is_end(name: str) -> bool:
    return edge_named(name) == "end"


def is_hour(name: str) -> bool:
    return _says(name, _words(_HOUR_WORDS))


def is_time(name: str) -> bool:
    return _says(name, TIME_NAME)


def find_stamp_column(table: Table) -> str | None:
    """The first column of stamps, passing over ends of intervals and times of publication."""
    if named := find_name("datetime", table.columns):
        return named
    first = next(iter(table.columns))
    candidates = [
        name
        for name, cells in table.columns.items()
        if mostly(cells, WRITTEN_STAMP)
        or (mostly(cells, STAMP) and (name == first or _says(name, TIME_NAME)))
    ]

    if len(candidates) == 1:
        return candidates[0]

    def is_utc(name: str) -> bool:
        return bool(re.search(r"\b(?:utc|gmt)\b", words_of(name)))

    # Beside an end in UTC, a column that names neither its zone nor its edge may be that end too.
    has_start = any(edge_named(name) == "start" for name in candidates)

    def demerit(name: str) -> tuple[bool, ...]:
        head = table.columns[name].slice(0, 100)
        has_clock = mostly(head, r".*\d:\d\d.*")
        return (
            _says(name, _RECORD_NAME),
            is_end(name) and (has_start or not is_utc(name)),
            not (mostly(head, WRITTEN_STAMP) or _says(name, TIME_NAME)),
            len(head.unique()) < len(head) and not (has_clock and len(head.unique()) > 1),
            not (has_clock and is_utc(name)),
            is_end(name),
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
        f"{list_names(list(table.columns))}. Times in an unusual form need `datetime_column` "
        "and `datetime_format`.",
        [
            Choice("Find the separator", {"separator": None}),
            Choice("Find the header", {"header_line": None}),
        ],
    )


def find_time_column(table: Table, day_column: str, days_repeat: bool) -> str | None:
    """The column that gives the time of day, for a table whose stamps are whole days."""
    others = {name: cells for name, cells in table.columns.items() if name != day_column}
    clocks = [name for name, cells in others.items() if mostly(cells, CLOCK_TIME)]
    if not days_repeat:
        # Beside distinct days a clock time is usually a value, such as the time of sunrise.
        return next((name for name in clocks if _names_only_time(name)), None)
    numbered = [
        name
        for name, cells in others.items()
        if name not in clocks
        and is_hour(name)
        and (mostly(cells, f"{HOUR_NUMBER}|{HOUR_RANGE}") or are_compact_clocks(cells))
    ]
    wholes = [name for name in numbered if not is_part_of_hour(table, name)]
    ordered = sorted(clocks, key=is_end) + (wholes or numbered)
    return max(ordered, key=lambda name: len(others[name].unique()) > 1, default=None)


def is_part_of_hour(table: Table, name: str) -> bool:
    """Whether a column numbers the quarters, or other parts, of each hour."""
    if not _says(name, _words(r"interval|quarter|period|quarter ?hour|qh|viertelstunde")):
        return False
    numbers = {
        (cell or "").strip().lstrip("0") for cell in table.columns[name].unique().to_pylist()
    }
    return len(numbers) in (2, 4, 6, 12) and numbers == {str(n + 1) for n in range(len(numbers))}


def _names_only_time(name: str) -> bool:
    zone = named_zone(name)
    rest = words_of(name.replace(zone.text, "") if zone else name)
    return bool(re.fullmatch(rf"(?:(?:{_HOUR_WORDS}|start|end|ending|beginning|hh|mm) ?)*", rest))


def _says(name: str, pattern: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return bool(re.search(pattern, spaced, re.IGNORECASE))
