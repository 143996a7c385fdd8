"""Whether two components, or two pieces of compiled code, do the same."""

import dataclasses
import dis
from bisect import bisect_left
from types import CodeType, FunctionType
from typing import Any

from workbench.engine.component import parameters
from workbench.engine.fingerprint import attributes, fingerprint

_WITHOUT_EFFECT = ("PUSH_NULL", "EXTENDED_ARG", "NOP")


def same_component(one: object, other: object) -> bool:
    """A class that was defined again, as by running its cell twice, counts as the same class."""
    if one is other:
        return True
    if type(one) is not type(other) and fingerprint(type(one)) != fingerprint(type(other)):
        return False
    mine, theirs = _settings(one), _settings(other)
    return mine.keys() == theirs.keys() and all(same_value(mine[n], theirs[n]) for n in mine)


def same_value(one: Any, other: Any) -> bool:
    return one is other or fingerprint(_comparable(one)) == fingerprint(_comparable(other))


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


def _comparable(value: Any) -> Any:
    if type(value) is dict:
        return {key: _comparable(item) for key, item in value.items()}
    if isinstance(value, FunctionType) and not value.__closure__:
        steps = code_steps(value.__code__)
        seen = [value.__globals__.get(name) for step, name in steps if step == "LOAD_GLOBAL"]
        return FunctionType, steps, seen, value.__defaults__, value.__kwdefaults__
    return value
