"""Which rows of an input each row of an output reads, in integer arrays."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from workbench.engine.tables.cells import Floats, Mask, Positions
from workbench.engine.time.gaps import opens_a_run

_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")


@dataclass(frozen=True, eq=False)
class Rows:
    """Output row `at[k]` reads the input rows `order[starts[k]:stops[k]]`.

    Each array is left out where it would only count 0, 1, 2, and -1 in `order` is no row.
    Make one with `same`, `take`, `groups`, `windows`, `pairs` or `all`.
    """

    height: int
    """The number of output rows."""
    order: Positions | None = None
    starts: Positions | None = None
    """Where each output row's stretch of `order` begins."""
    stops: Positions | None = None
    """Where each stretch ends, excluded."""
    at: Positions | None = None
    """The output rows that this speaks of, in rising order."""
    inner: "Rows | None" = None
    """What the rows that are read here read in their turn. See `then`."""

    @classmethod
    def same(cls, height: int) -> Self:
        """Each row reads the row at its own position, in an input of the same height."""
        return cls(height)

    @classmethod
    def take(cls, positions: ArrayLike) -> Self:
        """Row `i` reads row `positions[i]`, or none where that is -1: a filter, sort or lag."""
        order = _positions(positions)
        return cls(len(order), order)

    @classmethod
    def groups(cls, codes: ArrayLike, height: int) -> Self:
        """Row `i` reads the input rows whose code is `i`: a group-by or a resample."""
        codes = _positions(codes)
        bounds = np.bincount(codes + 1, minlength=height + 1).cumsum()
        # numpy sorts 16-bit numbers by radix, which is several times quicker.
        order = np.argsort(codes.astype(np.int16) if height < 2**15 else codes, kind="stable")
        return cls(height, order, bounds[:-1], bounds[1:])

    @classmethod
    def windows(cls, starts: ArrayLike, stops: ArrayLike, order: ArrayLike | None = None) -> Self:
        """Row `i` reads the rows from `starts[i]` to before `stops[i]`, counted along `order`."""
        starts = _positions(starts)
        stops = np.maximum(starts, _positions(stops))
        return cls(len(starts), None if order is None else _positions(order), starts, stops)

    @classmethod
    def pairs(cls, outputs: ArrayLike, inputs: ArrayLike, height: int) -> "Rows":
        """Row `outputs[k]` reads row `inputs[k]`. It speaks only of the rows in `outputs`."""
        at, codes = np.unique(_positions(outputs), return_inverse=True)
        grouped = cls.groups(codes, len(at))
        return replace(grouped, height=height, order=_positions(inputs)[grouped.order], at=at)

    @classmethod
    def all(cls, height: int, input_height: int) -> "Rows":
        """Every row reads every input row: a mean, or a fit."""
        return cls.take(np.zeros(height, np.intp)).then(cls.windows([0], [input_height]))

    def placed(self, at: ArrayLike, height: int) -> "Rows":
        """With these rows as the rising positions `at` of a taller output, as in a concat."""
        at = _positions(at)
        return replace(self, height=height, at=at if self.at is None else at[self.at])

    def only(self, at: ArrayLike) -> "Rows":
        """Speaking only of the rows at these rising positions."""
        return Rows.take(at).placed(at, self.height).then(self)

    def then(self, earlier: "Rows") -> "Rows":
        """Through two operations, where the input of this one is the output of `earlier`."""
        if self.is_same or earlier.is_same:
            return earlier if self.is_same else self
        return replace(self, inner=earlier if self.inner is None else self.inner.then(earlier))

    @property
    def is_same(self) -> bool:
        """Whether each output row reads just the input row at its own position."""
        return self.order is None and self.starts is None and self.at is None and self.inner is None

    @property
    def gathers(self) -> bool:
        """Whether rows are read in groups or windows, even if each of those has only one."""
        return self.starts is not None or (self.inner is not None and self.inner.gathers)

    @cached_property
    def taken(self) -> Positions | None:
        """The one row that each row reads, or -1; `None` if some row reads several."""
        if self.starts is None or self.stops is None:
            found = np.arange(self._entries) if self.order is None else self.order
        elif (self.stops - self.starts).max(initial=0) > 1:
            return None
        else:
            found = _pick(self.order, np.where(self.stops > self.starts, self.starts, -1))
        if self.inner is not None:
            if self.inner.taken is None:
                return None
            found = _pick(self.inner.taken, found)
        return self._spread(found, -1)

    def taken_by(self, rows: Positions) -> Positions:
        """The one row that each of these reads, in any order; -1 for none or several."""
        found = rows
        if self.at is not None:
            found = np.where(among(rows, self.at), self.at.searchsorted(rows), -1)
        if self.starts is not None and self.stops is not None:
            starts = _pick(self.starts, found)
            found = np.where(_pick(self.stops, found) == starts + 1, starts, -1)
        found = _pick(self.order, found)
        return found if self.inner is None else self.inner.taken_by(found)

    def covers(self, rows: Positions) -> Mask:
        """For each of these output rows, whether this speaks of it."""
        return np.ones(len(rows), bool) if self.at is None else among(rows, self.at)

    def covered(self, rows: Positions) -> tuple[Positions, Positions]:
        """Those of these output rows that this speaks of, and the place of each in `at`."""
        if self.at is None:
            return rows, rows
        rows = rows[among(rows, self.at)]
        return rows, self.at.searchsorted(rows)

    def behind(self, rows: Positions) -> Positions:
        """The input rows that any of these output rows reads. Both are rising and distinct."""
        found = self.covered(rows)[1]
        if self.starts is not None and self.stops is not None:
            found = _union_of_ranges(self.starts[found], self.stops[found])
        if self.order is not None:
            found = distinct(self.order[found])
            found = found[found >= 0]
        return found if self.inner is None else self.inner.behind(found)

    def ahead(self, rows: Positions) -> Positions:
        """The output rows that read any of these input rows. Both are rising and distinct."""
        found = rows if self.inner is None else self.inner.ahead(rows)
        if self.order is not None:
            found = np.flatnonzero(np.isin(self.order, found))
        if self.starts is not None and self.stops is not None:
            found = np.flatnonzero(found.searchsorted(self.starts) < found.searchsorted(self.stops))
        found = found[found < self._entries]
        return found if self.at is None else self.at[found]

    def readers(self, rows: Positions, most: int) -> tuple[Positions, Positions] | None:
        """Each pair of a place in `rows` and an output row that reads the input row there.

        `None` if there may be more than `most` pairs.
        """
        found = (
            (np.arange(len(rows)), rows) if self.inner is None else self.inner.readers(rows, most)
        )
        if found and self.order is not None:
            slots, ordered = self._by_row
            firsts, ends = (ordered.searchsorted(found[1], side) for side in _SIDES)
            found = _expanded(found[0], slots, firsts, ends, most)
        if found and self.starts is not None and self.stops is not None:
            by_start, (places, slots) = np.argsort(self.starts, kind="stable"), found
            firsts = np.maximum.accumulate(self.stops[by_start]).searchsorted(slots, "right")
            ends = self.starts[by_start].searchsorted(slots, "right")
            if found := _expanded(np.arange(len(slots)), by_start, firsts, ends, most):
                inside = slots[found[0]] < self.stops[found[1]]
                found = places[found[0][inside]], found[1][inside]
        return found and (found[0], found[1] if self.at is None else self.at[found[1]])

    @cached_property
    def _by_row(self) -> tuple[Positions, Positions]:
        assert self.order is not None
        slots = np.argsort(self.order, kind="stable")
        return slots, self.order[slots]

    def largest(self, values: Floats) -> Floats:
        """For each output row, the largest of the input's `values` that it reads, or -inf."""
        found = values if self.inner is None else self.inner.largest(values)
        if self.order is not None:
            found = (
                np.asarray(found, float)[self.order] if len(found) else np.empty(len(self.order))
            )
            found[self.order < 0] = -np.inf
        if self.starts is not None and self.stops is not None:
            found = _largest_in_ranges(found, self.starts, self.stops)
        return self._spread(found[: self._entries], -np.inf)

    @property
    def _entries(self) -> int:
        return self.height if self.at is None else len(self.at)

    def _spread(self, found: NDArray[Any], blank: float) -> NDArray[Any]:
        if self.at is None:
            return found
        spread = np.full(self.height, blank, found.dtype)
        spread[self.at] = found
        return spread


