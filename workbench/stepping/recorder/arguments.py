"""A call's arguments as a recipe keeps them."""

import operator
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from types import BuiltinFunctionType, FunctionType, MethodDescriptorType, ModuleType
from typing import Any

import numpy as np

from workbench.engine.params.code.syntax import closure_of, global_names, nested_code
from workbench.stepping.graph.nodes import Node, Recipe, Use
from workbench.stepping.graph.tracker import Derived, Tracked, Tracker
from workbench.stepping.operation import Call, UserFunction
from workbench.stepping.syntax.programs import function_in
from workbench.stepping.syntax.sites import Site
from workbench.stepping.values import TABLES, Kind, kind_of, package_of

MOST_ITEMS = 1_000
"""In a longer list or dict, only tables that were made in recorded code are followed."""

DICT_VALUES: type = type({}.values())

_DEEPEST = 4
_COMPUTING = ("pandas", "numpy", "scipy", "math", "_operator")
_PURE = (len, sum, min, max, abs, round, any, all, sorted)


@dataclass(frozen=True, eq=False)
class Seen:
    """An object in the middle of an expression, with what is known of it."""

    value: Any
    known: Derived

    @property
    def nodes(self) -> tuple[Node, ...]:
        return self.known.nodes


@dataclass(eq=False)
class Callback:
    """A function that pandas calls once, such as for `assign`, and then what it returned."""

    outcome: Any


def nodes_of(*slots: Any) -> tuple[Node, ...]:
    found = (slot.nodes for slot in slots if type(slot) in (Tracked, Seen, Derived))
    return tuple(dict.fromkeys(node for nodes in found for node in nodes if not node.constant))


def counted_by(*slots: Any) -> tuple[Node, ...]:
    known = (slot.known if type(slot) is Seen else slot for slot in slots)
    return tuple(dict.fromkeys(n for each in known if type(each) is Derived for n in each.counted))


def known_of(*slots: Any) -> Derived:
    return Derived(nodes_of(*slots), counted=counted_by(*slots))


def value_of(slot: Any) -> Any:
    """For a followed value, a copy that must not be changed."""
    if type(slot) is Tracked:
        return slot.watch.kept
    return slot.value if type(slot) is Seen else slot


Find = Callable[[Any, Site, str], Any]
"""Gives the slot for a value that was met at a site, and is told its place in a container."""


