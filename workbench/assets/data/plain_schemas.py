"""Conforming a frame column by column, where its schema has only plain types and bounds.

The rows with each column's least, greatest and first empty cell then stand for all. Those go the
usual way, so pydantic still judges the bounds, and decides each column's type.
"""

from collections.abc import Callable
from dataclasses import fields
from datetime import date, datetime
from typing import Any

import pandas as pd
from pydantic import BaseModel, Field

from workbench.assets.errors import SchemaError

_KINDS = {int: "i", float: "if", bool: "b", datetime: "M"}
"""The kinds of dtype whose values a field takes unchanged."""
_BOUNDS = tuple(map(type, Field(ge=0, gt=0, le=0, lt=0).metadata))
_HOOKS = (
    "__init__",
    "model_post_init",
    "model_validate",
    "model_dump",
    "__get_pydantic_core_schema__",
)
_HARMLESS_CONFIG = {"title", "frozen", "extra"}


def by_column(
    frame: pd.DataFrame, model: type[BaseModel], by_row: Callable[[pd.DataFrame], pd.DataFrame]
) -> pd.DataFrame | None:
    """What `by_row(frame)` gives, or `None` if only that can tell. The index is the frame's."""
    if not (frame.columns.is_unique and _is_plain(model)):
        return None
    rows = set()
    for name, field in model.model_fields.items():
        if name not in frame.columns or not _passes_unchanged(frame[name], field):
            return None
        column = frame[name]
        empty = column.isna().to_numpy()
        rows |= {empty.argmin(), empty.argmax()}
        if field.metadata:
            rows |= {column.argmin(), column.argmax()}
    try:
        sample = by_row(frame.iloc[sorted(rows)])
    except SchemaError:  # The usual way names the first row at fault.
        return None
    return frame[list(sample.columns)].astype(dict(sample.dtypes))


def _is_plain(model: type[BaseModel]) -> bool:
    decorators = model.__pydantic_decorators__  # Validators, serializers and computed fields.
    has_decorators = any(getattr(decorators, kind.name) for kind in fields(decorators))
    own = [vars(base) for base in model.__mro__ if base not in BaseModel.__mro__]
    has_hooks = any(name in names for names in own for name in _HOOKS)
    config = model.model_config
    is_usual = config.keys() <= _HARMLESS_CONFIG and config.get("extra") != "allow"
    return is_usual and bool(model.model_fields) and not (has_decorators or has_hooks)


def _passes_unchanged(column: pd.Series, field: Any) -> bool:
    if field.alias or field.validation_alias or field.exclude or getattr(field, "exclude_if", None):
        return False
    if not all(isinstance(rule, _BOUNDS) for rule in field.metadata):
        return False
    kind = next((k for k in (*_KINDS, str, date) if field.annotation in (k, k | None)), None)
    filled, dtype = column.count(), column.dtype
    has_gaps = filled < len(column)
    if not filled or (has_gaps and (field.annotation is kind or kind in (bool, date))):
        return False
    if kind is date:
        return bool(dtype == "object") and set(map(type, column.array)) == {date}
    if kind is str:
        return isinstance(dtype, pd.StringDtype)
    is_numpy_based = not isinstance(dtype, pd.ArrowDtype | pd.SparseDtype)
    return kind is not None and is_numpy_based and dtype.kind in _KINDS[kind]
