"""Bytes and text that arrive in chunks."""

import codecs
import zlib
from collections.abc import Iterable, Iterator
from itertools import chain
from os import fstat
from pathlib import Path
from time import monotonic
from typing import BinaryIO
from urllib.parse import urlsplit

from workbench.io.observers import observer
from workbench.io.text import TableError, check_expansion, encoding_choices

CHUNK_BYTES = 1 << 16
GZIP_MARK = b"\x1f\x8b"

_PROGRESS_SECONDS = 0.2
_OTHER_FORMATS = {
    b"PK\x03\x04": "a zip archive or a workbook",
    b"\xfd7zXZ\x00": "an xz archive",
    **{b"BZh%d1AY&SY" % level: "a bzip2 archive" for level in range(1, 10)},
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"PAR1\x15": "a Parquet file",
}


class Progress:
    """Counts bytes, and tells the run a few times a second. A small file goes unmentioned."""

    def __init__(self, verb: str, total: int | None) -> None:
        self.size = 0
        self._verb = verb
        self._total = total
        self._due = 0.0

    def add(self, size: int) -> None:
        self.size += size
        if self.size >= CHUNK_BYTES and (self.size == self._total or monotonic() >= self._due):
            self._due = monotonic() + _PROGRESS_SECONDS
            fraction = min(self.size / self._total, 1.0) if self._total else None
            of_total = f" of {self._total / 1e6:,.1f}" if self._total else ""
            observer().progressed(fraction, f"{self._verb} {self.size / 1e6:,.1f}{of_total} MB")


def local_path(location: str | Path) -> Path | None:
    """The file that a path or a file URL names, and None for any other URL."""
    if isinstance(location, str) and location.lower().startswith("file:"):
        from urllib.request import url2pathname

        parts = urlsplit(location)
        host = "" if parts.netloc in ("", "localhost") else f"//{parts.netloc}"
        return Path(url2pathname(host + parts.path))
    return None if "://" in str(location) else Path(location).expanduser()


def file_chunks(file: BinaryIO, start: int = 0) -> Iterator[bytes]:
    """The rest of a file that has been read up to `start`."""
    progress = Progress("Read", fstat(file.fileno()).st_size - start)
    while chunk := file.read(CHUNK_BYTES):
        observer().pause(0)
        progress.add(len(chunk))
        yield chunk


def gunzipped(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Unlike urllib3's decoder, this refuses a stream that ends early."""
    member = None
    packed = unpacked = 0
    for data in chunks:
        packed += len(data)
        while data:
            if member is None or member.eof:
                if not (data := data.lstrip(b"\0")):  # Padding may follow a member.
                    break
                member = zlib.decompressobj(zlib.MAX_WBITS | 16)
            try:
                piece = member.decompress(data, CHUNK_BYTES)
            except zlib.error as error:
                raise TableError(f"its gzip data is damaged ({error}). Fetch it again.") from None
            data = member.unused_data if member.eof else member.unconsumed_tail
            unpacked += len(piece)
            check_expansion(packed, unpacked)
            if piece:
                yield piece
    if member and not member.eof:
        raise TableError("its gzip data is cut short. Fetch it again.")


def unpacked(chunks: Iterator[bytes]) -> Iterator[bytes]:
    """The bytes themselves or, if they are gzip, what they hold."""
    head = b""
    while len(head) < max(map(len, _OTHER_FORMATS)) and (chunk := next(chunks, None)) is not None:
        head += chunk
    for mark, name in _OTHER_FORMATS.items():
        if head.startswith(mark):
            raise TableError(f"it is {name}. Give the text itself, plain or as gzip.")
    whole = chain([head], chunks)
    return gunzipped(whole) if head.startswith(GZIP_MARK) else whole


def decoded(chunks: Iterable[bytes], encoding: str) -> Iterator[str]:
    """The text, without a byte-order mark."""
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    try:
        yield from codecs.iterdecode(chunks, "utf-8-sig" if is_utf8 else encoding)
    except UnicodeError as error:
        raise TableError(
            f"it is not {encoding} text ({error}). It needs the encoding that it was saved in.",
            encoding_choices("ENCODING", encoding),
        ) from None


def refuse_web_page(head: str, expected: str) -> None:
    if head.lstrip()[:20].lower().startswith(("<!doctype", "<html", "<head", "<body", "<?xml")):
        raise TableError(
            f"it is an HTML or XML page, not {expected}. Open it in a browser: it may be a "
            "sign-in or error page, or hold a link to the data."
        )
