"""What is known of the values that one call of a function meets."""

from collections.abc import Iterable
from itertools import islice
from types import ModuleType
from typing import Any

from workbench.stepping.graph.nodes import Node, Recipe
from workbench.stepping.graph.recording import Recording
from workbench.stepping.graph.scopes import Scope
from workbench.stepping.graph.step_names import short_name
from workbench.stepping.graph.tracker import Derived, Tracked
from workbench.stepping.recorder.arguments import (
    DICT_VALUES,
    MOST_ITEMS,
    Seen,
    counted_by,
    known_of,
    nodes_of,
    value_of,
)
from workbench.stepping.syntax.sites import Site
from workbench.stepping.values import TABLES, Kind, cells_read, kind_of

_GATHERED = (Kind.LIST, Kind.SCALAR, Kind.OTHER)


class Variables:
    """It gives a slot for each value: a `Tracked`, a `Seen`, or else the value itself."""

    def __init__(self, recording: Recording, scope: Scope) -> None:
        self.recording, self.scope = recording, scope
        self.used: dict[Tracked, None] = {}
        self.variables: dict[str, tuple[int, Tracked | Derived]] = {}
        self.unwatched: dict[str, tuple[Node, ...]] = {}
        """The variables of loops that ran on unrecorded, with what those loops had read."""
        self.tested: dict[Site, tuple[Node, ...]] = {}
        """What the test of each `if` last read."""
        self.decided: dict[str, tuple[Node, ...]] = {}
        """What else a variable's plain value depends on: an `if`, or unrecorded iterations."""
        self.called_under: tuple[Node, ...] = ()
        """What the tests read that let this function be called."""

    def find(self, value: Any, site: Site, place: str = "") -> Any:
        """The slot for a value that the code has not just made. A new table is a source."""
        recording, variable = self.recording, "" if site.subject or place else site.name
        known = recording.tracker.get(value)
        identity, earlier = self.variables.get(variable or place.removeprefix("="), (None, None))
        # `max(low, high)` is one of two numbers, and only its variable knows that it read both.
        is_less_known = known is None or (type(earlier) is Derived and earlier.is_chosen)
        if is_less_known and identity == id(value) and not getattr(earlier, "reference", None):
            known = earlier
        if isinstance(known, Tracked):
            if variable or not known.node.variable:
                known.node.variable = variable or self._label(site, place)
            recording.spend(cells=cells_read(value))
            if not known.watch.holds_for(value):
                known = recording.changed(value, known, site, self.scope)
            self.used[known] = None
            return known
        is_chain = isinstance(known, Derived) and known.recipe
        deciding = Derived(self.decided.get(variable or place.removeprefix("="), ()))
        if type(value) is ModuleType:  # `np.append` adds nothing to `np`.
            return value
        if variable in self.unwatched and kind_of(value) in _GATHERED and not is_chain:
            return Seen(value, Derived(nodes_of(known or earlier, deciding), is_partial=True))
        if deciding.nodes and kind_of(value) not in TABLES and not is_chain:
            return Seen(value, known_of(known, deciding))
        if known:
            return Seen(value, known)
        if kind_of(value) not in TABLES:
            return value
        unseen = nodes_of(earlier) if variable in self.unwatched else ()
        root = site.subject if site.subject and not site.name else site
        return self.stranger(value, site, place, unseen or self.unwatched.get(root.name, ()))

    def operand(self, value: Any, site: Site, place: str = "") -> Any:
        """As `find`, where an array that was made from no table must be an operand too."""
        slot = self.find(value, site, place)
        if slot is value and kind_of(value) is Kind.ARRAY and value.ndim in (1, 2):
            if site.name and not site.arguments and not site.subject:
                return self.stranger(value, site, place, self.unwatched.get(site.name, ()))
            return self.recording.made(value, site, None, self.scope, constant=True)
        return slot

    def stranger(self, value: Any, site: Site, place: str, unseen: tuple[Node, ...]) -> Tracked:
        name = self._label(site, place)
        if unseen := unseen or self.recording.handed_over:
            recipe, title = Recipe(site, unseen=unseen), f"{name}, from code that was not recorded"
            facts = {"name": name, "title": title, "held": True}
            tracked = self.recording.made(value, site, recipe, self.scope, **facts)
        else:
            tracked = self.recording.source(value, name, site)
        tracked.node.variable = name
        self.used[tracked] = None
        return tracked

    def _label(self, site: Site, place: str) -> str:
        return place[1:] if place.startswith("=") else short_name(site) + place

    def bind(self, name: str, value: Any, slot: Any) -> None:
        known = slot.known if type(slot) is Seen else slot
        self.unwatched.pop(name, None)
        self.decided.pop(name, None)
        if type(known) is Tracked:
            known.node.variable = name
            known.node.held = known.node.held or not known.node.constant
        if type(known) in (Tracked, Derived):
            self.variables[name] = id(value), known
        else:
            self.variables.pop(name, None)

    def decide(self, names: Iterable[str], nodes: tuple[Node, ...]) -> None:
        for name in names if nodes else ():
            self.decided[name] = tuple(dict.fromkeys((*self.decided.get(name, ()), *nodes)))

    def guarding(self, statement: Site) -> Derived:
        """What the `if` statements around it have read."""
        return Derived(tuple(n for guard in statement.guards for n in self.tested.get(guard, ())))

    def choosing(self, site: Site) -> tuple[Node, ...]:
        """What the tests read that let this code run, be it by not returning early."""
        earlier = Derived((*self.called_under, *self.decided.get("return", ())))
        return nodes_of(earlier, self.guarding(site))

    def derived(self, value: Any, *slots: Any) -> Any:
        """The slot for a value that came of these in a way that cannot be followed."""
        slot = self.recording.tracker.get(value)
        counted = counted_by(*(each for each in slots if _passes_count(each, value)))
        known = Derived(nodes_of(*slots), counted=counted)
        if value is None or slot or not (known.nodes or counted):
            return Seen(value, slot) if isinstance(slot, Derived) else slot or value
        self.recording.tracker.remember(value, known)
        return Seen(value, known)

    def displayed(self, value: Any, parts: list[Any]) -> Any:
        """The slot for a list or dict of these. Tables, arrays and floats are found in it again."""
        tracker = self.recording.tracker
        again = [
            p for p in parts if type(p) is Tracked and (p.reference or tracker.get(p.watch.kept))
        ]
        known = known_of(*(part for part in parts if not any(part is p for p in again)))
        if known.counted and not tracker.get(value):
            tracker.remember(value, known)
            return Seen(value, known)
        return self.derived(value, known)

    def held_in(self, *slots: Any) -> list[Any]:
        """What is known of the items of these lists, tuples, dicts and generator expressions."""
        drawn = [item for slot in slots if type(slot) is Seen for item in slot.known.items or ()]
        values = [slot.value if type(slot) is Seen else slot for slot in slots]
        for value in values:  # It grows, by `MOST_ITEMS` at all depths together.
            if type(value) in (list, tuple, dict, DICT_VALUES):
                items = value.values() if type(value) is dict else value
                values += islice(items, len(slots) + MOST_ITEMS - len(values))
        return [*drawn, *filter(None, map(self.recording.tracker.get, values[len(slots) :]))]

    def absorb(self, container: Any, *slots: Any) -> None:
        """An object has been given these. In a list or dict, a table is found by its identity."""
        value, tracker = value_of(container), self.recording.tracker
        if type(value) in (list, dict):
            slots = tuple(s for s in slots if not (type(s) is Tracked and s.node.is_table))
        if type(container) is Tracked or type(value) is ModuleType:
            return
        if not (nodes_of(*slots) or counted_by(*slots)):
            return
        known = known_of(container, *slots)
        tracker.remember(value, known)
        if kind_of(value) is Kind.ARRAY and (base := getattr(value, "base", None)) is not None:
            self.absorb(self.derived(base), known)

    def put_in_attrs(self, *slots: Any) -> None:
        tracker = self.recording.tracker
        read = Derived((*tracker.in_attrs, *counted_by(*slots)))
        tracker.in_attrs = nodes_of(read, *slots, *self.held_in(*slots))


def _passes_count(slot: Any, value: Any) -> bool:
    """`len(df) / 2` is still a count, but not `range(len(df))`, nor the width in a `shape`."""
    if not counted_by(slot):
        return False
    given = value_of(slot)
    if kind_of(value) is not Kind.SCALAR:  # `[len(df)] * 3` holds it, and `[0] * len(df)` does not.
        return kind_of(value) in (Kind.LIST, Kind.ARRAY) and type(given) is list
    return not (type(given) is tuple and type(value) is int) or any(
        type(each) is int and each == value for each in given[:1]
    )
