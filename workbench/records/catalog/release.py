"""Reading one release. Each file is checked against the hash that its entry records."""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa

from workbench.engine.wording import count
from workbench.io.staging import staged
from workbench.records import config
from workbench.records.catalog.errors import DamagedReleaseError
from workbench.records.catalog.row_filter import matching
from workbench.records.catalog.store import Entry, Store
from workbench.records.store.frames import table_to_frame
from workbench.records.store.manifest import DatasetManifest, LineageBundle
from workbench.records.store.output_files import sha256

DATA, MANIFEST, LINEAGE = "data.parquet", "manifest.json", "lineage.json"
JSON_SCHEMA, ARROW_SCHEMA, REJECTED = "schema.json", "schema.arrow", "rejected.jsonl"

_COARSEST_FILE_CLOCK_SECONDS = 2
_verified: dict[Path, tuple[object, ...]] = {}


@dataclass(frozen=True, eq=False, repr=False)
class Release:
    """It never changes, so once its files are downloaded it reads without the catalog."""

    _store: Store
    entry: Entry
    """What the catalog lists of it."""

    @property
    def version(self) -> str:
        """The version of its schema."""
        return self.entry.version

    @property
    def number(self) -> int:
        """Counted from 1, across all of the dataset's versions."""
        return self.entry.number

    @property
    def ref(self) -> str:
        """The name of exactly this release."""
        return str(replace(self._store.ref, version=self.version, number=self.number))

    @cached_property
    def manifest(self) -> DatasetManifest:
        """The manifest of the run that made it."""
        return DatasetManifest.model_validate_json(self._read(MANIFEST))

    @cached_property
    def lineage(self) -> LineageBundle:
        """Where its rows came from."""
        return LineageBundle.model_validate_json(self._read(LINEAGE))

    @property
    def json_schema(self) -> dict[str, Any]:
        """The JSON Schema of a record."""
        return json.loads(self._read(JSON_SCHEMA))

    @property
    def arrow_schema(self) -> pa.Schema:
        """The schema of its Parquet file."""
        return pa.ipc.read_schema(pa.py_buffer(self._read(ARROW_SCHEMA)))

    def get(self) -> pd.DataFrame:
        """All of its records."""
        return self.search()

    def search(self, /, **criteria: Any) -> pd.DataFrame:
        """The rows in which each named column equals its value. `None` finds empty cells."""
        import pyarrow.parquet as pq

        with self._open(DATA) as file:
            return table_to_frame(matching(pq.ParquetFile(file), criteria))

    def get_one(self, /, esker_id: str | None = None, **criteria: Any) -> pd.Series:
        """The only matching row. Raises `LookupError` for none, and `ValueError` for several."""
        criteria = criteria if esker_id is None else {"esker_id": esker_id, **criteria}
        if not criteria:
            raise ValueError("Say which record, with `esker_id=` or a column's value.")
        rows = self.search(**criteria)
        asked = ", ".join(f"{name}={value!r}" for name, value in criteria.items())
        if rows.empty:
            raise LookupError(f"{self.ref} has no record with {asked}.")
        if len(rows) > 1:
            raise ValueError(
                f"{self.ref} has {count(len(rows), 'record')} with {asked}. "
                "Name another column too, or use `search` to get them all."
            )
        return rows.iloc[0].rename(rows["esker_id"].iloc[0])

    def __repr__(self) -> str:
        return f"<Release {self.ref}>"

    def _read(self, name: str) -> bytes:
        with self._open(name) as file:
            return file.read()

    @contextmanager
    def _open(self, name: str) -> Iterator[BinaryIO]:
        try:
            expected = self.entry.files[name].hash
            local = self._store.is_local
            path = Path(self._store.path(self.entry.run_id, name)) if local else self._fetch(name)
            file = path.open("rb")
        except (KeyError, FileNotFoundError):
            raise self._damaged(f"{name} is missing") from None
        with file:
            if not _has_hash(file, path, expected):
                raise self._damaged(f"{name} does not have the hash that it was pushed with")
            file.seek(0)
            yield file

    def _fetch(self, name: str) -> Path:
        """The cache names a file by its hash, so it is never stale."""
        stored = self.entry.files[name]
        path = config.consumer_cache_dir() / "releases-1" / stored.hash.replace(":", "-")
        if path.exists():
            with path.open("rb") as file:
                if _has_hash(file, path, stored.hash):
                    return path
        with staged(path) as draft, draft.open("wb") as copy:
            copy.writelines(self._store.chunks(self.entry.run_id, name, stored.size))
        return path

    def _damaged(self, problem: str) -> DamagedReleaseError:
        return DamagedReleaseError(
            f"{self.ref} in {self._store.name} is damaged: {problem}. Restore the file, or push "
            "again."
        )


def _has_hash(file: BinaryIO, path: Path, expected: str) -> bool:
    """Hashed once per process, unless the file changes: programs cannot set back its ctime."""
    status = os.fstat(file.fileno())
    stamp = (expected, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    if _verified.get(path) == stamp:
        return True
    # A second write within one tick of the file system's clock would leave the same stamp.
    settled = time.time() - status.st_ctime > _COARSEST_FILE_CLOCK_SECONDS
    if sha256(file) != expected:
        return False
    if settled and os.name == "posix":  # On Windows, ctime is the time of creation.
        _verified[path] = stamp
    return True
