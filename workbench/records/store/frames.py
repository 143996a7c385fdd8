"""Stored records as a DataFrame."""

from typing import Any

import pandas as pd
import pyarrow as pa

_NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


def table_to_frame(table: pa.Table) -> pd.DataFrame:
    """Optional integers stay integers, and nested values are plain lists, dicts and tuples."""
    columns = {}
    for field, column in zip(table.schema, table.columns, strict=True):
        if pa.types.is_nested(field.type):
            # Arrow's own conversion turns the integers of a list that holds a null into floats.
            values = [_plain(value, field.type) for value in column.to_pylist()]
            columns[field.name] = pd.Series(values, dtype=object)
        else:
            mapper = _NULLABLE.get if field.nullable else None
            # Numbers and times would lie in Arrow's own memory, which is read-only.
            columns[field.name] = column.to_pandas(types_mapper=mapper).copy()
    return pd.DataFrame(columns, copy=False)


def _plain(value: Any, kind: pa.DataType) -> Any:
    if value is None:
        return None
    if pa.types.is_map(kind):
        return {key: _plain(item, kind.item_type) for key, item in value}
    if pa.types.is_struct(kind):
        parts = {field.name: _plain(value[field.name], field.type) for field in kind}
        return tuple(parts.values()) if "0" in parts else parts
    if pa.types.is_list(kind) and pa.types.is_nested(kind.value_type):
        return [_plain(item, kind.value_type) for item in value]
    return value
