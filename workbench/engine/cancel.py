"""Stopping a run from another thread."""

from concurrent.futures import Future, InvalidStateError
from contextlib import suppress


class Cancelled(BaseException):
    """The run was cancelled. Like KeyboardInterrupt, it passes through `except Exception`."""


class CancelToken:
    """Pass it as `cancel=` to a trace or a run, and call `cancel()` from another thread."""

    def __init__(self) -> None:
        self.future: Future[None] = Future()
        """Done once cancelled, so that the runner can wait on it along with its steps."""
        self.cancelled = False
        """Asked very often, and asking the future takes a lock."""

    def cancel(self) -> None:
        """Stop the run. A step that does not check for this runs on, and its value is dropped."""
        self.cancelled = True
        with suppress(InvalidStateError):
            self.future.set_result(None)
