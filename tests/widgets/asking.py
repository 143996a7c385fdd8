"""The browser's half of a view, without a browser: requests and replies as they travel."""

import gzip
import json
from queue import Queue


class RefusedError(Exception):
    """The view answered with an error, which the page would show."""


def as_sent(value):
    return json.loads(json.dumps(value, allow_nan=False, ensure_ascii=False).encode())


def ask(view, method, /, **params):
    replies = Queue()
    view.send = lambda reply, buffers=(): "progress" in reply or replies.put((reply, buffers))
    view._handle_custom_msg({"id": 1, "method": method, "params": params}, [])
    del view.send
    reply, buffers = replies.get(timeout=300)
    reply = as_sent(reply)
    if "error" in reply:
        raise RefusedError(reply["error"])
    if reply.get("packed"):
        return json.loads(gzip.decompress(buffers[0]))
    result = json.loads(reply["json"])
    return result | {"buffer": buffers[0]} if buffers else result
