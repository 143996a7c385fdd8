"""What the destinations that keep files have in common: a folder, and marks of failure."""

import json
import os
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote
from uuid import uuid4

from pydantic import Field, field_validator

from workbench.assets.destinations.formats.table_layout import Stored, restored
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.local_paths import local_path
from workbench.assets.destinations.shared_drafts import shared_drafts
from workbench.assets.destinations.staging import StagingDestination, Swap
from workbench.assets.destinations.write_record import Records, WriteRecord
from workbench.assets.errors import DestinationError
from workbench.io.disk.folder_lock import FolderLock
from workbench.io.disk.full_disk import room_for
from workbench.io.staging import swap_in, write_draft

Draft = Callable[[str, bytes], Swap]
"""Stages a path's next content."""

_BOOKKEEPING = ".workbench"
_LONGEST_NAME = 100
# Readers of Parquet folders skip a name that starts with "_", and Windows reserves the others.
_SPECIAL = re.compile(r"_.*|con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_ATOMIC_UPLOADS = {"s3", "gs", "gcs", "abfs", "memory"}
_S3_LOST_RACE = {"PreconditionFailed", "ConditionalRequestConflict"}


@lru_cache(256)
def safe_name(text: str) -> str:
    """One path segment. A long text is cut and hashed; its record has the whole of it."""
    name = quote(text, safe="", errors="surrogatepass").replace(".", "%2E").replace("~", "%7E")
    if _SPECIAL.fullmatch(name):
        name = f"%{ord(name[0]):02X}{name[1:]}"
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME - 33]}~{sha256(name.encode()).hexdigest()[:32]}"
    return name


def not_ours(path: object) -> DestinationError:
    return DestinationError(
        f"{path} was not written by Workbench for this partition, or has been edited since, so it "
        "is left alone. Move it away, or choose another base_path."
    )


