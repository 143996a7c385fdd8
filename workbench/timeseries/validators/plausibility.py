"""Whether values are in a believable range, and keep moving."""

from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import Integer, Names, component
from workbench.engine.tables.cells import Floats, Mask, as_floats, holds_numbers
from workbench.engine.time.clock import Ints
from workbench.engine.time.gaps import true_runs
from workbench.engine.wording import count, number
from workbench.timeseries.validators import patterns
from workbench.timeseries.validators.base import NO_DATA, Validator, columns_at, join_marks, when
from workbench.timeseries.validators.stretches import Rows, equal_runs

_DIGITS = 10
"""Enough to tell a value from the limit that it passes."""


@component
class PlausibilityValidator(Validator):
    """Find values out of range, infinities, and feeds frozen on one value.

    Patterns are case-sensitive, and `ranges={}` checks no range. A range for `load*` spares flags,
    rolling sums and deviations. Watching `price*` for runs spares per-day columns, such as
    `price_h07`, and rolling extremes and medians; `price_h*` watches the former.

    `stats` has `column, rule, low, high, min, max, out_of_range, longest_constant_run,
    constant_value, constant_start`. `info` has `checked_columns`, and by column
    `longest_constant_run` and any `out_of_range`.
    """

    picture = "marked_series"

    ranges: Mapping[str, patterns.Range] | None = Field(
        default=None,
        description="Column pattern to `[low, high]`, both allowed. Default: prices and loads.",
    )
    max_constant_run: Annotated[Integer, Field(ge=1)] | None = Field(
        default=24, description="The most equal rows in a row before a warning."
    )
    constant_columns: Names | None = Field(
        default=None, description="Patterns to watch for that. Default: prices and actual loads."
    )

    def __post_init__(self) -> None:
        for pattern, bounds in (self.ranges or {}).items():
            low, high = _closed(bounds)
            if not low <= high:
                raise ValueError(
                    f"The range of {pattern!r} is {list(bounds)}. "
                    "Write [low, high], with None for an open side."
                )

    def validate(self, df: pd.DataFrame) -> ValidationResult:
        result = ValidationResult(validator=type(self).__name__, checked_columns=())
        if df.empty:
            result.add_warning(NO_DATA)
            return result
        rows = Rows(df.index)
        stats: dict[int, dict[str, Any]] = {}
        for position, checked in self._ranged(df, rows):
            stats[position] = checked.stats()
            if checked.count:
                checked.report(rows, result)
        claimed = {row["rule"] for row in stats.values()}
        for pattern in self.ranges or ():
            if pattern not in claimed:
                result.add_warning(f"The range for {pattern!r} applies to no numeric column")
        if outside := {r["column"]: r["out_of_range"] for r in stats.values() if r["out_of_range"]}:
            result.info["out_of_range"] = outside
        if self.max_constant_run is not None:
            result.info["longest_constant_run"] = longest = {}
            for position, name, values in self._watched(df, rows):
                run = self._check_frozen(name, values, rows, result)
                stats.setdefault(position, {"column": name}).update(run)
                longest[name] = run["longest_constant_run"]
        result.checked_columns = tuple(row["column"] for row in stats.values())
        result.info["checked_columns"] = list(result.checked_columns)
        result.stats = pd.DataFrame(list(stats.values()))
        return result

    def marks(self, df: pd.DataFrame) -> pd.DataFrame:
        return super().marks(df) if df.empty else join_marks(self._stretches(df))

    def _stretches(self, df: pd.DataFrame) -> Iterator[tuple[Hashable, dict[str, Any]]]:
        rows = Rows(df.index)
        for _, checked in self._ranged(df, rows):
            if checked.count:
                place = rows.labels(*true_runs(checked.outside))
                yield checked.name, place | {"level": "error", "label": checked.fault}
        for _, name, values in self._watched(df, rows):
            starts, stops = equal_runs(values)
            frozen = self._too_long(stops - starts)
            starts, stops = starts[frozen], stops[frozen]
            labels = [_frozen(values, a, b, rows) for a, b in zip(starts, stops, strict=True)]
            yield name, rows.labels(starts, stops) | {"level": "warning", "label": labels}

    def _ranged(self, df: pd.DataFrame, rows: Rows) -> Iterator[tuple[int, "_RangeCheck"]]:
        """Rule by rule the columns claimed; then the unclaimed ones that hold an infinity."""
        ranges = patterns.DEFAULT_RANGES if self.ranges is None else self.ranges
        if not ranges:
            return
        claims: dict[str | None, list[int]] = {rule: [] for rule in (*ranges, None)}
        for position, name, _ in _numeric(df):
            rule = patterns.range_rule(str(name), ranges, default=self.ranges is None)
            claims[rule].append(position)
        for rule, positions in claims.items():
            for position, (name, column) in zip(positions, columns_at(df, positions), strict=True):
                values = as_floats(column)[rows.order]
                if rule is not None:
                    yield position, _RangeCheck(name, values, rule, ranges[rule])
                elif np.isinf(values).any():
                    yield position, _RangeCheck(name, values, None, (None, None))

    def _watched(self, df: pd.DataFrame, rows: Rows) -> Iterator[tuple[int, Hashable, Floats]]:
        if self.max_constant_run is None:
            return
        own = self.constant_columns
        watched = patterns.DEFAULT_CONSTANT if own is None else own
        for position, name, column in _numeric(df):
            if patterns.may_freeze(str(name), watched, default=own is None):
                yield position, name, as_floats(column)[rows.order]

    def _too_long(self, lengths: Ints) -> Mask:
        return lengths > (self.max_constant_run or np.inf)

    def _check_frozen(
        self, name: Hashable, values: Floats, rows: Rows, result: ValidationResult
    ) -> dict[str, Any]:
        starts, stops = equal_runs(values)
        worst = (stops - starts).argmax()
        start, stop = int(starts[worst]), int(stops[worst])
        if runs := np.count_nonzero(self._too_long(stops - starts)):
            text = f"{name}: {_frozen(values, start, stop, rows)} from {when(rows.index[start])}"
            others = f", the longest of {runs:,} such runs" if runs > 1 else ""
            result.add_warning(text + others, column=name, **rows.place(start, stop))
        return {
            "longest_constant_run": stop - start,
            "constant_value": float(values[start]),
            "constant_start": rows.index[start],
        }


