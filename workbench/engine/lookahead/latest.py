"""The latest source row behind each row of a column, and how links pass that on."""

from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from workbench.engine.links.rows import Rows
from workbench.engine.tables.cells import Floats, Positions


@dataclass(frozen=True, eq=False)
class Latest:
    """Row `at[k]` has `values[index[k]]`. Either array is left out where it would count 0, 1, 2.

    A lag only makes a new `index`, which all of its columns share, and a day's value is held once
    for the day. So a thousand lagged profile columns cost little more than a few.
    """

    values: Floats
    """Ends with -inf, for reading nothing, so that -1 in `index` needs no special case."""
    height: int
    index: Positions | None = None
    at: Positions | None = None

    @classmethod
    def of(cls, values: Floats) -> Self:
        return cls(np.append(values, -np.inf), len(values))

    def entries(self) -> Floats:
        """A value for each of `at`."""
        return self.values[:-1] if self.index is None else self.values[self.index]

    def by_row(self) -> Floats:
        return self.entries() if self.at is None else _largest([self], self.height).entries()


NOTHING = Latest(np.array([-np.inf]), 0)
"""Of a column of any height that reads no row."""


class Mover:
    """Works out each distinct move once. It holds its arguments, since keys use their addresses."""

    def __init__(self) -> None:
        self._moved: dict[Hashable, tuple[Rows, Latest]] = {}
        self._indexes: dict[tuple[int, int], tuple[object, Positions]] = {}
        self._largest: dict[tuple[Latest, ...], Latest] = {}

    def through(self, latest: Latest, rows: Rows) -> Latest:
        if latest is NOTHING or (rows.is_same and rows.height == latest.height):
            return latest
        if (key := (latest, identity(rows))) not in self._moved:
            self._moved[key] = rows, self._move(latest, rows)
        return self._moved[key][1]

    def largest(self, parts: Iterable[Latest]) -> Latest:
        """Row by row. The answer has no `at`, and so can be moved again."""
        key = tuple(dict.fromkeys(part for part in parts if part is not NOTHING))
        if not key or (len(key) == 1 and key[0].at is None):
            return key[0] if key else NOTHING
        if key not in self._largest:
            self._largest[key] = _largest(key, key[0].height)
        return self._largest[key]

    def _move(self, latest: Latest, rows: Rows) -> Latest:
        if not (entries := rows.height if rows.at is None else len(rows.at)):
            return NOTHING
        if rows.inner is not None:
            latest = self.largest([self.through(latest, rows.inner)])
        if latest is NOTHING or not latest.height:
            return NOTHING
        if rows.starts is not None:
            found = Rows(entries, rows.order, rows.starts, rows.stops).largest(latest.entries())
            return Latest(np.append(found, -np.inf), rows.height, None, rows.at)
        order = np.arange(entries) if rows.order is None else rows.order
        if order[0] < 0 and order[-1] < 0 and order.max() < 0:
            return NOTHING
        if latest.index is None:
            return Latest(latest.values, rows.height, order, rows.at)
        if 2 * latest.height < len(latest.values):
            return Latest(np.append(latest.entries(), -np.inf), rows.height, order, rows.at)
        if (key := (id(latest.index), id(order))) not in self._indexes:
            index = latest.index[order]
            index[order < 0] = -1
            self._indexes[key] = (latest.index, order), index
        return Latest(latest.values, rows.height, self._indexes[key][1], rows.at)


def identity(rows: Rows) -> Hashable:
    """The same for rows made of the same arrays, as those of a step's columns often are."""
    inner = rows.inner and identity(rows.inner)
    return rows.height, id(rows.order), id(rows.starts), id(rows.stops), id(rows.at), inner


def _largest(parts: "tuple[Latest, ...] | list[Latest]", height: int) -> Latest:
    first, *others = sorted(parts, key=lambda part: part.at is not None)
    if all(
        part.at is None and part.index is first.index and part.values.size == first.values.size
        for part in parts
    ):
        values = first.values.copy()
        for part in others:
            np.maximum(values, part.values, out=values)
        return Latest(values, height, first.index)
    values = np.full(height + 1, -np.inf)
    values[:-1][slice(None) if first.at is None else first.at] = first.entries()
    for part in others:
        where = slice(None, -1) if part.at is None else part.at
        values[where] = np.maximum(values[where], part.entries())
    return Latest(values, height)


class Deadlines:
    """A time for each row, against which columns are held. It is +inf for a row that has none."""

    def __init__(self, times: Floats) -> None:
        self.times = times
        self._earliest: dict[Hashable, tuple[Latest, Floats]] = {}

    def overrun(self, latest: Latest) -> float:
        """The furthest that any row's value lies past its deadline; -inf if none has a value."""
        if latest is NOTHING:
            return -np.inf
        own = self.times if latest.at is None else self.times[latest.at]
        if latest.index is None or 2 * len(latest.values) > len(own):
            return float((latest.entries() - own).max(initial=-np.inf))
        if (key := (id(latest.index), id(latest.at), len(latest.values))) not in self._earliest:
            earliest = np.full(len(latest.values), np.inf)
            np.minimum.at(earliest, latest.index, own)
            self._earliest[key] = latest, earliest
        return float((latest.values - self._earliest[key][1]).max())
