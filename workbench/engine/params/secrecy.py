"""Which of a component's parameters are secret. All that shows, saves or keys them asks here."""

import os
import re
from collections import ChainMap, UserDict, deque
from collections.abc import Iterator, Mapping
from itertools import islice
from pathlib import PurePath
from types import SimpleNamespace, UnionType
from typing import Any, NamedTuple, Union, get_args, get_origin

from workbench.engine.params.code.usercode import is_user_class
from workbench.engine.params.help import Verbatim
from workbench.engine.params.parameters import declared_fields, parameters
from workbench.io.secrets import (
    MASK,
    holds_secret,
    mask,
    register_secret,
    secrets_in,
    without_secrets,
)
from workbench.io.secrets.names import kind_of, may_be_ordinary, names_secret

_DEEPEST = 20
_MOST_ENTRIES = 1000
"""A longer collection is data, and is not searched for secrets to register."""
_ADDRESS_NAME = re.compile(r"url|uri|dsn|prox(?:y|ies)|conn", re.IGNORECASE)
_BARE_LOGIN = re.compile(r"(?!mailto:|jdbc:|\w:[/\\])([\w.-]+)[:/](?!/)(.+@.+)")
_EVERYDAY_WORD = re.compile(r"[A-Za-z]?[a-z]{0,9}")


class Place(NamedTuple):
    """Where a value stands among a component's parameters."""

    keys: tuple[Any, ...] = ()
    """The parameter's name, then any dict keys and list positions."""
    name: str = ""
    """The nearest name that it has."""
    in_secret: bool = False
    """Whether it is declared secret, or is part of a value that is secret."""
    of_columns: bool = False
    """Whether it is in a step of ours, whose texts and dict keys name columns and places."""

    def parameter(self, cls: type, name: str) -> "Place":
        """The place of a parameter of `cls`, whose instance stands here."""
        field = getattr(cls, "__pydantic_fields__", {}).get(name)
        is_declared = field is not None and (
            not field.repr or is_password_field(field) or _is_secret_type(field.annotation)
        )
        of_columns = cls.__module__.startswith("workbench.timeseries.")
        return Place((name,), name, is_declared or self.hides(cls), of_columns)

    def at(self, key: Any, name: object = None) -> "Place":
        """The place of an entry of the collection here. Without a name, it goes by this one."""
        own = name if isinstance(name, str) and not self.of_columns else self.name
        in_secret = self.hides(()) or (self.name.endswith("headers") and bool(kind_of(own)))
        return Place((*self.keys, key), own, in_secret, self.of_columns)

    def entries(self, collection: Any) -> Iterator[tuple[Any, Any, "Place"]]:
        """Each key or position, with its value and that value's place."""
        if isinstance(collection, Mapping):
            yield from ((key, item, self.at(key, key)) for key, item in collection.items())
            return
        if fields := getattr(collection, "_fields", None):  # A named tuple.
            yield from ((n, item, self.at(n, fields[n])) for n, item in enumerate(collection))
            return
        # A name may come before its value: `[("Authorization", ...)]`, `["--password", ...]`.
        is_pair = len(self.keys) > 1 and self.name.endswith(("headers", "params"))
        before = None
        for position, item in enumerate(collection):
            is_named = isinstance(before, str) and (is_pair or before.startswith("--"))
            yield position, item, self.at(position, before if is_named else None)
            before = item

    def hides(self, value: Any) -> bool:
        """Whether all of the value is secret. A number is so only as a password."""
        if value is None or (isinstance(value, str | bytes) and not value.strip()):
            return False
        is_number = isinstance(value, int | float)
        return (self.in_secret and not is_number) or names_secret(self.name, value)

    def may_be_ordinary(self, text: str) -> bool:
        """Whether a text that is hidden may yet be a setting that decides a result."""
        return not self.in_secret and may_be_ordinary(self.name, text)

    def public(self, text: str, *, keep_user: bool = False) -> str:
        """The text with `***` for its secrets. It is the same in every process."""
        return MASK if self.hides(text) else self.by_form(text, keep_user=keep_user)

    def by_form(self, text: str, *, keep_user: bool = False) -> str:
        """As `public`, but for only those secrets that the text itself gives away."""
        if address := self._bare_address(text):
            masked = without_secrets(address, keep_user=keep_user)
            return text if masked == address else masked.removeprefix("any://")
        if self.of_columns and "://" not in text and not text.startswith("lambda"):
            return text
        return without_secrets(text, keep_user=keep_user)

    def reveals(self, text: str) -> bool:
        """Whether writing the text out would give a secret away."""
        return self.public(text, keep_user=True) != text or holds_secret(text)

    def secrets(self, text: str) -> list[str]:
        """What must be masked wherever else it turns up."""
        found = secrets_in(self._bare_address(text) or text) if self.by_form(text) != text else []
        # The address of a proxy is kept out of our steps' reprs only for its login.
        if self.hides(text) and not (self.of_columns and self.name.endswith("_url")):
            found += [text, re.sub(r"^(?:Bearer|Basic|Token) +", "", text)]
        return found

    def _bare_address(self, text: str) -> str:
        """A proxy or a database is often given without its scheme: `user:password@host`."""
        may_be = (
            "@" in text
            and "://" not in text
            and _ADDRESS_NAME.search(f"{self.keys[:1]}{self.name}")
        )
        login = _BARE_LOGIN.fullmatch(text) if may_be else None
        return f"any://{login[1]}:{login[2]}" if login else ""


