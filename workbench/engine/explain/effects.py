"""Keeping code that is fed made-up values from putting them anywhere."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT
_EVENTS = frozenset(
    {"open", "os.remove", "os.rename", "os.rmdir", "os.mkdir", "os.truncate", "os.system"}
    | {"subprocess.Popen", "sqlite3.connect", "socket.getaddrinfo", "socket.connect"}
    | {"socket.sendto", "http.client.send"}
)
_STOPPED: ContextVar[list[str] | None] = ContextVar("workbench_stopped_effects", default=None)


@contextmanager
def without_effects() -> Iterator[list[str]]:
    """Writing a file, connecting or starting a program raises here, and is added to the list."""
    _listen()
    stopped: list[str] = []
    reset = _STOPPED.set(stopped)
    try:
        yield stopped
    finally:
        _STOPPED.reset(reset)


@cache
def _listen() -> None:
    sys.addaudithook(_stop)


def _stop(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in _EVENTS or (stopped := _STOPPED.get()) is None:
        return
    if event == "open" and not arguments[2] & _WRITING:
        return
    if "__pycache__" not in str(arguments[0]):
        stopped.append(event)
        raise PermissionError("A step may not write or connect while its values are explained.")
