"""One attempt at a request, through its redirects. Only this module knows requests."""

import logging
import os
import ssl
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from time import monotonic
from typing import Any
from urllib.parse import urlencode

import requests
import urllib3
from requests.adapters import HTTPAdapter
from requests.structures import CaseInsensitiveDict

from workbench.io.http.errors import HttpError, refusal, too_slow
from workbench.io.http.origins import PUBLIC_HEADERS, for_another_origin, same_origin
from workbench.io.http.payload import Payload
from workbench.io.observers import observer
from workbench.io.prefetch import Prefetch
from workbench.io.secrets import is_secret_name, mask, register_secret, secrets_in
from workbench.io.streams import CHUNK_BYTES, Progress, gunzipped
from workbench.io.text import TableError

MAX_REDIRECTS = 10
"""A download takes one or two."""
MAX_ERROR_BYTES = 1 << 20
MIN_BYTES_PER_TIMEOUT = 1 << 14
"""A socket's timeout starts afresh with each byte, so a server that drips would never meet it."""

_CHUNKS_AHEAD = 4
_NO_SCHEME = (requests.exceptions.InvalidSchema, requests.exceptions.MissingSchema)
_ANSWERS_TO = {206: {"range"}, 304: {"if-none-match", "if-modified-since"}}


def _mask_record(record: logging.LogRecord) -> bool:
    record.msg, record.args = mask(record.getMessage()), ()
    return True


# These two log each URL with its query.
logging.getLogger("urllib3.connectionpool").addFilter(_mask_record)
logging.getLogger("urllib3.connection").addFilter(_mask_record)


@cache
def _connections(process: int) -> HTTPAdapter:
    """Shared by threads, but never with a forked process."""
    return HTTPAdapter(pool_maxsize=32)


def with_params(url: str, params: Mapping[str, Any]) -> str:
    query = urlencode({name: v for name, v in params.items() if v is not None}, doseq=True)
    url = url.strip().partition("#")[0]
    return f"{url}{'&' if '?' in url else '?'}{query}" if query else url


class _Session(requests.Session):
    """requests follows the redirects. By itself it would keep back only `Authorization`."""

    def __init__(
        self, headers: Mapping[str, str], proxies: dict[str, str], secrets: list[str]
    ) -> None:
        super().__init__()
        self._own = {name: value.strip() for name, value in headers.items()}
        self._private = [name for name in headers if name.lower() not in PUBLIC_HEADERS]
        self._proxies, self._secrets = proxies, secrets
        self.headers["Accept-Encoding"] = "gzip"
        self.max_redirects = MAX_REDIRECTS
        for scheme in ("http://", "https://"):
            self.mount(scheme, _connections(os.getpid()))

    def open(self, url: str, timeout: float, payload: Payload | None) -> requests.Response:
        login = requests.utils.get_auth_from_url(url)
        request = requests.Request("GET", url, self._own, auth=login if any(login) else None)
        if payload:
            request.method, request.data = "POST", payload.content
            request.headers = {"Content-Type": payload.content_type, **self._own}
        return self.send(self.prepare_request(request), timeout=timeout)

    def send(self, request: Any, **options: Any) -> requests.Response:
        observer().pause(0)
        # Or ~/.netrc would replace the caller's own login, and a redirect drop their cookie.
        request.headers.update(self._own)
        # For each URL, since NO_PROXY may name only some of the hosts on the way.
        options |= self.merge_environment_settings(request.url, {**self._proxies}, True, None, None)
        return super().send(request, **options)

    def get_redirect_target(self, resp: requests.Response) -> str | None:
        if resp.is_redirect:
            resp.close()  # Or its body would be read whole, however long it is.
        return super().get_redirect_target(resp)

    def rebuild_proxies(self, prepared_request: Any, proxies: Any) -> Any:
        """`send` chooses them, and the adapter logs in to them."""
        return proxies

    def should_strip_auth(self, old_url: str, new_url: str) -> bool:
        return not same_origin(old_url, new_url)

    def rebuild_method(self, prepared_request: Any, response: Any) -> None:
        # After 301 and 302 requests would drop the body, and so ask another question.
        stays = response.status_code > 303 and same_origin(response.url, prepared_request.url)
        if prepared_request.method == "POST" and response.status_code != 303 and not stays:
            target = mask(prepared_request.url, self._secrets)
            raise HttpError(
                f"it was redirected to {target}, where its body is not sent. "
                "If you trust that address, use it in place of this one."
            )
        super().rebuild_method(prepared_request, response)

    def rebuild_auth(self, prepared_request: Any, response: Any) -> None:
        if self.should_strip_auth(response.request.url, prepared_request.url):
            for name in self._private:
                self._own.pop(name, None)
                prepared_request.headers.pop(name, None)
            prepared_request.url = for_another_origin(prepared_request.url, self._secrets)
        elif "Authorization" in prepared_request.headers:
            return
        super().rebuild_auth(prepared_request, response)