def named(name: object) -> Place:
    """The place of a variable, or of anything else that has a name but no owner."""
    return Place((name,), name) if isinstance(name, str) and name else Place()


def is_password_field(field: Any) -> bool:
    """Whether it was made by `SecretField`."""
    hints = field.json_schema_extra
    return isinstance(hints, dict) and hints.get("x-widget") == "password"


def _is_secret_type(annotation: Any) -> bool:
    if isinstance(annotation, UnionType) or get_origin(annotation) in (Union, list, tuple):
        return any(map(_is_secret_type, get_args(annotation)))
    return hasattr(annotation, "get_secret_value")


def placed_parameters(
    component: object, place: Place | None = None
) -> Iterator[tuple[str, Any, Place]]:
    """Each parameter's name, value and place. `place` is the component's own, inside another."""
    for name, value in parameters(component).items():
        yield name, value, (place or Place()).parameter(type(component), name)


def is_collection(value: object) -> bool:
    """Whether its entries are at hand. Those of a shelf or a remote store would be fetched."""
    if isinstance(value, (dict, list, tuple, set, frozenset, deque, ChainMap, UserDict)):
        return True
    package = type(value).__module__.partition(".")[0]
    return isinstance(value, Mapping) and package in ("builtins", "requests", "workbench")


def has_parameters(value: object) -> bool:
    """Whether it is an object of settings, as opposed to a library's machinery."""
    kind = type(value)
    return kind is SimpleNamespace or is_user_class(kind) or bool(declared_fields(kind))


def concealed(value: Any, place: Place, around: tuple[int, ...] = ()) -> Any:
    """The value as it may be shown, with `***` for each secret in it."""
    if isinstance(value, str | bytes | PurePath):
        text = value.decode("latin-1") if isinstance(value, bytes) else os.fspath(value)
        public = MASK if place.hides(value) else place.by_form(text)
        public = mask(public) if holds_secret(public) else public
        return value if public == text else public
    if len(around) == _DEEPEST or id(value) in around:
        return MASK
    inside = (*around, id(value))
    if is_collection(value):
        items = {k: concealed(item, at, inside) for k, item, at in place.entries(value)}
        if isinstance(value, Mapping):
            return {concealed(key, Place(), inside): item for key, item in items.items()}
        return (type(value) if type(value) in (list, set) else tuple)(items.values())
    if hasattr(type(value), "get_secret_value") or callable(value):
        return value
    if place.hides(value):
        return MASK
    if any(_secrets(value, place, set())):
        # Its own repr knows nothing of secrets.
        shown = (
            f"{name}={concealed(item, at, inside)!r}"
            for name, item, at in placed_parameters(value, place)
        )
        return Verbatim(f"{type(value).__name__}({', '.join(shown)})")
    return value


def secrets_among(cls: type, values: Mapping[str, Any]) -> list[str]:
    """The secret texts in these values for the parameters of `cls`."""
    places = ((value, Place().parameter(cls, name)) for name, value in values.items())
    return [secret for value, place in places for secret in _secrets(value, place, set())]


def register_secrets(component: object) -> None:
    """Mask a component's secrets from now on, in any message or log that repeats them."""
    register_all(secrets_among(type(component), parameters(component)))


def register_all(secrets: list[str]) -> None:
    for secret in secrets:
        # Masking `postgres` everywhere would garble the messages and hide nothing.
        if not _EVERYDAY_WORD.fullmatch(secret):
            register_secret(secret)


def _secrets(value: Any, place: Place, seen: set[int], depth: int = 0) -> Iterator[str]:
    if hasattr(type(value), "get_secret_value"):
        value, place = value.get_secret_value(), place._replace(in_secret=True)
    if isinstance(value, str | bytes):
        yield from place.secrets(value if isinstance(value, str) else value.decode("latin-1"))
    elif isinstance(value, int | float):
        yield from [str(value)] if place.hides(value) else []
    elif id(value) not in seen and depth < _DEEPEST and not callable(value):
        seen.add(id(value))
        inside: Iterator[tuple[Any, Any, Place]] = iter(())
        if is_collection(value) and len(value) <= _MOST_ENTRIES:
            inside = _secret_entries(value, place)
        elif has_parameters(value):
            inside = placed_parameters(value, place)
        for _, item, at in inside:
            yield from _secrets(item, at, seen, depth + 1)


def _secret_entries(collection: Any, place: Place) -> Iterator[tuple[Any, Any, Place]]:
    """Credentials come with a user, a project or a region, which the data may well name too."""
    if isinstance(collection, Mapping):
        if not kind_of(place.name) or any(kind_of(str(key)) for key in collection):
            place = place._replace(in_secret=False, name="" if kind_of(place.name) else place.name)
    elif place.name.endswith("auth") and len(collection) == 2:
        return islice(place.entries(collection), 1, None)
    return place.entries(collection)
