"""Assignments to a subscript or an attribute, which change a table in place."""

import warnings
from typing import Any

import pandas as pd

from workbench.stepping.graph.nodes import with_values
from workbench.stepping.graph.tracker import Derived, Tracked
from workbench.stepping.recorder.arguments import Seen, nodes_of, value_of
from workbench.stepping.recorder.observer import Given, Observer, is_followed
from workbench.stepping.syntax.sites import Site
from workbench.stepping.values import Kind, kind_of


def store(
    now: Observer, statement: Site, target: Site, subject: Any, key: Any, stored: Given
) -> None:
    """After an assignment to a subscript or attribute; without `stored`, after a `del`."""
    stored = _guarded(now, statement, stored)
    if "attrs" in (target.name, target.subject and target.subject.name):
        now.put_in_attrs(*(slot for *_, slot in stored))
    if not is_followed(subject):
        if not target.name:
            now.absorb(subject, key, *(slot for *_, slot in stored))
        elif stored:
            now.set_attribute(subject, target.name, stored[0][2])
        return
    live = (subject if type(subject) is Tracked else subject.known.subject).live
    if live is None or kind_of(live) not in (Kind.PANDAS, Kind.FOREIGN, Kind.ARRAY):
        return
    name = "__setitem__" if stored else "__delitem__"
    if target.name:
        key = target.name
        is_column = isinstance(live, pd.DataFrame) and not hasattr(type(live), key)
        name = "__setitem__" if is_column and stored and key in live.columns else "__setattr__"
        if name == "__setattr__" and (not stored or key not in ("columns", "index", "name")):
            return
    if type(subject) is Seen:
        # Since a snapshot shares the column, pandas has had to copy it.
        now.recording.spend(cells=len(live))
    at = target.arguments[0][1] if target.arguments else target
    now.node(statement, now.recipe(target, subject, name, [("", at, key), *stored]), live)


def augment(
    now: Observer, statement: Site, target: Site, subject: Any, key: Any, by: Given
) -> None:
    """After `df["a"] += 1`, whose two values in between never reach a hook."""
    by = _guarded(now, statement, by)
    tracked: Any = subject.known.subject if type(subject) is Seen else subject
    if not is_followed(subject) or tracked.node.kind is not Kind.PANDAS:
        now.absorb(subject, key, *(slot for *_, slot in by))
        return
    at = target.arguments[0][1] if target.arguments else target
    reading = now.recipe(target, subject, "__getitem__", [("", at, target.name or key)])
    *indexers, _ = (call.name for call in reading.calls)
    if tracked.live is None or (target.name and hasattr(type(tracked.live), target.name)):
        return
    plain = with_values(reading.calls[-1].args[0])  # type: ignore[index]
    with warnings.catch_warnings(action="ignore"):
        old, new = (
            (getattr(table, indexers[0]) if indexers else table)[plain]
            for table in (tracked.watch.kept, tracked.live)
        )
    read = now.node(target, reading, old)
    result = now.node(statement, now.recipe(statement, read, f"__{statement.name}__", by), new)
    store(now, statement, target, subject, key, [("", statement, result)])


def _guarded(now: Observer, statement: Site, given: Given) -> Given:
    """A constant that is stored under an `if` says what the test read."""
    guard = now.guarding(statement)
    if not (guard.nodes and given) or type(slot := given[0][2]) is Tracked:
        return given
    return [("", given[0][1], Seen(value_of(slot), Derived(nodes_of(slot, guard))))]
