"""The address of a server that stands in for a public service."""

from typing import Annotated

from pydantic import AfterValidator

from workbench.io.secrets import secrets_in


def _checked(url: str) -> str:
    url = url.strip()
    # It is shown, saved and used as a cache key.
    if secrets_in(url):
        raise ValueError("holds a key or password. Put a login in ~/.netrc instead")
    if not url.startswith(("http://", "https://")) or "?" in url:
        raise ValueError("should start with http:// or https://, and have no query")
    return url.rstrip("/")


BaseUrl = Annotated[str, AfterValidator(_checked)]
