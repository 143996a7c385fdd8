"""What a step says of several cells of one column, in terms of the trace that holds it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from workbench.engine.steps import TracedStep


class Cells(NamedTuple):
    """Positions in a step's frame. With no column, the rows as a whole."""

    step: "TracedStep"
    column: int | None
    rows: Sequence[int]


class Read(NamedTuple):
    """A step's whole value, where nothing is known of which cells mattered."""

    step: "TracedStep"
    partitions: Sequence[str]


@dataclass(frozen=True)
class Account:
    sentence: str
    cells: Sequence[Cells] = ()
    exact: bool = True
    passed_on: bool = False
    about: int | None = None
    """The row that the sentence describes, if it does not describe them all."""
    read: Sequence[Read] = ()


@dataclass(frozen=True)
class FromTrace:
    """A `cell_origins` hook that needs more than frames, such as raw rows or an inner trace."""

    account: Callable[["TracedStep", int, Sequence[int]], Account | None]
    """Called with a column's and some rows' positions. `None` makes the step their origin."""

    def __call__(self, *frames_and_cell: object) -> None:
        """Frames alone tell it nothing."""
