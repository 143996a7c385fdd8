"""An explanation, and how it reads as text and as HTML."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from html import escape
from typing import TYPE_CHECKING, Any

from workbench.engine.html import html_table
from workbench.engine.tables.cells import Positions
from workbench.engine.wording import count, place, shown
from workbench.io.secrets import mask

if TYPE_CHECKING:
    from workbench.engine.explain.sentences import Cells


@dataclass(frozen=True)
class Origin:
    """A cell of a source.

    The source `step` read this `value` at the time `fetched_at`. Where they are known, it has the
    `line` of a file, the `sheet` of a workbook and the key of an asset's `partition`. `inside` is
    the path of the step that the source lies in, if any.
    """

    step: str
    column: Hashable
    """`None` for a whole row or partition."""
    row: Any
    """The label in that step's frame; `None` for a whole partition."""
    url: str | None = None
    """A file's path, a URL without secrets, or a few words for data that has neither."""
    line: int | None = None
    fetched_at: datetime | None = None
    value: Any = None
    partition: str | None = None
    inside: str | None = None
    sheet: str | None = None
    cell: str | None = None
    """In that sheet of a workbook, such as `B7`. Its row is `line`."""


@dataclass(frozen=True)
class Hop:
    """The cells of one column at one step. Of several, `row` and `value` show one.

    It stands for a number of `cells` of `column` at `step`, and its `sentence` says what the step
    did. They were `passed_on` if the step left them as they were. It is not `exact` if anything is
    inferred or not known.
    """

    step: str
    column: Hashable
    row: Any
    value: Any
    sentence: str
    exact: bool
    passed_on: bool
    depth: int
    """How many hops lie between this one and the cell that was asked about."""
    inside: str | None = None
    """The path of the step in whose inner trace this hop lies."""
    cells: int = 1
    position: tuple[int, int] | None = None
    """Of the cell in the step's frame: its column, then its row."""
    rows: Positions = field(kw_only=True, compare=False, repr=False)
    """The positions of all its cells."""

    @property
    def path(self) -> str:
        """Its step, as the trace is indexed."""
        return f"{self.inside} / {self.step}" if self.inside else self.step


@dataclass(frozen=True, repr=False, eq=False)
class Explanation:
    """A cell's way back to its sources. The lists of cells are made when first read.

    `hops` has one for each step and column, newest first, and it is `exact` if all are.
    `origin_count` is the number of source cells that make the value.
    """

    hops: list[Hop]
    exact: bool
    more: int
    """How many hops were left out. Their origins are still listed."""
    origin_count: int
    _origins: Callable[[], list[Origin]]
    _conditions: Callable[[], list[Origin]]
    _condition_cells: Callable[[], list["Cells"]]

    @cached_property
    def origins(self) -> list[Origin]:
        """The source cells that make the value."""
        return self._origins()

    @cached_property
    def conditions(self) -> list[Origin]:
        """The source cells that chose which cells make it: keys, masks and the like."""
        return self._conditions()

    @property
    def condition_cells(self) -> list["Cells"]:
        """The same as positions, column by column, which is quick however many they are."""
        return self._condition_cells()

    @property
    def question(self) -> str:
        """What was asked, as a sentence."""
        asked = self.hops[0]
        return mask(f"Why is {asked.column} {shown(asked.value)} at {place(asked.row)}?")

    def __repr__(self) -> str:
        lines = [f"  {step} · {column}: {said}" for step, column, said in self._rows()]
        return "\n".join([self.question, *lines, self._footer()])

    def _repr_html_(self) -> str:
        return (
            f'<div class="tex2jax_ignore mathjax_ignore"><b>{escape(self.question)}</b>'
            f"{html_table(('Step', 'Column', 'Why'), self._rows())}{escape(self._footer())}</div>"
        )

    def _rows(self) -> list[tuple[str, str, str]]:
        return [
            (
                hop.path,
                "all columns" if hop.column is None else str(hop.column),
                hop.sentence + ("" if hop.exact else " (not exact)"),
            )
            for hop in self.hops
        ]

    def _footer(self) -> str:
        more = f"{count(self.more, 'more hop')}; " if self.more else ""
        exact = "exact" if self.exact else "not exact"
        return f"{more}{count(self.origin_count, 'origin')}, {exact}."
