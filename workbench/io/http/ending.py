"""Telling whether a body is whole, when the server marks its end only by hanging up."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager
from hashlib import sha256
from warnings import warn

from workbench.io.http.errors import HttpError
from workbench.io.streams import GZIP_MARK

_DOCUMENT = re.compile(r"[/+](json|xml)\s*(;|$)", re.IGNORECASE)
_SPENT_LINK = (401, 403, 404, 410)


def confirmed(
    chunks: Iterator[bytes],
    again: Callable[[], AbstractContextManager[Iterator[bytes]]],
    *,
    url: str,
    headers: Mapping[str, str],
    streamed: bool,
) -> Iterator[bytes]:
    """The chunks, and then an error if a second download goes on where they stopped."""
    digest, size, head = sha256(), 0, b""
    for chunk in chunks:
        digest.update(chunk)
        size += len(chunk)
        head += chunk[: 16 - len(head)]
        yield chunk
    if not size:
        raise _broke_off("before its first byte")
    if _shows_its_end(head, headers, streamed):
        return
    try:
        with again() as second:
            start, has_more = _start_of(second, size)
    except HttpError as error:
        if error.status not in _SPENT_LINK:
            raise _broke_off("or may have: its end is unmarked, and a second try failed") from None
        start, has_more = b"", False
    if start != digest.digest():
        warn(
            f"{url} may be cut short: its server marks no end, and did not give the same answer "
            "twice. Check the number of rows.",
            stacklevel=2,
        )
    elif has_more:
        raise _broke_off(f"after {size:,} bytes, where a second download went on")


def _shows_its_end(head: bytes, headers: Mapping[str, str], streamed: bool) -> bool:
    """Whether its reader would notice a cut. Streamed JSON may be lines, unless it is an array."""
    if head.startswith(GZIP_MARK) or "gzip" in headers.get("Content-Encoding", "").lower():
        return True
    is_document = bool(_DOCUMENT.search(headers.get("Content-Type", "")))
    return is_document and (not streamed or head.lstrip().startswith(b"["))


def _start_of(chunks: Iterator[bytes], size: int) -> tuple[bytes, bool]:
    """The digest of the first `size` bytes, and whether more follow."""
    digest = sha256()
    for chunk in chunks:
        digest.update(chunk[:size])
        size -= len(chunk)
        if size < 0:
            break
    return digest.digest(), size < 0


def _broke_off(how: str) -> HttpError:
    return HttpError(f"the answer broke off {how}. Try again.", transient=True)
