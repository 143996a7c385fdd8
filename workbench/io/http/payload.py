"""The body of a POST."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self
from urllib.parse import urlencode

from workbench.io.secrets.names import names_secret


@dataclass(frozen=True)
class Payload:
    content: bytes = field(repr=False)
    content_type: str
    secrets: tuple[str, ...] = field(repr=False)
    idempotent: bool
    """Sending it twice does no harm."""

    @classmethod
    def of(cls, value: Any, *, form: bool = False, idempotent: bool = True) -> Self:
        text = urlencode(value, doseq=True) if form else json.dumps(value, allow_nan=False)
        kind = "application/x-www-form-urlencoded" if form else "application/json"
        return cls(text.encode(), kind, tuple(secrets_among(value)), idempotent)


def secrets_among(value: Any) -> Iterator[str]:
    """The texts that stand under a secret's name, at any depth."""
    if isinstance(value, Mapping):
        for name, member in value.items():
            if isinstance(member, str) and names_secret(str(name), member):
                yield member
            yield from secrets_among(member)
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_among(item)
