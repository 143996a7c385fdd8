"""Long tables, which have a row for each zone or meter at each time."""

import re
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from workbench.engine.tables.column_errors import list_names
from workbench.io.csv.numbers import is_number, is_placeholder
from workbench.io.csv.sheet import Mask, Positions
from workbench.io.csv.split import check_shape, is_match
from workbench.io.csv.table import FaultyRowsError
from workbench.io.text import Choice, TableError
from workbench.timeseries.sources.tables.clock.hours import CLOCK_TIME
from workbench.timeseries.sources.tables.clock.stamps import WRITTEN_STAMP, Place
from workbench.timeseries.sources.tables.clock.statements import (
    edge_named,
    is_about_clock,
    words_of,
)
from workbench.timeseries.sources.tables.local import find_name
from workbench.timeseries.sources.tables.time_columns import is_time

_IDENTIFIER = (
    r".*(?:\b(?:code|nr|no|number|key|ean|mpan|nmi)|(?<!gr)(?<!b)(?<!m)(?<!pa)(?<!qu)(?<!flu)(?<!ol)id)"
    r"|meter|station|zone|node|site|sensor|unit|channel|area|region"
)
_SAMPLE_ROWS = 100
_MOST_LABELS = 8
_LONG_SHARE = 0.3
"""With fewer repeats among its rows, a table may just have a faulty stretch."""
_SLIPS = 0.05
"""The share of the repeats that may be left, for an error to name, once the series are apart."""


class Output(NamedTuple):
    """The columns that one series, or a whole plain table, adds to the result."""

    rows: Positions | None
    """`None` for all."""
    columns: dict[Hashable, Hashable]
    """The table's column for each name."""


