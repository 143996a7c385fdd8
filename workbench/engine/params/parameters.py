"""A component's parameters, and which of them are secret."""

import dataclasses
import sys
from collections.abc import Mapping
from functools import cache, cached_property
from itertools import chain
from types import MemberDescriptorType
from typing import Any


def is_builtin(instance: object) -> bool:
    """Whether the instance's exact class is ours. A user's subclass is not."""
    return type(instance).__module__.startswith("workbench.")


def declared_fields(cls: type) -> dict[str, Any]:
    """The fields of a pydantic class or a dataclass. An ordinary class has none."""
    if (fields := getattr(cls, "__pydantic_fields__", None)) is not None:
        return dict(fields)
    return {f.name: f for f in dataclasses.fields(cls)} if dataclasses.is_dataclass(cls) else {}


def attributes(value: object) -> dict[str, Any]:
    """An object's own attributes, whether it keeps them in a dict or in slots."""
    members = chain.from_iterable(vars(base).values() for base in type(value).__mro__)
    slots = [member.__name__ for member in members if type(member) is MemberDescriptorType]
    held = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    return held | getattr(value, "__dict__", {})


def parameters(instance: object) -> dict[str, Any]:
    """A component's fields, and the attributes that an ordinary `__init__` gave it.

    Private ones count there, since such a class may keep an argument under any name.
    A class lists in `_not_parameters` what it holds for another reason.
    """
    cls = type(instance)
    values = {name: getattr(instance, name, None) for name in declared_fields(cls)}
    is_ordinary = not is_declared(cls)
    for name, value in attributes(instance).items():
        is_memo = isinstance(getattr(cls, name, None), cached_property)
        if not is_memo and (is_ordinary or not name.startswith("_")):
            values[name] = value
    if hasattr(cls, "__pydantic_fields__"):  # Another's `__getattr__` may raise anything.
        values |= getattr(instance, "__pydantic_extra__", None) or {}
    for name in getattr(cls, "_not_parameters", ()):
        values.pop(name, None)
    for name in unkeyed(instance):
        if values.get(name) is None:
            values.pop(name, None)
    return values


def without_builtin_defaults(cls: type, values: Mapping[str, Any]) -> dict[str, Any]:
    """For a stored key, which must not change when a release adds a parameter to our class.

    So a release that changes a default must tell users what to run again.
    """
    defaults: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        # A class that we make from a user's settings has our module, but no name in it.
        is_ours = base.__module__.startswith("workbench.")
        if is_ours and getattr(sys.modules.get(base.__module__), base.__name__, None) is base:
            defaults |= _defaults(base)
    return {n: v for n, v in values.items() if n not in defaults or not _same(v, defaults[n])}


@cache
def _defaults(cls: type) -> dict[str, Any]:
    shared = {name: field for name, (_, field) in getattr(cls, "_shared_fields", {}).items()}
    # A record source's settings are constants of its class.
    constants = {name: getattr(cls, name) for name in vars(cls) if name.isupper()}
    return constants | {n: default_of(f) for n, f in (shared | declared_fields(cls)).items()}


def default_of(field: Any) -> Any:
    """Of a pydantic or a dataclass field: its value, or the function that makes it."""
    return field.default_factory if callable(field.default_factory) else field.default


def _same(value: Any, default: Any) -> bool:
    if value is default:
        return True
    default = default() if any(default is kind for kind in (dict, list, tuple, set)) else default
    if isinstance(value, list | tuple) and isinstance(default, list | tuple):
        return len(value) == len(default) and all(map(_same, value, default))
    return type(value) is type(default) and (value == default) is True


def unkeyed(instance: object) -> tuple[str, ...]:
    """The parameters that only describe its output, so that no key covers them.

    A class names them in `_unkeyed_`.
    """
    return tuple(getattr(type(instance), "_unkeyed_", lambda _: ())(instance))


def is_declared(cls: type) -> bool:
    """Whether its constructor is made from its fields."""
    maker = next(base for base in cls.__mro__ if "__init__" in vars(base))
    return hasattr(cls, "model_fields") or "__dataclass_fields__" in vars(maker)
