"""Reading the annotations, aliases and errors of pydantic's models."""

from collections.abc import Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, Union, get_args, get_origin

from pydantic import AliasChoices, AliasPath, ValidationError
from pydantic.fields import FieldInfo
from pydantic_core import PydanticCustomError

from workbench.io.secrets import mask


def alternatives(annotation: Any) -> list[Any]:
    """The members of a union, or the type alone, without what `Annotated` adds."""
    if get_origin(annotation) is Annotated:
        return alternatives(get_args(annotation)[0])
    if get_origin(annotation) in (Union, UnionType):
        return [member for each in get_args(annotation) for member in alternatives(each)]
    return [NoneType if annotation is None else Any if annotation is object else annotation]


def accepted_keys(name: str, field: FieldInfo) -> list[Any]:
    """Those under which a row may hold the field: its aliases, and then its name."""
    alias = field.validation_alias
    choices = alias.choices if isinstance(alias, AliasChoices) else filter(None, [alias])
    return [*(each.path[0] if isinstance(each, AliasPath) else each for each in choices), name]


def without_inputs(error: ValidationError, secrets: Sequence[str] = ()) -> ValidationError:
    """Pydantic keeps the input in `errors()` and `json()`; for a missing field, all of it."""
    problems: list[Any] = [
        {"type": PydanticCustomError(each["type"], mask(each["msg"], secrets)), "loc": each["loc"]}
        for each in error.errors()
    ]
    return ValidationError.from_exception_data(error.title, problems, hide_input=True)
