"""Decorators that turn functions and plain classes into components."""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from types import new_class
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from workbench.assets.components.annotations import read_annotation
from workbench.assets.graph.asset import Asset
from workbench.assets.components.component import Component
from workbench.assets.components.config import Config, Connection
from workbench.assets.components.metaclass import user_scope
from workbench.assets.graph.source import Source
from workbench.assets.graph.views import Reference, View
from workbench.engine.columns import list_names, suggest_column
from workbench.engine.params.class_body import body_of

_INTERNAL = {"kind", "presets", "data_parameters", "owner", "make_asset_types", "id"}


def asset(target: Any = None, /, **settings: Any) -> Any:
    """Make an `Asset` class whose `data()` is the function, sync or async."""
    return _decorator(_asset_class, Asset, target, settings)


def view(target: Any = None, /, **settings: Any) -> Any:
    """Make a `View` class from a function that returns SQL."""
    return _decorator(_asset_class, View, target, settings)


def reference(target: Any = None, /, *, table: str | None = None, **settings: Any) -> Any:
    """Declare a table that is made elsewhere. The function gives only its key and description."""
    return _decorator(_asset_class, Reference, target, {**settings, "table_name": table})


def source(target: Any = None, /, **settings: Any) -> Any:
    """Make a `Source` class from a class, or from a function that returns assets."""
    return _decorator(_source_class, Source, target, settings)


def config(target: Any = None, /, **settings: Any) -> Any:
    return decorate_class(Config, target, settings)


def connection(target: Any = None, /, **settings: Any) -> Any:
    return decorate_class(Connection, target, settings)


def decorate_class(base: type[Component], target: Any, settings: Mapping[str, Any]) -> Any:
    return _decorator(_from_class, base, target, settings)


def _decorator(make: Callable[..., Any], base: type, target: Any, settings: Any) -> Any:
    if target is None:
        return lambda target: _decorator(make, base, target, settings)
    if not callable(target):
        raise TypeError(f"Settings go by keyword, as in `key={target!r}`.")
    return make(base, target, settings)


def _new_class(name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any) -> Any:
    return new_class(name, bases, options, lambda namespace: namespace.update(body))


def _class_body(
    base: type[Component], settings: Mapping[str, Any], own_fields: Any = ()
) -> dict[str, Any]:
    """Class values go in the body as they are, and field values become presets."""
    class_values = {name for cls in base.__mro__ for name in getattr(cls, "__class_vars__", ())}
    fields = {*base.model_fields, *own_fields}
    known = sorted({*class_values, *fields, "relations"} - _INTERNAL)
    for name in settings:
        if name in base.relations:
            raise TypeError(f"`{name}=` belongs on the instance, not on the decorator.")
        if name not in known:
            raise TypeError(
                f"`@{base.kind}` has no setting {name!r}. {suggest_column(name, known)}"
                f"The settings are {list_names(known, limit=30)}."
            )
    body = {name: value for name, value in settings.items() if name not in fields}
    presets = {name: value for name, value in settings.items() if name in fields}
    return {**body, "presets": {**base.presets, **presets}} if presets else body


def _asset_class(base: type[Asset], function: Any, settings: Mapping[str, Any]) -> Any:
    if isinstance(function, type):
        return _from_class(base, function, settings)
    body = base.body_from_function(function) | _class_body(base, settings)
    if base is Reference:
        del body["data"]
    if presets := body.get("presets"):
        base(**presets)  # A mistaken value should fail here, not where the first instance is made.
    return _new_class(function.__name__, (base,), body, same_fields=True)


def _from_class(base: type[Component], cls: Any, settings: Mapping[str, Any]) -> Any:
    if not isinstance(cls, type):
        raise TypeError(f"`@{base.kind}` goes on a class, not on {cls!r}.")
    names = {name: getattr(cls, name) for name in ("__module__", "__qualname__", "__doc__")}
    if issubclass(cls, base):
        body = {"key": cls.key, **names, **_class_body(cls, settings)}
        return _new_class(cls.__name__, (cls,), body)
    body = body_of(cls)
    body |= names | _class_body(base, settings, body["__annotations__"])
    bases = (*(each for each in cls.__bases__ if each is not object), base)
    made = _new_class(cls.__name__, bases, body)
    _repoint_super(cls, made)
    return made


def _repoint_super(old: type, new: type) -> None:
    """Make a bare `super()` in the methods of a rebuilt class refer to the new class."""
    for member in vars(old).values():
        for cell in getattr(member, "__closure__", None) or ():
            with suppress(ValueError):
                if cell.cell_contents is old:
                    cell.cell_contents = new


def _source_class(base: type[Source], function: Any, settings: Mapping[str, Any]) -> Any:
    if isinstance(function, type):
        return _from_class(base, function, settings)
    parameters = {
        name: parameter
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind not in (parameter.VAR_KEYWORD, parameter.VAR_POSITIONAL)
    }
    defaults = {
        name: each.default for name, each in parameters.items() if each.default is not each.empty
    }
    annotations = {
        name: Any if each.annotation is each.empty else each.annotation
        for name, each in parameters.items()
    }
    body = {name: getattr(function, name) for name in ("__module__", "__qualname__", "__doc__")}
    body |= {**defaults, "__annotations__": annotations, **_class_body(base, settings, parameters)}

    def call(values: Mapping[str, Any]) -> list[Any]:
        made = function(**values)
        return list(made) if isinstance(made, list | tuple) else [made]

    stand_ins = {name: _stand_in(each, function) for name, each in parameters.items()}
    body["asset_types"] = call(stand_ins)
    if parameters:
        names = tuple(parameters)
        body["make_asset_types"] = lambda self: call({name: _value(self, name) for name in names})
    return _new_class(function.__name__, (base,), body)


def _stand_in(parameter: inspect.Parameter, function: Any) -> Any:
    """A parameter's value for the call at decoration: its default, or else an empty one."""
    default = parameter.default
    if isinstance(default, FieldInfo):
        if not default.is_required():
            return default.get_default(call_default_factory=True, validated_data={})
    elif default is not parameter.empty:
        return default
    target, many, _ = read_annotation(parameter.annotation, user_scope(), function.__globals__)
    return [] if many else target() if target in (str, int, float, bool, list, dict) else None


def _value(instance: Source, name: str) -> Any:
    try:
        return getattr(instance, name)
    except ValidationError:
        # A config that the environment cannot fill yet fails at run time, if an asset asks for it.
        return None
