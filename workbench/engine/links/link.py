"""Links from the cells of a step's table to the cells of its inputs."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import pandas as pd

from workbench.engine.links.rows import Rows, among
from workbench.engine.tables.cells import Positions
from workbench.engine.tables.labels import match_labels

Role = Literal["value", "condition", "possible"]
"""The cells make the value; only choose which cells do; or would be read if there were a gap."""

INNER = -1
"""As a link's `input`: the result of the step's inner trace."""
_WORTH_AN_INDEX = 8
"""An explanation asks about a few of a wide table's columns, and an analysis about all."""


@dataclass(frozen=True, eq=False)
class Sentence:
    """What to say of one cell. It is data, so that a saved trace says the same.

    These names in braces are filled in from the input cells that the link reads for that cell:
    `column`, `row` and `value` of the first, `last` (the last one's row), `last_value` and `count`.
    `rows` is that count in words, as in "12 rows".
    `values` lists what all of the cell's value links read, and `hole` says which is empty.
    Any other name is a key of `facts`, which is also the place for a user's own text.
    """

    text: str
    """The template."""
    if_empty: str = ""
    """Said in place of `text` where the cell is empty."""
    facts: Mapping[str, Any] = field(default_factory=dict)
    """Each a text, or an array or index with an item for each row that the link speaks of.

    Times come as a pandas index, and dates as a numpy array.
    """


@dataclass(frozen=True, eq=False)
class Link:
    """Cells of the output read cells of one input. Columns are positions, since names repeat."""

    input: int
    """A position among the step's inputs, or `INNER`."""
    columns: Mapping[int | None, Sequence[int]]
    """For each output column, the input columns that it reads: none, for a constant.

    `index_level(n)` stands for a level of the index. The key `None` is the row as a whole, such
    as for the mask that kept it. A column that no link names is one whose origin is not known.
    """
    rows: Rows | None
    """`None` where the columns are known and the rows are not."""
    role: Role = "value"
    """Whether the cells that are read make the value, or only choose which cells do."""
    exact: bool = True
    """Verified, or true by construction; never inferred."""
    carries: bool = False
    """The output rows *are* these input rows: kept, moved, repeated or gathered into groups.

    Diffs and `follow` go by these. A step has at most one for each input, and never defers it.
    It carries the index too, but for a level that some link names.
    """
    says: Sentence | None = None
    """Of the links that speak of a cell, the first with a sentence is quoted. A copy needs none."""
    dropped: Sentence | None = None
    """On a link that carries: why an input row is left out. Its `facts` go by input row.

    `{input}` is the input that the row came from, and `{other}` the other side of a join.
    """
    meant_ahead: bool = False
    """Reading later rows is the stated purpose, so that look-ahead is no surprise."""
    harmless_ahead: bool = False
    """Its later rows are no look-ahead: it asks only where values lie, or moves a day's value."""
    by_place: bool = False
    """It reads no cell, but a sequence such as a range, which the rows meet in their order."""
    fault: str = ""
    """What went wrong in a user's hook. Only `explain` raises it; to the rest, rows are unknown."""


@dataclass(eq=False)
class Deferred:
    """Links of some output columns that take work, which waits until one is asked about."""

    columns: Sequence[int | None]
    make: Callable[[], "StatedLinks"]
    at: Positions | None = None
    """The output rows that they speak of, in rising order, if not all: a column's gaps, say."""
    role: Role | None = None
    """That of them all, if they share one."""

    @cached_property
    def stated(self) -> list["Link | Deferred"]:
        stated = list(self.make())
        self.make = stated.copy  # Lets go of the arrays that it took to make them.
        return stated

    @property
    def links(self) -> list[Link]:
        return _worked_out(self.stated)


StatedLinks = Iterable[Link | Deferred]


class Links:
    """All of one step's links, by output column. Iterating works out those that are deferred.

    `stated` holds them as the step gave them.
    """

    def __init__(self, stated: StatedLinks = (), *, inferred: bool = False) -> None:
        self.stated = list(stated)
        self.inferred = inferred
        """The step stated none, and these come from comparing its tables."""
        self._asked = 0

    def of(
        self, column: int | None, rows: Positions | None = None, role: Role | None = None
    ) -> list[Link]:
        """Those that name this output column in this `role`, or any, in their stated order.

        With `rows`, deferred links that speak of none of them are left out, and stay deferred.
        """
        found = _worked_out(self._naming(column), rows, role)
        found = [link for link in found if column in link.columns]
        if not found and column is not None and column < 0:
            found = [replace(k, columns={column: (column,)}, says=None) for k in self.carrying]
        return [link for link in found if link.role == role] if role else found

    @cached_property
    def carrying(self) -> list[Link]:
        """The links along which the inputs' rows go on."""
        return [link for link in self.stated if isinstance(link, Link) and link.carries]

    @property
    def exact(self) -> bool:
        """Whether every link is verified or true by construction."""
        return not self.inferred and all(link.exact and link.rows is not None for link in self)

    def __iter__(self) -> Iterator[Link]:
        return (link for stated in self.stated for link in _worked_out([stated]))

    def _naming(self, column: int | None) -> Sequence[Link | Deferred]:
        self._asked += 1
        if self._asked > _WORTH_AN_INDEX:
            return self._by_column.get(column, ())
        return [stated for stated in self.stated if column in stated.columns]

    @cached_property
    def _by_column(self) -> dict[int | None, list[Link | Deferred]]:
        by_column = defaultdict(list)
        for stated in self.stated:
            for column in stated.columns:
                by_column[column].append(stated)
        return dict(by_column)


def _worked_out(
    stated: StatedLinks, rows: Positions | None = None, role: Role | None = None
) -> list[Link]:
    links = []
    for each in stated:
        if isinstance(each, Link):
            links.append(each)
        elif role and each.role and each.role != role:
            continue
        elif rows is None or each.at is None or among(rows, each.at).any():
            links += _worked_out(each.stated, rows, role)
    return links


def index_level(level: int = 0) -> int:
    """The column position that stands for a level of the index."""
    return -1 - level


def positions_of(frame: pd.DataFrame) -> dict[Hashable, int]:
    """Each column's position by its name. Of repeated names, the last counts."""
    return {name: position for position, name in enumerate(frame.columns.tolist())}


def carried(
    before: pd.DataFrame,
    after: pd.DataFrame,
    rows: Rows | None = None,
    *,
    input: int = 0,
    but: Iterable[int] = (),
) -> Link:
    """The rows go on, by default as they were, with each column that keeps its name.

    `but` has the positions of output columns whose cells come from elsewhere.
    """
    others = set(but)
    earlier = match_labels(before.columns, after.columns).tolist()
    columns: dict[int | None, Sequence[int]] = {
        new: (old,) for new, old in enumerate(earlier) if old >= 0 and new not in others
    }
    return Link(input, columns, rows or Rows.same(len(after)), carries=True)
