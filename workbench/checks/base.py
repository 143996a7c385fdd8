"""What the checks of ordinary tables share: finding their columns, and naming rows at fault."""

from abc import abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.checks.tables import FrameTable, Others, Table, keys_of
from workbench.checks.validator import Validator
from workbench.engine.outcomes.findings import Level
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.component import Names, declared
from workbench.engine.tables.cells import Mask, Positions
from workbench.engine.tables.column_errors import list_names, suggest_column
from workbench.engine.wording import count, shown
from workbench.errors import WorkbenchError

Columns = Annotated[Names, Field(min_length=1)]

_VALUES_QUOTED, _LONGEST_QUOTE, _ROWS_QUOTED_FROM = 5, 60, 1000


class CheckError(WorkbenchError, ValueError):
    """A table failed its checks, so nothing was written, or a check could not be made."""


@dataclass
class Fault:
    """The rows that are at fault in one way, gathered over the parts of a table.

    There are `total` of them, in `column`. `quotes` holds the first few values, as text.
    """

    says: str
    """What follows "3 rows", such as "with an empty name"."""
    column: Hashable = None
    total: int = 0
    is_partial: bool = False
    """There may be more."""
    rows: Positions | None = None
    """The positions of those in the first part that has any."""
    quotes: dict[str, None] = field(default_factory=dict)

    def add(self, at_fault: Mask, start: int, cells: pd.DataFrame | None = None) -> None:
        """`start` is the position of this part's first row, and `cells` are what to quote."""
        found = np.flatnonzero(at_fault)
        self.total += len(found)
        if self.rows is None and len(found):
            self.rows = found + start
        if cells is not None and len(self.quotes) <= _VALUES_QUOTED:
            self.quotes |= dict.fromkeys(
                map(_quote, keys_of(cells.iloc[found[:_ROWS_QUOTED_FROM]]))
            )

    @property
    def message(self) -> str:
        """The sentence that a result gives."""
        quotes = list(self.quotes)
        quoted = ", ".join(quotes[:_VALUES_QUOTED]) + " and more" * (len(quotes) > _VALUES_QUOTED)
        rows = "At least " * self.is_partial + count(self.total, "row")
        return f"{rows} {self.says}{quoted and ': '}{quoted}."


@declared
class Check(Validator):
    """A validator that needs no time index, and can go through a table part by part."""

    level: Level = Field(default="error", kw_only=True, description="An error stops a write.")

    @property
    def reads(self) -> Sequence[str] | None:
        """The columns that it needs; `None` if they are not known."""
        return getattr(self, "columns", ())

    @property
    def examined(self) -> tuple[str, ...] | None:
        """The columns that it reads, or `None` for all."""
        return None if (reads := self.reads) is None else tuple(reads)

    @property
    def title(self) -> str:
        """What views call it."""
        return f"{type(self).__name__} {', '.join(self.reads or ())}".strip()

    @property
    def needs_every_row(self) -> bool:
        """If so, the first rows of a table say nothing about it."""
        return False

    def validate(self, df: pd.DataFrame) -> ValidationResult:
        return self.judge(FrameTable(df))

    def judge(self, table: Table, others: Others | None = None) -> ValidationResult:
        """As `validate`, where the rows need not all be in memory."""
        reads = self.examined
        result = ValidationResult(validator=type(self).__name__, checked_columns=reads)
        # An empty list of rows has no columns, and no row at fault either.
        if reads and not (len(table) or table.columns):
            return result
        if problem := lacking(table, reads or (), "The table"):
            result.add_error(problem)
            return result
        report = result.add_error if self.level == "error" else result.add_warning
        try:
            for found in self.faults(table, others):
                if isinstance(found, str):
                    report(found)
                elif found.total:
                    report(found.message, column=found.column, rows=found.rows)
        except CheckError as error:
            result.add_error(str(error))
        return result

    @abstractmethod
    def faults(self, table: Table, others: Others | None) -> Iterator[Fault | str]:
        """Rows at fault, or a sentence about the whole table. `CheckError` if it cannot look."""


def numbered(table: Table, columns: Sequence[str] | None) -> Iterator[tuple[int, pd.DataFrame]]:
    """Each part, with the position of its first row."""
    start = 0
    for part in table.parts(columns):
        yield start, part
        start += len(part)


def lacking(table: Table, names: Sequence[str], subject: str) -> str | None:
    """Why the table does not have exactly one column of each name."""
    held = list(table.columns)
    for name in names:
        if held.count(name) > 1:
            return f"{subject} has several columns called {name!r}. Rename all but one."
        if name not in held:
            hint = suggest_column(name, held)
            return f"{subject} has no column {name!r}. {hint}It has {list_names(held) or 'none'}."
    return None


def only(columns: Sequence[str]) -> str | None:
    return columns[0] if len(columns) == 1 else None


def key_name(columns: Sequence[str]) -> str:
    return only(columns) or f"({', '.join(columns)})"


def _quote(value: Any) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(map(_quote, value))})"
    return shown(value, _LONGEST_QUOTE, in_full=not isinstance(value, str))
