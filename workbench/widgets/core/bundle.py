"""The modules and styles that one kind of view sends to the page, for `loader.js` to link."""

import gzip
import json
import re
from os.path import normpath
from pathlib import Path

STATIC = Path(__file__).parent.with_name("static")

_IMPORTED_PATH = re.compile(r'(?<=from ")(\.[\w./-]+\.js)(?=")')
_FOR_READERS = re.compile(r"^ *(?://.*|/\*.*\*/$)?", re.MULTILINE)
"""Indentation and one-line comments, an eighth of the whole. Line numbers stay as they are."""


def bundle(entry: str, *loadable: str) -> bytes:
    """Every style sheet, the modules of these names and all that they import, as gzipped JSON.

    A module is a list in which its text alternates with the names of the modules that it imports.
    """
    modules: dict[str, list[str]] = {}
    waiting = [file for pattern in (entry, *loadable) for file in STATIC.rglob(pattern)]
    while waiting:
        if (name := _name(file := waiting.pop())) not in modules:
            modules[name] = parts = _IMPORTED_PATH.split(_text(file))
            imported = [Path(normpath(file.parent / path)) for path in parts[1::2]]
            parts[1::2] = map(_name, imported)
            waiting += imported
    # The other folders' styles build on those in `core`.
    sheets = sorted(STATIC.rglob("*.css"), key=lambda file: (file.parent.name != "core", file))
    content = {"entry": entry, "modules": modules, "styles": "\n".join(map(_text, sheets))}
    return gzip.compress(json.dumps(content, sort_keys=True).encode())


def _name(file: Path) -> str:
    return file.relative_to(STATIC).as_posix()


def _text(file: Path) -> str:
    return _FOR_READERS.sub("", file.read_text("utf-8"))
