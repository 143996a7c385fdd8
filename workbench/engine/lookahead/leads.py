"""How far past its own time each row of a column has read, and how a link passes that on."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial, reduce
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

    _overall: "Floats | Callable[[], Floats]"
    by_cause: dict[Cause, Floats] = field(default_factory=dict)
    unseen: frozenset["StepRecord"] = frozenset()
    """The steps on the way whose links do not say what was read."""
    is_lagged: bool = False
    """It reads nothing ahead, and is no combination, so that no long chain waits on it."""

    @cached_property
    def overall(self) -> Floats:
        """Negative for a lagged column, which a later step may shift forward by that much.

        Few lagged columns are moved again, so theirs is not held until it is asked for.
        """
        return self._overall() if callable(self._overall) else self._overall


def reading_nothing(height: int, unseen: frozenset["StepRecord"] = frozenset()) -> Leads:
    return Leads(np.broadcast_to(-np.inf, height), {}, unseen, is_lagged=True)


def combined(parts: Sequence[Leads], height: int) -> Leads:
    """The furthest of each part."""
    if len(parts) < 2:
        return parts[0] if parts else reading_nothing(height)
    by_cause: dict[Cause, Floats] = {}
    for part in parts:
        for cause, lead in part.by_cause.items():
            by_cause[cause] = np.maximum(lead, by_cause.get(cause, -np.inf))
    unseen = frozenset["StepRecord"]().union(*(part.unseen for part in parts))

    def furthest() -> Floats:
        return reduce(np.maximum, (part.overall for part in parts))

    lagged = all(part.is_lagged for part in parts)
    return Leads(furthest if lagged else furthest(), by_cause, unseen)


def through(leads: Leads, rows: Rows, given: Floats, own: Floats, cause: Cause) -> Leads:
    """The leads of rows at the times `own`, which read `rows` of an input at the times `given`."""

    def moved(lead: Floats) -> Floats:
        return rows.largest(lead + given) - np.where(own > -np.inf, own, np.inf)

    if not ((overall := moved(leads.overall)) > 0).any():
        return Leads(partial(moved, leads.overall), {}, leads.unseen, is_lagged=True)
    causes = {earlier: moved(lead) for earlier, lead in leads.by_cause.items()}
    causes[cause] = np.where(rows.largest(given) > own, overall, -np.inf)
    # A cause that no longer reaches ahead is forgotten.
    ahead = {c: np.where(lead > 0, lead, -np.inf) for c, lead in causes.items() if (lead > 0).any()}
    return Leads(overall, ahead, leads.unseen)
