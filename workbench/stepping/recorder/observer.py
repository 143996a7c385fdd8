"""What the recorder makes of each attribute, subscript, operator and call."""

import re
from collections.abc import Mapping
from dataclasses import replace
from io import BytesIO, StringIO
from itertools import chain
from time import perf_counter
from types import AsyncGeneratorType, GeneratorType
from typing import Any

import pandas as pd

from workbench.engine.context import Report
from workbench.engine.params.source_settings import settings_of_call
from workbench.stepping import rules
from workbench.stepping.graph.nodes import Node, Recipe, Use, operation_of, with_values
from workbench.stepping.graph.recording import Recording
from workbench.stepping.graph.scopes import Scope
from workbench.stepping.graph.stand_ins import WRITERS, reader_name
from workbench.stepping.graph.step_names import name_of
from workbench.stepping.graph.tracker import Derived, Tracked
from workbench.stepping.operation import Call, UserFunction
from workbench.stepping.recorder.arguments import (
    MOST_ITEMS,
    Arguments,
    Seen,
    counted_by,
    nodes_of,
    value_of,
)
from workbench.stepping.recorder.filled_gaps import note_filled
from workbench.stepping.recorder.variables import Variables
from workbench.stepping.syntax.rewriter import ADDING
from workbench.stepping.syntax.sites import Site
from workbench.stepping.values import TABLES, Kind, frozen, kind_of, package_of

Given = list[tuple[str, Site, Any]]
"""A call's arguments: the keyword, site and slot of each."""

_LAYOUT = frozenset(
    {"columns", "shape", "dtypes", "dtype", "name", "names", "ndim", "size", "empty", "attrs"}
    | {"flags", "axes", "keys", "nlevels", "tz", "freq", "schema", "height", "width"}
)
"""What says how a table is laid out, and holds none of its cells."""
_ABOUT_LAYOUT = (isinstance, type, id, hasattr, print, repr, callable)
_TYPE_TEST = re.compile(r"is_\w+_dtype")
_PASSING_ON: tuple[type, ...] = (
    list,
    tuple,
    dict,
    zip,
    enumerate,
    type(iter([])),
    type(reversed([])),
    chain,
)
_JOINS = re.compile(r"(pandas\.)?(merge|merge_asof|merge_ordered|join|join_asof)")
_FITTING = ("fit", "partial_fit", "fit_transform", "fit_predict")
_TAKING_CELLS = ("assign", "insert", "where", "mask", "fillna", "clip", "isin")
"""A frame that is given to these is part of their step."""
_MAKING_CELLS = re.compile(
    r"__(?!getitem|delitem)\w+__|r?(add|sub|mul|div|truediv|floordiv|mod|pow)|divide|multiply"
    r"|assign|fillna|where|mask|clip|numpy\.(where|divide|multiply)|pandas\.(DataFrame|Series)"
)
"""A number that is given to these ends up in cells. Other calls take one as a size or a place."""
_REPEATED_ARGUMENT = {"full": 1, "full_like": 1, "repeat": 0, "tile": 0}
"""The argument with which these calls of numpy fill an array. Their others give its size."""
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "eq": "eq", "ne": "ne"}
_RANKS = {Kind.PANDAS: 3, Kind.FOREIGN: 3, Kind.INDEX: 2, Kind.ARRAY: 1}


