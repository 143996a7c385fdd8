"""Rows of plain values as a frame, with nothing rounded or coerced."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

import pandas as pd

MOST_FIELDS = 2000
"""Past this, the keys are data and not field names. The row stepper still shows them all."""


def as_fields(raw: Any) -> Mapping[Any, Any]:
    return raw if isinstance(raw, Mapping) else {"value": raw}


def field_names(rows: Sequence[Mapping[Any, Any]]) -> list[Any]:
    return list(islice({name: None for row in rows for name in row}, MOST_FIELDS))


def frame_of(
    rows: Sequence[Mapping[Any, Any]], labels: Sequence[int], names: Sequence[Any] | None = None
) -> pd.DataFrame:
    index = pd.Index(labels, dtype="int64")
    names = field_names(rows) if names is None else names
    columns = {name: _column([row.get(name) for row in rows], index) for name in names}
    return pd.DataFrame(columns, index=index)


def _column(values: list[Any], index: pd.Index) -> pd.Series:
    kinds = {type(value) for value in values} - {type(None)}
    largest = max((abs(value) for value in values if type(value) is int), default=0)
    nullable = any(value is None for value in values)
    dtype = "object"
    if kinds == {int} and largest < 2**63:
        dtype = "Int64" if nullable else "int64"
    elif kinds == {bool}:
        dtype = "boolean" if nullable else "bool"
    elif float in kinds and kinds <= {float, int} and largest <= 2**53:
        dtype = "float64"
    elif kinds == {str} and all(value is None or _encodable(value) for value in values):
        dtype = "str"
    return pd.Series(values, index=index, dtype=dtype)


def _encodable(text: str) -> bool:
    """JSON can spell half of a surrogate pair, which Arrow's text cannot hold."""
    return text.isascii() or not any("\ud800" <= letter <= "\udfff" for letter in text)
