"""Moving the secrets of a source into environment variables."""

import json
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from workbench.authoring.records.items import RecordSource
from workbench.authoring.records.names import unused
from workbench.io.secrets import holds_secret, is_secret_name
from workbench.io.secrets.names import names_secret
from workbench.io.secrets.spans import secret_spans
from workbench.io.streams import local_path

REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")

_PARAMETER = re.compile(r"([?&;#])([\w.$%\[\]-]+)=([^&#]+)")
_SCHEME = re.compile(r"(?:(?:Bearer|Basic|Token) +)?", re.IGNORECASE)


def variables(source: RecordSource) -> list[str]:
    """Those that the request is made from. A local file has none."""
    if local_path(source.location):
        return []
    texts = (source.location, source.user_agent or "", *source.headers.values(), source.body or "")
    return list(dict.fromkeys(name for text in texts for name in REFERENCE.findall(text)))


def without_secrets(
    source: RecordSource, known: Mapping[str, str]
) -> tuple[RecordSource, dict[str, str]]:
    """The source with `${NAME}` for each secret typed into it, and `known` with their values."""
    values, used = dict(known), set(variables(source))
    site = "" if local_path(source.location) else site_name(source.location)

    def hidden(label: str, secret: str) -> str:
        if REFERENCE.search(secret) or not secret:
            return secret
        name = re.sub(r"[^A-Z0-9]+", "_", f"{site[:12] or 'source'}_{label[-20:]}".upper())
        used.add(name := unused(name, used, "_"))
        values[name] = secret
        return f"${{{name}}}"

    def parameter(found: re.Match[str]) -> str:
        mark, name, value = found.groups()
        if is_secret_name(name):
            value = hidden(name, value)
        elif holds_secret(value):
            # The variable's name is then all that tells the code to mask it.
            value = hidden(f"{name}_key", value)
        return f"{mark}{name}={value}"

    def header(name: str, value: str) -> str:
        if not (is_secret_name(name) or holds_secret(value)):
            return value
        secret = _SCHEME.sub("", value, count=1)
        return value.removesuffix(secret) + hidden(name, secret)

    def member(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: member(key, inner) for key, inner in value.items()}
        if isinstance(value, list):
            return [member(name, item) for item in value]
        is_secret = isinstance(value, str) and (names_secret(name, value) or holds_secret(value))
        return (
            hidden(name if is_secret_name(name) else f"{name}_key", value) if is_secret else value
        )

    location = source.location
    if not local_path(location):
        # Last first, so that replacing one does not move the others.
        for span in reversed(secret_spans(location, whole=True)):
            if span.user is not None:
                login = hidden("login", location[span.user : span.end])
                location = location[: span.user] + login + location[span.end :]
        location = _PARAMETER.sub(parameter, location)
        if holds_secret(location):
            location = "/".join(
                hidden("key", part) if holds_secret(part) else part for part in location.split("/")
            )
    headers = {name: header(name, value) for name, value in source.headers.items()}
    body = source.body and json.dumps(member("", source.sent))
    return replace(source, location=location, headers=headers, body=body), values


def site_name(url: str) -> str:
    """`sec` for `https://www.sec.gov/files`, and nothing for a host that is a number."""
    labels = (urlsplit(url).hostname or "").split(".")[:-1]
    named = [label for label in labels if label not in ("co", "com", "gov", "org", "ac", "net")]
    name = re.sub(r"[^a-z0-9]", "", named[-1]) if named else ""
    return name if name[:1].isalpha() else ""
