"""A server on this computer's loopback address for the generated data, so tutorials run offline."""

import json
import threading
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from workbench.demo.generated_plants import plants


def url(path: str = "") -> str:
    """The address of `plants.json`, for one. The server starts on first use."""
    return f"http://127.0.0.1:{_server().server_port}/{path}"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path != "/plants.json":
            return self.send_error(404)
        body = json.dumps(plants()).encode()
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)
        return None

    def log_message(self, format: str, *args: Any) -> None:
        """A notebook would show each request in red."""


@cache
def _server() -> ThreadingHTTPServer:
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
    threading.Thread(target=server.serve_forever, name="workbench-demo", daemon=True).start()
    return server
