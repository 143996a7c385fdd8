"""Taking turns at a folder, among threads and processes."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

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
        self._folder, self._waiting = folder, waiting
        self._lock = _file_lock(folder.resolve(), name, os.getpid())

    def __enter__(self) -> None:
        from filelock import Timeout

        try:
            with room_for(self._folder):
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


@lru_cache(16)
def _file_lock(folder: Path, name: str, _process: int) -> Any:
    """Making one takes as long as a small write."""
    from filelock import FileLock

    return FileLock(folder / f".{name}.lock", is_singleton=True)
