"""Keeping a bulk download, and asking the server whether it has changed since."""

import json
import os
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from hashlib import file_digest, sha256
from io import BufferedReader
from pathlib import Path

from workbench.io.disk.cache_limit import CacheEntry, evict
from workbench.io.http import Download
from workbench.io.secrets import holds_secret, secrets_in
from workbench.io.staging import staged
from workbench.io.streams import file_chunks
from workbench.records import config
from workbench.records.sources.base import EskerSource
from workbench.records.sources.paging.signs import speaks_of_pages
from workbench.records.sources.row_cache import FORMAT, cache_path

_CONDITIONS = {"ETag": "If-None-Match", "Last-Modified": "If-Modified-Since"}
_NAME = re.compile(r"[a-z0-9-]*_[0-9a-f]{32}\.download")
_DIGEST_BYTES = sha256().digest_size
_OVERLAP_BYTES = 4096
"""A secret may lie across two chunks."""


class _NotKeptError(Exception):
    """The body holds a secret, or cannot be shown whole."""


def kept_download(
    source: EskerSource, url: str, answered: Callable[[Download], None], *, lines: bool
) -> Generator[bytes, None, None]:
    """The body, from the copy if the server says that it is current.

    The copy is a digest of the rest, a line of JSON, and the body. Only a whole body is kept.
    """
    client = source.http_client()
    request = sha256(json.dumps([url, sorted(client.headers.items())]).encode()).hexdigest()
    path = cache_path(source.SOURCE_ID, request, ".download")
    with ExitStack() as stack:
        copy, conditions = None, {}
        # It stays open, since another process may replace it while the server is asked.
        with suppress(OSError):
            copy = stack.enter_context(path.open("rb"))
            conditions = _conditions(copy)
        download = stack.enter_context(client.stream(url, headers=conditions, lines=lines))
        answered(download)
        if copy and conditions and download.status == 304:
            with suppress(OSError):
                os.utime(path)  # Eviction goes by this.
            yield from download.chunks
            yield from file_chunks(copy, copy.tell())
            return
        if copy:
            copy.close()  # Windows cannot replace an open file.
        given = download.headers
        conditions = {ask: given[name] for name, ask in _CONDITIONS.items() if name in given}
        # A copy has no headers, and would hide that it is one page of several.
        if conditions and not speaks_of_pages(given):
            with suppress(_NotKeptError):
                yield from _copied(source, download.chunks, path, conditions, secrets_in(url))
                evict(kept_downloads())
        yield from download.chunks


def kept_downloads() -> Iterator[CacheEntry]:
    """The copies of every source, under `ESKER_CACHE_DIR`."""
    for path in config.cache_dir().glob("*/*.download"):
        with suppress(OSError):  # Another process may be removing it.
            if _NAME.fullmatch(path.name) and not path.is_symlink():
                stat, source = path.stat(), path.parent.name.rpartition("_")[0]
                yield CacheEntry(source, stat.st_size, stat.st_mtime, partial(_remove, path))


def _remove(path: Path) -> bool:
    """A process that is reading it keeps its open file."""
    with suppress(OSError):
        with path.open("rb") as copy:
            is_ours = bool(_conditions(copy))
        if is_ours:
            path.unlink()
            return True
    return False


def _conditions(copy: BufferedReader) -> dict[str, str]:
    """The headers that ask whether the copy is current. It is left where its body starts."""
    if copy.read(_DIGEST_BYTES) != file_digest(copy, sha256).digest():
        return {}
    copy.seek(_DIGEST_BYTES)
    header = json.loads(copy.readline())
    return header["conditions"] if header["format"] == FORMAT else {}


def _copied(
    source: EskerSource,
    chunks: Iterator[bytes],
    path: Path,
    conditions: dict[str, str],
    secrets: list[str],
) -> Iterator[bytes]:
    recent = json.dumps({"format": FORMAT, "conditions": conditions}).encode() + b"\n"
    digest = sha256(recent)
    with staged(path) as draft, draft.open("wb") as file:
        file.write(bytes(_DIGEST_BYTES) + recent)
        for chunk in chunks:
            yield chunk
            recent = recent[-_OVERLAP_BYTES:] + chunk
            if holds_secret(recent.decode(errors="replace"), secrets):
                raise _NotKeptError
            digest.update(chunk)
            file.write(chunk)
        if source._unproven:
            raise _NotKeptError
        file.seek(0)
        file.write(digest.digest())
