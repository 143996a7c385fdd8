"""How a source is set up, as plain data without secrets, which fixtures compare.

A key will not do: it names no setting, and covers code, data and folders, which a replay ignores.
"""

import inspect
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from functools import partial
from pathlib import Path, PurePath
from typing import TYPE_CHECKING, Any

import numpy as np

from workbench.engine.params.code.class_body import members_of
from workbench.engine.params.code.syntax import assigned_attributes
from workbench.engine.params.code.usercode import is_user_class
from workbench.engine.params.component import REGISTRY
from workbench.engine.params.equality import same_value
from workbench.engine.params.parameters import declared_fields, is_builtin, unkeyed
from workbench.engine.params.secrecy import Place, named
from workbench.io.secrets import without_secrets

if TYPE_CHECKING:
    from workbench.engine.plan import Step

Settings = dict[str, Any]
"""Each is a text, an absolute `{"path": text}`, a list of such, or in no order a tuple of such."""

_LOGIN = re.compile(r"\*\*\*@?")
_QUOTED = re.compile(r"'([^']*)'")
_PLAIN = (type(None), int, float, bytes, Decimal, Enum, date, time, timedelta, tzinfo, range)
_DEPTH = 6


class Omissions:
    """What is left out: the secrets, and whose login it is."""

    def omits(self, name: object, value: Any, place: Place) -> bool:
        # By its name alone, since a replay is often given no secret at all.
        return place.hides(()) or place.hides(value)

    def text(self, text: str, place: Place) -> str:
        return _LOGIN.sub("", place.public(text))

    def description(self, text: str) -> str:
        return without_secrets(text)


def settings_of(step: "Step", omissions: Omissions | None = None) -> Settings:
    """Those of `configured_by` or of what its function is bound to; else its own description."""
    omissions = omissions or Omissions()
    found: dict[str, tuple[Any, Place]] = {}
    own = step.configured_by
    for name, value in [("self", own)] if _is_configured(own) else _bound_to(step.function):
        if _is_configured(value):
            found |= {"class": (type(value).__name__, Place()), **_parameters(value, Place())}
        elif not is_builtin(value):
            found[name] = value, named(name)
    if "class" not in found:
        # Split at the quotes, so that a quoted path is seen as one.
        found["settings"] = _QUOTED.split(omissions.description(step.caption.settings)), Place()
    return _plain(found | {"time zone": (step.caption.timezone, Place())}, omissions)


def settings_of_call(name: str, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Settings:
    """For a call that reads a table, such as one of `read_csv`."""
    given = {f"argument {n}": value for n, value in enumerate(args, start=1)} | {**kwargs}
    found = {key: (value, named(key)) for key, value in given.items()}
    return _plain(found | {"reader": (name, Place())}, Omissions())


def _plain(found: Mapping[str, tuple[Any, Place]], omissions: Omissions) -> Settings:
    return {
        name: _Canonical(omissions).of(value, place, _DEPTH)
        for name, (value, place) in found.items()
        if not omissions.omits(name, value, place)
    }


def _bound_to(function: Any) -> Iterator[tuple[str, Any]]:
    if isinstance(function, partial):
        yield from _bound_to(function.func)
        yield from ((f"argument {n}", value) for n, value in enumerate(function.args, start=1))
        yield from function.keywords.items()
    elif _is_configured(owner := getattr(function, "__self__", function)):
        yield "self", owner


def _is_configured(value: Any) -> bool:
    return REGISTRY.get(type(value).__name__) is type(value) or is_user_class(type(value))


def _parameters(instance: Any, place: Place) -> dict[str, tuple[Any, Place]]:
    fields = declared_fields(type(instance))
    found = _attributes(instance) | {name: getattr(instance, name, None) for name in fields}
    for name, field in fields.items():
        # Our defaults are left out, so that a parameter that a later release adds changes nothing.
        if not field.repr or (is_builtin(instance) and same_value(found[name], field.default)):
            del found[name]
    for name in unkeyed(instance):
        found.pop(name, None)
    return {name: (value, place.parameter(type(instance), name)) for name, value in found.items()}


def _attributes(instance: Any) -> dict[str, Any]:
    """An ordinary class's settings, apart from state such as a count of calls."""
    bodies = [members_of(cls) for cls in reversed(type(instance).__mro__) if is_user_class(cls)]
    methods = [(n, m) for body in bodies for n, m in body.items() if inspect.isfunction(m)]
    taken = [
        parameter
        for name, method in methods
        if name == "__init__"
        for parameter in list(inspect.signature(method).parameters)[1:]
    ]
    held = getattr(instance, "__dict__", {})
    found = {name: held[key] for name in taken for key in (f"_{name}", name) if key in held}
    constants = {n: getattr(instance, n) for body in bodies for n in _constants(body)}
    if found.keys() != set(taken):
        # An argument went into an attribute of another name, and any of them may be the one.
        constants |= _constants(held)
    later = (method.__code__ for name, method in methods if name != "__init__")
    state = {name for code in later for name in assigned_attributes(code)}
    return {name: value for name, value in constants.items() if name not in state} | found


def _constants(attributes: Mapping[str, Any]) -> dict[str, Any]:
    kinds = (str, int, float, tuple, PurePath, Enum)
    return {n: v for n, v in attributes.items() if isinstance(v, kinds) and not n.startswith("__")}


@dataclass(frozen=True)
class _Canonical:
    omissions: Omissions

    def of(self, value: Any, place: Place, depth: int) -> Any:
        """Anything opaque, such as a frame, a session or a `SecretStr`, counts by its type."""
        if isinstance(value, PurePath):
            value = value.as_posix()
        if isinstance(value, str):
            text = self.omissions.text(value, place)
            return {"path": text} if Path(text).is_absolute() else text
        if isinstance(value, np.generic):
            value = value.item()
        if isinstance(value, _PLAIN):
            return str(value)
        if depth and isinstance(value, list | tuple | set | frozenset):
            items = [self.of(item, at, depth - 1) for _, item, at in place.entries(value)]
            return items if isinstance(value, list | tuple) else tuple(items)
        if depth and isinstance(value, Mapping):
            return self._pairs(place.entries(value), depth)
        if depth and _is_configured(value):
            entries = ((name, *found) for name, found in _parameters(value, place).items())
            return [type(value).__name__, self._pairs(entries, depth - 1) if depth > 1 else "dict"]
        return value.__name__ if inspect.isroutine(value) else type(value).__name__

    def _pairs(self, entries: Iterator[tuple[Any, Any, Place]], depth: int) -> Sequence[Any]:
        kept = (entry for entry in entries if not self.omissions.omits(*entry))
        if depth == 1:
            return [repr("tuple") for _ in kept]
        return tuple(
            [self.of(key, Place(), depth - 2), self.of(item, at, depth - 2)]
            for key, item, at in kept
        )
