"""What a table says about its times in words: their zone, their day, and which end they mark."""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from workbench.io.csv.sheet import Mask, Positions, TextColumn, matches, trimmed
from workbench.io.csv.table import Table
from workbench.io.text import Choice, TableError
from workbench.timeseries.sources.tables.clock.stamps import DAY, Stamps
from workbench.timeseries.sources.tables.clock.zone_labels import (
    NamedZone,
    fixed_zone,
    is_bare,
    label_offsets,
    named_zone,
    offset_minutes,
)
from workbench.timeseries.sources.tables.local import fold

Edge = Literal["start", "end"]

_LONGEST_NOTE = 2_000
_MOST_NOTES = 2_000
_ZONE_KEY = (
    r"(?:(?:local|data|time ?stamp|standard) )?"
    r"(?:tz|time ?zone|zeitzone|fuseau horaire|(?:utc|gmt|tz|time ?zone) ?offset)"
    r"(?: (?:name|abbreviation|hours?|min\w*|sec\w*|h|s))?"
)
_FLAG_KEY = r"(?:is )?(?:dst|summer ?time|daylight saving\w*|repeated hour)(?: flag| indicator)?"
_TIME_WORD = (
    r"\b(?:time|(?:time)?stamp|timezone|hour|date|\w*zeit\w*|heure|hora|czas|tijd)(?:s|en)?\b"
)
_CLOCK = r"(?<![-+−\d:])\d\d?:\d\d"
_ISSUED = r"creat|export|generat|print|download|publi|issue|updat|as of|\brun|erstellt|stand|emisi"
_SPAN = r"(?:hour|interval|period|time ?stamp|time ?step|integration|measurement)s?"
_ENDS = (
    rf"{_SPAN}[ -](?:ending|ended)|(?:hour|interval)[ -]end\b|\bend of (?:\w+[ -]){{0,3}}{_SPAN}"
    r"|intervall?ende|ende des (?:\w*intervalls|zeitraums)|fin de (?:la période|l.intervalle)"
    r"|ende der \w*(?:stunde|periode)|values (?:are )?(?:for|cover) the preceding"
)
_STARTS = rf"{_SPAN}[ -](?:beginning|starting)|(?:start|beginning) of (?:\w+[ -]){{0,3}}{_SPAN}"
_END_NAME = (
    r"\b(?:(?:hour|interval|period)?end(?:ing|ed|e|time|date|zeit|zeitpunkt|datum)?|he|koniec|fin"
    r"|slutt?(?:id|tid|dato|datum)?|eind(?:e|tijd|datum)?)\b"
    # These are prepositions elsewhere in a name, as in `hora do dia`.
    r"|\b(?:to|until|till?|bis|do|tot|hasta)(?: (?:date|time|utc|gmt|local))*$|^(?:to|until|bis)\b"
)
_START_NAME = (
    r"\b(?:start\w*|begin\w*|from|von|anfang|od|van|fra|från|début|debut|inicio|desde|hb)\b"
)


class Preamble(NamedTuple):
    """What the lines around a table say."""

    zone: NamedZone | None
    edge: Edge | None


def words_of(name: str) -> str:
    """`intervalEnd_UTC` as `interval end utc`."""
    return fold(re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])|[\W_]+", " ", name))


def edge_named(heading: str) -> Edge | None:
    """A name such as `from - to` says both, which is to say neither."""
    if is_bare(heading):
        return None
    names = [words_of(re.sub(r"\(.*?\)|\[.*?\]", "", part)) for part in heading.split(" ; ")]
    ends = any(re.search(_END_NAME, name) for name in names)
    ends = ends or bool(re.search(rf"{_ENDS}|\(end\w*\)", heading, re.IGNORECASE))
    starts = bool(re.search(_START_NAME, words_of(heading)))
    return None if ends == starts else "end" if ends else "start"


def is_about_clock(name: str) -> bool:
    """Whether a column gives each row's zone, or flags summer time or the repeated hour."""
    return bool(re.fullmatch(f"{_ZONE_KEY}|{_FLAG_KEY}", words_of(name)))


