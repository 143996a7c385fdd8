"""The local files that an asset's own function read, and whether they have changed since."""

import glob
import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from contextvars import ContextVar
from functools import cache, lru_cache
from hashlib import file_digest
from pathlib import Path
from stat import S_ISREG
from typing import Any

from workbench.assets.execution.freshness.aging import dated_rows
from workbench.engine.params.code.usercode import is_user_file
from workbench.engine.params.data_files import DATA_FILE
from workbench.io.files.paths import seen_from
from workbench.io.secrets.names import kind_of

Stamp = tuple[int, int]
"""A file's size and modification time."""
Files = Mapping[str, Mapping[str, Any]]
"""By path: the `stamp`, a digest of the `content`, and its dated `rows`. By a pattern of paths
that was listed: the files that were `passed_over`."""

_LARGEST_DIGESTED = 2**28
"""A larger file goes by its stamp alone, since the asset may have read only a little of it."""
_MOST_NAMED = 20
"""More are a list from which each partition picks its own."""
_EVENTS = frozenset(
    {"open", "os.rename", "os.listdir", "os.scandir", "glob.glob/2"}
    | {"pathlib.Path.glob", "pathlib.Path.rglob"}
)
_WATCHING: ContextVar["OpenedFiles | None"] = ContextVar("workbench_opened_files", default=None)


class OpenedFiles:
    """`named` are those that its code or settings name. Arrow and DuckDB open files unseen."""

    def __init__(self, named: Sequence[str], *, only_named: bool) -> None:
        self.only_named = only_named
        named = named if len(named) <= _MOST_NAMED else ()
        self.listed = {each: _matches(each) for each in named if "*" in each}
        paths = set(named).union(*self.listed.values())
        self.named = {path: _stamp(path) for path in paths if _is_input(path)}
        self.read: dict[str, Stamp | None] = {}
        self.written: set[str] = set()
        self.found: Files = {}

    def __enter__(self) -> None:
        _start_auditing()
        self._outer = _WATCHING.set(self)

    def __exit__(self, raised: object, *_: object) -> None:
        _WATCHING.reset(self._outer)
        if raised or not (self.named or self.read):
            return
        # A named file that has changed meanwhile is the asset's output.
        stamps = {path: was for path, was in self.named.items() if was == _stamp(path)} | self.read
        self.found = {
            path: {"stamp": was, "content": _content(path) if was == _stamp(path) else None}
            for path, was in sorted(stamps.items())
            if was and os.path.realpath(path) not in self.written
        }

    def made(self, partition: object) -> Files:
        """What a partition's record keeps."""
        files = {
            path: {**file, "rows": dated_rows(path, file["stamp"], partition)}
            for path, file in self.found.items()
        }
        read = _normal(files) if self.listed else set()
        return files | {
            pattern: {"passed_over": sorted(paths - read | _normal(self.written))}
            for pattern, paths in self.listed.items()
            if pattern not in files and (not paths or paths & read)
        }

    def note_listing(self, pattern: str) -> None:
        if not self.only_named and pattern not in self.listed and is_user_file(pattern):
            self.listed[pattern] = set()  # Looking for the matches is a listing too.
            self.listed[pattern] = _matches(pattern)

    def note(self, file: object, *, writes: bool) -> None:
        if isinstance(file, str | os.PathLike) and _is_input(path := os.fsdecode(file)):
            if writes:
                self.written.add(os.path.realpath(path))
            elif not self.only_named:
                self.read.setdefault(path, _stamp(path))


def modified(files: Files) -> str | None:
    """The first that is new or holds other bytes. One that is gone has only aged out."""
    for path, was in files.items():
        if "passed_over" in was:
            if new := _matches(path) - {*was["passed_over"], *_normal(files)}:
                return min(new)
        elif _stamp(path) not in (None, tuple(was["stamp"])) and (
            was["content"] is None or was["content"] != _content(path)
        ):
            return path
    return None


def gone(files: Files) -> str | None:
    return next((path for path, was in files.items() if "stamp" in was and not _stamp(path)), None)


def _matches(pattern: str) -> set[str]:
    return _normal(filter(_is_input, glob.glob(pattern, recursive=True)))  # noqa: PTH207


def _normal(paths: Iterable[str]) -> set[str]:
    """One spelling for each path, which still holds when the project's folder is moved."""
    return {seen_from(".", path) for path in paths}


@cache
def _start_auditing() -> None:
    sys.addaudithook(_audit)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    """Python offers no other way to hear of a file, and none to take this hook out again."""
    if event not in _EVENTS or not (files := _WATCHING.get()):
        return
    place = arguments[0]
    if event == "open":
        files.note(place, writes=bool(arguments[2] & (os.O_WRONLY | os.O_RDWR)))
    elif event == "os.rename":
        files.note(arguments[1], writes=True)
    elif event == "glob.glob/2":
        files.note_listing(str(Path(os.fsdecode(arguments[2] or ""), os.fsdecode(place))))
    elif event.startswith("pathlib"):
        files.note_listing(str(Path(place, "**" * event.endswith("rglob"), arguments[1])))
    elif isinstance(place, str | os.PathLike):
        caller = sys._getframe(1).f_code  # Imports and patterns list folders too.
        if caller.co_name in ("iterdir", "walk", "_walk") or is_user_file(caller.co_filename):
            files.note_listing(str(Path(glob.escape(os.fsdecode(place)), "*")))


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
