"""What a join did with the rows of its two sides, read from its links."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from workbench.engine.tables.cells import Positions

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord


@dataclass(frozen=True)
class Join:
    """The rows of each side that have no partner, and the left rows that have several.

    `left_only` and `right_only` count the former, and `repeated` the latter.
    """

    left_only: int
    right_only: int
    repeated: int
    rows: dict[str, tuple[int | None, Positions]] = field(compare=False, repr=False)
    """For each count, by its name: the input that holds its rows, and their positions there.

    For `repeated` the input is `None`, and the rows are all the copies in the join's own table.
    """


def join_of(step: "StepRecord") -> Join | None:
    sides = step.links.carrying if step.kind == "join" and not step.links.inferred else []
    taken = [link.rows.taken for link in sides if link.rows and link.rows.taken is not None]
    if len(sides) != 2 or len(taken) != 2:
        return None
    paired = (taken[0] >= 0) & (taken[1] >= 0)
    left, right = (
        np.bincount(rows[paired], minlength=len(step.linked(link.input).table))
        for link, rows in zip(sides, taken, strict=True)
    )
    alone = np.flatnonzero(left == 0), np.flatnonzero(right == 0)
    copies = np.flatnonzero(paired)[left[taken[0][paired]] > 1]
    rows: dict[str, tuple[int | None, Positions]] = {
        "left_only": (sides[0].input, alone[0]),
        "right_only": (sides[1].input, alone[1]),
        "repeated": (None, copies),
    }
    return Join(len(alone[0]), len(alone[1]), int((left > 1).sum()), rows)
