"""The modules and styles that one kind of view sends to the page."""

import gzip
import json
import re
from os.path import normpath
from pathlib import Path

STATIC = Path(__file__).parent.with_name("static")

_IMPORT = re.compile(r'from "(\.[\w./-]+\.js)"')
_FOR_READERS = re.compile(r"^ *(?://.*|/\*.*\*/$)?", re.MULTILINE)
"""Indentation and one-line comments, an eighth of the whole. Line numbers stay as they are."""


def bundle(*patterns: str) -> bytes:
    """Every style sheet, the modules of these names and all that they import, as gzipped JSON."""
    texts = {}
    waiting = [file for pattern in ("*.css", *patterns) for file in STATIC.rglob(pattern)]
    while waiting:
        file = waiting.pop()
        if (name := file.relative_to(STATIC).as_posix()) not in texts:
            texts[name] = text = _FOR_READERS.sub("", file.read_text("utf-8"))
            waiting += [Path(normpath(file.parent / path)) for path in _IMPORT.findall(text)]
    # The other folders' styles build on those in `core`.
    ordered = sorted(texts, key=lambda name: (not name.startswith("core/"), name))
    return gzip.compress(json.dumps({name: texts[name] for name in ordered}).encode())
