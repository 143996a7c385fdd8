"""Telling whether a body is whole, when the server marks its end only by hanging up."""

import os
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from hashlib import sha256
from tempfile import SpooledTemporaryFile
from typing import IO
from urllib.parse import urlsplit
from xml.parsers import expat

from workbench.io.http.errors import HttpError
from workbench.io.observers import observer
from workbench.io.streams import CHUNK_BYTES, GZIP_MARK, gunzipped
from workbench.io.text import TableError

TRUST_VARIABLE = "WORKBENCH_TRUST_END"

_IN_MEMORY_BYTES = 8 << 20
_ESCAPE = re.compile(rb"\\.", re.DOTALL)
_NOT_BRACKETS = bytes(set(range(256)) - set(b"[]{}"))


def is_trusted(url: str) -> bool:
    hosts = os.environ.get(TRUST_VARIABLE, "").lower().replace(",", " ").split()
    return urlsplit(url).hostname in hosts


def not_empty(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """Headers that break off look just like an empty body, so even trust does not pass one."""
    if not (first := next(chunks, b"")):
        raise HttpError("the answer broke off before its first byte. Try again.", transient=True)
    yield first
    yield from chunks


def shown_whole(
    chunks: Iterator[bytes], url: str, *, lines: bool, excuse: Callable[[bytes], bool]
) -> Iterator[bytes]:
    """The chunks, and then an error unless their own format shows that none is missing.

    With `lines`, a closed JSON value shows nothing, since more may have followed it.
    `excuse` gets the digest of a body that stops at the end of a line, and may let it pass.
    """
    with SpooledTemporaryFile(_IN_MEMORY_BYTES) as body:
        for chunk in chunks:
            body.write(chunk)
            yield chunk
        closed = _is_closed(body, lines)
        if closed or (closed is None and _ends_with(body, b"\n") and excuse(digest(_read(body)))):
            return
    if closed is False:
        raise HttpError("the answer broke off before its end. Try again.", transient=True)
    raise HttpError(
        "the answer may be cut short: the server gave no length, and nothing in the data marks "
        f"its end. To trust this server, add {urlsplit(url).hostname} to the environment variable "
        f"{TRUST_VARIABLE}. Or download the file, check it, and give its path."
    )


def digest(chunks: Iterable[bytes]) -> bytes:
    total = sha256()
    for chunk in chunks:
        total.update(chunk)
    return total.digest()


def _is_closed(body: IO[bytes], lines: bool) -> bool | None:
    """None for a format that has no end of its own."""
    head = next(_read(body))
    opening = head.removeprefix(b"\xef\xbb\xbf").lstrip()
    try:
        if head.startswith(GZIP_MARK):
            return sum(map(len, gunzipped(_read(body)))) >= 0
        if re.match(rb"<[?A-Za-z]", opening):
            body.seek(len(head) - len(opening))
            return bool(expat.ParserCreate().ParseFile(body))
    except TableError:
        return False
    except (expat.ExpatError, LookupError, ValueError):
        return False if opening.startswith(b"<?xml") else None
    if head.startswith(b"PK\x03\x04"):
        return zipfile.is_zipfile(body)
    if head.startswith(b"PAR1\x15"):
        return _ends_with(body, b"PAR1")
    if not lines and re.match(rb'\{\s*["}]|\[\s*([-"\d\[\]{]|true|false|null)', opening):
        return _is_closed_json(_read(body))
    return None


def _is_closed_json(chunks: Iterator[bytes]) -> bool | None:
    """Counts the brackets outside strings, since a parser would hold the whole document."""
    depth = values = 0
    in_string, escape, last = False, b"", b""
    for chunk in chunks:
        plain = _ESCAPE.sub(b"", escape + chunk)
        escape = b"\\" if plain.endswith(b"\\") else b""
        parts = plain.split(b'"')
        for bracket in b"".join(parts[in_string::2]).translate(None, _NOT_BRACKETS):
            depth += 1 if bracket in b"[{" else -1
            values += depth == 0
        in_string ^= len(parts) % 2 == 0
        last = chunk.rstrip()[-1:] or last
    if not values:
        return False
    return (values == 1 and depth == 0 and last in b"]}") or None


def _ends_with(body: IO[bytes], mark: bytes) -> bool:
    body.seek(-len(mark), os.SEEK_END)
    return body.read() == mark


def _read(body: IO[bytes]) -> Iterator[bytes]:
    body.seek(0)
    for chunk in iter(partial(body.read, CHUNK_BYTES), b""):
        observer().pause(0)
        yield chunk
