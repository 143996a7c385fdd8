"""Checks of each cell by itself."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from workbench.checks.base import Check, Columns, Fault, numbered
from workbench.checks.tables import Others, Table, comparable
from workbench.engine.params.component import OneOrMany, component, one_or_many
from workbench.engine.tables.cells import Mask


@component
class NotEmpty(Check):
    """Every cell of these columns has a value. Blank text counts as empty.

    >>> NotEmpty("name").validate(pd.DataFrame({"name": ["Ada", " ", None]})).errors
    ['2 rows with an empty name.']
    """

    columns: Columns = Field(description="The columns that must be filled.")

    def faults(self, table: Table, others: Others | None) -> Iterator[Fault]:
        faults = {name: Fault(f"with an empty {name}", name) for name in self.columns}
        for start, part in numbered(table, list(faults)):
            for name, fault in faults.items():
                fault.add(_is_empty(part[name]), start)
        yield from faults.values()


def _is_empty(column: pd.Series) -> Mask:
    empty = column.isna().to_numpy(bool)
    if column.dtype.kind in "OU":
        cells = column.tolist()
        return empty | np.array([isinstance(c, str) and not c.strip() for c in cells], bool)
    # A nullable or Arrow column tells NaN from null.
    return (
        empty | np.isnan(column.to_numpy(float, na_value=0)) if column.dtype.kind == "f" else empty
    )


def _spellings(value: Any) -> set[Any]:
    """One empty cell turns a column of integers into floats."""
    is_whole = isinstance(value, float) and value.is_integer()
    return {value, str(value), str(int(value) if is_whole else value)}


def _in_order(values: Any) -> Any:
    """A set's order differs between processes, and would change the digest of the settings."""
    return one_or_many(sorted(values, key=repr) if isinstance(values, set | frozenset) else values)


@component
class AcceptedValues(Check):
    """Every cell of a column that has a value has one of these.

    >>> AcceptedValues("state", ["open", "paid"]).validate(pd.DataFrame({"state": ["piad"]})).errors
    ["1 row whose state is not accepted: 'piad'."]
    """

    column: str = Field(description="The column to check.")
    values: Annotated[OneOrMany[Any], BeforeValidator(_in_order)] = Field(
        min_length=1, description="A cell matches a value that it equals, or that prints the same."
    )

    @property
    def reads(self) -> Sequence[str]:
        return (self.column,)

    def faults(self, table: Table, others: Others | None) -> Iterator[Fault]:
        fault = Fault(f"whose {self.column} is not accepted", self.column)
        # An enum is stored as its value.
        values = [getattr(value, "_value_", value) for value in self.values]
        accepted = {*filter(pd.api.types.is_hashable, values), *map(str, values)}
        for start, part in numbered(table, self.reads):
            codes, distinct = pd.factorize(comparable(part)[self.column])
            refused = [accepted.isdisjoint(_spellings(value)) for value in distinct.tolist()]
            fault.add(np.array([*refused, False])[codes], start, part)
        yield fault
