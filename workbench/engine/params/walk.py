"""The walk that reduces settings, code and data to a digest."""

import dataclasses
import functools
import hashlib
import importlib
import importlib.util
import logging
import operator
import os
import re
import threading
import typing
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Set
from contextlib import suppress
from datetime import date, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    EllipsisType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd
from pydantic_core import PydanticUndefined

from workbench.engine.params.class_body import members_of
from workbench.engine.params.parameters import (
    attributes,
    declared_fields,
    is_builtin,
    is_declared_secret,
    parameters,
)
from workbench.engine.params.syntax import Syntax, syntax_of
from workbench.engine.params.usercode import is_user_class, is_user_file, is_user_module
from workbench.io.secrets import is_secret_name, without_secrets

Named = Iterator[tuple[Any, Any]]

_NUMBERS = frozenset({type(None), bool, int, float, complex, EllipsisType})
_SHOWN_WHOLE_BY_REPR = (
    *(int, float, range, slice, Decimal, Fraction, UUID, date, time, timedelta, tzinfo, np.dtype),
    *(pd.Period, pd.Interval, pd.offsets.BaseOffset, pd.api.extensions.ExtensionDtype),
    *(type(pd.NA), operator.itemgetter, operator.attrgetter, typing.TypeVar, typing.ForwardRef),
)
_WITHOUT_EFFECT = (
    *(logging.Logger, logging.LoggerAdapter, type(threading.Lock()), type(threading.RLock())),
    *(threading.Semaphore, threading.Condition, threading.Event, threading.Barrier),
    type(os.environ),  # The variables that code names are counted one by one.
)
_IMMUTABLE_TYPE = 1 << 8
_PLAIN = (type(None), str, bytes, PurePath, Enum, list, tuple, *_SHOWN_WHOLE_BY_REPR)


class _Secret(typing.NamedTuple):
    """Marks a value all of whose texts are secret."""

    value: Any


