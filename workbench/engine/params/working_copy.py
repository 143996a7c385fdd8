"""The copy of a user's components that a preview runs, so that no fit or counter outlives it."""

import copy
import weakref
from abc import ABCMeta
from collections import defaultdict, deque
from collections.abc import Iterator
from contextlib import suppress
from enum import Enum
from functools import cached_property, lru_cache, partial
from types import (
    BuiltinFunctionType,
    CellType,
    CodeType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    SimpleNamespace,
)
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from workbench.engine.params.code.class_body import definer
from workbench.engine.params.code.dotted_names import StandIn, members_read
from workbench.engine.params.code.syntax import global_names, rebound_names, tested_names
from workbench.engine.params.code.usercode import is_user_class, is_user_file
from workbench.engine.params.parameters import is_builtin

T = TypeVar("T")

_ATOMS = frozenset({NoneType, bool, int, float, complex, str, bytes, object})
_UNCHANGING = (type, ModuleType, Enum, str, int, float, BuiltinFunctionType, pd.Index)
_DESCRIPTORS = (staticmethod, classmethod, property, cached_property)
_Memoized: Any = type(lru_cache(len))
_WRAPPERS = (tuple, frozenset, FunctionType, MethodType, partial, *_DESCRIPTORS, _Memoized)
_COLLECTIONS = (list, set, deque)
_FITTING = ("fit", "partial_fit", "fit_transform")


def working_copy(components: T, shared: tuple[type, ...] = ()) -> T:
    """A copy of all that the components hold, in which what was one object is still one.

    It shares instances of `shared`, a library's connections, sessions and locks, whatever else
    cannot be copied, and the data of frames.

    The variables that the code reads from a closure or a module are the notebook's, and stay
    so. Those that would carry a fit to a later run are the exception: an object with `fit`, one
    that the components also hold, and a variable that the code fills on its first call.
    """
    return _Copier(components, shared).copy(components)


