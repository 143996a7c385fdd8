"""Requests that are retried, limited and reported."""

import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from itertools import chain, islice
from time import monotonic
from typing import TYPE_CHECKING, Any

from workbench.io.http.errors import HttpError
from workbench.io.http.payload import Payload
from workbench.io.http.retries import RateLimit, Retry, retry_after
from workbench.io.observers import RequestRecord, observer
from workbench.io.secrets import mask_url

if TYPE_CHECKING:
    from workbench.io.http.transport import Attempt

DEFAULT_TIMEOUT = 60.0
USER_AGENT = "data-workbench/0.1"
MAX_BODY_BYTES = 1 << 30
"""For a body that is held in memory."""
MAX_STREAM_BYTES = 64 << 30


@dataclass(frozen=True)
class _Answer:
    url: str
    """The one asked for, with secrets masked."""
    status: int
    """The HTTP status code."""
    headers: Mapping[str, str] = field(repr=False)
    """The reply's headers."""


@dataclass(frozen=True)
class Download(_Answer):
    """A reply whose body arrives in `chunks`."""

    chunks: Iterator[bytes] = field(repr=False)


@dataclass(frozen=True)
class Response(_Answer):
    """A reply, with its whole body in `content`."""

    content: bytes = field(repr=False)
    location: str = field(default="", repr=False)
    """Where the answer came from, after any redirects. It is not masked."""

    @property
    def text(self) -> str:
        """In the charset that the server names, or else UTF-8."""
        from email.message import Message

        described = Message()
        described["Content-Type"] = self.headers.get("Content-Type", "")
        return self.content.decode(described.get_content_charset("utf-8")).removeprefix("\ufeff")

    def json(self) -> Any:
        """The body, parsed as JSON."""
        try:
            return json.loads(self.content)
        except (ValueError, RecursionError) as error:
            kind = self.headers.get("Content-Type", "no content type")
            raise ValueError(
                f"The answer from {self.url} ({kind}) is not JSON: {error}. Check the URL."
            ) from None


