"""The control that a parameter's type calls for, and its values to and from the browser."""

import ast
import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from decimal import Decimal
from enum import Enum
from pathlib import Path
from types import NoneType
from typing import Any, Literal, get_args, get_origin

import pandas as pd

from workbench.engine.params.component import show_value
from workbench.engine.params.models import alternatives
from workbench.engine.params.secrecy import Place, concealed
from workbench.engine.time.durations import format_step, parse_duration
from workbench.io.secrets import MASK, mask

ABSENT: Any = object()
"""In place of a value: the parameter has none yet."""

_LONGEST_LITERAL = 100_000


class Control:
    def describe(self) -> dict[str, Any]:
        raise NotImplementedError

    def fits(self, value: Any) -> bool:
        raise NotImplementedError

    def show(self, value: Any) -> Any:
        """What the browser displays; `None` for an empty control."""
        raise NotImplementedError

    def read(self, shown: Any, old: Any) -> Any:
        """Whatever still shows as `old` did is `old`: a function, a secret, an exact number."""
        raise NotImplementedError


@dataclass(frozen=True)
class Choice(Control):
    values: tuple[Any, ...]

    def describe(self) -> dict[str, Any]:
        if set(map(repr, self.values)) == {"False", "True"}:
            return {"kind": "flag"}
        return {"kind": "choice", "options": [_option(value) for value in self.values]}

    def fits(self, value: Any) -> bool:
        return self.show(value) is not None

    def show(self, value: Any) -> Any:
        same = (n for n, own in enumerate(self.values) if type(own) is type(value) and own == value)
        return next(same, None)

    def read(self, shown: Any, old: Any) -> Any:
        return ABSENT if shown is None else self.values[shown]


