"""A file's first lines, by which a person can answer a reader's question."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from workbench.io.secrets import mask
from workbench.io.streams import unpacked

_LINES = 12
_WIDTH = 300
_BYTES = 1 << 16


def first_lines(file: str | Path, encoding: str | None) -> list[str]:
    """None of a file that cannot be read as text."""
    with suppress(OSError, ValueError), Path(file).expanduser().open("rb") as stream:
        head = next(unpacked(iter(partial(stream.read, _BYTES), b"")), b"")[:_BYTES]
        text = head.decode(encoding or "utf-8", "replace").replace("\0", "").lstrip("\ufeff")
        return [] if head.startswith(b"PAR1") else shortened(text.splitlines())
    return []


def shortened(lines: list[str]) -> list[str]:
    return [mask(line)[:_WIDTH] for line in lines[:_LINES]]
