"""Keeping keys and passwords out of messages, logs and files."""

import json
from base64 import b64encode
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from contextvars import ContextVar
from threading import Lock
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

from workbench.io.context_variables import set_to
from workbench.io.secrets.names import kind_of
from workbench.io.secrets.spans import secret_spans

MASK = "***"
MIN_LENGTH = 6
"""A shorter value turns up in ordinary text, so it is masked only where its name gives it away."""

_registered: tuple[str, ...] = ()
_registering = Lock()
_within_block: ContextVar[tuple[str, ...]] = ContextVar("workbench_secrets", default=())


def register_secret(value: str) -> None:
    """Mask this value from now on, wherever it turns up."""
    global _registered
    with _registering:
        if new := _spellings(value).difference(_registered):
            _registered = _longest_first({*_registered, *new})


def also_masking(values: Iterable[str]) -> AbstractContextManager[object]:
    """Treat these as registered, within the block alone."""
    return set_to(_within_block, _known(values))


def is_secret_name(name: str) -> bool:
    """Whether a header, query parameter or environment variable of this name holds a secret."""
    return bool(kind_of(name))


def without_secrets(text: str, *, keep_user: bool = False) -> str:
    """A setting without the secrets that its own form gives away, whatever is registered."""
    return _mask(text, (), whole=True, keep_user=keep_user)


def secrets_in(url: str) -> list[str]:
    """The passwords and keys in a URL or a connection string, decoded."""
    found = []
    for span in secret_spans(url, whole=True):
        secret = url[span.start : span.end]
        if span.user is None:
            found.append(unquote_plus(secret) if span.encoded else secret)
        else:
            user, _, password = unquote(url[span.user : span.end]).partition(":")
            found += [unquote(secret) or user, b64encode(f"{user}:{password}".encode()).decode()]
    return found


def holds_secret(text: str, also: Iterable[str] = ()) -> bool:
    """Whether a registered value, or one of `also`, is in the text."""
    return any(map(text.__contains__, _known(also)))


def mask(text: str, also: Iterable[str] = ()) -> str:
    """The text without registered values, those in `also`, and those that its form gives away."""
    return _mask(text, _known(also), whole=False)


def mask_url(url: str) -> str:
    """The URL without userinfo, key-like query values and registered values."""
    return _mask(url, _registered, whole=True)


def mask_all(value: Any) -> Any:
    """JSON data without secrets. An array becomes a list."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if isinstance(value, dict):
        return {key: mask_all(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(mask_all, value))
    # Half of a surrogate pair would not be read back.
    return mask(value).encode(errors="replace").decode() if isinstance(value, str) else value


def link_cleaner(*urls: str) -> Callable[[Any], Any] | None:
    """What masks these URLs' secrets where a reply's links repeat them; `None` without any.

    Only after `=`, since a parameter such as `key` may hold a word that is also data.
    """
    secrets = (secret for url in urls for secret in secrets_in(url))
    spellings = _longest_first({form for secret in secrets for form in _spellings(secret)})

    def clean(value: Any) -> Any:
        if isinstance(value, str):
            for spelling in spellings:
                value = value.replace(f"={spelling}", f"={MASK}")
        elif type(value) is dict:
            return {key: clean(item) for key, item in value.items()}
        elif type(value) is list:
            return [clean(item) for item in value]
        return value

    return clean if spellings else None


def _mask(text: str, known: Iterable[str], *, whole: bool, keep_user: bool = False) -> str:
    for secret in known:
        text = text.replace(secret, MASK)
    if not (spans := secret_spans(text, whole=whole)):
        return text
    kept, position = [], 0
    for span in spans:
        # Without a password, the name is the secret.
        hides_user = span.user is not None and not (keep_user and span.end > span.start)
        kept.append(text[position : span.user if hides_user else span.start])
        position = span.end
    return MASK.join([*kept, text[position:]])


def _known(also: Iterable[str]) -> tuple[str, ...]:
    known = _within_block.get() or _registered
    more = also and {spelling for value in also for spelling in _spellings(value)}
    return _longest_first({*known, *more}) if more else known


def _spellings(value: str) -> set[str]:
    value = value.strip()
    if len(value) < MIN_LENGTH:
        return set()
    escaped = {
        repr(value)[1:-1],
        json.dumps(value, ensure_ascii=False)[1:-1],
        value.replace("/", r"\/"),
    }
    return {value, quote(value), quote(value, safe=""), quote_plus(value), *escaped}


def _longest_first(values: set[str]) -> tuple[str, ...]:
    # Masking a secret that is part of another first would leave the other's remainder.
    return tuple(sorted(values, key=lambda value: (-len(value), value)))
