"""Noticing that a file which a source's settings name has been edited."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from types import SimpleNamespace
from typing import Any

from workbench.engine.params.code.usercode import is_user_class
from workbench.engine.params.keys import fingerprint
from workbench.engine.params.parameters import attributes
from workbench.io.files.file_list import is_pattern, matching

_DEPTH = 3
_ITEMS = 10_000
"""A longer collection is data, not a list of files."""


def fingerprint_files(source: object) -> str:
    """A digest of the size and modification time of each local file that a setting names."""
    stamps = []
    for name, text in _texts("", _settings(getattr(source, "__wrapped__", source)), _DEPTH):
        with suppress(OSError, ValueError, RuntimeError):
            for file in _files(name, text):
                if file.is_file():
                    stat = file.stat()
                    stamps.append((file.resolve(), stat.st_size, stat.st_mtime_ns))
    return fingerprint(stamps)


def _settings(value: object) -> dict[str, Any]:
    classes = [vars(base) for base in reversed(type(value).__mro__) if is_user_class(base)]
    shared = {name: held for body in classes for name, held in body.items() if name[:2] != "__"}
    return shared | attributes(value)


def _texts(name: str, value: Any, depth: int) -> Iterator[tuple[str, str | PurePath]]:
    if isinstance(value, str | PurePath):
        yield name, value
    elif isinstance(value, SimpleNamespace) or is_user_class(type(value)):
        yield from _texts(name, _settings(value), depth - 1) if depth else ()
    elif isinstance(value, Mapping | list | tuple) and depth and len(value) <= _ITEMS:
        for key, item in value.items() if isinstance(value, Mapping) else enumerate(value):
            yield from _texts(f"{name}.{key}", item, depth - 1)


def _files(name: str, text: str | PurePath) -> list[Path]:
    if not text:
        return []
    path = Path(text).expanduser()
    # Any word might also be a folder's name, and listing one can take long.
    named = any(word in name.lower() for word in ("path", "dir", "folder"))
    named = named or isinstance(text, PurePath)
    if (named or ("*" in path.name and path.suffix)) and is_pattern(path):
        return matching(path)
    if named and path.is_dir():  # Unlike `rglob`, this goes on past a folder that has just gone.
        return sorted(Path(folder, name) for folder, _, names in os.walk(path) for name in names)
    return [path]
