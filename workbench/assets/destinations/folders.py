"""What the destinations that keep files have in common: names, and marks of failure."""

import json
import os
import re
from collections.abc import Collection
from contextlib import suppress
from functools import cache, lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote
from uuid import uuid4

from pydantic import Field, field_validator

from workbench.assets.data.tables import concatenate
from workbench.assets.destinations.base import each_present, inherits
from workbench.assets.destinations.formats.table_layout import Layout, in_runs
from workbench.assets.destinations.io_context import IOContext
from workbench.assets.destinations.local_paths import local_path
from workbench.assets.destinations.staging import StagingDestination
from workbench.assets.destinations.write_record import Records, WriteRecord
from workbench.assets.errors import DestinationError
from workbench.io.staging import staged

BOOKKEEPING = ".workbench"
_LONGEST_NAME = 100
# Readers of Parquet folders skip a name that starts with "_", and Windows reserves the others.
_SPECIAL = re.compile(r"_.*|con|prn|aux|nul|com\d|lpt\d", re.IGNORECASE)
_ATOMIC_UPLOADS = {"s3", "gs", "gcs", "abfs", "memory"}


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

    def _filesystem(self) -> tuple[Any, str]:
        return _local_disk(), _posix(self.base_path)

    def _table_folder(self, asset: Any) -> str:
        return "/".join([self._filesystem()[1], *_location(asset)])

    def _notes_folder(self, asset: Any) -> str:
        return f"{self._filesystem()[1]}/{BOOKKEEPING}/{'.'.join(_location(asset))}"

    def _load(self, context: IOContext, partition: Any) -> tuple[Any, Layout | None]:
        """The stored rows with their layout or, if there is none, what a reader gets."""
        raise NotImplementedError

    def _restored(self, parts: list[Any], layout: Layout) -> Any:
        """The table that was written, from the rows of partitions that have this layout."""
        raise NotImplementedError

    def _joined(self, stored: list[tuple[Any, Layout | None]]) -> Any:
        runs = in_runs(stored)
        return concatenate(
            self._restored(run, layout) if layout else run[0] for run, layout in runs
        )

    def read_partition(self, context: IOContext, partition: Any) -> Any:
        return self._joined([self._load(context, partition)])

    def _read_present(self, context: IOContext) -> tuple[Any, list[str | None]]:
        if not inherits(self, FolderDestination, "read_partition"):
            return super()._read_present(context)
        stored, missing = each_present(context, self._load)
        return self._joined(stored) if stored else None, missing

    def _written(self, asset: Any, keys: Collection[str | None] | None) -> Records:
        raise NotImplementedError

    def load_records(self, asset: Any, keys: Collection[str | None] | None) -> Records:
        fs, records = self._filesystem()[0], self._written(asset, keys)
        wanted = None if keys is None else {self._failure_path(asset, key) for key in keys}
        one = wanted is not None and len(wanted) == 1
        for path in wanted if wanted and one else listing(fs, self._notes_folder(asset)):
            if path.endswith(".failed") and (wanted is None or path in wanted):
                with suppress(FileNotFoundError):
                    note = json.loads(content_of(fs, path))
                    key, mark = note["key"], WriteRecord.from_dict(note["record"])
                    # A mark is about one write, so the swap that replaces it also ends the mark.
                    if mark.write_id == (records[key].write_id if key in records else None):
                        records[key] = mark
        return records

    def save_record(self, asset: Any, key: str | None, record: WriteRecord) -> None:
        note = json.dumps({"key": key, "record": record.to_dict()}).encode()
        (fs, root), path = self._filesystem(), self._failure_path(asset, key)
        if "file" in protocols(fs):
            with staged(Path(path), drafts_in=Path(root, BOOKKEEPING)) as draft:
                draft.write_bytes(note)
        else:
            put(fs, path, note)

    def _failure_path(self, asset: Any, key: str | None) -> str:
        return f"{self._notes_folder(asset)}/{safe_name(key or '')}.failed"

    def _forget_failure(self, asset: Any, key: str | None) -> None:
        with suppress(FileNotFoundError):
            self._filesystem()[0].rm_file(self._failure_path(asset, key))


@cache
def _local_disk() -> Any:
    import fsspec

    return fsspec.filesystem("file")


@lru_cache(64)
def _posix(path: str) -> str:
    return Path(path).as_posix()


def _location(asset: Any) -> list[str]:
    return [safe_name(name) for name in (asset.dataset, asset.table) if name]


def protocols(fs: Any) -> set[str]:
    return {fs.protocol} if isinstance(fs.protocol, str) else set(fs.protocol)


def listing(fs: Any, folder: str) -> list[str]:
    fs.invalidate_cache(folder)
    try:
        return sorted(fs.ls(folder, detail=False))
    except FileNotFoundError:
        return []


def content_of(fs: Any, path: str) -> bytes:
    """On this machine's disk, fsspec takes longer to open a small file than to read it."""
    if fs is not _local_disk():
        return bytes(fs.cat_file(path))
    with open(path, "rb", buffering=0) as file:  # noqa: PTH123
        return file.readall()


def put(fs: Any, path: str, content: bytes, **conditions: Any) -> None:
    """Replace a remote file in one step."""
    if protocols(fs) & _ATOMIC_UPLOADS:
        try:
            fs.pipe_file(path, content, **conditions)
        except FileNotFoundError as error:
            if conditions:  # Then it may be the file that has gone.
                raise
            raise DestinationError(
                f"The bucket of {path} does not exist. Create it, or correct `base_path`."
            ) from error
        return
    folder = path.rpartition("/")[0]
    draft = f"{folder}/.{uuid4().hex}.tmp"
    fs.makedirs(folder, exist_ok=True)
    try:
        fs.pipe_file(draft, content)
        fs.mv(draft, path)
    finally:
        with suppress(FileNotFoundError):
            fs.rm_file(draft)
