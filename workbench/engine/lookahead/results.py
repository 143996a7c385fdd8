"""What a search for look-ahead found, and what it could not examine."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from html import escape

import pandas as pd

from workbench.engine.html import html_table
from workbench.engine.wording import count, lasting

_ITEMS_SHOWN = 20


@dataclass(frozen=True)
class Lookahead:
    step: str
    """The step that introduced it."""
    column: Hashable
    """A column of the result."""
    reach: pd.Timedelta
    """The furthest that a row reads past its own time."""
    declared: bool
    """Reading ahead is that step's stated purpose."""
    line: int | None = None
    """Where in the user's code it first reads ahead, if that was seen."""

    def __str__(self) -> str:
        how = "as declared by" if self.declared else "because of"
        where = self.step if self.line is None else f"{self.step} (line {self.line})"
        return f"{self.column!r} reads {lasting(self.reach.value)} ahead, {how} {where}."


class Lookaheads(list[Lookahead]):
    """Surprises first, and otherwise in the order of the result's columns."""

    def __init__(
        self, found: Iterable[Lookahead] = (), unprobed: Mapping[str, str] | None = None
    ) -> None:
        super().__init__(sorted(found, key=lambda item: item.declared))
        self.unprobed = dict(unprobed or {})
        """For each step that could not be seen into: why."""

    @property
    def surprises(self) -> list[Lookahead]:
        return [item for item in self if not item.declared]

    @property
    def summary(self) -> str:
        leaky = len({item.column for item in self.surprises})
        said = [f"Undeclared look-ahead: {count(leaky, 'column') if leaky else 'none found'}"]
        if declared := sum(item.declared for item in self):
            said.append(f"declared: {count(declared, 'column')}")
        if self.unprobed:
            said.append(f"{count(len(self.unprobed), 'step')} could not be examined")
        return "; ".join(said) + "."

    def _notes(self) -> list[str]:
        hidden = len(self) - _ITEMS_SHOWN
        more = [f"and {hidden:,} more"] if hidden > 0 else []
        return more + [f"{step} was not examined: {why}" for step, why in self.unprobed.items()]

    def __repr__(self) -> str:
        return "\n  ".join([self.summary, *map(str, self[:_ITEMS_SHOWN]), *self._notes()])

    def _repr_html_(self) -> str:
        rows = [
            [str(one.column), one.step, lasting(one.reach.value), "yes" if one.declared else "no"]
            for one in self[:_ITEMS_SHOWN]
        ]
        table = html_table(["column", "step", "reach", "declared"], rows) if rows else ""
        notes = "".join(f"<p>{escape(note)}</p>" for note in self._notes())
        return f"<p><b>{escape(self.summary)}</b></p>{table}{notes}"
