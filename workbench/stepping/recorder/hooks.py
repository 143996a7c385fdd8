"""What rewritten code calls. No hook raises, and each gives back the value that it is shown."""

import sys
import threading
from collections import ChainMap
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from types import FunctionType
from typing import Any

from workbench.engine.params.nearby_secrets import collect
from workbench.engine.trace.tree import Trace
from workbench.stepping.graph.nodes import Node
from workbench.stepping.graph.recording import Recording
from workbench.stepping.graph.stand_ins import stand_in
from workbench.stepping.graph.tracker import Derived, Tracked, Tracker
from workbench.stepping.operation import UserFunction
from workbench.stepping.recorder.activation import Activation
from workbench.stepping.recorder.arguments import Callback, Seen, known_of, nodes_of, value_of
from workbench.stepping.recorder.assignments import augment, store
from workbench.stepping.recorder.estimator_stages import stages_of
from workbench.stepping.recorder.failures import note_raised
from workbench.stepping.recorder.loops import Loop
from workbench.stepping.recorder.observer import is_followed
from workbench.stepping.syntax.programs import running
from workbench.stepping.syntax.sites import Site
from workbench.stepping.values import TABLES, Kind, kind_of, package_of

_CALLING_ONCE = ("", "assign", "where", "mask", "pipe")
"""The methods that call a function once, with the whole table. A subscript has no name."""
_READING_VARIABLES = ("duckdb", "_duckdb", "pandasql")
"""Their SQL names the caller's variables as tables."""


def _shown(method: Callable[[Any, Site, Any], Any]) -> Callable[..., Any]:
    """For an expression. The method gives its slot."""

    def hook(self: "Hooks", number: int, value: Any) -> Any:
        try:
            site = self._sites[number]
            slot = method(self, site, value)
            if not (site.is_needed or type(slot) is Tracked):
                slot = known_of(slot)
            self._now.slots[site] = slot
        except Exception as error:
            self._now.recording.stumbled(error)
        return value

    return hook


def _told(method: Callable[..., Any]) -> Callable[..., Any]:
    """The method may give another value for the code to go on with."""

    def hook(self: "Hooks", number: int, *values: Any) -> Any:
        other = None
        try:
            other = method(self, self._sites[number], *values)
        except Exception as error:
            self._now.recording.stumbled(error)
        return values[0] if other is None and values else other

    return hook


def _stated(method: Callable[..., None]) -> Callable[..., None]:
    """For a statement of its own. It has no value, which a notebook would display."""
    told = _told(method)

    def hook(self: "Hooks", number: int, *values: Any) -> None:
        told(self, number, *values)

    return hook


def _tested(slots: list[Any]) -> tuple[Node, ...]:
    """`if df is not None` reads no cell."""
    return nodes_of(*(s for s in slots if not (type(s) is Tracked and s.node.is_table)))


def entered(activation: Activation, callee: Any) -> Any:
    """A copy of the callable that reports to this activation."""
    activation.code = activation.program.bound_to(Hooks(activation))
    return running(callee, activation.code)


