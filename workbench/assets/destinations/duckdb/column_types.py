"""The Arrow types that DuckDB stores without changing a value."""

from collections.abc import Iterable

import pyarrow as pa

from workbench.assets.errors import SchemaError


def storable_types(columns: Iterable[pa.Field]) -> pa.Schema:
    """Casting to these types raises where DuckDB would round in silence."""
    return pa.schema(_fields(columns))


def _fields(fields: Iterable[pa.Field]) -> dict[str, pa.DataType]:
    kinds = {field.name: _storable(field.type) for field in fields}
    if len({name.lower() for name in kinds}) < len(kinds):
        raise SchemaError(
            f"DuckDB ignores case, so it cannot tell {list(kinds)} apart. Rename one of them."
        )
    if "" in kinds:
        raise SchemaError("DuckDB cannot hold a column or a dict's key without a name. Name it.")
    return kinds


def _storable(kind: pa.DataType) -> pa.DataType:
    if isinstance(kind, pa.ExtensionType):
        return _storable(kind.storage_type)
    if pa.types.is_struct(kind):
        return pa.struct(_fields(kind))
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return pa.list_(_storable(kind.value_type))
    if pa.types.is_timestamp(kind) and kind.tz:
        return pa.timestamp("us", "UTC")
    if pa.types.is_duration(kind):
        return pa.duration("us")
    if pa.types.is_float16(kind):
        return pa.float32()
    return pa.decimal128(38, min(kind.scale, 38)) if pa.types.is_decimal256(kind) else kind
