"""Paths as they are written into files, which travel between systems."""

import os
from collections.abc import Callable
from pathlib import Path, PurePath
from typing import Any


def seen_from(folder: str | Path, path: str | Path) -> str:
    """The way from `folder` to `path`, with forward slashes."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()  # noqa: TID251
    except ValueError:  # On Windows there is no way from one drive to another.
        return Path(path).absolute().as_posix()


def is_path_name(name: str) -> bool:
    """Whether a parameter of this name holds a path, or several."""
    return name == "path" or name.endswith(("_path", "_file", "_dir"))


def is_relative(path: Any) -> bool:
    """Judged alike on every system, since files travel between them."""
    return (
        isinstance(path, str)
        and bool(path)
        and not path.startswith(("/", "\\", "~"))
        and path[1:3] not in (":\\", ":/")
        and "://" not in path
    )


def each_path(value: Any, change: Callable[[Any], Any]) -> Any:
    """A path parameter's value, with its one path or each of its several changed."""
    if type(value) in (list, tuple):
        return type(value)(each_path(one, change) for one in value)
    return change(value) if isinstance(value, str | PurePath) else value


def in_full(path: str | PurePath, folder: str | PurePath = "") -> str:
    """A relative path as an absolute one, from `folder` or else from the current one."""
    text = str(path)
    if is_relative(text):
        return os.path.normpath(Path(folder, text).absolute())
    return text if "://" in text or not text else os.path.normpath(text)
