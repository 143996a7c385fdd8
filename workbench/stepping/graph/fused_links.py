"""A step's links and findings, composed from those of the operations that it is made of."""

import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

import numpy as np

from workbench.engine.links import Deferred, Link, Links, Rows, Sentence, index_level
from workbench.engine.links.link import Role
from workbench.engine.outcomes.findings import Finding
from workbench.engine.tables.cells import varies
from workbench.engine.trace.step_record import StepRecord
from workbench.stepping import rules
from workbench.stepping.graph.nodes import Node
from workbench.stepping.operation import table_of
from workbench.stepping.values import Kind

T = TypeVar("T")
Stated = list[Link | Deferred]

_LOGGER = logging.getLogger("workbench")
_COPYING = re.compile(
    r"((loc|iloc|at|iat)\.)?__[gs]etitem__"
    r"|__setattr__|assign|insert|copy|values|array|to_numpy|to_frame|reset_index"
)
"""Operations that only move cells, so that another's sentence stays true through them."""


_MOVING = re.compile(f"{_COPYING.pattern}|query|head|tail|sample|drop|rename|sort_values|reindex")
"""Their other arguments choose or name the cells that they carry on, and make none of those."""


class Fusion:
    """`root` with the `fused` nodes behind it. `inputs` has the position of each other node."""

    def __init__(
        self, root: Node, fused: Sequence[Node], inputs: Mapping[Node, int], sides: Sequence[int]
    ) -> None:
        self.root, self.fused, self.inputs = root, fused, inputs
        self.sides = sides
        """For a join: the input of each operand, since both sides may be one node."""
        self.is_aside = False
        """The result is not made from it, as where code asserts that no row is bad."""

    @cached_property
    def _links(self) -> dict[Node, Links]:
        self.root.snapshot.held_by(self, "_links")
        return {}

    def links(self, _: StepRecord) -> Stated | None:
        stated = self._ruled(self.root)
        return None if stated is None else self._resolved(self.root, stated)

    def findings(self, _: StepRecord) -> list[Finding]:
        return [
            self._placed(finding, node)
            for node in (*self.fused, self.root)
            if (operation := node.operation) and not _overwritten(node)
            for finding in _guarded(partial(rules.findings_of, operation)) or ()
            if not (finding.kind == "unmatched" and (node.is_filled or self._fills(node)))
            and not (finding.kind == "no_rows" and self.is_aside)
        ]

    def _fills(self, node: Node) -> bool:
        """`map(names).fillna("other")` expects its gaps, and so does `fillna(map(known))`."""
        recipes = (each.recipe for each in (*self.fused, self.root) if each.recipe)
        return any(k.name in ("fillna", "combine_first") and node in k.nodes for k in recipes)

    def _placed(self, finding: Finding, node: Node) -> Finding:
        """With its rows in a table that the step shows: its own, or an input's."""
        holder = node if finding.input is None else node.reads[finding.input]
        if holder is self.root:
            return finding
        if finding.input is not None and holder in self.inputs:
            return replace(finding, input=self._input(node, finding.input))
        link = next((link for link in self._of(holder).carrying if link.rows), None)
        if link is None or link.rows is None or finding.rows is None:
            return replace(finding, rows=None, input=None)
        return replace(finding, rows=link.rows.behind(np.unique(finding.rows)), input=link.input)

    def _input(self, node: Node, operand: int) -> int:
        is_side = node is self.root and operand < len(self.sides)
        return self.sides[operand] if is_side else self.inputs[node.reads[operand]]

    def _ruled(self, node: Node) -> Stated | None:
        """Links to the node's own operands."""
        if (operation := node.operation) is None or _overwritten(node):
            return None
        stated = _guarded(partial(rules.links_of, operation))
        if stated is None or not (node.recipe and (node.recipe.unseen or node.chosen_by)):
            return stated
        made: list[int | None] = list(range(node.table.shape[1]))
        if _MOVING.fullmatch(node.recipe.name):
            passed_on = (link for link in stated if isinstance(link, Link) and link.carries)
            carried = {column for link in passed_on for column in link.columns}
            made = [at for at in made if at not in carried]
        # A test is a guess too, since nothing tells what the other branch would have made.
        for at in range(len(node.recipe.operands), len(node.reads)):
            role: Role = "value" if made and at < len(node.recipe.nodes) else "condition"
            stated = [*stated, replace(_guess(node, at, made or [None]), role=role)]
        return stated

    def _of(self, node: Node) -> Links:
        """Links from a fused node to the step's inputs."""
        known = self._links
        if node not in known:
            stated = self._ruled(node)
            known[node] = Links(self._resolved(node, _guesses(node) if stated is None else stated))
        return known[node]

    def _resolved(self, node: Node, stated: Stated) -> Stated:
        found: Stated = []
        waiting: dict[tuple[int | None, ...], list[Link]] = defaultdict(list)
        named = {column for each in stated for column in each.columns}
        for each in stated:
            if isinstance(each, Deferred):
                found.append(Deferred(each.columns, partial(self._later, node, each)))
            elif node.reads[each.input] in self.inputs:
                found.append(replace(each, input=self._input(node, each.input)))
            else:
                if each.carries and not node.reads[each.input].constant:
                    behind = self._of(node.reads[each.input])
                    found += [_carried_on(each, earlier) for earlier in behind.carrying]
                    each = _with_index(each, node, named)
                key = tuple(each.columns)
                if key not in waiting:
                    found.append(Deferred(key, partial(self._composed, node, waiting[key])))
                waiting[key].append(each)
        return list(_one_carrier_each(found))

    def _later(self, node: Node, deferred: Deferred) -> list[Link]:
        links = _guarded(lambda: deferred.links)
        if links is None:
            links = [_guess(node, at, deferred.columns) for at in range(len(node.reads))]
        return self._composed(node, links)

    def _composed(self, node: Node, links: Iterable[Link]) -> list[Link]:
        found = []
        for link in links:
            if node.reads[link.input] in self.inputs:
                found.append(replace(link, input=self._input(node, link.input), carries=False))
            else:
                found += self._through(node, link)
        return _merged(found)

    def _through(self, node: Node, link: Link) -> Iterator[Link]:
        middle = node.reads[link.input]
        unread = [out for out, read in link.columns.items() if middle.constant or not read]
        if unread := [out for out in unread if out is not None]:
            says = None if middle.constant else link.says
            columns: dict[int | None, Sequence[int]] = dict.fromkeys(unread, ())
            by_place = link.by_place or (middle.constant and _goes_by_place(middle, link))
            rows = _no_rows(link.rows)
            yield Link(0, columns, rows, link.role, link.exact, says=says, by_place=by_place)
        if middle.constant:
            return
        behind = self._of(middle)
        by_link: dict[Link, dict[int | None, list[int]]] = defaultdict(lambda: defaultdict(list))
        is_met = _meeting(link.rows)
        for out, read in link.columns.items():
            for column in read:
                known = behind.of(column)
                if column >= 0 and not any(earlier.role == "value" for earlier in known):
                    guesses = (_guess(middle, at, [column]) for at in range(len(middle.reads)))
                    known = known + self._composed(middle, guesses)
                for earlier in list(filter(is_met, known)) or known:
                    by_link[earlier][out] += earlier.columns[column]
        # What chose the middle's rows has chosen these rows, or else these cells.
        for earlier in behind.of(None):
            for out in [None] if link.carries else link.columns:
                by_link[earlier][out] += earlier.columns[None]
        outer_says = self._only_copies(middle)
        inner_says = bool(node.recipe and _COPYING.fullmatch(node.recipe.name))
        for earlier, read_by in by_link.items():
            if inner_says and earlier.says and link.role == "value":
                rows, says = _with_sentence(link.rows, earlier.rows, earlier.says)
            else:
                rows = link.rows and earlier.rows and link.rows.then(earlier.rows)
                whole = earlier.rows is None or earlier.rows.at is None
                says = link.says if outer_says and whole else None
            roles = {link.role, earlier.role}
            yield Link(
                earlier.input,
                dict(read_by),
                rows,
                "condition"
                if "condition" in roles
                else "possible"
                if "possible" in roles
                else "value",
                link.exact and earlier.exact,
                says=says,
                meant_ahead=link.meant_ahead or earlier.meant_ahead,
                by_place=earlier.by_place,
            )
        if inner_says and link.rows and (taken := link.rows.taken) is not None:
            alone = link.rows.covered(np.flatnonzero(taken < 0))[0]
            if len(alone) and any(earlier.says for earlier in by_link):
                rows = Rows.take(np.full(len(alone), -1)).placed(alone, len(taken))
                earlier, read_by = next(iter(by_link.items()))
                yield Link(earlier.input, dict(read_by), rows, link.role, link.exact)

    def _only_copies(self, node: Node) -> bool:
        if node in self.inputs:
            return True
        recipe = node.recipe
        if not (recipe and recipe.subject and _COPYING.fullmatch(recipe.name)):
            return False
        picks = recipe.calls[-1].name not in ("assign", "insert", "__setitem__", "__setattr__")
        return picks and self._only_copies(recipe.subject.node)


