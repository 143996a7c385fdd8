"""The digests of an asset's code and settings, worked out without running any of that code."""

import sys
import threading
from collections.abc import Hashable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from types import FunctionType
from typing import TYPE_CHECKING, Any
from weakref import WeakKeyDictionary

from pydantic.fields import FieldInfo
from pydantic_settings import DotEnvSettingsSource, EnvSettingsSource, SettingsError

from workbench.assets.components.component import Component
from workbench.assets.components.relation import Relation
from workbench.engine.params.keys import value_key
from workbench.engine.params.models import accepted_keys
from workbench.engine.params.parameters import default_of, without_builtin_defaults
from workbench.engine.params.secrecy import Place

if TYPE_CHECKING:
    from workbench.assets.graph.asset import Asset

_FRAMEWORK_PACKAGES = ("workbench.assets.", "pydantic.", "pydantic_settings.")


@dataclass(frozen=True)
class Recipe:
    code: str
    settings: str
    unknown: tuple[str, ...] = ()
    """What the asset reads that cannot be compared, such as an open connection."""
    files: tuple[str, ...] = ()
    """The data files that its code or settings name."""

    @cached_property
    def stored(self) -> Mapping[str, str]:
        return {"code": self.code, "settings": self.settings}

    def changed_since(self, stored: Mapping[str, str]) -> str | None:
        if stored["code"] != self.code:
            return "Its code or `version` has changed, or a value that the code reads."
        return (
            "Its settings or configs have changed." if stored["settings"] != self.settings else None
        )


_moved: WeakKeyDictionary[type, dict[Recipe, Recipe]] = WeakKeyDictionary()
"""For a class whose runs change what it reads: the recipe that a run left, and the one before."""