class _Copier:
    def __init__(self, components: Any, shared: tuple[type, ...]) -> None:
        self.shared = shared
        self.seen: dict[int, Any] = {}
        self.memo: dict[int, Any] = {}
        self.scopes: dict[int, dict[str, Any]] = {}
        self.filled: set[tuple[int, str]] = set()
        """The variables that some function fills on its first call."""
        self.fitted, self.private = self._survey(components)

    def _survey(self, components: Any) -> tuple[set[Any], set[Any]]:
        """The ids of all that leads to a fit, and of all that leads to any state to protect."""
        fits: list[Any] = []
        owned: list[int] = []
        readers: defaultdict[Any, list[int]] = defaultdict(list)
        held, reached = [components], list[Any]()
        # All that is held comes first, so that nothing of it is taken for the notebook's.
        for pending in (held, reached):
            while pending:
                value = pending.pop()
                if id(value) in self.seen or self._is_shared(value):
                    continue
                self.seen[id(value)] = value
                if _can_fit(value) or _is_memoized(value) or _fills_its_class(value):
                    fits.append(id(value))
                elif pending is held and not isinstance(value, _WRAPPERS):
                    owned.append(id(value))
                for part in (part for part in _parts(value) if type(part) not in _ATOMS):
                    pending.append(part)
                    readers[id(part)].append(id(value))
                for name, home, read in _variables(value):
                    reached.append(read)
                    for place in (id(read), (id(home), name)):
                        readers[place].append(id(value))
                    if _fills(value.__code__, name, read):
                        self.filled.add((id(home), name))
                        fits += [(id(home), name), *([] if read is None else [id(read)])]
                    for _, member in members_read(value.__code__, name, read):
                        reached.append(member)
                        readers[id(member)].append(id(value))
        return _leading_to(fits, readers), _leading_to(fits + owned, readers)

    def _is_shared(self, value: Any) -> bool:
        kind: Any = type(value)
        if kind in _ATOMS or issubclass(kind, (*_UNCHANGING, *self.shared)):
            return True
        return _is_resource(kind) or (isinstance(value, np.ndarray) and not value.flags.writeable)

    def copy(self, value: Any) -> Any:
        if id(value) not in self.private:
            return value
        if id(value) not in self.memo:
            made = self._make(value)
            self.memo.setdefault(id(value), made)
        return self.memo[id(value)]

    def _make(self, value: Any) -> Any:
        if isinstance(value, pd.DataFrame | pd.Series):
            return value.copy(deep=False)  # pandas copies a column when it is written to.
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, MethodType):
            return MethodType(self.copy(value.__func__), self.copy(value.__self__))
        if isinstance(value, _DESCRIPTORS):
            return type(value)(*map(self.copy, _parts(value)))
        if isinstance(value, _Memoized):
            return _giving_copies(value, self.shared)
        if isinstance(value, partial):
            keywords = {name: self.copy(part) for name, part in value.keywords.items()}
            return partial(self.copy(value.func), *map(self.copy, value.args), **keywords)
        if isinstance(value, tuple | frozenset):
            base: Any = tuple if isinstance(value, tuple) else frozenset
            with suppress(TypeError):  # A compiled subclass, such as `os.stat_result`.
                return base.__new__(type(value), map(self.copy, value))
            return value
        return self._in_parts(value) if _is_open(value) else self._whole(value)

    def _whole(self, value: Any) -> Any:
        """A library's object knows how it is copied. Half a copy of a pool or a queue is broken."""
        known = len(self.memo)
        try:
            return copy.deepcopy(value, self.memo)
        except Exception:  # Libraries refuse with errors of every type.
            while len(self.memo) > known:
                self.memo.popitem()
        return self._in_parts(value) if _can_fit(value) else value

    def _in_parts(self, value: Any) -> Any:
        kind = type(value)
        own_kind = self._twin(kind) if self._needs_twin(value) else kind
        made: Any
        try:
            made = (
                copy.copy(value) if isinstance(value, (dict, *_COLLECTIONS)) else _blank(own_kind)
            )
            if hasattr(kind, "__del__"):
                # Its finalizer would close what it shares, while the user still needs that.
                weakref.finalize(value, id, made)
        except TypeError:  # Its state lies in a compiled base class.
            return value
        self.memo[id(value)] = made
        # The originals come first, so that it can be hashed while its parts are being copied.
        for convert in (lambda part: part, self.copy):
            for slot, part in _slots(value):
                slot.__set__(made, convert(part))
            if hasattr(value, "__dict__"):
                vars(made).update({n: convert(part) for n, part in list(vars(value).items())})
        for name, member in _class_members(value) if own_kind is kind else ():
            if (own := self.copy(member)) is not member:
                vars(made)[name] = own.__get__(made) if hasattr(type(own), "__get__") else own
        if isinstance(value, dict):
            made.clear()
            for key, item in list(value.items()):
                made[self.copy(key)] = self.copy(item)
        elif isinstance(value, _COLLECTIONS):
            made.clear()
            (made.update if isinstance(value, set) else made.extend)(map(self.copy, list(value)))
        return made

    def _needs_twin(self, value: Any) -> bool:
        """Whether state is reached by way of the class, which an instance's members cannot hide."""
        on_instance = {id(member) for _, member in _class_members(value)}
        members = [(n, m) for base in _user_bases(value.__class__) for n, m in _own_members(base)]
        asks = any(_asks_for_class(member) for _, member in members)
        return _fills_its_class(value) or any(
            id(member) in (self.private if name == "__call__" else self.fitted)
            for name, member in members
            if asks or id(member) not in on_instance
        )

    def _twin(self, kind: type) -> type:
        """A subclass with copies of the members. Twins of its bases follow it, for `super()`."""
        if id(kind) not in self.memo:
            bases = (kind, *(self._twin(base) for base in kind.__bases__ if is_user_class(base)))
            body = {
                "__slots__": (),
                "__module__": kind.__module__,
                "__qualname__": kind.__qualname__,
            }
            # Neither a metaclass nor `__init_subclass__` may register it as one of the user's.
            make: Any = ABCMeta.__new__ if isinstance(kind, ABCMeta) else type.__new__
            self.memo[id(kind)] = twin = make(type(kind), kind.__name__, (_unseen(), *bases), body)
            for name, member in _own_members(kind):
                type.__setattr__(twin, name, own := self.copy(member))
                if isinstance(own, cached_property):
                    own.__set_name__(twin, name)
        return self.memo[id(kind)]

    def _function(self, function: FunctionType) -> FunctionType:
        scope, cells, changed = function.__globals__, {}, []
        dotted = []
        for name, home, read in _variables(function):
            members = members_read(function.__code__, name, read)
            if fitted := [(path, each) for path, each in members if id(each) in self.fitted]:
                dotted.append((name, home, read, fitted))
            if id(read) not in self.private and (id(home), name) not in self.filled:
                continue
            if isinstance(home, CellType):
                cells[id(home)] = self.memo.setdefault(id(home), CellType())
                changed.append((cells[id(home)], name, read))
            else:
                if id(home) not in self.scopes:
                    self.scopes[id(home)] = dict(home)
                scope = self.scopes[id(home)]
                changed.append((scope, name, read))
        # Other functions may need the class or the module itself, so no stand-in is shared.
        cells |= {id(home): CellType() for _, home, *_ in dotted if isinstance(home, CellType)}
        own = dict(scope) if any(isinstance(home, dict) for _, home, *_ in dotted) else scope
        closure = tuple(cells.get(id(cell), cell) for cell in function.__closure__ or ())
        made = FunctionType(function.__code__, own, function.__name__, None, closure)
        self.memo[id(function)] = made
        made.__qualname__, made.__dict__ = function.__qualname__, dict(vars(function))
        made.__defaults__ = tuple(map(self.copy, function.__defaults__ or ()))
        made.__kwdefaults__ = {n: self.copy(v) for n, v in (function.__kwdefaults__ or {}).items()}
        for home, name, read in changed:
            if isinstance(home, CellType):
                home.cell_contents = self.copy(read)
            else:
                home[name] = own[name] = self.copy(read)
        for name, home, read, fitted in dotted:
            stand_in = StandIn(read, [(path, self.copy(each)) for path, each in fitted])
            if isinstance(home, CellType):
                cells[id(home)].cell_contents = stand_in
            else:
                own[name] = stand_in
        return made


