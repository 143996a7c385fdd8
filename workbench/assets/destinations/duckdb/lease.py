"""Keeping a DuckDB file open between the jobs of a backfill, since opening it is most of a job."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass, field
from threading import Event, RLock, Thread
from time import monotonic
from typing import Any

IDLE_SECONDS = 0.25
"""A file that no job has used for this long is let go, as while an asset waits for a service."""
LONGEST_SECONDS = 2.0
_TURN_SECONDS = 0.02
"""Long enough for another process that waits for the file's lock to take it."""

one_at_a_time = RLock()
_leases: dict[str, "_Lease"] = {}
_backfills: list[str] = []

Open = Callable[[], AbstractContextManager[Any]]


@dataclass
class Seen:
    """What earlier jobs found, which no other process can change while the file is held."""

    catalog: str = ""
    tables: list[tuple[str, str]] = field(default_factory=list)
    """Each with its schema."""
    written: set[str] = field(default_factory=set)
    """The tables that are known to be ours."""
    keys: dict[str, set[str | None]] = field(default_factory=dict)
    """By table, every key that may have a record."""


class _Lease:
    """A thread holds the file, since a file's lock belongs to the thread that took it."""

    def __init__(self, opened: Open) -> None:
        self.connection: Future[Any] = Future()
        self.began = self.used = monotonic()
        self.seen = Seen()
        self.is_open, self._ending = True, Event()
        self._thread = Thread(target=self._hold, args=(opened,), daemon=True)
        self._thread.start()

    def _hold(self, opened: Open) -> None:
        try:
            with opened() as connection:
                self.connection.set_result(connection)
                while self.is_open and not self._ending.wait(IDLE_SECONDS / 2):
                    self._end_if_idle()
        except Exception as error:
            if not self.connection.done():  # What was committed outlasts a failure to close.
                self.connection.set_exception(error)

    def _end_if_idle(self) -> None:
        if one_at_a_time.acquire(blocking=False):
            self.is_open = monotonic() < self.used + IDLE_SECONDS
            one_at_a_time.release()

    def end(self) -> None:
        self._ending.set()
        self._thread.join()


def seen_in(file: str) -> Seen | None:
    return _leases[file].seen if file in _leases else None


def _end(file: str) -> None:
    if lease := _leases.pop(file, None):
        lease.end()


@contextmanager
def backfilling(file: str) -> Iterator[None]:
    _backfills.append(file)
    try:
        yield
    finally:
        _backfills.remove(file)
        with one_at_a_time:
            _end(file)


@contextmanager
def session(file: str, opened: Open) -> Iterator[Any]:
    """A connection for one job, for a caller that holds `one_at_a_time`."""
    lease = _leases.get(file)
    if lease and not (lease.is_open and monotonic() < lease.began + LONGEST_SECONDS):
        _end(file)
        Event().wait(_TURN_SECONDS)
    if file not in _leases and file not in _backfills:
        with opened() as connection:
            yield connection
        return
    lease = _leases[file] = _leases.get(file) or _Lease(opened)
    try:
        with lease.connection.result().cursor() as cursor:
            yield cursor
    except BaseException:
        _end(file)  # Some errors leave DuckDB refusing all work until it is opened again.
        raise
    lease.used = monotonic()
