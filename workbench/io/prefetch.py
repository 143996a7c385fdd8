"""Running a generator ahead of its reader, on a thread that the reader need not wait for."""

from collections.abc import Callable, Generator, Iterable
from contextvars import copy_context
from threading import Condition, Thread
from typing import Generic, TypeVar

from workbench.io.observers import Observer, RequestRecord, observed_by, observer

T = TypeVar("T")

_TICK = 0.05
"""The seconds between checks for a cancelled run."""


class _Stopped(BaseException):
    """The reader has gone. It passes through `except Exception` in the producer."""


class Prefetch(Observer, Generic[T]):
    """Holds up to `ahead` items. The producer's reports reach the run that started it."""

    def __init__(self, produce: Callable[[], Iterable[T]], ahead: int) -> None:
        self._ahead = ahead
        self._run = observer()
        self._changed = Condition()
        self._items: list[T] = []
        self._error: BaseException | None = None
        self._ended = self._stopped = False
        # An executor's threads are joined at exit, where one silent server would hold the process.
        self._thread = Thread(
            target=copy_context().run,
            args=(self._produce, produce),
            name="workbench-fetch",
            daemon=True,
        )
        self._thread.start()

    def take(self) -> list[T] | None:
        """The items that are ready: none after a short wait in vain, and None after the last."""
        observer().pause(0)
        with self._changed:
            self._changed.wait_for(lambda: self._items or self._ended, _TICK)
            items, self._items = self._items, []
            self._changed.notify()
            if items or not self._ended:
                return items
        if self._error:
            raise self._error
        return None

    def stop(self) -> None:
        """End the producer at its next item or pause."""
        with self._changed:
            self._stopped = True
            self._items = []
            self._changed.notify()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def requested(self, record: RequestRecord) -> None:
        self._run.requested(record)

    def progressed(self, fraction: float | None, message: str) -> None:
        self._run.progressed(fraction, message)

    def pause(self, seconds: float) -> None:
        while not self._stopped:
            self._run.pause(min(seconds, _TICK))
            seconds -= _TICK
            if seconds <= 0:
                return
        raise _Stopped

    def _produce(self, produce: Callable[[], Iterable[T]]) -> None:
        try:
            with observed_by(self):
                self._hand_over(produce())
        except BaseException as error:
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify()

    def _hand_over(self, items: Iterable[T]) -> None:
        try:
            for item in items:
                with self._changed:
                    self._items.append(item)
                    self._changed.notify()
                    while len(self._items) >= self._ahead and not self._stopped:
                        self._changed.wait()
                    if self._stopped:
                        return
        finally:
            if isinstance(items, Generator):
                items.close()
