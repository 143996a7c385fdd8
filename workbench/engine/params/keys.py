"""Digests of settings, code and data, to tell whether an earlier result still holds."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from workbench.engine.params.secrecy import Place
from workbench.engine.params.walk import Walk


@dataclass(frozen=True)
class Key:
    """A digest that is the same in every process, and what it could not cover."""

    digest: str
    unknown: tuple[str, ...]
    """What is read that has no stable value, such as `con (Connection)`. Only its type counts."""
    files: tuple[str, ...] = ()
    """The data files that it names, whose content it does not cover."""


def value_key(value: Any, *, secrets: bool) -> Key:
    """The key of any value. Without `secrets`, changing a password leaves it as it was.

    That of the user's code covers their code that it reaches, and the values that it reads.
    Comments, docstrings and layout do not count. A library's code counts by its name.
    """
    walk = Walk("key")
    try:
        part = walk.digest(value, Place())
    except RecursionError:
        part, walk.unknown[f"{type(value).__name__} (nested too deeply)"] = b"", None
    digest = hashlib.sha256(hashlib.sha256(part).digest() + walk.environment())
    if secrets and walk.secrets:
        digest.update(_stretched(hashlib.sha256(repr(walk.secrets).encode()).digest()))
    text = _stretched(digest.digest())[:32].hex() if walk.may_hold_secret else digest.hexdigest()
    return Key(text, tuple(walk.unknown), tuple(sorted(walk.files)))


def fingerprint(value: Any) -> str:
    """A digest for this process alone, in which an opaque object counts by its identity."""
    walk = Walk("fingerprint")
    return hashlib.sha256(walk.digest(value) + walk.environment()).hexdigest()


@lru_cache(1024)
def _stretched(secrets: bytes) -> bytes:
    # Keys are stored, so each guess at a password must cost what it does against a login.
    return hashlib.scrypt(secrets, salt=b"workbench key", n=2**14, r=8, p=1)
