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
from collections.abc import Iterable, Iterator, Mapping, Set
from configparser import ConfigParser, SectionProxy
from contextlib import suppress
from datetime import date, time, timedelta, tzinfo
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from itertools import chain
from pathlib import PurePath
from types import (
    BuiltinFunctionType,
    EllipsisType,
    FunctionType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any, Literal
from uuid import UUID

import numpy as np
import pandas as pd
from pydantic_core import PydanticUndefined

from workbench.engine.params.code.class_body import members_of
from workbench.engine.params.code.syntax import Syntax, closure_of, syntax_of
from workbench.engine.params.code.usercode import is_user_class, is_user_file, is_user_module
from workbench.engine.params.data_files import files_named
from workbench.engine.params.parameters import (
    attributes,
    declared_fields,
    default_of,
    is_builtin,
    unkeyed,
    without_builtin_defaults,
)
from workbench.engine.params.secrecy import (
    Place,
    has_parameters,
    is_collection,
    named,
    placed_parameters,
)

Parts = Iterator[tuple[Place | None, Any]]
"""What a value is made of. A part without a place is structure or data, and is never secret."""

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
_LIBRARIES_OF_VALUES = frozenset({"argparse", "string", "sklearn", "scipy"})
_IMMUTABLE_TYPE = 1 << 8
_PLACEHOLDER = re.compile(r"(?:\$\{?|\{|%\(?)(\w+)")
_PLAIN = (type(None), str, bytes, PurePath, Enum, list, tuple, *_SHOWN_WHOLE_BY_REPR)


class Walk:
    """One digest in the making.

    For a `key`, secrets and objects that have no stable value are set aside, in `secrets` and
    `unknown`. Otherwise a secret counts like any text, and such an object by its address.
    For `equality`, code counts as it was compiled, since only one side may have its source.
    """

    def __init__(self, purpose: Literal["key", "fingerprint", "equality"]) -> None:
        self.purpose = purpose
        self.unknown: dict[str, None] = {}
        self.secrets: list[bytes] = []
        self.may_hold_secret = False
        """Whether a text counted that may be a secret after all, such as `token="bitcoin"`."""
        self.files: set[str] = set()
        """The data files that settings, variables and literals name."""
        self._names: list[str] = []
        self._texts: set[str] = set()
        self._looks_up = False
        # Each entry keeps its object alive, so that no other takes its address.
        self._done: dict[tuple[Any, ...], tuple[Any, bytes, list[bytes]]] = {}

    def digest(self, value: Any, place: Place | None = None) -> bytes:
        kind = type(value)
        if kind in _NUMBERS:
            is_secret = kind is int and self.purpose == "key" and place and place.hides(value)
            return self._text(str(value), Place(in_secret=True)) if is_secret else b"%a" % (value,)
        if isinstance(value, str | bytes | PurePath) and not isinstance(value, Enum):
            return self._text(value, place)
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return _array(value)
        if kind in (list, tuple) and len(value) > 8:
            may_be_secret = place is not None and self.purpose == "key"
            if (kinds := set(map(type, value))) <= (
                _NUMBERS if may_be_secret else _NUMBERS | {str}
            ):
                return _joined([b"%a" % (value,)])
            # A step of the walk for each cell of a column of dates would be slow.
            if kinds - {type(None)} == {date}:
                days = np.array([day.toordinal() if day else 0 for day in value], "<i4")
                return _joined([b"dates", _array(days)])
        is_code = isinstance(value, FunctionType | type | ModuleType)
        entry = (id(value), *(() if is_code or place is None else place[1:]))
        if (known := self._done.get(entry)) is not None:
            self.secrets += known[2]
            return known[1]
        self._done[entry] = value, b"cycle", []
        before = len(self.secrets)
        self._names.append(str(place.keys[0]) if place and place.keys else "")
        if isinstance(value, Set) and not isinstance(value, Mapping):
            parts = sorted(self.digest(item, place) for item in value)
            self.secrets[before:] = sorted(self.secrets[before:])
        else:
            parts = [self.digest(part, at) for at, part in self._parts(value, place)]
        self._names.pop()
        if len(self.secrets) > before + 1:
            self.secrets[before:] = [_joined(self.secrets[before:])]
        result = _joined([b"" if isinstance(value, type) else kind.__name__.encode(), *parts])
        self._done[entry] = value, result, self.secrets[before:]
        return result

    def environment(self) -> bytes:
        """Last of all. Where code is given a variable's name, any text may be that name."""
        if not self._looks_up:
            return b""
        # A shell sets `_` to the last command.
        names = sorted((self._texts - {"_"}) & os.environ.keys())
        return b"".join(
            self.digest(v, at) for at, v in _variables({n: os.environ[n] for n in names})
        )

    def _text(self, value: str | bytes | PurePath, place: Place | None) -> bytes:
        text = value.decode("latin-1") if isinstance(value, bytes) else os.fspath(value)
        tag = b"b" if isinstance(value, bytes) else b"p" if isinstance(value, PurePath) else b"s"
        if text.isidentifier():
            self._texts.add(text)
        elif "$" in text or "{" in text or "%" in text:
            self._texts.update(_PLACEHOLDER.findall(text))
        if self.purpose == "key" and place is not None:
            is_hidden = place.hides(value)
            if is_hidden and place.may_be_ordinary(text):
                self.may_hold_secret, is_hidden = True, False
            public = "" if is_hidden else place.by_form(text, keep_user=True)
            if "." in public:
                self.files.update(files_named(public))
            if public != text:
                self.secrets.append(text.encode("utf-8", "surrogatepass"))
                text, tag = public, tag.upper()
        return tag + text.encode("utf-8", "surrogatepass")

    def _parts(self, value: Any, place: Place | None) -> Parts:
        kind = type(value)
        if kind in (dict, list, tuple):
            yield from _entries(value, place if self.purpose == "key" else None)
        elif isinstance(value, Enum):
            yield from _plain(value.name, value.value)
        elif isinstance(value, np.generic):
            yield from _plain(str(value.dtype), str(value))
        elif isinstance(value, _SHOWN_WHOLE_BY_REPR):
            yield None, repr(value)
        elif isinstance(value, _WITHOUT_EFFECT):
            return
        elif isinstance(value, pd.DataFrame | pd.Series | pd.Index | pd.Categorical):
            yield from _plain(*_table(value))
        elif isinstance(value, np.ndarray):
            yield from _plain(value.shape, value.ravel().tolist())
        elif kind.__module__.startswith(("pyarrow", "polars")) and self._is_read(value):
            yield None, value.to_pandas()
        elif is_collection(value) or kind is bytearray:
            yield from _entries(value, place if self.purpose == "key" else None)
            if is_user_class(kind):
                yield from ((None, kind), (place, attributes(value)))
        elif isinstance(value, FunctionType):
            yield from self._function(value)
        elif isinstance(value, ModuleType):
            yield None, value.__name__
            if is_user_module(value) and self.purpose != "equality":
                yield from _variables({n: v for n, v in vars(value).items() if n[:2] != "__"})
        elif typing.get_origin(value) is not None:
            yield from _plain(typing.get_origin(value), typing.get_args(value))
        elif isinstance(value, type):
            yield from _class(value)
        elif hasattr(kind, "get_secret_value"):
            yield Place(in_secret=True), value.get_secret_value()
        elif (pieces := _pieces(value)) is not None:
            yield from ((Place(), piece) for piece in pieces)
        elif self._has_settings(value):
            yield None, kind
            left_out = () if self.purpose == "equality" else unkeyed(value)
            placed = sorted(placed_parameters(value, place), key=lambda each: each[0])
            chosen = {name: held for name, held, _ in placed if name not in left_out}
            chosen = without_builtin_defaults(kind, chosen) if self.purpose == "key" else chosen
            for name, held, at in placed:
                if name in chosen:
                    yield from ((None, name), (at, held))
        elif self.purpose == "key" and (state := _library_state(value)) is not None:
            yield from ((None, kind), (place or Place(), state))
        else:
            yield from self._opaque(value)

    def _is_read(self, table: Any) -> bool:
        # In one process, a table that cannot be edited in place is known by its address.
        return self.purpose == "key" and hasattr(table, "to_pandas")

    def _has_settings(self, value: Any) -> bool:
        if is_user_class(type(value)):
            # What a compiled base class holds, such as a connection, is in no attribute.
            return not any(_is_compiled(base) for base in type(value).__mro__)
        is_ours = is_builtin(value) and self.purpose == "key"
        return is_ours or has_parameters(value) or dataclasses.is_dataclass(value)

    def _opaque(self, value: Any) -> Parts:
        kind, name = type(value).__name__, next(filter(None, reversed(self._names)), "")
        self.unknown[f"{name} ({kind})" if name else kind] = None
        yield None, type(value)
        if self.purpose != "key":
            # A library's object, such as a session: its plain settings count, its machinery not.
            yield None, id(value)
            for name, held in attributes(value).items():
                if not name.startswith("_") and isinstance(held, Mapping):
                    yield None, (name, [p for p in held.items() if isinstance(p[1], _PLAIN)])
                elif not name.startswith("_") and isinstance(held, _PLAIN):
                    yield None, (name, held)

    def _function(self, function: FunctionType) -> Parts:
        code, scope, cells = function.__code__, function.__globals__, closure_of(function)
        if not is_user_file(code.co_filename):
            yield None, _library_name(str(scope.get("__name__")), code.co_qualname)
            if hasattr(function, "__wrapped__"):
                yield from _plain(function.__wrapped__, dict(getattr(function, "registry", {})))
            else:
                yield from _variables(cells)
            return
        syntax = syntax_of(code, scope, by_source=self.purpose != "equality")
        yield None, " ".join(token if isinstance(token, str) else "?" for token in syntax.tokens)
        yield from ((named(t[0]), t[1]) for t in syntax.tokens if not isinstance(t, str))
        positional = reversed(code.co_varnames[: code.co_argcount])
        defaults = dict(zip(positional, reversed(function.__defaults__ or ()), strict=False))
        yield from _variables(defaults | (function.__kwdefaults__ or {}))
        yield from _variables({n: v for n, v in vars(function).items() if n[:2] != "__"})
        if any(
            name in syntax.globals and name not in scope for name in ("globals", "eval", "exec")
        ):
            self.unknown[f"the variables that {code.co_name} looks up by name"] = None
        read = {name: scope[name] for name in syntax.globals if name in scope} | cells
        for name, value in sorted(read.items()):
            is_tally = name in syntax.written_only and not is_user_class(type(value))
            if not is_tally and name not in ("__name__", "__class__"):
                yield None, name
                yield from _used(name, value, syntax)
        yield from _variables({name: os.environ.get(name) for name in syntax.variables})
        self._looks_up |= bool(syntax.looks_up)
        if syntax.looks_up == "built":
            self.unknown[f"the environment variable whose name {code.co_name} puts together"] = None
        for module, name in syntax.imports:
            yield from _imported(module, name, scope.get("__package__"))


def _plain(*values: Any) -> Parts:
    return ((None, value) for value in values)


def _variables(values: Mapping[str, Any]) -> Parts:
    for name in sorted(values):
        yield from ((None, name), (named(name), values[name]))


def _entries(collection: Any, place: Place | None) -> Parts:
    is_mapping = isinstance(collection, Mapping)
    if place is None:
        yield from _plain(*(chain(*collection.items()) if is_mapping else collection))
        return
    for key, item, at in place.entries(collection):
        if is_mapping:
            yield Place(), key
        yield at, item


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
    if is_user_class(kind):
        return None
    if isinstance(value, classmethod | staticmethod):
        return (value.__func__,)
    if callable(value) and "__wrapped__" in getattr(value, "__dict__", ()):
        return (value.__wrapped__,)
    if isinstance(value, np.ufunc) or hasattr(kind, "__get__") or kind.__module__ == "typing":
        return (getattr(value, "__qualname__", getattr(value, "__name__", "")),)
    return None


def _library_state(value: Any) -> Any:
    """All that a library's object holds, if it is settings or a model, and no live machinery."""
    if isinstance(value, ConfigParser | SectionProxy):
        if isinstance(value, SectionProxy):
            return dict(value.parser.items(value.name, raw=True))
        return {name: value[name] for name in value}
    if type(value).__module__.partition(".")[0] in _LIBRARIES_OF_VALUES:
        with suppress(Exception):  # Libraries refuse with errors of every type.
            return value.__reduce_ex__(4)[1:3]
    return None


def _is_compiled(cls: type) -> bool:
    holds_state = cls.__basicsize__ > object.__basicsize__ and cls is not SimpleNamespace
    return holds_state and bool(cls.__flags__ & _IMMUTABLE_TYPE)


def _library_name(module: str, name: str) -> str:
    """Without the submodule, since a library moves its code from one version to the next."""
    return f"{module.partition('.')[0]}.{name}"


def _class(cls: type) -> Parts:
    if not is_user_class(cls):
        yield None, _library_name(cls.__module__, cls.__qualname__)
        return
    yield from _plain(cls.__name__, cls.__bases__)
    fields = declared_fields(cls)
    defaults = {name: default_of(field) for name, field in fields.items()}
    for name, default in without_builtin_defaults(cls, defaults).items():
        yield None, name
        if default is not dataclasses.MISSING and default is not PydanticUndefined:
            yield Place().parameter(cls, name), default
        if hasattr(cls, "model_fields"):
            yield None, fields[name].annotation
    members = members_of(cls).items()
    yield from _variables({n: m for n, m in members if n not in fields and _is_typed(n, m)})


def _is_typed(name: str, member: Any) -> bool:
    """Whether a class's member comes from its body, and not from Python or a decorator."""
    if not (name[0] == name[-1] == "_" or name.startswith("_abc_")):
        return True
    code = getattr(getattr(member, "__func__", member), "__code__", None)
    return bool(code and is_user_file(code.co_filename) and "__create_fn__" not in code.co_qualname)


def _used(name: str, value: Any, syntax: Syntax) -> Parts:
    """The value, or of a user's module only the attributes that the code names."""
    if not is_user_module(value) or syntax.paths is None:
        yield named(name), value
        return
    for path in syntax.paths:
        if path[0] == name:
            label, held, rest = name, value, list(path[1:])
            while rest and is_user_module(held):
                label = rest.pop(0)
                held = getattr(held, label, None)
            yield named(label), held


def _imported(module: str, name: str, package: str | None) -> Parts:
    """What an import inside a function takes from the user's own modules."""
    with suppress(Exception):  # The function will raise it too, where the user can see it.
        module = importlib.util.resolve_name(module, package)
        spec = importlib.util.find_spec(module.partition(".")[0])
        places = [spec.origin] if spec and spec.has_location else []
        places += (spec.submodule_search_locations or []) if spec else []
        if places and is_user_file(str(places[0])):
            # Imported now, or the digest would differ before and after the first call.
            found = importlib.__import__(module, fromlist=[name or "__name__"])
            yield named(name), getattr(found, name, None) if name else found