@dataclass(frozen=True)
class Text(Control):
    types: tuple[Any, ...]
    place: Place

    @property
    def secret(self) -> bool:
        return self.place.hides(())

    def describe(self) -> dict[str, Any]:
        return {"kind": "text", "secret": self.secret, "numeric": self.types == (int,)}

    def fits(self, value: Any) -> bool:
        return not _is_container(value) or Any in self.types

    def show(self, value: Any) -> Any:
        if value is None or value is ABSENT:
            return None
        if self.secret:
            return MASK
        if isinstance(value, timedelta):
            return format_step(value // timedelta.resolution * 1000)
        value = concealed(value, self.place)
        if isinstance(value, str):
            return value
        opaque = callable(value) or _is_container(value) or isinstance(value, pd.DataFrame)
        return mask(show_value(value) if opaque else str(value))

    def read(self, shown: Any, old: Any) -> Any:
        if not shown:
            return None if NoneType in self.types else ABSENT
        if shown == self.show(old):
            return old
        if MASK in shown and MASK in (self.show(old) or ""):
            raise ValueError(f"Type the secret again in place of {MASK}; it is never shown here.")
        return shown if self.secret else self._parsed(shown)

    def _parsed(self, text: str) -> Any:
        word = text.strip()
        if int in self.types and word.removeprefix("-").isdecimal():
            return int(word)
        is_paths = Path in self.types and word.startswith("['") and word.endswith("']")
        if (str in self.types and not is_paths) or Decimal in self.types:
            return text
        if float in self.types or int in self.types:
            return _number(word, whole=float not in self.types)
        if timedelta in self.types:
            return _duration(word)
        try:
            literal = ast.literal_eval(word[:_LONGEST_LITERAL])
        except (SyntaxError, ValueError, TypeError, RecursionError, MemoryError):
            return text
        return literal if Any in self.types or _is_container(literal) else text


@dataclass(frozen=True)
class Several(Control):
    item: Control
    optional: bool

    def describe(self) -> dict[str, Any]:
        return {"kind": "list", "item": self.item.describe()}

    def fits(self, value: Any) -> bool:
        return _is_container(value) and not isinstance(value, Mapping)

    def show(self, value: Any) -> Any:
        return [self.item.show(each) for each in value] if self.fits(value) else []

    def read(self, shown: Any, old: Any) -> Any:
        held = {repr(self.item.show(each)): each for each in old} if self.fits(old) else {}
        values = [self.item.read(each, held.get(repr(each), ABSENT)) for each in shown]
        values = [value for value in values if value is not ABSENT]
        return None if self.optional and not values else values


@dataclass(frozen=True)
class Row(Control):
    items: tuple[Control, ...]

    def describe(self) -> dict[str, Any]:
        return {"kind": "row", "items": [item.describe() for item in self.items]}

    def fits(self, value: Any) -> bool:
        return isinstance(value, tuple | list) and len(value) == len(self.items)

    def show(self, value: Any) -> Any:
        return [item.show(each) for item, each in zip(self.items, self._parts(value), strict=True)]

    def read(self, shown: Any, old: Any) -> Any:
        parts = zip(self.items, shown, self._parts(old), strict=True)
        values = tuple(item.read(each, held) for item, each, held in parts)
        return ABSENT if any(value is ABSENT for value in values) else values

    def _parts(self, value: Any) -> Any:
        return value if self.fits(value) else [ABSENT] * len(self.items)


@dataclass(frozen=True)
class Pairs(Control):
    annotation: Any
    """Of its values."""
    optional: bool
    place: Place

    def describe(self) -> dict[str, Any]:
        return {"kind": "pairs", "value": self._control(None).describe()}

    def fits(self, value: Any) -> bool:
        return isinstance(value, Mapping)

    def show(self, value: Any) -> Any:
        pairs = value.items() if self.fits(value) else ()
        return [[str(key), self._control(str(key)).show(each)] for key, each in pairs]

    def read(self, shown: Any, old: Any) -> Any:
        held = {str(key): (key, each) for key, each in old.items()} if self.fits(old) else {}
        read: dict[Any, Any] = {}
        for name, each in shown:
            if not name:
                continue  # A row that is still being filled in.
            key, before = held.get(name, (name, ABSENT))
            if key in read:
                raise ValueError(f"{name!r} is listed twice. Remove one.")
            if each == MASK and before is ABSENT:
                raise ValueError(f"Type the value of {name!r} again; it is never shown here.")
            read[key] = self._control(name).read(each, before)
            if read[key] is ABSENT:
                raise ValueError(f"Give {name!r} a value, or remove it.")
        return None if self.optional and not read else read

    def _control(self, key: str | None) -> Control:
        return control_for(self.annotation, self.place.at(key, key))


@dataclass(frozen=True)
class Either(Control):
    """Such as one method for all columns, or one for each."""

    options: tuple[Control, ...]

    def describe(self) -> dict[str, Any]:
        return {"kind": "either", "options": [option.describe() for option in self.options]}

    def fits(self, value: Any) -> bool:
        return any(option.fits(value) for option in self.options)

    def show(self, value: Any) -> Any:
        chosen = next((n for n, option in enumerate(self.options) if option.fits(value)), 0)
        return [chosen, self.options[chosen].show(value)]

    def read(self, shown: Any, old: Any) -> Any:
        return self.options[shown[0]].read(shown[1], old)


def control_for(annotation: Any, place: Place) -> Control:
    members = alternatives(annotation)
    optional = NoneType in members
    values: list[Any] = []
    scalars: list[Any] = []
    containers: list[Control] = []
    for member in members:
        origin, inner = get_origin(member) or member, get_args(member)
        if origin is Literal:
            values += inner
        elif member is bool:
            values += [False, True]
        elif _is(origin, Enum):
            values += origin
        elif _is(origin, Mapping):
            containers.append(Pairs(inner[1] if inner else Any, optional, place))
        elif origin is tuple and inner and inner[-1] is not ...:
            containers.append(Row(tuple(control_for(each, place) for each in inner)))
        elif _is(origin, Collection) and not _is(origin, str | bytes | pd.DataFrame):
            item = control_for(inner[0] if inner else Any, place)
            containers.append(Several(item, optional))
        elif member is not NoneType and origin is not Callable:
            scalars.append(member)
    options: list[Control] = []
    if values:
        options.append(Choice((*([None] if optional else []), *values)))
    if scalars or not (values or containers):
        options.append(Text((*scalars, *([NoneType] if optional else [])), place))
    # Several paths are mostly a folder or a pattern, which one text holds.
    options += [] if Path in scalars else containers
    return options[0] if len(options) == 1 else Either(tuple(options))


def _is(origin: Any, kind: Any) -> bool:
    return isinstance(origin, type) and issubclass(origin, kind)


def _is_container(value: Any) -> bool:
    return isinstance(value, list | tuple | set | frozenset | range | Mapping)


def _option(value: Any) -> str:
    if value is None or isinstance(value, bool):
        return {None: "not set", False: "no", True: "yes"}[value]
    text = str(value.value if isinstance(value, Enum) else value)
    return {"": "none", " ": "a space"}.get(text, text)


def _number(text: str, *, whole: bool) -> float:
    try:
        return int(text) if whole else float(text)
    except ValueError:
        kind = "a whole number, such as 24" if whole else "a number, such as 0.5"
        raise ValueError(f"Type {kind}; not {text!r}.") from None


def _duration(text: str) -> timedelta:
    """Unlike a step's length, a user's own parameter may be negative or zero."""
    if re.fullmatch(r"0+ ?(s|min|h|[dD])", text):
        return timedelta()
    try:
        length = timedelta(microseconds=parse_duration(text.removeprefix("-")) / 1000)
    except ValueError:
        raise ValueError(f"Type a duration, such as 90min, 6h or 7D; not {text!r}.") from None
    return -length if text.startswith("-") else length
