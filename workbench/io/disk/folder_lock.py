"""Taking turns at a folder, among threads and processes."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from workbench.io.disk.full_disk import room_for

_PATIENCE_SECONDS = 0.2
_POLL_SECONDS = 0.005


class FolderLock:
    """Keeps other writers waiting. `waiting` is called meanwhile, and may raise to give up.

    An interrupt can skip `__exit__`, and a notebook then keeps the traceback and so the lock.
    The same thread therefore gets in again, and lets go of both holds as it leaves.
    """

    def __init__(
        self, folder: Path, name: str = "workbench", waiting: Callable[[], None] = lambda: None
    ) -> None:
        from filelock import FileLock

        self._folder, self._waiting = folder, waiting
        self._lock = FileLock(folder.resolve() / f".{name}.lock", is_singleton=True)

    def __enter__(self) -> None:
        from filelock import Timeout

        try:
            with room_for(self._folder):
                self._folder.mkdir(parents=True, exist_ok=True)
                while not self._lock.is_locked:
                    with suppress(Timeout):
                        self._lock.acquire(_PATIENCE_SECONDS, _POLL_SECONDS)
                        return
                    self._waiting()
        except BaseException:
            self._lock.release(force=True)
            raise

    def __exit__(self, *raised: object) -> None:
        self._lock.release(force=True)
