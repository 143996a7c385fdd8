"""Making a component's class from what a decorator was put on."""

from collections.abc import Callable, Mapping
from types import new_class
from typing import Any

from workbench.assets.components.component import Component
from workbench.engine.params.code.class_body import body_of
from workbench.engine.tables.column_errors import list_names, suggest_column

_INTERNAL = {"kind", "presets", "data_parameters", "owner", "make_asset_types", "id"}
_INTERNAL |= {"is_view", "is_reference", "_not_parameters", "_wrapped"}


def decorate(make: Callable[..., Any], base: type, target: Any, settings: Any) -> Any:
    if target is None:
        return lambda target: decorate(make, base, target, settings)
    if not callable(target):
        raise TypeError(f"Settings go by keyword, as in `key={target!r}`.")
    return make(base, target, settings)


def make_class(name: str, bases: tuple[type, ...], body: dict[str, Any], **options: Any) -> Any:
    return new_class(name, bases, options, lambda namespace: namespace.update(body))


def class_body(
    base: type[Component], settings: Mapping[str, Any], own_fields: Any = ()
) -> dict[str, Any]:
    """Class values go in the body as they are, and field values become presets."""
    fields = {*base.__pydantic_fields__, *own_fields}
    known = {*base.__class_vars__, *fields, "relations"} - _INTERNAL
    for name in settings:
        if name in base.relations:
            raise TypeError(f"`{name}=` belongs on the instance, not on the decorator.")
        if name not in known:
            raise TypeError(
                f"`@{base.kind}` has no setting {name!r}. {suggest_column(name, sorted(known))}"
                f"The settings are {list_names(sorted(known), limit=30)}."
            )
    body = {name: value for name, value in settings.items() if name not in fields}
    presets = {name: value for name, value in settings.items() if name in fields}
    return {**body, "presets": {**base.presets, **presets}} if presets else body


def from_class(base: type[Component], cls: Any, settings: Mapping[str, Any]) -> Any:
    if not isinstance(cls, type):
        raise TypeError(f"`@{base.kind}` goes on a class, not on {cls!r}.")
    if issubclass(cls, base):
        body = {"key": cls.key, **names_of(cls), **class_body(cls, settings)}
        return make_class(cls.__name__, (cls,), body)
    body = body_of(cls)
    body |= names_of(cls) | class_body(base, settings, body["__annotations__"])
    bases = (*(each for each in cls.__bases__ if each is not object), base)
    return make_class(cls.__name__, bases, body)


def names_of(target: Any) -> dict[str, Any]:
    return {name: getattr(target, name) for name in ("__module__", "__qualname__", "__doc__")}
