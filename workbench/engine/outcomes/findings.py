"""Something wrong with the data, found by a step that did not itself fail."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

from workbench.engine.tables.cells import Positions

Level = Literal["error", "warning"]
Kind = Literal["gap", "off_grid", "coarse", "day_length", "unmatched", "no_rows"]
"""Values that are missing, between the grid's stamps, or rarer than rows; a day's wrong rows;
cells that a lookup left empty; an empty table."""


@dataclass(frozen=True)
class Finding:
    """`start` and `end` are row labels, and `end` is excluded.

    `step` reported it, and `first_seen` is the earliest step that already held those values.
    A trace fills in both.
    """

    level: Level
    """How serious it is."""
    message: str
    """What was found."""
    column: Hashable | None = None
    """The column that it is about, if there is one."""
    start: Any = None
    end: Any = None
    first_seen: str | None = None
    step: str | None = None
    kind: Kind | None = field(default=None, compare=False)
    """Set where a step can often put the fault right."""
    rows: Positions | None = field(default=None, compare=False, repr=False)
    """The positions of the rows at fault, where they are not one stretch."""
    input: int | None = field(default=None, compare=False, repr=False)
    """Which of the step's inputs holds those rows; `None` for its own table."""