@dataclass(frozen=True, eq=False, repr=False)
class LongTable:
    cells: pd.DataFrame
    """Every column but those of the time, typed or as text."""
    moments: Positions
    """Rows of one file with the same written time share a number."""
    may_repeat: Mask
    """The rows in an hour that the clocks pass twice."""

    def surplus(self, by: Sequence[Hashable] = ()) -> int:
        """How many rows would lie on top of another, if these columns told the series apart."""
        keys = pd.Series(self.moments * (len(self.cells) + 1) + self.codes(by))
        twice = keys[self.may_repeat]
        return int(
            keys[~self.may_repeat].duplicated().sum() + (twice.groupby(twice).cumcount() > 1).sum()
        )

    def codes(self, by: Sequence[Hashable]) -> Positions:
        if not by:
            return np.zeros(len(self.cells), np.int64)
        groups = self.cells.groupby(list(by), sort=False, dropna=False, observed=True)
        return np.asarray(groups.ngroup())

    @cached_property
    def candidates(self) -> list[list[Hashable]]:
        """The fewest columns that leave one row for each series and time. Aliases count once."""
        if not (repeats := self.surplus()):
            return []
        labels: list[Hashable] = []
        for name in sorted(filter(self._may_label, self.cells), key=self._is_numeric):
            if not any(
                self._follows(name, self.codes([other]))
                and self._follows(other, self.codes([name]))
                for other in labels
            ):
                labels.append(name)
            if len(labels) == _MOST_LABELS:
                break
        for size in (1, 2, 3):
            sets = [list(by) for by in combinations(labels, size)]
            left = [self.surplus(by) for by in sets]
            if sets and min(left) <= _SLIPS * repeats:
                best = [by for by, count in zip(sets, left, strict=True) if count == min(left)]
                return [by for by in best if all(map(self._is_label, by))] or best
        return []

    def detected(self) -> list[Hashable]:
        """The one column that can be meant. Its series must fill most of the table's times."""
        named = [by for by in self.candidates if all(map(self._is_label, by))]
        if len(named) != 1 or len(named[0]) != 1 or self.cells.shape[1] < 2:
            return []
        series = self.codes(named[0]).max() + 1
        is_dense = 2 * len(self.cells) > series * (self.moments.max() + 1)
        return named[0] if is_dense and self.surplus() > _LONG_SHARE * len(self.cells) else []

    def choices(self) -> list[Choice]:
        return [
            Choice(
                f"A column for each {' and '.join(map(str, by))}",
                {"series_column": by[0] if len(by) == 1 else by},
            )
            for by in self.candidates
        ]

    def outputs(
        self, by: list[Hashable], wanted: Sequence[str] | None, place: Place
    ) -> tuple[list[Output], list[Hashable]]:
        """Each series' columns, and the columns that only describe a series or a time.

        `wanted` may name the table's columns, which are then spread, or those of the result.
        """
        codes, others = self.codes(by), [name for name in self.cells if name not in by]
        if len(rows := np.flatnonzero(self.cells[by].isna().all(axis=1))):
            raise FaultyRowsError(f"{place(rows[0])} has no {list_names(by)}.").at(rows)
        picked = [find_name(name, others) for name in wanted or ()]
        values = [name for name in others if not self._describes(name, codes)] or others
        if spreads_wanted := bool(picked) and None not in picked:
            values = picked
        numeric = (
            values if len(values) == 1 else [name for name in values if self._is_numeric(name)]
        )
        order = codes.argsort(kind="stable")
        parts = np.split(order, np.flatnonzero(np.diff(codes[order])) + 1) if len(order) else []
        check_shape(len(np.unique(self.moments)), len(parts) * len(values))
        firsts = self.cells[by].take([rows[0] for rows in parts]).to_numpy(object)
        outputs = []
        for rows, labels in zip(parts, firsts, strict=True):
            series = "_".join(str(label) for label in labels if pd.notna(label))
            names = {series if numeric == [n] else f"{n}_{series}": n for n in values}
            outputs.append(Output(rows, dict(names.items())))
        if len({name for output in outputs for name in output.columns}) < len(parts) * len(values):
            raise TableError(
                f"two series would get the same name from {list_names(by)}. Rename one."
            )
        return outputs, [] if spreads_wanted else [name for name in others if name not in values]

    def _sample(self, name: Hashable) -> list[str]:
        cells = map(str, self.cells[name].dropna().head(_SAMPLE_ROWS))
        return [cell for cell in cells if not is_placeholder(cell)]

    def _is_numeric(self, name: Hashable) -> bool:
        sample = self._sample(name)
        return 2 * sum(map(is_number, sample)) >= len(sample)

    def _is_label(self, name: Hashable) -> bool:
        if not self._is_numeric(name) or re.fullmatch(_IDENTIFIER, words_of(str(name))):
            return True
        return all(re.fullmatch(r"\d{13,}", cell) for cell in self._sample(name) or [""])

    def _may_label(self, name: Hashable) -> bool:
        sample = self._sample(name)
        if is_about_clock(str(name)) or self.cells[name].nunique() < 2 or not sample:
            return False
        if self._is_numeric(name):
            is_whole = all(map(str.isdigit, sample)) and not is_time(str(name))
            return is_whole and (
                self._is_label(name) or 2 * self.cells[name].nunique() <= len(self.cells)
            )
        return not self._holds_times(name)

    def _holds_times(self, name: Hashable) -> bool:
        return any(
            is_match(cell, f"{WRITTEN_STAMP}|{CLOCK_TIME}") for cell in self._sample(name)[:1]
        )

    def _follows(self, name: Hashable, codes: Positions) -> bool:
        """Whether rows with the same code have the same cell."""
        return bool(self.cells[name].groupby(codes).nunique(dropna=False).max() <= 1)

    def _describes(self, name: Hashable, codes: Positions) -> bool:
        if is_about_clock(str(name)) or (edge_named(str(name)) and self._holds_times(name)):
            return True
        if self._is_label(name):
            return self._follows(name, codes) or self._follows(name, self.moments)
        return is_time(str(name)) and bool(codes.any()) and self._follows(name, self.moments)
