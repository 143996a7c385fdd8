"""Class bodies, read alike on every Python.

From 3.14 a body holds a function that works out its annotations, in place of the annotations.
"""

import inspect
import sys
from types import FunctionType
from typing import Any

_PER_CLASS = ("__dict__", "__weakref__", "__annotate_func__", "__annotations_cache__")

if sys.version_info >= (3, 14):
    import annotationlib


def own_annotations(cls: type) -> dict[str, Any]:
    """Without those of its bases. A name that is not defined yet stays a forward reference."""
    if sys.version_info >= (3, 14):
        return annotationlib.get_annotations(cls, format=annotationlib.Format.FORWARDREF)
    return inspect.get_annotations(cls)


def members_of(cls: type) -> dict[str, Any]:
    """`vars(cls)` without what Python adds to serve this very class."""
    return {name: value for name, value in vars(cls).items() if name not in _PER_CLASS}


def functions_of(value: Any) -> list[FunctionType]:
    """The function itself, or those typed in a class's body, or the one that a class is made of."""
    if not isinstance(value, type):
        return [value] if isinstance(value, FunctionType) else []
    found = []
    # By exact types, since asking a member what it is may run the user's code.
    for member in members_of(value).values():
        if type(member) in (classmethod, staticmethod, property):
            member = member.fget if type(member) is property else member.__func__
        if type(member) is FunctionType and type(typed := inspect.unwrap(member)) is FunctionType:
            # Dataclasses add methods, which were compiled elsewhere under other names.
            typed_in = typed.__code__.co_qualname
            if value.__qualname__ in (typed_in, typed_in.rpartition(".")[0]):
                found.append(typed)
    return found


def definer(instance: object, method: str) -> type | None:
    """The class whose body gives the instance this method."""
    return next((base for base in type(instance).__mro__ if method in vars(base)), None)


def body_of(cls: type) -> dict[str, Any]:
    """For a class that takes its place. A bare `super()` in its methods then means the new one."""
    body = members_of(cls) | {"__annotations__": own_annotations(cls)}
    for member in vars(cls).values():
        for wrapper in ("wrapped", "fget", "func", "__func__"):
            member = getattr(member, wrapper, member)
        if inspect.isfunction(member) and "__class__" in (names := member.__code__.co_freevars):
            cell = (member.__closure__ or ())[names.index("__class__")]
            if cell.cell_contents is cls:
                body["__classcell__"] = cell
    return body


def editable_annotations(body: dict[str, Any]) -> dict[str, Any]:
    """The annotations that the class made from `body` will have."""
    if sys.version_info >= (3, 14) and (annotate := body.pop("__annotate_func__", None)):
        body["__annotations__"] = annotationlib.call_annotate_function(
            annotate, annotationlib.Format.FORWARDREF
        )
    return body.setdefault("__annotations__", {})
