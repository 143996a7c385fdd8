"""Reading what an annotation asks for."""

import builtins
import re
import sys
from collections import ChainMap
from collections.abc import Mapping, Sequence
from types import NoneType, UnionType
from typing import Annotated, Any, ForwardRef, NamedTuple, Union, get_args, get_origin

_OWN_FRAMES = re.compile(r"workbench\.assets\.|types$")


class Wanted(NamedTuple):
    target: Any
    many: bool
    optional: bool


def user_scope() -> Mapping[str, Any]:
    """The names in sight where a definition was written, for annotations given as text."""
    frame = sys._getframe(1)
    while frame.f_back and _OWN_FRAMES.match(frame.f_globals.get("__name__", "")):
        frame = frame.f_back
    return frame.f_locals


def read_annotation(annotation: Any, module: Mapping[str, Any]) -> Wanted:
    """`list[X] | None` is X, many and optional. Text that names nothing known gives no target."""
    many = optional = False
    while True:
        origin, arguments = get_origin(annotation), get_args(annotation)
        present = [argument for argument in arguments if argument is not NoneType]
        if isinstance(annotation, ForwardRef):
            annotation = annotation.__forward_arg__
        elif isinstance(annotation, str):
            names = ChainMap(user_scope(), module, vars(builtins))  # type: ignore[arg-type]
            try:
                annotation = eval(annotation, {}, names)
            except (NameError, AttributeError):
                return Wanted(None, many, optional)
        elif origin is Annotated:
            annotation = arguments[0]
        elif origin in (Union, UnionType) and len(present) == 1:
            annotation, optional = present[0], True
        elif origin in (list, Sequence) and arguments and not many:
            annotation, many = arguments[0], True
        else:
            return Wanted(annotation, many, optional)
