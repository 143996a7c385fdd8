"""The one way to write a file: stage it, then swap it in."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

_STAGING_FOLDER = f".workbench-{'[0-9a-f]' * 32}.tmp"


@contextmanager
def staged(target: Path) -> Iterator[Path]:
    """A path to write to. It replaces `target` in one step, unless the block raises."""
    target.parent.mkdir(parents=True, exist_ok=True)
    # Beside the target, since a rename is atomic only within one file system.
    draft = target.with_name(f".{uuid4().hex}.tmp")
    try:
        yield draft
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keep other threads and processes waiting while several files are swapped in."""
    from filelock import FileLock

    with FileLock(folder / ".workbench.lock"):
        yield


@contextmanager
def staging_folder(folder: Path) -> Iterator[Path]:
    """A private folder for drafts that take long to write. Those of killed writers are removed."""
    from filelock import FileLock, Timeout

    folder.mkdir(parents=True, exist_ok=True)
    drafts = folder / f".workbench-{uuid4().hex}.tmp"
    # The system releases a dead process's locks, which tells its drafts from a slow writer's.
    alive = FileLock(drafts / "alive")
    try:
        with locked(folder):
            for other in folder.glob(_STAGING_FOLDER):
                with suppress(Timeout, PermissionError):
                    with FileLock(other / "alive", timeout=0):
                        pass
                    shutil.rmtree(other)
            drafts.mkdir()
            alive.acquire()
        yield drafts
    finally:
        with locked(folder):
            alive.release()
            shutil.rmtree(drafts, ignore_errors=True)
