"""The rows of a Parquet file whose columns equal given values."""

from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from enum import Enum
from functools import reduce
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa

from workbench.engine.tables.column_errors import list_names, suggest_column


def matching(parquet: Any, criteria: Mapping[str, Any]) -> pa.Table:
    """Other columns are read only from the row groups that hold a match."""
    import pyarrow.compute as pc

    if not criteria:
        return parquet.read()
    schema = parquet.schema_arrow
    wanted = {name: _scalar(schema, name, value) for name, value in criteria.items()}
    parts = [schema.empty_table()]
    for group in range(parquet.num_row_groups):
        columns = parquet.read_row_group(group, columns=list(wanted))
        tests = (
            pc.is_null(columns[name], nan_is_null=True)
            if value is None
            else pc.equal(columns[name], value)
            for name, value in wanted.items()
        )
        keep = reduce(pc.and_, tests)
        if pc.any(keep).as_py():
            parts.append(parquet.read_row_group(group).filter(keep))
    return pa.concat_tables(parts)


def _scalar(schema: pa.Schema, name: str, given: Any) -> pa.Scalar | None:
    if name not in schema.names:
        raise ValueError(
            f"There is no column {name!r}. {suggest_column(name, schema.names)}"
            f"The columns are {list_names(schema.names, limit=30)}."
        )
    kind, value = schema.field(name).type, _plain(given)
    if pd.isna(value) is True:
        return None
    if pa.types.is_nested(kind):
        raise ValueError(f"Column {name!r} is nested. Use `get`, and filter the frame.")
    try:
        if _comparable(value, kind):
            # Through text, since a cast from a float would round it to the column's scale.
            exact = str(value) if pa.types.is_decimal(kind) else value
            return pa.scalar(exact).cast(kind)
    except (pa.ArrowException, OverflowError):
        pass
    raise ValueError(
        f"Column {name!r} holds {kind}, so no cell can equal {given!r}. Give a value of that type."
    )


def _plain(value: Any) -> Any:
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, np.number | np.bool_):
        return value.item()
    return str(value) if isinstance(value, UUID) else value


def _comparable(value: Any, kind: pa.DataType) -> bool:
    """Arrow would also read a number as text or as a date, and guess a missing time zone."""
    if pa.types.is_string(kind):
        return isinstance(value, str)
    if isinstance(value, str):
        return True
    if pa.types.is_timestamp(kind):
        return isinstance(value, datetime) and (value.tzinfo is None) == (kind.tz is None)
    if pa.types.is_date(kind):
        midnight = not isinstance(value, datetime) or value.time() == datetime.min.time()
        return isinstance(value, date) and midnight and getattr(value, "tzinfo", None) is None
    is_number = isinstance(value, int | float | Decimal) and not isinstance(value, bool)
    numeric = pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind)
    return is_number if numeric else pa.scalar(value).type == kind
