"""The runs of this process that are writing now, so that a view can show them and stop them."""

import threading
from collections.abc import Callable
from typing import NamedTuple, Protocol
from weakref import WeakSet

from workbench.engine.cancel import CancelToken


class WriteProgress(NamedTuple):
    settled: int
    total: int
    running: list[str]
    """The names of the steps that are at work."""


class Write(Protocol):
    """One run that writes."""

    @property
    def title(self) -> str: ...
    @property
    def token(self) -> CancelToken: ...
    def progress(self) -> WriteProgress: ...


_under_way: list[Write] = []
_watchers: WeakSet[Callable[[], None]] = WeakSet()
_changing = threading.Lock()


def under_way() -> list[Write]:
    return _under_way.copy()


def watch(watcher: Callable[[], None]) -> None:
    """Call it whenever a write starts or ends, for as long as something else holds it."""
    with _changing:
        _watchers.add(watcher)


def begin(write: Write) -> Callable[[], None]:
    """Call the result once its last commit is over."""

    def end() -> None:
        _under_way.remove(write)
        _tell_watchers()

    _under_way.append(write)
    _tell_watchers()
    return end


def _tell_watchers() -> None:
    with _changing:
        watchers = list(_watchers)
    for watcher in watchers:
        watcher()