def _meeting(outer: Rows | None) -> Callable[[Link], bool]:
    """Whether a link may speak of a row that is read. `df.mean()` has a link for each column."""
    taken = None if outer is None or outer.is_same else outer.taken
    if taken is None or not len(taken) or (taken != taken[0]).any():
        return lambda _: True
    row = int(taken[0])
    return lambda link: (
        link.rows is None or (at := link.rows.at) is None or len(at) != 1 or at.item() == row
    )


def _guarded(ask: Callable[[], T]) -> T | None:
    try:
        return ask()
    except Exception:  # pandas takes more than any rule foresees, and such rows are inferred.
        _LOGGER.debug("A rule failed.", exc_info=True)
        return None


def _overwritten(node: Node) -> bool:
    return any(each.overwritten for each in (node, *node.reads))


def _guess(node: Node, operand: int, columns: Iterable[int | None]) -> Link:
    """These columns may have read any of the operand."""
    given = node.reads[operand].table
    read = range(given.shape[1])
    return Link(
        operand, dict.fromkeys(columns, read), Rows.all(len(node.table), len(given)), exact=False
    )


def _guesses(node: Node) -> Stated:
    """For a fused operation without a rule. Rows that keep their labels may well be the same."""
    table, found = node.table, list[Link | Deferred]()
    for at, operand in enumerate(node.reads):
        link = _guess(node, at, range(table.shape[1]))
        given = operand.table
        as_deep = given.index.nlevels == table.index.nlevels
        if len(given) > 1 and as_deep and given.index.equals(table.index):
            found.append(Link(at, {}, Rows.same(len(table)), exact=False, carries=True))
            link = replace(link, rows=None)
        found.append(link)
    return found


