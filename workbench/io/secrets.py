"""Keeping keys and passwords out of messages, logs and files."""

import re
from base64 import b64encode
from collections.abc import Callable, Iterable
from threading import Lock
from typing import Any
from urllib.parse import quote, quote_plus, unquote, unquote_plus

MASK = "***"
MIN_LENGTH = 6
"""A shorter value turns up in ordinary text, so it is masked only where its name gives it away."""

_NAME = (
    r"(?![\w.-]{0,40}?(?:page|next|continuation|sort|series|idempotency)[_-]?(?:token|key)\b)"
    r"(?:[\w.-]{0,60}(?:key|token|secret|password|passwd|signature|credentials?|authorization)"
    r"|(?:x-)?auth|sig|pwd|pass|jwt|app_?id|cookie|session_?id)"
)
_SECRET_NAME = re.compile(_NAME, re.IGNORECASE)
_IN_URL = re.compile(rf"([?&;#]{_NAME}=)([^&#]+)", re.IGNORECASE)
_IN_TEXT = re.compile(rf"([?&;#]{_NAME}=)(\*\*\*(?=[),.])|[^&#\s\"'<>]+)", re.IGNORECASE)
_USERINFO = re.compile(r"(://)([^/?#\s]+)(?=@)")

_registered: tuple[str, ...] = ()
_registering = Lock()


def register_secret(value: str) -> None:
    """Mask this value from now on, wherever it turns up."""
    global _registered
    with _registering:
        _registered = _longest_first({*_registered, *_spellings(value)})


def is_secret_name(name: str, value: object = None) -> bool:
    """Whether a setting, header or query parameter of this name usually holds a secret."""
    return bool(name and _SECRET_NAME.fullmatch(name)) and (value is None or name.lower() != "key")


def without_secrets(text: str) -> str:
    """The text without the secrets that its own form gives away, whatever is registered."""
    return _mask(text, (), _IN_URL)


def secrets_in(url: str) -> list[str]:
    """The URL's password and key-like query values, decoded."""
    found = [unquote_plus(value) for _, value in _IN_URL.findall(url)]
    for _, userinfo in _USERINFO.findall(url):
        user, _, password = unquote(userinfo).partition(":")
        found += [password or user, b64encode(f"{user}:{password}".encode()).decode()]
    return found


def holds_secret(text: str, also: Iterable[str] = ()) -> bool:
    """Whether a registered value, or one of `also`, is in the text."""
    return any(secret in text for secret in _known(also))


def mask(text: str, also: Iterable[str] = ()) -> str:
    """The text without registered values, those in `also`, and the secrets of any URL in it."""
    return _mask(text, _known(also), _IN_TEXT)


def mask_url(url: str) -> str:
    """The URL without userinfo, key-like query values and registered values."""
    return _mask(url, _registered, _IN_URL)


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


def _mask(text: str, known: Iterable[str], parameter: re.Pattern[str]) -> str:
    for secret in known:
        text = text.replace(secret, MASK)
    if "@" in text:
        text = _USERINFO.sub(rf"\1{MASK}", text)
    return parameter.sub(rf"\1{MASK}", text) if "=" in text else text


def _known(also: Iterable[str]) -> tuple[str, ...]:
    more = {spelling for value in also for spelling in _spellings(value)}
    return _longest_first({*_registered, *more}) if more else _registered


def _spellings(value: str) -> set[str]:
    value = value.strip()
    if len(value) < MIN_LENGTH:
        return set()
    escaped = {repr(value)[1:-1], value.replace("/", r"\/")}
    return {value, quote(value), quote(value, safe=""), quote_plus(value), *escaped}


def _longest_first(values: set[str]) -> tuple[str, ...]:
    # Masking a secret that is part of another first would leave the other's remainder.
    return tuple(sorted(values, key=lambda value: (-len(value), value)))
