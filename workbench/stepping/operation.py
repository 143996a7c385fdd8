"""One recorded call, operator or assignment: what the recorder keeps, and what rules read."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.tables.adapter import as_frame


@dataclass(frozen=True, eq=False)
class Operand:
    """A value whose cells can be followed, as it was when the operation got it.

    It is a frame, Series, Index or array, a number or list made from one, or a fitted estimator.
    """

    input: int
    """Its position in `Operation.operands`, which a link to it gives as its `input`."""
    value: Any

    @cached_property
    def table(self) -> pd.DataFrame:
        return table_of(self.value)


@dataclass(frozen=True, eq=False)
class UserFunction:
    """A function of the user's that pandas called for each row, cell or group.

    A rule may read its source, and must never call it.
    """

    function: Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Call:
    """One link of a chain such as `.groupby("region")["net"].sum()`.

    Operators and subscripts go by their methods' names, such as `__add__`, `__rmul__`,
    `__getitem__`, `__setitem__`, `__delitem__` and `__setattr__`. `df.price` is a `__getitem__`.
    """

    name: str
    args: tuple[Any, ...] | None = None
    """`None` for an attribute that is not called, such as `loc`, `str` or `values`.

    An `Operand` stands in for each such value, also inside a list, tuple or dict; and for what a
    callable given to `assign`, `loc`, `where` and the like returned. Other containers are copies.
    """
    kwargs: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Operation:
    """From one value that can be followed to the next."""

    subject: Operand | None
    """What the first call is made on. With `None`, that call is of `function`."""
    calls: tuple[Call, ...]
    """A function is named after its top package, as in `pandas.concat` or `numpy.where`."""
    result: Any
    """After an assignment, `del`, `insert`, `update`, `fit` or `inplace=True`: the subject."""
    operands: tuple[Operand, ...]
    """Each use of a value has its own, so both sides of a self-join are here. The subject leads."""
    function: Callable[..., Any] | None = None
    part: int | None = None
    """Where a call gave several values, as `train_test_split` does: which of them `result` is."""
    scope: Mapping[str, Any] = field(default_factory=dict)
    """For `query` and `eval`: the variables that the text names with `@`, as arguments are kept."""
    parts: tuple[Any, ...] = ()
    """For `train_test_split`: all that it gave, since one part may tell the rows of another."""

    @cached_property
    def table(self) -> pd.DataFrame:
        """The result, as the table whose positions the links give."""
        return table_of(self.result)

    @property
    def call(self) -> Call:
        return self.calls[-1]


def table_of(value: Any) -> pd.DataFrame:
    """An array or a list is a table by position, and anything else is a table of one cell."""
    if (frame := as_frame(value)) is not None:
        return frame
    if isinstance(value, pd.MultiIndex):
        return value.to_frame(index=False, allow_duplicates=True)
    if isinstance(value, pd.Index):
        return value.to_frame(index=False, name="value" if value.name is None else value.name)
    if isinstance(value, np.ndarray) and value.ndim in (1, 2):
        return pd.DataFrame(value, copy=False)
    is_column = isinstance(value, pd.api.extensions.ExtensionArray | list)
    return pd.Series(value if is_column else [value], name="value", copy=False).to_frame()
