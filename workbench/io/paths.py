"""Paths as they are written into files, which travel between systems."""

import os
from pathlib import Path


def seen_from(folder: str | Path, path: str | Path) -> str:
    """The way from `folder` to `path`, with forward slashes."""
    try:
        return Path(os.path.relpath(path, folder)).as_posix()  # noqa: TID251
    except ValueError:  # On Windows there is no way from one drive to another.
        return Path(path).absolute().as_posix()
