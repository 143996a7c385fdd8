"""One folder of drafts for the writes of a backfill, since making and locking one is slow."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from threading import RLock

from workbench.io.staging import staging_folder


class _Drafts:
    def __init__(self, parent: Path) -> None:
        self.parent, self.users, self.numbers = parent, 0, count()
        self.lock, self.held = RLock(), ExitStack()
        self.folder: Path | None = None

    def new(self) -> Path:
        with self.lock:
            if self.folder is None or not self.folder.exists():
                self.folder = self.held.enter_context(staging_folder(self.parent))
            return self.folder / str(next(self.numbers))


_drafts: dict[tuple[int, Path], _Drafts] = {}
"""By process too, since a fork copies this."""


@contextmanager
def shared_drafts(parent: Path) -> Iterator[Callable[[], Path]]:
    """Gives paths to write to, which last for the block. Blocks that overlap share a folder."""
    drafts, own = _drafts.setdefault((os.getpid(), parent), _Drafts(parent)), list[Path]()

    def new() -> Path:
        own.append(drafts.new())
        return own[-1]

    with drafts.lock:
        drafts.users += 1
    try:
        yield new
    finally:
        with drafts.lock:
            drafts.users -= 1
            if not drafts.users:
                drafts.folder = None
                drafts.held.close()
        for path in own:
            with suppress(OSError):
                path.unlink()
