"""Whether two components, or two pieces of compiled code, do the same."""

import dataclasses
import dis
from bisect import bisect_left
from contextlib import suppress
from types import CodeType, FunctionType
from typing import Any

from workbench.engine.params.class_body import members_of
from workbench.engine.params.keys import fingerprint
from workbench.engine.params.parameters import attributes, parameters
from workbench.engine.params.usercode import is_user_class, is_user_file

_WITHOUT_EFFECT = ("PUSH_NULL", "EXTENDED_ARG", "NOP")


def same_component(one: object, other: object) -> bool:
    """A class that was defined again, as by running its cell twice, counts as the same class."""
    if one is other:
        return True
    if not same_value(type(one), type(other)):
        return False
    mine, theirs = _settings(one), _settings(other)
    return mine.keys() == theirs.keys() and all(same_value(mine[n], theirs[n]) for n in mine)


def same_value(one: Any, other: Any) -> bool:
    """As by fingerprints, which are not worked out where a look will do: a frame may be large."""
    if one is other or type(one).__name__ != type(other).__name__:
        return one is other
    if type(one) is dict:
        pairs = map(same_value, one.values(), other.values())
        return same_value(list(one), list(other)) and all(pairs)
    return fingerprint(_comparable(one, {})) == fingerprint(_comparable(other, {}))


def code_steps(code: CodeType) -> list[tuple[str, Any]]:
    """What the code does, less the ways in which calls on an imported module are compiled."""
    kept = [step for step in dis.get_instructions(code) if step.opname not in _WITHOUT_EFFECT]
    offsets = [step.offset for step in kept]
    steps: list[tuple[str, Any]] = [("arguments", code.co_varnames)]
    for step in kept:
        value = step.argval
        if step.opcode in dis.hasconst:
            constant = code.co_consts[step.arg or 0]
            if isinstance(constant, CodeType):
                steps += code_steps(constant)
                continue
            value = fingerprint(constant)
        elif step.opcode in dis.hasjrel:
            value = bisect_left(offsets, value)
        steps.append((step.opname.replace("METHOD", "ATTR"), value))
    return steps


def _settings(component: object) -> dict[str, Any]:
    if dataclasses.is_dataclass(component):
        return parameters(component)
    # An ordinary class may keep an argument under a private name.
    return {n: value for n, value in attributes(component).items() if n != "_adopted_timezone"}


def _comparable(value: Any, seen: dict[int, int]) -> Any:
    """Users' code as its steps and what they read, since a cell compiles unlike a module."""
    if not isinstance(value, type | FunctionType):
        return value
    if id(value) in seen:
        return Ellipsis, seen[id(value)]
    seen[id(value)] = len(seen)

    def inner(named: dict[Any, Any]) -> dict[Any, Any]:
        return {name: _comparable(item, seen) for name, item in named.items()}

    if isinstance(value, type) and is_user_class(value):
        return type, value.__name__, inner(dict(enumerate(value.__bases__))), inner(_members(value))
    if isinstance(value, FunctionType) and is_user_file(value.__code__.co_filename):
        steps, scope = code_steps(value.__code__), value.__globals__
        read = {name: scope.get(name) for step, name in steps if step == "LOAD_GLOBAL"}
        for name, cell in zip(value.__code__.co_freevars, value.__closure__ or (), strict=True):
            with suppress(ValueError):  # The enclosing function has not assigned it yet.
                read[name] = cell.cell_contents
        return FunctionType, steps, inner(read), value.__defaults__, value.__kwdefaults__
    return value


def _members(kind: type) -> dict[str, Any]:
    """What its body defines, but for a dataclass's fields and the methods made from them."""
    fields = getattr(kind, "__dataclass_fields__", None)
    members = {}
    for name, member in members_of(kind).items():
        for wrapper in ("__func__", "fget", "func"):
            member = getattr(member, wrapper, member) if hasattr(member, "__get__") else member
        is_typed = isinstance(member, FunctionType) and (
            fields is None or name in ("__post_init__", "__call__")
        )
        if name not in (fields or ()) and (is_typed or not name.startswith(("__", "_abc_"))):
            members[name] = member
    return members
