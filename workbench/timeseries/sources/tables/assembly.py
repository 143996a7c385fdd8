"""Putting a table's rows at their instants, and its series and files side by side."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.io.csv.sheet import Mask, Positions
from workbench.io.csv.split import check_shape
from workbench.io.csv.table import FaultyRowsError
from workbench.io.floats import LARGEST_EXACT_FLOAT
from workbench.io.text import Choice, TableError
from workbench.timeseries.sources.tables.clock import interval_ends
from workbench.timeseries.sources.tables.clock.stamps import Place, Stamps
from workbench.timeseries.sources.tables.clock.wall_clock import WallClock
from workbench.timeseries.sources.tables.clock.zone_choice import ChosenZone
from workbench.timeseries.sources.tables.clock.zone_evidence import is_repeated, zones_repeating
from workbench.timeseries.sources.tables.local import (
    LocalSource,
    find_name,
    missing_column,
    require_name,
)
from workbench.timeseries.sources.tables.long_tables import LongTable, Output
from workbench.timeseries.sources.tables.reading_result import Address, file_of


class Block(NamedTuple):
    """Columns that share their rows, and where each of their cells was read."""

    frame: pd.DataFrame
    addresses: dict[Hashable, Address]
    lines: Positions = np.zeros(0, np.int64)
    """Each row's file and line, until blocks are combined. A typed table has none."""


