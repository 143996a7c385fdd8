"""The cells behind the columns that a LambdaTransformer's expressions write."""

from collections.abc import Hashable, Iterator, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.expressions import Expression
from workbench.engine.expressions.reads import Read
from workbench.engine.links import (
    INNER,
    Deferred,
    Link,
    Rows,
    Sentence,
    StatedLinks,
    carried,
    positions_of,
)
from workbench.engine.links.link import Role
from workbench.engine.tables.cells import identical
from workbench.engine.time.clock import Ints
from workbench.timeseries.transformers.link_tools import Columns, Frames

_MOST_SAID = 6
_MOST_WAYS = 256
"""Entries that each read the one before in several ways multiply the ways to an input column."""

_Ways = dict[int, list[Read] | None]
"""By the input's column. `None` where there are too many to keep."""


class ExpressionLinks:
    """`entries` are in order. Each reads the input and earlier entries, and is written once."""

    def __init__(self, frames: Frames, entries: Mapping[str, Expression]) -> None:
        self._frames, self._entries = frames, entries
        self._given = positions_of(frames.before)
        self._ways: dict[str, _Ways] = {}

    def __iter__(self) -> Iterator[Link | Deferred]:
        after = self._frames.after
        written = {
            at: name for at, name in enumerate(after.columns.tolist()) if name in self._entries
        }
        yield carried(self._frames.before, after, but=written)
        for position, name in written.items():
            yield Deferred([position], partial(self.of, position, name))

    def of(self, position: int, name: str) -> Iterator[Link]:
        needed = {name}
        for entry in reversed(list(self._entries)):
            if entry in needed and entry not in self._ways:
                needed |= self._earlier(entry)
        for entry in self._entries:
            if entry in needed and entry not in self._ways:
                self._ways[entry] = self._ways_of(entry)
        unknown: list[tuple[Rows | None, Role]] = [(None, "value")]
        links = [
            Link(0, {position: (column,)}, rows, role)
            for column, ways in self._ways[name].items()
            for rows, role in ways or unknown
        ]
        yield from self._sentences(position, name, [k for k in links if k.role == "value"])
        yield from links

    def _earlier(self, name: str) -> set[str]:
        names = list(self._entries)
        return set(names[: names.index(name)]) & set(self._entries[name].names)

    def _operands(self, name: str) -> pd.DataFrame:
        """The columns that an entry read, as they were then."""
        before, after, earlier = self._frames.before, self._frames.after, self._earlier(name)
        read = self._entries[name].columns([*self._given, *earlier])
        columns = {used: (after if used in earlier else before)[used].array for used in read}
        return pd.DataFrame(columns, before.index, copy=False)

    def _ways_of(self, name: str) -> _Ways:
        found: dict[int, dict[Hashable, Read] | None] = {}
        earlier = self._earlier(name)
        for used, read in self._entries[name].reads(self._operands(name)):
            own = Read(Rows.same(read.rows.height))
            further = self._ways[str(used)] if used in earlier else {self._given[used]: [own]}
            for column, ways in further.items():
                known = found.setdefault(column, {})
                if ways is None or known is None or len(known) + len(ways) > _MOST_WAYS:
                    found[column] = None
                else:
                    known |= {way.key: way for way in map(read.then, ways)}
        return {column: list(ways.values()) if ways else None for column, ways in found.items()}

    def _sentences(self, position: int, name: str, links: list[Link]) -> Iterator[Link]:
        expression, before, after = self._entries[name], self._frames.before, self._frames.after
        formula = " ".join(expression.text.split())
        link = partial(self._frames.link, {position: ()})
        if (empty := after.iloc[:, position].isna().to_numpy()).any():
            worst = np.full(len(after), -np.inf)
            for each in links:
                gaps = before.iloc[:, each.columns[position][0]].isna().to_numpy(np.float64)
                worst = np.maximum(worst, each.rows.largest(gaps) if each.rows else 0)
            cases = {"empty: {hole}, and {formula} reads it": worst > 0}
            if not expression.row_wise:
                cases["empty: {formula} has no value here, where it reads no cell"] = worst < 0
            for text, rows in cases.items():
                yield link(np.flatnonzero(empty & rows), None, text, formula=formula)

        def saying(rows: Rows, values: str, facts: dict[str, Any]) -> Link:
            texts = "{formula}" + values, "empty: {formula} has no value here" + values
            says = Sentence(*texts, facts | {"formula": formula})
            return Link(0, {position: ()}, rows, says=says)

        # `{values}` lists the input's cells, but a formula may name conditions and earlier entries.
        operands, everywhere = self._operands(name), Rows.same(len(after))
        if expression.row_wise:
            yield saying(everywhere, *_in_own_terms(operands, [(used, None) for used in operands]))
            return
        if not self._earlier(name):
            yield saying(everywhere, ", with {values}" * bool(links), {})
            return
        read = [(used, way.rows) for used, way in expression.reads(operands) if way.role == "value"]
        taken = [(used, rows.taken) for used, rows in read if rows.taken is not None]
        if read and len(taken) == len(read):
            at = np.flatnonzero(np.all([rows >= 0 for _, rows in taken], axis=0))
            said = _in_own_terms(operands, [(used, rows[at]) for used, rows in taken])
            yield saying(everywhere.only(at), *said)
        yield saying(everywhere, ", which goes back to {values}" * bool(links), {})


def entry_links(frames: Frames, names: Mapping[str, Any]) -> StatedLinks | None:
    """The columns that the entries left alone go straight through, and not by each one's step."""
    inner = frames.step.report.inner_trace
    if inner is None or inner.result_step is None:
        return None
    kept = left_alone(frames, names)
    written: Columns = {at: (at,) for at in range(frames.after.shape[1]) if at not in kept.columns}
    return [kept, Link(INNER, written, Rows.same(len(frames.after)), carries=True)]


def left_alone(frames: Frames, written: Mapping[Any, Any]) -> Link:
    """A function may edit the frame that it is given, and so any column."""
    before, after = frames.before, frames.after
    old: dict[Hashable, pd.Series] = dict(before.items())
    others = (
        at
        for at, (name, column) in enumerate(after.items())
        if name in written or name not in old or not identical(old[name], column)
    )
    return carried(before, after, but=others)


def _in_own_terms(
    operands: pd.DataFrame, read: list[tuple[Hashable, Ints | None]]
) -> tuple[str, dict[str, Any]]:
    """The end of a sentence, with its facts, for columns read at these rows or else the own row."""
    said, facts = [], dict[str, Any]()
    for n, (used, rows) in enumerate(read[:_MOST_SAID]):
        column = operands[used] if rows is None else operands[used].iloc[rows]
        facts |= {f"name{n}": str(used), f"value{n}": column.array}
        facts |= {} if rows is None else {f"row{n}": column.index}
        said.append(f"{{name{n}}} = {{value{n}}}" + f" at {{row{n}}}" * (rows is not None))
    more = f" and {len(read) - _MOST_SAID:,} more" * (len(read) > _MOST_SAID)
    return f", with {', '.join(said)}{more}" * bool(said), facts