def _carried_on(link: Link, earlier: Link) -> Link:
    rows = link.rows and earlier.rows and link.rows.then(earlier.rows)
    dropped = None
    if earlier.rows and earlier.rows.is_same:
        dropped = link.dropped
    elif link.rows and link.rows.is_same:
        dropped = earlier.dropped
    return Link(
        earlier.input, {}, rows, exact=link.exact and earlier.exact, carries=True, dropped=dropped
    )


def _with_index(link: Link, node: Node, named: set[int | None]) -> Link:
    """What carrying implies, spelt out: the middle may have made its index of columns."""
    levels = min(node.table.index.nlevels, node.reads[link.input].table.index.nlevels)
    unnamed = (at for at in map(index_level, range(levels)) if at not in named)
    index: dict[int | None, Sequence[int]] = {at: (at,) for at in unnamed}
    return replace(link, columns={None: (), **index, **link.columns})


def _one_carrier_each(stated: Stated) -> Iterator[Link | Deferred]:
    carried = set()
    for each in stated:
        if isinstance(each, Link) and each.carries:
            if each.input in carried:
                yield from [replace(each, carries=False, dropped=None)] if each.columns else []
                continue
            carried.add(each.input)
        yield each


def _no_rows(like: Rows | None) -> Rows | None:
    if like is None:
        return None
    at = like.covered(np.arange(like.height))[0]
    return Rows(like.height, np.broadcast_to(np.intp(-1), len(at)), at=like.at)


def _with_sentence(
    outer: Rows | None, inner: Rows | None, says: Sentence
) -> tuple[Rows | None, Sentence | None]:
    """The rows through both, with the inner link's facts in the order of the outer's rows."""
    if outer is None or inner is None:
        return None, None
    if outer.is_same or outer.taken is None:
        return outer.then(inner), says if outer.is_same else None
    spoken_of = np.arange(inner.height) if inner.at is None else inner.at
    at = np.flatnonzero(np.isin(outer.taken, spoken_of))
    places = spoken_of.searchsorted(outer.taken[at])
    facts = {
        name: fact if isinstance(fact, str) else fact[places] for name, fact in says.facts.items()
    }
    rows = Rows.take(outer.taken[at]).placed(at, outer.height).then(inner)
    return rows, replace(says, facts=facts)


def _goes_by_place(constant: Node, link: Link) -> bool:
    """As `np.arange(n)` does, and `np.ones(n)` does not."""
    is_along = link.rows is not None and link.rows.is_same and constant.kind is Kind.ARRAY
    return is_along and varies(table_of(constant.snapshot.value))


def _merged(links: Sequence[Link]) -> list[Link]:
    """One link for those that differ only in their columns."""
    alike: dict[object, tuple[Link, dict[int | None, dict[int, None]]]] = {}
    for link in links:
        rows = "same" if link.rows and link.rows.is_same else link.rows
        key = link.input, rows, link.role, link.exact, link.says, link.meant_ahead, link.by_place
        _, columns = alike.setdefault(key, (link, defaultdict(dict)))
        for out, read in link.columns.items():
            columns[out].update(dict.fromkeys(read))
    return [
        replace(link, columns={out: tuple(read) for out, read in columns.items()})
        for link, columns in alike.values()
    ]
