"""The `column_origins` and `cell_origins` of a user's transformer, as links."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from operator import index
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from workbench.engine.cell_origins import CellOrigins
from workbench.engine.context import check_cancelled
from workbench.engine.links.link import INNER, Deferred, Link, Links, Sentence, positions_of
from workbench.engine.links.paths import cells_behind
from workbench.engine.links.rows import Rows
from workbench.engine.tables.cells import identical
from workbench.io.secrets import mask

if TYPE_CHECKING:
    from workbench.engine.trace.step_record import StepRecord

MOST_CELLS = 2_000_000
"""Once `cell_origins` has named this many cells for one column, it is not asked about more rows."""


@dataclass(frozen=True, eq=False)
class HookLinks:
    """The links of a step with one input. `otherwise` holds wherever no hook speaks."""

    step: "StepRecord"
    column_origins: Callable[[list[Hashable]], Any] | None
    cell_origins: Callable[[pd.DataFrame, pd.DataFrame, Hashable, int], Any] | None
    otherwise: Links

    def __iter__(self) -> Iterator[Link | Deferred]:
        yield from (replace(link, columns={}) for link in self.otherwise.carrying)
        yield Deferred([None], partial(self._unspoken, None))
        for column in range(len(self.step.columns)):
            yield Deferred([column], partial(self._of_column, column))

    @cached_property
    def _given(self) -> dict[Hashable, int]:
        return positions_of(self.step.linked(0).table)

    def _unspoken(self, column: int | None) -> list[Link]:
        return [
            replace(link, columns={column: link.columns[column]}, carries=False)
            for link in self.otherwise.of(column)
        ]

    def _of_column(self, column: int) -> list[Link]:
        name, hook = self.step.columns[column], "cell_origins"
        try:
            stated, unknown = self._cell_by_cell(column)
            hook = "column_origins"
            if stated and not len(unknown):
                return stated
            rest = self._by_column(column)
        except Exception as error:  # It is the user's code, and only `explain` is to fail for it.
            why = error if isinstance(error, _BadAnswerError) else f"raised {error!r}"
            fault = mask(
                f"Asked about {name!r}, the `{hook}` of {self.step.name} {why}. "
                "Correct it, or have it return None."
            )
            return [replace(self._unknown(column), fault=fault)]
        return [*stated, *(_only(link, unknown) for link in rest)] if stated else rest

    def _unknown(self, column: int) -> Link:
        return Link(0, {column: tuple(self._given.values())}, None, exact=False)

    @cached_property
    def _declared(self) -> Mapping[Hashable, Sequence[Hashable] | None]:
        names = self.step.linked(0).columns.tolist()
        declared = self.column_origins(names) if self.column_origins else None
        if not isinstance(declared, Mapping | None):
            raise _BadAnswerError(f"returned a {type(declared).__name__}, not a dict")
        return declared or {}

    def _by_column(self, column: int) -> list[Link]:
        """Links that know the rows are kept where they agree with what the hook declares."""
        found, read = self._unspoken(column), self._declared.get(self.step.columns[column])
        if read is None:
            return found
        declared = [self._position(name) for name in read]
        behind = {cell for link in found for cell in self._columns_behind(link, column)}
        agrees = found and behind <= {(self.step.linked(0), at) for at in declared}
        if agrees and (not self.otherwise.inferred or self._untouched(column)):
            return found
        return [Link(0, {column: declared}, None, exact=False)]

    def _columns_behind(self, link: Link, column: int) -> Iterator[Any]:
        for at in link.columns[column] if link.role == "value" else ():
            given = self.step.linked(link.input)
            cells = cells_behind(given, at, self.step) if link.input == INNER else [(given, at)]
            yield from (cell for cell in cells if cell is None or cell[1] >= 0)

    def _untouched(self, column: int) -> bool:
        before, after = self.step.linked(0).table, self.step.table
        old = self._given.get(after.columns[column])
        if old is None or not before.index.equals(after.index):
            return False
        return identical(before.iloc[:, old], after.iloc[:, column])

    def _position(self, name: Hashable) -> int:
        if name not in self._given:
            raise _BadAnswerError(f"named a column {name!r}, which its input lacks")
        return self._given[name]

    def _cell_by_cell(self, column: int) -> tuple[list[Link], Any]:
        """The links, and the rows of which the hook said nothing."""
        name, height = self.step.columns[column], len(self.step.table)
        if self.cell_origins is None or not height:
            return [], ()
        frames = self.step.linked(0).table.copy(deep=False), self.step.table.copy(deep=False)
        ask, given_height = partial(self.cell_origins, *frames, name), len(frames[0])
        said: dict[int, str] = {}
        unknown: list[int] = []
        pairs: dict[tuple[int | None, bool], list[tuple[int, int]]] = defaultdict(list)
        named = 0
        for row in range(height):
            check_cancelled()
            if (one := ask(row) if named < MOST_CELLS else None) is None:
                unknown.append(row)
            elif not isinstance(one, CellOrigins):
                raise _BadAnswerError(f"returned a {type(one).__name__}, not a CellOrigins")
            else:
                said |= {} if one.passed_on else {row: str(one.sentence)}
                cells = [(self._position(cell[0]), index(cell[1])) for cell in one.cells]
                named += len(cells)
                for old, at in cells:
                    if not 0 <= at < given_height:
                        raise _BadAnswerError(
                            f"named row {at:,} of its {given_height:,} input rows"
                        )
                    pairs[old, one.exact].append((row, at))
                if not cells:
                    pairs[None, one.exact].append((row, -1))
            # A wide frame is mostly columns that were left alone, and one answer stands for those.
            if row == 0 and not said and self._untouched(column):
                if one is None:
                    return [], ()
                rows = Rows.same(height)
                return [Link(0, {column: (self._given[name],)}, rows, exact=one.exact)], ()
        links = [
            Link(
                0,
                {column: () if old is None else (old,)},
                Rows.pairs([row for row, _ in found], [at for _, at in found], height),
                exact=exact,
            )
            for (old, exact), found in pairs.items()
        ]
        if said:
            rows = Rows.take(np.full(len(said), -1)).placed(list(said), height)
            says = Sentence("{said}", facts={"said": np.array(list(said.values()), object)})
            links.insert(0, Link(0, {column: ()}, rows, says=says))
        return links, np.array(unknown, np.intp)


class _BadAnswerError(Exception):
    """Its text completes a sentence about the hook."""


def _only(link: Link, rows: Any) -> Link:
    if link.rows is None:
        return link
    rows, places = link.rows.covered(rows)
    facts = link.says.facts if link.says else {}
    facts = {name: fact if isinstance(fact, str) else fact[places] for name, fact in facts.items()}
    return replace(
        link, rows=link.rows.only(rows), says=link.says and replace(link.says, facts=facts)
    )
