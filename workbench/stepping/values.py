"""Which values can be followed, how one is kept, and how a change to it is noticed."""

import copy
import operator
import sys
from collections.abc import Iterator
from datetime import date, timedelta
from enum import Enum, auto
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.cells import identical, identical_frames, same_labels
from workbench.stepping.operation import table_of

SAMPLED_CELLS = 10_000
"""About how many cells of a frame are watched for writes that bypass pandas."""
LARGE_CELLS = 1_000_000
"""From here on, a copy of a table is worth avoiding."""


class Kind(Enum):
    PANDAS = auto()
    FOREIGN = auto()
    """A table of Polars or Arrow that is in memory. To look at a lazy one would run its query."""
    ARRAY = auto()
    INDEX = auto()
    LIST = auto()
    SCALAR = auto()
    ESTIMATOR = auto()
    OTHER = auto()


TABLES = (Kind.PANDAS, Kind.FOREIGN)
_SCALARS = (int, float, str, np.generic, date, timedelta, pd.Period, type(pd.NA))
_FOREIGN = {"polars": ("DataFrame", "Series"), "pyarrow": ("Table", "RecordBatch")}


def kind_of(value: Any) -> Kind:
    """By its type alone, since `isinstance` can wake a lazy proxy."""
    return _kind(type(value))  # type: ignore[arg-type]


@lru_cache(512)
def _kind(cls: type) -> Kind:
    if issubclass(cls, pd.DataFrame | pd.Series):
        return Kind.PANDAS
    if cls is np.ndarray or issubclass(cls, pd.api.extensions.ExtensionArray):
        return Kind.ARRAY
    if issubclass(cls, pd.Index):
        return Kind.INDEX
    if cls is list:
        return Kind.LIST
    if issubclass(cls, _SCALARS):
        return Kind.SCALAR
    if cls.__name__ in _FOREIGN.get(package_of(cls), ()):
        return Kind.FOREIGN
    base = getattr(sys.modules.get("sklearn.base"), "BaseEstimator", ())
    return Kind.ESTIMATOR if issubclass(cls, base) else Kind.OTHER


def package_of(defined: Any) -> str:
    module = getattr(defined, "__module__", None) or type(defined).__module__
    return str(module).partition(".")[0]


def is_large(value: Any) -> bool:
    return kind_of(value) is Kind.PANDAS and value.size > LARGE_CELLS


def cells_read(value: Any) -> int:
    """By copying it, or by seeing whether it has changed."""
    kind = kind_of(value)
    return value.size if kind is Kind.ARRAY else len(value) if kind is Kind.LIST else 0


def frozen(value: Any) -> Any:
    """A copy that later changes do not reach. For pandas, copy-on-write makes it nearly free."""
    match kind_of(value):
        case Kind.PANDAS:
            return value.copy(deep=False)
        case Kind.INDEX:
            return value.view()
        case Kind.FOREIGN:
            return value.clone() if hasattr(value, "clone") else value.slice()
        case Kind.ARRAY | Kind.LIST:
            return value.copy()
        case Kind.ESTIMATOR:
            return copy.copy(value)
    return value


class Watch:
    """Tells whether a value still is as it was.

    While a shallow copy is held, pandas must give a frame new arrays before it writes to it. So
    it is enough to see that the arrays are the same objects, and to sample them for raw writes.
    """

    def __init__(self, value: Any, kept: Any) -> None:
        self.kept, self.kind = kept, kind_of(value)
        self._parts = _parts(value) if self.kind is Kind.PANDAS else []
        self._sample = _sample(kept) if self.kind is Kind.PANDAS else []

    @property
    def overwritten(self) -> bool:
        """Whether a write went past pandas, and so into the copy too."""
        return any(_digest(cells, gaps) != digest for cells, gaps, digest in self._sample)

    def holds_for(self, value: Any) -> bool:
        kept = self.kept
        match self.kind:
            case Kind.PANDAS if self.overwritten:
                return False
            case Kind.PANDAS:
                return _same_objects(_parts(value), self._parts) or self._only_rearranged(value)
            case Kind.FOREIGN:
                return bool(value.equals(kept)) or package_of(type(value)) == "pyarrow"
            case Kind.ARRAY if isinstance(value, np.ndarray):
                return value.shape == kept.shape and value.tobytes() == kept.tobytes()
            case Kind.ARRAY:
                return bool(value.equals(kept))
            case Kind.LIST:
                return _same_objects(value, kept)
            case Kind.ESTIMATOR:
                return _same_objects(_fitted(value), _fitted(kept))
        return True

    def rebase(self, kept: Any) -> None:
        """With a copy that shares no memory, only comparing the cells can tell."""
        self.kept, self._parts, self._sample = kept, [], _sample(kept)

    def only_renamed(self, value: Any) -> bool:
        """Whether no more has changed than the names of its axes, as by `df.index.name = "day"`."""
        if self.kind is not Kind.PANDAS or self.overwritten:
            return False
        before, after = table_of(self.kept), table_of(value)
        if not (before.index.equals(after.index) and before.columns.equals(after.columns)):
            return False
        return all(identical(before.iloc[:, at], after.iloc[:, at]) for at in range(after.shape[1]))

    def _only_rearranged(self, value: Any) -> bool:
        """pandas sometimes gathers a frame's columns into new arrays, which changes no cell."""
        kept = self.kept
        if value.ndim == 2:
            same = identical_frames(kept, value)
        else:
            same = kept.name is value.name and same_labels(kept.index, value.index)
            same = same and identical(kept, value)
        if same:
            self.kept, self._parts = frozen(value), _parts(value)
            self._sample = _sample(self.kept)
        return same


def shared_with(table: Any, array: Any) -> list[Any]:
    """The table's arrays that a write to this one may reach."""
    written = list(_buffers(array))
    held = (each for block in table._mgr.blocks for each in _buffers(block.values))
    return [one for one in held if any(np.may_share_memory(one, other) for other in written)]


def _parts(table: Any) -> list[Any]:
    parts = [table.name] if table.ndim == 1 else []
    for axis in table.axes:
        parts += [axis, *axis.names]
    for block in table._mgr.blocks:
        parts += [block.values, getattr(block.values, "_pa_array", None)]
    return parts


def _buffers(values: Any) -> Iterator[Any]:
    held = [values, *(getattr(values, name, None) for name in ("_ndarray", "_data", "_mask"))]
    return (each for each in held if isinstance(each, np.ndarray) and each.ndim)


def _sample(table: Any) -> list[tuple[Any, Any, int]]:
    stride, found = table.size // SAMPLED_CELLS + 1, []
    for block in table._mgr.blocks:
        mask = getattr(block.values, "_mask", None)
        for buffer in _buffers(block.values):
            cells = buffer[..., ::stride]
            gaps = None if mask is None or buffer is mask else mask[::stride]
            found.append((cells, gaps, _digest(cells, gaps)))
    return found


def _digest(cells: Any, gaps: Any) -> int:
    """pandas itself writes to the memory behind an empty cell, as in `cumsum`."""
    return hash((cells if gaps is None else cells[~gaps]).tobytes())


def _fitted(estimator: Any) -> list[Any]:
    return [value for name, value in vars(estimator).items() if name.endswith("_")]


def _same_objects(first: list[Any], second: list[Any]) -> bool:
    return len(first) == len(second) and all(map(operator.is_, first, second))