class Recipes:
    """The recipes of one moment. Assets that are made of the same objects share one."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[Asset, Recipe]] = {}
        self._shared: dict[Hashable, tuple[Recipe, Any, Any]] = {}
        self._unbuilt = cache(_unbuilt)

    def of(self, asset: "Asset") -> Recipe:
        if asset.id not in self._found:
            self._found[asset.id] = asset, self._read(asset)
        found = self._found[asset.id][1]
        return _moved.get(type(asset), {}).get(found, found) if _moved else found

    def note_run(self) -> None:
        """What a run itself changed, such as a count of calls or a fitted model, is no edit."""
        after, recipes_left = Recipes(), dict[int, Recipe]()
        for asset, found in self._found.values():
            if id(found) not in recipes_left:
                recipes_left[id(found)] = after._read(asset)
            if (left := recipes_left[id(found)]) != found:
                # Beside a run in the background, the user may have made the change. A run that
                # changes its own state does so again.
                in_foreground = threading.current_thread() is threading.main_thread()
                again, before = type(asset) in _moved, self.of(asset)
                known = _moved.setdefault(type(asset), {})
                if in_foreground or again:
                    known[left] = before

    def _read(self, asset: "Asset") -> Recipe:
        cls, source, wrapped = type(asset), asset.source, asset._wrapped
        if wrapped:
            code, settings = wrapped.recipe()
        else:
            code, settings = [getattr(cls.data, "function", cls.data)], []
        code += [asset.schema, *_members(cls)]
        config = asset.partitioning
        settings += [asset.normalizer, asset.materialization_strategy, *asset.checks]
        settings += [config and config.column, getattr(config, "timezone", None), *_fields(asset)]
        settings += (
            [{n: asset.trailing_window(n) for n in asset.trailing}] if asset.trailing else []
        )
        holders: list[Component] = [asset]
        if source is not None:
            settings += _fields(source)
            if _reaches_source(asset):
                code += _members(type(source))
                holders.append(source)
        for holder in holders:
            for more_code, more_settings in self._related(holder):
                code += more_code
                settings += more_settings
        version = None if "version" in cls.__pydantic_fields__ else cls.version
        code = code if version is None else [str(version)]
        ids = tuple(map(_identity, code)), tuple(map(id, settings))
        if ids not in self._shared:
            own, given = value_key(code, secrets=False), value_key(settings, secrets=False)
            unknown = own.unknown + given.unknown
            # The files in a wrapped pipeline's settings are compared by their rows.
            files = own.files + (() if wrapped else given.files)
            recipe = Recipe(own.digest[:32], given.digest[:32], unknown, files)
            self._shared[ids] = recipe, code, settings  # Kept, so that nothing takes their ids.
        return self._shared[ids][0]

    def _related(self, holder: Component) -> Iterator[tuple[list[Any], list[Any]]]:
        """The code and the settings of the configs, connections and sources that it is given."""
        for name, relation in holder.relations.items():
            if relation.kind in ("asset", "destination"):
                continue
            inherited = holder.parent.relations.get(name) if holder.parent is not None else None
            default = (inherited and inherited.default) or relation.default
            if targets := holder.targets(name):
                for target in (each for each in targets if each.kind != "asset"):
                    yield _members(type(target)), [name, *_fields(target)]
                    yield from self._related(target)
            elif default:
                yield [], [name, default]
            elif relation.has_fallback:
                yield _members(relation.target), [name, *self._unbuilt(relation.target)]


def _unbuilt(cls: Any) -> list[Any]:
    """The fields that a new config would get. Building it would call its validators."""
    given: dict[str, Any] = {}
    with suppress(SettingsError):  # The run says what is wrong with the variable.
        given = DotEnvSettingsSource(cls)() | EnvSettingsSource(cls)()
    values = {
        name: given.get(accepted_keys(name, field)[0], given.get(name, default_of(field)))
        for name, field in _own_fields(cls)
    }
    return _named(cls, values)


def _reaches_source(asset: "Asset") -> bool:
    return (
        getattr(type(asset).data, "takes_self", True)
        or "source" in asset.data_parameters
        or any("source" in relation.kinds for relation in asset.relations.values())
    )


def _identity(part: Any) -> Hashable:
    """Functions that one `def` made, and that hold no values of their own, are the same."""
    if isinstance(part, FunctionType) and not (
        part.__closure__ or part.__defaults__ or part.__kwdefaults__
    ):
        return id(part.__code__), id(part.__globals__)
    return id(part)


def _own_fields(cls: type[Component]) -> list[tuple[str, FieldInfo]]:
    fields = cls.__pydantic_fields__
    ours = _framework_of(cls)[0][0]
    shared = ours.__pydantic_fields__.keys() if cls.kind in ("asset", "source") else {"id"}
    return [
        (name, fields[name]) for name in sorted(fields.keys() - shared) if not _is_secret(cls, name)
    ]


def _is_secret(cls: type[Component], name: str) -> bool:
    is_number = cls.__pydantic_fields__[name].annotation in (int, float, bool)
    return Place().parameter(cls, name).in_secret and not is_number


def _fields(component: Component) -> list[Any]:
    cls = type(component)
    return _named(cls, {name: vars(component)[name] for name, _ in _own_fields(cls)})


def _named(cls: type, values: dict[str, Any]) -> list[Any]:
    """Each under its name, by which a secret is known."""
    chosen = without_builtin_defaults(cls, values) if values else {}
    return [{name: value} for name, value in chosen.items()]


def _members(cls: type[Component]) -> list[Any]:
    """The methods and constants that the user added, less a source's assets."""
    framework, names = _framework_of(cls)
    return [
        {name: member}
        for base in cls.__mro__
        if base not in framework
        for name in sorted(vars(base).keys() - names)
        if not name.startswith("__")
        and not isinstance(member := vars(base)[name], Relation)
        and not (
            isinstance(member, type) and issubclass(member, Component) and member.kind == "asset"
        )
    ]


def _framework_of(cls: type) -> tuple[tuple[Any, ...], set[str]]:
    """The classes in its ancestry that are ours or pydantic's, and the names that they use."""
    # By its ancestors, since each of a thousand assets has a class of its own.
    return _framework(cls.__mro__ if _is_framework(cls) else cls.__mro__[1:])


@lru_cache(256)
def _framework(classes: tuple[type, ...]) -> tuple[tuple[Any, ...], set[str]]:
    ours = tuple(filter(_is_framework, classes))
    names = {name for base in ours for name in vars(base)}
    # `from_pipeline` adds `subplan` to the classes that it makes.
    return ours, names | {*getattr(ours[0], "model_fields", ()), "subplan"}


def _is_framework(cls: type) -> bool:
    if not cls.__module__.startswith(_FRAMEWORK_PACKAGES):
        return cls is object
    # An asset that `from_pipeline` made has our module too, but no name in it.
    return getattr(sys.modules[cls.__module__], cls.__name__, None) is cls
