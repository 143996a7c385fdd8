"""`@component`: a class's parameters, declared once as its fields."""

import dataclasses
import inspect
import reprlib
from abc import ABCMeta
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from difflib import get_close_matches
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeAlias, TypeVar, dataclass_transform

import numpy as np
import pandas as pd
from pydantic import BeforeValidator, ConfigDict, Field, Strict, ValidationError
from pydantic.dataclasses import dataclass as pydantic_dataclass
from pydantic.dataclasses import rebuild_dataclass

from workbench.engine.params.code.class_body import own_annotations
from workbench.engine.params.equality import same_component, same_value
from workbench.engine.params.help import (
    ONE_OR_MANY,
    QuietType,
    Takes,
    add_parameter_help,
    field_type,
)
from workbench.engine.params.parameters import parameters
from workbench.engine.params.secrecy import (
    concealed,
    placed_parameters,
    register_secrets,
    secrets_among,
)
from workbench.errors import WorkbenchError
from workbench.io.secrets import mask

C = TypeVar("C")
Given = TypeVar("Given")
Held = TypeVar("Held")

REGISTRY: dict[str, type] = {}
"""Every `@component` class by name. Defining a name again replaces the earlier class."""

_CONFIG = ConfigDict(
    extra="forbid", arbitrary_types_allowed=True, defer_build=True, hide_input_in_errors=True
)


class ParameterError(WorkbenchError, ValueError):
    """A component was given bad values. `problems` maps each parameter to what is wrong."""

    def __init__(self, message: str, problems: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.problems = dict(problems or {})


def one_or_many(value: Any) -> Any:
    """Make a tuple of a lone value or of any collection. A string is one value."""
    lone = isinstance(value, str | bytes | Mapping) or not isinstance(value, Iterable)
    return tuple(_plain(item) for item in ([value] if lone else value))


def _plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


if TYPE_CHECKING:

    class Converted(Generic[Given, Held]):
        """A field whose validator turns what it is given into what it holds.

        Type checkers read a constructor's parameter from `__set__`. They accept the field's
        default only from a `Field` with `validate_default=True`.
        """

        def __get__(self, instance: object, owner: object) -> Held: ...
        def __set__(self, instance: object, value: Given) -> None: ...

    OneOrMany: TypeAlias = Converted[C | Iterable[C], tuple[C, ...]]
else:

    class Converted:
        def __class_getitem__(cls, types: tuple[Any, Any]) -> Any:
            given, held = types
            return Annotated[held, Takes(given)]

    OneOrMany = Annotated[Sequence[C], BeforeValidator(one_or_many), ONE_OR_MANY]

Names = Annotated[Sequence[str], BeforeValidator(one_or_many), ONE_OR_MANY]
"""One name or several, held as a tuple."""

Integer = Annotated[int, Strict(), BeforeValidator(_plain)]
"""A Python or numpy integer; never `True`, `1.0` or `"1"`."""


@dataclass_transform(frozen_default=True, field_specifiers=(Field,))
def component(cls: type[C]) -> type[C]:
    """Make `cls` a frozen pydantic dataclass, and register it under its name.

    Values are checked on construction: by the field types, then by `__post_init__`. The fields
    also give the class its help, its form in the builder, its YAML and its generated code.

    >>> from pydantic import Field
    >>> @wb.component
    ... class Scale(ts.Transformer):
    ...     by: float = Field(default=2, description="The factor.")
    ...
    ...     def transform(self, df):
    ...         return df * self.by
    >>> Scale(by=3)
    Scale(by=3.0)
    """
    built = declared(cls)
    # Ours are imported on first use, which may be after a user's class has taken the name.
    if cls.__name__ not in REGISTRY or not cls.__module__.startswith("workbench."):
        REGISTRY[cls.__name__] = built
    return built


@dataclass_transform(frozen_default=True, field_specifiers=(Field,))
def declared(cls: type[C]) -> type[C]:
    """`@component` without the registration, for settings that are not steps."""
    _add_shared_fields(cls)
    written = cls.__doc__
    built: Any = pydantic_dataclass(cls, frozen=True, eq=False, repr=False, config=_CONFIG)
    built.__doc__ = written  # A dataclass without one is given its signature.
    add_parameter_help(built)
    if type(built) is ABCMeta:
        built.__class__ = QuietType
    built.__signature__ = _signature(built)
    built.__init__ = _with_plain_errors(built, built.__signature__)
    built.__setattr__ = _refusing_edits(built)
    built.__repr__ = describe
    built.__eq__ = _equal
    built.__hash__ = lambda self: hash(type(self))
    return built


def _add_shared_fields(cls: type) -> None:
    """A base that must stay an ordinary class lists its subclasses' fields in `_shared_fields`."""
    for name, (annotation, field) in getattr(cls, "_shared_fields", {}).items():
        if not hasattr(cls, name) and not any(name in own_annotations(c) for c in cls.__mro__):
            cls.__annotations__ = own_annotations(cls) | {name: annotation}
            setattr(cls, name, copy(field))


def changed_parameters(instance: object) -> dict[str, Any]:
    """The declared parameters that differ from their defaults."""
    return {
        name: getattr(instance, name)
        for name, field in getattr(instance, "__pydantic_fields__", {}).items()
        if field.repr
        and (
            field.is_required()
            or not same_value(getattr(instance, name), field.get_default(call_default_factory=True))
        )
    }


def describe(instance: object) -> str:
    """The constructor call without defaults.

    An undeclared class shows only its name, since any of its attributes may be a secret.
    """
    if not dataclasses.is_dataclass(instance) and parameters(instance):
        return f"{type(instance).__name__}(…)"
    wanted = {*changed_parameters(instance), *getattr(instance, "always_shown", ())}
    shown = (
        f"{name}={show_value(concealed(value, place))}"
        for name, value, place in placed_parameters(instance)
        if name in wanted
    )
    return f"{type(instance).__name__}({', '.join(shown)})"


def show_value(value: Any) -> str:
    if isinstance(value, pd.DataFrame):
        return f"<DataFrame {len(value):,} × {value.shape[1]:,}>"
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key!r}: {show_value(item)}" for key, item in value.items()) + "}"
    if isinstance(value, tuple):
        return "[" + ", ".join(map(show_value, value)) + "]"
    if callable(value):
        return f"<{getattr(value, '__name__', type(value).__name__).strip('<>')}>"
    return repr(value) if isinstance(value, str) else reprlib.repr(value)


