"""Checks of keys: that none repeats, and that each is in another table."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, Field

from workbench.checks.base import (
    Check,
    CheckError,
    Columns,
    Fault,
    key_name,
    lacking,
    numbered,
    only,
)
from workbench.checks.tables import FrameTable, Others, Table, comparable, keys_of
from workbench.engine.params.component import component
from workbench.engine.tables.cells import Mask

MAX_SUSPECTS = 100_000
"""In a file, the rows with a repeated hash that are compared by value."""


@component
class Unique(Check):
    """No two rows have the same values in these columns. A key with an empty part is passed over.

    >>> Unique(["day", "shop"]).validate(pd.DataFrame({"day": [1, 1], "shop": ["a", "b"]})).errors
    []
    """

    columns: Columns = Field(description="The column, or the few, that identify a row.")

    def faults(self, table: Table, others: Others | None) -> Iterator[Fault]:
        fault = Fault(f"with a repeated {key_name(self.columns)}", only(self.columns))
        if isinstance(table, FrameTable):
            rows, keys = np.arange(len(table)), comparable(table.whole(self.columns))
        else:
            rows, fault.is_partial = self._suspects(table)
            if not len(rows):
                return
            keys = pd.concat(
                comparable(part.iloc[rows[(rows >= start) & (rows < start + len(part))] - start])
                for start, part in numbered(table, self.columns)
            )
        repeated = keys.duplicated(keep=False).to_numpy() & _is_whole(keys)
        fault.add(repeated, 0, keys)
        fault.rows = rows[repeated]
        yield fault

    def _suspects(self, table: Table) -> tuple[Any, bool]:
        """The positions of rows whose key's hash repeats, and whether some are left out."""
        hashes, whole = np.empty(len(table), np.int64), np.empty(len(table), bool)
        for start, part in numbered(table, self.columns):
            keys, here = comparable(part), slice(start, start + len(part))
            hashes[here], whole[here] = list(map(hash, keys_of(keys))), _is_whole(keys)
        ordered = hashes[whole]
        ordered.sort()
        repeats = ordered[1:][ordered[1:] == ordered[:-1]]
        rows = np.flatnonzero(whole & np.isin(hashes, np.unique(repeats[:MAX_SUSPECTS])))
        # By hash, so that the cut keeps the copies of a key together.
        chosen = rows[np.argsort(hashes[rows], kind="stable")[:MAX_SUSPECTS]]
        return np.sort(chosen), len(rows) > MAX_SUSPECTS


def _is_whole(keys: pd.DataFrame) -> Mask:
    return keys.notna().to_numpy(bool).all(axis=1)


def _name_of(table: Any) -> Any:
    """An asset, its class or a record pipeline stands for its name."""
    names = (getattr(table, each, None) for each in ("DOMAIN_ID", "qualified_key", "key"))
    return next((name for name in names if isinstance(name, str)), table)


@component
class KeysPresent(Check):
    """Every key in these columns is in another asset, or in another record pipeline's output.

    >>> KeysPresent("customer", among="customers", key="id")
    KeysPresent(columns=['customer'], among='customers', key=['id'])
    """

    columns: Columns = Field(description="The column, or the few, that refer to the other table.")
    among: Annotated[str, BeforeValidator(_name_of)] = Field(
        min_length=1, description="The name of the other asset, or the other pipeline's domain."
    )
    key: Columns | None = Field(
        default=None, description="The other table's columns. Default: those of the same names."
    )

    def __post_init__(self) -> None:
        if self.key is not None and len(self.key) != len(self.columns):
            raise ValueError("`key` must name as many columns as `columns`, in the same order.")

    def faults(self, table: Table, others: Others | None) -> Iterator[Fault]:
        fault = Fault(f"whose {key_name(self.columns)} is not in {self.among}", only(self.columns))
        known = self._known(others, self.key or self.columns)
        for start, part in numbered(table, self.columns):
            keys = comparable(part)
            absent = np.array([key not in known for key in keys_of(keys)], bool)
            fault.add(absent & _is_whole(keys), start, keys)
        yield fault

    def _known(self, others: Others | None, key: Sequence[str]) -> set[Any]:
        if others is None:
            raise CheckError(
                f"Only an asset or a record pipeline can look in {self.among}. Put this check in "
                "the `checks` of one, as in `from_pipeline(pipeline, checks=[...])`."
            )
        if (other := others(self.among)) is None:
            raise CheckError(f"Nothing is stored for {self.among}. Write that first.")
        if not len(other):
            return set()
        if problem := lacking(other, key, self.among):
            raise CheckError(f"{problem} Name its own columns in `key`.")
        return {each for part in other.parts(key) for each in keys_of(comparable(part))}
