"""What a run records about itself: its manifest and its lineage."""

from typing import Literal
from uuid import UUID

from pydantic import AwareDatetime, BaseModel, ConfigDict

from workbench.engine.wording import count


class _Document(BaseModel):
    model_config = ConfigDict(frozen=True)

    written_by: Literal["workbench"] = "workbench"
    """First in each file, so that a run can tell what it may replace."""
    manifest_version: Literal["1.0"] = "1.0"
    """The version of the file's format."""

    def to_bytes(self) -> bytes:
        """The JSON file."""
        return self.model_dump_json(indent=2).encode() + b"\n"


class LineageBatch(BaseModel):
    """The rows that share a source URL and a fetch time.

    Those are `source_url` and `fetched_at`. It has `record_count` stored rows, which carry its
    `lineage_id`, and `rejected_count` quarantined ones.
    """

    model_config = ConfigDict(frozen=True)

    lineage_id: UUID
    source_url: str
    fetched_at: AwareDatetime
    record_count: int
    rejected_count: int
    positions: tuple[tuple[int, int], ...]
    """Where its stored rows were in the fetch, in their order: ranges, with the end excluded."""


class LineageBundle(_Document):
    """Where the rows of the run `run_id` came from, in `batches`."""

    run_id: UUID
    batches: tuple[LineageBatch, ...]


class DatasetManifest(_Document):
    """What one run stored.

    `domain_id`, `schema_version`, `pipeline_version`, `source_id` and `cadence` are as declared.
    The run `run_id` stored `record_count` rows, quarantined `rejected_count`, and met
    `empty_shard_count` shards without a row. `lineage_hash` is the SHA-256 of the lineage file,
    `produced_by` is the version of Workbench, and `owner` is a catalog's namespace.
    """

    owner: str | None = None
    domain_id: str
    schema_version: str
    pipeline_version: str
    run_id: UUID
    published_at: AwareDatetime
    """When the last row was written."""
    ingested_at: AwareDatetime
    """When the run began."""
    record_count: int
    rejected_count: int = 0
    repeated_key_count: int = 0
    """Rows whose `esker_id` an earlier row has."""
    empty_shard_count: int = 0
    content_hash: str | None = None
    """Of the Parquet file's bytes; so the manifest inside that file leaves it out."""
    source_id: str
    source_digest: str
    """Of the distinct URLs that rows came from, in order, one to a line."""
    produced_by: str
    lineage_hash: str | None = None
    supersedes: UUID | None = None
    """The run whose output was there when this one began."""
    cadence: str | None = None


def counts(manifest: DatasetManifest, joint: str = " · ") -> str:
    parts = [count(manifest.record_count, "record")]
    if manifest.rejected_count:
        parts.append(f"{manifest.rejected_count:,} rejected")
    if manifest.repeated_key_count:
        parts.append(count(manifest.repeated_key_count, "repeated key"))
    return joint.join(parts)