class Walk:
    """One digest in the making.

    With `by_identity`, an object that has no stable value counts by its address, and secrets
    count like any text. Otherwise both are set aside, in `unknown` and `secrets`.
    """

    def __init__(self, *, by_identity: bool = False) -> None:
        self.by_identity = by_identity
        self.unknown: dict[str, None] = {}
        self.secrets: list[bytes] = []
        # Each entry keeps its object alive, so that no other takes its address.
        self._done: dict[tuple[int, bool], tuple[Any, bytes, list[bytes]]] = {}

    def digest(self, value: Any, name: Any = "", where: str = "", secret: bool = False) -> bytes:
        """`name` is what the value is called, and `where` the last name that a user gave."""
        kind = type(value)
        if kind in _NUMBERS:
            return repr(value).encode()
        if kind is _Secret:
            return self.digest(value.value, name, where, True)
        if isinstance(value, str | bytes | PurePath) and not isinstance(value, Enum):
            return self._text(value, name, secret)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return _array(value)
        secret = secret or (isinstance(name, str) and is_secret_name(name, value))
        if (known := self._done.get((id(value), secret))) is not None:
            self.secrets += known[2]
            return known[1]
        self._done[id(value), secret] = value, b"cycle", []
        before = len(self.secrets)
        if isinstance(value, Set) and not isinstance(value, Mapping):
            parts = sorted(self.digest(item, "", where, secret) for item in value)
            self.secrets[before:] = sorted(self.secrets[before:])
        else:
            # Code under a secret's name, such as a function that fetches a token, is still code.
            hide = secret and not callable(value)
            parts = [
                self.digest(part, label, _place(where, label, value), hide)
                for label, part in self._parts(value, where)
            ]
        if len(self.secrets) > before + 1:
            self.secrets[before:] = [_joined(self.secrets[before:])]
        result = _joined([b"" if isinstance(value, type) else kind.__name__.encode(), *parts])
        self._done[id(value), secret] = value, result, self.secrets[before:]
        return result

    def _text(self, value: str | bytes | PurePath, name: Any, secret: bool) -> bytes:
        is_bytes = isinstance(value, bytes)
        text = value.decode("latin-1") if isinstance(value, bytes) else os.fspath(value)
        tag = b"b" if is_bytes else b"p" if isinstance(value, PurePath) else b"s"
        if not self.by_identity:
            whole = secret or (isinstance(name, str) and is_secret_name(name, value))
            public = "" if whole else without_secrets(text)
            if public != text:
                self.secrets.append(text.encode("utf-8", "surrogatepass"))
                text, tag = public, tag.upper()
        return tag + text.encode("utf-8", "surrogatepass")

    def _parts(self, value: Any, where: str) -> Named:
        kind = type(value)
        if isinstance(value, Enum):
            yield from _unnamed(value.name, value.value)
        elif isinstance(value, np.generic):
            yield from _unnamed(str(value.dtype), str(value))
        elif isinstance(value, _SHOWN_WHOLE_BY_REPR):
            yield "", repr(value)
        elif isinstance(value, _WITHOUT_EFFECT):
            return
        elif isinstance(value, pd.DataFrame | pd.Series | pd.Index | pd.Categorical):
            yield from _unnamed(*_table(value))
        elif isinstance(value, np.ndarray):
            yield from _unnamed(value.shape, *value.ravel().tolist())
        elif isinstance(value, Mapping | list | tuple | deque | bytearray):
            yield from _items(value)
            if is_user_class(kind):
                yield from _unnamed(kind, attributes(value))
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, ModuleType):
            yield from _module(value)
        elif typing.get_origin(value) is not None:
            yield from _unnamed(typing.get_origin(value), typing.get_args(value))
        elif isinstance(value, type):
            yield from _class(value)
        elif (pieces := _pieces(value)) is not None:
            yield from _unnamed(*pieces)
        elif self._has_settings(value):
            yield "", kind
            yield from settings(value)
        else:
            yield from self._opaque(value, where)

    def _has_settings(self, value: Any) -> bool:
        kind = type(value)
        if is_user_class(kind):
            # What a compiled base class holds, such as a connection, is in no attribute.
            return not any(_is_compiled(base) for base in kind.__mro__)
        is_ours = is_builtin(value) and not self.by_identity
        is_record = dataclasses.is_dataclass(kind) or bool(declared_fields(kind))
        return is_ours or is_record or kind is SimpleNamespace

    def _opaque(self, value: Any, where: str) -> Named:
        yield "", type(value)
        self.unknown[f"{where} ({type(value).__name__})" if where else type(value).__name__] = None
        if self.by_identity:
            # A library's object, such as a session: its plain settings count, its machinery not.
            yield "", id(value)
            for name, held in attributes(value).items():
                if not name.startswith("_") and isinstance(held, Mapping):
                    yield "", (name, [pair for pair in held.items() if isinstance(pair[1], _PLAIN)])
                elif not name.startswith("_") and isinstance(held, _PLAIN):
                    yield "", (name, held)

    def _function(self, function: FunctionType) -> Named:
        code, scope = function.__code__, function.__globals__
        cells = {}
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The enclosing function has not assigned it yet.
                cells[name] = cell.cell_contents
        if not is_user_file(code.co_filename):
            yield "", f"{scope.get('__name__')}.{code.co_qualname}"
            if hasattr(function, "__wrapped__"):
                yield from _unnamed(function.__wrapped__, dict(getattr(function, "registry", {})))
            else:
                yield from cells.items()
            return
        syntax = syntax_of(code, scope)
        tokens = syntax.tokens
        yield "", " ".join(token if isinstance(token, str) else "?" for token in tokens)
        yield from (token for token in tokens if not isinstance(token, str))
        positional = reversed(code.co_varnames[: code.co_argcount])
        yield from zip(positional, reversed(function.__defaults__ or ()), strict=False)
        yield from _items(function.__kwdefaults__ or {})
        read = {name: scope[name] for name in syntax.globals if name in scope} | cells
        for name, value in sorted(read.items()):
            is_tally = name in syntax.written_only and not is_user_class(type(value))
            if not is_tally and name not in ("__name__", "__class__"):
                yield "", name
                yield from _used(name, value, syntax)
        yield from ((name, os.environ.get(name)) for name in syntax.variables)
        for module, name in syntax.imports:
            yield from _imported(module, name, scope.get("__package__"))


def settings(component: object) -> Named:
    """Each parameter's name and then its value, marked where it is declared secret."""
    for name, value in sorted(parameters(component).items()):
        yield "", name
        yield name, _Secret(value) if is_declared_secret(type(component), name) else value


def _unnamed(*values: Any) -> Named:
    return (("", value) for value in values)


def _items(collection: Any) -> Named:
    if not isinstance(collection, Mapping):
        yield from _unnamed(*collection)
        return
    for key, item in collection.items():
        yield from (("", key), (key, item))


def _place(where: str, label: Any, holder: Any) -> str:
    if not label or not isinstance(label, str) or (where and isinstance(holder, Mapping)):
        return where
    return f"{where}.{label}" if where and not callable(holder) else label


def _joined(parts: Iterable[bytes]) -> bytes:
    return b"#" + hashlib.sha256(b"".join(b"%d:%b" % (len(p), p) for p in parts)).digest()


def _array(values: np.ndarray) -> bytes:
    digest = hashlib.sha256(f"{values.dtype}{values.shape}".encode())
    if isinstance(values, np.ma.MaskedArray):
        digest.update(np.ma.getmaskarray(values).tobytes())
    digest.update(np.ascontiguousarray(values).reshape(-1).view(np.uint8).data)
    return b"#" + digest.digest()


