"""Recognising CalendarSource's columns, whose value in a skipped slot is known and not a mean.

A prefix can be any text, so a name alone proves nothing: the values must fit as well.
"""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import Floats, as_floats, holds_numbers
from workbench.engine.time.clock import DAY, HOUR, MINUTE, Clock, Ints, to_wall

_SLOT_NUMBER = re.compile(r"(.*)(hour|period)")
_SLOT_FLAG = re.compile(r"(.*)is_(period_)?(\d{1,4})")
_OF_THE_DAY = re.compile(
    r".*(?:weekday(?:_name)?|month(?:_name)?|sunrise|sunset|daylight_hours|holiday(?:_\w+)?"
    r"|is_(?:bridge_day|christmas_period|dst_switch_day)|regime_\w+"
    r"|is_(?:mon|tues|wednes|thurs|fri|satur|sun)day"
    r"|is_(?:january|february|march|april|may|june|july|august|september|october|november"
    r"|december))"
)
_PERIODS = [minutes * MINUTE for minutes in (15, 30, 5, 10, 20, 1, 2, 3, 4, 6, 12)]


class _Family(NamedTuple):
    """One option's columns: a slot's number, or a flag for each slot."""

    prefix: str
    hourly: bool
    flags: bool


def has_calendar_name(name: Hashable) -> bool:
    return bool(_read_name(name) or _OF_THE_DAY.fullmatch(str(name)))


def slot_values(
    columns: Sequence[pd.Series], clock: Clock, skipped: Ints, step: int
) -> dict[int, Floats]:
    """By position, what each `hour`, `period` or one-hot column holds at the skipped wall times."""
    families = _find_families(columns)
    if not families:
        return {}
    rows = _rows_near(clock, skipped)
    if step > HOUR:  # The bin that holds the jump is longer than the rest.
        rows = rows[to_wall(clock.instants[rows] + step, clock.zone) == clock.wall[rows] + step]
    found: dict[int, Floats] = {}
    for family, members in families.items():
        positions, slots = list(members), np.array(list(members.values()))[:, None]
        values = np.array([as_floats(columns[at].iloc[rows]) for at in positions])
        best = 0
        for length, span in _readings(family, step):
            fits = np.isclose(values, _expected(family, slots, clock.wall[rows], length, span))
            fitting = (fits | np.isnan(values)).all(axis=1)
            # Zeros fit any flag whose slot has no row, so they are no evidence.
            if (evidence := int((values[fitting] > 0).sum())) > best:
                best, made_up = evidence, _expected(family, slots, skipped, length, span)
                found |= {positions[n]: made_up[n] for n in np.flatnonzero(fitting)}
                if fitting.all():
                    break
    return found


def day_columns(columns: Sequence[pd.Series], clock: Clock, skipped: Ints) -> set[int]:
    """The positions of the calendar columns that hold one value a day."""
    rows = _rows_near(clock, skipped)
    same_day = np.diff(clock.day[rows]) == 0
    return {
        at
        for at, column in enumerate(columns)
        if _OF_THE_DAY.fullmatch(str(column.name))
        and not np.diff(column.iloc[rows].factorize()[0])[same_day].any()
    }


def _rows_near(clock: Clock, skipped: Ints) -> Ints:
    days = np.unique(skipped // DAY)
    return np.flatnonzero(np.isin(clock.day, [days - 1, days, days + 1]))


def _find_families(columns: Sequence[pd.Series]) -> dict[_Family, dict[int, int]]:
    """For each family, its columns' positions and the slots that they flag."""
    families: dict[_Family, dict[int, int]] = {}
    for at, column in enumerate(columns):
        if (member := _read_name(column.name)) and holds_numbers(column):
            families.setdefault(member[0], {})[at] = member[1]
    return families


def _read_name(name: Hashable) -> tuple[_Family, int] | None:
    if number := _SLOT_NUMBER.fullmatch(str(name)):
        return _Family(number[1], number[2] == "hour", flags=False), 0
    if flag := _SLOT_FLAG.fullmatch(str(name)):
        return _Family(flag[1], not flag[2], flags=True), int(flag[3])
    return None


def _readings(family: _Family, step: int) -> Iterator[tuple[int, int]]:
    """The lengths that the calendar's slots may have had, and the span that a row averages."""
    for length in [HOUR] if family.hourly else dict.fromkeys([min(step, 30 * MINUTE), *_PERIODS]):
        yield length, length
        if step > length and step % length == 0:
            yield length, step


def _expected(family: _Family, slots: Ints, wall: Ints, length: int, span: int) -> Floats:
    first, count = wall % DAY // length, span // length
    if family.flags:
        return ((first <= slots) & (slots < first + count)) / count
    return np.broadcast_to(first + (count - 1) / 2, (len(slots), len(wall)))