class TableFolder:
    """One asset's files, on this disk or under an fsspec URL."""

    def __init__(self, base_path: str, asset: Any, options: dict[str, Any]) -> None:
        self.fs, root = _filesystem(base_path, options)
        protocols = self.fs.protocol
        self.protocols = {protocols} if isinstance(protocols, str) else set(protocols)
        self.local, self.bookkeeping = "file" in self.protocols, f"{root}/{_BOOKKEEPING}"
        self.on_s3 = "s3" in self.protocols
        names = [safe_name(name) for name in (asset.dataset, asset.table) if name]
        self.folder, self.notes = "/".join([root, *names]), f"{self.bookkeeping}/{'.'.join(names)}"

    def failure_path(self, key: str | None) -> str:
        return f"{self.notes}/{safe_name(key or '')}.failed"

    def listing(self, folder: str) -> list[str]:
        self.fs.invalidate_cache(folder)
        try:
            return sorted(self.fs.ls(folder, detail=False))
        except FileNotFoundError:
            return []

    def content_of(self, path: str) -> bytes:
        if not self.local:
            # Without a start, s3fs fetches a large file in pieces, which a swap can come between.
            return bytes(self.fs.cat_file(path, start=0 if self.on_s3 else None))
        # On this machine's disk, fsspec takes longer to open a small file than to read it.
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            return file.readall()

    def remove(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm_file(path)

    def put(self, path: str, content: bytes) -> None:
        """Replace a remote file in one step."""
        if self.protocols & _ATOMIC_UPLOADS:
            try:
                self.fs.pipe_file(path, content)
            except FileNotFoundError as error:
                raise DestinationError(
                    f"The bucket of {path} does not exist. Create it, or correct `base_path`."
                ) from error
            return
        folder = path.rpartition("/")[0]
        draft = f"{folder}/.{uuid4().hex}.tmp"
        self.fs.makedirs(folder, exist_ok=True)
        try:
            self.fs.pipe_file(draft, content)
            self.fs.mv(draft, path)
        finally:
            self.remove(draft)

    def put_unless_changed(self, path: str, content: bytes, etag: str) -> None:
        """Replace a file on S3, unless another writer has got there first."""
        try:
            # In one piece, since s3fs does not put the condition on an upload in parts.
            self.fs.pipe_file(path, content, IfMatch=etag, chunksize=2**32)
        except OSError as error:
            reply = getattr(error.__cause__, "response", {})
            if reply.get("Error", {}).get("Code") not in _S3_LOST_RACE:
                raise

    def lock(self) -> AbstractContextManager[None]:
        return FolderLock(Path(self.bookkeeping)) if self.local else nullcontext()

    @contextmanager
    def drafting(self, keys: Sequence[str | None]) -> Iterator[Draft]:
        """An upload appears whole or not at all, so until then its draft stays in memory."""
        if not self.local:
            yield lambda path, content: lambda: self.put(path, content)
            return
        with room_for(Path(self.folder)), shared_drafts(Path(self.bookkeeping)) as new_draft:
            self._refuse_shared_files(keys)

            def draft(path: str, content: bytes) -> Swap:
                file = write_draft(new_draft(), content)
                return lambda: swap_in(file, Path(path))

            yield draft

    def _refuse_shared_files(self, keys: Sequence[str | None]) -> None:
        owners: dict[str, str | None] = {}
        for key in keys:
            other = owners.setdefault(safe_name(key or "").casefold(), key)
            if other != key and _ignores_case(Path(self.bookkeeping)):
                raise DestinationError(
                    f"The partitions {other!r} and {key!r} would share a file, since {self.folder} "
                    "is on a disk that ignores case. Rename one of them. Nothing was written."
                )


class FolderDestination(StagingDestination):
    takes_urls: ClassVar[bool] = False
    """Whether `base_path` may be an fsspec URL."""

    base_path: str = Field(min_length=1, description="The folder that holds the datasets.")

    @field_validator("base_path", mode="before")
    @classmethod
    def _absolute(cls, path: Any) -> Any:
        if not isinstance(path, str | Path) or path == "":
            return path
        if cls.takes_urls and "://" in os.path.expandvars(path):
            return os.path.expandvars(path)
        return local_path(path, "ParquetDestination takes a URL as text, such as 's3://lake/raw'.")

    def _table(self, asset: Any) -> TableFolder:
        return TableFolder(self.base_path, asset, {})

    def _backfilling(self) -> AbstractContextManager[Any]:
        is_url = "://" in self.base_path
        return nullcontext() if is_url else shared_drafts(Path(self.base_path, _BOOKKEEPING))

    def _load(self, context: IOContext, key: str | None) -> Stored | None:
        raise NotImplementedError

    def _read(self, context: IOContext, keys: list[str | None]) -> tuple[Any, list[str | None]]:
        found = {key: stored for key in keys if (stored := self._load(context, key))}
        return restored(found.values()) if found else None, [k for k in keys if k not in found]

    def _written(self, asset: Any, keys: Collection[str | None] | None) -> Records:
        raise NotImplementedError

    def load_records(self, asset: Any, keys: Collection[str | None] | None) -> Records:
        table, records = self._table(asset), self._written(asset, keys)
        wanted = None if keys is None else set(map(table.failure_path, keys))
        for path in wanted if wanted and len(wanted) == 1 else table.listing(table.notes):
            if path.endswith(".failed") and (wanted is None or path in wanted):
                with suppress(FileNotFoundError):
                    note = json.loads(table.content_of(path))
                    key, mark = note["key"], WriteRecord.from_dict(note["record"])
                    # A mark is about one write, so the swap that replaces it also ends the mark.
                    if mark.write_id == (records[key].write_id if key in records else None):
                        records[key] = mark
        return records

    def save_record(self, asset: Any, key: str | None, record: WriteRecord) -> None:
        table, note = self._table(asset), json.dumps({"key": key, "record": record.to_dict()})
        with table.drafting([key]) as draft:
            draft(table.failure_path(key), note.encode())()


def _filesystem(base_path: str, options: dict[str, Any]) -> tuple[Any, str]:
    if "://" not in base_path:
        return _local_disk(), base_path.replace(os.sep, "/")
    import fsspec

    # Other writers change the folder, so a remembered listing would be wrong.
    fs, root = fsspec.url_to_fs(base_path, **{"use_listings_cache": False, **options})
    return fs, root.rstrip("/")


@cache
def _local_disk() -> Any:
    import fsspec

    return fsspec.filesystem("file")


def _ignores_case(folder: Path) -> bool:
    folder.mkdir(parents=True, exist_ok=True)
    return folder.with_name(folder.name.swapcase()).exists()
