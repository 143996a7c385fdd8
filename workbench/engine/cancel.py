"""Stopping a run from another thread."""

from concurrent.futures import Future, InvalidStateError
from contextlib import suppress


class Cancelled(BaseException):
    """The run was cancelled. Like KeyboardInterrupt, it passes through `except Exception`."""


class CancelToken:
    def __init__(self) -> None:
        self.future: Future[None] = Future()
        """Done once cancelled, so that the runner can wait on it along with its steps."""

    def cancel(self) -> None:
        with suppress(InvalidStateError):
            self.future.set_result(None)

    @property
    def cancelled(self) -> bool:
        return self.future.done()
