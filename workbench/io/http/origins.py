"""What a request may take along to another scheme, host or port."""

from collections.abc import Sequence
from urllib.parse import unquote, unquote_plus, urlsplit

from workbench.io.http.errors import HttpError
from workbench.io.secrets import holds_secret, is_secret_name

PUBLIC_HEADERS = ("user-agent", "accept", "if-none-match", "if-modified-since", "range")
"""Any other header may be a key under a name that we do not know."""
_PORTS = {"http": 80, "https": 443}


def same_origin(one: str, other: str) -> bool:
    return _origin(one) == _origin(other)


def _origin(url: str) -> tuple[str, str | None, int | None]:
    # The library that sends the request ends the host at a backslash, and `urlsplit` does not.
    parts = urlsplit(url.strip().replace("\\", "/"))
    return parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme)


def for_another_origin(url: str, secrets: Sequence[str]) -> str:
    """The URL without our keys. A signed link to a file store keeps those that it came with."""

    def is_ours(pair: str) -> bool:
        name, _, value = unquote_plus(pair).partition("=")
        echoed = is_secret_name(name) and value in secrets
        return echoed or holds_secret(f"{pair} {value}", secrets)

    parts = urlsplit(url)
    if holds_secret(unquote(parts.netloc + parts.path), secrets):
        raise HttpError(
            "it leads to another site, by an address that holds your key. "
            "If you trust that site, use its address in place of this one."
        )
    kept = (pair for pair in parts.query.split("&") if not is_ours(pair))
    return parts._replace(query="&".join(kept)).geturl()
