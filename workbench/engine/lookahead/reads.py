"""What a column has read, and what a question about it must say."""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from workbench.engine.links import Link, Rows
from workbench.engine.lookahead.latest import NOTHING, Latest, Mover
from workbench.engine.lookahead.row_times import RowTimes

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord


@dataclass(frozen=True, eq=False)
class Reads:
    """Columns with one history share one."""

    latest: Mapping[Any, Latest] = field(default_factory=dict)
    """By whatever the question tells apart, such as the source column."""
    unseen: frozenset["StepRecord"] = frozenset()
    """The steps on the way whose links do not say what was read."""
    is_window: bool = False
    """Somewhere on the way, a row was made from several around it."""
    is_masked: bool = False
    """Some cells were emptied by a condition, so that where values lie tells of other values."""


class Question(ABC):
    """What the search carries from the sources to the result."""

    counts_filters = False
    """Whether a filter by value bears on what is made from the rows that it leaves."""

    def __init__(self, times: RowTimes) -> None:
        self.times = times
        self.mover = Mover()

    def begin(self, step: "StepRecord") -> None:
        """All that follows is about this step, until the next is begun."""
        self.step = step

    def end(self, columns: Mapping[int, Reads]) -> None:
        """The step is done, and its columns have read this."""
        self.mover = Mover()

    @abstractmethod
    def at_source(self, columns: set[int]) -> dict[int, Reads]: ...

    @abstractmethod
    def through(self, reads: Reads, link: Link, rows: Rows | None, column: int | None) -> Reads:
        """What rows have read by way of a link, at an input's `column` that had read `reads`."""

    @abstractmethod
    def of_places(self, whole_row: Reads, was_sorted: bool) -> Reads:
        """What a row's place tells. `whole_row` is what chose the rows."""

    @abstractmethod
    def matters(self, reads: Reads) -> bool:
        """Whether it could make a surprise of a column whose rows it chose."""

    def changes_nothing(self, given: "StepRecord") -> bool:
        """Whether a column that is passed on from this input, row for row, reads what it did."""
        return True

    def combined(self, parts: Sequence[Reads]) -> Reads:
        by_key: dict[Hashable, list[Latest]] = defaultdict(list)
        for part in parts:
            for key, latest in part.latest.items():
                by_key[key].append(latest)
        ways = ({way for way in each if way.at is None} - {NOTHING} for each in by_key.values())
        return Reads(
            {key: self.mover.largest(each) for key, each in by_key.items()},
            frozenset["StepRecord"]().union(*(part.unseen for part in parts)),
            any(part.is_window for part in parts) or any(len(each) > 1 for each in ways),
            any(part.is_masked for part in parts),
        )
