"""Which rows and columns the key of `[]`, `loc`, `iloc`, `at` or `iat` points at."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.links import Rows
from workbench.engine.tables.cells import Positions
from workbench.stepping.operation import Operand, Operation, UserFunction
from workbench.stepping.rules.tools.alignment import by_label, by_position, dimensions, is_labelled
from workbench.stepping.rules.tools.arguments import leaves, plain
from workbench.stepping.rules.tools.registry import NotCoveredError
from workbench.stepping.rules.tools.repetition import row_numbers

ACCESSORS = ("", "loc.", "iloc.", "at.", "iat.")
_ALL = slice(None)


@dataclass(frozen=True)
class Place:
    rows: Positions | None
    """`None` for all, as they are."""
    columns: Positions
    one_row: bool
    one_column: bool
    """The key is a single label or position, which takes a dimension away."""
    row_key: Any
    by_labels: bool
    """The rows were found by their labels, and not by a mask or by position."""


def place_of(operation: Operation, value: Any, table: pd.DataFrame) -> Place:
    """In `value`, whose table this is: the subject, or the result of an assignment."""
    accessor = operation.calls[0].name if operation.calls[1:] else ""
    key = (operation.call.args or ())[0]
    if any(callable(leaf) or isinstance(leaf, UserFunction) for leaf in leaves(key)):
        raise NotCoveredError
    positional = accessor in ("iloc", "iat") or not is_labelled(value)
    row_key, column_key = _split(key, accessor, value, positional)
    # numpy takes no notice of a mask's labels.
    given = plain if is_labelled(value) else _unlabelled
    rows = _find(given(row_key), table.index, positional, bare=not accessor)
    columns = _find(given(column_key), table.columns, positional, bare=False)
    if not is_labelled(value) and np.ndim(rows) and np.ndim(columns):
        paired = not isinstance(row_key, slice) and not isinstance(column_key, slice)
        if paired or np.ndim(rows) > 1:
            raise NotCoveredError
    counted = isinstance(row_key, slice) and not accessor and not _has_labels(row_key)
    return Place(
        None if rows is None else np.atleast_1d(rows),
        np.arange(table.shape[1]) if columns is None else np.atleast_1d(columns),
        rows is not None and not np.ndim(rows),
        dimensions(value) == 1 or (columns is not None and not np.ndim(columns)),
        row_key,
        not (positional or counted or rows is None or is_mask(plain(row_key))),
    )


def is_mask(key: Any) -> bool:
    if dimensions(key) != 1 or isinstance(key, pd.MultiIndex):
        return False
    return pd.api.types.infer_dtype(key) == "boolean"


def mask_rows(mask: Operand, value: Any) -> Rows:
    """The mask's row for each row of the value."""
    if is_labelled(mask.value) and is_labelled(value):
        return by_label(mask.table.index, value.index)
    return by_position(len(mask.table), len(value))


def _unlabelled(key: Any) -> Any:
    key = plain(key)
    return key.array if isinstance(key, pd.Series) else key


def _has_labels(key: slice) -> bool:
    return not all(end is None or pd.api.types.is_integer(end) for end in leaves(plain(key)))


def _split(key: Any, accessor: str, value: Any, positional: bool) -> tuple[Any, Any]:
    bare = plain(key)
    if dimensions(bare) == 2 or (positional and isinstance(key, tuple) and dimensions(value) == 1):
        raise NotCoveredError
    if dimensions(value) == 1:
        return key, _ALL
    if not accessor and not positional:
        return (key, _ALL) if isinstance(key, slice) or is_mask(bare) else (_ALL, key)
    if not isinstance(key, tuple) or len(key) != 2:
        return key, _ALL
    # pandas first reads `loc["a", "b"]` as one label of a MultiIndex.
    nested = accessor == "loc" and isinstance(value.index, pd.MultiIndex)
    if nested and all(map(pd.api.types.is_scalar, bare)) and bare in value.index:
        return key, _ALL
    return key[0], key[1]


def _find(key: Any, labels: pd.Index, positional: bool, *, bare: bool) -> Any:
    if key is Ellipsis or (isinstance(key, slice) and key == _ALL):
        return None
    if is_mask(key) and (not is_labelled(key) or key.index.equals(labels)):
        return np.flatnonzero(pd.Series(key, copy=False).to_numpy(bool, na_value=False))
    if positional and not is_mask(key):
        return np.arange(len(labels))[np.asarray(key, np.intp) if dimensions(key) else key]
    numbers = row_numbers(labels)
    return np.asarray(numbers[key] if bare else numbers.loc[key])
