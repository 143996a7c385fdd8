"""What a search for look-ahead found, and what it could not examine."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from workbench.engine.html import html_table
from workbench.engine.tables.column_errors import list_names
from workbench.engine.wording import count, lasting

if TYPE_CHECKING:
    from workbench.engine.lookahead.lateness import Lateness
    from workbench.engine.trace.step_record import StepRecord

_ITEMS_SHOWN = 20

Trail = list[tuple["StepRecord", int]]
"""Steps, each with the position of a column in it."""


@dataclass(frozen=True)
class Lookahead:
    """A column that reads rows later than its own."""

    step: str
    """The step that introduced it."""
    column: Hashable
    """A column of the result."""
    reach: pd.Timedelta
    """The furthest that a row reads past its own time, or past its decision if there is one."""
    declared: bool
    """Reading ahead is that step's stated purpose."""
    line: int | None = None
    """Where in the user's code it first reads ahead, if that was seen."""
    trail: Callable[[], Trail] = field(default=list, compare=False, repr=False)
    """The columns that carry it, from the result back to that step. Their names may differ."""

    def __str__(self) -> str:
        how = "as declared by" if self.declared else "because of"
        where = self.step if self.line is None else f"{self.step} (line {self.line})"
        return f"{self.column!r} reads {lasting(self.reach.value)} ahead, {how} {where}."


@dataclass(frozen=True)
class LateColumn(Lookahead):
    """A column that is not known when its forecast is made. `step` is the one that made it."""

    _lateness: "Lateness" = field(kw_only=True, compare=False, repr=False)

    @property
    def rows(self) -> pd.Index:
        """The labels of the rows that are late."""
        return self._lateness.rows()

    @property
    def which_rows(self) -> str:
        """Those in words, such as `the hours from 11:00`."""
        return self._lateness.which_rows

    @property
    def inputs(self) -> list[Hashable]:
        """The source columns that make it late, the latest first."""
        return [name for each in self._lateness.late_inputs for name in each.names]

    @property
    def remedy(self) -> str:
        """Such as `a lag of 2 days is safe`."""
        return self._lateness.remedy

    def __str__(self) -> str:
        worst, length = self._lateness.late_inputs[0], lasting(self.reach.value)
        return (
            f"{self.column} is known too late for {self.which_rows}; {self.remedy}. "
            f"It needs {worst}, which comes up to {length} after the decision."
        )


class Feature(NamedTuple):
    """A column that was held against the deadline, with its `item` if it is late."""

    column: Hashable
    lateness: "Lateness"
    item: LateColumn | None
    is_unseen: bool
    """What it reads is not all known, so that it is not shown to be in time."""


@dataclass(frozen=True)
class Terms:
    """What a search took as given."""

    decision: str | None = None
    timezone: str = ""
    targets: Sequence[Hashable] = ()
    """The columns of the result that were exempt."""
    assumed: Sequence[Hashable] = ()
    """The source columns that were taken to be known at the end of their interval."""
    timeless: Sequence[Hashable] = ()
    """Those that were taken to be always known, since their rows have no times."""


class Lookaheads(list[Lookahead]):
    """Surprises first, and otherwise in the order of the result's columns.

    `terms` are the decision time and all else that was taken as given, and `features` the columns
    that were judged against it.
    """

    def __init__(
        self,
        found: Iterable[Lookahead] = (),
        unprobed: Mapping[str, str] | None = None,
        terms: Terms | None = None,
        features: Sequence[Feature] = (),
    ) -> None:
        super().__init__(sorted(found, key=lambda item: item.declared))
        self.unprobed = dict(unprobed or {})
        """For each step that could not be seen into: why."""
        self.terms, self.features = terms or Terms(), features

    @property
    def surprises(self) -> list[Lookahead]:
        """Those that no step declared."""
        return [item for item in self if not item.declared]

    @property
    def verdict(self) -> str:
        """The first sentence of the summary."""
        leaky = len({item.column for item in self.surprises})
        if (decision := self.terms.decision) is None:
            said = [f"Undeclared look-ahead: {count(leaky, 'column') if leaky else 'none found'}"]
        else:
            when = f"{decision} ({self.terms.timezone})" if self.terms.timezone else decision
            among = f" of {count(len(self.features), 'column')}" if self.features else " found"
            said = [f"Known too late for {when}: {f'{leaky:,}' if leaky else 'none'}{among}"]
        if declared := sum(item.declared for item in self):
            said.append(f"declared: {count(declared, 'column')}")
        if self.unprobed:
            said.append(f"{count(len(self.unprobed), 'step')} could not be examined")
        return "; ".join(said) + "."

    @property
    def caveats(self) -> list[str]:
        """The rest of the summary: what was taken as given, and what was not tested."""
        terms = self.terms
        listed = {
            "Exempt as targets": terms.targets,
            "Taken as known at the end of their interval, for want of `known`": terms.assumed,
            "Taken as always known, since their rows have no times": terms.timeless,
        }
        said = [f"{what}: {list_names(names, 12)}." for what, names in listed.items() if names]
        if terms.decision is None:
            said.append(
                "This tests only whether a row reads later rows, and not whether its values are "
                "published in time. For that, give a `decision`, such as 'D-1 12:00'."
            )
        return said

    @property
    def summary(self) -> str:
        """The verdict, and what could not be checked."""
        return " ".join([self.verdict, *self.caveats])

    def carried_at(self, step: "StepRecord") -> Mapping[int, Lookahead]:
        """By position, the columns of a step that carry an item on to the result."""
        return self._carried.get(step, {})

    @cached_property
    def _carried(self) -> dict["StepRecord", dict[int, Lookahead]]:
        found: dict[StepRecord, dict[int, Lookahead]] = {}
        for item in self:
            for step, column in item.trail():
                found.setdefault(step, {}).setdefault(column, item)
        return found

    def _notes(self) -> list[str]:
        hidden = len(self) - _ITEMS_SHOWN
        more = [f"and {hidden:,} more"] if hidden > 0 else []
        unprobed = [f"{step} was not examined: {why}" for step, why in self.unprobed.items()]
        return more + unprobed + self.caveats

    def __repr__(self) -> str:
        return "\n  ".join([self.verdict, *map(str, self[:_ITEMS_SHOWN]), *self._notes()])

    def _repr_html_(self) -> str:
        last = ["declared"] if self.terms.decision is None else ["rows", "remedy"]
        rows = [
            [str(one.column), one.step, lasting(one.reach.value)]
            + (
                [one.which_rows, one.remedy]
                if isinstance(one, LateColumn)
                else ["yes" if one.declared else "no"]
            )
            for one in self[:_ITEMS_SHOWN]
        ]
        reach = "reach" if self.terms.decision is None else "late by up to"
        table = html_table(["column", "step", reach, *last], rows) if rows else ""
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._notes())
        return f"<p><b>{escape(self.verdict)}</b></p>{table}{notes}"