class Hooks:
    """It also has an attribute for each loop, which is `None` or says whether to record."""

    def __init__(self, activation: Activation) -> None:
        self._now, self._sites = activation, activation.program.sites
        self._callees: dict[Site, Any] = {}
        self._loops: dict[Site, Loop] = {}
        activation.recording.on_close.append(self._detach)

    def _detach(self) -> None:
        """Python's collector does not look inside code, so a cycle through this is never freed."""
        ended = Recording(Trace(self._now.recording.root.trace.overview), Tracker())
        ended.step = None
        ended.close()
        self._now = Activation(ended, self._now.program, ended.root)
        vars(self).update(dict.fromkeys(site.flag for site in self._loops))
        self._callees, self._loops = {}, {}

    def _value(self, site: Site, value: Any) -> Any:
        now = self._now
        parts = [now.take(part) for part in site.parts]
        chosen = (part for part in parts if type(part) is Tracked and part.watch.kept is value)
        slot = next(chosen, None) or now.find(value, site)
        if parts and kind_of(value) in TABLES:  # `one if test else other`
            return now.chosen(site, slot, _tested(parts))
        if slot is not value or not parts:
            return slot
        is_display = type(value) in (list, tuple, dict, slice)
        return now.displayed(value, parts) if is_display else now.derived(value, *parts)

    value = _shown(_value)

    @_told
    def offered(self, site: Site, value: Any) -> Any:
        return self._offered(site, value)

    @_told
    def storing(self, site: Site, value: Any) -> None:
        self._protect(value)

    def _protect(self, value: Any) -> None:
        """Before a write to an array, which may be a frame's own memory."""
        if kind_of(value) is Kind.ARRAY and getattr(value, "base", value) is not None:
            self._now.recording.keeper.protect_from(value)

    @_shown
    def awaited(self, site: Site, value: Any) -> Any:
        now = self._now
        if kind_of(value) not in TABLES or now.recording.tracker.get(value):
            return self._value(site, value)
        read = Derived(nodes_of(*map(now.take, site.parts)))
        return now.function(site, "await", None, [], value, owner=read)

    @_told
    def argument(self, site: Site, value: Any) -> Any:
        self._now.slots[site] = self._value(site, value)
        return self._offered(site, value)

    def _offered(self, site: Site, value: Any) -> Any:
        """In place of a function that pandas will call once, a copy that is recorded."""
        now, call = self._now, site.owner
        if not (call and call.subject and call.name in _CALLING_ONCE):
            return None
        subject = now.slots.get(call.subject)
        if not is_followed(subject):
            return None
        if call.name == "pipe":
            if site is call.arguments[0][1] and type(subject) is Tracked:
                return self._piped(call, subject, value)
            return None
        keyword = next(keyword for keyword, each in call.arguments if each is site)
        if keyword == "**" and type(value) is dict and any(map(callable, value.values())):
            slots: dict[str, Any] = {}
            copies = {}
            for name, item in value.items():
                earlier = [("**", site, dict(slots))] if slots else []
                slots[name], copies[name] = self._called_back(site, subject, item, earlier)
            now.slots[site] = slots
            return copies
        if type(value) is tuple and not call.name and any(map(callable, value)):
            pairs = [self._called_back(site, subject, item, []) for item in value]
            now.slots[site], copy = map(tuple, zip(*pairs, strict=True))
            return copy
        if callable(value):
            now.slots[site], copy = self._called_back(site, subject, value, [])
            return copy
        return None

    def _called_back(
        self, site: Site, subject: Any, function: Any, more: list[Any]
    ) -> tuple[Any, Any]:
        """The slot for an argument that may be a function, and what pandas is to be given."""
        now, call, callback = self._now, site.owner, Callback(UserFunction(function))
        assert call
        helper = now.helper(call, function, callback) if callable(function) else None
        if helper is None:
            return function, function
        helper.lent = lent = subject if type(subject) is Tracked else subject.known.subject
        # What the function makes is part of this call's step, but the chain before it is not.
        lent.node.held |= lent.node.dimensions == 2 and not lent.node.fused
        if call.name == "assign":
            before = call.arguments[: [each for _, each in call.arguments].index(site)]
            helper.assigned = [(key, each, now.slots.get(each)) for key, each in before] + more
        return callback, entered(helper, function)

    def _piped(self, call: Site, subject: Tracked, function: Any) -> Any:
        function, *keyword = function if type(function) is tuple else (function,)
        if (helper := self._now.helper(call, function)) is None:
            return None
        helper.lent, self._callees[call] = subject, helper
        copy = entered(helper, function)
        return (copy, *keyword) if keyword else copy

    @_shown
    def attribute(self, site: Site, value: Any) -> Any:
        return self._now.attribute(site, self._now.take(site.subject), value)

    @_shown
    def item(self, site: Site, value: Any) -> Any:
        now = self._now
        return now.apply(site, now.take(site.subject), "__getitem__", now.given(site), value)

    @_shown
    def operated(self, site: Site, value: Any) -> Any:
        now = self._now
        return now.operator(site, now.take(site.subject), now.given(site), value)

    @_told
    def callee(self, site: Site, callee: Any) -> Any:
        now = self._now
        now.mark_reports()
        subject = now.slots.get(site.subject) if site.subject else None
        if site.subject and kind_of(subject) is Kind.ESTIMATOR:
            subject = now.recording.made(subject, site, None, now.scope, constant=True)
            now.slots[site.subject] = subject
        is_estimator = type(subject) is Tracked and subject.node.kind is Kind.ESTIMATOR
        # A bound method is not kept, as that would be one more reference to its frame.
        helper = None if is_followed(subject) and not is_estimator else now.helper(site, callee)
        self._callees[site] = helper or (None if is_followed(subject) else callee)
        if not helper and (given := now.recording.stand_ins):
            return stand_in(given, site, callee)
        return helper and entered(helper, callee)

    @_shown
    def called(self, site: Site, value: Any) -> Any:
        now, callee = self._now, self._callees.pop(site, None)
        subject, given = now.take(site.subject), now.given(site)
        if type(callee) is Activation:
            if not callee.is_over:
                return value
            outcome, callee.outcome = callee.outcome, None
            if kind_of(value) in TABLES or value_of(outcome) is not value:
                return (
                    outcome
                    if type(outcome) is Tracked and not outcome.reference
                    else now.find(value, site)
                )
            return outcome
        scope: Any = {}
        if site.name in ("query", "eval"):
            frame = sys._getframe(2)
            scope = ChainMap(frame.f_locals, frame.f_globals)
        if site.name == "pipe" and type(subject) is Tracked and given and callable(given[0][2]):
            piped = [("", site.subject or site, subject), *given[1:]]
            return now.function(site, "", given[0][2], piped, value)
        if stages := stages_of(site.name, subject, given):
            return now.unfold(site, subject, given, value, stages)
        if is_followed(subject):
            return now.method(site, subject, given, value, scope)
        if site.name in ("run_line_magic", "run_cell_magic") and given and given[0][2] == "time":
            with suppress(SyntaxError):  # It holds another magic.
                now.pass_over(given[-1][2], sys._getframe(2).f_globals)
        if package_of(callee) in _READING_VARIABLES:
            frame = sys._getframe(2)
            named = now.named_in(site, given, ChainMap(frame.f_locals, frame.f_globals))
            subject = Seen(value_of(subject), Derived(nodes_of(subject, *named)))
        return now.function(site, "", callee, given, value, scope, subject)

    @_shown
    def named(self, site: Site, value: Any) -> Any:
        slot = self._now.take(site.subject)
        self._now.bind(site.binds[0], value, slot)
        return slot

    @_stated
    def branched(self, site: Site) -> None:
        now = self._now
        now.tested[site] = tested = _tested([now.take(part) for part in site.parts])
        now.decide(site.changes, tested)

    @_stated
    def skipped(self, site: Site) -> None:
        """In the `else` of an `if` that has none."""
        now = self._now
        if tested := now.tested.get(site):
            for name in site.changes:
                known = now.variables[name][1] if name in now.variables else None
                if type(known) is Tracked:
                    now.chosen(site, now.recording.tracker.get(known.live), tested)
            now.flush(final=True)

    @_stated
    def began(self, site: Site, *parameters: Any) -> None:
        self._now.begin(site, parameters)

    @_told
    def discarded(self, site: Site, value: Any) -> None:
        self._now.end_statement(site)
        # A notebook shows it, be it only a variable.
        if (
            kind_of(value) in TABLES
            and type(shown := self._now.recording.tracker.get(value)) is Tracked
        ):
            self._now.recording.commit(shown.node)

    @_told
    def returned(self, site: Site, value: Any) -> None:
        now = self._now
        outcome = now.take(site.subject) if site.subject else None
        outcome = now.chosen(site, outcome, now.decided.get("return", ()))
        if type(outcome) is Tracked and not now.callback:
            outcome.node.held |= not outcome.node.constant
        if type(value) is FunctionType:  # A closure outlives the variables that we know.
            outcome = now.derived(value, Derived(now.behind(value.__code__.co_freevars)))
        if type(outcome) is not Tracked and (deciding := now.decided.get("return")):
            outcome = Seen(value, Derived(nodes_of(outcome, Derived(deciding))))
        if site.subject:
            now.end_statement(site)
        if type(outcome) is Tracked and outcome.reference:
            outcome = now.recording.tracker.get(value)
        if not now.callback:
            collect()
        now.leave(outcome)

    @_stated
    def ended(self, site: Site, *values: Any) -> None:
        # In a call of its own, whose variables then keep no temporary table alive.
        self._assigned(site, values)
        self._now.end_statement(site)

    def _assigned(self, site: Site, values: tuple[Any, ...]) -> None:
        now = self._now
        slot = now.take(site.subject)
        if site.binds:
            slot = now.chosen(site, slot, now.guarding(site).nodes)
        for target in site.parts:
            key = now.take(target.arguments[0][1]) if target.arguments else None
            stored = [("", site.subject, slot)] if site.subject else []
            store(now, site, target, now.take(target.subject), key, stored)
        for name, value in zip(site.binds, values, strict=False):
            if site.name != "unpack":
                now.bind(name, value, slot)
            elif kind_of(value) in TABLES:
                known = now.recording.tracker.get(value)
                if known is None and nodes_of(slot):
                    known = now.stranger(value, site, f"={name}", nodes_of(slot))
                now.bind(name, value, known)
                if (
                    type(known) is Tracked
                    and known.node.recipe
                    and known.node.recipe.part is not None
                ):
                    known.node.name = name
            else:
                now.bind(name, value, now.derived(value, slot))

    @_stated
    def augmenting(self, site: Site, value: Any) -> None:
        self._protect(value)

    @_stated
    def augmented(self, site: Site, value: Any) -> None:
        self._changed_by_operator(site, value)
        self._now.end_statement(site)

    def _changed_by_operator(self, site: Site, value: Any) -> None:
        now = self._now
        if site.parts:
            (target,) = site.parts
            key = now.take(target.arguments[0][1]) if target.arguments else None
            augment(now, site, target, now.take(target.subject), key, now.given(site))
        else:
            slot = now.operator(site, now.take(site.subject), now.given(site), value)
            now.bind(site.binds[0], value, slot)

    @_told
    def caught(self, site: Site) -> None:
        if error := sys.exception():
            note_raised(self._now, error)
        self._callees.clear()
        self._now.end_statement(site)

    @_told
    def looping(self, site: Site, _: Any) -> None:
        setattr(self, site.flag, None)
        self._loops[site] = loop = self._now.start_loop(site)
        setattr(self, site.flag, partial(self._turn, loop))

    def _turn(self, loop: Loop) -> bool:
        now = self._now
        try:
            # A generator expression may be drawn from by another thread, or much later.
            is_here = threading.get_ident() == now.thread or not loop.site.owner
            if is_here and not now.is_over and loop.goes_on():
                return True
            loop.is_cut = True
            loop.items.append(Derived(now.cut(loop), is_partial=True))
        except Exception as error:
            now.recording.stumbled(error)
        setattr(self, loop.site.flag, loop.counter.__next__ if loop.has_worked else None)
        return False

    def iterated(self, number: int, *values: Any) -> bool:
        try:
            self._now.iterate(self._loops[self._sites[number]], values)
        except Exception as error:
            self._now.recording.stumbled(error)
        return True

    @_told
    def yielded(self, site: Site, _: Any) -> None:
        now, loop = self._now, self._loops[site]
        slot = now.take(site.parts[0])
        loop.items.append(slot if type(slot) is Tracked else known_of(slot))
        now.flush(final=True)
        while loop in now.loops:
            now.step_out()

    @_shown
    def collected(self, site: Site, value: Any) -> Any:
        loop, others = self._loops[site.parts[0]], Derived(self._now.behind(site.mentions))
        if type(value) not in (list, set, dict):
            return Seen(value, Derived(nodes_of(loop.iterable, others), items=loop.items))
        if loop.items and all(type(item) is Tracked and item.reference for item in loop.items):
            return value
        known = replace(known_of(loop.iterable, others, *loop.items), is_partial=loop.is_cut)
        if not (known.nodes or known.counted):
            return value
        self._now.recording.tracker.remember(value, known)
        return Seen(value, known)
