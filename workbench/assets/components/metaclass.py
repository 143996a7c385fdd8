"""Making a component's class: its key, and the relations that its body declares."""

import inspect
import re
import sys
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, ClassVar

from pydantic import BaseModel
from pydantic_settings import BaseSettings

from workbench.assets.components.annotations import read_annotation, user_scope
from workbench.assets.components.relation import Relation
from workbench.assets.components.signature import signature_of
from workbench.engine.params.code.class_body import editable_annotations
from workbench.engine.params.help import add_parameter_help
from workbench.io.context_variables import set_to

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


COLLECTING_FIELDS = ContextVar("collecting_fields", default=False)
_LABELS = ("name", "icon", "tags", "group", "version")
"""Class values that a subclass may turn into fields of its own."""


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


class ComponentMeta(ModelMetaclass):
    # ABCMeta's own checks visit every subclass, which is quadratic over many assets.
    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__

    def __new__(
        mcs,
        name: str,
        bases: tuple[type, ...],
        namespace: dict[str, Any],
        same_fields: bool = False,
        **options: Any,
    ) -> type:
        """With `same_fields`, the class shares its base's validator instead of building one."""
        declared = _take_relations(namespace)
        if "key" not in namespace:
            namespace["key"] = snake_case(name)
        cls: Any
        if same_fields:
            cls = type.__new__(mcs, name, bases, namespace)  # It has no abstract methods to find.
        else:
            _annotate_overrides(namespace, bases)
            # Pydantic would keep this frame's variables, and they would be pickled with the class.
            options["__pydantic_reset_parent_namespace__"] = False
            with set_to(COLLECTING_FIELDS, True):
                cls = super().__new__(mcs, name, bases, namespace, **options)
            if not cls.__pydantic_complete__:
                cls.model_rebuild(raise_errors=False, _types_namespace=user_scope())
            add_parameter_help(cls)
        inherited: dict[str, Relation] = {}
        for base in reversed(bases):
            inherited |= getattr(base, "relations", {})
        cls.relations = inherited
        cls._declare(declared)
        return cls

    @property
    def __signature__(self) -> inspect.Signature:
        return signature_of(self)

    @__signature__.setter
    def __signature__(self, _: Any) -> None:
        """Pydantic's own knows no relations or presets, and shows secret defaults."""

    def __dir__(self) -> list[str]:
        """For `help` and completions: without what pydantic adds, or presets that may be secret."""
        ours = (base for base in self.__mro__ if base not in BaseSettings.__mro__)
        names = {name for base in ours for name in vars(base)} - {"model_config", "presets"}
        return [name for name in names if not name.startswith("__")]


def as_relation(declared: Any, inherited: Relation | None = None) -> Relation:
    """A `Relation`, a component class, or a list of classes that narrows an inherited relation."""
    if isinstance(declared, Relation):
        return declared
    if isinstance(declared, ComponentMeta) and not (inherited and inherited.many):
        return Relation(declared)
    classes: list[Any] = list(declared) if isinstance(declared, list | tuple) else [declared]
    if not classes or not all(isinstance(each, ComponentMeta) for each in classes):
        raise TypeError(f"A relation is a Relation or component classes, not {declared!r}.")
    kinds = list(dict.fromkeys(each.kind for each in classes))
    return Relation(
        kinds[0] if len(kinds) == 1 else kinds,
        [each.key for each in classes],
        many=bool(inherited and inherited.many),
        optional=bool(inherited and inherited.optional),
    )


def _take_relations(namespace: dict[str, Any]) -> dict[str, Any]:
    """Remove the relations from a class body, where pydantic would take them for fields."""
    found = dict(namespace.pop("relations", {}))
    annotations = editable_annotations(namespace)
    annotations.pop("relations", None)
    for name in [name for name, value in namespace.items() if isinstance(value, Relation)]:
        found[name] = namespace.pop(name)
        annotations.pop(name, None)
    module = getattr(sys.modules.get(namespace.get("__module__", "")), "__dict__", {})
    for name, annotation in list(annotations.items()):
        target, many, optional = read_annotation(annotation, module)
        if isinstance(target, ComponentMeta):
            del annotations[name]
            given = namespace.pop(name, ...)
            default = None if given is ... or given is None else _constant(given)
            relation = Relation(
                target, many=many, optional=optional or given is None, default=default
            )
            found.setdefault(name, relation)
    return found


def _constant(value: Any) -> Any:
    return lambda: value


def _annotate_overrides(namespace: dict[str, Any], bases: tuple[type, ...]) -> None:
    """Let `dataset = "x"` change an inherited default, and `key: str = "x"` stay a class value."""
    annotations = editable_annotations(namespace)
    for base in bases:
        for name in getattr(base, "__class_vars__", ()):
            if name in annotations and name in namespace and name not in _LABELS:
                annotations[name] = ClassVar[Any]
        for name, field in getattr(base, "__pydantic_fields__", {}).items():
            if name in namespace:
                annotations.setdefault(name, field.rebuild_annotation())
