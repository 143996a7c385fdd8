"""What a component may know about the run that it is part of."""

from collections.abc import Hashable, Iterable, Mapping
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Self

import pandas as pd

from workbench.engine.tables.labels import wall_bound
from workbench.io.context_variables import set_to

Span = tuple[pd.Timestamp, pd.Timestamp]


@dataclass(frozen=True)
class RunScope:
    """Held in a context variable, not on components, so one can serve several pipelines."""

    timezone: str | None
    start: pd.Timestamp
    end: pd.Timestamp
    """In UTC, like `start`, and excluded."""
    periods: Mapping[str, str] = field(default_factory=dict)
    """How long one value lasts, for the columns whose source declares it."""
    source_columns: frozenset[Hashable] = frozenset()
    """The columns that the sources delivered. Filled in for validators only."""
    renames: tuple[Mapping[Any, str], ...] = ()
    """What each earlier step that renames columns has done, in order."""
    converted_to: str | None = None
    """The zone that an earlier step put the index in, if it named one."""
    asked: Span | None = None
    """The range that the caller gave, where `start` and `end` include the padding of `history=`."""

    @property
    def span(self) -> Span:
        return self.start, self.end

    @property
    def wall_clock(self) -> str | None:
        """The zone whose wall clock a naive index shows."""
        return self.converted_to or self.timezone

    def with_source_columns(self, delivered: Iterable[Hashable]) -> Self:
        for renamed in self.renames:
            delivered = [renamed.get(name, name) for name in delivered]
        return replace(self, source_columns=frozenset(delivered))

    def active(self) -> AbstractContextManager[object]:
        return set_to(_CURRENT, self)


_CURRENT: ContextVar[RunScope | None] = ContextVar("workbench_run_scope", default=None)


def current_scope() -> RunScope | None:
    """`None` when the component is called by itself."""
    return _CURRENT.get()


def on_index_of(frame: pd.DataFrame, bound: pd.Timestamp, zone: str | None) -> pd.Timestamp:
    """An instant as the frame's index counts time: a naive one shows the wall clock of `zone`."""
    if not isinstance(frame.index, pd.DatetimeIndex):
        raise TypeError(
            f"`history` needs timestamps as the index, but a step left a "
            f"{type(frame.index).__name__}. Keep the time index in every transformer."
        )
    return bound if frame.index.tz is not None else wall_bound(bound, zone)


def cut(frame: pd.DataFrame, span: Span, zone: str | None) -> pd.DataFrame:
    start, end = (on_index_of(frame, bound, zone) for bound in span)
    return frame[(frame.index >= start) & (frame.index < end)]


class FollowsPipelineZone:
    """For a component whose zone, left unset, is its pipeline's."""

    _adopted_timezone: str | None = None
    _not_parameters = ("_adopted_timezone",)

    @property
    def own_timezone(self) -> str | None:
        """The zone given to the constructor."""
        return getattr(self, "timezone", None)

    @property
    def market_timezone(self) -> str | None:
        """Its own zone; else the running pipeline's; else that of the last one it was added to."""
        scope = current_scope()
        return self.own_timezone or (scope.timezone if scope else self._adopted_timezone)
