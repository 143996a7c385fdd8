"""Tidying column names and nested values before a schema sees them."""

import unicodedata
from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, Literal

import pandas as pd
from pydantic import BaseModel, ConfigDict, Field

from workbench.assets.data.tables import (
    as_frame,
    cells,
    column_cells,
    column_names,
    is_table,
    require_table,
    series_of,
)
from workbench.assets.errors import NormalizerError
from workbench.engine.params.help import add_parameter_help


@add_parameter_help
class Normalizer(BaseModel):
    """Takes rows and returns rows.

    >>> Normalizer().normalize([{"Order ID": 1}])
    [{'order_id': 1}]
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    normalize_columns_names: bool = Field(
        default=True, description="Put column names in snake case."
    )
    flatten_max_level: int | None = Field(
        default=0, ge=0, description="Levels of nested dicts to turn into columns; None for all."
    )
    flatten_separator: str = Field(default="_", description="Joins the names of nested columns.")
    fill_missing: bool = Field(default=True, description="Give absent keys the value None.")
    drop_na_columns: bool = Field(default=False, description="Drop columns without a value.")
    snake_case_digits: bool = Field(default=False, description="Split digits off, as in `top_10`.")
    column_overrides: dict[str, str] = Field(
        default={}, description="Exact names for some columns."
    )
    replace_empty_dicts: bool = Field(default=False, description="Turn `{}` into None.")
    replace_empty_strings: bool = Field(default=False, description="Turn empty text into None.")

    def normalize(self, data: Any) -> Any:
        """The data, cleaned as the settings say."""
        if not (isinstance(data, list) and is_table(data)):
            raise NormalizerError(
                f"Normalizer takes a list of dicts, not this {type(data).__name__}. "
                "For any other table, use DataFrameNormalizer."
            )
        flattened = [dict(self._leaves(row, ())) for row in data]
        paths = column_names(flattened)
        paths = _without_null_parents(paths, flattened)
        if self.drop_na_columns:
            paths = [path for path in paths if any(row.get(path) is not None for row in flattened)]
        names = self._names(paths)
        return [
            {
                name: row.get(path)
                for path, name in names.items()
                if self.fill_missing or path in row
            }
            for row in flattened
        ]

    def column_name(self, name: str) -> str:
        """The name that a column is given."""
        if name in self.column_overrides:
            return self.column_overrides[name]
        if not self.normalize_columns_names:
            return name
        # A name made only of signs, such as "%", has no better spelling.
        return "_".join(_words(name, self.snake_case_digits)).lower() or name

    def _leaves(self, row: dict[Any, Any], above: tuple[Any, ...]) -> Iterator[tuple[Any, Any]]:
        descend = self.flatten_max_level is None or len(above) < self.flatten_max_level
        for name, cell in row.items():
            if isinstance(cell, dict) and cell and descend:
                yield from self._leaves(cell, (*above, name))
                continue
            blank = (self.replace_empty_dicts and isinstance(cell, dict) and not cell) or (
                self.replace_empty_strings and isinstance(cell, str) and not cell
            )
            yield (*above, name), None if blank else cell

    def _names(self, paths: Iterable[tuple[Any, ...]]) -> dict[Any, str]:
        owners: dict[str, tuple[Any, ...]] = {}
        for path in paths:
            name = self.column_name(self.flatten_separator.join(map(str, path)))
            if (first := owners.setdefault(name, path)) != path:
                one, other = (".".join(map(str, parts)) for parts in (first, path))
                raise NormalizerError(
                    f"The columns {one!r} and {other!r} would both be named {name!r}. Rename one "
                    "with column_overrides, or choose another flatten_separator."
                )
        return {path: name for name, path in owners.items()}


@add_parameter_help
class DataFrameNormalizer(Normalizer):
    """Takes any table and returns a DataFrame. `epoch_columns` go by their new names."""

    epoch_columns: tuple[str, ...] = Field(
        default=(), description="Columns of epoch numbers to turn into UTC times."
    )
    epoch_unit: Literal["s", "ms"] = Field(default="s", description="The unit of `epoch_columns`.")

    def normalize(self, data: Any) -> pd.DataFrame:
        frame = as_frame(data)
        if frame is None:
            raise NormalizerError(
                f"DataFrameNormalizer takes a table, not this {type(data).__name__}. "
                "Return rows, or a table such as a DataFrame."
            )
        result = self._normalized(frame)
        for name in self.epoch_columns:
            if name in result and result[name].dtype.kind != "M":
                try:
                    numbers = pd.to_numeric(result[name])
                    result[name] = pd.to_datetime(numbers, unit=self.epoch_unit, utc=True)
                except (ValueError, TypeError, OverflowError) as error:
                    raise NormalizerError(
                        f"The column {name!r} does not hold epoch times in {self.epoch_unit!r}: "
                        f"{error}. Correct epoch_columns or epoch_unit."
                    ) from None
        return result

    def _normalized(self, frame: pd.DataFrame) -> pd.DataFrame:
        columns: dict[tuple[Any, ...], pd.Series] = {}
        numbered = frame.reset_index(drop=True)
        require_table(numbered)
        for name, column in numbered.items():
            if column.dtype == object and len(column):
                rows = [dict(self._leaves({name: cell}, ())) for cell in cells(column)]
                paths = _without_null_parents(column_names(rows), rows)
                columns |= {p: series_of(column_cells(rows, p)) for p in paths}
            elif self.replace_empty_strings and isinstance(column.dtype, pd.StringDtype):
                columns[name,] = column.mask(column == "")
            else:
                columns[name,] = column
        if self.drop_na_columns and len(frame):
            columns = {path: column for path, column in columns.items() if column.notna().any()}
        named = {name: columns[path] for path, name in self._names(columns).items()}
        return pd.DataFrame(named, index=numbered.index).set_axis(frame.index)


def _without_null_parents(paths: list[Any], rows: list[dict[Any, Any]]) -> list[Any]:
    """A null where other rows hold a dict is nulls in the dict's columns, not one more column."""
    parents = {path[:length] for path in paths for length in range(1, len(path))}
    return [p for p in paths if p not in parents or any(row.get(p) is not None for row in rows)]


def _words(name: str, split_digits: bool) -> Iterator[str]:
    def in_word(character: str) -> bool:
        return character.isalnum() or unicodedata.category(character).startswith("M")

    for is_word, characters in groupby(unicodedata.normalize("NFC", name), in_word):
        if not is_word:
            continue
        run, start = "".join(characters), 0
        for at in range(1, len(run)):
            before, here, after = run[at - 1], run[at], run[at + 1 : at + 2]
            hump = here.isupper() and (not before.isupper() or after.islower())
            if hump or (split_digits and here.isdigit() and not before.isdigit()):
                yield run[start:at]
                start = at
        yield run[start:]