def read_preamble(table: Table) -> Preamble:
    if not table.notes:
        return Preamble(None, None)
    notes = _short_notes(table)
    lines = [" ".join(filter(None, row))[:_LONGEST_NOTE] for row in notes.values()]
    # `Period ending 2024-01-31` is about the whole report.
    prose = " ; ".join(line for line in lines if not re.search(DAY, line, re.IGNORECASE))
    prose = re.sub(rf"(?i)\bnot (?:the |an? )?(?:{_ENDS}|{_STARTS})", "", prose)
    ends, starts = (bool(re.search(words, prose, re.IGNORECASE)) for words in (_ENDS, _STARTS))
    edge: Edge | None = None if ends == starts else "end" if ends else "start"
    return Preamble(_keyed_zone(notes) or _zone_in_prose(lines), edge)


def title_days(table: Table) -> list[str]:
    """The dates above the header, but for those that say when the file was made."""
    days = []
    for line, row in _short_notes(table).items():
        for n, cell in enumerate(row if line < table.header_line else ()):
            for found in re.finditer(rf"(?<![\w./-])(?:{DAY})(?![\d/-]|\W*{_CLOCK})", cell, re.I):
                label = cell[: found.start()] or (row[n - 1] if n else "")
                days += [] if re.search(_ISSUED, label, re.IGNORECASE) else [found[0]]
    return list(dict.fromkeys(days))


def zone_of(table: Table, heading: str, preamble: Preamble) -> NamedZone | None:
    """The nearest statement counts: the stamps' own header, then a column, then the preamble."""
    found = [named_zone(heading)]
    for name, cells in _zone_columns(table):
        zones = {_zone_in_cell(name, cell) for cell in cells.unique().drop_null().to_pylist()}
        if known := sorted(filter(None, zones), key=lambda named: named.text):
            several = NamedZone(f"several zones, in column {name!r}", None)
            found.append(known[0] if len(known) == 1 else several)
    found.append(preamble.zone)
    first, *others = [*filter(None, found), None]
    if first and first.zone is None:  # `Local time` leaves it to the others to say which.
        return next((each for each in others if each and each.zone not in (None, "UTC")), first)
    return first


def with_row_offsets(table: Table, stamps: Stamps, heading: str) -> Stamps:
    """Make instants of the stamps where a column gives offsets that change, as `EST` and `EDT`."""
    for name, cells in _zone_columns(table):
        codes, texts = pd.factorize(cells.to_pandas())
        labels = label_offsets({text.upper() for text in texts})
        minutes = [labels.get(text.upper(), _minutes(name, text)) for text in texts]
        own = named_zone(heading)
        if len(texts) < 2 or (own and own.zone):
            continue
        if None not in minutes:
            values = stamps.values - np.array([*minutes, 0], "m8[m]")[codes]
        elif all((named := named_zone(text)) and named.zone == text for text in texts):
            values = _in_own_zones(stamps.values, codes, texts, name)
        else:
            continue
        return replace(
            stamps,
            values=stamps.values.where(stamps.absolute, values),
            absolute=stamps.absolute | (codes >= 0),
            form=f"{stamps.form}, offsets in {name!r}",
        )
    return stamps


def _in_own_zones(
    wall: pd.DatetimeIndex, codes: Positions, zones: pd.Index, column: str
) -> pd.DatetimeIndex:
    values = wall.to_numpy(copy=True)
    for code, zone in enumerate(zones):
        try:
            values[codes == code] = wall[codes == code].tz_localize(zone, "infer").tz_convert(None)
        except ValueError:
            raise TableError(
                f"column {column!r} puts rows in {zone}, whose clock changes they do not follow.",
                [Choice("The times are in UTC", {"timezone": "UTC", "force_timezone": True})],
            ) from None
    return pd.DatetimeIndex(values)


def flagged_rows(table: Table) -> Mask | None:
    """The rows that a column flags as summer time, or as the repeated hour."""
    flags = (matches(cells, "y|yes|true|1") for _, cells in _columns_named(table, _FLAG_KEY))
    return next(flags, None)


