"""Record pipelines: from a source of raw rows to checked Parquet with lineage."""

from workbench.records import config
from workbench.records.arrow_schema import to_arrow_schema
from workbench.records.cadence import is_due
from workbench.records.cells import UnfitValueError
from workbench.records.decorator import pipeline
from workbench.records.identifiers import EntityId, parse_id
from workbench.records.manifest import DatasetManifest, LineageBatch, LineageBundle
from workbench.records.model import EskerModel
from workbench.records.pipelines import EskerPipeline
from workbench.records.reading import Dataset, read, read_manifest
from workbench.records.registry import (
    DiscoveryFailure,
    UnknownDomainError,
    discover_pipelines,
    register,
    registered,
    resolve,
    unregister,
)
from workbench.records.running import NoRecordsError, RunResult, output_path, run
from workbench.records.sources import BulkCsvSource, BulkJsonSource, EskerSource, Fetched
from workbench.records.storage import NotAnOutputError

__all__ = [
    "BulkCsvSource",
    "BulkJsonSource",
    "Dataset",
    "DatasetManifest",
    "DiscoveryFailure",
    "EntityId",
    "EskerModel",
    "EskerPipeline",
    "EskerSource",
    "Fetched",
    "LineageBatch",
    "LineageBundle",
    "NoRecordsError",
    "NotAnOutputError",
    "RunResult",
    "UnfitValueError",
    "UnknownDomainError",
    "config",
    "discover_pipelines",
    "is_due",
    "output_path",
    "parse_id",
    "pipeline",
    "read",
    "read_manifest",
    "register",
    "registered",
    "resolve",
    "run",
    "to_arrow_schema",
    "unregister",
]
