"""What a cache folder holds, and keeping it within its limits."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

from workbench.engine import context
from workbench.io.disk.cache_limit import CacheEntry, evict
from workbench.io.disk.folder_lock import FolderLock
from workbench.timeseries.cache.file import CacheFile
from workbench.timeseries.cache.store import Store

ROOT = Path(".cache", "sources")
EDITIONS = 4
"""Of one class with one config: enough to go back and forth between edits."""

_SOURCE = re.compile(r"(?:(\w+)_([0-9a-f]{8})_)?[0-9a-f]{32}")
_RUN = re.compile(r"\.(data_[0-9a-f]{16}\.parquet)\.workbench")


class _InUseError(Exception):
    pass


def entries(root: Path, pattern: str = "*") -> Iterator[CacheEntry]:
    """Each source's folder under `cache=True`, and each run in a folder given as `cache=`."""
    for folder in root.glob(pattern):
        # Another process may be removing it.
        with suppress(OSError):
            if folder.is_symlink() or not folder.is_dir():
                continue
            if found := _SOURCE.fullmatch(folder.name):
                name, files = found[1] or "(written by 0.2.0)", Store(folder).files()
                remove = partial(_unless_in_use, [folder], Store(folder).clear)
            elif found := _RUN.fullmatch(folder.name):
                file = CacheFile(root / found[1])
                name, files = found[1], file.files()
                folders = [folder, *(store.folder for store in file.stores())]
                remove = partial(_unless_in_use, folders, file.clear)
            else:
                continue
            if files:
                size = sum(path.stat().st_size for path in files)
                yield CacheEntry(name, size, folder.stat().st_mtime, remove)


def keep_within_limits(folder: Path) -> None:
    """After a write to `folder`, which must no longer be locked."""
    if (found := _SOURCE.fullmatch(folder.name)) and found[1]:
        editions = entries(folder.parent, f"{found[1]}_{found[2]}_*")
        for entry in sorted(editions, key=lambda entry: entry.used_at)[:-EDITIONS]:
            entry.remove()
    for entry in evict(entries(folder.parent)):
        context.log(f"{entry.name} was removed from the cache, to fit WORKBENCH_CACHE_LIMIT.")


def _unless_in_use(folders: Sequence[Path], remove: Callable[[], bool]) -> bool:
    def give_up() -> None:
        raise _InUseError

    # The folder and its lock file stay, since another process may be waiting for that very file.
    with suppress(_InUseError, OSError), ExitStack() as locks:
        for folder in folders:
            locks.enter_context(FolderLock(folder, waiting=give_up))
        return remove()
    return False
