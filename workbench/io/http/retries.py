"""When to send a request, and whether to send it again."""

import random
from collections import deque
from collections.abc import Callable, Collection
from dataclasses import dataclass
from threading import Lock
from time import monotonic, time

from workbench.io.http.errors import HttpError
from workbench.io.observers import observer


@dataclass(frozen=True)
class Retry:
    """When a request is tried again: after a transient failure, or one of these `statuses`."""

    attempts: int = 4
    """The first one included."""
    backoff: float = 0.5
    """The seconds before the second attempt. They double with each further one."""
    max_wait: float = 120.0
    """A server that asks for a longer wait is not tried again."""
    statuses: Collection[int] = (408, 429, 500, 502, 503, 504)
    rule: Callable[[HttpError, float | None], float | None] | None = None
    """Gets the error and the wait chosen so far, and has the last word. None means giving up."""

    def __post_init__(self) -> None:
        if self.attempts < 1 or self.backoff < 0 or self.max_wait < 0:
            raise ValueError("Retry needs `attempts` of 1 or more, and no negative wait.")

    def wait(self, error: HttpError, attempt: int) -> float | None:
        """The seconds to wait after this failed attempt, counted from 1, or None to give up."""
        if attempt >= self.attempts:
            return None
        seconds = None
        if error.transient or error.status in self.statuses:
            # The spread keeps parallel requests from coming back all at once.
            backoff = self.backoff * 2 ** min(attempt - 1, 30) * random.uniform(1, 1.25)
            asked = retry_after(error) or 0
            seconds = max(asked, min(backoff, self.max_wait)) if asked <= self.max_wait else None
        return self.rule(error, seconds) if self.rule else seconds


def retry_after(error: HttpError) -> float | None:
    """The wait that the server asked for, in seconds or as a date."""
    from email.utils import mktime_tz, parsedate_tz

    text = error.headers.get("Retry-After", "").strip()
    try:
        date = parsedate_tz(text)
        return max(0.0, mktime_tz(date) - time() if date else float(text))
    except (ValueError, OverflowError):
        return None


class RateLimit:
    """Spaces the requests of all clients and threads that share it."""

    def __init__(self, per_second: float) -> None:
        if not per_second > 0:
            raise ValueError(f"A rate limit needs requests per second above 0, got {per_second}.")
        self._gap = 1 / per_second
        self._next = 0.0
        self._lock = Lock()

    def wait(self) -> None:
        """Pause until it is this request's turn."""
        with self._lock:
            now = monotonic()
            turn = max(now, self._next)
            self._next = turn + self._gap
        observer().pause(turn - now)


class MinuteQuota(RateLimit):
    """Lets a service's calls through at once, until a minute's worth is spent."""

    def __init__(self, service: str, calls: float) -> None:
        self._service, self._calls = service, calls
        self._booked: deque[tuple[float, float]] = deque()
        self._lock = Lock()

    def wait(self, calls: float = 1) -> None:
        while seconds := self.book(calls, monotonic()):
            observer().progressed(None, f"{self._service}'s rate limit: waiting {seconds:.0f} s")
            observer().pause(seconds)

    def book(self, calls: float, now: float) -> float:
        """0 if the calls were booked, or else the seconds to wait before asking again."""
        with self._lock:
            while self._booked and self._booked[0][0] + 60 <= now:
                self._booked.popleft()
            if self._booked and calls + sum(n for _, n in self._booked) > self._calls:
                return self._booked[0][0] + 60 - now
            self._booked.append((now, calls))
            return 0
