"""The one way to write a file: stage it, then swap it in.

Drafts lie in a hidden folder, whose writer locks a file beside it. The system releases a dead
process's locks, which tells its drafts from a slow writer's.
"""

import os
import re
import shutil
import stat
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from workbench.io.disk.full_disk import room_for

Undo = Callable[[Path], None]

_DRAFTS = re.compile(r"(\.workbench-[0-9a-f]{16})\.(?:tmp|lock)")
_OWNER_ONLY = 0o600


def write_file(target: Path, content: bytes, *, private: bool = False) -> None:
    with staged(target, private=private) as draft:
        draft.write_bytes(content)


@contextmanager
def staged(target: Path, *, private: bool = False) -> Iterator[Path]:
    """A path to write to. It replaces `target` in one step, unless the block raises.

    A link is followed. The file keeps its permissions, or with `private` is its owner's alone.
    """
    real = target.resolve()
    if real.exists() and not (real.is_file() or real.is_dir()):
        raise FileExistsError(f"{target} is a device or a pipe, so it is left alone. Name a file.")
    # Beside the target, since a rename is atomic only within one file system.
    with room_for(target), staging_folder(real.parent) as drafts:
        draft = drafts / "draft"
        if private or real.exists():
            draft.touch(_OWNER_ONLY)  # Until it has the permissions of the file that it replaces.
        yield draft
        flush(draft)
        if private:
            draft.replace(real)
        else:
            swap_in(draft, real)


class CacheFolder:
    """Writes very many small files that carry their own checksums, and can be made again.

    Such a draft needs no lock and no flush. The first write removes all others, and a live writer
    that loses its draft to that writes it again.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._drafts, self._is_swept = path, path / ".drafts", False

    def write(self, target: Path, content: bytes) -> None:
        if not self._is_swept:
            shutil.rmtree(self._drafts, ignore_errors=True)
            self._is_swept = True
        try:
            self._swap_in(target, content)
        except FileNotFoundError:
            self._drafts.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # Lost twice, so it is left to the next run.
                self._swap_in(target, content)

    def _swap_in(self, target: Path, content: bytes) -> None:
        draft = self._drafts / f".workbench-{os.urandom(8).hex()}.tmp"
        try:
            draft.write_bytes(content)
            draft.replace(target)
        except BaseException:
            with suppress(OSError):
                draft.unlink()
            raise


def write_draft(draft: Path, content: bytes) -> Path:
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    return draft


def flush(draft: Path) -> None:
    """Otherwise a power cut could keep the rename and lose the content."""
    with draft.open("ab") as file:
        os.fsync(file.fileno())


def swap_in(draft: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    copy_permissions(target, draft)
    try:
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(target)) from None


def copy_permissions(source: Path, draft: Path) -> None:
    """If `source` exists, and as far as this user and this file system allow."""
    with suppress(OSError):
        status = source.stat()
        draft.chmod(stat.S_IMODE(status.st_mode))
        if sys.platform != "win32":
            os.chown(draft, -1, status.st_gid)
            os.chown(draft, status.st_uid, -1)


@contextmanager
def staging_folder(
    folder: Path, *, mode: int = 0o777, undo: Undo = lambda drafts: None
) -> Iterator[Path]:
    """A folder of this writer's own for drafts. Those of killed writers are removed first.

    `undo` is shown each such folder, this one too, before it is removed.
    """
    from filelock import FileLock

    with room_for(folder):
        folder.mkdir(parents=True, exist_ok=True)
    clear_dead_drafts(folder, undo)
    while True:
        drafts = folder / f".workbench-{os.urandom(8).hex()}.tmp"
        alive = FileLock(drafts.with_suffix(".lock"), thread_local=False)
        try:
            with room_for(folder):
                _make(drafts, mode)
                alive.acquire(poll_interval=0.001)
            # Between those two steps, another writer may have taken it for dead.
            if drafts.exists():
                yield drafts
                return
        finally:
            try:
                _remove(drafts, undo)
            finally:
                alive.release()
            _remove_lock(drafts)


def clear_dead_drafts(folder: Path, undo: Undo = lambda drafts: None) -> None:
    found = (_DRAFTS.fullmatch(path.name) for path in folder.iterdir())
    for name in {ours[1] for ours in found if ours}:
        _remove_if_dead(folder / f"{name}.tmp", undo)


def _make(drafts: Path, mode: int) -> None:
    try:
        drafts.mkdir(mode)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(drafts.parent)) from None


def _remove_if_dead(drafts: Path, undo: Undo) -> None:
    from filelock import FileLock

    # A live writer's lock times out, and another user's may be closed to us.
    with suppress(OSError):
        with FileLock(drafts.with_suffix(".lock"), timeout=0):
            _remove(drafts, undo)
        _remove_lock(drafts)


def _remove(drafts: Path, undo: Undo) -> None:
    with suppress(OSError):
        undo(drafts)
        shutil.rmtree(drafts)


def _remove_lock(drafts: Path) -> None:
    # While the folder is there, its writer may be about to lock this very file.
    if not drafts.exists():
        with suppress(OSError):
            drafts.with_suffix(".lock").unlink()
