"""A user's own function or expression as a check."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from pydantic import Field

from workbench.checks.base import Check, CheckError, Columns, Fault, numbered, only
from workbench.checks.tables import Others, Table
from workbench.engine.outcomes.validation import ValidationResult
from workbench.engine.params.code.lambda_text import as_function, check_lambda_text, is_function
from workbench.engine.params.component import component
from workbench.engine.tables.cells import Mask

if TYPE_CHECKING:
    from workbench.engine.expressions import Expression


@component
class Rule(Check):
    """A condition that every row, or the table as a whole, must meet.

    >>> Rule("amount > 0").validate(pd.DataFrame({"amount": [5, -1]})).errors
    ['1 row against the rule amount > 0: -1.']
    """

    condition: str | Callable[[pd.DataFrame], Any] = Field(
        description="An expression such as amount > 0, or a function such as lambda df: "
        "df.amount.sum() > 0. It gives true for each good row, or once for a good table."
    )
    name: str | None = Field(default=None, description="What findings call it.")
    columns: Columns | None = Field(
        default=None, description="The only columns that it is given. Default: all."
    )
    row_by_row: bool = Field(
        default=False,
        description="The function judges each row by itself, so it can be given a file in parts.",
    )

    def __post_init__(self) -> None:
        if self._expression is None and isinstance(self.condition, str):
            check_lambda_text(self.condition)

    @property
    def holds_lambda_text(self) -> bool:
        """Whether the condition is the text of a lambda."""
        return isinstance(self.condition, str) and self.holds_user_code

    @property
    def holds_user_code(self) -> bool:
        """Whether checking runs your own code."""
        return is_function(self.condition)

    @property
    def _expression(self) -> "Expression | None":
        from workbench.engine.expressions import Expression

        return None if self.holds_user_code else Expression(str(self.condition))

    @property
    def reads(self) -> Sequence[str] | None:
        from workbench.engine.expressions.grammar import NAMED_NUMBERS

        if self.columns or not (expression := self._expression):
            return self.columns
        return [name for name in expression.names if name not in (*NAMED_NUMBERS, "index")]

    @property
    def title(self) -> str:
        own = self.condition
        text = own if isinstance(own, str) else getattr(own, "__name__", "<lambda>")
        return self.name or ("Rule" if text == "<lambda>" else text.strip())

    @property
    def needs_every_row(self) -> bool:
        return not (self.row_by_row or ((found := self._expression) and found.row_wise))

    def judge(self, table: Table, others: Others | None = None) -> ValidationResult:
        if len(table) or table.columns:
            return Check.judge(self, table, others)
        # No row is at fault in an empty list, but a rule of the whole table may refuse it.
        result = ValidationResult(validator=type(self).__name__, checked_columns=self.examined)
        # The types of its columns are not known, so what needs one cannot be asked.
        with suppress(AttributeError, KeyError, TypeError, ValueError):
            verdict = self._function()(_NoRows(columns=list(self.reads or ())))
            if isinstance(verdict, bool | np.bool_) and not verdict:
                report = result.add_error if self.level == "error" else result.add_warning
                report(f"The table has no rows, and does not meet {self._called}.")
        return result

    @property
    def _called(self) -> str:
        return "the rule" + f" {self.title}" * (self.title != "Rule")

    def faults(self, table: Table, others: Others | None) -> Iterator[Fault | str]:
        reads, function = self.reads, self._function()
        fault, holds = Fault(f"against {self._called}", only(reads or ())), True
        parts = [(0, table.whole(reads))] if self.needs_every_row else numbered(table, reads)
        for start, part in parts:
            verdict = function(part.copy(deep=False))
            if isinstance(verdict, bool | np.bool_):
                holds &= bool(verdict)
            else:
                fault.add(~_as_mask(verdict, part.index), start, part if reads else None)
        yield fault if holds else f"The table does not meet {self._called}."

    def _function(self) -> Callable[[pd.DataFrame], Any]:
        expression = self._expression
        return expression.evaluate if expression else as_function(self.condition)


class _NoRows(pd.DataFrame):
    """An empty list of rows, which has every column."""

    def __getitem__(self, key: Any) -> Any:
        return pd.Series([], dtype=object) if isinstance(key, str) else super().__getitem__(key)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self[name]


def _as_mask(verdict: Any, index: pd.Index) -> Mask:
    """A row for which the condition is unknown does not meet it."""
    labels = getattr(verdict, "index", None)
    if isinstance(labels, pd.Index) and not labels.equals(index):
        if not (labels.is_unique and len(labels) == len(index) and index.isin(labels).all()):
            raise CheckError(
                "The rule's result is on another index than the table. Give a mask of the "
                "table's own rows, or end the function with `.all()`."
            )
        verdict = verdict.reindex(index)
    cells = np.asarray(verdict)
    if cells.dtype == object:
        cells = np.where(pd.isna(cells), False, cells)
        cells = (
            cells.astype(bool) if all(type(c) in (bool, np.bool_) for c in cells.flat) else cells
        )
    if cells.ndim not in (1, 2) or len(cells) != len(index) or (cells.size and cells.dtype != bool):
        raise CheckError(
            f"The rule gave a {type(verdict).__name__} that is no mask of its {len(index):,} rows. "
            "Give True or False for each row, or once for the table."
        )
    return np.asarray(cells if cells.ndim == 1 else cells.all(axis=1), bool)
