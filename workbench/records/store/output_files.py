"""The stored format: a Parquet file whose footer describes its run, and copies beside it."""

import base64
import glob
import hashlib
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO
from uuid import UUID

import pyarrow as pa

from workbench.errors import WorkbenchError
from workbench.records.store.manifest import DatasetManifest, LineageBundle

FORMAT_VERSION = 1
_VERSION, _MANIFEST, _LINEAGE = (
    f"workbench.records.{name}".encode() for name in ("format", "manifest", "lineage")
)
_MAX_FOOTER_VALUE = 100_000_000
"""Arrow's readers refuse a longer one by default."""
_OUR_JSON = re.compile(rb'\s*\{\s*"written_by":\s*"workbench"')
SHARE_FETCH_TIME = "Give the rows of one request the same `source_url` and `fetched_at`"


class NotAnOutputError(WorkbenchError, ValueError):
    """A file is not the intact output of a run."""


@dataclass(frozen=True)
class OutputFiles:
    parquet: Path

    @property
    def lineage(self) -> Path:
        return self.parquet.with_suffix(".lineage.json")

    @property
    def manifest(self) -> Path:
        return self.parquet.with_suffix(".manifest.json")

    @property
    def quarantine(self) -> Path:
        return self.parquet.with_suffix(".rejected.jsonl")

    def hidden_quarantine(self, run_id: UUID) -> Path:
        """Where a run's rejected rows lie while one Parquet file replaces another."""
        return self.parquet.with_name(f".{self.parquet.stem}.{run_id.hex}.rejected")

    def hidden_quarantines(self) -> list[Path]:
        pattern = f".{glob.escape(self.parquet.stem)}.{'[0-9a-f]' * 32}.rejected"
        return list(self.parquet.parent.glob(pattern))


def sha256(content: bytes | BinaryIO) -> str:
    if isinstance(content, bytes):
        return f"sha256:{hashlib.sha256(content).hexdigest()}"
    content.seek(0)
    return f"sha256:{hashlib.file_digest(content, 'sha256').hexdigest()}"  # type: ignore[call-overload]


def footer(manifest: DatasetManifest, lineage_json: bytes) -> dict[bytes, bytes]:
    packed = base64.b64encode(zlib.compress(lineage_json))
    if len(packed) > _MAX_FOOTER_VALUE:
        raise ValueError(f"The lineage is too large for a Parquet footer. {SHARE_FETCH_TIME}.")
    return {
        _VERSION: str(FORMAT_VERSION).encode(),
        _MANIFEST: manifest.model_dump_json(exclude={"content_hash"}).encode(),
        _LINEAGE: packed,
    }


def open_output(file: BinaryIO, name: object) -> tuple[Any, DatasetManifest]:
    """The open `ParquetFile` and the manifest in its footer."""
    import pyarrow.parquet as pq

    try:
        parquet = pq.ParquetFile(file, page_checksum_verification=True)
    except (pa.ArrowInvalid, OSError):
        raise NotAnOutputError(f"{name} is not a Parquet file, or is cut short.") from None
    stored = parquet.metadata.metadata or {}
    if _VERSION not in stored:
        raise NotAnOutputError(f"{name} was not written by a record pipeline.")
    if stored[_VERSION] != str(FORMAT_VERSION).encode():
        raise NotAnOutputError(
            f"{name} has format {stored[_VERSION].decode()}, and this Workbench knows format "
            f"{FORMAT_VERSION}. Upgrade Workbench."
        )
    manifest = DatasetManifest.model_validate_json(stored[_MANIFEST])
    if manifest.record_count != parquet.metadata.num_rows:
        raise NotAnOutputError(f"{name} was rewritten after its run: its row count has changed.")
    return parquet, manifest


def lineage_in(parquet: Any) -> LineageBundle:
    packed = parquet.metadata.metadata[_LINEAGE]
    return LineageBundle.model_validate_json(zlib.decompress(base64.b64decode(packed)))


def is_our_json(path: Path) -> bool:
    with path.open("rb") as file:
        return _OUR_JSON.match(file.read(200)) is not None
