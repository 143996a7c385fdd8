"""A component's parameters, and which of them are secret."""

import dataclasses
from functools import cached_property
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
    members = (member for base in type(value).__mro__ for member in vars(base).values())
    slots = (member.__name__ for member in members if isinstance(member, MemberDescriptorType))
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


def unkeyed(instance: object) -> tuple[str, ...]:
    """The parameters that only describe its output, so that no key covers them.

    A class names them in `_unkeyed_`.
    """
    return tuple(getattr(type(instance), "_unkeyed_", lambda _: ())(instance))


def is_declared(cls: type) -> bool:
    """Whether its constructor is made from its fields."""
    maker = next(base for base in cls.__mro__ if "__init__" in vars(base))
    return hasattr(cls, "model_fields") or "__dataclass_fields__" in vars(maker)