class Attempt:
    """The socket is read on another thread, so that Cancel and the timeout work at any point."""

    def __init__(
        self,
        url: str,
        headers: Mapping[str, str],
        timeout: float,
        proxy: str | None,
        payload: Payload | None,
    ) -> None:
        self.status: int | None = None
        self.headers: Mapping[str, str] = {}
        self.location = url
        self.whole = False
        self.marks_end = True
        """False if the body has no length and no last chunk, and just stops."""
        self._asked = {name.lower() for name in headers}
        self.progress = Progress("Downloaded", None)
        self._timeout = timeout
        self._proxies = {"http": proxy, "https": proxy} if proxy else {}
        self._secrets = secrets_in(url) + secrets_in(proxy or "")
        self._secrets += payload.secrets if payload else ()
        self._response: requests.Response | None = None
        for name, value in headers.items():
            if is_secret_name(name):
                register_secret(value)
                register_secret(value.strip().partition(" ")[2])  # What follows `Bearer`.
        self._incoming = Prefetch(lambda: self._receive(url, headers, payload), _CHUNKS_AHEAD)

    def body(self) -> Iterator[bytes]:
        """Wait for the answer, and raise unless it is a success."""
        arriving = self._arriving()
        next(arriving)
        assert self._response is not None
        self.status = self._response.status_code
        self.headers, self.location = self._response.headers, self._response.url
        chunks = self._decoded(arriving)
        if (asking := _ANSWERS_TO.get(self.status)) and not asking & self._asked:
            raise HttpError(
                f"the server answered {self.status}, which is not the whole file, though the "
                "whole was asked for. Try again, or check any proxy in between.",
                transient=True,
            )
        if self.status < 300 or self.status == 304:
            return chunks
        body = bytearray()
        with suppress(HttpError):  # The status says more than a fault in its explanation.
            while len(body) < MAX_ERROR_BYTES and (chunk := next(chunks, None)):
                body += chunk
        headers = CaseInsensitiveDict({n: self.mask(v) for n, v in self.headers.items()})
        raise refusal(self.status, headers, self.mask(body.decode(errors="replace")))

    def mask(self, text: str) -> str:
        return mask(text, self._secrets)

    def close(self) -> None:
        self._incoming.stop()
        if self._response is not None and not self.whole:
            # Wakes the thread from its read. urllib3 refuses if the reply has ended meanwhile.
            with suppress(ValueError, RuntimeError, OSError, TypeError):
                self._response.raw.shutdown()

    def _arriving(self) -> Iterator[bytes]:
        waited, size = 0.0, 0
        while True:
            began = monotonic()
            chunks = self._incoming.take()
            if chunks is None:
                self.whole = True
                return
            waited += monotonic() - began
            size += sum(map(len, chunks))
            if size >= MIN_BYTES_PER_TIMEOUT or b"" in chunks:
                waited, size = 0.0, 0
            if waited > self._timeout:
                raise too_slow(self._timeout)
            for chunk in chunks:
                self.progress.add(len(chunk))
                yield chunk

    def _decoded(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        coding = self.headers.get("Content-Encoding", "").strip().lower()
        if coding in ("br", "zstd", "deflate", "compress") or "," in coding:
            raise HttpError(
                f"the server packed its answer as {coding!r}, but only gzip is read. "
                "Send the header `Accept-Encoding: identity`."
            )
        try:
            yield from gunzipped(chunks) if coding in ("gzip", "x-gzip") else chunks
        except TableError as error:
            raise HttpError(str(error), transient=self.whole) from None

    def _receive(
        self, url: str, headers: Mapping[str, str], payload: Payload | None
    ) -> Iterator[bytes]:
        """An empty chunk once the headers are in, and then the body as it was sent."""
        try:
            session = _Session(headers, self._proxies, self._secrets)
            with session.open(url, self._timeout, payload) as response:
                self._response = response
                self.progress = Progress("Downloaded", response.raw.length_remaining)
                self.marks_end = response.raw.chunked or response.raw.length_remaining is not None
                yield b""
                while chunk := response.raw.read1(CHUNK_BYTES, decode_content=False):
                    yield chunk
                return
        except (OSError, ValueError, urllib3.exceptions.HTTPError) as error:
            fault = self._explain(error)
        # Raised out here so that it has no context: the libraries' errors quote the URL.
        raise fault

    def _explain(self, error: BaseException) -> HttpError:
        if isinstance(error, HttpError):
            return HttpError(str(error))
        causes = [error]
        while cause := causes[-1].__cause__ or causes[-1].__context__:
            causes.append(cause)
        root = causes[-1]
        detail = self.mask(getattr(root, "strerror", None) or str(root))
        if isinstance(error, requests.exceptions.InvalidHeader | UnicodeEncodeError):
            return HttpError(
                "a header is not valid. Look for a line break or a character outside ASCII in it."
            )
        if isinstance(root, ssl.SSLCertVerificationError):
            return HttpError(
                f"the server's certificate is not trusted ({detail}). If your network inspects "
                "TLS, name its certificate file in REQUESTS_CA_BUNDLE."
            )
        if isinstance(error, requests.TooManyRedirects):
            return HttpError(
                f"it was redirected more than {MAX_REDIRECTS} times. "
                "Check the URL, and whether the site needs a sign-in."
            )
        if isinstance(error, _NO_SCHEME) and "SOCKS" not in detail:
            return HttpError("it leads to no web address. Use an http:// or https:// URL.")
        if isinstance(error, ValueError):
            # No detail: a URL that cannot be parsed is quoted in pieces that cannot be masked.
            return HttpError(
                "the URL, or the proxy's, is not valid. Check its host and port, and "
                "percent-encode any password in it."
            )
        if isinstance(error, requests.exceptions.ProxyError):
            problem = f"the proxy failed ({detail}). Check HTTPS_PROXY, HTTP_PROXY and NO_PROXY."
        elif isinstance(root, TimeoutError):
            return too_slow(self._timeout)
        elif self._response is not None:
            problem = f"the answer broke off before its end ({detail}). Try again."
        else:
            problem = f"the connection failed ({detail}). Check the URL and your network."
        return HttpError(problem, transient=True)