def among(rows: Positions, rising: Positions) -> Mask:
    """`np.isin`, without its pass over all of `rising`."""
    if not len(rising):
        return np.zeros(len(rows), bool)
    found: Mask = rising.take(rising.searchsorted(rows), mode="clip") == rows
    return found


def all_but(rows: Positions, height: int) -> Positions:
    others = np.ones(height, bool)
    others[rows] = False
    return np.flatnonzero(others)


def distinct(rows: Positions) -> Positions:
    """Rising, and each once. `np.unique` hashes, which is slower on rows that are nearly sorted."""
    if (rows[1:] > rows[:-1]).all():
        return rows
    rows = np.sort(rows)
    return rows[opens_a_run(rows)]


def _positions(values: ArrayLike) -> Positions:
    return np.asarray(values, np.intp)


def _pick(order: Positions | None, places: Positions) -> Positions:
    """`order[places]`, where -1 stays -1."""
    if order is None or not len(order):
        return places if order is None else np.full(len(places), -1)
    return np.where(places < 0, -1, order[places])


def _union_of_ranges(starts: Positions, stops: Positions) -> Positions:
    by_start = np.argsort(starts, kind="stable")
    starts, stops = starts[by_start], np.maximum.accumulate(stops[by_start])
    starts[1:] = np.maximum(starts[1:], stops[:-1])
    return _ranges(starts, np.maximum(stops - starts, 0))


def _expanded(
    places: Positions, items: Positions, starts: Positions, stops: Positions, most: int
) -> tuple[Positions, Positions] | None:
    """Each place with each of its range of `items`."""
    lengths = np.maximum(stops - starts, 0)
    if lengths.sum() > most:
        return None
    return np.repeat(places, lengths), items[_ranges(starts, lengths)]


def _ranges(starts: Positions, lengths: Positions) -> Positions:
    return np.arange(lengths.sum()) + np.repeat(starts - (lengths.cumsum() - lengths), lengths)


def _largest_in_ranges(values: Floats, starts: Positions, stops: Positions) -> Floats:
    found, lengths = np.full(len(starts), -np.inf), stops - starts
    if (values[1:] >= values[:-1]).all():
        found[lengths > 0] = values[stops[lengths > 0] - 1]
        return found
    # `values` holds the largest of each `width` rows, and two such stretches span a range.
    width = 1
    while width <= lengths.max(initial=0):
        now = (lengths >= width) & (lengths < 2 * width)
        found[now] = np.maximum(values[starts[now]], values[stops[now] - width])
        values, width = np.maximum(values[:-width], values[width:]), 2 * width
    return found