class Observer(Variables):
    """Each method takes the slots of an operation's parts, and gives that of its value."""

    def __init__(self, recording: Recording, scope: Scope) -> None:
        super().__init__(recording, scope)
        self.pending: list[Tracked] = []
        """What the present statement has made."""
        self.reported = 0, 0
        self.clock = perf_counter()

    def attribute(self, site: Site, subject: Any, value: Any) -> Any:
        if type(subject) is Tracked:
            kept = subject.watch.kept
            is_own = hasattr(type(kept), site.name)
            if isinstance(kept, pd.DataFrame) and not is_own and site.name in kept.columns:
                return self.apply(site, subject, "__getitem__", [("", site, site.name)], value)
            if site.name == "attrs" and value:
                return self.derived(value, Derived(self.recording.tracker.in_attrs))
            if site.name in _LAYOUT:
                return self._counted(value, subject) if site.name in ("shape", "size") else value
        tracker = self.recording.tracker
        held = tracker.attributes.get((id(value_of(subject)), site.name))
        if held and held[0] == id(value) and not tracker.get(value):
            return Seen(value, held[1]) if isinstance(held[1], Derived) else held[1]
        return self.apply(site, subject, site.name, None, value)

    def set_attribute(self, owner: Any, name: str, slot: Any) -> None:
        attributes, key = self.recording.tracker.attributes, (id(value_of(owner)), name)
        attributes.pop(key, None)
        if type(slot) is Seen:
            attributes[key] = id(slot.value), slot.known
        elif type(slot) is Tracked and not slot.reference:
            attributes[key] = id(value_of(slot)), slot

    def _counted(self, value: Any, slot: Any) -> Any:
        """`len(df[df.a > 0])` is a figure of the data, where `len(df)` mostly gives a layout."""
        if type(slot) is not Tracked or (node := slot.node).constant:
            return value
        if node.recipe and not node.held:
            call = node.recipe.calls[-1]
            if call.args is not None and (call.name != "__getitem__" or node.recipe.uses):
                return Seen(value, Derived((node,)))
        return Seen(value, Derived((), counted=(node,)))

    def _with_counts(self, name: str, given: Given) -> Given:
        """A count that ends up in cells becomes a step, which reads the rows that it counts."""
        is_setting = name in ("__setitem__", "insert")
        if not (is_setting or _MAKING_CELLS.fullmatch(name)):
            return given
        keys = len(given) - 1 if is_setting else 0
        return given[:keys] + [(key, at, self._count(at, slot)) for key, at, slot in given[keys:]]

    def _count(self, site: Site, slot: Any) -> Any:
        if type(slot) is not Seen or not (counted := slot.known.counted):
            return slot
        if slot.nodes or kind_of(slot.value) is not Kind.SCALAR:
            return Seen(slot.value, replace(slot.known, nodes=(*slot.nodes, *counted)))
        names = tuple(node.variable or "a table" for node in counted)
        recipe = Recipe(site, None, (Call("builtins.len", names),), tuple(map(Use, counted)))
        return self.recording.made(slot.value, site, recipe, self.scope, held=True)

    def chosen(self, site: Site, slot: Any, tested: tuple[Node, ...]) -> Any:
        """A table that a test of the data has picked or left alone gets a step which says so."""
        if type(slot) is not Tracked or not slot.node.is_table or (live := slot.live) is None:
            return slot
        if {*tested} <= {*slot.node.chosen_by} or self.recording.tracker.get(live) is not slot:
            return slot
        made = self.node(site, Recipe(site, Use(slot.node), (Call("copy", ()),)), live)
        made.node.name, made.node.chosen_by = "if", tested
        made.node.variable = slot.node.variable
        return made

    def operator(self, site: Site, left: Any, others: Given, value: Any) -> Any:
        name = f"__{site.name}__"
        if not (nodes_of(left, *(slot for *_, slot in others)) and site.subject):
            slots = [slot for *_, slot in others]
            if type(value) is str:  # `"%d of %d" % (part, whole)`
                return self.derived(value, left, *slots, *self.held_in(*slots))
            if kind_of(value) in TABLES:
                return self.find(value, site)
            counted = counted_by(left, *slots)
            if counted and kind_of(value) is Kind.ARRAY:
                return self.derived(value, Derived(counted))
            if counted and site.name in _MIRRORED and not _asks_if_empty(site.name, slots[0]):
                slots.append(Derived(tuple(filter(_is_filtered, counted))))
            return self.derived(value, left, *slots) if counted else value
        if others and _rank(right := others[0][2]) > _rank(left):
            name = f"__{_MIRRORED.get(site.name, 'r' + site.name)}__"
            left, others = right, [("", site.subject, left)]
        if type(left) is not Tracked:
            return self.function(site, name, None, [("", site, left), *others], value)
        return self._result(site, self.recipe(site, left, name, others), value, left)

    def recipe(self, site: Site, subject: Any, name: str, given: Given | None) -> Recipe:
        if type(subject) is Tracked:
            recipe = Recipe(site, Use(subject.node))
        else:
            recipe, first = subject.known.recipe, subject.known.subject
            # A group-by that a variable holds reads its frame as that is now.
            now = None if first.live is None else self.recording.tracker.get(first.live)
            if isinstance(now, Tracked) and now.node is not first.node:
                recipe = replace(recipe, subject=Use(now.node))
        given = given and self._with_counts(name, given)
        return Arguments(self.operand, self.recording.tracker).extend(recipe, name, given)

    def apply(self, site: Site, subject: Any, name: str, given: Given | None, value: Any) -> Any:
        """For an attribute or a subscript."""
        if is_followed(subject):
            return self._result(site, self.recipe(site, subject, name, given), value, subject)
        keys = [slot for *_, slot in given or ()]
        if keys and counted_by(subject) and kind_of(value) is Kind.SCALAR:
            return self.derived(value, subject, *keys)
        if not nodes_of(subject, *keys) or self.recording.tracker.get(value):
            return self.find(value, site)
        if kind_of(value) in TABLES and type(subject) is not Seen:
            return self.find(value, site)
        return self.function(site, name, None, [("", site, subject), *(given or ())], value)

    def method(
        self, site: Site, subject: Any, given: Given, value: Any, scope: Mapping[str, Any]
    ) -> Any:
        """`scope` has the caller's variables, for `query` and `eval`."""
        name = site.name
        if name in _LAYOUT and type(subject) is Tracked:  # A group-by's `size()` is a table.
            return value
        recipe = self._with_scope(self.recipe(site, subject, name, given), scope, r"@(\w+)")
        if type(subject) is not Tracked:
            return self._result(site, recipe, value, subject)
        live = subject.live
        if subject.node.is_table and WRITERS.fullmatch(name) and not isinstance(value, str | bytes):
            if given and isinstance(value_of(buffer := given[0][2]), StringIO | BytesIO):
                self.absorb(buffer, subject)
            return self._written(site, subject, value)
        if subject.node.kind is Kind.ESTIMATOR and name in _FITTING and live is not None:
            fit = replace(recipe.calls[0], name="fit" if name.startswith("fit") else name)
            fitted = self.node(site, replace(recipe, calls=(fit,)), live)
            fitted.node.held = True
            return fitted if value is live else self._result(site, recipe, value, subject)
        if subject.node.kind is Kind.PANDAS and live is not None:
            in_place = recipe.calls[0].kwargs.get("inplace") is True or name in ("insert", "update")
            if in_place:
                changed = self.node(site, recipe, live)
                return changed if value is live else value
            if name == "pop":
                deletion = Call(
                    "__delitem__", recipe.calls[0].args or (*recipe.calls[0].kwargs.values(),)
                )
                self.node(site, replace(recipe, calls=(deletion,)), live).node.name = "pop"
                recipe = replace(recipe, calls=(replace(deletion, name="__getitem__"),))
        return self._result(site, recipe, value, subject)

    def function(
        self,
        site: Site,
        name: str,
        callee: Any,
        given: Given,
        value: Any,
        scope: Mapping[str, Any] | None = None,
        owner: Any = None,
    ) -> Any:
        """For a call that is made on nothing that is followed. `owner` has a method's object."""
        slots = [owner, *(slot for *_, slot in given)]
        kind, parts = kind_of(value), _parts(value)
        if callee is len and given:
            return self._counted(value, given[0][2])
        if any(callee is each for each in _ABOUT_LAYOUT) or _TYPE_TEST.fullmatch(site.name):
            return value
        if callee is not None and kind not in TABLES:
            slots += self._left_with(site, callee, owner, given, value)
        if value is None:
            return value
        if self.recording.tracker.get(value) and kind is not Kind.INDEX:
            rivals = (
                nodes_of(*slots, *self.held_in(*slots)) if callee is min or callee is max else ()
            )
            if kind is Kind.SCALAR and rivals[1:]:
                return Seen(value, Derived(rivals, is_chosen=True))
            return self.find(value, site)
        if callee is dict and all(keyword.isidentifier() for keyword, *_ in given):
            return self.displayed(value, slots)
        if package_of(callee) == "numpy" and site.name in _REPEATED_ARGUMENT:
            for at, (keyword, _, slot) in enumerate(given):
                fills = keyword in ("fill_value", "a", "A") or at == _REPEATED_ARGUMENT[site.name]
                if fills and (counted := counted_by(slot)):
                    return self.derived(value, Derived(counted), *slots)
        direct = any(type(slot) is Tracked for slot in slots)
        makes_table = kind in TABLES or any(kind_of(part) in TABLES for part in parts)
        in_list = kind is Kind.ARRAY and any(type(value_of(s)) in (list, tuple) for s in slots)
        if not (makes_table or in_list or (direct and (parts or kind is not Kind.OTHER))):
            return self.derived(value, *slots, *self._items_read(value, slots[1:]))
        arguments = Arguments(
            self.operand if direct or makes_table else self.find, self.recording.tracker
        )
        arguments.unseen += nodes_of(owner)
        arguments.read_by(callee, site)
        name = name or _qualified(callee)
        given = self._with_counts(name, given)
        recipe = arguments.extend(Recipe(site, function=callee, ruled=bool(callee)), name, given)
        if name == "pandas.eval":
            recipe = self._with_scope(recipe, scope or {}, r"(?<![.\w])([^\W\d]\w*)")
        if not (makes_table or nodes_of(Derived(recipe.nodes))):
            return value
        return self._result(site, recipe, value, None)

    def _left_with(
        self, site: Site, callee: Any, owner: Any, given: Given, value: Any
    ) -> list[Any]:
        """Note where a call that is not entered may keep what it gets. Give what else it reads."""
        slots = [slot for *_, slot in given]
        reader = Arguments(self.find, self.recording.tracker)
        for function in (callee, *slots):
            if function is not callee or type(value) in (GeneratorType, AsyncGeneratorType):
                reader.read_by(function, site)
        read = Derived(tuple(reader.unseen))
        if site.subject and site.subject.name == "attrs" and site.name in ADDING:
            self.put_in_attrs(*slots)
        if site.name in ("extend", "sort"):  # A table gives its cells, and is not itself kept.
            self.absorb(owner, Derived(nodes_of(read, *slots)))
        elif site.name in ADDING or site.name == "register":
            self.absorb(owner, *slots)
        elif callee is setattr:
            self.set_attribute(slots[0], value_of(slots[1]), slots[-1])
        elif package_of(callee) == "numpy" and value is None and slots:
            self.absorb(*slots)  # As `np.copyto` does.
        for keyword, _, slot in given:
            if keyword == "out":
                self.absorb(slot, *slots)
        if package_of(callee) == "threading":
            handed = Derived(self.recording.handed_over)
            self.recording.handed_over = nodes_of(handed, read, *slots, *self.held_in(*slots))
        return [read]

    def _items_read(self, value: Any, slots: list[Any]) -> list[Any]:
        """As by `np.mean([low, high])` or `map(clean, frames)`. Those passed on are found again."""
        passes_on = type(value) in _PASSING_ON or kind_of(value) is Kind.ESTIMATOR
        return [] if passes_on and not any(map(callable, slots)) else self.held_in(*slots)

    def named_in(self, site: Site, given: Given, scope: Mapping[str, Any]) -> list[Any]:
        """The slots of the tables that a query's text names."""
        texts = (text for *_, slot in given if type(text := value_of(slot)) is str)
        names = dict.fromkeys(name for text in texts for name in re.findall(r"\w+", text))
        tables = (name for name in names if name in scope and not callable(scope[name]))
        return [self.find(scope[name], site, f"={name}") for name in tables]

    def mark_reports(self) -> None:
        if step := self.recording.step:
            self.reported = len(step.report.provenance), len(step.report.requests)

    def _fetched(self, node: Node) -> None:
        """Give a source what was reported during the call that made it."""
        node.step_kind, node.report = "source", Report()
        if step := self.recording.step:
            provenance, requests = self.reported
            node.report.provenance += step.report.provenance[provenance:]
            node.report.requests += step.report.requests[requests:]
            del step.report.provenance[provenance:]

    def _with_scope(self, recipe: Recipe, scope: Mapping[str, Any], pattern: str) -> Recipe:
        call = recipe.calls[-1]
        text = (call.args or (call.kwargs.get("expr"),))[0]
        if not (scope and isinstance(text, str) and recipe.site):
            return recipe
        arguments, site = Arguments(self.operand, self.recording.tracker), recipe.site
        kept = {}
        for name in dict.fromkeys(re.findall(pattern, text)):
            if name in scope:
                variable = Site(site.file, site.start, site.end, name)
                kept[name] = arguments.kept(self.find(scope[name], variable), variable)
        return arguments.added_to(replace(recipe, scope=kept))

    def _written(self, site: Site, subject: Tracked, value: Any) -> Any:
        recipe = Recipe(site, Use(subject.node), (Call(site.name),), ruled=False)
        node = Node(
            subject.node.snapshot, subject.node.kind, site, recipe, "output", scope=self.scope
        )
        node.seconds = self._lap()
        self.pending.append(Tracked(node, subject.watch))
        return value

    def _result(self, site: Site, recipe: Recipe, value: Any, subject: Any) -> Any:
        kind = kind_of(value)
        if parts := _parts(value):
            if recipe.name == "sklearn.train_test_split":
                recipe = replace(recipe, parts=tuple(map(frozen, parts)))
            for at, part in enumerate(parts):
                if not self.recording.tracker.get(part):
                    self.node(site, replace(recipe, part=at), part)
            return value
        is_flat = kind is not Kind.ARRAY or value.ndim in (1, 2)
        if kind not in (Kind.OTHER, Kind.ESTIMATOR) and is_flat:
            return self.node(site, recipe, value)
        first = subject.known.subject if type(subject) is Seen else subject
        if first and package_of(type(value)) in ("pandas", "polars"):
            known = Derived(recipe.nodes, recipe, first)
            self.recording.tracker.remember(value, known)
            return Seen(value, known)
        return self.derived(value, Derived(recipe.nodes))

    def node(self, site: Site, recipe: Recipe, value: Any) -> Tracked:
        is_source = kind_of(value) in TABLES and not nodes_of(Derived(recipe.nodes))
        step_kind = "source" if is_source else "transform"
        tracked = self.recording.made(value, site, recipe, self.scope, step_kind=step_kind)
        node = tracked.node
        self.pending.append(tracked)
        node.seconds = self._lap()
        if is_source:
            self._read(node, recipe, site)
        elif node.is_table and _JOINS.fullmatch(recipe.name) and recipe.operands[1:]:
            node.step_kind = "join"
        else:
            _fuse(node, recipe)
            note_filled(recipe)
        if node.is_table and not (is_source or (node.fused and recipe.name == "__getitem__")):
            node.chosen_by = self.choosing(site)
        return tracked

    def _read(self, node: Node, recipe: Recipe, site: Site) -> None:
        # Its arguments may be open files or long lists, which are not to be kept alive.
        node.recipe = Recipe(site, calls=(Call(recipe.calls[-1].name),), ruled=False)
        node.name = site.binds[0] if site.binds and not site.flag else ""
        self._fetched(node)
        call = recipe.calls[0]
        if node.report and (reader := reader_name(recipe.function)):
            node.report.settings = settings_of_call(reader, *_as_called((call.args, call.kwargs)))
        if (
            node.kind is Kind.PANDAS
            and node.report
            and recipe.ruled
            and not self.recording.stand_ins
        ):
            found = rules.provenance_of(operation_of(recipe, node.snapshot.value))
            node.report.provenance += [found] if found else []

    def _lap(self) -> float:
        began, self.clock = self.clock, perf_counter()
        return self.clock - began