def _zone_columns(table: Table) -> Iterator[tuple[str, TextColumn]]:
    yield from _columns_named(table, _ZONE_KEY)
    # These names are as often those of a bidding zone or a calibration, so the cells must show it.
    for name, cells in _columns_named(table, "zone|offset"):
        if len(cells) and matches(cells, r"(?:UTC|GMT)(?:[-+][\d:]+)?|[-+]\d\d:\d\d").all():
            yield name, cells


def _columns_named(table: Table, pattern: str) -> Iterator[tuple[str, TextColumn]]:
    for name, cells in table.columns.items():
        if re.fullmatch(pattern, words_of(name)):
            yield name, trimmed(cells)


def _short_notes(table: Table) -> dict[int, list[str]]:
    """Those nearest the header, cut short, since patterns are slow on overlong text."""
    lines = sorted(
        sorted(table.notes, key=lambda line: abs(line - table.header_line))[:_MOST_NOTES]
    )
    return {n: [" ".join(cell.split())[:_LONGEST_NOTE] for cell in table.notes[n]] for n in lines}


def _keyed_zone(notes: dict[int, list[str]]) -> NamedZone | None:
    """From a key such as `Time zone`, with its value after it or below it."""
    found: list[tuple[bool, bool, int, NamedZone]] = []
    for line, row in notes.items():
        below = notes.get(line + 1, [])
        for n, cell in enumerate(row):
            key, *rest = re.split(r"\s*[:=]\s*", cell, maxsplit=1)
            if re.fullmatch(_ZONE_KEY, words_of(key)):
                beside = (cell for cell in row[n + 1 : n + 2] if not is_about_clock(cell))
                values = filter(None, [*rest, *beside, *below[n : n + 1]])
                if zone := next(filter(None, (_zone_in_cell(key, v) for v in values)), None):
                    # A file with both gives the offset of its stamps, and the zone of its place.
                    found.append(
                        ("local" in key.lower(), "offset" not in key.lower(), len(found), zone)
                    )
    return min(found)[-1] if found else None


def _zone_in_cell(key: str, cell: str) -> NamedZone | None:
    minutes = _minutes(key, cell)
    if minutes is None:
        return named_zone(cell)
    zone = fixed_zone(minutes)
    return NamedZone(f"{key} {cell}", zone) if zone else None


def _minutes(key: str, cell: str) -> float | None:
    if not re.fullmatch(r"[-+]?(?:0|[1-9]\d*)(?:\.\d+)?", cell) or re.fullmatch(
        r"\+1\d[03]0", cell
    ):
        return offset_minutes(cell)
    number = float(cell)
    if "sec" in key.lower() or abs(number) > 14 * 60:
        return number / 60
    return number if "min" in key.lower() or abs(number) > 14 else number * 60


def _zone_in_prose(lines: list[str]) -> NamedZone | None:
    found = []
    for line in lines:
        if zone := named_zone(line, is_name=False):
            # In `Exported at 09:30 UTC` it is the zone of that time only.
            is_aside = re.search(f"{_CLOCK}|(?:{_ISSUED}).*\\d{{4}}", line, re.IGNORECASE)
            found.append(replace(zone, is_stated=_is_about_time(line, zone) and not is_aside))
    stated = [zone for zone in found if zone.is_stated and zone.zone]
    if len({zone.zone for zone in stated}) > 1:
        return NamedZone(" and ".join(zone.text for zone in stated), None)
    return next(iter(stated or found), None)


def _is_about_time(line: str, zone: NamedZone) -> bool:
    if re.search(r"[/+-]", zone.text):
        return True
    if zone.text in ("WEST", "WET"):  # Also a region, and a kind of weather.
        return bool(re.search(rf"(?i:times?(?: zone| are| in)*)\W+{zone.text}", line))
    return bool(re.search(_TIME_WORD, line, re.IGNORECASE)) or f"({zone.text})" in line
