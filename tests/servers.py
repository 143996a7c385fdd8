"""A loopback HTTP server for tests.

with serve({"/rows.json": b"[]", "/key": lambda request: Reply(status=401)}) as server:
    fetch(server.url("/rows.json"))
    assert server.requests[0].headers["User-Agent"] == ...
"""

from collections.abc import Iterable, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ssl import SSLError
from threading import Event, Thread
from urllib.parse import parse_qsl, urlsplit


@dataclass
class Request:
    target: str
    """As it was sent: with the query, and for a proxy with the host."""
    path: str
    query: dict[str, str]
    headers: Message
    method: str = "GET"
    body: bytes = b""
    ended: Event = field(default_factory=Event)
    """Set once the reply is sent, or the client has hung up."""


@dataclass
class Reply:
    body: bytes | str | Iterable[bytes] = b""
    """An iterable is sent in chunks, each as it comes."""
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    """A `Content-Length` beyond the body's makes a download that breaks off."""


@dataclass
class Wire:
    """Bytes to send as they are, status line included, before hanging up."""

    parts: Iterable[bytes] = ()


class Server(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, routes, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.scheme = "https" if tls else "http"
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.routes = dict(routes)
        self.requests = []
        self.closing = Event()
        """A route that stalls waits on this, so that it ends with the test."""

    def url(self, path="/"):
        return f"{self.scheme}://127.0.0.1:{self.server_port}{path}"


@contextmanager
def serve(routes=(), tls=None):
    """Each path has a body, a `Reply`, a `Wire`, or a function from a `Request` to one of them."""
    with Server(routes, tls) as server:
        Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


def in_turn(*replies):
    """A route that gives each reply once, and then repeats the last."""
    left = list(replies)
    return lambda request: left.pop(0) if len(left) > 1 else left[0]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        parts = urlsplit(self.path)
        request = Request(self.path, parts.path, dict(parse_qsl(parts.query)), self.headers)
        request.method = self.command
        request.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.server.requests.append(request)
        self.close_connection = True
        reply = self.server.routes.get(parts.path, Reply("no such route", 404))
        with suppress(ConnectionError, SSLError):
            self._send(reply(request) if callable(reply) else reply)
        request.ended.set()

    def do_POST(self):
        self.do_GET()

    def _send(self, reply):
        if isinstance(reply, Wire):
            self.wfile.writelines(reply.parts)
            return
        reply = reply if isinstance(reply, Reply) else Reply(reply)
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        whole = isinstance(body, bytes)
        framing = {"Content-Length": len(body)} if whole else {"Transfer-Encoding": "chunked"}
        self.send_response(reply.status)
        for name, value in {"Connection": "close", **framing, **reply.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if whole:
            self.wfile.write(body)
            return
        for chunk in filter(None, body):
            self.wfile.write(b"%x\r\n%b\r\n" % (len(chunk), chunk))
        self.wfile.write(b"0\r\n\r\n")

    def log_message(self, *arguments):
        pass
