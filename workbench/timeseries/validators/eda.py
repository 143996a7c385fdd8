"""Summary statistics of each column."""

import math
from collections.abc import Hashable
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import Names, component
from workbench.engine.tables.cells import Floats, as_floats, holds_numbers
from workbench.engine.tables.column_errors import suggest_column
from workbench.engine.time.clock import Ints
from workbench.engine.wording import count
from workbench.timeseries.validators.base import NO_DATA, Validator, columns_at, positions_named

STATISTICS = ("min", "max", "mean", "std", "25%", "50%", "75%")
_STATS = ["column", "dtype", "count", "null_count", "null_pct", *STATISTICS]
_COLUMNS_PRINTED = 40
_QUARTILES = (0.25, 0.5, 0.75)
_ROWS_PER_RUN = 8
"""From here on, sorting runs with their lengths beats sorting the rows."""


@component
class EdaValidator(Validator):
    """Describe each column: empty cells, extremes, mean, spread and quartiles. It never fails.

    `stats` has `column, dtype, count, null_count, null_pct, min, max, mean, std, 25%, 50%, 75%`,
    with quartiles interpolated linearly. `info` has `columns_analyzed`.
    """

    picture = "distributions"

    columns: Names | None = Field(
        default=None, description="Columns to describe. Default: all that hold numbers."
    )
    verbose: bool = Field(default=True, description="Print the table.")

    def validate(self, df: pd.DataFrame) -> ValidationResult:
        result = ValidationResult(validator=type(self).__name__, checked_columns=())
        if df.empty:
            result.add_warning(NO_DATA)
            return result
        if self.columns:
            positions = positions_named(df, self.columns)
            for absent in (name for name in self.columns if name not in df.columns):
                hint = suggest_column(absent, df.columns)
                result.add_warning(f"No column {absent!r}. {hint}".strip(), column=absent)
        else:
            positions = [at for at, dtype in enumerate(df.dtypes) if dtype.kind in "iufm"]
            if not positions:
                result.add_warning("There is no numeric column to describe.")
                return result
        dtype_name = cache(str)
        rows = []
        for name, column in columns_at(df, positions):
            present, statistics = _describe(name, column, result)
            empty = len(df) - present
            rows.append(
                (name, dtype_name(column.dtype), present, empty, empty / len(df) * 100, *statistics)
            )
        result.info["columns_analyzed"] = len(rows)
        if rows:
            result.checked_columns = tuple(row[0] for row in rows)
            result.stats = pd.DataFrame(rows, columns=_STATS)
            if self.verbose:
                print(_table(result.stats, len(df)))
        return result


def _describe(name: Hashable, column: Any, result: ValidationResult) -> tuple[int, list[Any]]:
    kind = column.dtype.kind
    if kind == "m":
        described = pd.Series(column).describe()
        return int(described["count"]), described[list(STATISTICS)].tolist()
    if not holds_numbers(column):
        result.add_warning(f"{name}: holds no numbers, so it is only counted", column=name)
        return int(pd.notna(column).sum()), [math.nan] * len(STATISTICS)
    present, statistics = summarise(as_floats(column))
    if kind in "iu" and present:
        statistics[:2] = int(column.min()), int(column.max())
    return present, statistics


def _table(stats: pd.DataFrame, rows: int) -> str:
    shown = stats.head(_COLUMNS_PRINTED).set_index("column").rename_axis(None)
    lines = [
        f"{count(rows, 'row')}, {count(len(stats), 'column')} described",
        shown.to_string(float_format="{:,.6g}".format),
    ]
    if hidden := len(stats) - len(shown):
        lines.append(f"... and {hidden:,} more, all in the result's `stats`")
    return "\n".join(lines)


def summarise(values: Floats) -> tuple[int, list[float]]:
    """The number of values that are not NaN, and their `STATISTICS`."""
    ordered, repeats = _sorted_runs(values)
    if not ordered.size:
        return 0, [math.nan] * len(STATISTICS)
    ends = None if repeats is None else repeats.cumsum()
    count = len(ordered) if ends is None else int(ends[-1])
    with np.errstate(invalid="ignore", over="ignore"):
        mean = _total(ordered, repeats) / count
        squares = _total(np.square(ordered - mean), repeats)
    places = [share * (count - 1) for share in _QUARTILES]
    ranks = [rounded(place) for place in places for rounded in (math.floor, math.ceil)]
    found = ordered[ranks if ends is None else ends.searchsorted(ranks, side="right")].tolist()
    quartiles = map(_between, found[::2], found[1::2], places)
    deviation = math.sqrt(squares / (count - 1)) if count > 1 else math.nan
    return count, [float(ordered[0]), float(ordered[-1]), mean, deviation, *quartiles]


def _sorted_runs(values: Floats) -> tuple[Floats, Ints | None]:
    """The values in order without NaN, and how often each stands; `None` means once each."""
    bits = values.view(np.int64)  # As bits, a stretch of NaN is one run too.
    is_edge = np.ones(len(values) + 1, bool)
    np.not_equal(bits[1:], bits[:-1], out=is_edge[1:-1])
    if np.count_nonzero(is_edge) * _ROWS_PER_RUN > len(values):
        ordered = np.sort(values)
        return ordered[: ordered.searchsorted(np.nan)], None
    (edges,) = is_edge.nonzero()
    heads, repeats = values[edges[:-1]], edges[1:] - edges[:-1]
    real = ~np.isnan(heads)
    heads, repeats = heads[real], repeats[real]
    order = heads.argsort()
    return heads[order], repeats[order]


def _total(values: Floats, repeats: Ints | None) -> float:
    return float((values if repeats is None else values * repeats).sum())


def _between(low: float, high: float, place: float) -> float:
    if low == high:
        return low
    if math.isinf(low) or math.isinf(high):
        return low + high
    share = place % 1
    return low + (high - low) * share if share < 0.5 else high - (high - low) * (1 - share)
