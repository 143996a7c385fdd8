"""The base of assets, sources, configs, connections and destinations."""

import re
import sys
from abc import ABCMeta
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError
from pydantic_core import PydanticCustomError

from workbench.assets.annotations import read_annotation
from workbench.assets.definitions import ComponentDefinition, describe_class
from workbench.assets.errors import ConfigError
from workbench.assets.fields import is_secret, texts_in
from workbench.assets.relations import Relation
from workbench.engine.columns import list_names, suggest_column
from workbench.engine.concealing import concealed
from workbench.io.secrets import MASK, mask, register_secret

if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


COLLECTING_FIELDS = ContextVar("collecting_fields", default=False)
_OWN_FRAMES = re.compile(r"workbench\.assets\.|types$")
_LABELS = ("name", "icon", "tags", "group")
"""Class values that a subclass may turn into fields of its own."""


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])", "_", name).lower()


def user_scope() -> Mapping[str, Any]:
    """The names in sight where a definition was written, for annotations given as text."""
    frame = sys._getframe(1)
    while frame.f_back and _OWN_FRAMES.match(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    return frame.f_locals


class ComponentIdentity(NamedTuple):
    source_key: str | None
    key: str

    def __str__(self) -> str:
        return f"{self.source_key}.{self.key}" if self.source_key else self.key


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
        namespace.setdefault("key", snake_case(name))
        cls: Any
        if same_fields:
            cls = ABCMeta.__new__(mcs, name, bases, namespace)
        else:
            _annotate_overrides(namespace, bases)
            # Pydantic would keep this frame's variables, and they would be pickled with the class.
            options["__pydantic_reset_parent_namespace__"] = False
            reset = COLLECTING_FIELDS.set(True)
            try:
                cls = super().__new__(mcs, name, bases, namespace, **options)
            finally:
                COLLECTING_FIELDS.reset(reset)
            if not cls.__pydantic_complete__:
                cls.model_rebuild(raise_errors=False, _types_namespace=user_scope())
        inherited: dict[str, Relation] = {}
        for base in reversed(bases):
            inherited |= getattr(base, "relations", {})
        cls.relations = inherited
        cls._declare(declared)
        return cls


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
    annotations = namespace.get("__annotations__", {})
    annotations.pop("relations", None)
    for name in [name for name, value in namespace.items() if isinstance(value, Relation)]:
        found[name] = namespace.pop(name)
        annotations.pop(name, None)
    module = getattr(sys.modules.get(namespace.get("__module__", "")), "__dict__", {})
    for name, annotation in list(annotations.items()):
        target, many, optional = read_annotation(annotation, user_scope(), module)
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
    annotations = namespace.setdefault("__annotations__", {})
    for base in bases:
        for name in getattr(base, "__class_vars__", ()):
            if name in annotations and name in namespace and name not in _LABELS:
                annotations[name] = ClassVar[Any]
        for name, field in getattr(base, "__pydantic_fields__", {}).items():
            if name in namespace:
                annotations.setdefault(name, field.rebuild_annotation())


class Component(BaseModel, metaclass=ComponentMeta):
    """A pydantic model with an identity, and with relations to other components."""

    model_config = ConfigDict(
        arbitrary_types_allowed=True,
        validate_by_name=True,
        hide_input_in_errors=True,
        ignored_types=(ComponentMeta,),
    )

    kind: ClassVar[str] = "component"
    key: ClassVar[str]
    name: ClassVar[str] = ""
    icon: ClassVar[str] = ""
    tags: ClassVar[list[str]] = []
    group: ClassVar[str] = ""
    relations: ClassVar[dict[str, Relation]]
    internal_fields: ClassVar[frozenset[str]] = frozenset()
    """Fields that a definition leaves out."""
    presets: ClassVar[Mapping[str, Any]] = {}
    """Field values that a decorator gave, for instances that give none."""

    id: str = Field(default_factory=lambda: str(uuid4()), repr=False)

    def __init__(self, /, **values: Any) -> None:
        targets = {name: values.pop(name) for name in self.relations if name in values}
        self._refuse_unknown(values)
        refusal = None
        try:
            super().__init__(**{**self.presets, **values})
        except ValidationError as error:
            refusal = _without_inputs(error)
        if refusal is not None:
            # Raised here so that the original, which holds the inputs, is not kept as its context.
            raise refusal
        self._register_secrets()
        for name, target in targets.items():
            setattr(self, name, target)

    @classmethod
    def _declare(cls, declared: Mapping[str, Any]) -> None:
        for name, value in declared.items():
            cls.relations[name] = as_relation(value, cls.relations.get(name)).named(name)
            # An upstream may well be keyed `table` or `data`; `bound(name)` still reaches it.
            taken = getattr(cls, name, cls.__pydantic_fields__.get(name, cls.relations[name]))
            if isinstance(taken, Relation):
                setattr(cls, name, cls.relations[name])

    @classmethod
    def _refuse_unknown(cls, values: Mapping[str, Any]) -> None:
        fields = cls.__pydantic_fields__
        for name in values:
            if name not in fields and all(
                name != each.validation_alias for each in fields.values()
            ):
                known = [*fields, *cls.relations]
                raise TypeError(
                    f"{cls.__name__} has no field or relation {name!r}. "
                    f"{suggest_column(name, known)}It takes {list_names(known, limit=30)}."
                )

    def _register_secrets(self) -> None:
        for name, field in self.__pydantic_fields__.items():
            value = self.__dict__.get(name)
            if is_secret(field) or isinstance(value, SecretStr):
                for text in texts_in(value):
                    register_secret(text)

    @cached_property
    def _bindings(self) -> dict[str, list["Component"]]:
        return {}

    @cached_property
    def _fallbacks(self) -> dict[str, Any]:
        return {}

    @property
    def parent(self) -> "Component | None":
        return self.__dict__.get("_parent")

    @property
    def qualified_key(self) -> str:
        return self.key if self.parent is None else f"{self.parent.key}.{self.key}"

    def _relation(self, name: str) -> Relation:
        if name not in self.relations:
            raise ConfigError(
                f"{self.qualified_key!r} has no relation {name!r}; it has {list(self.relations)}."
            )
        return self.relations[name]

    def _fitting(self, name: str, targets: list[Any]) -> list["Component"]:
        relation = self._relation(name)
        subject = f"{name!r} of {self.qualified_key!r}"
        for target in targets:
            if not relation.accepts(target):
                given = (
                    f"the class {target.__name__}. Call it to make an instance"
                    if isinstance(target, type)
                    else f"this {type(target).__name__}"
                )
                raise ConfigError(f"{subject} takes any {relation.describe()}, not {given}.")
        if len(targets) > 1 and not relation.many:
            raise ConfigError(f"{subject} takes one {relation.describe()}, not {len(targets)}.")
        return list({target.id: target for target in targets}.values())

    def bind(self, name: str, *targets: "Component") -> None:
        """Add to a many-valued relation, or replace the target of a single-valued one."""
        kept = self._bindings.get(name, []) if self._relation(name).many else []
        self._bindings[name] = self._fitting(name, [*kept, *targets])

    def unbind(self, name: str, *targets: "Component") -> None:
        """Drop these targets, or all if none is given."""
        self._relation(name)
        dropped = {target.id for target in targets}
        held = self._bindings.get(name, []) if targets else []
        self._bindings[name] = [target for target in held if target.id not in dropped]

    def targets(self, name: str) -> list[Any]:
        """What is bound here, or else on the owning source under the same name."""
        relation = self._relation(name)
        if own := self._bindings.get(name):
            return list(own)
        shared = self.parent._bindings.get(name, []) if self.parent is not None else []
        fitting = [target for target in shared if relation.accepts(target)]
        # Passing over every one of a source's destinations would silently store nothing.
        return self._fitting(name, shared) if relation.many and not fitting else fitting

    def bound(self, name: str) -> Any:
        """A list for a many-valued relation; else the target or `None`."""
        targets = self.targets(name)
        return targets if self.relations[name].many else next(iter(targets), None)

    def resolve(self, name: str) -> Any:
        """What is bound, or else the relation's default, or else a new config or connection."""
        relation = self._relation(name)
        if self.targets(name):
            return self.bound(name)
        owner = self.parent
        if owner is not None and name in owner.relations and owner.relations[name].default:
            return owner.resolve(name)
        if not relation.has_fallback:
            return self.bound(name)
        if relation.default is None:
            return relation.target()
        # Kept, since a default destination must be the same one for the writer and its readers.
        if name not in self._fallbacks:
            made = self._fitting(name, _listed(relation.default()))
            self._fallbacks.setdefault(name, made if relation.many else next(iter(made), None))
        return self._fallbacks[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.relations:
            self._bindings[name] = self._fitting(name, _listed(value))
        elif name in self.__pydantic_fields__:
            self.__pydantic_validator__.validate_assignment(self, name, value)
            self._register_secrets()
        else:
            super().__setattr__(name, value)

    def __call__(self, **changes: Any) -> Self:
        """A changed copy with the same `id`."""
        fields = {
            name: self.__dict__[name]
            for name, field in self.__pydantic_fields__.items()
            if str(field.validation_alias) not in changes
        }
        changed = type(self)(**{**fields, **self._bindings, **changes})
        changed.__dict__.update(_parent=self.parent, _fallbacks=self._fallbacks)
        return changed

    def __copy__(self) -> Self:
        copied = super().__copy__()
        copied.__dict__["_bindings"] = dict(self._bindings)
        return copied

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and all(
            self.__dict__[name] == other.__dict__[name] for name in self.__pydantic_fields__
        )

    def __hash__(self) -> int:
        return hash(self.id)

    def __setstate__(self, state: dict[Any, Any]) -> None:
        super().__setstate__(state)
        self._register_secrets()

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        for name, field in self.__pydantic_fields__.items():
            value = self.__dict__.get(name)
            if field.repr and value is not None:
                yield name, MASK if is_secret(field) else concealed(name, value)

    def shown_settings(self) -> list[tuple[str, str]]:
        """Field names and values as text, with secrets masked."""
        return [(name, mask(str(value))) for name, value in self.__repr_args__()]

    @property
    def identity(self) -> ComponentIdentity:
        return ComponentIdentity(self.parent.key if self.parent is not None else None, self.key)

    @classmethod
    def classpath(cls) -> str:
        return f"{cls.__module__}.{cls.__qualname__}"

    @classmethod
    def definition(cls) -> ComponentDefinition:
        return ComponentDefinition(**describe_class(cls))


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]


def _without_inputs(error: ValidationError) -> ValidationError:
    """Pydantic keeps the input in `errors()` and `json()`; for a missing field, all of it."""
    problems: list[Any] = [
        {"type": PydanticCustomError(each["type"], mask(each["msg"])), "loc": each["loc"]}
        for each in error.errors()
    ]
    return ValidationError.from_exception_data(error.title, problems, hide_input=True)
