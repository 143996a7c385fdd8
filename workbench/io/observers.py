"""How reading and fetching report to whatever run they are part of."""

import time
from contextlib import AbstractContextManager
from contextvars import ContextVar
from dataclasses import dataclass, field
from datetime import UTC, datetime

from workbench.io.context_variables import set_to


@dataclass(frozen=True)
class RequestRecord:
    """One request, once it has ended. Secrets are masked in every text.

    It asked for `url` at `started_at`, and took `seconds` and some `retries`, unless it was
    `cached`. It ended with a `status`, an `error`, or both.
    """

    url: str
    status: int | None
    size: int
    """Bytes of the body that were read."""
    seconds: float
    retries: int = 0
    cached: bool = False
    whole: bool = True
    """False if the reader stopped before the body's end, as a preview does."""
    error: str | None = None
    started_at: datetime = field(default_factory=lambda: datetime.now(UTC))


class Observer:
    """Outside a run, nothing is reported and nothing is cancelled."""

    def requested(self, record: RequestRecord) -> None:
        pass

    def progressed(self, fraction: float | None, message: str) -> None:
        pass

    def pause(self, seconds: float) -> None:
        """Wait, and raise if the run is cancelled before or meanwhile. With 0, only check."""
        if seconds > 0:  # Even a sleep of no time gives the processor away.
            time.sleep(seconds)


_CURRENT: ContextVar[Observer | None] = ContextVar("workbench_io_observer", default=None)


def observer() -> Observer:
    """A thread sees its starter's only if it was started through `contextvars.copy_context`."""
    return _CURRENT.get() or Observer()


def observed_by(watcher: Observer) -> AbstractContextManager[Observer]:
    return set_to(_CURRENT, watcher)