def _unseen() -> type:
    return type("Unseen", (), {"__slots__": (), "__init_subclass__": lambda cls: None})


def _giving_copies(memoized: Any, shared: tuple[type, ...]) -> Any:
    """The notebook's cache still answers, but what it holds for fitting is copied, once."""
    copies: dict[int, tuple[Any, Any]] = {}

    def call(*args: Any, **kwargs: Any) -> Any:
        if id(result := memoized(*args, **kwargs)) not in copies:
            copier = _Copier(result, shared)
            copies[id(result)] = result, copier.copy(result) if copier.fitted else result
        return copies[id(result)][1]

    vars(call).update(cache_info=memoized.cache_info, cache_clear=memoized.cache_clear)
    return call


def _is_memoized(value: Any) -> bool:
    code = isinstance(value, _Memoized) and getattr(value.__wrapped__, "__code__", None)
    return bool(code and is_user_file(code.co_filename))


def _asks_for_class(member: Any) -> bool:
    if isinstance(member, FunctionType):
        return not {"type", "__class__"}.isdisjoint(member.__code__.co_names)
    wraps = isinstance(member, property | cached_property)
    return isinstance(member, classmethod) or (wraps and any(map(_asks_for_class, _parts(member))))


def _fills_its_class(value: Any) -> bool:
    """As in `if cls.mean is None: cls.mean = ...`."""
    members = [member for base in _user_bases(value.__class__) for _, member in _own_members(base)]
    return any(member is None for member in members) and any(map(_asks_for_class, members))


def _leading_to(places: list[Any], readers: defaultdict[Any, list[int]]) -> set[Any]:
    found, pending = set(), list(places)
    while pending:
        if (place := pending.pop()) not in found:
            found.add(place)
            pending += readers[place]
    return found


def _blank(kind: type) -> Any:
    return SimpleNamespace() if kind is SimpleNamespace else object.__new__(kind)


