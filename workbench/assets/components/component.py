"""The base of assets, sources, configs, connections and destinations."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self
from uuid import uuid4

from pydantic import BaseModel, ConfigDict, Field, SecretStr, ValidationError

from workbench.assets.components.definitions import ComponentDefinition, describe_class
from workbench.assets.components.fields import shown_value, texts_in
from workbench.assets.components.metaclass import ComponentMeta, as_relation
from workbench.assets.components.relation import Relation
from workbench.assets.errors import ConfigError
from workbench.engine.params.equality import same_value
from workbench.engine.params.models import without_inputs
from workbench.engine.params.secrecy import is_password_field, register_secrets, secrets_among
from workbench.engine.tables.column_errors import list_names, suggest_column
from workbench.io.secrets import mask, register_secret


class ComponentIdentity(NamedTuple):
    """A component's `key`, and the `source_key` of its owner if it has one."""

    source_key: str | None
    key: str

    def __str__(self) -> str:
        return f"{self.source_key}.{self.key}" if self.source_key else self.key


class Component(BaseModel, metaclass=ComponentMeta):
    """A pydantic model with an identity, and with relations to other components.

    Its `id` is unique to the instance. The class has a `kind`, such as "asset"; a `key`, by default
    its name in snake case; its `relations` by name; and the labels `name`, `icon`, `tags` and
    `group`.
    """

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
    _not_parameters: ClassVar[tuple[str, ...]] = ("id",)

    id: str = Field(default_factory=lambda: str(uuid4()), repr=False)

    def __init__(self, /, **values: Any) -> None:
        """Give its fields, and what fills its relations, by keyword."""
        targets = {name: values.pop(name) for name in self.relations if name in values}
        self._refuse_unknown(values)
        refusal = None
        try:
            super().__init__(**{**self.presets, **values})
        except ValidationError as error:
            refusal = without_inputs(error, secrets_among(type(self), values))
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
        register_secrets(self)
        # What is declared secret is masked whole, even where it is an everyday word.
        for name, field in self.__pydantic_fields__.items():
            value = self.__dict__.get(name)
            if is_password_field(field) or isinstance(value, SecretStr):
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
        """The source that owns it, if any."""
        return self.__dict__.get("_parent")

    @property
    def qualified_key(self) -> str:
        """Its key, after its source's if it has one, as in `shop.orders`."""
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
            made = self._fitting(name, listed(relation.default()))
            self._fallbacks.setdefault(name, made if relation.many else next(iter(made), None))
        return self._fallbacks[name]

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.relations:
            self._bindings[name] = self._fitting(name, listed(value))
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
            same_value(self.__dict__[name], other.__dict__[name])
            for name in self.__pydantic_fields__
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
                yield name, shown_value(type(self), name, value)

    def shown_settings(self) -> list[tuple[str, str]]:
        """Field names and values as text, with secrets masked."""
        return [(name, mask(str(value))) for name, value in self.__repr_args__()]

    @property
    def identity(self) -> ComponentIdentity:
        """Its source's key and its own."""
        return ComponentIdentity(self.parent.key if self.parent is not None else None, self.key)

    @classmethod
    def classpath(cls) -> str:
        """The dotted path of the class."""
        return f"{cls.__module__}.{cls.__qualname__}"

    @classmethod
    def definition(cls) -> ComponentDefinition:
        """The class described as plain data, with secrets masked."""
        return ComponentDefinition(**describe_class(cls))


def listed(value: Any) -> list[Any]:
    """What fills a relation, which may be one component, several or none."""
    if value is None:
        return []
    return list(value) if isinstance(value, list | tuple) else [value]
