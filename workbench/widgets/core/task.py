"""Work that a click started, which reports its progress and can be stopped."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from workbench.engine.cancel import CancelToken
from workbench.engine.context import StepContext, check_cancelled

_SECONDS_BETWEEN_UPDATES = 0.1


class Task:
    def __init__(self, *, in_place: bool) -> None:
        self.in_place = in_place
        """Plain code runs on the kernel's own thread, as it did in its cell. It may hold a
        connection that is bound to that, and a script takes over `__main__` and the folder."""
        self.token = CancelToken()
        self.finished = threading.Event()

    def start(self, work: Callable[[], None], publish: Callable[[], None]) -> None:
        """`publish` is called at a steady pace until the work ends."""

        def run() -> None:
            try:
                work()
            finally:
                self.finished.set()

        def report() -> None:
            while not self.finished.wait(_SECONDS_BETWEEN_UPDATES):
                publish()

        for target in (report,) if self.in_place else (report, run):
            threading.Thread(target=target, name="workbench-view", daemon=True).start()
        if self.in_place:
            run()


@contextmanager
def point_of_no_return() -> Iterator[None]:
    """A cancelled request stops before this, since stopping inside would leave half a change."""
    check_cancelled()
    with StepContext("", lambda event: None, CancelToken()).active():
        yield