def _equal(self: object, other: object) -> bool:
    return same_component(self, other) if type(self) is type(other) else NotImplemented


def _refusing_edits(cls: Any) -> Callable[[object, str, Any], None]:
    fields = {field.name for field in dataclasses.fields(cls)}

    def set_attribute(self: object, name: str, value: Any) -> None:
        if name in fields or (type(self) is cls and not name.startswith("_")):
            raise dataclasses.FrozenInstanceError(
                f"A {cls.__name__} cannot be changed once it is made. "
                f"Make another: dataclasses.replace(component, {name}=...)."
            )
        object.__setattr__(self, name, value)

    return set_attribute


def _with_plain_errors(cls: Any, signature: inspect.Signature) -> Callable[..., None]:
    validate = cls.__init__
    names = list(signature.parameters)

    def initialise(self: object, /, *args: Any, **kwargs: Any) -> None:
        for name in kwargs.keys() - set(names):
            near = get_close_matches(name, names, n=1)
            hint = f"Did you mean {near[0]!r}? " if near else ""
            raise TypeError(
                f"{cls.__name__} has no parameter {name!r}. {hint}It takes: {', '.join(names)}."
            )
        if not cls.__pydantic_complete__:
            # Schemas are built on first use to keep imports quick; building resets these two.
            rebuild_dataclass(cls)
            cls.__init__, cls.__signature__ = initialise, signature
        try:
            # By name, so that pydantic reports a bad value under its name, not its position.
            given = signature.bind(*args, **kwargs).arguments
            validate(self, **given)
            return register_secrets(self)
        except ValidationError as error:
            failure = _parameter_error(cls.__name__, error, secrets_among(cls, given))
        except TypeError as error:
            failure = TypeError(f"{cls.__name__}: {error}")
        # Raised out here so that pydantic's error, which holds the values given, is not chained.
        raise failure

    return initialise


def _signature(cls: Any) -> inspect.Signature:
    by_position, by_name = inspect.Parameter.POSITIONAL_OR_KEYWORD, inspect.Parameter.KEYWORD_ONLY
    listed = [
        inspect.Parameter(
            name,
            by_name if field.kw_only else by_position,
            default=inspect.Parameter.empty
            if field.is_required()
            else field.get_default(call_default_factory=True),
            annotation=field_type(field),
        )
        for name, field in cls.__pydantic_fields__.items()
    ]
    return inspect.Signature(sorted(listed, key=lambda parameter: parameter.kind))


def _parameter_error(owner: str, error: ValidationError, secrets: list[str]) -> Exception:
    reasons: dict[str, dict[str, None]] = {}
    for problem in error.errors(include_input=False, include_url=False):
        name = str(problem["loc"][0]) if problem["loc"] else ""
        reason = mask(str(problem.get("ctx", {}).get("error", problem["msg"])), secrets)
        reasons.setdefault(name, {})[reason.replace("Input should", "should").rstrip(".")] = None
    problems = {name: ", or ".join(texts) + "." for name, texts in reasons.items()}
    text = " ".join(f"`{name}`: {why}" if name else why for name, why in problems.items())
    return ParameterError(f"{owner}: {text}", problems)