@dataclass(eq=False, repr=False)
class Assembly:
    """The steps that are the same for a file and for a table that already has types."""

    source: LocalSource
    stamps: Stamps
    zone: ChosenZone
    place: Place
    cells: Callable[[], pd.DataFrame]
    """The columns that are not the time. Only a table with repeats is asked for them."""
    files: Positions
    slots: Positions | None = None
    """Hours of the day, from 0, that are still to be added to the stamps."""
    series: list[Hashable] = field(default_factory=list)
    details: dict[str, str] = field(default_factory=dict)
    available: list[Hashable] = field(default_factory=list)
    """The names that `columns=` can choose from."""

    @cached_property
    def _moments(self) -> Positions:
        moments: Positions = pd.factorize(self.stamps.values)[0]
        for more in (self.slots, self.files if self.files.any() else None):
            if more is not None:
                moments = pd.factorize(moments * (int(np.ptp(more)) + 1) + more)[0]
        return moments

    @cached_property
    def _may_repeat(self) -> Mask:
        wall, zone = self.stamps.values, self.zone.name
        if self.slots is not None:
            # By then, the numbers may be of hours, half-hours or quarters.
            early = self.slots <= self.slots.max() // 6
            hours = (wall + pd.Timedelta(minutes=minutes) for minutes in (90, 150, 210))
            return np.asarray(early & np.any([is_repeated(each, zone) for each in hours], axis=0))
        twice = is_repeated(wall, zone) | is_repeated(wall - pd.Timedelta(seconds=1), zone)
        return np.asarray(twice & ~self.stamps.absolute)

    @cached_property
    def long(self) -> LongTable:
        return LongTable(self.cells(), self._moments, self._may_repeat)

    def has_repeats(self) -> bool:
        if self.slots is None and self.stamps.values.is_unique:
            return False
        return (
            LongTable(pd.DataFrame(index=self.files), self._moments, self._may_repeat).surplus() > 0
        )

    def find_series(self) -> None:
        if (given := self.source.series_column) and not self.series:
            names = list(self.long.cells)
            self.series = [require_name(name, names, "series_column", given) for name in given]
        elif not self.series and self.has_repeats():
            self.series = self.long.detected()

    @cached_property
    def strands(self) -> Positions:
        """Rows of one file and one series share a number."""
        if not self.series:
            return self.files
        return self.long.codes(self.series) * (self.files.max(initial=0) + 1) + self.files

    def outputs(self, names: Sequence[Hashable], all_names: Sequence[Hashable]) -> list[Output]:
        """The columns of the result. Those that `columns=` does not find are left for later."""
        wanted = self.source.columns
        if self.series:
            outputs, left_out = self.long.outputs(self.series, wanted, self.place)
            how = "set" if self.source.series_column else "detected"
            self.details["series"] = (
                f"{len(outputs):,}, by {', '.join(map(repr, self.series))} ({how})"
            )
            if left_out:
                self.details["columns left out"] = ", ".join(map(repr, left_out))
            names = all_names = [name for output in outputs for name in output.columns]
            wanted = None if self.spreads_wanted() else wanted
        else:
            outputs = [Output(None, {name: name for name in (all_names if wanted else names)})]
        self.available = list(names)
        if not wanted:
            return outputs
        found = {name: find_name(name, all_names) for name in wanted}
        return [
            Output(rows, {name: columns[own] for name, own in found.items() if own in columns})
            for rows, columns in outputs
        ]

    def spreads_wanted(self) -> bool:
        """Whether `columns=` names the values of a long table, and not columns of the result."""
        others = (
            [name for name in self.long.cells if name not in self.series] if self.series else []
        )
        return bool(others) and all(
            find_name(n, others) is not None for n in self.source.columns or ()
        )

    def placed(
        self,
        outputs: Sequence[Output],
        blocks: Sequence[Block],
        ends: interval_ends.Ends | None,
        flagged: Mask | None = None,
    ) -> list[Block]:
        """Each block on a sorted UTC index, which repeats only where files overlap."""

        @cache
        def filled() -> Mask:
            found = np.zeros(len(self.files), bool)
            for (rows, _), (frame, *_) in zip(outputs, blocks, strict=True):
                numbers = frame.select_dtypes("number")
                has_any = (numbers if numbers.shape[1] else frame).notna().any(axis=1)
                found[slice(None) if rows is None else rows] = has_any
            return found

        source, stamps = self.source, self.stamps
        if ends and (whole := interval_ends.exclusive(stamps.values)) is not stamps.values:
            stamps, ends = replace(stamps, values=whole), ends._replace(are_dates=False)
        if ends and len(stamps.values) and stamps.values.is_normalized and not ends.length:
            stamps = replace(stamps, values=interval_ends.first_days(stamps.values, ends.are_dates))
            ends = None
        clock = WallClock(
            self.zone.name,
            self.strands,
            self.place,
            filled,
            source.repeated_hour,
            source.always_24_hours,
            flagged,
        )
        with self.overruling():
            index = clock.instants(stamps, are_ends=bool(ends))
            if skipped := int(index.isna().sum()):
                self.details["rows in skipped hours"] = f"{skipped:,} left out"
            self._refuse_repeats(index)
        if ends and len(known := np.flatnonzero(index.notna())):
            starts = interval_ends.starts_of(index[known], self.strands[known], ends.length)
            index = pd.DatetimeIndex(pd.Series(starts, known).reindex(range(len(index))))
        return [
            _in_order(block, index if rows is None else index[rows])
            for (rows, _), block in zip(outputs, blocks, strict=True)
        ]

    @contextmanager
    def overruling(self) -> Iterator[None]:
        """Where the table states a zone, advice to use another has to overrule it."""
        try:
            yield
        except TableError as error:
            if self.zone.is_stated:
                forced = {"force_timezone": True}
                choices = (
                    replace(each, options={**each.options, **forced})
                    if "timezone" in each.options
                    else each
                    for each in error.choices
                )
                error.reword(error.cause, choices)
            raise

    def _refuse_repeats(self, index: pd.DatetimeIndex) -> None:
        if index.is_unique:
            return
        keys = pd.MultiIndex.from_arrays([self.strands, index])
        if not len(rows := np.flatnonzero(keys.duplicated() & index.notna())):
            return
        row = rows[0]
        first = int(((self.strands == self.strands[row]) & (index == index[row])).argmax())
        choices = [] if self.series else self.long.choices()
        if not self.stamps.absolute[rows].any():
            wall = self.stamps.values[rows]
            zones = zones_repeating(wall)
            own = self.source.timezone
            if own and is_repeated(wall, own).all():
                zones = [own]
            choices = [Choice(f"Local times in {z}", {"timezone": z}) for z in zones] or choices
        raise RepeatedTimeError(
            f"{self.place(first)} and {self.place(row)} are both for "
            f"{index[row].tz_convert(self.zone.name)}.",
            choices,
        ).at([] if choices else rows)


def combined(
    source: LocalSource,
    assemblies: Sequence[Assembly],
    blocks: Sequence[Block],
    place: Callable[[int], str],
) -> Block:
    """The blocks as one, with the columns that were asked for in their order."""
    later_wins = getattr(source, "overlap", None) == "later"
    frame, addresses, _ = _side_by_side(blocks, place, later_wins)
    if source.columns and not any(each.spreads_wanted() for each in assemblies):
        for name in source.columns:
            if name not in frame.columns:
                available = dict.fromkeys(name for each in assemblies for name in each.available)
                raise missing_column(name, list(available), "columns", source.columns)
        frame = frame[list(source.columns)]
    return Block(frame, addresses)