@dataclass(frozen=True)
class Client:
    """Settings for requests. Threads may share one. Every failure is an `HttpError`."""

    headers: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Sent with every request."""
    timeout: float = DEFAULT_TIMEOUT
    """The seconds to wait for the headers, and then for each 16 KiB of the body."""
    retry: Retry = field(default_factory=Retry)
    """Which failures are tried again, and how often."""
    rate_limit: RateLimit | None = None
    """Spaces the requests, if it is set."""
    max_bytes: int | None = None
    """The limit on a body, once unpacked: by default 1 GiB in `get`, and 64 GiB in `stream`."""
    proxy: str | None = field(default=None, repr=False)
    """Takes the place of HTTPS_PROXY and HTTP_PROXY."""
    trust_end: bool = False
    """Take a body as whole even if neither the server nor the data marks its end."""
    on_unproven: Callable[[str], None] | None = field(default=None, repr=False)
    """For a caller that replaces nothing. Such a body then passes if it ends with a line and a
    second download is the same, and this is given its URL."""

    def get(
        self,
        url: str,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
    ) -> Response:
        """The whole answer. One that breaks off is fetched again."""
        return _Request(self, url, params, headers).response()

    def post(
        self,
        url: str,
        *,
        json: Any = None,
        data: Mapping[str, Any] | None = None,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        idempotent: bool = False,
    ) -> Response:
        """Send `json`, or `data` as a form, and give the whole answer.

        A request that failed may have had its effect, so only a 429 is retried, unless you say
        that it is `idempotent`, as a query is.
        """
        if json is not None and data is not None:
            raise TypeError("A request has one body. Pass `json` or `data`, not both.")
        is_form = json is None
        payload = Payload.of((data or {}) if is_form else json, form=is_form, idempotent=idempotent)
        return _Request(self, url, params, headers, payload=payload).response()

    @contextmanager
    def stream(
        self,
        url: str,
        *,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str] | None = None,
        lines: bool = False,
        json: Any = None,
    ) -> Iterator[Download]:
        """The answer as it arrives. Leaving the block ends the download.

        Retries end with the first chunk, which cannot be taken back. `lines` says that it holds
        a row on each line, so that a closed JSON value does not show its end. With `json`, it is
        a query by POST, which is retried like any other.
        """
        payload = None if json is None else Payload.of(json)
        with _Request(self, url, params, headers, lines, payload).sent(buffered=False) as answer:
            yield answer


class _Request:
    """All the attempts at one URL, which are reported as one."""

    def __init__(
        self,
        client: Client,
        url: str,
        params: Mapping[str, Any] | None,
        headers: Mapping[str, str] | None,
        lines: bool = False,
        payload: Payload | None = None,
    ) -> None:
        from workbench.io.http.transport import with_params

        self._client = client
        self._lines, self._payload = lines, payload
        self._idempotent = payload is None or payload.idempotent
        self._url = with_params(url, params or {})
        self._headers = {"User-Agent": USER_AGENT, **client.headers, **(headers or {})}
        self._attempt: Attempt | None = None
        self._retries = 0
        self._error: str | None = None
        for name, value in self._headers.items():
            if not isinstance(value, str):
                raise TypeError(
                    f"The header {name} must be text, got {type(value).__name__}. "
                    "If it comes from an environment variable, check that the variable is set."
                )

    def response(self) -> Response:
        with self.sent(buffered=True) as answer:
            assert self._attempt
            content, location = b"".join(answer.chunks), self._attempt.location
            return Response(answer.url, answer.status, answer.headers, content, location)

    @contextmanager
    def sent(self, buffered: bool) -> Iterator[Download]:
        run, began, started_at = observer(), monotonic(), datetime.now(UTC)
        try:
            yield self._answer(buffered)
        finally:
            if attempt := self._attempt:
                attempt.close()
                run.requested(
                    RequestRecord(
                        mask_url(self._url),
                        attempt.status,
                        attempt.progress.size,
                        monotonic() - began,
                        self._retries,
                        cached=attempt.status == 304,
                        whole=attempt.whole,
                        error=self._error,
                        started_at=started_at,
                    )
                )

    def _answer(self, buffered: bool) -> Download:
        from workbench.io.http.transport import Attempt

        client = self._client
        limit = client.max_bytes or (MAX_BODY_BYTES if buffered else MAX_STREAM_BYTES)
        while True:
            if client.rate_limit:
                client.rate_limit.wait()
            self._attempt = attempt = Attempt(
                self._url, self._headers, client.timeout, client.proxy, self._payload
            )
            try:
                chunks = _limited(attempt.body(), attempt.headers, limit)
                if not attempt.marks_end:
                    chunks = self._checked(chunks, attempt.headers)
                ready = list(chunks if buffered else islice(chunks, 1))
            except HttpError as error:
                attempt.close()
                error.url = mask_url(self._url)
                wait = client.retry.wait(error, self._retries + 1)
                if wait is None or not (self._idempotent or error.status == 429):
                    self._describe(error)
                    raise
                cause = error.status or "No complete answer"
            else:
                assert attempt.status is not None
                rest = chain(ready, self._described(chunks))
                return Download(mask_url(self._url), attempt.status, attempt.headers, rest)
            observer().progressed(None, f"{cause}: trying again in {wait:.1f} s")
            observer().pause(wait)
            self._retries += 1

    def _checked(self, chunks: Iterator[bytes], headers: Mapping[str, str]) -> Iterator[bytes]:
        """A body whose end the server marks only by hanging up."""
        from workbench.io.http.body_end import digest, is_trusted, not_empty, shown_whole

        client, chunks = self._client, not_empty(chunks)
        unpacked = "gzip" in headers.get("Content-Encoding", "").lower()
        if unpacked or client.trust_end or is_trusted(self._url):
            return chunks

        def comes_again(first: bytes) -> bool:
            if not (client.on_unproven and self._idempotent):
                return False
            trusting = replace(client, trust_end=True)
            again = _Request(trusting, self._url, None, self._headers, payload=self._payload)
            with suppress(HttpError), again.sent(buffered=False) as second:
                if digest(second.chunks) == first:
                    client.on_unproven(second.url)
                    return True
            return False

        named = f"{self._url.partition('?')[0]} {headers.get('Content-Type')}".lower()
        lines = self._lines or "jsonl" in named or "ndjson" in named
        return shown_whole(chunks, self._url, lines=lines, excuse=comes_again)

    def _described(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        try:
            yield from chunks
        except HttpError as error:
            self._describe(error)
            raise

    def _describe(self, error: HttpError) -> None:
        error.url = mask_url(self._url)
        tries = f" after {self._retries + 1} attempts" if self._retries else ""
        asked = f" It asks for a wait of {wait:,.0f} s." if (wait := retry_after(error)) else ""
        method = "POST" if self._payload else "GET"
        self._error = f"{method} {error.url} failed{tries}: {error}{asked}"
        error.args = (self._error,)


def _limited(chunks: Iterator[bytes], headers: Mapping[str, str], limit: int) -> Iterator[bytes]:
    declared = headers.get("Content-Length", "")
    size = 0
    if not (declared.isdecimal() and float(declared) > limit):
        for chunk in chunks:
            size += len(chunk)
            if size > limit:
                break
            yield chunk
        else:
            return
    raise HttpError(
        f"the answer is larger than the limit of {limit:,} bytes. "
        "Ask for less at a time, or raise the client's `max_bytes`."
    )
