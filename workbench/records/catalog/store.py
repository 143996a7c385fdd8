"""One dataset's folder in a catalog.

A release's files go in a folder named after its run. It exists once `releases/<number>.json`
lists them, and that entry is written last, in one step, and only if its number is free.
"""

import json
import os
import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import UUID

from pydantic import BaseModel, Field, ValidationError

from workbench.io.disk.folder_lock import FolderLock
from workbench.io.disk.full_disk import room_for
from workbench.io.secrets import mask_url, register_secret, secrets_in
from workbench.io.staging import flush, staging_folder, write_file
from workbench.records import config
from workbench.records.catalog.errors import CatalogError, DamagedReleaseError
from workbench.records.catalog.refs import DatasetRef

FORMAT_VERSION = 1
Location = str | os.PathLike[str] | None

_ENTRY_NAME = re.compile(r"([0-9]{6,})\.json")
_CHUNK_BYTES = 32 * 2**20
# Some file systems, such as `memory://`, look for the name and then write in a second step.
_committing = threading.Lock()


class StoredFile(BaseModel):
    """The SHA-256 `hash` of one of a release's files, and its `size` in bytes."""

    hash: str = Field(pattern=r"^sha256:[0-9a-f]{64}$")
    size: int


class Entry(BaseModel):
    """What a catalog lists of a release, in the layout numbered `format`.

    That is its `number`, its schema's `version`, the `run_id` that made it, its `files` by name,
    and the `entity_type` and `key` fields of its records' ids.
    """

    format: int = FORMAT_VERSION
    number: int
    version: str
    run_id: UUID
    entity_type: str
    key: tuple[str, ...]
    files: dict[str, StoredFile]


class Store:
    def __init__(self, catalog: Location, ref: DatasetRef) -> None:
        import fsspec
        from fsspec.implementations.local import LocalFileSystem

        location = config.catalog() if catalog is None else os.fspath(catalog)
        if "://" in location:
            for secret in secrets_in(location):
                register_secret(secret)
            self._fs, root = fsspec.url_to_fs(location)
        else:
            self._fs, root = LocalFileSystem(), Path(location).expanduser().absolute().as_posix()
        self.is_local = isinstance(self._fs, LocalFileSystem)
        self._is_s3 = "s3" in self._fs.protocol
        self.name, self.ref = mask_url(location), DatasetRef(ref.domain, ref.owner)
        self._root = root
        self._folder = f"{root.rstrip('/')}/{ref.dataset}"

    def exists(self) -> bool:
        """Whether the catalog does, with or without this dataset in it."""
        return bool(self._fs.exists(self._root))

    def numbers(self) -> list[int]:
        """Of the releases, newest first."""
        self._fs.invalidate_cache()
        try:
            paths = self._fs.ls(f"{self._folder}/releases", detail=False)
        except FileNotFoundError:
            return []
        names = (_ENTRY_NAME.fullmatch(path.rpartition("/")[2]) for path in paths)
        return sorted((int(name[1]) for name in names if name), reverse=True)

    def entry(self, number: int) -> Entry:
        name = f"Release {number} of {self.ref} in {self.name}"
        try:
            document = json.loads(self._fs.cat_file(self._entry_path(number)))
            if document["format"] != FORMAT_VERSION:
                raise CatalogError(
                    f"{name} has format {document['format']}, and this Workbench knows format "
                    f"{FORMAT_VERSION}. Upgrade Workbench."
                )
            # The file's name is what a push competes for.
            return Entry.model_validate({**document, "number": number})
        except (ValueError, ValidationError, KeyError, TypeError):
            raise DamagedReleaseError(
                f"{name} is damaged. Restore or delete releases/{number:06}.json."
            ) from None

    def path(self, run_id: UUID, name: str) -> str:
        return f"{self._folder}/{run_id}/{name}"

    def chunks(self, run_id: UUID, name: str, size: int) -> Iterator[bytes]:
        for start in range(0, size, _CHUNK_BYTES):
            end = min(start + _CHUNK_BYTES, size)
            yield self._fs.cat_file(self.path(run_id, name), start=start, end=end)

    @contextmanager
    def pushing(self, run_id: UUID) -> Iterator[None]:
        """In a folder, the files of a push that ends without a release are removed: if it was
        killed, by the next push. Elsewhere nothing tells a killed push from a slow one."""
        if not self.is_local:
            yield
            return
        folder = Path(self._folder)
        with room_for(folder), staging_folder(folder, undo=self._discard_unlisted) as drafts:
            (drafts / str(run_id)).touch()
            yield

    def _discard_unlisted(self, drafts: Path) -> None:
        for run_id in (UUID(mark.name) for mark in drafts.glob("*-*-*-*-*")):
            with suppress(CatalogError):  # An entry that cannot be read may be this run's.
                if not any(self.entry(number).run_id == run_id for number in self.numbers()):
                    self.discard(run_id)

    def upload(self, run_id: UUID, name: str, source: Path) -> None:
        self._make_folder(str(run_id))
        try:
            self._fs.put_file(str(source), self.path(run_id, name))
        except FileNotFoundError as error:
            if not self._is_s3:
                raise
            raise CatalogError(
                f"The bucket of {self.name} does not exist. Create it, or correct the URL."
            ) from error
        if self.is_local:
            flush(Path(self.path(run_id, name)))

    def discard(self, run_id: UUID) -> None:
        """Remove the files of a run that no entry lists, as far as the store allows."""
        with suppress(OSError):
            for path in self._fs.ls(f"{self._folder}/{run_id}", detail=False):
                self._fs.rm_file(path)
            self._fs.rmdir(f"{self._folder}/{run_id}")

    def commit(self, entry: Entry) -> bool:
        """Make the release visible. False if another push has taken its number."""
        path, content = self._entry_path(entry.number), entry.model_dump_json(indent=2) + "\n"
        self._make_folder("releases")
        if self.is_local:
            with FolderLock(Path(path).parent):
                if not Path(path).exists():
                    write_file(Path(path), content.encode())
        else:
            with _committing, suppress(FileExistsError):
                self._fs.pipe_file(path, content.encode(), mode="create")
        return self.entry(entry.number).run_id == entry.run_id

    def _make_folder(self, name: str) -> None:
        # S3 has no folders, and s3fs would make a bucket of a misspelt name.
        if not self._is_s3:
            self._fs.makedirs(f"{self._folder}/{name}", exist_ok=True)

    def _entry_path(self, number: int) -> str:
        return f"{self._folder}/releases/{number:06}.json"
