"""How far past its own time each row of a column has read, and how a link passes that on."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from workbench.engine.links.rows import Floats, Rows

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord


class Cause(NamedTuple):
    step: "StepRecord"
    declared: bool


@dataclass(frozen=True, eq=False)
class Leads:
    """In microseconds, and -inf for reading nothing. Columns with one history share one."""

    overall: Floats
    """Negative for a lagged column, which a later step may shift forward by that much."""
    by_cause: dict[Cause, Floats] = field(default_factory=dict)
    unseen: frozenset["StepRecord"] = frozenset()
    """The steps on the way whose links do not say what was read."""


def combined(parts: Sequence[Leads], height: int) -> Leads:
    """The furthest of each part."""
    if len(parts) < 2:
        return parts[0] if parts else Leads(np.full(height, -np.inf))
    by_cause: dict[Cause, Floats] = {}
    for part in parts:
        for cause, lead in part.by_cause.items():
            by_cause[cause] = np.maximum(lead, by_cause.get(cause, -np.inf))
    unseen = frozenset["StepRecord"]().union(*(part.unseen for part in parts))
    return Leads(reduce(np.maximum, (part.overall for part in parts)), by_cause, unseen)


def through(leads: Leads, rows: Rows, given: Floats, own: Floats, cause: Cause) -> Leads:
    """The leads of rows at the times `own`, which read `rows` of an input at the times `given`."""
    own = np.where(own > -np.inf, own, np.inf)
    overall = rows.largest(leads.overall + given) - own
    moved = {earlier: rows.largest(lead + given) - own for earlier, lead in leads.by_cause.items()}
    if (overall > 0).any():
        moved[cause] = np.where(rows.largest(given) > own, overall, -np.inf)
    # A cause that no longer reaches ahead is forgotten.
    ahead = {c: np.where(lead > 0, lead, -np.inf) for c, lead in moved.items() if (lead > 0).any()}
    return Leads(overall, ahead, leads.unseen)
