"""Filling gaps from earlier values."""

from collections.abc import Callable, Hashable, Sequence
from typing import Annotated, Literal

import numpy as np
import pandas as pd
from pydantic import AfterValidator, Field

from workbench.engine import context
from workbench.engine.cell_origins import CellOrigins, InputCell
from workbench.engine.columns import require_columns
from workbench.engine.params.component import Integer, Names, component
from workbench.engine.wording import count
from workbench.timeseries.clock import DAY, Clock, Ints, Mask
from workbench.timeseries.durations import parse_duration
from workbench.timeseries.reach import Direction, Reach
from workbench.timeseries.transformers.base import Transformer
from workbench.timeseries.transformers.cells import take_rows
from workbench.timeseries.transformers.origins import (
    cells_at,
    clock_of,
    copied,
    kept,
    say_row,
    unchanged,
    values_of,
)
from workbench.timeseries.transformers.stamps import require_datetime_index, require_increasing

_NAME = "ImputeTransformer"
_SEASONS = {"previous_day": DAY, "previous_week": 7 * DAY}


def _check_limit(limit: int | str | None) -> int | str | None:
    if isinstance(limit, str):
        if limit.strip().isdigit():
            raise ValueError(
                f"{limit!r} has no unit. For rows, give the number {limit.strip()} without "
                f"quotes; for a time, write it like '{limit.strip()}h'."
            )
        parse_duration(limit)
    elif limit is not None and limit < 1:
        raise ValueError("should be at least 1 row, or None for no limit")
    return limit


