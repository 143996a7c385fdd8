"""Digests of settings, code and data, to tell whether an earlier result still holds."""

import dataclasses
import functools
import hashlib
from collections.abc import Iterator, Mapping
from datetime import date, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from pathlib import PurePath
from types import (
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np
import pandas as pd

from workbench.engine.class_body import members_of
from workbench.engine.usercode import is_user_class

_SHOWN_WHOLE_BY_REPR = (
    *(type(None), bool, int, float, complex, str, bytes, range, Decimal, Enum, PurePath),
    *(date, time, timedelta, tzinfo, np.generic, ModuleType),
)
_PLAIN = (*_SHOWN_WHOLE_BY_REPR, list, tuple)


def fingerprint(value: Any) -> str:
    """A digest that differs when the value does. An opaque object counts by its identity."""
    digest = hashlib.sha256()
    for part in _parts(value, frozenset()):
        digest.update(part.encode("utf-8", "surrogatepass") if isinstance(part, str) else part)
        digest.update(b"\0")
    return digest.hexdigest()


def attributes(value: object) -> dict[str, Any]:
    """An object's own attributes, whether it keeps them in a dict or in slots."""
    members = (member for base in type(value).__mro__ for member in vars(base).values())
    slots = (member.__name__ for member in members if isinstance(member, MemberDescriptorType))
    held = {name: getattr(value, name, None) for name in slots if not name.startswith("__")}
    return held | getattr(value, "__dict__", {})


def _parts(value: Any, parents: frozenset[int]) -> Iterator[Any]:
    yield type(value).__name__
    if isinstance(value, _SHOWN_WHOLE_BY_REPR):
        yield repr(value)
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield f"{value.dtype}{value.shape}"
        yield np.ascontiguousarray(value).reshape(-1).view(np.uint8)
    elif id(value) not in parents:
        inside = parents | {id(value)}
        for member in _members(value):
            yield from _parts(member, inside)
        yield "end"


def _members(value: Any) -> Iterator[Any]:
    if isinstance(value, pd.DataFrame):
        yield from (value.columns, value.index)
        for _, column in value.items():
            yield from _cells(column)
    elif isinstance(value, pd.Series):
        yield value.index
        yield from _cells(value)
    elif isinstance(value, pd.Index):
        yield list(value.names)
        yield from _cells(value)
    elif isinstance(value, Mapping):
        yield from value.items()
    elif isinstance(value, set | frozenset):
        yield from sorted(map(repr, value))
    elif isinstance(value, list | tuple | np.ndarray):
        yield from value
    elif isinstance(value, FunctionType | MethodType | CodeType | functools.partial | type):
        yield from _code(value)
    elif hasattr(value, "get_secret_value"):
        yield value.get_secret_value()
    elif dataclasses.is_dataclass(value) or hasattr(value, "__pydantic_fields__"):
        yield type(value).__qualname__
        names = getattr(value, "__dataclass_fields__", None) or value.__pydantic_fields__
        yield from ((name, getattr(value, name, None)) for name in names)
    elif isinstance(value, SimpleNamespace) or is_user_class(type(value)):
        yield from (type(value), attributes(value))
    else:
        # A library's object, such as a session: its plain settings count, and its machinery not.
        yield id(value)
        for name, held in attributes(value).items():
            if not name.startswith("_") and isinstance(held, Mapping):
                yield name, [pair for pair in held.items() if isinstance(pair[1], _PLAIN)]
            elif not name.startswith("_") and isinstance(held, _PLAIN):
                yield name, held


def _cells(values: pd.Series | pd.Index) -> Iterator[Any]:
    yield str(values.dtype)
    if isinstance(values.dtype, np.dtype):
        yield values.to_numpy()
    else:
        yield pd.util.hash_pandas_object(values, index=False).to_numpy()


def _code(value: Any) -> Iterator[Any]:
    """What a function or class does, leaving out where it was typed: cells are renamed on rerun."""
    if isinstance(value, CodeType):
        yield from (value.co_code, value.co_consts, value.co_names)
    elif isinstance(value, FunctionType):
        yield from (value.__code__, value.__defaults__, value.__kwdefaults__)
        for cell in value.__closure__ or ():
            try:
                yield cell.cell_contents
            except ValueError:  # The enclosing function has not assigned this name yet.
                yield None
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    else:
        yield from _class_body(value)


def _class_body(cls: type) -> Iterator[Any]:
    for base in cls.__mro__:
        yield base.__qualname__
        if base.__module__.partition(".")[0] in {"workbench", "builtins", "abc", "typing"}:
            continue
        generated = dataclasses.is_dataclass(base)
        for name, member in members_of(base).items():
            special = name.startswith(("__", "_abc_"))
            if special and (generated or not isinstance(member, FunctionType)):
                continue
            if isinstance(member, MemberDescriptorType):
                continue
            if isinstance(member, classmethod | staticmethod):
                member = member.__func__
            elif isinstance(member, property):
                member = member.fget
            elif isinstance(member, functools.cached_property):
                member = member.func
            yield name, member
