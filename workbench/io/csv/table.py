"""A table of raw strings that knows where each of its cells was read."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from workbench.io.csv.sheet import Floats, Positions, TextColumn
from workbench.io.text import Choice, TableError

_MOST_SKIPPED = 20


@dataclass(frozen=True, eq=False, repr=False)
class Table:
    """Named columns of raw strings."""

    columns: dict[str, TextColumn]
    lines: Positions
    header_line: int
    notes: dict[int, list[str]] = field(default_factory=dict)
    """The rows that were left out, by line. Empty rows are not listed."""
    fields: dict[str, int | Positions] = field(default_factory=dict)
    """Where in its line each column lies, from 0: row by row if the table was turned."""
    headings: dict[str, str] = field(default_factory=dict)
    """All that a header of several rows says above each column."""
    numbers: dict[str, Floats] = field(default_factory=dict)
    """What a workbook stores as numbers, which have one reading; NaN for other cells."""

    def heading(self, name: str | None) -> str:
        return self.headings.get(name or "", name or "")


class FaultyRowsError(TableError):
    """Some rows cannot be read, where the others can."""

    rows: Positions = np.zeros(0, np.int64)
    """Their positions, for the caller that knows their lines."""

    def at(self, rows: Sequence[int] | Positions) -> Self:
        self.rows = np.asarray(rows, np.int64)
        return self

    def leaving_out(self, lines: Positions, total: int) -> Self:
        """Offer to skip their lines, unless they are too many to be slips."""
        if 0 < len(lines) <= _MOST_SKIPPED and len(lines) < total:
            label = "Leave that row out" if len(lines) == 1 else "Leave such rows out"
            skip = Choice(label, {"skip_lines": np.unique(lines).tolist()})
            self.reword(self.cause, [*self.choices, skip])
        return self