def _fuse(node: Node, recipe: Recipe) -> None:
    """Mark what is part of this node's step: a mask, a column's arithmetic, `df["a"]`."""
    last = recipe.calls[-1].name
    subject = recipe.subject.node if recipe.subject else None
    reads_item = last in ("__getitem__", "__setitem__", "__delitem__", "__setattr__")
    is_operator = last.startswith("__") and not reads_item
    picks_column = last == "__getitem__" and not recipe.uses and node.dimensions == 1
    node.fused = is_operator or (picks_column and subject is not None and subject.dimensions == 2)
    takes_cells = reads_item or is_operator or last in _TAKING_CELLS
    pending = [use.node for use in recipe.uses if takes_cells or use.node.dimensions < 2]
    pending += [subject] if subject and is_operator else []
    seen = set()
    while pending:
        part = pending.pop()
        if not (part.record or part.held or part in seen or part.step_kind != "transform"):
            part.fused = True
            seen.add(part)
            pending += part.recipe.nodes if part.recipe else ()


def _asks_if_empty(comparison: str, limit: Any) -> bool:
    return type(limit) is int and (limit == 0 or (limit == 1 and comparison in ("lt", "ge")))


def _is_filtered(node: Node) -> bool:
    """How many rows it has is a figure of the data."""
    return bool(node.recipe) and name_of(node) in ("filter", "query")


def is_followed(slot: Any) -> bool:
    return type(slot) is Tracked or (type(slot) is Seen and slot.known.recipe is not None)


def _rank(slot: Any) -> int:
    """Of an operator's two sides, the one with the higher rank is its subject."""
    return _RANKS.get(slot.node.kind, 0) if type(slot) is Tracked else -1


def _parts(value: Any) -> list[Any]:
    """The several tables or arrays that one call gave."""
    if type(value) not in (list, tuple) or not 0 < len(value) <= MOST_ITEMS:
        return []
    followed = all(kind_of(part) in (*TABLES, Kind.ARRAY, Kind.INDEX) for part in value)
    return list(value) if followed else []


def _qualified(callee: Any) -> str:
    named = callee if hasattr(callee, "__name__") else type(callee)
    return f"{package_of(named)}.{named.__name__}"


def _as_called(value: Any) -> Any:
    if type(value) is dict:
        return {key: _as_called(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(_as_called, value))
    return value.function if type(value) is UserFunction else with_values(value)
