"""Decorators that turn functions and plain classes into assets and sources."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any, Unpack, overload

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from workbench.assets.components.annotations import read_annotation
from workbench.assets.components.decoration import (
    class_body,
    decorate,
    from_class,
    make_class,
    names_of,
)
from workbench.assets.graph.asset import Asset
from workbench.assets.graph.decorator_types import (
    AssetDecorator,
    AssetSettings,
    Method,
    S,
    SourceMember,
    ViewSettings,
)
from workbench.assets.graph.source import Source
from workbench.assets.graph.views import Reference, View


@overload
def asset(target: Method[S], /, **settings: Unpack[AssetSettings]) -> SourceMember[Asset]: ...
@overload
def asset(target: Callable[..., Any], /, **settings: Unpack[AssetSettings]) -> type[Asset]: ...
@overload
def asset(**settings: Unpack[AssetSettings]) -> AssetDecorator[Asset]: ...
def asset(target: Any = None, /, **settings: Any) -> Any:
    """Make an `Asset` class whose `data()` is the function, sync or async.

    A parameter of the type `Upstream` gets the asset of its name, and `context` gets the run.
    The settings are those of an `Asset`: `key`, `partitioning`, `trailing`, `schema`,
    `checks`, `version`, `relations`, `dataset`, `normalizer`, `materialization_strategy`, `retry`,
    `enabled`, `default_destination_key`, and the labels `name`, `icon`, `tags` and `group`.

    >>> @il.asset(checks=[wb.checks.Unique("id")])
    ... def orders():
    ...     return [{"id": 1}, {"id": 2}]
    >>> orders(destinations=il.MemoryDestination()).materialize()
    [{'id': 1}, {'id': 2}]
    """
    return decorate(_asset_class, Asset, target, settings)


@overload
def view(target: Method[S], /, **settings: Unpack[ViewSettings]) -> SourceMember[View]: ...
@overload
def view(target: Callable[..., Any], /, **settings: Unpack[ViewSettings]) -> type[View]: ...
@overload
def view(**settings: Unpack[ViewSettings]) -> AssetDecorator[View]: ...
def view(target: Any = None, /, **settings: Any) -> Any:
    """Make a `View` class from a function that returns SQL."""
    return decorate(_asset_class, View, target, settings)


@overload
def reference(
    target: Method[S], /, *, table: str | None = None, **settings: Unpack[AssetSettings]
) -> SourceMember[Reference]: ...
@overload
def reference(
    target: Callable[..., Any], /, *, table: str | None = None, **settings: Unpack[AssetSettings]
) -> type[Reference]: ...
@overload
def reference(
    *, table: str | None = None, **settings: Unpack[AssetSettings]
) -> AssetDecorator[Reference]: ...
def reference(target: Any = None, /, *, table: str | None = None, **settings: Any) -> Any:
    """Declare a table that is made elsewhere. The function gives only its key and description."""
    return decorate(_asset_class, Reference, target, {**settings, "table_name": table})


@overload
def source(target: Callable[..., Any], /, **settings: Any) -> type[Source]: ...
@overload
def source(**settings: Any) -> Callable[[Callable[..., Any]], type[Source]]: ...
def source(target: Any = None, /, **settings: Any) -> Any:
    """Make a `Source` class from a class, or from a function that returns assets.

    >>> @il.source
    ... class Shop(il.Source):
    ...     @il.asset
    ...     def orders(self):
    ...         return [{"id": 1}]
    >>> Shop().orders.qualified_key
    'shop.orders'
    """
    return decorate(_source_class, Source, target, settings)


def _asset_class(base: type[Asset], function: Any, settings: Mapping[str, Any]) -> Any:
    if isinstance(function, type):
        return from_class(base, function, settings)
    body = base.body_from_function(function) | class_body(base, settings)
    if base is Reference:
        del body["data"]
    if presets := body.get("presets"):
        base(**presets)  # A mistaken value should fail here, not where the first instance is made.
    return make_class(function.__name__, (base,), body, same_fields=True)


def _source_class(base: type[Source], function: Any, settings: Mapping[str, Any]) -> Any:
    if isinstance(function, type):
        return from_class(base, function, settings)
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
    body = {**names_of(function), **defaults, "__annotations__": annotations}
    body |= class_body(base, settings, parameters)

    def call(values: Mapping[str, Any]) -> list[Any]:
        made = function(**values)
        return list(made) if isinstance(made, list | tuple) else [made]

    stand_ins = {name: _stand_in(each, function) for name, each in parameters.items()}
    body["asset_types"] = call(stand_ins)
    if parameters:
        names = tuple(parameters)
        body["make_asset_types"] = lambda self: call({name: _value(self, name) for name in names})
    return make_class(function.__name__, (base,), body)


def _stand_in(parameter: inspect.Parameter, function: Any) -> Any:
    """A parameter's value for the call at decoration: its default, or else an empty one."""
    default = parameter.default
    if isinstance(default, FieldInfo):
        if not default.is_required():
            return default.get_default(call_default_factory=True, validated_data={})
    elif default is not parameter.empty:
        return default
    target, many, _ = read_annotation(parameter.annotation, function.__globals__)
    return [] if many else target() if target in (str, int, float, bool, list, dict) else None


def _value(instance: Source, name: str) -> Any:
    try:
        return getattr(instance, name)
    except ValidationError:
        # A config that the environment cannot fill yet fails at run time, if an asset asks for it.
        return None