@dataclass
class _RangeCheck:
    name: Hashable
    values: Floats
    rule: str | None
    bounds: patterns.Range

    @cached_property
    def extremes(self) -> Floats:
        return np.array([np.fmin.reduce(self.values), np.fmax.reduce(self.values)])

    @cached_property
    def outside(self) -> Mask:
        return self._is_outside(self.values)

    @cached_property
    def count(self) -> int:
        any_outside = self._is_outside(self.extremes).any()
        return int(np.count_nonzero(self.outside)) if any_outside else 0

    @property
    def fault(self) -> str:
        low, high = _closed(self.bounds)
        smallest, largest = self.extremes
        faults = {
            f"below {number(low, _DIGITS)}": smallest < low,
            f"above {number(high, _DIGITS)}": largest > high,
            "infinite": smallest == low == -np.inf or largest == high == np.inf,
        }
        return " or ".join(text for text, found in faults.items() if found) or "infinite"

    def stats(self) -> dict[str, Any]:
        (low, high), (smallest, largest) = self.bounds, self.extremes.tolist()
        limits = {"rule": self.rule, "low": low, "high": high, "min": smallest, "max": largest}
        return {"column": self.name, **limits, "out_of_range": self.count}

    def report(self, rows: Rows, result: ValidationResult) -> None:
        strays = np.flatnonzero(self.outside)
        values = self.values[strays]
        nearest_allowed = np.nan_to_num(values.clip(*_closed(self.bounds)), posinf=0, neginf=0)
        worst = strays[np.abs(values - nearest_allowed).argmax()]
        starts, stops = true_runs(self.outside)
        stretch = np.searchsorted(stops, worst, side="right")
        result.add_error(
            f"{self.name}: {count(self.count, 'value')} {self.fault}"
            f"{', the worst' if self.count > 1 else ':'} {number(self.values[worst], _DIGITS)} "
            f"at {when(rows.index[worst])}",
            column=self.name,
            **rows.place(starts[stretch], stops[stretch]),
        )

    def _is_outside(self, values: Floats) -> Mask:
        low, high = _closed(self.bounds)
        return (values < low) | (values > high) | np.isinf(values)


def _closed(bounds: patterns.Range) -> tuple[float, float]:
    low, high = bounds
    return -np.inf if low is None else low, np.inf if high is None else high


def _numeric(df: pd.DataFrame) -> Iterator[tuple[int, Hashable, Any]]:
    every = enumerate(columns_at(df, range(df.shape[1])))
    return ((at, name, column) for at, (name, column) in every if holds_numbers(column))


def _frozen(values: Floats, start: int, stop: int, rows: Rows) -> str:
    return f"same value ({number(values[start], _DIGITS)}) for {rows.length(start, stop)}"
