"""How many rows a table has."""

from collections.abc import Iterator
from typing import Annotated

from pydantic import Field

from workbench.checks.base import Check
from workbench.checks.tables import Others, Table
from workbench.engine.params.component import Integer, component
from workbench.engine.wording import count

_Count = Annotated[Integer, Field(ge=0)]


@component
class RowCount(Check):
    """The table has at least, and at most, so many rows. By default it has at least one.

    >>> import pandas as pd
    >>> RowCount(at_least=24).validate(pd.DataFrame({"hour": range(23)})).errors
    ['The table has 23 rows, and needs at least 24.']
    """

    at_least: _Count = Field(default=1, description="The fewest rows.")
    at_most: _Count | None = Field(default=None, description="The most rows. Default: no limit.")

    def __post_init__(self) -> None:
        if self.at_most is not None and self.at_most < self.at_least:
            raise ValueError(f"`at_most` is below `at_least`, {self.at_least}. Lower that too.")

    @property
    def needs_every_row(self) -> bool:
        return True

    def faults(self, table: Table, others: Others | None) -> Iterator[str]:
        has = f"The table has {count(len(table), 'row')}"
        if len(table) < self.at_least:
            yield f"{has}, and needs at least {self.at_least:,}."
        elif self.at_most is not None and len(table) > self.at_most:
            yield f"{has}, and may have at most {self.at_most:,}."