class Arguments:
    def __init__(self, find: Find, tracker: Tracker) -> None:
        self._find, self._tracker = find, tracker
        self.uses: list[Use] = []
        self.unseen: list[Node] = []
        self.complete = True

    def extend(
        self, recipe: Recipe, name: str, given: list[tuple[str, Site, Any]] | None
    ) -> Recipe:
        """The recipe with one more call. Each argument has its keyword, site and slot."""
        args: list[Any] = []
        kwargs: dict[str, Any] = {}
        for keyword, site, slot in given or ():
            kept = self.kept(slot, site)
            if keyword == "*" and type(kept) in (list, tuple):
                args += kept
            elif keyword == "**" and type(kept) is dict:
                kwargs |= kept
            elif keyword.startswith("*"):
                self.complete = False
            elif keyword:
                kwargs[keyword] = kept
            else:
                args.append(kept)
        call = Call(name, None if given is None else tuple(args), kwargs)
        return self.added_to(replace(recipe, calls=(*recipe.calls, call)))

    def added_to(self, recipe: Recipe) -> Recipe:
        return replace(
            recipe,
            uses=(*recipe.uses, *self.uses),
            unseen=tuple(dict.fromkeys((*recipe.unseen, *self.unseen))),
            ruled=recipe.ruled and self.complete,
        )

    def kept(self, slot: Any, site: Site, place: str = "", depth: int = 0) -> Any:
        kind, is_partial = type(slot), False
        if kind is Callback:
            return self.kept(slot.outcome, site, place, depth)
        if kind is Tracked:
            self.uses.append(Use(slot.node))
            return self.uses[-1]
        if kind is Seen:
            items = slot.known.items
            if items and all(type(item) is Tracked for item in items):
                return [self.kept(item, site) for item in items]
            self.unseen += (*slot.nodes, *nodes_of(*items or ()))
            slot, is_partial, kind = slot.value, slot.known.is_partial, type(slot.value)
        if kind is DICT_VALUES:
            slot, kind = list(slot), list
        if kind in (list, tuple, dict) and (is_partial or len(slot) > MOST_ITEMS):
            items = list(slot.values() if kind is dict else slot)
            if items and kind_of(items[-1]) in TABLES:
                known = [self._tracker.get(item) for item in items]
                if not all(known):
                    self.unseen += nodes_of(*known)
                    self.complete = False
                    return None
        if kind_of(slot) in (*TABLES, Kind.ARRAY):
            found = self._find(slot, site, place)
            return self.kept(found, site) if type(found) is Tracked else slot.copy()
        if kind is slice:
            return slice(*self._items((slot.start, slot.stop, slot.step), site, place, depth))
        if kind is dict:
            keys = islice(slot, MOST_ITEMS)
            labels = [f"[{key!r}]" if type(key) in (str, int) else "[…]" for key in keys]
            items = self._items(list(slot.values()), site, place, depth, labels)
            return dict(zip(slot, items, strict=True))
        if issubclass(kind, dict):  # It may answer for keys that it lacks, so it stays as it is.
            self.unseen += nodes_of(*map(self._tracker.get, islice(dict.values(slot), MOST_ITEMS)))
        if kind in (list, tuple):
            return kind(self._items(slot, site, place, depth))
        if callable(slot) and not _only_computes(slot):
            self.read_by(slot, site)
            return UserFunction(slot)
        return slot.copy() if kind is set else slot

    def read_by(self, callee: Any, site: Site) -> None:
        """A function that is not entered may read the tables that its code names."""
        pending, seen = [callee], set()
        while pending:
            for name, value in _variables(pending.pop()):
                if id(value) not in seen:
                    found = self._find(value, site, f"={name}")
                    self.unseen += nodes_of(found, *self._tracker.inside(value))
                if type(value) is FunctionType and id(value) not in seen:
                    seen.add(id(value))
                    pending.append(value)

    def _items(
        self, items: Any, site: Site, place: str, depth: int, labels: list[str] | None = None
    ) -> list[Any]:
        if depth > _DEEPEST or (len(items) > MOST_ITEMS and kind_of(items[-1]) not in TABLES):
            return list(items)
        labels = labels or []
        places = [
            place + (labels[at] if at < len(labels) else f"[{at}]") for at in range(len(items))
        ]
        return [
            self.kept(self._find(item, site, at), site, at, depth + 1)
            for item, at in zip(items, places, strict=True)
        ]


def _only_computes(function: Any) -> bool:
    """Whether a rule may call it again."""
    kind = type(function)
    if isinstance(function, type):
        return package_of(function) in ("builtins", "datetime", *_COMPUTING)
    if kind is MethodDescriptorType:
        return function.__objclass__ in (str, int, float)
    if kind is BuiltinFunctionType and not isinstance(function.__self__, ModuleType):
        return type(function.__self__) is str
    if kind is np.ufunc:
        return "(vectorized)" not in function.__name__
    if any(function is each for each in _PURE) or kind is operator.itemgetter:
        return True
    is_function = kind in (FunctionType, BuiltinFunctionType) or kind is type(np.sum)
    return (is_function or package_of(kind) == "pandas") and package_of(function) in _COMPUTING


def _variables(callee: Any) -> Iterator[tuple[str, Any]]:
    if function := function_in(callee):
        code, scope = function.__code__, function.__globals__
        names = dict.fromkeys(name for each in nested_code(code) for name in each.co_names)
        loaded = global_names(code) if not scope.keys().isdisjoint(names) else ()
        yield from ((name, scope[name]) for name in names if name in scope and name in loaded)
        yield from closure_of(function).items()