def _can_fit(value: Any) -> bool:
    return any(hasattr(type(value), method) for method in _FITTING)


@lru_cache(1024)
def _is_resource(kind: type) -> bool:
    """What a library lets one close is a session or the like, even where it can be copied."""
    closing = (base for base in kind.__mro__ if {"close", "__exit__"} & vars(base).keys())
    return not all(map(is_user_class, closing))


@lru_cache(1024)
def _user_bases(kind: type) -> tuple[type, ...]:
    return tuple(filter(is_user_class, kind.__mro__))


def _is_open(value: Any) -> bool:
    """Whether it is copied part by part, so that one part can be shared."""
    if bases := _user_bases(value.__class__):
        return not any("__deepcopy__" in vars(base) for base in bases)
    return isinstance(value, (dict, SimpleNamespace, *_COLLECTIONS)) or is_builtin(value)


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, FunctionType):
        yield from (*(value.__defaults__ or ()), *(value.__kwdefaults__ or {}).values())
    elif isinstance(value, MethodType):
        yield from (value.__func__, value.__self__)
    elif isinstance(value, staticmethod | classmethod):
        yield value.__func__
    elif isinstance(value, property):
        yield from (value.fget, value.fset, value.fdel)
    elif isinstance(value, cached_property):
        yield value.func
    elif isinstance(value, partial):
        yield from (value.func, *value.args, *value.keywords.values())
    elif isinstance(value, tuple | frozenset):
        yield from value
    elif _is_open(value) or _can_fit(value):
        if isinstance(value, (dict, *_COLLECTIONS)):
            yield from (*value, *(value.values() if isinstance(value, dict) else ()))
        yield from list(getattr(value, "__dict__", {}).values())
        for members in (_slots(value), *map(_own_members, _user_bases(value.__class__))):
            yield from (part for _, part in members)


def _slots(value: Any) -> Iterator[tuple[MemberDescriptorType, Any]]:
    for base in (base for base in type(value).__mro__ if "__slots__" in vars(base)):
        for slot in vars(base).values():
            if isinstance(slot, MemberDescriptorType):
                with suppress(AttributeError):  # It has not been set.
                    yield slot, slot.__get__(value)


def _own_members(kind: type) -> Iterator[tuple[str, Any]]:
    """The methods and values that a user's class defines."""
    for name, member in list(vars(kind).items()):
        is_pythons = name != "__call__" and name.startswith(("__", "_abc_", "model_config"))
        is_known = isinstance(member, (FunctionType, _Memoized, *_DESCRIPTORS))
        if not is_pythons and (is_known or not hasattr(type(member), "__get__")):
            yield name, member


def _class_members(value: Any) -> Iterator[tuple[str, Any]]:
    """Those that the instance can have its own of."""
    for base in _user_bases(value.__class__) if hasattr(value, "__dict__") else ():
        for name, member in _own_members(base):
            by_class = name == "__call__" or isinstance(member, _DESCRIPTORS[1:])
            if not by_class and name not in vars(value) and definer(value, name) is base:
                yield name, member


def _variables(value: Any) -> Iterator[tuple[str, CellType | dict[str, Any], Any]]:
    """Each name that a function reads from outside, with its cell or globals, and its value."""
    if not isinstance(value, FunctionType):
        return
    code = value.__code__
    is_users = is_user_file(code.co_filename)
    # A library's decorator leads to the user's function, and its own variables are its business.
    for name, cell in zip(code.co_freevars, value.__closure__ or (), strict=True):
        with suppress(ValueError):  # The enclosing function has not assigned it yet.
            if is_users or isinstance(cell.cell_contents, FunctionType):
                yield name, cell, cell.cell_contents
    for name in global_names(code) if is_users else ():
        if name in value.__globals__:
            yield name, value.__globals__, value.__globals__[name]


def _fills(code: CodeType, name: str, value: Any) -> bool:
    """As in `if mean is None: mean = ...`, or `if "mean" not in state: state["mean"] = ...`."""
    if value is None:
        return name in rebound_names(code)
    return isinstance(value, dict | set) and name in tested_names(code)
