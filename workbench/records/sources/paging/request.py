"""The request for one page, and how the next one's is made from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self
from urllib.parse import parse_qsl, unquote_plus, urlencode, urljoin, urlsplit

from workbench.io.http import Client, HttpError, Response
from workbench.io.http.origins import PUBLIC_HEADERS, for_another_origin, same_origin
from workbench.io.secrets import is_secret_name, mask_url, register_secret, secrets_in
from workbench.records.sources.paging.signs import value_at


@dataclass(frozen=True)
class PageRequest:
    url: str = field(repr=False)
    body: Any = field(default=None, repr=False)
    is_foreign: bool = False
    """It goes to another origin than the source's, so without the source's headers."""

    @property
    def _query(self) -> dict[str, str]:
        return dict(parse_qsl(urlsplit(self.url).query, keep_blank_values=True))

    @property
    def parameters(self) -> dict[str, Any]:
        return {**(self.body if isinstance(self.body, Mapping) else {}), **self._query}

    def send(self, client: Client) -> Response:
        if self.is_foreign:
            public = {n: v for n, v in client.headers.items() if n.lower() in PUBLIC_HEADERS}
            client = replace(client, headers=public)
        if self.body is None:
            return client.get(self.url)
        return client.post(self.url, json=self.body, idempotent=True)

    def value_of(self, name: str) -> Any:
        return self._query.get(name, value_at(self.body, tuple(name.split("."))))

    def with_value(self, name: str, value: Any) -> Self:
        """In the body if there is one, unless the URL has that parameter."""
        if self.body is not None and name not in self._query:
            return replace(self, body=_with_member(self.body, name.split("."), value))
        parts = urlsplit(self.url)
        # The other pairs stay as they were written.
        kept = [p for p in parts.query.split("&") if p and unquote_plus(p.split("=")[0]) != name]
        query = "&".join([*kept, urlencode({name: value})])
        return replace(self, url=parts._replace(query=query).geturl())

    def linked(self, link: str, base: str) -> Self:
        """Of the first request: the one for a link in the reply that came from `base`."""
        own, secrets = urlsplit(self.url), secrets_in(self.url)
        try:
            parts = urlsplit(url := urljoin(base, link))
            # A server behind a proxy often writes its own address with http.
            if own.scheme == "https" and (parts.scheme, parts.netloc) == ("http", own.hostname):
                url = parts._replace(scheme="https").geturl()
            is_own = same_origin(url, self.url)
        except ValueError:
            raise HttpError("its next link is not a valid URL. Correct `NEXT`.") from None
        for secret in secrets:
            if secret in unquote_plus(mask_url(url)):  # The link has it under another name.
                register_secret(secret)
        if not is_own and self.body is not None:
            raise HttpError(
                "its next link leads to another site, to which `BODY` is not sent. "
                "If you trust that site, use its address as `URL`."
            )
        if not is_own:
            return replace(self, url=for_another_origin(url, secrets), is_foreign=True)
        # A link often leaves out the login and the key.
        given = dict(parse_qsl(parts.query, keep_blank_values=True))
        keys = {n: v for n, v in self._query.items() if is_secret_name(n) and n not in given}
        query = "&".join(filter(None, [parts.query, urlencode(keys)]))
        return replace(self, url=own._replace(path=parts.path, query=query, fragment="").geturl())


def _with_member(body: Any, path: list[str], value: Any) -> Any:
    if not path:
        return value
    members = dict(body or {})
    return members | {path[0]: _with_member(members.get(path[0]), path[1:], value)}
