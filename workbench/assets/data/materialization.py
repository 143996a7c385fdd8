"""The steps between an asset's return and its write."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any

import pandas as pd
import pyarrow as pa
from pydantic import BaseModel

from workbench.assets.data.arrow import as_arrow
from workbench.assets.data.normalizer import Normalizer
from workbench.assets.data.plain_schemas import by_column
from workbench.assets.data.schemas import conform
from workbench.assets.data.tables import (
    as_frame,
    as_rows,
    concatenate,
    flat,
    index_columns,
    is_table,
    like,
    plain,
    settled,
)
from workbench.assets.errors import AssetError

_FEW_ROWS = 200
"""Up to here, going row by row is quicker than going column by column."""


class MaterializationStrategy(StrEnum):
    """Whether data is fitted to an asset's schema (`RECONCILE`), or must match it (`STRICT`)."""

    RECONCILE = "reconcile"
    STRICT = "strict"


def prepare(
    result: Any,
    *,
    schema: type[BaseModel] | None,
    normalizer: Normalizer | None,
    strategy: MaterializationStrategy | str | None,
    warn: Callable[[str], None],
) -> Any:
    """Shape, normalize and conform. Without a normalizer a table keeps its kind."""
    strict = strategy is not None and MaterializationStrategy(strategy) == "strict"
    if strict and schema is None:
        raise AssetError("The strict strategy needs a schema. Set `schema=`, or use 'reconcile'.")
    value = _shaped(result)
    if normalizer is not None:
        value = normalizer.normalize(value)
    if schema is None:
        return value
    if not is_table(value):
        raise AssetError(
            f"The schema {schema.__name__} describes a table, but the data is a "
            f"{type(value).__name__}. Return rows, or a table such as a DataFrame."
        )
    table = plain(value)
    if isinstance(table, pd.DataFrame):
        return like(value, _conformed_frame(table, schema, strict, warn))
    rows = conform(schema, as_rows(table), strict=strict, warn=warn)
    return like(value, as_arrow(rows, schema)) if isinstance(table, pa.Table) else rows


def _conformed_frame(
    frame: pd.DataFrame, schema: type[BaseModel], strict: bool, warn: Callable[[str], None]
) -> pd.DataFrame:
    index = index_columns(frame)
    declared = [name for name in index if name in schema.model_fields]
    # An index that the schema does not mention is kept as it is.
    columns, warnings = flat(frame) if declared else frame.reset_index(drop=True), dict[str, None]()

    def by_row(table: pd.DataFrame) -> Any:
        rows = conform(schema, as_rows(table), strict=strict, warn=warnings.setdefault)
        return as_frame(rows or as_arrow(rows, schema))

    try:
        result = by_column(columns, schema, by_row) if len(frame) > _FEW_ROWS else None
        result = by_row(columns) if result is None else result
    finally:
        for warning in warnings:
            warn(warning)
    if declared:
        return result.set_index(declared)
    return result.set_axis(frame.index)


def _shaped(result: Any) -> Any:
    if result is None:
        return []
    if isinstance(result, dict | BaseModel):
        result = [result]
    elif isinstance(result, Iterator):
        result = [settled(part) for part in result]
        if result and all(map(is_table, result)):
            return concatenate(result)
    elif isinstance(result, pa.RecordBatchReader):
        return result.read_all()
    if isinstance(result, list):
        return [row.model_dump() if isinstance(row, BaseModel) else row for row in result]
    return settled(result)
