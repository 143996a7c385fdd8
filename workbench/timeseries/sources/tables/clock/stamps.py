"""Reading a column of timestamps that are written as text."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pandas.tseries.api import guess_datetime_format

from workbench.io.csv.numbers import try_cast
from workbench.io.csv.sheet import Mask, TextColumn, matches, trimmed
from workbench.io.csv.table import FaultyRowsError
from workbench.io.text import TableError
from workbench.timeseries.sources.tables.clock.zone_labels import label_offsets, named_zone

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_NAMED_DAY = (
    rf"{_WEEKDAY}(?:\d\d?\.?[ /-]?{_MONTH}[ /-]?\d\d(?:\d\d)?|{_MONTH}[ -](?:\d\d?,? )?\d{{4}})"
)
_COMPACT_DAY = r"(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])"
_COMPACT = rf"{_COMPACT_DAY}(?:[01]\d|2[0-4])?(?:[0-5]\d){{0,2}}"
DAY = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?\d\d(?:\d\d)?|{_COMPACT_DAY}"
    rf"|{_NAMED_DAY}"
)
WRITTEN_STAMP = rf"(?:{DAY})(?:,? [^,;|\t]*|[T_][^,;|\t]*)?|\d{{4}}(?:[-/]\d\d|-?Q[1-4])"
_EPOCH = r"(?:1\d|[3-9])\d{8}(?:\d{3}){0,3}(?:\.\d+)?"
STAMP = rf"{WRITTEN_STAMP}|{_COMPACT}|{_COMPACT_DAY}[-:]\d{{4,6}}|{_EPOCH}"
"""A cell that looks like a timestamp, be it a compact date or an epoch."""

_CLOCK = (
    r"(?i)(?P<h>\d\d?):(?P<m>[0-5]\d)(?::(?P<s>[0-5]\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)? ?"
    r"\(?(?P<label>[a-z/_*]*?)(?:(?P<sign>[-+])(?P<oh>[01]?\d)(?::?(?P<om>[0-5]\d))?)?\)?"
)
_TIGHT_INTERVAL = r"(?:^|[ T])(?P<start>\d\d?:\d\d)-(?P<end>\d\d?:\d\d)(?: .*)?$"
_INTERVAL_END = r"(?:\s+(?:-|to|bis)\s+|\s*[–—]\s*)\d.*$"
_LATEST_CHANGE = np.timedelta64(4, "h")
_STEADY_SHARE = 0.75

Place = Callable[[int], str]
"""Words for where a row is, such as `line 7`."""


@dataclass(frozen=True, eq=False, repr=False)
class Stamps:
    values: pd.DatetimeIndex
    """Naive: UTC where `absolute`, and otherwise a wall clock."""
    absolute: Mask
    form: str = "datetime values"
    """How they were written, in a few words."""
    label: str = ""
    """Text beside the stamps that may name their zone."""
    are_starts: bool = False
    """Whether they were taken from whole intervals, so that they cannot be ends."""
    has_hour_24: bool = False


def parse_stamps(
    cells: TextColumn,
    place: Place,
    datetime_format: str | None = None,
    day_first: bool | None = None,
) -> Stamps:
    """Read each cell, or the start of the interval that it names."""
    if not datetime_format and _starts_as_iso(cells) and (plain := _by_iso(cells)):
        return plain
    cells = trimmed(cells)
    if cells.null_count:
        rows = np.flatnonzero(cells.is_null())
        raise FaultyRowsError(f"{place(rows[0])} has no timestamp.").at(rows)
    if not len(cells):
        return Stamps(pd.DatetimeIndex([], dtype="M8[us]"), np.zeros(0, bool))
    if datetime_format in {"epoch", "excel"}:
        stamps = _from_numbers(cells, datetime_format)
    elif datetime_format and "%" in datetime_format:
        stamps = _by_format(cells, datetime_format)
    else:
        stamps = _by_rules(cells, place, day_first)
    if stamps.values.hasnans:
        rows = np.flatnonzero(stamps.values.isna())
        raise FaultyRowsError(
            f"{place(rows[0])}: {cells[rows[0]].as_py()[:60]!r} is not a timestamp ({stamps.form})."
        ).at(rows)
    return stamps


def add_clock(days: Stamps, clocks: TextColumn) -> Stamps:
    """Add times of day, such as `06:00`, `24:00` or `06:00-07:00`; a bad one gives NaT."""
    starts = _interval_starts(filled := clocks.fill_null("?"))
    stamps = _with_clock(days.values, starts, days.form, _label(clocks))
    return replace(stamps, are_starts=starts is not filled)


def past_midnight(stamps: Stamps) -> Stamps:
    """Move to the next day the rows with which a day runs on, as in `23:30`, `00:00`, `00:30`.

    A trading day or a gas day does that under one date, and so does `00:00` written for `24:00`.
    """
    if stamps.values.is_monotonic_increasing or stamps.absolute.any():
        return stamps
    times, day = pd.Series(stamps.values), pd.Timedelta(days=1)
    dates, steps = times.dt.normalize(), times.diff()
    runs = (dates != dates.shift()).cumsum()
    usual, moves = steps[steps > 0 * day].median(), steps[steps.abs() > 0 * day]
    if not (usual < day / 2 and (moves % day == usual).mean() >= _STEADY_SHARE):
        return stamps  # The rows are merely out of order.
    wraps = (steps + day <= usual) & (dates == dates.shift())
    carried = wraps.groupby(runs).cummax()
    # A day that starts again for another series passes the time at which it began.
    moved = carried & ~(carried & (times >= times.groupby(runs).transform("first"))).groupby(
        runs
    ).transform("any")
    if not moved.any():
        return stamps
    return replace(
        stamps,
        values=stamps.values.where(~moved, stamps.values + day),
        form=f"{stamps.form}, with days that run past midnight",
        has_hour_24=bool((times == dates)[moved].all()),
    )


def _by_rules(cells: TextColumn, place: Place, day_first: bool | None) -> Stamps:
    if re.fullmatch(r"\d{8}[-:_ ]\d{4,6}", cells[0].as_py()):
        cells = pc.replace_substring_regex(cells, r"^(\d{8})\D", r"\1")
    if re.fullmatch(r"\d+([.,]\d+)?", cells[0].as_py()):
        return _by_digits(cells, place)
    starts = _interval_starts(cells)
    stamps = _by_iso(starts) or _by_parts(starts, place, day_first)
    if pd.isna(stamps.values[0]) and re.search(r"^\d{4}|[A-Za-z]{3}", starts[0].as_py()):
        # With the year first or the month named, pandas cannot mistake the order.
        guess = guess_datetime_format(starts[0].as_py()) or ""
        if guess.startswith("%Y") or "%b" in guess.lower():
            stamps = _by_format(starts, guess)
    if starts is cells:
        return stamps
    form, label = f"{stamps.form}, start of interval", f"{stamps.label} {_label(cells)}"
    return replace(stamps, form=form, label=label, are_starts=True)


def _label(cells: TextColumn) -> str:
    return " ".join(re.findall(r"\(.*?\)|\b[A-Z]{3,4}\b", cells[0].as_py() or ""))


def _interval_starts(cells: TextColumn) -> TextColumn:
    first = cells[0].as_py()
    if re.search(_INTERVAL_END, first):
        return pc.replace_substring_regex(cells, _INTERVAL_END, "")
    for start, end in (
        (
            r"\d:\d\d(?::\d\d(?:[.,]\d+)?)?(?:Z|[-+]\d\d(?::?\d\d)?)?",
            r"(?:(?:/|--?)\d+[-./]\d+[-./]\d| ?/ ?(?:P|T?\d)).*",
        ),
        (r"^\d{4}-\d\d-\d\d", r"/[P\d].*"),
        (r"\d:\d\d:\d\d", r"-\d\d?:\d\d:\d\d"),
    ):
        if re.search(start + end, first):
            return pc.replace_substring_regex(cells, f"({start}){end}", r"\1")
    if re.search(_TIGHT_INTERVAL, first) and _ends_follow_starts(cells):
        return pc.replace_substring_regex(cells, r"(:\d\d)-\d\d?:\d\d", r"\1")
    return cells


def _ends_follow_starts(cells: TextColumn) -> bool:
    """Whether `01:00-02:00` is an interval. An end moves with its start; a UTC offset does not."""
    sample = (re.search(_TIGHT_INTERVAL, cell) for cell in cells.slice(0, 500).to_pylist())
    pairs = {(_minutes(found["start"]), _minutes(found["end"])) for found in sample if found}
    lengths = [(end - start) % 1440 for start, end in pairs]
    if any(end > 12 * 60 for _, end in pairs):
        return True
    if len(pairs) == 1:
        return 0 < lengths[0] <= 60 and not re.search(r"\dT\d", cells[0].as_py())
    return 2 * max(map(lengths.count, lengths)) > len(lengths)


def _minutes(clock: str) -> int:
    return int(clock[:-3]) * 60 + int(clock[-2:])


def without_offsets(cells: TextColumn) -> TextColumn:
    return pc.replace_substring_regex(cells, r"(:\d\d) ?[-+]\d\d:?\d\d\s*$", r"\1")


def _starts_as_iso(cells: TextColumn) -> bool:
    """Most columns do, and are spared the other rules. `01:00-02:00` may be an interval."""
    first = cells[0].as_py() if len(cells) and not cells.null_count else ""
    return bool(first[4:5] == "-" and first[16:17] != "-")


def _by_iso(cells: TextColumn) -> Stamps | None:
    for zone in (None, "UTC"):
        if (values := try_cast(cells, pa.timestamp("us", zone))) is not None:
            absolute = np.full(len(cells), zone is not None)
            return Stamps(pd.DatetimeIndex(values.to_numpy()), absolute, "ISO 8601")
    return None


def _by_format(cells: TextColumn, pattern: str) -> Stamps:
    absolute = "%z" in pattern.lower()

    def read(text: TextColumn) -> pd.DatetimeIndex:
        parsed = pd.to_datetime(pd.array(text, "str"), format=pattern, errors="coerce", utc=True)
        return pd.DatetimeIndex(parsed).tz_localize(None).as_unit("us")

    starts = _interval_starts(cells) if read(cells.slice(0, 1)).hasnans else cells
    values = read(starts)
    if has_hour_24 := values.hasnans:
        midnights = read(pc.replace_substring_regex(starts, r"(^|[ T])24(:00(:00)?)$", r"\100\2"))
        values = values.where(values.notna(), midnights + pd.Timedelta(days=1))
    flags = np.full(len(cells), absolute)
    return Stamps(values, flags, pattern, _label(cells), starts is not cells, has_hour_24)


def _by_digits(cells: TextColumn, place: Place) -> Stamps:
    first = cells[0].as_py()
    if 2 * matches(cells, _COMPACT).sum() > len(cells):
        digits = pc.utf8_rpad(pc.if_else(matches(cells, _COMPACT), cells, "?"), 14, "0")
        spelled = r"(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)", r"\1-\2-\3 \4:\5:\6"
        written = pc.replace_substring_regex(digits, *spelled)
        return replace(_by_iso(written) or _by_parts(written, place, None), form="compact date")
    if re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])?", first):
        return _by_format(cells, "%Y" if len(first) == 4 else "%Y%m")
    if re.fullmatch(r"[2-6]\d{4}([.,]\d+)?", first):
        raise TableError(
            f"{place(0)}: {first!r} is not a timestamp, unless it is a spreadsheet's day."
        )
    return _from_numbers(cells, None)


def _from_numbers(cells: TextColumn, kind: str | None) -> Stamps:
    text = pd.Series(pd.array(pc.replace_substring(cells, ",", "."), "str"))
    numbers = pd.to_numeric(text, errors="coerce").to_numpy(float)
    if kind == "excel":
        # Day fractions are stored rounded, so they are good to the second only.
        micros, form = np.round((numbers - 25_569) * 86_400) * 1e6, "spreadsheet days"
    else:
        thousands = int(np.searchsorted([1e11, 1e14, 1e17], np.nan_to_num(numbers).max()))
        micros = numbers * 1e6 / 1000**thousands
        form = f"epoch {('seconds', 'milliseconds', 'microseconds', 'nanoseconds')[thousands]}"
    # Unasked, only 1973 to 2099 counts: a column of small numbers is not a day in 1970.
    low, high = (-1e16, 1e16) if kind else (1e14, 4.1e15)
    micros = np.where((micros >= low) & (micros < high), np.round(micros), np.nan)
    values = pd.DatetimeIndex(micros.astype("M8[us]"))
    return Stamps(values, np.full(len(cells), kind != "excel"), form)


def _distinct(cells: TextColumn) -> tuple[list[str], Any]:
    encoded = cells.combine_chunks().dictionary_encode()
    return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()


def _by_parts(cells: TextColumn, place: Place, day_first: bool | None) -> Stamps:
    """Days and clock times are few, however many rows there are, so each is read once."""
    parts = pc.extract_regex(cells, r"(?s)^(?P<day>.*?)(?:[ T_,]+(?P<clock>\d\d?:.*))?$")
    texts, codes = _distinct(pc.struct_field(parts, "day"))
    year_last = [re.fullmatch(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d\d|\d{4})", text) for text in texts]
    form = "written dates"
    if found := [match for match in year_last if match]:
        if day_first is None:
            day_first = _is_day_first(found)
        if day_first is None:
            row = int((codes == year_last.index(found[0])).argmax())
            raise TableError(
                f"{place(row)}: {found[0][0]!r} could have the day or the month first, and no "
                "other row settles it."
            )
        form = "day first" if day_first else "month first"
    days = [_day(text, match, day_first) for text, match in zip(texts, year_last, strict=True)]
    values = pd.DatetimeIndex(np.array(days, "M8[us]")[codes])
    return _with_clock(values, pc.struct_field(parts, "clock"), form, _label(cells))


def _is_day_first(dates: list[re.Match[str]]) -> bool | None:
    first, second = (sum(int(match[group]) > 12 for match in dates) for group in (1, 3))
    if second > first:
        return False
    if dates[0][2] == ".":
        return True
    # `24/01/02` could as well begin with its year.
    if (first and len(dates[0][4]) == 4) or all(int(day[1]) == int(day[3]) for day in dates):
        return True
    return None


def _day(text: str, year_last: re.Match[str] | None, day_first: bool | None) -> date | None:
    with suppress(ValueError):
        if year_last:
            first, second, year = (int(year_last[group]) for group in (1, 3, 4))
            if len(year_last[4]) == 2:
                year += 2000 if year < 69 else 1900
            return date(year, second, first) if day_first else date(year, first, second)
        if found := re.fullmatch(r"(\d{4})[-/.](\d\d?)(?:[-/.](\d\d?))?", text):
            return date(int(found[1]), int(found[2]), int(found[3] or 1))
        if re.fullmatch(rf"{_NAMED_DAY}|{_COMPACT_DAY}|\d{{4}}-?Q[1-4]", text, re.IGNORECASE):
            return pd.Timestamp(text).date()
    return None


def _with_clock(days: pd.DatetimeIndex, clocks: TextColumn, form: str, label: str) -> Stamps:
    texts, codes = _distinct(clocks)
    found = [re.fullmatch(_CLOCK, text or "0:00") for text in texts]
    labels = [match["label"] if match and not match["sign"] else "" for match in found]
    offsets = label_offsets({text.upper() for text in labels})
    # One zone's name may stand beside wall-clock times. Any other word could hide an offset.
    name = next((text for text in labels if text.upper() not in offsets and named_zone(text)), "")
    readings = [_clock(match, offsets) if match else (None, False) for match in found]
    shifts = np.array([shift for shift, _ in readings], "m8[us]")
    absolute = np.array([is_absolute for _, is_absolute in readings])
    values = days + shifts[codes]
    known = {name.upper(), "", "H", "UHR", "DST", *offsets}
    if (unknown := np.array([text.upper() not in known for text in labels])).any():
        # On a time at night that another row has without it, a word marks the repeated hour.
        is_mark = values.duplicated(keep=False) & (shifts <= _LATEST_CHANGE)[codes]
        is_mark &= np.array([not named_zone(text) for text in labels])[codes]
        values = values.where(~unknown[codes] | is_mark)
    has_hour_24 = bool((shifts[~absolute] == np.timedelta64(1, "D")).any())
    return Stamps(values, absolute[codes], form, f"{label} {name}", has_hour_24=has_hour_24)


def _clock(match: re.Match[str], offsets: dict[str, int]) -> tuple[int | None, bool]:
    """Microseconds to add to the day, and whether the sum is in UTC."""
    hour = int(match["h"])
    if match["half"] and hour <= 12:
        hour = hour % 12 + (12 if match["half"].lower() == "pm" else 0)
    seconds = hour * 3600 + int(match["m"]) * 60 + float((match["s"] or "0").replace(",", "."))
    if seconds > 86_400:
        return None, False
    offset = offsets.get(match["label"].upper())
    if match["sign"]:
        offset = int(match["sign"] + "1") * (int(match["oh"]) * 60 + int(match["om"] or 0))
    return round((seconds - (offset or 0) * 60) * 1e6), offset is not None
