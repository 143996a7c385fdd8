"""Summary statistics of each column."""

import math
from collections.abc import Hashable
from functools import cache
from typing import Any

import pandas as pd
from pydantic import Field

from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import Names, component
from workbench.engine.tables.column_errors import suggest_column
from workbench.engine.wording import count
from workbench.timeseries.validators.base import Validator
from workbench.timeseries.validators.reading import (
    as_floats,
    columns_at,
    holds_numbers,
    positions_of,
)
from workbench.timeseries.validators.summary import STATISTICS, summarise
from workbench.timeseries.validators.wording import NO_DATA

_STATS = ["column", "dtype", "count", "null_count", "null_pct", *STATISTICS]
_COLUMNS_PRINTED = 40


@component
class EdaValidator(Validator):
    """Describe each column: empty cells, extremes, mean, spread and quartiles. It never fails."""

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
            positions = positions_of(df, self.columns)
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


def _describe(name: Hashable, column: pd.Series, result: ValidationResult) -> tuple[int, list[Any]]:
    kind = column.dtype.kind
    if kind == "m":
        described = column.describe()
        return int(described["count"]), described[list(STATISTICS)].tolist()
    if not holds_numbers(column.dtype):
        result.add_warning(f"{name}: holds no numbers, so it is only counted", column=name)
        return int(column.count()), [math.nan] * len(STATISTICS)
    present, statistics = summarise(as_floats(column))
    if kind in "iu" and present:
        statistics[:2] = int(column.array.min()), int(column.array.max())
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