@component
class ImputeTransformer(Transformer):
    """Fill empty cells from earlier real values, between a column's first and last one."""

    always_shown = ("method",)

    columns: Names = Field(min_length=1, description="Columns to fill.")
    method: Literal["ffill", "previous_day", "previous_week"] = Field(
        default="ffill",
        description="Take the last real value, or that at the same time a day or a week earlier.",
    )
    limit: Annotated[Integer | str | None, AfterValidator(_check_limit)] = Field(
        default=None,
        description="How far past the last real value to fill: rows, or a duration such as 6h.",
    )
    flag: bool = Field(
        default=True, description="Add <column>_imputed, which is 1 where a cell was filled."
    )
    suffix: str = Field(
        default="", description="Write to <column><suffix> and leave the column as it is."
    )

    def transform(self, df: pd.DataFrame) -> pd.DataFrame:
        clock = Clock(require_datetime_index(df.index, step=_NAME))
        require_columns(df, self.columns, step=_NAME)
        require_increasing(clock, step=_NAME)
        self._require_distinct_names(df)
        find_donors = self._donor_finder(clock)

        written: dict[str, pd.Series | Ints] = {}
        filled = left = 0
        for name in dict.fromkeys(self.columns):
            context.check_cancelled()
            column, target = df[name], name + self.suffix
            real = pd.notna(column.array)
            gaps, donors = find_donors(real)
            if gaps.size:
                rows = np.arange(len(df))
                rows[gaps] = donors
                written[target] = take_rows(column, rows, df.index)
            elif self.suffix:
                written[target] = column
            if self.flag:
                flag = f"{target}_imputed"
                flags = written[flag] = _earlier_flags(df, flag)
                flags[gaps] = 1
            filled += gaps.size
            left += len(df) - int(real.sum()) - gaps.size
        context.log(
            f"Filled {count(filled, 'empty cell')} by {self.method}; {left:,} remain empty."
        )

        result = df.copy(deep=False)
        for name in written.keys() & set(df.columns):
            result[name] = written.pop(name)
        return pd.concat([result, pd.DataFrame(written, df.index)], axis=1) if written else result

    def reach(self) -> Reach:
        if self.method in _SEASONS:
            return Reach.unbounded(f"{self.method} steps back until it finds a value")
        if self.limit is None:
            return Reach.unbounded("it has no `limit`")
        # Rows have no set length, and the value that closes a gap may come at any time.
        return Reach(self.limit if isinstance(self.limit, str) else "1D", "1D")

    def needs_more(
        self, df: pd.DataFrame, start: pd.Timestamp, end: pd.Timestamp
    ) -> set[Direction]:
        wanted = (df.index >= start) & (df.index < end)
        sides: set[Direction] = set()
        for name in self.columns:
            real = pd.notna(df[name].array)
            gaps = np.flatnonzero(wanted & ~real)
            if not gaps.size:
                continue
            if real.any() and not real[gaps[-1] :].any():
                sides.add("forward")
            if self.method in _SEASONS:
                seasons = _Seasons(Clock(df.index), _SEASONS[self.method])
                if seasons.find_donors(real, gaps)[0].size < gaps.size:
                    sides.add("back")
            elif not real[: gaps[0]].any() and not self._limit_ends_within(gaps[0]):
                sides.add("back")
        return sides

    def column_origins(self, columns: Sequence[Hashable]) -> dict[Hashable, list[Hashable]]:
        origins = {name: [name] for name in columns}
        for name in dict.fromkeys(self.columns):
            origins[name + self.suffix] = [name]
            if self.flag:
                flag = f"{name}{self.suffix}_imputed"
                origins[flag] = [name, flag] if flag in columns else [name]
        return origins

    def cell_origins(
        self, before: pd.DataFrame, after: pd.DataFrame, column: Hashable, row: int
    ) -> CellOrigins | None:
        name = kept("written", self._written).get(column)
        if name is None:
            return unchanged(column, row)
        real = kept(("real", name), lambda: pd.notna(values_of(before, name)))
        donor = row if real[row] else self._donor(before, name, real, row)
        if column != f"{name}{self.suffix}":
            cells = cells_at(name, [row])
            if donor not in (row, -1):
                return CellOrigins(f"1, since {name} was empty and was filled", cells)
            if column in before.columns:
                cells += cells_at(column, [row])
            if values_of(after, column)[row]:
                return CellOrigins("1, since an earlier step filled it", cells[1:])
            state = "had a value" if real[row] else "was left empty"
            return CellOrigins(f"0, since {name} {state}", cells)
        if donor == row:
            return copied(before, name, row) if self.suffix else unchanged(name, row)
        if donor >= 0:
            sentence = f"empty, so taken from {say_row(before, donor)}"
            return CellOrigins(sentence, cells_at(name, [donor]))
        return CellOrigins(f"empty: {self._why_left(before, real, row)}", cells_at(name, [row]))

    def gap_cells(self, before: pd.DataFrame, column: Hashable, row: int) -> list[InputCell]:
        """The cells whose being empty or not decides how an empty cell is filled."""
        name = kept("written", self._written).get(column)
        if name is None or pd.notna((values := values_of(before, name))[row]):
            return []
        real = kept(("real", name), lambda: pd.notna(values))
        # The gap, with the value on each side of it.
        first = np.flatnonzero(real[:row]).max(initial=0)
        last = row + real[row:].argmax() if real[row:].any() else real.size - 1
        rows = np.arange(first, last + 1)
        if season := _SEASONS.get(self.method):
            since = np.arange(max(self._donor(before, name, real, row), 0), row + 1)
            phases = clock_of(before).wall[since] % season
            rows = np.union1d(rows, since[phases == phases[-1]])
        return cells_at(name, rows)

    def _written(self) -> dict[Hashable, str]:
        """The input column behind each column that is written."""
        endings = [self.suffix, f"{self.suffix}_imputed"][: 1 + self.flag]
        return {name + ending: name for name in self.columns for ending in endings}

    def _donor(self, before: pd.DataFrame, name: str, real: Mask, row: int) -> int:
        """The row that fills an empty one, or -1."""

        def donors_from(first: int, last: int) -> dict[int, int]:
            find_donors = self._donor_finder(Clock(before.index[first : last + 1]))
            gaps, donors = find_donors(real[first : last + 1])
            return dict(zip((gaps + first).tolist(), (donors + first).tolist(), strict=True))

        # A search of the rows just before the gap's end is enough, unless it finds nothing
        # or is cut between the two passes of a repeated hour.
        last = row + int(real[row:].argmax())
        instants = clock_of(before).instants
        first = int(instants.searchsorted(instants[last] - 16 * DAY))
        donor = kept(("near", name, last), lambda: donors_from(first, last)).get(row, -1)
        if donor >= 0 and instants[donor] - instants[first] >= DAY:
            return donor
        return kept(("donors", name), lambda: donors_from(0, real.size - 1)).get(row, -1)

    def _why_left(self, before: pd.DataFrame, real: Mask, row: int) -> str:
        if not real[:row].any():
            return "no earlier value to fill it from"
        latest = np.flatnonzero(real[:row])[-1:]
        time = say_row(before, latest[0])
        if not real[row:].any():
            return f"nothing is filled after the last value, at {time}"
        if not self._within_limit(clock_of(before), np.array([row]), latest)[0]:
            limit = self.limit if isinstance(self.limit, str) else count(self.limit or 0, "row")
            return f"over the limit of {limit} past the value at {time}"
        return f"no earlier {self.method.removeprefix('previous_')} has a value at this time"

    def _within_limit(self, clock: Clock, gaps: Ints, latest: Ints) -> Mask:
        if isinstance(self.limit, str):
            return clock.instants[gaps] - clock.instants[latest] <= parse_duration(self.limit)
        return gaps - latest <= (self.limit or clock.instants.size)

    def _limit_ends_within(self, rows: int) -> bool:
        """A duration always does, since `reach` loads that much."""
        return self.limit is not None and (isinstance(self.limit, str) or self.limit <= rows)

    def _require_distinct_names(self, df: pd.DataFrame) -> None:
        for name in df.columns[df.columns.duplicated()]:
            if name in self.columns:
                raise ValueError(f"{_NAME} found two columns named {name!r}. Rename or drop one.")

    def _donor_finder(self, clock: Clock) -> Callable[[Mask], tuple[Ints, Ints]]:
        """From a column's mask of real values to the rows to fill and the row each one copies."""
        seasons = _Seasons(clock, _SEASONS[self.method]) if self.method in _SEASONS else None

        def find_donors(real: Mask) -> tuple[Ints, Ints]:
            real_rows, gaps = np.flatnonzero(real), np.flatnonzero(~real)
            following = np.searchsorted(real_rows, gaps)
            inside = (following > 0) & (following < real_rows.size)
            gaps, latest = gaps[inside], real_rows[following[inside] - 1]
            near = self._within_limit(clock, gaps, latest)
            gaps, latest = gaps[near], latest[near]
            return seasons.find_donors(real, gaps) if seasons and gaps.size else (gaps, latest)

        return find_donors


class _Seasons:
    """The rows lined up by their wall-clock time of day (or of week), then by date."""

    def __init__(self, clock: Clock, season: int) -> None:
        self._phase = clock.wall % season
        self._order = np.argsort(self._phase, kind="stable")
        # A repeated time's second pass takes the first one's place, so neither fills the other.
        places = np.arange(self._order.size)
        places[1:] -= np.diff(clock.wall[self._order]) == 0
        self._place = np.empty_like(places)
        self._place[self._order] = places

    def find_donors(self, real: Mask, gaps: Ints) -> tuple[Ints, Ints]:
        real_rows = self._order[real[self._order]]
        places = self._place[real_rows]
        previous = np.searchsorted(places, self._place[gaps]) - 1
        gaps, previous = gaps[previous >= 0], previous[previous >= 0]
        donors = real_rows[np.searchsorted(places, places[previous])]  # The earlier of two passes.
        same_time = self._phase[donors] == self._phase[gaps]
        return gaps[same_time], donors[same_time]


def _earlier_flags(df: pd.DataFrame, name: str) -> Ints:
    if name not in df.columns:
        return np.zeros(len(df), np.int64)
    return df[name].to_numpy(object, na_value=0).astype(bool).astype(np.int64)
