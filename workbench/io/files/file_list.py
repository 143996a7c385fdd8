"""The files that a path, a folder, a pattern or a list of them stands for."""

import glob
import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

Location = str | Path | Sequence[str | Path]

WORKBOOK_ENDINGS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_WORKBOOK_MARKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_ABOUT = re.compile(r"[._]|~\$|(?i:readme|licen[cs]e)\b")
"""Hidden files, a spreadsheet's lock files, and notes about the data."""


def starts_like_workbook(head: bytes) -> bool:
    return head.startswith(_WORKBOOK_MARKS)


def is_workbook(path: Path) -> bool:
    """By its first bytes too, since many an export that is named `.xls` is text."""
    if path.suffix.lower() not in WORKBOOK_ENDINGS:
        return False
    with path.expanduser().open("rb") as file:
        return starts_like_workbook(file.read(4))


def is_pattern(path: Path) -> bool:
    return any(mark in str(path) for mark in "*?[") and not os.path.exists(path)  # noqa: PTH110


def matching(pattern: Path) -> list[Path]:
    return sorted(map(Path, glob.glob(str(pattern), recursive=True)))  # noqa: PTH207


def each_path(location: Location) -> list[Path]:
    given = [location] if isinstance(location, str | Path) else location
    return [Path(each).expanduser() for each in given]


def list_files(location: Location, is_table: Callable[[Path], bool]) -> list[Path]:
    """A list keeps its order. A folder or pattern gives its tables by name, 9 before 10."""
    files: list[Path] = []
    for path in each_path(location):
        if path.is_file():
            files.append(path)
            continue
        if is_pattern(path):
            found = [file for file in matching(path) if not _ABOUT.match(file.name)]
        elif path.is_dir():
            found = files_under(path, _ABOUT)
        else:
            raise FileNotFoundError(f"there is no file at {path}.")
        if not (found := [file for file in found if file.is_file() and is_table(file)]):
            raise FileNotFoundError(f"there is no file of a kind that it reads in {path}.")
        files += sorted(found, key=_natural_order)
    return list(dict.fromkeys(files))


def files_under(folder: Path, left_out: re.Pattern[str]) -> list[Path]:
    """A folder whose name is `left_out` is not entered: a writer's drafts may go at any moment."""
    found = []
    for entry in os.scandir(folder):
        if not left_out.match(entry.name):
            path = folder / entry.name
            found += files_under(path, left_out) if entry.is_dir(follow_symlinks=False) else [path]
    return found


def _natural_order(path: Path) -> list[str | int]:
    # Without its ending, `prices` comes before the later download `prices (1)`.
    parts = re.split(r"([0-9]+)", re.sub(r"(\.[a-z]\w*)+$", "", str(path).lower()))
    return [*(int(part) if n % 2 else part for n, part in enumerate(parts)), -1, str(path)]
