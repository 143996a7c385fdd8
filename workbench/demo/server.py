"""A server on this computer's loopback address for the generated data, so tutorials run offline."""

import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from workbench.demo.generated_entsoe import entsoe_reply
from workbench.demo.generated_orders_api import OrdersApi
from workbench.demo.generated_plants import plants

_orders_apis: dict[str, OrdersApi] = {}


def url(path: str = "") -> str:
    """The address of `plants.json`, or of the `entsoe` API. The server starts on first use."""
    return f"http://127.0.0.1:{_server().server_port}/{path}"


def orders_api() -> OrdersApi:
    """A new API of daily orders on that server, which has not corrected its mistake yet."""
    path = f"orders/{len(_orders_apis) + 1}"
    return _orders_apis.setdefault(f"/{path}", OrdersApi(url(path)))


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        target = urlsplit(self.path)
        if target.path == "/plants.json":
            self._send(json.dumps(plants()), "application/json")
        elif target.path == "/entsoe":
            try:
                self._send(entsoe_reply(dict(parse_qsl(target.query))), "text/xml")
            except (KeyError, ValueError):
                self.send_error(400, "Give documentType, periodStart and periodEnd")
        elif api := _orders_apis.get(target.path):
            self._send_orders(api, dict(parse_qsl(target.query)))
        else:
            self.send_error(404)

    def _send_orders(self, api: OrdersApi, query: dict[str, str]) -> None:
        if self.headers["Authorization"] != f"Bearer {api.token}":
            return self.send_error(401)
        try:
            return self._send(json.dumps(api.page(query)), "application/json")
        except (KeyError, ValueError):
            return self.send_error(400, "Give day, as in 2024-03-01")

    def _send(self, text: str, content_type: str) -> None:
        body = text.encode()
        self.send_response(200)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A notebook would show each request in red."""


@cache
def _server() -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, name="workbench-demo", daemon=True).start()
    return server
