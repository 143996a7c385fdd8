"""What `help` and Shift+Tab show of a class with fields: its signature and parameter help."""

import inspect
from abc import ABCMeta
from collections.abc import Iterator, Sequence
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ForwardRef,
    Literal,
    Protocol,
    TypeVar,
    Union,
    get_args,
    get_origin,
)

from pydantic.fields import FieldInfo

C = TypeVar("C", bound=type)

ONE_OR_MANY = "one or many"
"""Annotates a sequence that may be given as its one item."""


class Takes:
    """Annotates a field with the type that it may be given, where it holds another."""

    def __init__(self, annotation: Any) -> None:
        self.annotation = annotation


class QuietType(type(Protocol)):  # type: ignore[misc]
    """Keeps the machinery of dataclasses and pydantic out of `help` and of completions.

    Its base lets a user's subclass implement a `Protocol` too.
    """

    __instancecheck__, __subclasscheck__ = ABCMeta.__instancecheck__, ABCMeta.__subclasscheck__

    def __dir__(cls) -> list[str]:
        fields = getattr(cls, "__pydantic_fields__", ())
        return [name for name in super().__dir__() if name[:2] != "__" and name not in fields]


class Verbatim(str):
    """Text that a signature or a repr shows without quotes."""

    def __repr__(self) -> str:
        return str(self)


class _Docstring(str):
    written = ""


def add_parameter_help(cls: C) -> C:
    """Follow the docstring with each field's description."""
    fields = vars(cls)["__pydantic_fields__"]
    written = written_docstring(cls)
    lines = [
        f"{name}\n    {description}"
        for name in sorted(fields, key=lambda name: bool(fields[name].kw_only))
        if (description := _description(cls, name))
    ]
    if lines:
        listed = "\n".join(["Parameters", "----------", *lines])
        cls.__doc__ = _Docstring(f"{inspect.cleandoc(written)}\n\n{listed}".lstrip())
        cls.__doc__.written = written
    return cls


def written_docstring(cls: type) -> str:
    """The class's own docstring, without the parameter help."""
    doc = vars(cls).get("__doc__") or ""
    return doc.written if isinstance(doc, _Docstring) else doc


def _description(cls: type, name: str) -> str | None:
    """A subclass that changes only a default keeps its base's words."""
    fields = (vars(base).get("__pydantic_fields__", {}).get(name) for base in cls.__mro__)
    return next((field.description for field in fields if field and field.description), None)


def field_type(field: FieldInfo) -> Verbatim:
    return Verbatim(" | ".join(dict.fromkeys(_annotated(field.annotation, field.metadata))))


def readable_type(annotation: Any) -> Verbatim:
    """The type as a person would write it, without validators and module names."""
    return Verbatim(" | ".join(dict.fromkeys(_alternatives(annotation))))


def _annotated(annotation: Any, metadata: Sequence[Any]) -> Iterator[str]:
    given = next((each.annotation for each in metadata if isinstance(each, Takes)), annotation)
    return _alternatives(given, any(each is ONE_OR_MANY for each in metadata))


def _alternatives(annotation: Any, lone: bool = False) -> Iterator[str]:
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        yield from _annotated(arguments[0], arguments[1:])
    elif origin in (Union, UnionType):
        for argument in arguments:
            yield from _alternatives(argument)
    elif origin is Literal:
        yield f"Literal[{', '.join(map(repr, arguments))}]"
    elif origin is not None and arguments:
        inside = ", ".join(map(readable_type, arguments))
        if lone:
            yield inside
        # A long list of choices is not worth reading twice.
        yield f"{readable_type(origin)}[{'...' if lone and 'Literal' in inside else inside}]"
    elif isinstance(annotation, list):
        yield f"[{', '.join(map(readable_type, annotation))}]"
    elif isinstance(annotation, ForwardRef):
        yield annotation.__forward_arg__
    elif annotation is NoneType or annotation is Ellipsis:
        yield "None" if annotation is NoneType else "..."
    else:
        yield getattr(annotation, "__name__", None) or str(annotation)