def _table(value: Any) -> Iterator[Any]:
    if isinstance(value, pd.DataFrame):
        yield from (value.columns, value.index)
        for _, column in value.items():
            yield from _cells(column)
    elif isinstance(value, pd.Index):
        yield list(value.names)
        for level in range(value.nlevels):
            yield from _cells(value.get_level_values(level))
    else:
        series = pd.Series(value)
        yield from (series.name, series.index, *_cells(series))


def _cells(values: Any) -> Iterator[Any]:
    yield str(values.dtype)
    if isinstance(values.dtype, pd.CategoricalDtype):
        yield from (values.array.categories, values.array.ordered, values.array.codes)
    elif isinstance(values.dtype, np.dtype):
        yield values.to_numpy()
    elif values.dtype.kind == "O" and not isinstance(values.dtype, pd.StringDtype):
        yield values.tolist()
    else:
        yield pd.util.hash_pandas_object(values, index=False).to_numpy()


def _pieces(value: Any) -> tuple[Any, ...] | None:
    """What a wrapper, or a library's callable, comes down to."""
    if isinstance(value, MethodType):
        return value.__func__, value.__self__
    if isinstance(value, functools.partial | functools.partialmethod):
        return value.func, value.args, value.keywords
    if isinstance(value, property):
        return value.fget, value.fset
    if isinstance(value, functools.cached_property):
        return (value.func,)
    if isinstance(value, re.Pattern):
        return value.pattern, value.flags
    if isinstance(value, BuiltinFunctionType):
        is_bound = not isinstance(value.__self__, ModuleType)
        return value.__module__, value.__qualname__, value.__self__ if is_bound else None
    kind = type(value)
    if hasattr(kind, "get_secret_value"):
        return (_Secret(value.get_secret_value()),)
    if is_user_class(kind):
        return None
    if isinstance(value, classmethod | staticmethod):
        return (value.__func__,)
    if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
        return (value.__wrapped__,)
    if isinstance(value, np.ufunc) or hasattr(kind, "__get__") or kind.__module__ == "typing":
        return (getattr(value, "__qualname__", getattr(value, "__name__", "")),)
    return None


def _is_compiled(cls: type) -> bool:
    holds_state = cls.__basicsize__ > object.__basicsize__ and cls is not SimpleNamespace
    return holds_state and bool(cls.__flags__ & _IMMUTABLE_TYPE)


def _class(cls: type) -> Named:
    if not is_user_class(cls):
        # A library moves a class between its private modules from one version to the next.
        yield "", f"{cls.__module__.partition('.')[0]}.{cls.__qualname__}"
        return
    yield from _unnamed(cls.__name__, cls.__bases__)
    fields = declared_fields(cls)
    for name, field in fields.items():
        made_by = field.default_factory
        default = made_by if callable(made_by) else field.default
        yield "", name
        if default is not dataclasses.MISSING and default is not PydanticUndefined:
            yield name, _Secret(default) if is_declared_secret(cls, name) else default
        if hasattr(cls, "model_fields"):
            yield "", field.annotation
    for name, member in sorted(members_of(cls).items()):
        if name not in fields and _is_typed(name, member):
            yield from (("", name), (name, member))


def _is_typed(name: str, member: Any) -> bool:
    """Whether a class's member comes from its body, and not from Python or a decorator."""
    if not (name[0] == name[-1] == "_" or name.startswith("_abc_")):
        return True
    code = getattr(getattr(member, "__func__", member), "__code__", None)
    return bool(code and is_user_file(code.co_filename) and "__create_fn__" not in code.co_qualname)


def _module(module: ModuleType) -> Named:
    yield "", module.__name__
    if is_user_module(module):
        yield from _items({n: v for n, v in sorted(vars(module).items()) if n[:2] != "__"})


def _used(name: str, value: Any, syntax: Syntax) -> Named:
    """The value, or of a user's module only the attributes that the code names."""
    if not is_user_module(value) or syntax.paths is None:
        yield name, value
        return
    for path in syntax.paths:
        if path[0] == name:
            label, held, rest = name, value, list(path[1:])
            while rest and is_user_module(held):
                label = rest.pop(0)
                held = getattr(held, label, None)
            yield label, held


def _imported(module: str, name: str, package: str | None) -> Named:
    """What an import inside a function takes from the user's own modules."""
    with suppress(ImportError, ValueError):
        module = importlib.util.resolve_name(module, package)
        spec = importlib.util.find_spec(module.partition(".")[0])
        places = [spec.origin] if spec and spec.has_location else []
        places += (spec.submodule_search_locations or []) if spec else []
        if places and is_user_file(str(places[0])):
            # Imported now, or the digest would differ before and after the first call.
            found = importlib.__import__(module, fromlist=[name or "__name__"])
            yield name, getattr(found, name, None) if name else found
