"""A step's own account of one cell of its output."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class InputCell(NamedTuple):
    """A cell of a transformer's input, by its `column` and the position of its row."""

    column: Hashable
    row: int
    """A position in the input frame."""


@dataclass(frozen=True)
class CellOrigins:
    """A transformer's answer to where one of its cells came from."""

    sentence: str
    """With the real values, such as `empty, so taken from 11 Mar 2024 08:00`."""
    cells: Sequence[InputCell]
    """Those whose values decide this one; for an empty cell, the empty ones that it is due to."""
    passed_on: bool = False
    """The step left the cell as it was."""
    exact: bool = True
    """False if the answer is a guess."""