class RepeatedTimeError(FaultyRowsError):
    """Two rows of one series are for the same instant."""


def _in_order(block: Block, index: pd.DatetimeIndex) -> Block:
    if index.is_monotonic_increasing and not index.hasnans:
        return block._replace(frame=block.frame.set_axis(index))
    rows = np.flatnonzero(index.notna())
    rows = rows[index[rows].argsort(kind="stable")]
    lines = block.lines[rows] if len(block.lines) else block.lines
    addresses = {
        name: Address(lines, fields if isinstance(fields, int) else fields[rows])
        for name, (_, fields) in block.addresses.items()
    }
    return Block(block.frame.take(rows).set_axis(index[rows]), addresses, lines)


def _side_by_side(blocks: Sequence[Block], place: Callable[[int], str], later_wins: bool) -> Block:
    """One row for each instant. `place` has the words for an address's file and line."""
    if len(blocks) == 1 and blocks[0].frame.index.is_unique:
        return blocks[0]
    index = pd.DatetimeIndex([], dtype="M8[us, UTC]")
    if blocks:
        index = (
            blocks[0].frame.index.append([b.frame.index for b in blocks[1:]]).unique().sort_values()
        )
    holders: dict[Hashable, list[Block]] = {}
    for block in blocks:
        for name in block.frame:
            holders.setdefault(name, []).append(block)
    check_shape(len(index), len(holders))
    values, addresses = {}, {}
    for name, held in holders.items():
        cells = _joined([block.frame[name] for block in held], len(index))
        lines, fields = np.zeros((2, len(cells)), np.int64)
        if held[0].addresses:
            lines, fields = (
                np.concatenate([np.broadcast_to(b.addresses[name][n], len(b.frame)) for b in held])
                for n in (0, 1)
            )
        at = index.get_indexer(cells.index)
        picks = np.full(len(index), -1)
        kept = _winners(cells, at, lines, place, later_wins)
        picks[at[kept]] = kept
        values[name] = pd.Series(cells.array.take(picks, allow_fill=True), index)
        addresses[name] = Address(np.append(lines, 0)[picks], np.append(fields, 0)[picks])
    return Block(pd.DataFrame(values, index), addresses)


def has_long_integers(cells: pd.Series) -> bool:
    return cells.dtype.kind in "iu" and bool((cells.abs() >= LARGEST_EXACT_FLOAT).any())


def _joined(pieces: list[pd.Series], rows: int) -> pd.Series:
    """Long whole numbers become text where a gap or another type would make floats of them."""
    is_whole = (
        len({piece.dtype for piece in pieces}) == 1
        and pieces[0].index.append([p.index for p in pieces[1:]]).nunique() == rows
    )
    has_text = any(isinstance(piece.dtype, pd.StringDtype) for piece in pieces)
    if not is_whole and (has_text or any(map(has_long_integers, pieces))):
        pieces = [piece.astype("str") for piece in pieces]
    return pd.concat(pieces) if len(pieces) > 1 else pieces[0]


def _winners(
    cells: pd.Series, at: Positions, lines: Positions, place: Callable[[int], str], later_wins: bool
) -> Positions:
    """For each instant, the last file's cell that has a value. A blank contradicts nothing."""
    if cells.index.is_unique:
        return np.arange(len(cells))
    present = cells.notna().to_numpy()
    order = np.lexsort((file_of(lines), present, at))
    same_time = at[order[:-1]] == at[order[1:]]
    compared = same_time & present[order[:-1]]
    earlier, later = order[:-1][compared], order[1:][compared]
    differing = np.flatnonzero(np.asarray(cells.array[earlier] != cells.array[later], bool))
    if len(differing) and not later_wins:
        one, other = earlier[differing[0]], later[differing[0]]
        raise TableError(
            f"{cells.name!r} at {cells.index[one]} is {cells.iloc[one]} in {place(lines[one])}, "
            f"but {cells.iloc[other]} in {place(lines[other])}.",
            [Choice("The later file wins", {"overlap": "later"})],
        )
    return np.asarray(order[np.append(~same_time, True)])
