"""The local files that an asset's own function read, and whether they have changed since."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from hashlib import file_digest
from pathlib import Path
from stat import S_ISREG
from typing import Any

import pandas as pd

from workbench.assets.data import as_frame, row_count
from workbench.engine.params.data_files import DATA_FILE
from workbench.engine.params.usercode import is_user_file
from workbench.engine.tables.column_errors import list_names
from workbench.io.secret_names import kind_of

Stamp = tuple[int, int]
"""A file's size and modification time."""
Files = Mapping[str, Mapping[str, Any]]
"""By path: the `stamp`, and a digest of the `content`."""

_LARGEST_DIGESTED = 2**28
"""A larger file goes by its stamp alone, since the asset may have read only a little of it."""
_MOST_NAMED = 20
"""More are a list from which each partition picks its own."""
_WATCHING: ContextVar["OpenedFiles | None"] = ContextVar("workbench_opened_files", default=None)


class OpenedFiles:
    """`named` are those that its code or settings name. Arrow and DuckDB open files unseen."""

    def __init__(self, named: Sequence[str], *, only_named: bool) -> None:
        self.only_named = only_named
        named = named if len(named) <= _MOST_NAMED else ()
        self.named = {path: _stamp(path) for path in named if _is_input(path)}
        self.read: dict[str, Stamp | None] = {}
        self.written: set[str] = set()
        self.found: Files = {}

    @contextmanager
    def watching(self) -> Iterator[None]:
        _start_auditing()
        reset = _WATCHING.set(self)
        try:
            yield
        finally:
            _WATCHING.reset(reset)
        if not (self.named or self.read):
            return
        # A named file that has changed meanwhile is the asset's output.
        stamps = {path: was for path, was in self.named.items() if was == _stamp(path)} | self.read
        self.found = {
            path: {"stamp": was, "content": _content(path) if was == _stamp(path) else None}
            for path, was in sorted(stamps.items())
            if was and os.path.realpath(path) not in self.written
        }

    def note(self, file: object, *, writes: bool) -> None:
        if isinstance(file, str | os.PathLike) and _is_input(path := os.fsdecode(file)):
            if writes:
                self.written.add(os.path.realpath(path))
            elif not self.only_named:
                self.read.setdefault(path, _stamp(path))


def modified(files: Files) -> str | None:
    """The first that holds other bytes now. One that is gone has aged out, which is no change."""
    for path, was in files.items():
        is_touched = _stamp(path) not in (None, tuple(was["stamp"]))
        if is_touched and (was["content"] is None or was["content"] != _content(path)):
            return path
    return None


def emptied(stored: Any, new: Any) -> str | None:
    """What became of a partition, if it looks as it would once its rows had left the file."""
    if 2 * row_count(new) < row_count(stored):
        return "under half of its rows"
    before, after = _filled(stored), _filled(new)
    blank = [name for name, is_filled in after.items() if before.get(name) and not is_filled]
    return f"only nulls or zeros in {list_names(blank)}" if blank else None


def _filled(data: Any) -> dict[str, bool]:
    frame = as_frame(data)
    is_number = pd.api.types.is_any_real_numeric_dtype
    return {
        str(name): bool(cells.any() if is_number(cells) else cells.count())
        for name, cells in (() if frame is None else frame.items())
    }


@cache
def _start_auditing() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event == "open" and (files := _WATCHING.get()):
        files.note(arguments[0], writes=bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
    elif event == "os.rename" and (files := _WATCHING.get()):
        files.note(arguments[1], writes=True)


def _is_input(path: str) -> bool:
    """Not a library's file, a cache or a login, which change without changing any result."""
    file = Path(path)
    if not DATA_FILE.fullmatch(path) or kind_of(file.stem) not in ("", "key"):
        return False
    with suppress(OSError, ValueError):
        file = file.relative_to(Path.cwd())
    is_hidden = any(part.startswith(".") and part != ".." for part in file.parts)
    return not is_hidden and is_user_file(path)


def _stamp(path: str) -> Stamp | None:
    with suppress(OSError, ValueError):
        if S_ISREG((found := Path(path).stat()).st_mode):
            return found.st_size, found.st_mtime_ns
    return None


def _content(path: str) -> str | None:
    stamp = _stamp(path)
    return _digest(Path(path).resolve(), stamp) if stamp and stamp[0] <= _LARGEST_DIGESTED else None


@lru_cache(256)
def _digest(path: Path, _stamp: Stamp) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return file_digest(file, "sha256").hexdigest()[:32]
    return None
